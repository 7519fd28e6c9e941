"""The provider aws: against botocore's model, in the function, and on a laptop."""

import json
import logging
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import boto3
import pytest
import urllib3
from botocore.config import Config
from botocore.exceptions import ClientError

from tests.standins.aws_search import FACT, ROLE, failure
from tests.standins.server import Server, http, stall
from tests.support import EVENT, QUERY, ROOT, outcome
from websearch import (
    InvalidRequest,
    LocalClient,
    MissingSecret,
    ProviderAuth,
    ProviderError,
    Settings,
    SettingsError,
    Timeout,
)
from websearch.cli import main
from websearch.providers import open_provider
from websearch.providers.aws import REGIONS

ACCESS_KEY, SECRET_KEY, TOKEN = (
    "ASIACANARY0123456789",
    "canary-secret-0123456789",
    "canary-token-0123456789",
)
REGION = {"aws_search_region": "us-east-1"}


@pytest.fixture
def server(stand_in):
    return stand_in("aws")


@pytest.fixture
def temporary(server, monkeypatch):
    """Credentials with a session token, as a function or a signed-in person has."""
    server.credentials = {ACCESS_KEY: (SECRET_KEY, TOKEN)}
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)


@pytest.fixture
def signed_out(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


@pytest.fixture
def shared(platform, server):
    platform.tenant(providers="aws:shared")
    platform.share("aws", monthly_budget=2)
    return platform


def search(query=QUERY, **fields):
    with LocalClient(provider="aws") as client:
        return client.search(query, **fields)


def with_boto3(server, region="us-east-1", secret_key="test", **parameters):
    config = Config(parameter_validation=False, retries={"total_max_attempts": 1})
    session = boto3.Session("test", secret_key, region_name=region)
    client = session.client("bedrock-agentcore", endpoint_url=server.url, config=config)
    return client.invoke_web_search(webSearchId="web-search.v1", **parameters)


# Against botocore


def test_our_request_is_the_one_that_boto3_sends_and_both_read_the_same_reply(server):
    answer = search(
        "clåss class",
        count=20,
        country="uk",
        freshness="2001-02-03to2099-01-01",
        include_domains="example.com,.gov",
        exclude_domains="blog.example.com,.zip,a_b.example.com",
    )
    theirs = with_boto3(
        server,
        searchQuery="clåss class",
        maxResults=25,
        userLocation={"country": "GB"},
        filters={
            "domainFilter": {"include": ["example.com", "gov"], "exclude": ["blog.example.com"]},
            "publishedDateFilter": {
                "publishedAfter": datetime(2001, 2, 3, tzinfo=UTC),
                "publishedBefore": datetime(2099, 1, 1, 23, 59, 59, tzinfo=UTC),
            },
        },
    )
    ours, boto3s = ((seen.method, seen.target, json.loads(seen.body)) for seen in server.seen)
    assert ours == boto3s
    pages = [(each["url"], each["publishedAt"]) for each in theirs["results"] if "url" in each]
    assert pages
    assert [(r.url, datetime.fromisoformat(r.page_date)) for r in answer.results] == pages[:20]


def test_the_default_address_is_botocores(monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")  # Nothing is sent.
    for region in REGIONS:
        expected = boto3.client("bedrock-agentcore", region).meta.endpoint_url
        assert open_provider("aws", Settings(aws_search_region=region)).endpoint == expected


@pytest.mark.parametrize(
    ("parameters", "code"),
    [
        ({"secret_key": "wrong"}, "InvalidSignatureException"),
        ({"region": "eu-west-1"}, "InvalidSignatureException"),
        ({"searchQuery": "x" * 201}, "ValidationException"),
        ({"maxResults": 26}, "ValidationException"),
        ({"filters": {"domainFilter": {"include": []}}}, "ValidationException"),
        ({"filters": {"domainFilter": {"include": [".gov"]}}}, "ValidationException"),
    ],
)
def test_the_stand_in_refuses_what_aws_would(server, parameters, code):
    with pytest.raises(ClientError, match=code):
        with_boto3(server, **{"searchQuery": QUERY} | parameters)
    assert server.billed == 0


def test_the_stand_in_refuses_a_body_that_was_changed_after_signing(server):
    search()
    (seen,) = server.seen
    replies = [
        urllib3.request("POST", server.url + seen.target, body=body, headers=seen.headers)
        for body in (seen.body, seen.body.upper())
    ]
    assert [reply.status for reply in replies] == [200, 403]


# The provider


def test_a_reply_with_only_facts_is_an_empty_answer(server):
    server.always = http(200, {"results": [FACT, FACT | {"url": None, "title": ""}]})
    assert search().results == []


def test_passages(server):
    result = search(kind="passages").results[0]
    assert result.passages[0].startswith(f"## {result.title}\n\n")


def test_a_name_that_aws_would_refuse_is_not_sent(server):
    with pytest.raises(InvalidRequest, match=r"^include_domains must have no underscore"):
        search(include_domains="a_b.example.com")
    assert not server.seen


def test_an_outage_is_not_retried_and_says_how_long_to_wait(server):
    server.fault = "outage"
    with pytest.raises(ProviderError) as raised:
        search()
    assert (raised.value.retry_after, len(server.seen)) == (3, 1)


# In the function


def test_it_is_a_shared_key_with_a_budget_and_no_secret(shared, server, aws, temporary):
    invoke = shared.start(**REGION)
    assert [outcome(invoke(EVENT)) for _ in range(3)] == ["ok", "ok", "quota_exceeded"]
    assert (shared.bill(), server.billed) == ({"aws operator": 2}, 2)
    assert not [call for call in aws.calls("GetSecretValue") if "_shared" in call["SecretId"]]


def test_it_signs_for_the_searchs_region_and_not_the_functions(shared, server):
    server.region = "eu-west-1"
    assert outcome(shared.start(aws_search_region="eu-west-1")(EVENT)) == "ok"


def test_a_long_query_passes_it_over_and_is_never_cut(shared, server, brave):
    shared.tenant(providers="aws:shared,brave")
    invoke = shared.start(**REGION)
    assert invoke(EVENT | {"query": "é" * 200})["provider"] == "aws"
    assert invoke(EVENT | {"query": "é" * 201})["provider"] == "brave"
    assert len(server.seen) == 1


def test_a_bare_entry_that_was_stored_by_hand_is_never_spent(shared, server, log):
    shared.tenant(providers="aws")
    invoke = shared.start(**REGION)
    for named in (None, "aws", "aws:own"):
        assert "only as aws:shared" in invoke(EVENT | {"provider": named})["error"]["message"]
    shared.tenant(providers="aws,brave")
    assert shared.start()(EVENT)["provider"] == "brave"
    assert server.connections == 0


def test_it_is_not_used_without_a_region_or_before_it_has_limits(platform, server):
    platform.tenant(providers="aws:shared")
    assert outcome(platform.start(**REGION)(EVENT)) == "missing_secret"
    platform.share("aws", monthly_budget=2)
    assert "not set up" in platform.start(aws_search_region="")(EVENT)["error"]["message"]
    assert not server.seen


@pytest.mark.parametrize("name", ["aws", "brave,AWS", "websearch.providers.aws:Aws"])
def test_it_cannot_be_the_stacks_provider(start, name):
    with pytest.raises(SettingsError, match="must not be aws"):
        start(provider=name, **REGION)


def test_the_address_and_size_rules_hold(shared, server):
    assert outcome(shared.start(max_response_bytes=100, **REGION)(EVENT)) == "response_too_large"
    assert outcome(shared.start(allowed_networks="")(EVENT)) == "destination_denied"
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (failure(403, "AccessDeniedException"), "provider_auth"),
        (failure(403, ROLE), "provider_error"),
        (failure(400, "ValidationException"), "invalid_request"),
        (failure(500, "InternalServerException"), "provider_error"),
        *(
            ((200, {"results": [{"url": "https://a.org", "text": part}]}), "invalid_response")
            for part in (ACCESS_KEY, SECRET_KEY, TOKEN)
        ),
    ],
)
def test_no_credential_and_no_role_is_passed_on(shared, server, temporary, log, reply, expected):
    server.always = http(*reply)
    answer = shared.start(**REGION)(EVENT)
    assert outcome(answer) == expected
    assert "canary" not in json.dumps([answer, log()]).lower()


def test_under_snapstart_it_signs_with_renewed_credentials(shared, server, monkeypatch):
    class Renewing(Server):
        """Gives new credentials each time, which are already due for renewal."""

        def answer(self, seen):
            key = f"key-{len(self.seen)}"
            server.credentials[key] = (SECRET_KEY, TOKEN)
            ends = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
            parts = {"AccessKeyId": key, "SecretAccessKey": SECRET_KEY, "Token": TOKEN}
            return http(200, parts | {"Expiration": ends})

    hooks = []
    runtime = SimpleNamespace(
        register_before_snapshot=hooks.append, register_after_restore=hooks.append
    )
    with Renewing() as source:
        monkeypatch.setitem(sys.modules, "snapshot_restore_py", runtime)
        monkeypatch.setenv("AWS_LAMBDA_INITIALIZATION_TYPE", "snap-start")
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", source.url)
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        invoke = shared.start(**REGION)
        assert not source.seen
        for hook in hooks:
            hook()
        assert [outcome(invoke(EVENT)) for _ in range(2)] == ["ok", "ok"]
    first, second = (seen.headers["authorization"].partition("/")[0] for seen in server.seen)
    assert first != second


# On a laptop


def test_the_command_takes_a_profile_and_a_region(
    server, signed_out, tmp_path, monkeypatch, capsys
):
    config = tmp_path / "config"
    config.write_text(
        "[profile work]\naws_access_key_id=work\naws_secret_access_key=sesame\nregion=us-west-2\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    server.credentials = {"work": ("sesame", None)}
    command = ["search", QUERY, "--provider", "aws", "--profile", "work"]
    server.region = "us-west-2"
    assert main(command) == 0
    server.region = "eu-west-1"
    monkeypatch.setenv("WEBSEARCH_AWS_SEARCH_REGION", "us-east-2")
    assert main([*command, "--region", "eu-west-1"]) == 0
    assert capsys.readouterr().out.count("https://") == 20


def test_the_mcp_server_needs_only_credentials(server):
    call = {"name": "web_search", "arguments": {"query": QUERY}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    reply = subprocess.check_output(
        [
            sys.executable,
            "-c",
            "import websearch.cli; websearch.cli.main()",
            "mcp",
            "--provider=aws",
        ],
        cwd=ROOT / "layers/websearch",
        input=json.dumps(message).encode(),
    )
    assert json.loads(reply)["result"]["structuredContent"]["results"]
    assert server.billed == 1


def test_it_is_never_chosen_unasked(server, monkeypatch, capsys):
    monkeypatch.setenv("WEBSEARCH_AWS_SEARCH_REGION", "us-east-1")
    assert main(["search", QUERY, "--region", "us-east-1"]) == 1
    assert "BRAVE_SEARCH_KEY" in capsys.readouterr().err
    assert server.connections == 0


def test_missing_credentials_say_to_sign_in_and_fail_over(server, signed_out, brave):
    with pytest.raises(MissingSecret, match=r"^No AWS credentials were found. Sign in"):
        search()
    with LocalClient(brave.key, provider="aws,brave") as client:
        assert client.search(QUERY).provider == "brave"
    assert not server.seen


def test_credentials_that_have_expired_say_to_sign_in(server, temporary, monkeypatch):
    server.script.append(http(*failure(403, "ExpiredTokenException")))
    with pytest.raises(ProviderAuth, match=r"may have expired. Sign in again"):
        search()
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
    with pytest.raises(ProviderAuth, match=r"have expired.*Sign in with aws login"):
        search()
    assert len(server.seen) == 1


def test_credentials_that_stall_keep_to_the_deadline(server, signed_out, monkeypatch):
    with Server() as source:
        source.always = stall
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", source.url)
        with pytest.raises(Timeout, match="credentials were not ready") as raised:
            search(timeout=1)
    assert not raised.value.billed


def test_a_missing_permission_is_named(server):
    server.may_search = lambda _: False
    needed = "InvokeWebSearch on arn:aws:bedrock-agentcore:us-east-1:aws:tool/web-search.v1.$"
    with pytest.raises(ProviderAuth, match=needed):
        search()


@pytest.mark.parametrize("status", [403, 404])
def test_a_region_without_the_service_is_told_of_those_with_it(server, monkeypatch, status):
    monkeypatch.setenv("AWS_REGION", "sa-east-1")
    server.always = http(status)
    with pytest.raises(ProviderError, match=r"region is sa-east-1.* us-west-2.*--region"):
        search()


@pytest.mark.parametrize("region", ["", "example.com/", "US East"])
def test_a_region_is_needed_and_cannot_name_another_host(monkeypatch, region):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("AWS_REGION", region)
    with pytest.raises(SettingsError, match="REGION"):
        LocalClient(provider="aws")


def test_a_programs_debug_log_holds_no_credential(server, temporary, caplog):
    caplog.set_level(logging.DEBUG)
    assert search().results
    assert "canary" not in caplog.text.lower()
