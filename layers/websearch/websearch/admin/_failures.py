"""Reads failures from the functions' log: tenants', and those of shared keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from websearch._aws.calls import json_object
from websearch._contract.text import plain
from websearch._store import shared
from websearch._store.profiles import Entry
from websearch.admin import _inputs, _probes
from websearch.admin._stack import Stack

# A search goes on to a second attempt only if its first has failed.
# One that passes over a provider that is down has no failed attempt, and blames that provider.
_HAS_A_FAILURE = '$.outcome != "ok" || $.attempts[0].outcome != "ok" || $.blame = "provider"'
_NO_REPLY = ("timeout", "dns_failed", "connection_failed")
# A key that is refused, has no credit, or whose account is blocked.
_OF_THE_KEY = ("provider_auth", "quota_exceeded", "provider_error")
# A key that fails every search shows in the last minute, which spares reading an hour of them.
_RECENT_SECONDS = (60, 3600)

Fields = dict[str, Any]  # a line of the log, or one of its attempts


@dataclass(frozen=True)
class Failures:
    """A tenant's failures that have one outcome and one cause.

    Attributes:
        outcome: The error's code, or `expired_token` or `unknown_token`.
        cause: Why, as the log gives it, or `None` if it says no more than the outcome.
        count: How many there were.
        last_seen: When the latest one was.
        request_id: The id that finds the latest one's log line.
        token_id: The token that the latest one came with, if any.
        outlived: Whether these were attempts that their callers never heard of, because another
            attempt of the same search answered or gave the error.
        tenant: The tenant, or `None` for calls that named none.
        user: The user of the latest one, if it had any. Each spent budget has a row of its own.
    """

    outcome: str
    cause: str | None
    count: int
    last_seen: datetime
    request_id: str | None
    token_id: str | None
    outlived: bool = False
    tenant: str | None = None
    user: str | None = None


def grouped(stack: Stack, tenant: str | None, since: str | timedelta) -> list[Failures]:
    """The failures of one tenant or of all over the latest period, the commonest first."""
    groups: dict[tuple[object, ...], Failures] = {}
    pattern = _HAS_A_FAILURE
    if tenant:
        pattern = f'($.tenant = "{tenant}" || $.claimed_tenant = "{tenant}") && ({pattern})'
    start = datetime.now(UTC).timestamp() - _inputs.period(since).total_seconds()
    for time, line in _lines(stack, pattern, max(start, 0)):
        whose = line.get("tenant") or line.get("claimed_tenant")
        is_wanted = whose == tenant if tenant else not _probes.is_nobody(whose)
        for outcome, cause, outlived in _failures_in(line) if is_wanted else ():
            whose_budget = line.get("user") if cause == "limits: user_budget" else None
            kind = (whose, outcome, cause, outlived, whose_budget)
            groups[kind] = Failures(
                outcome=outcome,
                cause=cause,
                count=groups[kind].count + 1 if kind in groups else 1,
                last_seen=datetime.fromtimestamp(int(time), UTC),
                request_id=line.get("request_id"),
                token_id=line.get("token_id"),
                outlived=outlived,
                tenant=whose,
                user=line.get("user"),
            )
    return sorted(groups.values(), key=lambda group: (group.count, group.last_seen), reverse=True)


def refused_shared_keys(stack: Stack, providers: list[str]) -> Iterator[tuple[str, str]]:
    """Each provider that has lately refused its shared key and not answered since, and how."""
    for seconds in _RECENT_SECONDS:
        start = datetime.now(UTC).timestamp() - seconds
        latest = {
            attempt["provider"]: (time, attempt["outcome"])
            for time, attempt in _on_shared_keys(stack, "$.SharedKeyFault = 1", start)
            if _is_a_refusal_of_the_key(attempt)
        }
        for provider, (time, outcome) in latest.items():
            if provider in providers and not _has_answered(stack, provider, after=time):
                yield provider, outcome


def _is_a_refusal_of_the_key(attempt: Fields) -> bool:
    """An outage's cause does not name the key, and a refusal by our own budget has no status."""
    names_the_key = attempt.get("cause", "").startswith(shared.CAUSE_PREFIX)
    return names_the_key and attempt["outcome"] in _OF_THE_KEY and "status" in attempt


def _has_answered(stack: Stack, provider: str, after: float) -> bool:
    pattern = f'$.outcome = "ok" && $.provider = "{provider}"'
    return any(
        time > after and (attempt["provider"], attempt["outcome"]) == (provider, "ok")
        for time, attempt in _on_shared_keys(stack, pattern, after)
    )


def _on_shared_keys(stack: Stack, pattern: str, start: float) -> Iterator[tuple[float, Fields]]:
    for time, line in _lines(stack, pattern, start):
        for attempt in line.get("attempts", ()):
            if attempt["payer"] == "operator":
                yield time, attempt


def _lines(stack: Stack, pattern: str, start: float) -> Iterator[tuple[float, Fields]]:
    """The lines from a time on, each with its own time, oldest first.

    The pattern only saves traffic. Whoever reads the lines decides which of them count.
    """
    request = {
        "logGroupName": stack.output("LogGroup"),
        "startTime": int(start * 1000),
        "filterPattern": f"{{ {pattern} }}",
    }
    for event in stack.aws("logs").listed("filter_log_events", "events", **request):
        # Lambda's own lines may be plain text.
        yield event["timestamp"] / 1000, json_object(event["message"]) or {}


def _failures_in(line: Fields) -> Iterator[tuple[str, str | None, bool]]:
    """The outcome and the cause of each failure in a line, and whether it was outlived."""
    outcome = line.get("outcome", "ok")
    failed = [attempt for attempt in line.get("attempts", ()) if attempt["outcome"] != "ok"]
    if outcome != "ok":
        decisive = next((attempt for attempt in failed if _gave_the_error(attempt, line)), None)
        failed = [attempt for attempt in failed if attempt is not decisive]
        yield *_what_the_caller_got(line, decisive), False
    for attempt in failed:
        yield attempt["outcome"], _cause_of_attempt(attempt), True
    for provider in line.get("passed_over_as_down", ()):
        yield "provider_error", plain(f"{provider} had been failing, and was not tried."), True


def _gave_the_error(attempt: Fields, line: Fields) -> bool:
    return all(attempt.get(name) == line.get(name) for name in ("provider", "outcome", "cause"))


def _what_the_caller_got(line: Fields, decisive: Fields | None) -> tuple[str, str | None]:
    if line.get("message") == "authorize":
        unproved = "revoked, or never made. The sender is unproved"
        return f"{line['outcome']}_token", unproved if "claimed_tenant" in line else None
    if decisive and ("status" in decisive or decisive["outcome"] in _NO_REPLY):
        return line["outcome"], _cause_of_attempt(decisive)
    return line["outcome"], plain(line.get("cause") or "") or None


def _cause_of_attempt(attempt: Fields) -> str:
    """It always names the entry of the list."""
    entry = Entry(attempt["provider"], is_shared=attempt["payer"] == "operator")
    how = f"answered {attempt['status']}" if "status" in attempt else "did not answer"
    return plain(f"{entry} {how}. {attempt.get('cause', '')}")
