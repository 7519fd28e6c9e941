"""`websearch tenant`: its arguments, its questions and what it prints."""

import csv
import json
import re
import subprocess
import sys
import tomllib

import pytest

from tests.standins.aws import set_limits
from tests.support import KEY, OTHER_KEY, ROOT, SECRET, samples, stored_key
from websearch.admin import AdminError, Restrictions


@pytest.fixture
def typed_key(monkeypatch):
    monkeypatch.setattr("websearch.cli.output.getpass", lambda prompt: f" {OTHER_KEY} ")


def test_help_does_not_load_boto3():
    program = "import sys, websearch.cli as c; c.build_parser(); sys.exit('boto3' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT / "layers/websearch")
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("line", "unset", "cause"),
    [
        ("list --stack-name other", (), "No stack named other in us-east-1"),
        ("remove acme --yes --stack-name ''", (), "--stack-name is empty"),
        ("list --profile other", (), "profile (other) could not be found"),
        ("list", ("AWS_REGION", "AWS_DEFAULT_REGION"), "No AWS region"),
        ("check acme", ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "No AWS credentials"),
        ("usage nobody", (), "No tenant is named nobody"),
        ("usage --month 12/2026", (), "month must be"),
        ("usage --month ''", (), "month must be"),
        ("import /no/such/file", (), "Cannot read /no/such/file"),
        ("policy acme", (), "takes JWTs"),
    ],
)
def test_a_failure_is_one_clear_line(admin, run, monkeypatch, line, unset, cause):
    for name in unset:
        monkeypatch.delenv(name)
    result = run(line)
    assert result.code == 1
    assert result.out == ""
    assert result.err.count("\n") == 1
    assert cause in result.err


@pytest.mark.parametrize(
    "line",
    [
        f"set-key acme {KEY}",
        f"set-key acme --key {KEY}",
        "set-key acme --key-stack ''",
        "limit acme --monthly-budget -1",
        "limit acme --monthly-budget ''",
        "token create acme --days ''",
        "usage ''",
    ],
)
def test_a_bad_argument_calls_nothing(run, aws, line):
    assert run(line).code == 2
    assert aws.connections == 0


def test_a_failed_check_names_the_command_that_mends_it(admin, run):
    run("create acme")
    assert "To store a key, run: websearch tenant set-key acme" in run("check acme").err
    assert "--monthly-budget" in run("set-key acme", OTHER_KEY).out
    assert "provider_auth:" in run("check acme").err
    assert "old one may be used" in run("set-key acme", KEY).out
    assert run("check acme").out == "ok: brave answered for acme (payer: tenant)\n"


def test_restore_key_undoes_set_key(acme, run, secrets):
    assert "websearch tenant restore-key acme" in run("set-key acme", OTHER_KEY).out
    assert run("restore-key acme").code == 0
    assert stored_key(secrets) == KEY


def test_a_first_key_at_a_terminal_comes_from_a_prompt(admin, run, secrets, typed_key):
    assert run("set-key acme", terminal=True).err == ""
    assert stored_key(secrets) == OTHER_KEY


@pytest.mark.parametrize(
    ("option", "answer", "key"),
    [("", "y\n", OTHER_KEY), ("", "\n", KEY), ("", "", KEY), ("--yes", "", OTHER_KEY)],
)
def test_a_key_is_replaced_at_a_terminal_only_after_a_yes(
    acme, run, secrets, typed_key, option, answer, key
):
    run(f"set-key acme {option}", answer, terminal=True)
    assert stored_key(secrets) == key


@pytest.mark.parametrize(
    ("option", "answer", "terminal", "state"),
    [
        ("", "yes\n", True, "removed"),
        ("", "n\n", True, "enabled"),
        ("", "yes\n", False, "enabled"),
        ("--yes", "", False, "removed"),
    ],
)
def test_a_tenant_is_removed_only_after_a_yes(acme, run, option, answer, terminal, state):
    result = run(f"remove acme {option}", answer, terminal)
    assert acme.status("acme").state == state
    assert result.code == (0 if state == "removed" else 1)


def test_show_has_each_limit_beside_its_use(acme, run, search):
    run("limit acme --monthly-budget 1 --max-in-flight off --rate-per-minute 5")
    run("limit acme --rate-per-second OFF")
    run("limit acme --rate-per-minute default")
    run("restrict acme --include-domains .gov")
    search()
    assert [row.split()[:3] for row in run("show acme").out.splitlines()[:9]] == [
        ["acme", "is", "enabled"],
        ["rate_per_minute", "600", "(default)"],
        ["max_in_flight", "off", "0"],
        ["rate_per_second", "off"],
        ["monthly_budget", "1", "1"],
        ["safesearch", "off"],
        ["include_domains", ".gov"],
        ["exclude_domains", "(none)"],
        ["kinds", "web,news,passages"],
    ]


@pytest.mark.parametrize("command", ["limit", "disable", "enable", "restrict --kinds web"])
def test_a_new_tenant_needs_the_option_that_says_so(admin, run, command):
    assert "--new" in run(f"{command} acme").err
    assert run(f"{command} acme --new").code == 0


def test_a_repeated_list_counts_each_time(acme, run):
    run("restrict acme --exclude-domains a.com,b.com --exclude-domains c.com")
    assert acme.restrictions("acme").exclude_domains == ("a.com", "b.com", "c.com")


def test_lift_takes_one_restriction_and_clear_takes_the_rest(acme, run):
    run("restrict acme --safesearch strict --include-domains a.com")
    run("restrict acme --lift include-domains")
    assert acme.restrictions("acme") == Restrictions(safesearch="strict")
    run("restrict acme --clear")
    assert acme.restrictions("acme") == Restrictions()


@pytest.mark.parametrize(
    "option", ["--safesearch", "--include-domains", "--exclude-domains", "--kinds", "--lift"]
)
def test_an_unset_variable_lifts_nothing(acme, run, option):
    before = acme.restrict(
        "acme", safesearch="strict", include_domains=".gov", exclude_domains="a.gov", kinds="web"
    )
    assert run(f"restrict acme --clear {option} ''").code == 1
    assert acme.restrictions("acme") == before


def test_another_kind_of_stack_is_refused(deploy):
    with pytest.raises(AdminError, match="not a finished websearch deployment"):
        deploy("other", outputs={"LimitsTable": None})


def test_the_bill_in_each_format(admin, run, dynamodb):
    set_limits(dynamodb, "007", **{"month:2026-12": 42})
    assert run("usage --month 2026-12").out == (
        "TENANT  MONTH    SEARCHES  STATE    COST  READS  UNANSWERED  CURRENT_PLAN  CUSTOMER_ID\n"
        "007     2026-12  42        enabled  -     0      0           -             -\n"
    )
    assert run("usage 007 --month 2026-12 --format csv").out == (
        "tenant,month,searches,state,cost,reads,unanswered,current_plan,customer_id\n"
        "007,2026-12,42,enabled,,0,0,,\n"
    )
    assert json.loads(run("usage --month 2026-12 --format json").out) == [
        {
            "tenant": "007",
            "month": "2026-12",
            "searches": 42,
            "state": "enabled",
            "cost": None,
            "reads": 0,
            "unanswered": 0,
            "current_plan": None,
            "customer_id": None,
        }
    ]


@pytest.mark.parametrize("command", ["usage", "list"])
def test_no_tenants_are_an_empty_json_list(admin, run, command):
    assert json.loads(run(f"{command} --format json").out) == []


def test_a_bill_says_when_searches_are_not_being_counted(deploy, run):
    deploy(TenantLimits="false")
    assert "not being counted" in run("usage").err


def test_list_shows_state_limits_use_and_keys(acme, run, search):
    acme.set_key("acme", KEY, "prod")
    acme.limit("acme", monthly_budget=2000)
    acme.restrict("acme", kinds="web")
    search()
    assert json.loads(run("list --format json").out) == [
        {
            "tenant": "acme",
            "month": acme.usage("acme").month,
            "searches": 1,
            "state": "enabled",
            "rate_per_minute": 600,
            "max_in_flight": 16,
            "rate_per_second": "off",
            "monthly_budget": 2000,
            "restricted": True,
            "keys": ["BRAVE_SEARCH_KEY", "prod/BRAVE_SEARCH_KEY"],
            "plan": None,
            "providers": ["brave"],
            "missing_keys": [],
        }
    ]


def test_list_shows_a_removed_tenant_only_when_asked(acme, run):
    acme.remove("acme")
    assert "acme" not in run("list").out
    assert "acme" in run("list --all").out


def test_token_create_prints_the_token_alone_and_revoke_takes_its_id(acme, run):
    made = run("token create acme --days 7")
    (token,) = made.out.splitlines()
    assert token.startswith("wst_acme_")
    assert token not in made.err
    (listed,) = json.loads(run("token list acme --format json").out)
    assert run(f"token revoke acme {listed['id']}").code == 0
    assert acme.tokens("acme") == []


def test_a_label_stays_text_in_a_spreadsheet_and_a_terminal(acme, run):
    acme.create_token("acme", label='=SUM(1,"2")\x1b[2J\nnext')
    (row,) = csv.DictReader(run("token list acme --format csv").out.splitlines())
    assert row["label"] == '\'=SUM(1,"2")[2J next'
    assert run("token list acme").out.endswith('=SUM(1,"2")[2J next  -\n')


def test_policy_fills_in_the_tenant(deploy, run):
    deploy(outputs={"CallerPolicy": '{"Resource": "/tenants/{tenant}/search"}'})
    run("create acme")
    assert json.loads(run("policy acme").out) == {"Resource": "/tenants/acme/search"}
    mistyped = run("policy acne")
    assert (mistyped.code, mistyped.out) == (1, "")
    assert "No tenant is named acne. Did you mean acme?" in mistyped.err


def test_the_signup_policy_covers_every_call_of_a_signup_and_no_more(deploy, run, aws, secrets):
    admin = deploy()
    secrets.create_secret(Name=SECRET, SecretString="old")
    secrets.delete_secret(SecretId=SECRET)
    aws.seen.clear()
    admin.create("globex")
    admin.set_key("acme", KEY)
    admin.limit("acme", monthly_budget=5)
    admin.restrict("acme", kinds="web")
    admin.create_token("acme")
    called = {seen.headers.get("x-amz-target", "").partition(".")[2] for seen in aws.seen}
    called.remove("")  # STS tells anyone who they are.
    statements = json.loads(run("signup-policy").out)["Statement"]
    allowed = {action.partition(":")[2] for each in statements for action in each["Action"]}
    # Reading the old key and listing secrets are done without when they are denied.
    called -= {"GetSecretValue", "ListSecrets"}
    # IAM knows a transaction by the actions in it.
    assert allowed == called - {"TransactWriteItems"} | {
        "ConditionCheckItem",
        "UpdateItem",
        "DescribeStacks",
    }
    assert statements[1]["Resource"].endswith(":123456789012:secret:websearch/*")


def test_the_signup_policy_covers_the_stacks_kms_key(deploy):
    arn = "arn:aws:kms:us-east-1:123456789012:key/1234"
    assert deploy(KmsKeyArn=arn).signup_policy()["Statement"][-1]["Resource"] == arn


def test_check_points_out_a_slip_before_it_advises_a_new_key(acme, run):
    assert "Did you mean acme?" in run("check acne").err
    assert "has no key for prdo" in run("check acme --key-stack prdo").err
    run("remove acme --yes")
    assert "acme was removed" in run("check acme").err


@pytest.mark.parametrize("zero", ["0", "00", "' 0'"])
@pytest.mark.parametrize("option", ["monthly-budget", "rate-per-second"])
def test_a_limit_of_zero_lifts_nothing(acme, run, option, zero):
    before = acme.limit("acme", monthly_budget=5, rate_per_second=1)
    result = run(f"limit acme --{option} {zero}")
    assert result.code == 1
    assert "Write off for no limit" in result.err
    assert acme.status("acme").limits == before.limits


def test_a_mistyped_option_gets_the_one_that_was_meant(run):
    assert "Did you mean --monthly-budget?" in run("limit acme --montly-budget 5").err


def test_the_tutorials_install_can_use_aws_login_and_the_layer_stays_without_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (extra,) = re.findall(r'pip install "\.\[(\w+)\]"', samples("docs/tutorial.md", "sh")[0])
    assert "boto3[crt]" in project["optional-dependencies"][extra]
    assert "awscrt" not in (ROOT / "layers/websearch/requirements.txt").read_text()
