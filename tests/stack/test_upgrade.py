"""A stack of release 0.3.0 that is in use: upgraded, used as its manual says, and rolled back."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.stack.conftest import KEYS, keys_used, reaching, search
from tests.support import KEY, samples

STACK = "veteran"
BODY = json.dumps({"query": "class"})


@pytest.fixture(scope="module")
def upgraded(cloud, release, shared_brave):
    """The stack after the upgrade, with all that it held and handed out before."""
    parameters = {"ApiTokens": "true", "Architecture": "x86_64", "RatePerMinute": 77}
    old = cloud.deploy(STACK, release.template, **reaching(shared_brave), **parameters)
    for tenant in ("acme", "capped", "school", "barred", "gone"):
        release.tenant(STACK, "set-key", tenant, stdin=KEY)
    release.tenant(STACK, "set-key", "acme", "--key-stack", "prod", stdin=KEYS["initech"])
    release.tenant(STACK, "limit", "capped", "--monthly-budget", "3", "--rate-per-second", "20")
    release.tenant(STACK, "restrict", "school", "--safesearch", "strict", "--kinds", "web")
    token = release.tenant(STACK, "token", "create", "acme").strip()
    revoked = release.tenant(STACK, "token", "create", "gone").strip()
    caller = cloud.user("since-0.3.0", release.tenant(STACK, "policy", "acme"))
    assert [search(cloud, old, name) for name in ("capped", "capped", "gone")] == ["ok"] * 3
    release.tenant(STACK, "disable", "barred")
    release.tenant(STACK, "remove", "gone", "--yes")
    before = stored(cloud, old)

    cloud.run("make", "deploy", f"STACK={STACK}")

    new = cloud.outputs(STACK)
    after = stored(cloud, new)
    return SimpleNamespace(
        old=old, new=new, before=before, after=after, token=token, revoked=revoked, caller=caller
    )


def stored(cloud, outputs):
    """Every item of the table, and the value of every secret."""
    items = cloud.client("dynamodb").scan(TableName=outputs["LimitsTable"])["Items"]
    secrets = cloud.client("secretsmanager")
    ours = [{"Key": "name", "Values": [f"{STACK}/"]}]
    names = [each["Name"] for each in secrets.list_secrets(Filters=ours)["SecretList"]]
    values = {name: secrets.get_secret_value(SecretId=name)["SecretString"] for name in names}
    return {item["pk"]["S"]: item for item in items} | values


def days(cloud, tenant):
    rows = json.loads(cloud.tenant(STACK, "usage", tenant, "--by", "day", "--json"))
    return [(row["provider"], row["searches"]) for row in rows]


def test_the_upgrade_changes_nothing_that_was_stored_or_handed_out(upgraded):
    assert {"restrictions#school", "tokens#acme", f"{STACK}/acme/prod/BRAVE_SEARCH_KEY"} <= set(
        upgraded.before
    )
    assert upgraded.after == upgraded.before
    for name in upgraded.old.keys() - {"CallerPolicy", "Version"}:
        assert upgraded.new[name] == upgraded.old[name]


def test_the_upgrade_keeps_the_parameters(cloud, upgraded):
    name = upgraded.new["SearchFunction"]
    function = cloud.client("lambda").get_function_configuration(FunctionName=name)
    assert function["Architectures"] == ["x86_64"]
    assert function["Environment"]["Variables"]["WEBSEARCH_RATE_PER_MINUTE"] == "77"


def test_keys_limits_restrictions_tokens_and_counts_all_still_hold(cloud, upgraded, provider):
    new = upgraded.new
    assert search(cloud, new, "acme", stack="prod") == "ok"
    assert keys_used(provider) == [KEYS["initech"]]
    assert [search(cloud, new, "capped") for _ in range(2)] == ["ok", "quota_exceeded"]
    assert days(cloud, "capped") == [("brave", 3)]
    assert days(cloud, "gone") == [("brave", 1)]
    assert search(cloud, new, "school", kind="news") == "invalid_request"
    assert search(cloud, new, "school", safesearch="off") == "ok"
    assert provider.seen[-1].params["safesearch"] == "strict"
    assert search(cloud, new, "barred") == "disabled"
    assert search(cloud, new, "gone") == "missing_secret"
    by_token = new["TokenApiUrl"] + "/search"
    assert cloud.http("POST", by_token, BODY, token=upgraded.token)[0] == 200
    assert cloud.http("POST", by_token, BODY, token=upgraded.revoked)[0] == 403
    by_iam = new["ApiUrl"] + "/tenants/acme/search"
    assert cloud.http("POST", by_iam, BODY, upgraded.caller)[0] == 200


@pytest.mark.parametrize("package", ["0.3.0", "today's"])
def test_the_samples_of_the_last_manual_run(cloud, release, upgraded, provider, tmp_path, package):
    """Whether or not the program that follows them has upgraded its own copy of the package."""
    new = upgraded.new
    variables = {
        "PYTHONPATH": release.package if package == "0.3.0" else "",
        "SEARCH_FUNCTION": new["SearchFunction"],
        "STATE_MACHINE_ARN": new["StateMachineArn"],
        "API_URL": new["ApiUrl"],
        "TOKEN_API_URL": new["TokenApiUrl"],
        "WEBSEARCH_TOKEN": upgraded.token,
        "WEBSEARCH_BRAVE_URL": provider.url,
        "WEBSEARCH_ALLOWED_NETWORKS": "127.0.0.1",
        "BRAVE_SEARCH_KEY": KEY,
        "AWS_DISABLE_HOST_PREFIX_INJECTION": "true",
    }

    def of(page, language):
        return samples(release.folder / page, language)

    def run(shell, sample, **changes):
        return cloud.run(shell, "-c", sample, stdin=KEY, **variables | changes)

    assert run("python", of("README.md", "python")[0]).count("https://") == 3
    assert '"passages"' in run("python", of("docs/tutorial.md", "python")[1])
    synchronous, asynchronous, with_a_fake = of("docs/calling.md", "python")
    assert run("python", synchronous).count("https://") == 3
    assert run("python", asynchronous, WEBSEARCH_TOKEN="").split() == ["10", "10"]
    assert run("python", of("docs/step-functions.md", "python")[0]).split() == ["5", "5"]
    run("python", with_a_fake)
    assert json.loads(run("bash", of("docs/tutorial.md", "sh")[-2]))["count"] == 2
    assert json.loads(run("bash", of("docs/http-api.md", "sh")[0]))["count"] == 3

    # These name the default stack and their own tenants, so each run is given others.
    def ours(sample):
        sample = re.sub(r"(globex|umbrella|hooli|007)", rf"\1-{len(package)}", sample)
        sample = sample.replace('Admin("websearch")', f'Admin("{STACK}")')
        return sample.replace("tenants.csv", str(tmp_path / "tenants.csv"))

    (tmp_path / "tenants.csv").write_text(ours(of("docs/tenants.md", "csv")[0]))
    commands = ours("".join(of("docs/tenants.md", "sh"))).splitlines()
    printed = "".join(run("bash", command, WEBSEARCH_STACK_NAME=STACK) for command in commands)
    assert re.search(r"monthly_budget +2000", printed)
    assert run("python", ours(of("docs/tenants.md", "python")[0])) == "0\n"


def test_a_rollback_keeps_every_setting_and_a_second_upgrade_finds_every_count(
    cloud, release, upgraded, provider
):
    def websearch(*arguments, **options):
        return cloud.run("websearch", *arguments, "--stack-name", STACK, **options)

    websearch(
        "shared", "set-key", "brave", "--rate-per-second=off", "--monthly-budget=9", stdin=KEY
    )
    websearch("plan", "set", "junior", "--safesearch", "strict", "--monthly-budget", "5")
    for tenant in ("planned", "listed", "plain"):
        websearch("tenant", "set-key", tenant, stdin=KEY)  # With no key, any release would refuse.
    websearch("tenant", "plan", "planned", "junior")
    websearch("tenant", "limit", "listed", "--monthly-budget", "5")
    websearch("tenant", "providers", "listed", "brave:shared")
    tenants = ("planned", "listed", "plain")
    assert [search(cloud, upgraded.new, tenant) for tenant in tenants] == ["ok"] * 3
    websearch("tenant", "restrict", "left", "--new", "--kinds", "web")
    websearch("tenant", "remove", "left", "--yes")
    websearch("tenant", "set-key", "teamed", stdin=KEY)
    websearch("tenant", "limit", "teamed", "--user-budget", "5")
    websearch("tenant", "customer-id", "plain", "007")
    of_a_user = websearch("tenant", "token", "create", "acme", "--user", "ada").strip()
    by_token = upgraded.new["TokenApiUrl"] + "/search"
    provider.fault = "cut"
    assert search(cloud, upgraded.new, "plain", user="bob") == "connection_failed"
    provider.fault = None
    provider.seen.clear()

    old = cloud.deploy(STACK, release.template)

    assert cloud.http("POST", by_token, BODY, token=of_a_user)[0] == 403
    assert search(cloud, old, "teamed") == "internal_error"

    assert [search(cloud, old, tenant) for tenant in tenants] == ["ok"] * 3
    assert search(cloud, old, "school", kind="news") == "invalid_request"
    assert search(cloud, old, "barred") == "disabled"
    with pytest.raises(AssertionError, match="was removed"):
        release.tenant(STACK, "set-key", "left", stdin=KEY)
    release.tenant(STACK, "enable", "left")
    release.tenant(STACK, "set-key", "left", stdin=KEY)
    assert search(cloud, old, "left", kind="news") == "invalid_request"
    assert len(provider.seen) == 3
    assert provider.seen[0].params["safesearch"] == "strict"  # from the plan
    (usage,) = json.loads(release.tenant(STACK, "usage", "plain", "--json"))
    assert usage["searches"] == 3
    rows = json.loads(release.tenant(STACK, "usage", "plain", "--by", "day", "--json"))
    assert [(row["provider"], row["searches"]) for row in rows] == [("brave", 3)]

    new = cloud.deploy(STACK)

    assert [search(cloud, new, tenant) for tenant in tenants] == ["ok"] * 3
    assert days(cloud, "plain") == [("brave", 4)]
    assert search(cloud, new, "teamed", user="ada") == "ok"
