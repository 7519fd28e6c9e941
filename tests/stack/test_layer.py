"""The built layer under AWS's own runtime client, with Brave behind TLS."""

import json
import os

import pytest

from tests.standins.brave import hit, web
from tests.standins.events import with_jwt
from tests.standins.runtime import LAYER, Instance
from tests.standins.server import http, stall
from tests.support import EVENT, KEY, QUERY, outcome


@pytest.fixture
def instance(brave, aws):
    def instance(function="search", **variables):
        ours = ("AWS_", "WEBSEARCH_", "SSL_CERT_FILE")
        inherited = {name: value for name, value in os.environ.items() if name.startswith(ours)}
        return Instance(f"functions/{function}", inherited | variables)

    return instance


@pytest.mark.parametrize("region", ["us-east-1", "cn-north-1", "us-gov-west-1", "xx-future-9"])
def test_both_functions_run_with_limits_in_any_region(instance, aws, region):
    variables = {"AWS_DEFAULT_REGION": region, "WEBSEARCH_LIMITS_TABLE": "limits"}
    aws.next_replies("GetItem", *[http(200, {})] * 2)
    aws.next_replies("UpdateItem", *[http(200, {"Attributes": {}})] * 4)
    with instance(**variables) as search, instance("api", **variables) as api:
        assert search.invoke(EVENT)["count"] == 10
        assert api.invoke(with_jwt(body={"query": QUERY}))["statusCode"] == 200


def test_nothing_that_is_echoed_ends_the_runtime(instance, brave):
    brave.script.append(http(200, web(hit(title="a\ud800"), hit(url="https://a.org/\udc00"))))
    with instance(AWS_LAMBDA_LOG_LEVEL="DEBUG") as search:
        assert search.invoke(EVENT | {"query": f"{QUERY}\ud800"})["results"][0]["title"] == "a"
        for name in ("\ud800", "tenant", "stack", "into", "country"):
            assert not search.invoke(EVENT | {name: "\ud800"})["ok"]
        assert search.invoke(EVENT)["ok"]
        assert [KEY in search.log(), QUERY in search.log()] == [False, False]
        assert search.log().count('"message":"search"') == 7


def test_the_bytes_that_the_caller_receives_fit(instance, brave):
    brave.script.append(http(200, web(hit(description='語"x' * 800))))
    with instance() as search:
        assert (
            4093 < len(search.invoke_raw(json.dumps(EVENT | {"max_bytes": 4096}).encode())) <= 4096
        )


def test_a_raised_error_has_its_class_name(instance):
    with instance() as search:
        raised = search.invoke(EVENT | {"tenant": "nobody", "raise_errors": True})
        assert raised["errorType"] == "MissingSecret"
        assert json.loads(raised["errorMessage"])["code"] == "txco_web_missing_secret"


def test_lambdas_tenant_id_and_remaining_time_are_used(instance, brave):
    with instance() as search:
        assert outcome(search.invoke({"query": QUERY}, tenant_id="acme")) == "ok"
        brave.script.append(stall)
        assert outcome(search.invoke(EVENT, seconds=0.5)) == "timeout"
        assert json.loads(search.log().splitlines()[-1])["Latency"] < 500


def test_a_bad_setting_stops_the_start_by_name(instance):
    with instance(WEBSEARCH_PROVIDER="bing") as search:
        assert "WEBSEARCH_PROVIDER: must be aws, brave" in search.invoke(EVENT)["errorMessage"]


def test_the_layer_is_small_compiled_and_serves_both_architectures():
    files = [file for file in LAYER.rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) < 27_000_000
    for source in (file for file in files if file.suffix == ".py"):
        bytecode = source.parent / "__pycache__" / f"{source.stem}.cpython-313.pyc"
        assert bytecode.read_bytes()[4] == 1  # the flag of an unchecked hash
    native = sorted(file.name.split("-")[2] for file in files if file.suffix == ".so")
    assert native == ["aarch64", "x86_64"]
    assert list(LAYER.rglob("standins")) == []
