"""A stand-in for Perplexity's Search API."""

import re
from datetime import datetime

from tests.standins.standin import (
    BAD_GATEWAY,
    Reply,
    StandIn,
    excerpts,
    fields_of,
    find,
    is_dated,
    now,
    start_of,
)

DATES = ("search_after_date_filter", "search_before_date_filter")
PATTERNS = {
    "country": "[A-Z]{2}",
    "search_context_size": "low|medium|high",
    "search_recency_filter": "day|week|month|year",
} | dict.fromkeys(DATES, r"(0?[1-9]|1[0-2])/[0-3]?\d/\d{4}")


def failure(status, kind, headers=None):
    error = {"message": "Words for a person.", "type": kind, "code": status}
    return Reply(status, {"error": error}, headers)


class Perplexity(StandIn):
    name = "perplexity"
    key_name = "PERPLEXITY_API_KEY"
    key = "pplx-canary0123456789abcdefghijklmnopqrstuvwxyzABCDEF"
    key_header = "authorization"
    refusals = {
        "bad_key": failure(401, "invalid_api_key"),
        "no_credit": failure(401, "insufficient_quota"),
        "rate_limit": failure(429, "request_rate_limit_exceeded", {"Retry-After": 1}),
        "outage": BAD_GATEWAY,
    }

    def check(self, seen, plan):
        return failure(400, "invalid_request") if _is_invalid(fields_of(seen)) else None

    def search(self, seen):
        fields = fields_of(seen)
        domains = fields.get("search_domain_filter", [])
        start, end = (
            datetime.strptime(fields[name], "%m/%d/%Y") if name in fields else None
            for name in DATES
        )
        found = find(
            fields["query"],
            included=[domain for domain in domains if not domain.startswith("-")],
            excluded=[domain[1:] for domain in domains if domain.startswith("-")],
            start=start or start_of(fields.get("search_recency_filter")),
            end=end,
        )
        return {"id": "0" * 32, "results": list(map(_hit, found[: fields.get("max_results", 10)]))}


def _is_invalid(fields):
    has_budget = "max_tokens" in fields or "max_tokens_per_page" in fields
    return (
        not fields.get("query")
        or any(not re.fullmatch(PATTERNS[k], str(v)) for k, v in fields.items() if k in PATTERNS)
        or fields.get("max_results", 10) not in range(1, 21)
        or len(fields.get("search_domain_filter", ())) > 20
        or any(len(code) != 2 for code in fields.get("search_language_filter", ()))
        or ("search_recency_filter" in fields and any(name in fields for name in DATES))
        or ("search_context_size" in fields and has_budget)
    )


def _hit(document):
    hit = {
        "title": document.title,
        "url": document.url,
        "snippet": "\n...\n".join(excerpts(document)),
        "last_updated": f"{now():%Y-%m-%d}",
    }
    if is_dated(document):
        hit["date"] = f"{document.published:%Y-%m-%d}"
    return hit
