"""`websearch doctor` finds each fault that it claims to. One stack is broken and mended in turn."""

import json
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import websearch
from tests.stack.conftest import KEYS, reaching
from tests.standins.brave import context, failure, hit, web
from tests.standins.providers import STAND_INS
from tests.standins.server import http
from tests.standins.standin import Plan
from tests.support import KEY, OTHER_KEY
from websearch._store import profiles, shared
from websearch._store.profiles import Profile
from websearch.admin import Admin
from websearch.cli import main

NAME = "examined"
ROUTES = ("search", "read", "usage", "mcp")
OTHERS = ("tavily", "exa", "serper", "perplexity")


def back_up(cloud, table, is_on=True):
    cloud.client("dynamodb").update_continuous_backups(
        TableName=table, PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": is_on}
    )


@pytest.fixture(scope="module")
def others():
    with ExitStack() as servers:
        started = {name: servers.enter_context(STAND_INS[name]()) for name in OTHERS}
        for server in started.values():
            server.plans[server.key] = Plan()
        yield started


@pytest.fixture(scope="module")
def stack(cloud, deployed, shared_brave, others):
    urls = {f"{name.title()}Url": server.url for name, server in others.items()}
    outputs = cloud.deploy(NAME, **reaching(shared_brave), **urls, ApiTokens="true")
    return SimpleNamespace(**cloud.resources(NAME) | outputs)


@pytest.fixture
def admin(stack, environment, provider):
    admin = Admin(NAME)
    admin.set_key("acme", KEYS["acme"])
    return admin


@pytest.fixture
def doctor(admin, capsys, monkeypatch):
    """Runs the command, checks its exit status, and returns its JSON."""
    resolve = socket.getaddrinfo  # It does not know the emulator's names, which end in .localhost.
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *rest, **options: resolve(
            "127.0.0.1" if host.endswith(".localhost") else host, *rest, **options
        ),
    )

    def doctor(*options, name=NAME):
        status = main(["doctor", "--json", "--stack-name", name, *options])
        printed = capsys.readouterr().out
        assert not [text for text in (KEY, "wst_", "000000000000", "python") if text in printed]
        report = json.loads(printed)
        checks = {check["name"]: check for check in report["checks"]}
        failed = {name: check for name, check in checks.items() if check["status"] == "failed"}
        assert (status, report["ok"]) == (1 if failed else 0, not failed)
        assert all(check["advice"] for check in failed.values())
        said = {name: f"{check['detail']} {check['advice']}" for name, check in failed.items()}
        return SimpleNamespace(checks=checks, failed=said, billed=report["billed_searches"])

    return doctor


@pytest.fixture
def mend():
    """Takes the calls that undo a test's damage."""
    with ExitStack() as undo:
        yield undo.callback


def stored(cloud, stack):
    items = cloud.client("dynamodb").scan(TableName=stack.LimitsTable)["Items"]
    return items, cloud.client("secretsmanager").list_secrets(MaxResults=100)["SecretList"]


def put(cloud, stack, item):
    cloud.client("dynamodb").put_item(TableName=stack.LimitsTable, Item=item)


def test_a_sound_stack_passes_for_nothing_and_keeps_no_trace(cloud, stack, doctor, provider):
    before = stored(cloud, stack)
    report = doctor()
    assert {check["status"] for check in report.checks.values()} == {"ok"}, report.failed
    routes = {f"{door}/{route}" for door in ("/token", "/tenants/{tenant}") for route in ROUTES}
    routes |= {"/token/tavily/extract", "/token/perplexity/search", "/token/searxng/config"}
    routes |= {"/token/searxng", "/token/brave/res/v1/web/search"}
    assert routes <= report.checks.keys()
    assert (report.billed, len(provider.seen)) == (0, 0)
    assert stored(cloud, stack) == before


def test_it_says_first_what_it_will_bill(doctor, provider, capsys):
    assert main(["doctor", "--tenant", "acme", "--stack-name", NAME]) == 0
    out, err = capsys.readouterr()
    assert err.startswith("This makes at most 1 billed search")
    assert out.splitlines()[-1].split()[:2] == ["ok", "brave"]
    assert len(provider.seen) == 1


def test_a_stack_that_is_missing_or_of_another_release(doctor, monkeypatch):
    assert "No stack named" in doctor(name="absent").failed["stack"]
    monkeypatch.setattr(websearch, "__version__", "9.0.0")
    assert list(doctor().failed) == ["version"]


def test_the_stores(cloud, stack, doctor, admin, mend):
    dynamodb, table = cloud.client("dynamodb"), {"TableName": stack.LimitsTable}
    back_up(cloud, stack.LimitsTable, is_on=False)
    mend(back_up, cloud, stack.LimitsTable)
    put(cloud, stack, shared.item_key("exa"))
    mend(dynamodb.delete_item, **table, Key=shared.item_key("exa"))
    old_key = cloud.client("kms").create_key()["KeyMetadata"]["Arn"]
    secret = f"{NAME}/acme/BRAVE_SEARCH_KEY"
    cloud.client("secretsmanager").update_secret(SecretId=secret, KmsKeyId=old_key)

    failed = doctor().failed

    assert admin.reencrypt().moved == (secret,)
    assert list(failed) == ["table", "keys", "shared keys"]
    assert f"websearch reencrypt --stack-name {NAME}" in failed["keys"]
    assert f"update-continuous-backups --table-name {stack.LimitsTable} " in failed["table"]


def test_a_function_that_is_throttled_cannot_start_or_lacks_its_rights(cloud, stack, doctor, mend):
    functions, iam = cloud.client("lambda"), cloud.client("iam")
    api, authorizer = (
        {"FunctionName": stack.ApiFunction},
        {"FunctionName": stack.AuthorizerFunction},
    )
    functions.put_function_concurrency(**api, ReservedConcurrentExecutions=0)
    mend(functions.delete_function_concurrency, **api)
    settings = functions.get_function_configuration(**authorizer)["Environment"]
    functions.update_function_configuration(**authorizer, Environment={"Variables": {"A": "b"}})
    mend(functions.update_function_configuration, **authorizer, Environment=settings)
    policy = {"RoleName": stack.FunctionRole, "PolicyName": "broken"}
    denial = {"Effect": "Deny", "Action": "secretsmanager:*", "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [denial]})
    iam.put_role_policy(**policy, PolicyDocument=document)
    mend(iam.delete_role_policy, **policy)
    functions.get_waiter("function_updated_v2").wait(**authorizer)

    failed = doctor().failed

    assert "internal_error" in failed["search function"]
    assert "throttles" in failed["API function"]
    assert "fails without an answer" in failed["authorizer function"]
    assert {"/tenants/{tenant}/search", "/tenants/{tenant}/mcp", "/token/search"} <= failed.keys()


def test_a_route_that_is_open_or_has_the_wrong_authorizer(cloud, stack, doctor, mend):
    gateway, routes = cloud.client("apigatewayv2"), cloud.routes(NAME)

    def change(key, setting, value):
        route = {"ApiId": stack.ApiId, "RouteId": routes[key]["RouteId"]}
        gateway.update_route(**route, **{setting: value})
        mend(gateway.update_route, **route, **{setting: routes[key][setting]})

    change("ANY /tenants/{tenant}/{proxy+}", "AuthorizationType", "NONE")
    change("ANY /token/{proxy+}", "AuthorizerId", stack.BraveTokenAuthorizer)

    failed = doctor().failed

    assert "lets a bad signature through" in failed["/tenants/{tenant}/search"]
    assert "A good token got 401" in failed["/token/mcp"]
    assert "tokens#doctor" not in str(stored(cloud, stack))


def test_an_interrupted_run_takes_its_token_back(cloud, stack, admin, doctor):
    run = admin.doctor().run()
    next(check for check in run if check.name == "/token/search")
    assert "tokens#doctor" in str(stored(cloud, stack))
    run.close()
    assert "tokens#doctor" not in str(stored(cloud, stack))


def test_a_tenant_that_cannot_search(cloud, stack, doctor, admin):
    admin.set_key("barred", KEY)
    admin.disable("barred")
    assert "tenant enable barred" in doctor("--tenant", "barred").failed["tenant"]
    admin.create("lost")
    put(cloud, stack, profiles.to_item(profiles.item_key("lost"), Profile(plan="gone")))
    assert "plan, gone, is missing" in doctor("--tenant", "lost").failed["tenant"]
    assert "Did you mean acme?" in doctor("--tenant", "acmee").failed["tenant"]


def test_each_provider_in_a_list_is_tried_alone(doctor, admin, others, mend):
    admin.create("listed", providers=["brave", *OTHERS])
    admin.set_key("listed", OTHER_KEY)
    for name in ("tavily", "serper", "perplexity"):
        admin.set_key("listed", others[name].key, provider=name)
    others["tavily"].fault, others["serper"].fault = "no_credit", "outage"
    for name in ("tavily", "serper"):
        mend(setattr, others[name], "fault", None)

    report = doctor("--tenant", "listed", "--providers")

    assert list(report.failed) == ["brave", "tavily", "serper"]
    assert "refused the tenant's key" in report.failed["brave"]
    assert "Add credit" in report.failed["tavily"]
    assert report.checks["exa"]["detail"] == "Searches pass it over. No key is stored for exa."
    assert "provider_error" in report.failed["serper"]
    assert report.checks["brave: subdomains"]["status"] == "skipped"


def test_a_plans_shared_key_is_tried_and_is_the_operators_to_mend(doctor, admin, others):
    admin.set_shared_key("exa", others["exa"].key, rate_per_second="off", monthly_budget="off")
    admin.set_shared_key("brave", OTHER_KEY, rate_per_second="off", monthly_budget="off")
    admin.set_plan("free", providers="exa:shared,brave:shared", monthly_budget=100)
    admin.create("planned", plan="free")
    report = doctor("--tenant", "planned")
    assert list(report.failed) == ["brave:shared"]
    assert "shared set-key brave" in report.failed["brave:shared"]
    assert report.checks["exa:shared"]["status"] == "ok"

    assert "brave is refused" in doctor().failed["shared keys"]
    admin.set_plan("free", providers="exa:shared")
    admin.remove_shared_key("brave")


def test_a_shared_key_is_offered_to_a_tenant_and_fails_once_it_is_spent(
    doctor, admin, others, mend
):
    admin.set_shared_key("tavily", others["tavily"].key, rate_per_second="off", monthly_budget=1)
    mend(admin.limit_shared_key, "tavily", monthly_budget="off")
    admin.create("spender", providers="tavily")
    failed = doctor("--tenant", "spender").failed
    assert list(failed) == ["tavily"]
    assert "tenant set-key spender" in failed["tavily"]
    assert "tenant providers spender tavily,tavily:shared" in failed["tavily"]
    admin.create("sharer", providers="tavily:shared", monthly_budget="off")
    admin.check("sharer")
    assert "shared limit tavily --monthly-budget N" in doctor().failed["shared keys"]


def test_the_other_providers_trials(doctor, admin, others):
    admin.create("tried", providers=OTHERS)
    for server in others.values():
        admin.set_key("tried", server.key, provider=server.name)
    others["tavily"].plans[others["tavily"].key].lacks = ("safe_search",)
    before = sum(server.billed for server in others.values())

    report = doctor("--tenant", "tried", "--providers")

    # The stand-ins' small web does not have the site that is asked for.
    assert list(report.failed) == ["tavily: strict safesearch", "serper: subdomains"]
    assert sum(server.billed for server in others.values()) - before == report.billed - 1


@pytest.mark.parametrize("is_as_assumed", [True, False])
def test_braves_trials(doctor, provider, is_as_assumed):
    def found(url):
        return http(200, web(hit(url=url)) if is_as_assumed else web())

    adult = http(200, context({"url": "https://xxx.example/", "title": "A", "snippets": ["B."]}))
    provider.script += [None, found("https://docs.python.org/3"), found("https://usa.gov/"), adult]
    if not is_as_assumed:
        provider.script += [adult, http(422, failure(422, "VALIDATION"))]

    report = doctor("--tenant", "acme", "--providers")

    trials = [check for name, check in report.checks.items() if name.startswith("brave: ")]
    assert [check["status"] for check in trials] == ["ok" if is_as_assumed else "failed"] * 4
    assert len(provider.seen) == report.billed


def test_a_stack_with_jwts_and_a_kms_key(cloud, second, issuer, doctor, monkeypatch, mend):
    report = doctor(name="second")
    assert not report.failed
    assert report.checks["/search"]["status"] == "skipped"
    assert report.checks["MCP sign-in"]["status"] == report.checks["alarm topic"]["status"] == "ok"
    monkeypatch.setenv("WEBSEARCH_TOKEN", issuer.token(tenant="acme"))
    assert {check["status"] for check in doctor(name="second").checks.values()} == {"ok"}

    monkeypatch.setenv("WEBSEARCH_TOKEN", issuer.token(org="acme"))
    cloud.client("kms").disable_key(KeyId=second.kms_key)
    mend(cloud.client("kms").enable_key, KeyId=second.kms_key)
    gateway, key = (
        cloud.client("apigatewayv2"),
        "GET /.well-known/oauth-protected-resource/{proxy+}",
    )
    route = {"ApiId": second.ApiId, "RouteId": cloud.routes("second")[key]["RouteId"]}
    gateway.update_route(**route, AuthorizationType="AWS_IAM")
    mend(gateway.update_route, **route, AuthorizationType="NONE")
    failed = doctor(name="second").failed
    assert "TenantClaim" in failed["/search"]
    assert "Disabled" in failed["keys"]
    assert "MCP sign-in" in failed


def test_last_a_stack_that_is_off_has_rolled_back_and_has_lost_its_table(cloud, stack, doctor):
    cloud.deploy(NAME, Enabled="false")
    assert list(doctor("--tenant", "acme").failed) == ["stack"]
    with pytest.raises(AssertionError):
        cloud.deploy(NAME, cloud.failing_template())
    cloud.client("dynamodb").delete_table(TableName=stack.LimitsTable)
    failed = doctor().failed
    assert "UPDATE_ROLLBACK_COMPLETE" in failed["stack"]
    assert "Restore it" in failed["table"]
