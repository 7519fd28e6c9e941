"""The doctor's checks of the stack, its tables, its keys and its functions. None is billed."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import websearch
from websearch._contract.answer import Failure
from websearch._contract.errors import InvalidRequest, MissingSecret, described
from websearch._contract.json_input import as_object
from websearch._store import tokens
from websearch._store.profiles import Entry
from websearch.admin import _budgets, _failures, _keys, _probes
from websearch.admin._aws import NOT_FOUND, ignoring
from websearch.admin._config import ATTRIBUTES, Subject, View
from websearch.admin._doctor import history, topic
from websearch.admin._doctor.steps import Problem, Skip, Step, require_enabled
from websearch.admin._serving import KeyRing
from websearch.admin._stack import Stack, shell_line

_SETTLED = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE")
_TTL = "Enabled=true,AttributeName=expires"


def steps(stack: Stack) -> Iterator[Step]:
    """The checks that need no route and no tenant."""
    checks = {
        "stack": _status,
        "version": _version,
        "table": _limits_table,
        "records table": _records_table,
        "history": history.check,
        "keys": _secrets,
        "shared keys": _shared_keys,
        "budgets": _all_have_budgets,
        "search function": _search_function,
        "API function": _api_function,
    }
    if stack.takes_tokens:
        checks["authorizer function"] = _authorizer_function
    if stack.parameters.get("AlarmTopicArn"):
        checks["alarm topic"] = topic.check
    return (Step(name, partial(check, stack)) for name, check in checks.items())


def _status(stack: Stack) -> str:
    status = stack.status
    if status.endswith("_IN_PROGRESS"):
        raise Problem(f"It is {status}.", "Wait until that ends, and check again.")
    if status not in _SETTLED:
        raise Problem(
            f"It is {status}, so the last change did not take effect.",
            "Find the first failure among the stack's events, mend it, and deploy again.",
        )
    if not stack.is_enabled:
        raise Problem(
            "Search is switched off for every tenant.",
            "Mend any other check that fails, and then deploy with Enabled=true.",
        )
    return f"It is {status}."


def _version(stack: Stack) -> str:
    deployed = stack.outputs.get("Version")
    if deployed != websearch.__version__:
        raise Problem(
            f"The stack runs {deployed or 'an earlier release'}, and this command is "
            f"{websearch.__version__}.",
            "Upgrade the older one. Until then, other checks may fail for that reason alone.",
        )
    return f"The stack and this command are both {deployed}."


def _limits_table(stack: Stack) -> str:
    unused = "" if stack.uses_table else " Searches ignore it: TenantLimits=false."
    return _table(stack, stack.table.name, "ExistingTable") + unused


def _records_table(stack: Stack) -> str:
    name = stack.output("RecordsTable")
    found = _table(stack, name, "ExistingRecordsTable")
    reply = stack.aws("dynamodb").call("describe_time_to_live", TableName=name)
    ttl = reply["TimeToLiveDescription"]
    if ttl["TimeToLiveStatus"] not in ("ENABLED", "ENABLING") or ttl["AttributeName"] != "expires":
        raise Problem(
            "Its time to live is off for the attribute expires, as it is after a restore. "
            "So users' counts and old history are never deleted.",
            _to_turn_on(stack, name, "update-time-to-live", time_to_live_specification=_TTL),
        )
    return found


def _table(stack: Stack, name: str, parameter: str) -> str:
    dynamodb, status = stack.aws("dynamodb"), "missing"
    with ignoring(NOT_FOUND):
        status = dynamodb.call("describe_table", TableName=name)["Table"]["TableStatus"]
    if status not in ("ACTIVE", "UPDATING"):
        raise Problem(
            f"It is {status}.", f"Restore it from its backup, and deploy with {parameter}."
        )
    backups = dynamodb.call("describe_continuous_backups", TableName=name)
    recovery = backups["ContinuousBackupsDescription"].get("PointInTimeRecoveryDescription", {})
    if recovery.get("PointInTimeRecoveryStatus") != "ENABLED":
        setting = {"point_in_time_recovery_specification": "PointInTimeRecoveryEnabled=true"}
        raise Problem(
            "It has no backup.", _to_turn_on(stack, name, "update-continuous-backups", **setting)
        )
    return f"It is {status}, and is backed up."


def _to_turn_on(stack: Stack, table: str, command: str, **setting: str) -> str:
    account = stack.chosen_by | {"stack_name": None}
    line = shell_line("aws", "dynamodb", command, table_name=table, **setting, **account)
    return f"To turn that on, run: {line}"


def _secrets(stack: Stack) -> str:
    if stack.kms_key:
        key = stack.aws("kms").call("describe_key", KeyId=stack.kms_key)["KeyMetadata"]
        if key["KeyState"] != "Enabled":
            raise Problem(f"The key in KmsKeyArn is {key['KeyState']}.", "Enable it in KMS.")
    names = stack.all_key_names
    if elsewhere := stack.secrets.on_other_kms_keys(names)[0]:
        raise Problem(
            f"Secrets that are not on the stack's KMS key: {len(elsewhere)}.",
            f"Keep the old KMS key until you have run: {stack.suggest('reencrypt')}",
        )
    count = sum(key.name in names for key in stack.secrets.listed())
    return f"Tenants' keys: {count}. None is on another KMS key than the stack's."


def _shared_keys(stack: Stack) -> str:
    view = View(stack)
    keys, has_key = _keys.shared_keys(view), KeyRing(view).has_key(())
    for key in keys:
        if stack.is_signed(key.provider) and not stack.aws_search_region:
            raise Problem(
                f"The one for {key.provider} has limits, but the stack has no AwsSearchRegion.",
                f"Deploy with that, or run: {stack.suggest('shared', 'remove', key.provider)}",
            )
        if not has_key(Entry(key.provider, is_shared=True)):
            raise Problem(
                f"The one for {key.provider} has limits, but no secret.",
                f"To store it, run: {stack.suggest('shared', 'set-key', key.provider)}",
            )
        budget = key.limits["monthly_budget"]
        if isinstance(budget, int) and key.searches >= budget:
            raising = _budgets.command(stack, Subject("shared key", key.provider))
            raise Problem(
                f"The one for {key.provider} has spent its budget of {budget} for {key.month}.",
                f"To raise it, run: {raising}",
            )
    if not (providers := [key.provider for key in keys]):
        return "Stored, with limits: none."
    _check_none_was_refused(stack, providers)
    return (
        f"Stored, with limits: {', '.join(providers)}. The last hour's log shows none that its "
        f"provider still refuses. To try one, run: {stack.suggest('shared', 'check', providers[0])}"
    )


def _check_none_was_refused(stack: Stack, providers: list[str]) -> None:
    """Only a billed search shows whether a key works, so this goes by the tenants' own."""
    for provider, outcome in _failures.refused_shared_keys(stack, providers):
        fault, mend = "has no credit", "Add credit with the provider."
        if outcome != "quota_exceeded":
            fault, mend = "is refused", "Check your account with the provider."
            if stack.key_names(provider):
                mend += f" To replace the key, run: {stack.suggest('shared', 'set-key', provider)}"
        raise Problem(
            f"The log shows that the one for {provider} {fault}. It has not answered since.",
            f"{mend}\nThen make one billed search: {stack.suggest('shared', 'check', provider)}",
        )


def _all_have_budgets(stack: Stack) -> str:
    outside = stack.uses_table and _budgets.outside_the_rule(View.scanned(stack, *ATTRIBUTES))
    if outside:
        raise Problem(
            f"These can spend a shared key with no budget: {', '.join(map(str, outside))}.",
            f"Give each a budget or off, plans first: {_budgets.command(stack, outside[0])}",
        )
    return "Nothing reaches a shared key unless it has a budget, or was given off."


def _search_function(stack: Stack) -> str:
    """A search for nobody reads the table and the key store, and is refused before it is sent."""
    require_enabled(stack)
    event = {"tenant": _probes.nobody(), "query": "doctor"}
    # A provider that needs no key would serve anyone.
    if not stack.key_names(stack.usual.provider):
        event["provider"] = _probes.nobody()
    reply = _invoke(stack, stack.outputs["SearchFunction"], event)
    if "error" not in reply:
        raise _other_code()
    error = Failure.model_validate(reply).exception()
    if not isinstance(error, MissingSecret | InvalidRequest):
        raise Problem(
            described(error),
            "Its log line has the cause. Check its role, and in a VPC its routes to AWS.",
        )
    return "It starts, reads its stores, and refuses an unknown tenant."


def _api_function(stack: Stack) -> str:
    reply = _invoke(stack, stack.output("ApiFunctionArn"), {})
    if reply.get("statusCode") != 403:
        raise _other_code()
    return "It starts, and refuses a caller whom no gateway has verified."


def _authorizer_function(stack: Stack) -> str:
    listing = stack.aws("cloudformation").call("describe_stack_resources", StackName=stack.name)
    ids = {
        each["LogicalResourceId"]: each.get("PhysicalResourceId")
        for each in listing["StackResources"]
    }
    if not (function := ids.get("AuthorizerAlias") or ids.get("AuthorizerFunction")):
        raise Skip("It has not been created yet.")
    event = {"identitySource": [f"Bearer {tokens.new_token(_probes.nobody())}"]}
    reply = _invoke(stack, function, event)
    if reply.get("isAuthorized") is not False:
        raise _other_code()
    return "It starts, reads the table, and refuses an unknown token."


def _invoke(stack: Stack, function: str, event: object) -> dict[str, Any]:
    with ignoring("TooManyRequests"):
        reply = stack.aws("lambda").call("invoke", FunctionName=function, Payload=json.dumps(event))
        if "FunctionError" in reply:
            raise Problem(
                "It fails without an answer.",
                "Read the end of the stack's LogGroup, which names a bad setting or a denied call.",
            )
        return as_object(json.load(reply["Payload"]))
    raise Problem("Lambda throttles it.", "Raise its reserved concurrency, or the account's quota.")


def _other_code() -> Problem:
    return Problem("It does not answer as websearch does.", "Check its code and its layer.")
