"""A stand-in for Exa's search and contents. A plan may lack any field."""

import re
from datetime import datetime

from tests.standins.standin import Reply, StandIn, excerpts, fields_of, find, is_dated

TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z"
PATTERNS = {
    "type": "auto|lite|fast|instant",
    "category": "news",
    "userLocation": "[A-Z]{2}",
    "startPublishedDate": TIMESTAMP,
    "endPublishedDate": TIMESTAMP,
}


def failure(status, tag):
    return Reply(status, {"requestId": "0" * 32, "error": "Words for a person.", "tag": tag})


class Exa(StandIn):
    name = "exa"
    key_name = "EXA_API_KEY"
    key = "ca9a4700-0123-4567-89ab-cdef01234567"
    key_header = "x-api-key"
    paths = ("/search", "/contents")
    refusals = {
        "no_key": failure(402, "X402_PAYMENT_REQUIRED"),
        "bad_key": failure(401, "INVALID_API_KEY"),
        "no_credit": failure(402, "NO_MORE_CREDITS"),
        "spend_cap": failure(402, "API_KEY_BUDGET_EXCEEDED"),
        "rate_limit": failure(429, "RATE_LIMIT_EXCEEDED"),
        "outage": failure(503, "SERVICE_OVERLOADED"),
    }

    def check(self, seen, plan):
        fields = fields_of(seen)
        if any(name in fields for name in plan.lacks):
            return failure(403, "FEATURE_DISABLED")
        is_invalid = _is_invalid_for_contents if seen.path == "/contents" else _is_invalid
        return failure(400, "INVALID_REQUEST_BODY") if is_invalid(fields) else None

    def search(self, seen):
        fields = fields_of(seen)
        if seen.path == "/contents":
            return self._contents(fields)
        start, end = (
            datetime.fromisoformat(fields[name].removesuffix("Z")) if name in fields else None
            for name in ("startPublishedDate", "endPublishedDate")
        )
        included, excluded = fields.get("includeDomains", ()), fields.get("excludeDomains", ())
        found = find(fields["query"], included, excluded, start, end, undated_pass=True)
        count = fields.get("numResults", 10)
        return {
            "requestId": "0" * 32,
            "results": [_hit(document, fields) for document in found[:count]],
            "costDollars": {"total": (7 + max(0, count - 10)) / 1000},
        }

    def _contents(self, fields):
        reply = {"requestId": "0" * 32, "results": [], "statuses": []}
        for url in fields["urls"]:
            if page := self.page(url):
                found = {"id": url, "url": page.final_url or url, "title": page.title}
                reply["results"].append(found | ({"text": page.text} if fields.get("text") else {}))
                reply["statuses"].append({"id": url, "status": "success"})
            else:
                error = {"tag": "CRAWL_NOT_FOUND", "httpStatusCode": 404}
                reply["statuses"].append({"id": url, "status": "error", "error": error})
        return reply


def _is_invalid_for_contents(fields):
    wait = fields.get("livecrawlTimeout", 10_000)
    return not 1 <= len(fields.get("urls", ())) <= 100 or not isinstance(wait, int) or wait < 1


def _is_invalid(fields):
    return (
        not fields.get("query")
        or any(not re.fullmatch(PATTERNS[k], str(v)) for k, v in fields.items() if k in PATTERNS)
        or fields.get("numResults", 10) not in range(1, 101)
        or any(len(fields.get(name, ())) > 1200 for name in ("includeDomains", "excludeDomains"))
        or (fields.get("type") == "lite" and "maxAgeHours" in fields.get("contents", {}))
    )


def _hit(document, fields):
    hit = {"id": document.url, "title": document.title, "url": document.url, "author": None}
    if is_dated(document):
        hit["publishedDate"] = f"{document.published.isoformat()}.000Z"
    if wanted := fields.get("contents", {}).get("highlights"):
        most = None if wanted is True else wanted.get("maxCharacters")
        hit["highlights"] = ["\n...\n".join(excerpts(document))[:most]]
    return hit
