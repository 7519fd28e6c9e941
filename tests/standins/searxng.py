"""A stand-in for a SearXNG instance. It has no keys, and `billed` counts the searches it made."""

import re

from tests.standins.standin import Reply, StandIn, find, start_of

PATTERNS = {
    "categories": "general|news",
    "language": "[a-z]{2,3}(-[A-Za-z]{2})?",
    "safesearch": "[012]",
    "time_range": "day|week|month|year",
}


class Searxng(StandIn):
    name = "searxng"
    method = "GET"
    refusals = {
        "rate_limit": Reply(429, b"Too Many Requests", {"Content-Type": "text/html"}),
        "outage": Reply(200, {"results": [], "unresponsive_engines": [["engine", "timeout"]]}),
    }

    def check(self, seen, plan):
        params = seen.params
        if params.get("format") != "json":
            return Reply(403, b"<html>Forbidden</html>")
        if any(not re.fullmatch(PATTERNS[k], v) for k, v in params.items() if k in PATTERNS):
            return Reply(400, {"error": "Invalid value"})
        words = params["q"].split()
        if any(word.startswith("!!") for word in words):
            return Reply(302, b"", {"Location": "/elsewhere"})
        return Reply(500, b"") if "<²" in words else None

    def search(self, seen):
        typed = seen.params["q"]
        if re.fullmatch(r"(sum|min|max|avg|prod)( [0-9.]+)+|random (uuid|int)", typed):
            return {"query": typed, "results": [], "answers": ["built in"]}
        query = " ".join(word for word in typed.split() if not re.match(r"[!:]\w|<\d", word))
        results = [
            {
                "url": document.url,
                "title": document.title,
                "content": ". ".join(document.sentences),
                "publishedDate": document.published.isoformat(),
            }
            for document in find(query, start=start_of(seen.params.get("time_range")))[:30]
        ]
        return {"query": query, "results": results, "unresponsive_engines": []}
