"""One emulator and one Brave for all the tests, and the stacks that they share."""

import json
import os
import sys
import venv
from types import SimpleNamespace

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.stack.cloud import ministack
from tests.standins.brave import Brave, Plan
from tests.standins.server import Server, http
from tests.support import KEY, LAST_RELEASE, outcome

KEYS = {"acme": KEY, "initech": "key-of-initech-0123456789"}
ORIGIN = "https://app.example.com"


def reaching(brave):
    """The parameters that point a stack at a stand-in for Brave."""
    return {"BraveUrl": brave.url, "AllowedNetworks": "127.0.0.1"}


def alarm_topic(cloud):
    """The ARN of a topic that takes alarms and warnings, and has a subscriber."""
    sns = cloud.client("sns")
    arn = sns.create_topic(Name="alarms")["TopicArn"]
    services = {"Service": ["cloudwatch.amazonaws.com", "events.amazonaws.com"]}
    allow = {"Effect": "Allow", "Principal": services, "Action": "sns:Publish", "Resource": arn}
    policy = json.dumps({"Statement": [allow]})
    sns.set_topic_attributes(TopicArn=arn, AttributeName="Policy", AttributeValue=policy)
    cloud.client("sqs").create_queue(QueueName="alarms")
    sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=arn.replace(":sns:", ":sqs:"))
    return arn


def search(cloud, outputs, tenant="acme", **fields):
    return outcome(cloud.invoke(outputs["SearchFunction"], tenant=tenant, query="class", **fields))


def keys_used(provider):
    return [seen.headers["x-subscription-token"] for seen in provider.seen]


def reset(brave):
    """Make a stand-in know `KEYS`, and forget its faults and what it has seen."""
    brave.plans = {key: Plan() for key in KEYS.values()}
    brave.always = brave.fault = None
    brave.script.clear()
    brave.seen.clear()


@pytest.fixture(scope="session")
def cloud(tmp_path_factory):
    with ministack(tmp_path_factory.mktemp("cloud")) as cloud:
        yield cloud


@pytest.fixture(scope="session")
def shared_brave():
    with Brave() as server:
        yield server


@pytest.fixture(scope="session")
def deployed(cloud, shared_brave):
    """The default stack, with IAM auth and two tenants."""
    reset(shared_brave)
    venv.create(cloud.folder / "venv")
    cloud.environment["PATH"] = f"{cloud.folder / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
    pip = [sys.executable, "-m", "pip", "--python", cloud.folder / "venv"]
    cloud.run(*pip, "install", "--no-compile", ".")  # Most of its modules are never imported.
    cloud.run("make", "deploy", f"PARAMETERS=BraveUrl={shared_brave.url} AllowedNetworks=127.0.0.1")
    for tenant, key in KEYS.items():
        cloud.run("websearch", "tenant", "set-key", tenant, stdin=key)
    return SimpleNamespace(**cloud.outputs("websearch"))


@pytest.fixture(scope="session")
def release(cloud, deployed, tmp_path_factory):
    """The last release, built."""
    return cloud.release(LAST_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def caller(cloud, deployed):
    """An IAM user with the ready-made policy for acme."""
    return cloud.user("acme", cloud.run("websearch", "tenant", "policy", "acme"))


@pytest.fixture
def environment(cloud, deployed, monkeypatch):
    """Points this process's AWS clients at the emulator."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", cloud.url)
    monkeypatch.setenv("SEARCH_FUNCTION", deployed.SearchFunction)


@pytest.fixture
def execute(cloud, deployed, provider):
    def execute(machine=deployed.StateMachineArn, **state):
        return cloud.client("stepfunctions").start_sync_execution(
            stateMachineArn=machine, input=json.dumps({"tenant": "acme"} | state)
        )

    return execute


@pytest.fixture
def provider(shared_brave):
    """The deployed functions' Brave, with nothing remembered.

    It is reset afterwards too, because the next module's fixtures may search before any test does.
    """
    reset(shared_brave)
    yield shared_brave
    reset(shared_brave)


@pytest.fixture(scope="session")
def issuer():
    key = RSAKey.generate_key(auto_kid=True)
    with Server() as server:
        server.always = http(200, {"keys": [key.as_dict(private=False)]})

        def token(**claims):
            claims = {"iss": server.url, "aud": "search", "exp": 2**32} | claims
            return jwt.encode({"alg": "RS256", "kid": key.kid}, claims, key)

        yield SimpleNamespace(url=server.url, token=token)


@pytest.fixture(scope="session")
def second(cloud, deployed, shared_brave, issuer):
    """A second stack in the account, with JWTs, no limits, and the other options turned over."""
    kms_key = cloud.client("kms").create_key()["KeyMetadata"]["Arn"]
    outputs = cloud.deploy(
        "second",
        **reaching(shared_brave),
        ApiTokens="true",
        AllowedOrigins=ORIGIN,
        JwtIssuer=issuer.url,
        JwtAudience="search",
        TenantLimits="false",
        KmsKeyArn=kms_key,
        ReservedConcurrency=5,
        CreateDashboard="true",
        AlarmTopicArn=alarm_topic(cloud),
        SubnetIds="subnet-0123456789abcdef0",
        SecurityGroupIds="sg-0123456789abcdef0",
    )
    cloud.run("websearch", "tenant", "set-key", "acme", "--stack-name", "second", stdin=KEY)
    return SimpleNamespace(kms_key=kms_key, **outputs)


@pytest.fixture(scope="session")
def with_tokens(cloud, deployed, shared_brave):
    """A stack named tokens, with IAM, tokens, an allowed origin and the same two tenants."""
    outputs = cloud.deploy(
        "tokens",
        **reaching(shared_brave),
        ApiTokens="true",
        AllowedOrigins=f"http://localhost:3000,{ORIGIN}",
        TenantClaim="org",
        Suspicious="withhold",
    )
    for tenant, key in KEYS.items():
        cloud.tenant("tokens", "set-key", tenant, stdin=key)
    return SimpleNamespace(**outputs)
