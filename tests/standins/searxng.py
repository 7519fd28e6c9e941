"""A stand-in for a SearXNG instance. It has no keys, and `billed` counts the searches it made."""

import re
from typing import NamedTuple

from tests.standins.server import http
from tests.standins.standin import Reply, StandIn, find, start_of

PATTERNS = {
    "categories": "general|news",
    "language": "[a-z]{2,3}(-[A-Za-z]{2})?",
    "safesearch": "[012]",
    "time_range": "day|week|month|year",
}


class Engine(NamedTuple):
    category: str
    safesearch: bool = True
    time_range_support: bool = True
    enabled: bool = True


class Searxng(StandIn):
    """Every engine that is asked finds the same pages, and one with no safesearch adds `ADULT`.

    `engines` holds them by name, `suspended` the names of those that do not answer, and `config`
    the reply to /config, if that is not to be the usual one.
    """

    ADULT = "https://adult.example/story"

    name = "searxng"
    method = "GET"
    refusals = {
        "rate_limit": Reply(429, b"Too Many Requests", {"Content-Type": "text/html"}),
        "outage": Reply(
            200,
            {
                "results": [],
                "unresponsive_engines": [[name, "timeout"] for name in ("north", "south", "wire")],
            },
        ),
    }

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.engines = {
            "north": Engine("general"),
            "south": Engine("general"),
            "wire": Engine("news"),
            "unused": Engine("general", safesearch=False, enabled=False),
        }
        self.suspended = set()
        self.config = None

    def answer(self, seen):
        if seen.path != "/config":
            return super().answer(seen)
        engines = [
            {"name": name, "categories": [engine.category], **engine._asdict()}
            for name, engine in self.engines.items()
        ]
        return self.config or http(200, {"engines": engines})

    def asked(self, params):
        """The engines that a request names, and those of its category. With neither, the web's."""
        named = params.get("engines", "").split(",")
        category = params.get("categories", None if "engines" in params else "general")
        return [
            name
            for name, engine in self.engines.items()
            if name in named or (engine.enabled and engine.category == category)
            if engine.time_range_support or "time_range" not in params
        ]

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
        if re.fullmatch(r"(sum|min|max|avg|range|prod)( [0-9.,]+)+|random (uuid|int)", typed):
            return {"query": typed, "results": [], "answers": [{"engine": "answerer: statistics"}]}
        query = " ".join(word for word in typed.split() if not re.match(r"[!:]\w|<\d", word))
        asked = self.asked(seen.params)
        answering = [name for name in asked if name not in self.suspended]
        results = [
            {
                "url": document.url,
                "title": document.title,
                "content": ". ".join(document.sentences),
                "publishedDate": document.published.isoformat(),
                "engines": answering,
            }
            for document in find(query, start=start_of(seen.params.get("time_range")))[:30]
            if answering
        ]
        if unsafe := [name for name in answering if not self.engines[name].safesearch]:
            results.insert(0, {"url": self.ADULT, "title": "A story", "engines": unsafe})
        down = [[name, "Suspended: too many requests"] for name in asked if name in self.suspended]
        return {"query": query, "results": results, "unresponsive_engines": down}
