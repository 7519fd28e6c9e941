"""Storing, replacing and restoring keys."""

import json
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from tests.standins.aws import error
from tests.support import KEY, OTHER_KEY, ROOT, SECRET, stored_key
from websearch.admin import AdminError, KeyLocation

KMS_KEY = "arn:aws:kms:us-east-1:123456789012:key/1234"


@pytest.mark.parametrize(
    "key",
    [
        KEY,
        f"\ufeff{KEY}\r\n",
        SecretStr(KEY),
        f'BRAVE_SEARCH_KEY="{KEY}"',
        json.dumps({"note": "x", "BRAVE_SEARCH_KEY": KEY}),
        json.dumps({"apiKey": KEY, "plan": 2}),
    ],
)
def test_a_stored_key_serves_searches(admin, search, key):
    assert admin.set_key("acme", key).outcome == "created"
    assert search() == "ok"


def test_a_stacks_key_is_stored_apart(acme, search):
    acme.set_key("acme", OTHER_KEY, stack="prod")
    assert search(stack="prod") == "provider_auth"
    assert search() == "ok"


def test_an_empty_stack_does_not_mean_the_general_key(acme, secrets):
    with pytest.raises(AdminError, match="stack must be"):
        acme.set_key("acme", OTHER_KEY, stack="")
    assert stored_key(secrets) == KEY


NOT_KEYS = {
    "one word": [
        "",
        "two words",
        "café",
        "null",
        None,
        5,
        "BSA0123456789…0123456789",
        "[REDACTED]",
    ],
    "at least 20": ["BSA0123456789abcdef", "secret"],
    "masked": ["BSA****6789", "BSA0123456789...0123456789", "BSA" + "x" * 28, "*" * 31],
    "placeholder": [
        "unchanged",
        "<your-brave-search-api-key>",
        "(the-same-key-as-last-month)",
        "${BRAVE_SEARCH_KEY_OF_ACME}",
        "$BRAVE_SEARCH_KEY_OF_ACME",
        "%BRAVE_SEARCH_KEY_OF_ACME%",
        "YOUR_BRAVE_SEARCH_API_KEY",
        "paste-the-new-key-here",
        "REDACTED_BY_THE_EXPORT_TOOL",
    ],
    "JSON": [
        '{"error": "AccessDeniedException"}',
        '\ufeff{\n  "message": "InvalidSubscriptionToken",\n  "status": 401\n}\n',
    ],
    "punctuation": [
        "https://example.org/keys/1234",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:acme",
        "someone@keys.example.org",
        "/run/secrets/brave-of-acme",
        f"OPENAI_API_KEY={OTHER_KEY}",
        f"acme,{OTHER_KEY}",
    ],
    "token": ["wst_acme_" + "0a" * 32],
}


def test_what_is_no_key_is_refused_unseen_and_replaces_none(acme, secrets):
    for cause, values in NOT_KEYS.items():
        for value in values:
            with pytest.raises(AdminError, match=f"not a key: .*{cause}") as refusal:
                acme.set_key("acme", value)
            assert len(str(value)) < 7 or value not in str(refusal.value)
    assert stored_key(secrets) == KEY


@pytest.mark.parametrize(
    "key", ["0f8fad5b-d9cb-469f-a165-70867728950e", "0a" * 20, "key-dev-" + "aB3_" * 8, "k" * 20]
)
def test_a_key_needs_no_prefix(admin, secrets, key):
    admin.set_key("acme", key)
    assert stored_key(secrets) == key


def test_a_short_key_that_is_stored_already_can_be_restored(admin, secrets):
    secrets.create_secret(Name=SECRET, SecretString="short")
    admin.set_key("acme", KEY)
    admin.restore_key("acme")
    assert stored_key(secrets) == "short"


def test_a_replaced_key_can_be_restored(acme, search):
    assert acme.set_key("acme", OTHER_KEY).outcome == "replaced"
    assert search() == "provider_auth"
    acme.restore_key("acme")
    assert search() == "ok"


def test_storing_the_same_key_twice_keeps_the_way_back(acme, secrets):
    acme.set_key("acme", OTHER_KEY)
    assert acme.set_key("acme", OTHER_KEY).outcome == "unchanged"
    acme.restore_key("acme")
    assert stored_key(secrets) == KEY


def test_a_role_that_may_not_read_keys_can_replace_one(acme, aws, secrets):
    aws.next_replies("GetSecretValue", error("AccessDeniedException"))
    acme.set_key("acme", OTHER_KEY)
    assert stored_key(secrets) == OTHER_KEY


@pytest.mark.parametrize(("stack", "cause"), [(None, "never been replaced"), ("prod", "No key")])
def test_restoring_says_when_there_is_nothing_to_go_back_to(acme, stack, cause):
    with pytest.raises(AdminError, match=cause):
        acme.restore_key("acme", stack)


def test_one_key_is_removed_only_after_a_yes(acme, run, search):
    acme.set_key("acme", OTHER_KEY, "prod")
    assert "give --yes" in run("remove-key acme --key-stack prod").err
    assert run("remove-key acme --key-stack prod", "n\n", terminal=True).code == 1
    assert search(stack="prod") == "provider_auth"
    assert run("remove-key acme --key-stack prod", "y\n", terminal=True).code == 0
    assert search(stack="prod") == "ok"
    assert "has no key prdo/BRAVE_SEARCH_KEY" in run("remove-key acme --key-stack prdo").err
    assert "Did you mean acme" in run("remove-key acne --yes").err
    assert "has no key for brave" in run("remove-key acme --yes").err
    assert search() == "missing_secret"


def test_a_tenant_that_had_only_a_secret_outlives_its_key(admin, secrets):
    secrets.create_secret(Name=SECRET, SecretString=KEY)
    admin.remove_key("acme")
    assert [(tenant.tenant, tenant.keys) for tenant in admin.tenants()] == [("acme", ())]


def test_a_new_key_does_not_enable_a_disabled_tenant(acme, search):
    acme.disable("acme")
    assert acme.set_key("acme", KEY).state == "disabled"
    assert search() == "disabled"


def test_a_secret_that_is_scheduled_for_deletion_is_taken_back(admin, secrets, search):
    secrets.create_secret(Name=SECRET, SecretString=OTHER_KEY)
    secrets.delete_secret(SecretId=SECRET)
    admin.set_key("acme", KEY)
    assert search() == "ok"


def test_a_deletion_that_is_under_way_is_waited_out(admin, aws, secrets, pauses):
    aws.next_replies("CreateSecret", *[error("InvalidRequestException")] * 3)
    admin.set_key("acme", KEY)
    assert stored_key(secrets) == KEY


def test_the_wait_for_a_deleted_name_ends_only_after_two_minutes(admin, aws, pauses):
    aws.next_replies("CreateSecret", *[error("InvalidRequestException")] * 100)
    with pytest.raises(AdminError, match="still being deleted"):
        admin.set_key("acme", KEY)
    assert 120 < sum(pauses) < 180


def test_the_stacks_kms_key_encrypts_a_new_secret(deploy, secrets):
    deploy(KmsKeyArn=KMS_KEY).set_key("acme", KEY)
    assert secrets.describe_secret(SecretId=SECRET)["KmsKeyId"] == KMS_KEY


def test_without_a_kms_key_even_an_unchanged_key_moves_back_to_awss_own(admin, aws, secrets):
    secrets.create_secret(Name=SECRET, SecretString=KEY, KmsKeyId=KMS_KEY)
    admin.set_key("acme", KEY)
    assert aws.calls("UpdateSecret")[0]["KmsKeyId"] == ""


def test_a_provider_without_keys_takes_none(deploy):
    with pytest.raises(AdminError, match="searxng, needs no key"):
        deploy(Provider="searxng").set_key("acme", KEY)


def test_a_users_provider_names_its_own_key(deploy, secrets, tmp_path, monkeypatch):
    source = "class Finder:\n name, secrets = 'finder', ['FINDER_KEY']\n def __init__(*_): pass"
    (tmp_path / "admin_finder.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    admin = deploy(Provider="admin_finder:Finder")
    admin.set_key("acme", "id:short")
    with pytest.raises(AdminError, match="placeholder"):
        admin.set_key("acme", "unchanged")
    assert stored_key(secrets, "websearch/acme/FINDER_KEY") == "id:short"
    assert admin.remove("acme").deleted == ("websearch/acme/FINDER_KEY",)


def test_a_provider_that_cannot_be_loaded_needs_the_keys_name(deploy):
    admin = deploy(Provider="not_installed:Finder")
    with pytest.raises(AdminError, match="--name"):
        admin.set_key("acme", KEY)
    admin.set_key("acme", KEY, name="FINDER_KEY")
    assert admin.tenants()[0].keys == (KeyLocation("acme", None, "FINDER_KEY"),)
    assert admin.remove("acme").left == ("websearch/acme/FINDER_KEY",)
    assert admin.remove("acme", name="FINDER_KEY").keys == 1


def test_threads_may_share_one_admin(admin):
    names = [f"t{number:02}" for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: admin.set_key(name, KEY), names))
    assert [tenant.tenant for tenant in admin.tenants() if tenant.keys] == names


def test_a_host_that_logs_at_debug_logs_no_key_or_token(acme):
    """It runs in a new process, where botocore has not yet made its loggers."""
    program = f"""
import logging, boto3
from websearch.admin import Admin
logging.basicConfig(level=logging.DEBUG)
admin = Admin()
admin.set_key("globex", "{KEY}")
admin.set_key("acme", "{KEY}2")
print(admin.create_token("acme").token)
boto3.client("secretsmanager").describe_secret(SecretId="{SECRET}")
"""
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=ROOT / "layers/websearch",
        capture_output=True,
        text=True,
        check=True,
    )
    assert KEY not in done.stderr
    assert done.stdout.strip() not in done.stderr
    assert "Making request for OperationModel(name=DescribeSecret)" in done.stderr


def test_another_threads_log_is_left_alone_during_a_call(admin, aws, caplog):
    caplog.set_level(logging.DEBUG, "botocore")
    answer = aws.answer

    def log_and_answer(seen):
        logging.getLogger("botocore.endpoint").debug("from %s", threading.current_thread().name)
        return answer(seen)

    aws.answer = log_and_answer
    admin.set_key("acme", KEY)
    assert any(message.startswith("from ") for message in caplog.messages)
