"""Every change is recorded once, and can be undone."""

import csv
import io
import json
import random
import string
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests.admin.test_changes import busy
from tests.standins.aws import error, set_limits
from tests.standins.server import hang_up, http
from tests.support import KEY, OTHER_KEY
from websearch.admin import Admin, AdminError, UnknownTenant


def told(records):
    return [(each.subject, each.action, each.before, each.after) for each in reversed(records)]


def latest(admin):
    return admin.history()[0].id


def answering(aws, words, reply):
    """Answer each request that has these words with what `reply` makes of it, if anything."""

    def answer(seen, usual=aws.answer):
        request = seen.headers.get("x-amz-target", "") + seen.body.decode()
        return (words in request and reply(seen)) or usual(seen)

    aws.answer = answer


# Records


def test_a_tenants_whole_life_is_recorded_with_no_secret(admin, dynamodb):
    admin.set_key("acme", KEY)
    admin.set_key("acme", OTHER_KEY)
    admin.restore_key("acme")
    admin.limit("acme", monthly_budget=5, max_in_flight="off")
    admin.restrict("acme", include_domains=".gov")
    token = admin.create_token("acme", label="a label")
    admin.revoke_token("acme", token.token)
    admin.disable("acme")
    admin.remove_key("acme")
    admin.remove("acme")

    key, limits = {"key": "BRAVE_SEARCH_KEY"}, {"monthly_budget": 5, "max_in_flight": "off"}
    assert [each[1:] for each in told(admin.history("acme"))] == [
        ("create", {"state": None}, {"state": "enabled"}),
        ("store key", {}, key),
        ("store key", {}, key),
        ("restore key", {}, key),
        ("change", dict.fromkeys(limits), limits),
        ("change", {"include_domains": None}, {"include_domains": [".gov"]}),
        ("create token", {}, {"token": token.id}),
        ("revoke token", {}, {"token": token.id}),
        ("disable", {"state": "enabled"}, {"state": "disabled"}),
        ("remove key", {}, key),
        ("remove", {"state": "disabled"}, {"state": "removed"}),
    ]
    items = dynamodb.scan(TableName="records")["Items"]
    assert not [secret for secret in (KEY, OTHER_KEY, token.token) if secret in str(items)]
    assert min(int(item["expires"]["N"]) for item in items) > time.time() + 400 * 86400 - 60


def test_history_is_newest_first_and_one_subjects_takes_no_scan(admin, aws, dynamodb):
    admin.set_shared_key("brave", KEY, rate_per_second=1, monthly_budget=9)
    admin.set_plan("acme")
    admin.create("acme")
    admin.create("acme2")
    dynamodb.put_item(TableName="records", Item={"pk": {"S": "users#acme#1"}, "sk": {"S": "u"}})
    subjects = ["tenant:acme2", "tenant:acme", "plan:acme", "shared:brave", "shared:brave"]
    assert [record.subject for record in admin.history()] == subjects

    aws.seen.clear()
    assert [record.subject for record in admin.history("acme")] == ["tenant:acme"]
    assert [record.subject for record in admin.history(plan="acme")] == ["plan:acme"]
    assert len(admin.history(shared="Brave")) == 2
    assert aws.calls("Scan") == []
    with pytest.raises(UnknownTenant, match="Did you mean acme"):
        admin.history("acne")


def test_since_leaves_older_records_out(admin, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("time.time_ns", lambda: int(time.time() - 3 * 86400) * 10**9)
        admin.create("acme")
    admin.disable("acme")
    for tenant in ("acme", None):
        counts = [len(admin.history(tenant, since=since)) for since in ("2d", "4d", "99999w", None)]
        assert counts == [1, 2, 2, 2]
    assert (datetime.now(UTC) - admin.history()[1].time).days == 3


def test_the_actor_stays_text_in_terminals_and_spreadsheets(admin, run):
    assert run("create acme --actor '\x1b[2J=cmd()\r\nZoë\u202e;=1'").code == 0
    Admin(actor=" =1+1").disable("acme")
    table = run("", group="history").out
    assert (len(table.splitlines()), table.replace("\n", "").isprintable()) == (3, True)
    rows = list(csv.DictReader(io.StringIO(run("--format csv", group="history").out)))
    assert list(rows[0]) == ["id", "time", "who", "actor", "subject", "action", "before", "after"]
    assert [row["actor"] for row in rows] == ["'=1+1", "[2J=cmd() Zoë;'=1"]
    newest, _ = json.loads(run("--tenant acme --json", group="history").out)
    assert (newest["actor"], newest["after"]) == ("=1+1", json.loads(rows[0]["after"]))
    assert newest["who"].startswith("arn:aws:sts::123456789012:")


@pytest.mark.parametrize("actor", ["a" * 257, 7, f"Bearer wst_acme_{'0' * 64}"])
def test_an_actor_that_is_too_long_or_a_token_is_refused(admin, actor):
    with pytest.raises(AdminError, match="actor"):
        Admin(actor=actor)


@pytest.mark.parametrize(
    "change", ["", "{", "[1, 2]", '[{"a\\u001b": ["\\u009b\\ud800"]}, {"user:/": 1, "state": []}]']
)
def test_a_forged_record_hides_no_other_and_cannot_be_undone(acme, dynamodb, run, change):
    forged = {"pk": "history#tenant:acme", "sk": "f" * 25, "change": change, "who": "\x1b[2J"}
    for item in (forged, forged | {"sk": "junk"}):
        dynamodb.put_item(TableName="records", Item={k: {"S": v} for k, v in item.items()})
    for options in ("", "--json", "--format csv"):
        shown = run(options, group="history").out
        assert "store key" in shown
        assert shown.replace("\n", "").isprintable()
    with pytest.raises(AdminError, match="no setting"):
        acme.undo(latest(acme))


def longest_hosts(count, seed):
    """Random names of 253 characters, which no zipping can shrink by more than a third."""
    letters, dice = string.ascii_lowercase + string.digits, random.Random(seed)
    labels = ([dice.choices(letters, k=k) for k in (63, 63, 63, 57)] for _ in range(count))
    return sorted(".".join([*map("".join, each), "org"]) for each in labels)


def test_the_record_of_the_longest_lists_fits_in_an_item(acme, aws):
    """Moto counts a replaced list twice, and would refuse this. So the request is measured."""
    acme.set_providers("acme", "exa")  # Brave's URL could not hold the included ones.
    for seed in (1, 3):
        allowed, denied = longest_hosts(100, seed), longest_hosts(1000, seed + 1)
        acme.restrict("acme", include_domains=allowed, exclude_domains=denied)
        aws.next_replies("TransactWriteItems", http(200, {}))
    record = aws.calls("TransactWriteItems")[-1]["TransactItems"][-1]["Put"]["Item"]
    assert len(b64decode(record["change"]["B"])) < 390_000


def test_a_record_that_had_to_be_zipped_can_be_undone(acme, aws):
    for seed in (1, 2):
        acme.restrict("acme", exclude_domains=longest_hosts(700, seed))
    assert "B" in aws.calls("TransactWriteItems")[-1]["TransactItems"][-1]["Put"]["Item"]["change"]
    acme.undo(latest(acme))
    assert acme.export()["tenants"]["acme"] == {"exclude_domains": longest_hosts(700, 1)}


# Faults


def test_only_taking_access_away_works_without_sts(acme, aws, secrets):
    token = acme.create_token("acme")
    refusal = b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
    answering(aws, "GetCallerIdentity", lambda _: http(403, refusal))
    admin = Admin()
    admin.disable("acme")
    admin.revoke_token("acme", token.id)
    for refused in (lambda: admin.enable("acme"), lambda: admin.set_key("acme", OTHER_KEY)):
        with pytest.raises(ClientError):
            refused()
    assert [(each.action, each.who) for each in admin.history()[:2]] == [
        ("revoke token", "unknown"),
        ("disable", "unknown"),
    ]
    assert (admin.status("acme").state, admin.tokens("acme")) == ("disabled", [])


def test_a_stack_with_no_records_table_can_only_be_seen_and_shut(acme, deploy):
    token = acme.create_token("acme")
    old = deploy("old", outputs={"RecordsTable": None})
    for refused in (
        lambda: old.limit("acme", monthly_budget=1),
        lambda: old.set_key("acme", OTHER_KEY),
        lambda: old.create_token("acme"),
        lambda: old.apply({"tenants": {"acme": {"disabled": True}}}),
        old.history,
    ):
        with pytest.raises(AdminError, match="Deploy this release to it first"):
            refused()
    old.disable("acme")
    old.revoke_token("acme", token.id)
    assert old.export()["tenants"] == {"acme": {"disabled": True}}
    assert old.show("acme").tokens == ()


def test_a_key_is_not_stored_without_its_record(acme, aws):
    aws.seen.clear()
    aws.next_replies("PutItem", error("AccessDeniedException"))
    with pytest.raises(ClientError):
        acme.set_key("acme", OTHER_KEY)
    assert aws.calls("UpdateSecret") == aws.calls("CreateSecret") == []


def test_a_change_whose_reply_is_lost_is_made_and_recorded_once(admin, aws, pauses):
    sent = []

    def lose_the_first(seen):
        if seen.body not in sent:
            sent.append(seen.body)
            aws.sound_answer(seen)
            return hang_up()
        return None

    answering(aws, "history#", lose_the_first)
    admin.create("acme")
    admin.set_key("acme", KEY)
    admin.create_token("acme")
    assert len(sent) == 3
    assert [each.action for each in admin.history()] == ["create token", "store key", "create"]


@pytest.mark.parametrize("seed", range(3))
def test_under_faults_and_races_the_records_add_up_to_the_table(admin, aws, pauses, seed):
    faults = random.Random(seed)

    def misbehave(seen):
        fault = faults.choice([None, None, None, busy(), error("Denied"), hang_up(), "lost"])
        if fault == "lost":
            aws.sound_answer(seen)
            return hang_up()
        return fault

    def work(number):
        dice = random.Random(f"{seed} {number}")
        for _ in range(12):
            tenant, n = dice.choice("ab"), dice.randint(1, 3)
            action, *arguments = dice.choice(
                [
                    (lambda t, n: admin.limit(t, rate_per_minute=n), tenant, n),
                    (lambda t, n: admin.limit(t, user=f"u{n}", monthly_budget=n), tenant, n),
                    (lambda t, n: admin.restrict(t, exclude_domains=f"{n}.org"), tenant, n),
                    (lambda n: admin.set_plan("pro", max_in_flight=n), n),
                    (admin.assign_plan, tenant, dice.choice(["pro", "none"])),
                    (admin.remove_plan, "pro"),
                    (dice.choice([admin.disable, admin.enable, admin.create_token]), tenant),
                    (lambda t: [admin.revoke_token(t, e.id) for e in admin.tokens(t)], tenant),
                    (lambda: admin.undo(latest(admin)),),
                ]
            )
            with suppress(AdminError, ClientError, BotoCoreError):
                action(*arguments)

    admin.apply({"plans": {"pro": {}}, "tenants": {"a": {}, "b": {}}}, new=True)
    answering(aws, "TransactWriteItems", misbehave)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))

    # Each record starts from what the earlier ones left, so none is missing and none is repeated.
    replayed, tokens = {}, set()
    for subject, action, before, after in told(admin.history()):
        if action.endswith("token"):
            (tokens.add if action == "create token" else tokens.discard)(after["token"])
        else:
            assert before == {name: replayed.get((subject, name)) for name in before} != after
            replayed |= {(subject, name): value for name, value in after.items()}
    assert len(admin.history()) > 12
    assert tokens == {token.id for tenant in "ab" for token in admin.tokens(tenant)}
    if replayed["plan:pro", "state"] == "removed":
        replayed = {key: value for key, value in replayed.items() if key[0] != "plan:pro"}
    assert {key: value for key, value in replayed.items() if value} == dict(stored(admin))


def stored(admin):
    for section, subjects in admin.export().items():
        for name, settings in subjects.items():
            subject = f"{section.removesuffix('s')}:{name}"
            yield (subject, "state"), "disabled" if settings.pop("disabled", False) else "enabled"
            for user, budget in settings.pop("user_budgets", {}).items():
                yield (f"user:{name}/{user}", "monthly_budget"), budget
            yield from (((subject, setting), value) for setting, value in settings.items())


# Undo


@pytest.mark.parametrize(
    "line",
    [
        "tenant limit acme --monthly-budget off --rate-per-second 3 --user-budget 4",
        "tenant limit acme --user alice --monthly-budget default",
        "tenant restrict acme --clear --kinds web",
        "tenant providers acme exa,brave:shared",
        "tenant plan acme none",
        "tenant reading acme on",
        "tenant customer-id acme none",
        "tenant disable acme",
        "plan set pro --monthly-budget 2 --safesearch strict",
        "shared limit brave --monthly-budget off",
    ],
)
def test_a_change_can_be_rehearsed_made_and_undone(acme, run, line):
    acme.set_shared_key("brave", KEY, rate_per_second=1, monthly_budget=9)
    own = {"monthly_budget": 5, "include_domains": [".gov"], "user_budgets": {"alice": 1, "b": 2}}
    tenants = {"acme": own | {"plan": "pro", "customer_id": "007"}}
    acme.apply({"plans": {"pro": {}}, "tenants": tenants}, new=True)
    start, records = acme.export(), acme.history()
    group, _, words = line.partition(" ")

    rehearsed = run(f"{words} --dry-run", group=group)
    assert (rehearsed.code, acme.export(), acme.history()) == (0, start, records)
    assert rehearsed.out.removesuffix("Nothing was written.\n") in run(words, group=group).err
    assert " -> " in rehearsed.out
    assert acme.export() != start

    assert run(latest(acme), group="undo").code == 0
    assert acme.export() == start
    undoing, made, *earlier = acme.history()
    assert (undoing.before, undoing.after, earlier) == (made.after, made.before, records)


def test_undo_keeps_a_later_change_of_another_setting_and_overwrites_none(acme, before):
    acme.limit("acme", monthly_budget=5)
    first = latest(acme)
    acme.limit("acme", monthly_budget=6)
    second = latest(acme)
    acme.limit("acme", rate_per_second=1)
    with pytest.raises(AdminError, match="changed since: monthly_budget"):
        acme.undo(first)
    acme.undo(second)
    with pytest.raises(AdminError, match="changed since"):
        acme.undo(second)
    before("TransactWriteItems", lambda: acme.limit("acme", monthly_budget=7))
    with pytest.raises(AdminError, match="changed since"):
        acme.undo(first)
    assert acme.export()["tenants"]["acme"] == {"monthly_budget": 7, "rate_per_second": 1}


def test_each_users_budget_is_recorded_and_undone_alone(acme):
    budgets = {f"u:{number}@x": 5 for number in range(150)}
    acme.apply({"tenants": {"acme": {"user_budgets": budgets, "user_budget": 2}}})
    records = {record.subject: record for record in acme.history("acme")[:151]}
    assert records["tenant:acme"].after == {"user_budget": 2}
    assert records["user:acme/u:7@x"].after == {"monthly_budget": 5}
    acme.limit("acme", user="u:8@x", monthly_budget="off")
    acme.undo(records["user:acme/u:7@x"].id)
    del budgets["u:7@x"]
    assert acme.status("acme").user_budgets == budgets | {"u:8@x": "off"}


def test_undo_is_under_the_usual_checks(acme):
    acme.set_plan("pro")
    acme.assign_plan("acme", "pro")
    acme.assign_plan("acme", "none")
    leaving = latest(acme)
    acme.remove_plan("pro")
    with pytest.raises(AdminError, match="No plan is named pro"):
        acme.undo(leaving)


def test_a_damaged_setting_can_be_mended_but_not_put_back(acme, dynamodb):
    set_limits(dynamodb, "acme", monthly_budget=1.5)
    acme.limit("acme", monthly_budget=2)
    assert acme.history()[0].before == {"monthly_budget": "(unreadable)"}
    with pytest.raises(AdminError, match="whole number"):
        acme.undo(latest(acme))


def test_what_cannot_be_undone_names_the_command_to_use(admin):
    def instead():
        with pytest.raises(AdminError, match="cannot be undone") as refusal:
            admin.undo(latest(admin))
        return str(refusal.value).partition("websearch ")[2].partition(" --stack-name")[0]

    admin.create("acme")
    assert instead() == "tenant remove acme"
    admin.set_key("acme", KEY, "prod", provider="exa")
    assert instead() == "tenant restore-key acme --key-stack prod --provider exa"
    token = admin.create_token("acme")
    assert instead() == f"tenant token revoke acme {token.id}"
    admin.remove("acme")
    assert instead() == "tenant enable acme"
    admin.enable("acme")
    assert instead() == "tenant remove acme"
    admin.set_plan("pro")
    assert instead() == "plan remove pro"


@pytest.mark.parametrize(
    "change",
    [
        lambda admin: admin.limit("old", monthly_budget=5),
        lambda admin: admin.limit("old", monthly_budget=5, new=True),
        lambda admin: admin.apply({"tenants": {"old": {"monthly_budget": 5}}}),
        lambda admin: admin.import_csv(io.BytesIO(b"tenant,monthly_budget\nold,5")),
    ],
    ids=["limit", "new", "apply", "import"],
)
def test_the_first_change_to_a_tenant_that_has_only_a_secret_can_be_undone(admin, secrets, change):
    secrets.create_secret(Name="websearch/old/BRAVE_SEARCH_KEY", SecretString=KEY)
    change(admin)
    assert told(admin.history()) == [
        ("tenant:old", "change", {"monthly_budget": None}, {"monthly_budget": 5})
    ]
    admin.undo(latest(admin))
    assert admin.export()["tenants"] == {"old": {}}


def test_a_tenant_that_has_only_a_secret_is_never_recorded_as_created(admin, secrets):
    for tenant in ("rotated", "emptied"):
        secrets.create_secret(Name=f"websearch/{tenant}/BRAVE_SEARCH_KEY", SecretString=KEY)
    admin.set_key("rotated", OTHER_KEY)
    admin.remove_key("emptied")
    assert [record.action for record in admin.history()] == ["remove key", "store key"]
    assert admin.status("emptied").state == "enabled"


def test_the_advice_to_remove_a_tenant_says_what_that_deletes(admin):
    admin.create("acme")
    with pytest.raises(AdminError, match=r"keys and tokens for good.* tenant disable acme"):
        admin.undo(latest(admin))


def test_a_tenant_that_is_named_without_its_option_is_told_of_it(acme, run):
    assert "To name a tenant, give --tenant." in run("acme", group="history").err


@pytest.mark.parametrize("wrong", ["", KEY, f"tenant:acme:{'0' * 25}"])
def test_an_unknown_id_is_not_repeated(acme, run, wrong):
    result = run(f"'{wrong}'", group="undo")
    assert (result.code, "No record has that id" in result.err) == (1, True)
