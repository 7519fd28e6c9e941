"""A stand-in for Tavily's search and extraction. A plan may lack `safe_search`."""

from datetime import datetime

from tests.standins.standin import (
    PERIOD_DAYS,
    Reply,
    StandIn,
    excerpts,
    fields_of,
    find,
    is_dated,
    start_of,
)
from websearch.providers.tavily_countries import CODES

CHOICES = {
    "topic": ("general", "news", "finance"),
    "search_depth": ("basic", "advanced", "fast", "ultra-fast"),
    "time_range": tuple(PERIOD_DAYS),
    "max_results": range(21),
    "chunks_per_source": (1, 2, 3),
    "safe_search": (True, False),
}


def failure(status, words, headers=None):
    return Reply(status, {"detail": {"error": words}}, headers)


class Tavily(StandIn):
    name = "tavily"
    key_name = "TAVILY_API_KEY"
    key = "tvly-dev-canary0123456789abcdefghijklmnop"
    key_header = "authorization"
    paths = ("/search", "/extract")
    refusals = {
        "bad_key": failure(401, "Unauthorized: missing or invalid API key."),
        "no_credit": failure(432, "The plan's usage limit is reached."),
        "spend_cap": failure(433, "The pay-as-you-go limit is reached."),
        "rate_limit": failure(429, "Too many requests.", {"Retry-After": 1}),
        "outage": failure(500, "Internal Server Error"),
    }

    def check(self, seen, plan):
        fields = fields_of(seen)
        if seen.path == "/extract":
            return None if _is_good_extract(fields) else failure(400, f"Invalid request: {fields}")
        if "query" not in fields:
            return Reply(422, {"detail": [{"type": "missing", "loc": ["body", "query"]}]})
        if any(name in fields for name in plan.lacks):
            return failure(403, "The plan does not include this feature.")
        return failure(400, f"Invalid request: {fields}") if _is_invalid(fields) else None

    def search(self, seen):
        fields = fields_of(seen)
        if seen.path == "/extract":
            return self._extract(fields["urls"])
        start, end = (
            datetime.fromisoformat(fields[name]) if name in fields else None
            for name in ("start_date", "end_date")
        )
        restricts = fields.get("include_domains_mode") == "restrict"
        dated_only = fields.get("filter_by_published_date")
        found = find(
            fields["query"],
            included=_sites(fields, "include_domains") if restricts else (),
            excluded=_sites(fields, "exclude_domains"),
            start=start or start_of(fields.get("time_range")),
            end=end,
            undated_pass=True,
        )
        found = [document for document in found if is_dated(document) or not dated_only]
        results = [_hit(document, fields) for document in found[: fields.get("max_results", 10)]]
        return {"query": fields["query"], "answer": None, "images": [], "results": results}

    def _extract(self, urls):
        reply = {"results": [], "failed_results": []}
        for url in urls:
            if page := self.page(url):
                found = {
                    "url": page.final_url or url,
                    "title": page.title,
                    "raw_content": page.text,
                }
                reply["results"].append(found | {"images": []})
            else:
                reply["failed_results"].append({"url": url, "error": f"Failed to fetch {url}"})
        return reply


def _is_good_extract(fields):
    return (
        1 <= len(fields.get("urls", ())) <= 20
        and fields.get("format", "markdown") in ("markdown", "text")
        and fields.get("extract_depth", "basic") in ("basic", "advanced")
        and 1 <= fields.get("timeout", 10) <= 60
    )


def _is_invalid(fields):
    included = fields.get("include_domains", [])
    has_dates = "start_date" in fields or "end_date" in fields
    is_fast = fields.get("search_depth") in ("fast", "ultra-fast")
    return (
        any(name in fields and fields[name] not in allowed for name, allowed in CHOICES.items())
        or len(fields["query"]) > 1500
        or all(word.startswith("site:") for word in fields["query"].split())
        or (has_dates and "time_range" in fields)
        or (has_dates and fields.get("start_date") == fields.get("end_date"))
        or ("country" in fields and fields["country"] not in (*CODES, "congo"))
        or (is_fast and ("country" in fields or "safe_search" in fields))
        or ("include_domains_mode" in fields and not included)
        or ("filter_by_language" in fields and "language" not in fields)
        or (included and not any("." in domain for domain in included))
        or len(included) > 300
        or len(fields.get("exclude_domains", [])) > 150
    )


def _sites(fields, name):
    return [domain.removeprefix("*.") for domain in fields.get(name, [])]


def _hit(document, fields):
    content = " [...] ".join(excerpts(document)[: fields.get("chunks_per_source", 3)])
    hit = {"title": document.title, "url": document.url, "content": content, "raw_content": None}
    if is_dated(document) and (
        fields.get("topic") == "news" or fields.get("include_published_date")
    ):
        hit["published_date"] = f"{document.published:%a, %d %b %Y %H:%M:%S} GMT"
    return hit | {"score": 0.9}
