"""Turns a provider's raw hits into an answer that is wanted, plain, screened and bounded."""

from collections.abc import Callable, Collection, Iterable

from websearch._contract.answer import Answer, Result
from websearch._contract.binary import without_data_uris
from websearch._contract.errors import InvalidResponse
from websearch._contract.hosts import host_of, within
from websearch._contract.request import Request
from websearch._contract.text import clean, clean_passage, plain
from websearch._results.fit import fit
from websearch._results.rules import broken_rule
from websearch._settings import OnSuspicious
from websearch.providers import Hit, Page
from websearch.providers.replies import in_utc

MAX_TITLE_BYTES = 1024
MAX_TEXT_BYTES = 4096
MAX_URL_BYTES = 2048
MAX_STORIES = 5
# These bound the work on one hit. No provider sends more.
MAX_RAW_CHARS = 32768
MAX_SNIPPETS = 10
MAX_PASSAGES = 256

WITHHELD_TITLE = "Withheld: this page's text tries to give orders to a language model"


def normalize(
    request: Request,
    page: Page,
    provider: str,
    denied: Collection[str] = (),
    *,
    suspicious: OnSuspicious = "flag",
    on_broken_rule: Callable[[str], None] | None = None,
    request_id: str | None = None,
) -> Answer:
    """Turn a provider's page into an answer. Every search ends with this.

    The first `count` usable hits are kept in order, cleaned, screened, and fitted to `max_bytes`.
    Hits from the `denied` domains are dropped. `suspicious` says what happens to a result that
    gives orders, and `on_broken_rule` is called with the name of the rule that each one broke.
    If there are hits and none has a usable URL, this raises `InvalidResponse`.
    """
    converter = _Converter(request, denied)
    hits = list(page.hits)
    results = converter.results(hits, request.count, page.html)
    stories = converter.results(page.news, MAX_STORIES, html=()) if request.with_news else []
    if hits and not (results or stories or any(host_of(hit.link) for hit in hits)):
        raise InvalidResponse(
            "None of the provider's results has a usable URL. Tell the operator.",
            cause="NoUsableHit",
        )
    corrected_query = converter.corrected_query(page.corrected_query)
    answer = Answer(
        query=request.query,
        kind=request.kind,
        provider=provider,
        count=len(results),
        truncated=converter.truncated,
        results=results,
        corrected_query=corrected_query,
        more=page.more,
        news=stories or None,
        request_id=request_id,
    )
    if suspicious != "off":
        for result in (*answer.results, *(answer.news or ())):
            if (rule := _screen(result, suspicious)) and on_broken_rule:
                on_broken_rule(rule)
    fit(answer, request.max_bytes)
    return answer


class _Converter:
    """Converts the hits of one search, and remembers whether anything was cut for its size."""

    def __init__(self, request: Request, denied: Collection[str]) -> None:
        self.truncated = False
        self._request = request
        self._denied = denied
        self._included = frozenset(request.include_domains)
        self._excluded = frozenset(request.exclude_domains)

    def results(self, hits: Iterable[Hit], most: int, html: Collection[str]) -> list[Result]:
        results: list[Result] = []
        for hit in hits:
            if result := self._result(hit, html):
                results.append(result)
            if len(results) == most:
                break
        return results

    def corrected_query(self, value: object) -> str | None:
        text = plain(value) if isinstance(value, str) else ""
        return None if text in ("", self._request.query) else self._cut(text, MAX_TEXT_BYTES)

    def _result(self, hit: Hit, html: Collection[str]) -> Result | None:
        url = hit.link
        source = host_of(url)
        if not source or not self._is_wanted(source):
            return None
        if len(url.encode()) + url.count('"') > MAX_URL_BYTES:  # In JSON a quote takes two bytes.
            self.truncated = True
            return None
        title = self._text(hit.title, MAX_TITLE_BYTES, html="title" in html)
        return Result(
            title=title or self._cut(url, MAX_TITLE_BYTES),
            url=url,
            description=self._text(hit.description, MAX_TEXT_BYTES, html="description" in html),
            page_date=_rfc3339(hit.page_date),
            source=source,
            age=self._text(hit.age, MAX_TITLE_BYTES, html=False) or None,
            extra_snippets=self._snippets(hit.extra_snippets, html="extra_snippets" in html),
            passages=self._passages(hit.passages),
        )

    def _is_wanted(self, host: str) -> bool:
        if within(host, self._denied) or within(host, self._excluded):
            return False
        return not self._included or within(host, self._included)

    def _snippets(self, value: object, *, html: bool) -> list[str] | None:
        if not self._request.extra_snippets:
            return None
        texts = [
            self._text(raw, MAX_TEXT_BYTES, html=html) for raw in self._list(value, MAX_SNIPPETS)
        ]
        return [text for text in texts if text] or None

    def _passages(self, value: object) -> list[str] | None:
        """Passages have no cap of their own, because a cut would break one that is JSON."""
        if self._request.kind != "passages":
            return None
        texts = [
            clean_passage(raw) for raw in self._list(value, MAX_PASSAGES) if isinstance(raw, str)
        ]
        return [text for text in texts if text.strip()] or None

    def _list(self, value: object, most: int) -> list[object]:
        if not isinstance(value, list):
            return []
        self.truncated |= len(value) > most
        return value[:most]

    def _text(self, value: object, max_bytes: int, *, html: bool) -> str:
        if not isinstance(value, str):
            return ""
        text = without_data_uris(value)  # One image could fill all that is read.
        self.truncated |= len(text) > MAX_RAW_CHARS
        return self._cut(clean(text[:MAX_RAW_CHARS], html=html), max_bytes)

    def _cut(self, text: str, max_bytes: int) -> str:
        encoded = text.encode()
        if len(encoded) <= max_bytes:
            return text
        self.truncated = True
        return encoded[:max_bytes].decode(errors="ignore").rstrip()


def _rfc3339(value: object) -> str | None:
    moment = in_utc(value)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z") if moment else None


def _screen(result: Result, action: OnSuspicious) -> str | None:
    """Mark a result in place if it is suspicious, and return the first rule that it broke."""
    # Each passage is read alone. A whole page nearly always has the words that set a rule running.
    summary = (result.title, result.description, result.age or "", *(result.extra_snippets or ()))
    for text in ("\n".join(summary), *(result.passages or ())):
        if rule := broken_rule(text):
            result.suspicious = True
            if action == "withhold":
                _withhold(result)
            return rule
    return None


def _withhold(result: Result) -> None:
    """Leave only the URL and the source, so that the result does not vanish without a sign."""
    result.title = WITHHELD_TITLE
    result.description = ""
    result.page_date = result.age = result.extra_snippets = result.passages = None
