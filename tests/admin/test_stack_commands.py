"""`websearch outputs` and `websearch reencrypt`."""

import json

import pytest

from tests.standins.aws import error
from tests.standins.server import http
from tests.support import KEY, OTHER_KEY, SECRET
from websearch.cli import main

OLD, NEW = (f"arn:aws:kms:us-east-1:123456789012:key/{name}" for name in ("old", "new"))
OURS = [SECRET, "websearch/acme/staging/EXA_API_KEY", "websearch/_shared/TAVILY_API_KEY"]


def kms_key(secrets, name=SECRET):
    return secrets.describe_secret(SecretId=name).get("KmsKeyId", "")


def test_outputs_are_printed_for_people_and_for_scripts(admin, capsys):
    def printed(*words):
        assert main(["outputs", *words]) == 0
        return capsys.readouterr().out

    assert ["LimitsTable", "limits"] in map(str.split, printed().splitlines())
    assert printed("LimitsTable") == "limits\n"
    assert json.loads(printed("--json")) == admin.outputs


@pytest.mark.parametrize(("name", "hint"), [("limitstable", "mean LimitsTable"), ("", "It has")])
def test_an_unknown_output_fails_a_script(admin, capsys, name, hint):
    assert main(["outputs", name]) == 1
    out, err = capsys.readouterr()
    assert not out
    assert hint in err


def test_every_kind_of_key_moves_and_other_secrets_stay(deploy, secrets):
    others = ["websearch/acme/OPENAI_API_KEY", "websearch/gone/BRAVE_SEARCH_KEY"]
    for name in [*OURS, *others, "websearch2/acme/BRAVE_SEARCH_KEY"]:
        secrets.create_secret(Name=name, SecretString=KEY, KmsKeyId=OLD)
    secrets.delete_secret(SecretId=others[1])
    admin = deploy(KmsKeyArn=NEW)

    result = admin.reencrypt()

    assert (result.moved, result.left, result.failed) == (tuple(sorted(OURS)), tuple(others), ())
    assert {kms_key(secrets, name) for name in OURS} == {NEW}
    assert kms_key(secrets, others[0]) == OLD
    assert admin.reencrypt().moved == ()
    assert admin.reencrypt(name="OPENAI_API_KEY").moved == (others[0],)


def test_a_rotation_during_the_move_is_kept_since_no_value_is_sent(deploy, secrets, aws, before):
    secrets.create_secret(Name=SECRET, SecretString=KEY, KmsKeyId=OLD)
    admin = deploy()
    before("UpdateSecret", lambda: admin.set_key("acme", OTHER_KEY))
    admin.reencrypt()
    assert secrets.get_secret_value(SecretId=SECRET)["SecretString"] == OTHER_KEY
    (move,) = [call for call in aws.calls("UpdateSecret") if "SecretString" not in call]
    assert move["KmsKeyId"] == ""


def test_a_value_that_aws_silently_left_on_the_old_key_is_a_failure(deploy, secrets, aws, capsys):
    secrets.create_secret(Name=SECRET, SecretString=KEY, KmsKeyId=OLD)
    admin = deploy(KmsKeyArn=NEW)
    version = {"VersionStages": ["AWSCURRENT"], "KmsKeyIds": [OLD]}
    aws.next_replies("ListSecretVersionIds", http(200, {"Versions": [version]}))
    assert main(["reencrypt"]) == 1
    assert f"still need it: {SECRET}" in capsys.readouterr().err
    assert admin.reencrypt().moved == (SECRET,)


def test_one_refusal_does_not_stop_the_rest(deploy, secrets, aws):
    for name in OURS:
        secrets.create_secret(Name=name, SecretString=KEY)
    aws.next_replies("UpdateSecret", error("AccessDeniedException"))
    result = deploy(KmsKeyArn=NEW).reencrypt()
    assert (len(result.moved), len(result.failed)) == (2, 1)
