"""The doctor's checks of the stack, its table, its keys and its functions. None is billed."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import websearch
from websearch._aws.calls import error_code
from websearch._contract.answer import Failure
from websearch._contract.errors import InvalidRequest, MissingSecret, described
from websearch._contract.json_input import as_object
from websearch._store import shared, tokens
from websearch.admin import _items
from websearch.admin._changes import is_shared_key
from websearch.admin._doctor.steps import Problem, Step, Subject
from websearch.admin._stack import NOT_FOUND, ignoring

_SETTLED = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE")


def steps(subject: Subject) -> Iterator[Step]:
    """The checks that need no route and no tenant."""
    checks = {
        "stack": _stack,
        "version": _version,
        "table": _table,
        "keys": _keys,
        "shared keys": _shared_keys,
        "search function": _search_function,
        "API function": _api_function,
    }
    if subject.deployment.takes_tokens:
        checks["authorizer function"] = _authorizer_function
    return (Step(name, partial(check, subject)) for name, check in checks.items())


def _stack(subject: Subject) -> str:
    status = subject.deployment.status
    if status.endswith("_IN_PROGRESS"):
        raise Problem(f"It is {status}.", "Wait until that ends, and check again.")
    if status not in _SETTLED:
        raise Problem(
            f"It is {status}, so the last change did not take effect.",
            "Find the first failure among the stack's events, mend it, and deploy again.",
        )
    if not subject.deployment.is_enabled:
        raise Problem("Search is switched off for every tenant.", "Deploy with Enabled=true.")
    return f"It is {status}."


def _version(subject: Subject) -> str:
    deployed = subject.deployment.outputs.get("Version")
    if deployed != websearch.__version__:
        raise Problem(
            f"The stack runs {deployed or 'an earlier release'}, and this command is "
            f"{websearch.__version__}.",
            "Upgrade the older one. Until then, other checks may fail for that reason alone.",
        )
    return f"The stack and this command are both {deployed}."


def _table(subject: Subject) -> str:
    dynamodb, name, status = subject.aws("dynamodb"), subject.deployment.table_name, "missing"
    with ignoring(NOT_FOUND):
        status = dynamodb.call("describe_table", TableName=name)["Table"]["TableStatus"]
    if status not in ("ACTIVE", "UPDATING"):
        raise Problem(
            f"It is {status}.", "Restore it from its backup, and deploy with ExistingTable."
        )
    backups = dynamodb.call("describe_continuous_backups", TableName=name)
    recovery = backups["ContinuousBackupsDescription"].get("PointInTimeRecoveryDescription", {})
    if recovery.get("PointInTimeRecoveryStatus") != "ENABLED":
        raise Problem(
            "It has no backup.",
            f"Run `aws dynamodb update-continuous-backups --table-name {name} "
            "--point-in-time-recovery-specification PointInTimeRecoveryEnabled=true`.",
        )
    unused = "" if subject.deployment.uses_table else " Searches ignore it: TenantLimits=false."
    return f"It is {status}, and is backed up.{unused}"


def _keys(subject: Subject) -> str:
    if kms_key := subject.deployment.kms_key:
        state = subject.aws("kms").call("describe_key", KeyId=kms_key)["KeyMetadata"]["KeyState"]
        if state != "Enabled":
            raise Problem(f"The key in KmsKeyArn is {state}.", "Enable it in KMS.")
    names = subject.deployment.known_key_names
    if elsewhere := subject.keys.on_other_kms_keys(names)[0]:
        raise Problem(
            f"Secrets that are not on the stack's KMS key: {len(elsewhere)}.",
            f"Run {subject.command('reencrypt')}, and keep the old KMS key until then.",
        )
    count = sum(key.name in names for key in subject.keys.listed())
    return f"Tenants' keys: {count}. None is on another KMS key than the stack's."


def _shared_keys(subject: Subject) -> str:
    items = {name: subject.table.get(shared.item_key(name)) for name in subject.catalog.names}
    providers = [name for name, item in items.items() if is_shared_key(item)]
    for provider in providers:
        if subject.missing_key(shared.OWNER, provider):
            raise Problem(
                f"The one for {provider} has limits, but no secret.",
                f"Run {subject.command(f'shared set-key {provider}')}.",
            )
        key = _items.shared_key(provider, items[provider])
        budget = key.limits["monthly_budget"]
        if isinstance(budget, int) and key.searches >= budget:
            raise Problem(
                f"The one for {provider} has spent its budget of {budget} for {key.month}.",
                f"Run {subject.command(f'shared limit {provider} --monthly-budget N')}.",
            )
    return f"Stored, with limits: {', '.join(providers) or 'none'}."


def _search_function(subject: Subject) -> str:
    """A search for nobody reads the table and the key store, and is refused before it is sent."""
    subject.require_enabled()
    event = {"tenant": subject.nobody, "query": "doctor"}
    if not subject.deployment.key_names:  # A provider that needs no key would serve anyone.
        event["provider"] = subject.nobody
    reply = _invoke(subject, subject.deployment.outputs["SearchFunction"], event)
    if "error" not in reply:
        raise _other_code()
    error = Failure.model_validate(reply).exception()
    if not isinstance(error, MissingSecret | InvalidRequest):
        raise Problem(
            described(error),
            "Its log line has the cause. Check its role, and in a VPC its routes to AWS.",
        )
    return "It starts, reads its stores, and refuses an unknown tenant."


def _api_function(subject: Subject) -> str:
    reply = _invoke(subject, subject.deployment.outputs["ApiFunctionArn"], {})
    if reply.get("statusCode") != 403:
        raise _other_code()
    return "It starts, and refuses a caller whom no gateway has verified."


def _authorizer_function(subject: Subject) -> str:
    listing = subject.aws("cloudformation").call(
        "describe_stack_resources", StackName=subject.deployment.name
    )
    ids = {
        each["LogicalResourceId"]: each["PhysicalResourceId"] for each in listing["StackResources"]
    }
    event = {"identitySource": [f"Bearer {tokens.new_token(subject.nobody)}"]}
    reply = _invoke(subject, ids.get("AuthorizerAlias") or ids["AuthorizerFunction"], event)
    if reply.get("isAuthorized") is not False:
        raise _other_code()
    return "It starts, reads the table, and refuses an unknown token."


def _invoke(subject: Subject, function: str, event: object) -> dict[str, Any]:
    try:
        reply = subject.aws("lambda").call(
            "invoke", FunctionName=function, Payload=json.dumps(event)
        )
    except Exception as error:
        if error_code(error) != "TooManyRequestsException":
            raise
        raise Problem(
            "Lambda throttles it.", "Raise its reserved concurrency, or the account's quota."
        ) from None
    if "FunctionError" in reply:
        raise Problem(
            "It fails without an answer.",
            "Read the end of the stack's LogGroup, which names a bad setting or a denied call.",
        )
    return as_object(json.load(reply["Payload"]))


def _other_code() -> Problem:
    return Problem("It does not answer as websearch does.", "Check its code and its layer.")
