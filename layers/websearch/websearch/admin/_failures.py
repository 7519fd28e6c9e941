"""Reads one tenant's failures from the functions' log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from websearch._aws.calls import json_object
from websearch._contract.text import plain
from websearch._store.profiles import Entry
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

_PERIOD = re.compile(
    r"(?P<count>[0-9]{1,5}) *(?P<unit>m(in(ute)?s?)?|h(ours?)?|d(ays?)?|w(eeks?)?)"
)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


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
        outlived: Whether these were attempts of searches that a later provider answered.
    """

    outcome: str
    cause: str | None
    count: int
    last_seen: datetime
    request_id: str | None
    token_id: str | None
    outlived: bool = False


def grouped(stack: Stack, tenant: str, since: str | timedelta) -> list[Failures]:
    """The tenant's failures over the latest period, the commonest first."""
    groups: dict[tuple[str, str | None, bool], Failures] = {}
    start = datetime.now(UTC).timestamp() - _period(since).total_seconds()
    for time, line in _lines(stack, tenant, max(start, 0)):
        outlived = line.get("outcome", "ok") == "ok"
        for outcome, cause in _failed_attempts(line) if outlived else [_outcome_and_cause(line)]:
            kind = (outcome, cause, outlived)
            count = groups[kind].count + 1 if kind in groups else 1
            groups[kind] = Failures(
                outcome, cause, count, time, line.get("request_id"), line.get("token_id"), outlived
            )
    return sorted(groups.values(), key=lambda group: (group.count, group.last_seen), reverse=True)


def _period(since: str | timedelta) -> timedelta:
    if isinstance(since, str) and (match := _PERIOD.fullmatch(since.strip().lower())):
        since = timedelta(**{_UNITS[match["unit"][0]]: int(match["count"])})
    if not isinstance(since, timedelta) or since <= timedelta():
        raise AdminError("since must be a period such as 30m, 12h, 1d or 2w.")
    return since


def _lines(stack: Stack, tenant: str, start: float) -> Iterator[tuple[datetime, dict[str, Any]]]:
    """The tenant's lines that may tell of a failure, each with its time, oldest first."""
    logs = stack.aws("logs")
    is_the_tenants = f'$.tenant = "{tenant}" || $.claimed_tenant = "{tenant}"'
    has_a_failure = '$.outcome != "ok" || $.attempts[0].outcome != "ok"'
    request = {
        "logGroupName": stack.outputs["LogGroup"],
        "startTime": int(start * 1000),
        "filterPattern": f"{{ ({is_the_tenants}) && ({has_a_failure}) }}",
    }
    for page in logs.pages("filter_log_events", **request):
        for event in page["events"]:
            line = json_object(event["message"]) or {}  # Lambda's own lines may be plain text.
            # The filter only saves traffic. What is shown as this tenant's is decided here.
            if tenant == (line.get("tenant") or line.get("claimed_tenant")):
                yield datetime.fromtimestamp(event["timestamp"] // 1000, UTC), line


def _outcome_and_cause(line: dict[str, Any]) -> tuple[str, str | None]:
    if line.get("message") == "authorize":
        unproved = "revoked, or never made. The sender is unproved"
        return f"{line['outcome']}_token", unproved if "claimed_tenant" in line else None
    if status := line.get("provider_status"):
        return line["outcome"], _cause(f"{line.get('provider')} answered {status}.", line)
    return line["outcome"], _cause("", line)


def _failed_attempts(line: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """The outcome and the cause of each. The cause always names the entry of the list."""
    for attempt in line.get("attempts", ()):
        if attempt["outcome"] != "ok":
            entry = Entry(attempt["provider"], is_shared=attempt["payer"] == "operator")
            how = f"answered {attempt['status']}" if "status" in attempt else "did not answer"
            yield attempt["outcome"], _cause(f"{entry} {how}.", attempt)


def _cause(opening: str, fields: dict[str, Any]) -> str | None:
    return plain(f"{opening} {fields.get('cause') or ''}") or None
