"""A client for your own tests, which reaches nothing."""

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any

from websearch._clients.base import BaseClient
from websearch._contract.answer import Answer, Result
from websearch._contract.capabilities import Capabilities
from websearch._contract.errors import PageUnavailable, SearchError
from websearch._contract.hosts import host_of
from websearch._contract.page import DirectReadRequest, PageText, public_url
from websearch._contract.request import OPTIONS, DirectRequest
from websearch._contract.restrictions import KINDS
from websearch._results.fit import fit
from websearch._results.pieces import piece_of

__all__ = ["FakeClient"]

_Outcome = Sequence[Mapping[str, Any]] | SearchError | type[SearchError]
_Page = str | Mapping[str, Any] | SearchError | type[SearchError]


class FakeClient(BaseClient):
    """Gives each search the next of the outcomes, and keeps giving the last one after that.

    An outcome is an error to raise, or a list of results. Each result is a dict with any of the
    fields of `Result`, and the rest are filled in. Without outcomes, every search finds nothing.

    A bad request is refused as the service would refuse it, and uses up no outcome. Results are
    cut to the request's `count` and `max_bytes`, and are otherwise returned as given.

    Args:
        pages: What a read finds at each URL: the page's text, a dict with any of the fields of
            `PageText`, or an error to raise. Any other URL raises `PageUnavailable`. A page is cut
            into pieces as the service would cut it.

    Attributes:
        requests: The requests that passed the checks, in order. Each has the fields of `Request`,
            and `tenant`, `stack` and `timeout`.
        reads: The same for reads, each of which has `url`, `start` and `max_bytes`.
    """

    def __init__(self, *outcomes: _Outcome, pages: Mapping[str, _Page] | None = None) -> None:
        self.requests: list[DirectRequest] = []
        self.reads: list[DirectReadRequest] = []
        self._pages = {public_url(url): page for url, page in (pages or {}).items()}
        self._outcomes = outcomes or ([],)
        self._lock = Lock()

    def _send(self, request: DirectRequest) -> Answer:
        with self._lock:
            outcome = self._outcomes[min(len(self.requests), len(self._outcomes) - 1)]
            self.requests.append(request)
        if not isinstance(outcome, Sequence):
            raise outcome
        results = [
            _result(number, given) for number, given in enumerate(outcome[: request.count], 1)
        ]
        answer = Answer(
            query=request.query,
            kind=request.kind,
            provider="fake",
            count=len(results),
            truncated=False,
            results=results,
        )
        fit(answer, request.max_bytes)
        return answer

    def _read(self, request: DirectReadRequest) -> PageText:
        self.reads.append(request)
        page = self._pages.get(request.url, PageUnavailable)
        if not isinstance(page, str | Mapping):
            raise page
        given = {"text": page} if isinstance(page, str) else page
        filled_in = {"url": request.url, "title": "", "provider": "fake", "truncated": False}
        whole = PageText.model_validate({**filled_in, **given}, extra="forbid")
        return piece_of(request, whole, suspicious="off")

    def _capabilities(self, tenant: str | None) -> Capabilities:
        return Capabilities(kinds=KINDS, options=OPTIONS, safesearch="off", reading=True)


def _result(number: int, given: Mapping[str, Any]) -> Result:
    url = given.get("url", f"https://example.org/{number}")
    filled_in = {
        "title": f"Result {number}",
        "url": url,
        "description": "",
        "page_date": None,
        "source": host_of(url) or "",
    }
    return Result.model_validate({**filled_in, **given}, extra="forbid")
