"""A function finds AWS where botocore would. No request is sent."""

import botocore.session
import pytest
from botocore.endpoint_provider import EndpointProvider

from websearch._aws.urls import url_of

SERVICES = ("dynamodb", "events", "secretsmanager")
ACCOUNT = "123456789012"


@pytest.fixture
def session():
    return botocore.session.get_session()


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("fips", [False, True], ids=["", "FIPS"])
@pytest.mark.parametrize("dual_stack", [False, True], ids=["", "dual-stack"])
@pytest.mark.parametrize(
    ("account", "mode"), [(None, "preferred"), (ACCOUNT, "preferred"), (ACCOUNT, "disabled")]
)
def test_every_region_has_botocores_url(
    session, monkeypatch, service, fips, dual_stack, account, mode
):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_USE_FIPS_ENDPOINT", str(fips))
    monkeypatch.setenv("AWS_USE_DUALSTACK_ENDPOINT", str(dual_stack))
    monkeypatch.setenv("AWS_ACCOUNT_ID_ENDPOINT_MODE", mode)
    loader = session.get_component("data_loader")
    partitions = loader.load_data("partitions")
    rules = EndpointProvider(loader.load_service_model(service, "endpoint-rule-set-1"), partitions)
    known = [name for partition in partitions["partitions"] for name in partition["regions"]]
    regions = [name for name in known if not name.endswith("-global")] + ["xx-future-9"]
    settings = {"UseFIPS": fips, "UseDualStack": dual_stack}
    settings |= {"AccountId": account, "AccountIdEndpointMode": mode}

    ours = {region: url_of(service, region, account) for region in regions}

    assert {"us-east-1", "cn-north-1", "us-gov-west-1", "eusc-de-east-1"} < ours.keys()
    assert ours == {name: rules.resolve_endpoint(Region=name, **settings).url for name in regions}


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"AWS_ENDPOINT_URL_DYNAMODB": "http://127.0.0.1:9/table"},
        {"AWS_ENDPOINT_URL_EVENTBRIDGE": "http://127.0.0.1:9/bus"},
        {"AWS_ENDPOINT_URL_SECRETS_MANAGER": "http://127.0.0.1:9/keys"},
        {"AWS_ENDPOINT_URL_DYNAMODB": "", "AWS_ENDPOINT_URL": ""},
        {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "True"},
    ],
)
def test_an_override_is_read_as_botocore_reads_it(session, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for service in SERVICES:
        assert url_of(service, "us-east-1") == session.create_client(service).meta.endpoint_url
