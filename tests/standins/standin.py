"""What the stand-ins for all providers share: accounts, bills, and faults on demand."""

import gzip
import json
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tests.standins.corpus import corpus
from tests.standins.server import Server, hang_up, http, stall

PERIOD_DAYS = {"day": 1, "week": 7, "month": 31, "year": 365}
# After these faults the search was made and billed, but its answer never arrives.
LOST_ANSWERS = {"hang": stall, "cut": hang_up()}


@dataclass
class Plan:
    """The account behind one key."""

    per_second: int = 10_000
    per_month: int = 0  # uncapped
    spend_cap_reached: bool = False
    lacks: tuple = ()  # what the plan leaves out, in the provider's words
    billed: int = 0
    arrivals: list = field(default_factory=list)


class Reply(NamedTuple):
    status: int
    body: object
    headers: dict | None = None


class WebPage(NamedTuple):
    text: object
    title: object = "A page"
    final_url: str | None = None


NOT_FOUND = Reply(404, b"<html>Not found</html>", {"Content-Type": "text/html"})
BAD_GATEWAY = Reply(502, b"<html>Bad gateway</html>", {"Content-Type": "text/html"})


class StandIn(Server):
    """A provider that searches the corpus, and checks, refuses and bills as the real one does.

    `plans` holds the account of each key that it knows, and `billed` counts the searches that it
    charged to any of them. Set `fault` to fail every search in one way, and to None to recover:

    - `bad_key`, `no_credit`, `rate_limit` or `outage` is the provider's own refusal, which is free.
      `refusal(fault)` is the same reply as bytes, for `script`. SearXNG has only the last two.
    - `hang` or `cut` bills the search, and then says nothing or hangs up.

    Tavily and Exa also fetch pages. They know every page of the corpus, and those in `pages`, which
    holds a `WebPage` for each URL. One that they do not know gets a 200, and is not billed.

    A subclass sets the attributes below, and has `check` and `search`.
    """

    name = ""
    key_name = None  # the name of the secret and of the variable that hold a key
    key = None  # a key in this provider's shape, which the fixtures give a plan
    key_header = None
    method = "POST"
    root = ""
    paths = ("/search",)
    refusals = None  # a Reply for each fault, and for `spend_cap` and `no_key` if those differ

    def __init__(self, tls=None, remember=None):
        super().__init__(tls, remember)
        self.url += self.root
        self.plans = {}
        self.pages = {}
        self.billed = 0
        self.fault = None
        self._lock = threading.Lock()

    def check(self, seen, plan):
        """The Reply that refuses a bad request, or None."""
        raise NotImplementedError

    def search(self, seen):
        """The body that answers a good request."""
        raise NotImplementedError

    def page(self, url):
        """The page at a URL, or None."""
        if url in self.pages:
            return self.pages[url]
        found = corpus().page(url)
        return found and WebPage(f"# {found[0]}\n\n{found[1]}", found[0])

    def is_free(self, seen):
        """Whether a good request costs nothing, as one for pages that cannot be fetched does."""
        urls = fields_of(seen).get("urls")
        return bool(urls) and not any(map(self.page, urls))

    def headers(self, plan):
        """The headers of every reply to a known key."""
        return {}

    def key_in(self, seen):
        """The key that a request carried in this provider's header, or None."""
        value = seen.headers.get(self.key_header)
        if self.key_header != "authorization" or value is None:
            return value
        return value.removeprefix("Bearer ") if value.startswith("Bearer ") else None

    def refusal(self, fault):
        return http(*self.refusals[fault])

    def answer(self, seen):
        if seen.method != self.method or seen.path.removeprefix(self.root) not in self.paths:
            return http(*NOT_FOUND)
        fault = self.fault
        plan = self.plans.get(self.key_in(seen)) if self.key_name else Plan()
        with self._lock:
            refused = self._refused(seen, plan, fault)
            if not refused and not self.is_free(seen):
                plan.billed += 1
                self.billed += 1
            headers = self.headers(plan) if plan else {}
        if not refused and fault:
            return LOST_ANSWERS[fault]
        status, body, own_headers = refused or Reply(200, self.search(seen))
        if not isinstance(body, bytes):
            body = json.dumps(body, ensure_ascii=False).encode()
        if "gzip" in seen.headers.get("accept-encoding", ""):
            body, headers["Content-Encoding"] = gzip.compress(body, 6), "gzip"
        return http(status, body, headers | (own_headers or {}))

    def _refused(self, seen, plan, fault):
        if fault and fault not in LOST_ANSWERS:
            return self.refusals[fault]
        if not plan and self.key_in(seen) is None:
            return self.refusals.get("no_key", self.refusals["bad_key"])
        if not plan:
            return self.refusals["bad_key"]
        now = time.monotonic()
        plan.arrivals = [at for at in plan.arrivals if at > now - 1] + [now]
        if len(plan.arrivals) > plan.per_second:
            return self.refusals["rate_limit"]
        if 0 < plan.per_month <= plan.billed:
            return self.refusals["no_credit"]
        if plan.spend_cap_reached:
            return self.refusals.get("spend_cap", self.refusals["no_credit"])
        return self.check(seen, plan)


def fields_of(seen):
    """The JSON object that was posted. Anything else has no fields, and so no query."""
    try:
        fields = json.loads(seen.body)
    except ValueError:
        return {}
    is_json = seen.headers.get("content-type", "").startswith("application/json")
    return fields if is_json and isinstance(fields, dict) else {}


def now():
    return datetime.now(UTC).replace(tzinfo=None)


def start_of(period):
    """When a period such as `week` began, or None for no period."""
    return now() - timedelta(days=PERIOD_DAYS[period]) if period else None


def on_any(document, sites):
    return any(f".{document.host}".endswith(f".{site}") for site in sites)


def is_dated(document):
    """Providers know no date for many pages. Here those are the wiki's."""
    return not document.host.startswith("wiki.")


def find(query, included=(), excluded=(), start=None, end=None, undated_pass=False):
    """The documents that match a query and pass these filters, best first."""

    def is_in_time(document):
        if undated_pass and not is_dated(document):
            return True
        return (start or datetime.min) <= document.published <= (end or datetime.max)

    return [
        document
        for document in corpus().search(query)
        if (not included or on_any(document, included))
        and not on_any(document, excluded)
        and is_in_time(document)
    ]


def excerpts(document):
    """Up to three parts of a page, the first of which is Markdown on several lines."""
    first, *others = document.sentences[:3]
    return [f"## {document.title}\n\n{first}", *others]
