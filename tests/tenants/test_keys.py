"""The key store against a Secrets Manager on loopback."""

import time
import weakref

import pytest

from tests.standins.aws import error
from tests.standins.brave import Plan
from tests.standins.server import drip, hang_up, http, stall
from tests.support import EVENT, KEY, SECRET, Clock, outcome
from websearch import InternalError, MissingSecret
from websearch._aws import calls
from websearch._base.cache import Cache
from websearch._base.deadline import Deadline
from websearch._store import profiles
from websearch._store.keys import KeyStore
from websearch._store.table import Table

NAME = "BRAVE_SEARCH_KEY"
STACK_SECRET = f"websearch/acme/prod/{NAME}"


class Keys:
    def __init__(self, fallback=None, cache_size=100):
        self.clock = Clock()
        client = calls.client("secretsmanager", attempts=1, seconds=2)
        self.store = KeyStore(client, "websearch", fallback or {}, self.clock, cache_size)

    def key(self, tenant="acme", stack=None, seconds=5):
        return self.store.get(tenant, stack, NAME, Deadline.after(seconds))

    def text(self, *owner):
        return self.key(*owner).value.get_secret_value()


@pytest.fixture
def keys(aws):
    return Keys()


@pytest.mark.parametrize(
    "stored",
    [
        " k1\r\n",
        "\ufeffk1",
        '"k1"',
        "BRAVE_SEARCH_KEY='k1'\n",
        '{"BRAVE_SEARCH_KEY": " k1\\n", "note": "x"}',
        '\n{\n  "api_key": "k1",\n  "version": 2\n}',
    ],
)
def test_a_key_is_read_as_people_save_it(keys, aws, stored):
    aws.secrets[SECRET] = stored
    assert keys.text() == "k1"
    assert "k1" not in repr(keys.key())


@pytest.mark.parametrize(
    "stored",
    [
        *(
            "",
            " ",
            "k1\r\nX-Other: 1",
            "k 1",
            "k\x001",
            "k1\x1b[D",
            "ké",
            "k" * 4097,
            "[" * 9999,
            '["k1"]',
            '{"a": "k1"',
        ),
        *('{"a": "k1", "b": "k2"}', '{"BRAVE_SEARCH_KEY": null, "a": "k1"}', '{"a": "k\\n1"}'),
    ],
    ids=lambda stored: stored[:20],
)
def test_an_unusable_key_does_not_fall_through(aws, stored):
    aws.secrets[STACK_SECRET] = stored
    with pytest.raises(MissingSecret, match="stored key is empty, ambiguous or unfit"):
        Keys({NAME: "fallback"}).key("acme", "prod")


@pytest.mark.parametrize(
    "reply",
    [
        error("InvalidRequestException"),
        http(200, {"SecretBinary": ""}),
        error("ResourceNotFoundException", message="No secret value for staging label: AWSCURRENT"),
    ],
)
def test_a_deleted_binary_or_valueless_secret_does_not_fall_through(keys, aws, reply):
    aws.script.append(reply)
    with pytest.raises(MissingSecret):
        keys.key("acme", "prod")


def test_a_stacks_key_beats_the_tenants(keys, aws):
    aws.secrets[STACK_SECRET] = "for-prod"
    assert [keys.text("acme", stack) for stack in ("prod", "dev", None)] == ["for-prod", KEY, KEY]
    with pytest.raises(MissingSecret, match="has no key"):
        keys.key("ACME", "prod")


@pytest.mark.parametrize(
    "fault",
    [
        error("AccessDeniedException"),
        error("ThrottlingException"),
        error("DecryptionFailure"),
        hang_up(),
        stall,
        drip(b"HTTP/1.1 200 OK\r\nX: ", seconds=1),
    ],
)
def test_a_failing_store_is_ours_and_is_neither_cached_nor_passed_over(aws, fault):
    keys = Keys({NAME: "fallback"})
    aws.always = fault
    started = time.monotonic()
    with pytest.raises(InternalError, match="key store"):
        keys.key("acme", "prod", seconds=0.2)
    assert time.monotonic() - started < 0.5
    aws.always = None
    assert keys.text("acme", "prod") == KEY


def test_a_failed_read_is_tried_once_more_and_no_further(keys, aws):
    aws.always = hang_up()
    with pytest.raises(InternalError):
        keys.key()
    assert len(aws.seen) == 2


def test_a_key_is_cached_for_a_minute(keys, aws):
    keys.key()
    aws.secrets[SECRET] = "rotated"
    keys.clock.now += 59
    assert keys.text() == KEY
    keys.clock.now += 1
    assert keys.text() == "rotated"


def test_a_miss_is_cached_for_a_few_seconds(keys, aws):
    for _ in range(2):
        with pytest.raises(MissingSecret):
            keys.key("new")
        aws.secrets[f"websearch/new/{NAME}"] = "fresh"
        keys.clock.now += 2.5
    assert keys.text("new") == "fresh"


def test_misses_do_not_push_keys_out(aws):
    keys = Keys(cache_size=2)
    keys.key()
    for number in range(5):
        with pytest.raises(MissingSecret):
            keys.key(f"unknown{number}")
    keys.key()
    assert aws.calls("GetSecretValue").count({"SecretId": SECRET}) == 1


def test_the_cache_is_bounded_and_lets_go_of_what_has_expired():
    cache = Cache(10, clock := Clock(), size=2)
    for name in "abac":
        cache.put(name, name)
    assert [cache.get(name) for name in "abc"] == ["a", None, "c"]
    cache.put("set", value := {"a value that can be weakly referred to"})
    held = weakref.ref(value)
    del value
    clock.now += 10
    cache.put("d", "d")
    assert held() is None


@pytest.mark.parametrize("outage", [error("InternalServiceError", 500), hang_up(), stall])
@pytest.mark.parametrize("stack", [None, "prod"])
def test_a_key_already_read_serves_for_fifteen_minutes_of_an_outage(keys, aws, outage, stack):
    keys.key("acme", stack)
    aws.always = outage
    keys.clock.now += 14 * 60
    assert keys.text("acme", stack) == KEY
    assert keys.key("acme", stack).stale
    keys.clock.now += 60
    with pytest.raises(InternalError):
        keys.key("acme", stack, seconds=0.2)


def test_a_rotation_is_seen_soon_after_an_outage_ends(keys, aws):
    keys.key()
    aws.always = hang_up()
    keys.clock.now += 60
    keys.key()
    aws.always, aws.secrets[SECRET] = None, "rotated"
    keys.clock.now += 5
    assert keys.text() == "rotated"


def test_denied_access_is_no_outage_and_no_retry_helps(keys, aws):
    keys.key()
    aws.always = error("AccessDeniedException")
    keys.clock.now += 60
    with pytest.raises(InternalError) as caught:
        keys.key()
    assert not caught.value.retryable


def test_an_outage_does_not_bring_back_a_deleted_key(keys, aws):
    keys.key()
    del aws.secrets[SECRET]
    keys.clock.now += 60
    with pytest.raises(MissingSecret):
        keys.key()
    aws.always = hang_up()
    keys.clock.now += 60
    with pytest.raises(InternalError):
        keys.key()


def test_a_key_that_stays_refused_is_read_every_few_seconds(keys, aws):
    reads = []
    for wait in (0, 0, 0, 4, 1, 0):
        keys.clock.now += wait
        keys.store.refused(keys.key())
        reads.append(len(aws.seen))
    assert reads == [1, 2, 2, 2, 3, 3]


def test_a_rotation_heals_on_the_next_call(start, brave, aws):
    search = start()
    assert outcome(search(EVENT)) == "ok"
    brave.plans = {"rotated": Plan()}
    aws.secrets[SECRET] = "rotated"
    assert [outcome(search(EVENT)) for _ in range(2)] == ["provider_auth", "ok"]


def test_other_failures_keep_the_key(start, brave, aws):
    search = start()
    brave.script.append(http(500))
    assert [outcome(search(EVENT)) for _ in range(2)] == ["provider_error", "ok"]
    assert len(aws.seen) == 1


def test_the_environments_key_is_used_only_when_asked_for(start, monkeypatch):
    monkeypatch.setenv(NAME, KEY)
    assert outcome(start()(EVENT | {"tenant": "other"})) == "missing_secret"
    assert outcome(start(env_fallback="true")(EVENT | {"tenant": "other"})) == "ok"


def test_another_prefix_shares_no_keys(start):
    assert outcome(start(secret_prefix="staging")(EVENT)) == "missing_secret"


def test_an_outage_does_not_bring_back_a_key_to_which_access_was_denied(keys, aws):
    keys.key()
    keys.clock.now += 60
    for fault in (error("AccessDeniedException"), hang_up()):
        aws.always = fault
        with pytest.raises(InternalError):
            keys.key()


def after_a_freeze(aws, clock, seconds):
    """AWS answers at once, but Lambda is frozen before the reply is read."""

    def behave(connection):
        reply = aws.sound_answer(aws.seen[-1])
        clock.now += seconds
        connection.sendall(reply)

    return behave


@pytest.mark.parametrize(("frozen", "later"), [(600, 0), (59, 1)])
def test_a_key_is_dated_from_the_start_of_its_read(keys, aws, frozen, later):
    aws.script.append(after_a_freeze(aws, keys.clock, frozen))
    assert keys.text() == KEY
    aws.secrets[SECRET] = "rotated"
    keys.clock.now += later
    assert keys.text() == "rotated"


def test_restrictions_are_dated_from_the_start_of_their_read(aws, dynamodb):
    clock = Clock()
    store = profiles.ProfileStore(Table(dynamodb, "limits"), clock)
    aws.script.append(after_a_freeze(aws, clock, 600))
    assert "news" in store.read("acme").restrictions.kinds
    dynamodb.put_item(
        TableName="limits", Item=profiles.item_key("acme") | {"kinds": {"SS": ["web"]}}
    )
    assert store.read("acme").restrictions.kinds == ("web",)


def test_a_read_that_ends_late_does_not_replace_a_later_one():
    clock = Clock()
    cache = Cache(60, clock)
    cache.put("acme", "new", read_at=clock.now - 1)
    cache.put("acme", "old", read_at=clock.now - 30)
    assert cache.get("acme") == "new"
