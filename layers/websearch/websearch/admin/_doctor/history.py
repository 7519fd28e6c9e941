"""The doctor's check that the table holds all that its history records, as after a restore."""

from collections.abc import Iterator

from websearch.admin import _replay
from websearch.admin._doctor.steps import Problem, Skip
from websearch.admin._replay import Lag
from websearch.admin._stack import Stack

_FILE = "lost.json"
# The order of the commands. Access is taken away first, and given back only under its restrictions.
_TAKE_AWAY, _BRING_BACK, _APPLY, _ENABLE, _REMOVE_PLAN, _REMOVE_SHARED = range(6)


def check(stack: Stack) -> str:
    """Name each subject that is behind, and the commands that bring it up to date."""
    if not stack.keeps_records:
        raise Skip("The stack is of an earlier release, which keeps none.")
    if not (lags := _replay.lags(stack)):
        return "The table holds every change that is recorded."
    steps = [step for lag in lags for step in _steps(stack, lag)]
    if any(lag.needs_apply for lag in lags):
        steps.append((_APPLY, f"{stack.suggest('export', '--from-history')} > {_FILE}"))
        steps.append((_APPLY, stack.suggest("apply", _FILE, "--new")))
    steps.sort(key=lambda step: step[0])
    names = ", ".join(lag.subject.label for lag in lags)
    raise Problem(
        f"The table was restored or changed by other means, and is behind its history: {names}.",
        "\n".join(["Run these in order, and check again:", *(line for _, line in steps)]),
    )


def _steps(stack: Stack, lag: Lag) -> Iterator[tuple[int, str]]:
    (kind, name), suggest = lag.subject, stack.suggest
    state, wanted = lag.stored.get("state"), lag.recorded.get("state")
    for token_id in lag.tokens:
        yield _TAKE_AWAY, suggest("tenant", "token", "revoke", name, token_id)
    if not lag.has_another_state:
        return
    if kind == "plan":
        if wanted == "removed":
            yield _REMOVE_PLAN, suggest("plan", "remove", name)
    elif kind == "shared key":
        if wanted == "removed":
            yield _REMOVE_SHARED, suggest("shared", "remove", name)
        else:
            limits = {k: str(v) for k, v in lag.recorded.items() if k != "state"}
            verb = "set-key" if stack.key_names(name) else "limit"
            yield _BRING_BACK, suggest("shared", verb, name, **limits)
    elif wanted == "removed":
        if not state:
            yield _TAKE_AWAY, suggest("tenant", "disable", name, "--new")
        yield _TAKE_AWAY, suggest("tenant", "remove", name, "--yes")
    elif state == "removed":  # `apply` takes no removed tenant.
        yield _BRING_BACK, suggest("tenant", "enable", name)
        yield _BRING_BACK, suggest("tenant", "disable", name)
        if wanted == "enabled":
            yield _ENABLE, suggest("tenant", "enable", name)
    elif wanted == "disabled":
        yield _TAKE_AWAY, suggest("tenant", "disable", name, "--new")
    elif state:
        yield _ENABLE, suggest("tenant", "enable", name)
