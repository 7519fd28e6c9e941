"""A stand-in for Serper. A free account's plan lacks `operators`."""

import re

from tests.standins.standin import (
    BAD_GATEWAY,
    Reply,
    StandIn,
    fields_of,
    find,
    is_dated,
    now,
    start_of,
)

PERIODS = {"qdr:d": "day", "qdr:w": "week", "qdr:m": "month", "qdr:y": "year"}
SITE = r"(?:OR )?site:(\S+)"


def failure(status, words):
    return Reply(status, {"message": words, "statusCode": status})


class Serper(StandIn):
    name = "serper"
    key_name = "SERPER_API_KEY"
    key = "ca9a470123456789abcdef0123456789abcdef01"
    key_header = "x-api-key"
    paths = ("/search", "/news")
    refusals = {
        "bad_key": failure(403, "Unauthorized."),
        "no_credit": failure(400, "Not enough credits"),
        "rate_limit": failure(429, "Too many requests"),
        "outage": BAD_GATEWAY,
    }

    def check(self, seen, plan):
        query = fields_of(seen).get("q")
        if not query:
            return failure(400, "Missing query parameter")
        if "operators" in plan.lacks and "site:" in query:
            return failure(400, "Query pattern not allowed for free accounts")
        return None

    def search(self, seen):
        fields = fields_of(seen)
        found = find(
            re.sub(SITE, "", fields["q"]),
            included=re.findall(SITE, fields["q"]),
            start=start_of(PERIODS.get(fields.get("tbs"))),
        )
        first = (fields.get("page", 1) - 1) * 10
        hits = [_hit(document) for document in found[first : first + 10][: fields.get("num")]]
        section = "news" if seen.path == "/news" else "organic"
        return {"searchParameters": fields | {"engine": "google"}, section: hits, "credits": 1}


def _hit(document):
    hit = {"title": document.title, "link": document.url, "snippet": document.sentences[0][:160]}
    if is_dated(document):
        day, days = document.published, (now() - document.published).days
        hit["date"] = f"{days} days ago" if days < 7 else f"{day:%b} {day.day}, {day.year}"
    return hit
