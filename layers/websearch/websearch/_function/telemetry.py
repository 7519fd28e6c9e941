"""The one log line of each search or read. It holds no key, no query, no URL and no result."""

from typing import get_args

from websearch._contract.answer import Answer
from websearch._contract.attempt import Attempt
from websearch._contract.errors import (
    CODE_PREFIX,
    Blame,
    InvalidRequest,
    NoTenant,
    SearchError,
    published_class,
)
from websearch._core.blame import faults_of, parties_of
from websearch._core.report import Report
from websearch._function.log import STACK_FAULT, Log, count, milliseconds

_PARTIES = get_args(Blame)


def record(log: Log, report: Report) -> None:
    """Write a call's log line. A call that is not a search gets one only if it failed."""
    for part in report.parts:
        record(log, part)
    if report.operation:
        _record_search(log, report)
    elif report.error:
        is_our_fault = report.error.blame == "service"
        fields = _who_and_what(report, report.error.blame)
        log.write("request", fields, STACK_FAULT if is_our_fault else {}, is_our_fault=is_our_fault)


def _who_and_what(report: Report, blame: Blame | None) -> dict[str, object]:
    """The fields that every line has."""
    return {
        "request_id": report.request_id,
        "tenant": report.tenant or None,
        "user": report.user,
        "token_id": report.token_id,
        "outcome": _outcome(report.error),
        "blame": blame,
        "cause": _cause(report.error),
    }


def _outcome(error: SearchError | None) -> str:
    return published_class(error).code.removeprefix(CODE_PREFIX) if error else "ok"


def _cause(error: SearchError | None) -> str | None:
    """The error's cause, and never its message, which may quote the caller."""
    if isinstance(error, InvalidRequest | NoTenant) and not error.cause:
        return "request: refused by the provider"  # Only a user's own provider gives no cause.
    return error.cause if error else None


def _record_search(log: Log, report: Report) -> None:
    answer, attempt = report.answer, report.decisive
    seconds = report.seconds_by_phase()
    ms = {phase: round(value * 1000, 2) for phase, value in seconds.items()}
    faults = faults_of(report, sum(seconds.values()))
    tried = {attempt.charge.provider for attempt in report.attempts}
    parties = parties_of(report, faults)
    blame = next(iter(parties), None)

    metrics = {
        "Searches": count(1),
        f"Outcome.{_outcome(report.error)}": count(1),
        "Latency": milliseconds(round(sum(ms.values()), 2)),
    }
    if report.was_sent:
        metrics["ProviderLatency"] = milliseconds(ms["fetch"])
    if len(report.attempts) > 1:
        metrics["FellOver"] = count(1)
    if report.broken_rules:
        metrics["Suspicious"] = count(len(report.broken_rules))
    # Zeros are written too, so that each average is a share of all searches.
    for party in _PARTIES:
        metrics[f"Fault.{party}"] = count(1 if party in parties else 0)
    for fault in (each for each, party in faults.items() if party == "service"):
        metrics["SharedKeyFault" if fault.is_about_a_shared_key else "StackFault"] = count(1)

    fields = _who_and_what(report, blame) | {
        "provider": report.provider,
        "operation": report.operation,
        "kind": getattr(answer or report.request, "kind", None),
        "stale_key": any(each.stale_key for each in report.attempts) or None,
        "provider_status": attempt.status if attempt else None,
        "attempts": list(map(_described, report.attempts)) or None,
        "passed_over_as_down": sorted(report.down - tried) or None,
        "hits": report.hits,
        "results": answer.count if isinstance(answer, Answer) else None,
        "truncated": answer.truncated if answer else None,
        "suspicious_rules": sorted(set(report.broken_rules)) or None,
        "release_failure": report.release_failure,
        "ms": ms,
    }
    log.write("search", fields, metrics, is_our_fault=blame == "service")


def _described(attempt: Attempt) -> dict[str, object]:
    fields = {
        "provider": attempt.charge.provider,
        "payer": attempt.charge.payer,
        "outcome": _outcome(attempt.error),
        "status": attempt.status,
        "cause": _cause(attempt.error),
        "billed": attempt.may_be_billed,
    }
    return {name: value for name, value in fields.items() if value is not None}
