"""A client for your own tests, which reaches nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from threading import Lock
from typing import Any

from websearch._clients.base import BaseClient
from websearch._contract.answer import Answer, Result
from websearch._contract.errors import PageUnavailable, SearchError
from websearch._contract.hosts import host_of
from websearch._contract.operations import A, Operation
from websearch._contract.reading import DirectReadRequest, PageText, public_url
from websearch._contract.request import OPTIONS, Direct, DirectRequest
from websearch._contract.restrictions import KINDS
from websearch._contract.tenant_info import (
    Capabilities,
    DailyUsage,
    DirectUsageRequest,
    MonthlyUsage,
)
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
        monthly_budget: The tenant's budget that `usage` shows, beside the searches and reads that
            were answered. It is not enforced.

    Attributes:
        requests: The requests that passed the checks, in order. Each has the fields of `Request`,
            and `tenant`, `stack` and `timeout`.
        reads: The same for reads, each of which has `url`, `start` and `max_bytes`.
    """

    def __init__(
        self,
        *outcomes: _Outcome,
        pages: Mapping[str, _Page] | None = None,
        monthly_budget: int | None = None,
    ) -> None:
        self.requests: list[DirectRequest] = []
        self.reads: list[DirectReadRequest] = []
        self._pages = {public_url(url): page for url, page in (pages or {}).items()}
        self._outcomes = outcomes or ([],)
        self._lock = Lock()
        self._budget = monthly_budget or None
        self._answered = Counter[tuple[str | None, str | None]]()  # by tenant and user

    def _ask(self, operation: Operation[A], request: Direct) -> A:
        answer: object
        match request:
            case DirectRequest():
                answer = self._search(request)
            case DirectReadRequest():
                answer = self._read(request)
            case DirectUsageRequest():
                answer = self._usage(request)
            case _:
                answer = Capabilities(kinds=KINDS, options=OPTIONS, safesearch="off", reading=True)
        return operation.answer.model_validate(answer)

    def _usage(self, request: DirectUsageRequest) -> MonthlyUsage:
        today = datetime.now(UTC).date().isoformat()
        month = request.month or today[: len("2026-12")]
        is_current = today.startswith(month)
        searches = self._answered[request.tenant, request.user] if is_current else 0
        budget = self._budget if is_current and not request.user else None
        day = DailyUsage(day=today, provider="fake", searches=searches)
        return MonthlyUsage(
            tenant=request.tenant or "fake",
            user=request.user,
            month=month,
            searches=searches,
            monthly_budget=budget,
            remaining=max(0, budget - searches) if budget else None,
            days=[day] if searches and not request.user else [],
        )

    def _count(self, request: DirectRequest | DirectReadRequest) -> None:
        """A user's search counts toward its tenant too."""
        with self._lock:
            self._answered.update({(request.tenant, None), (request.tenant, request.user)})

    def _search(self, request: DirectRequest) -> Answer:
        with self._lock:
            outcome = self._outcomes[min(len(self.requests), len(self._outcomes) - 1)]
            self.requests.append(request)
        if not isinstance(outcome, Sequence):
            raise outcome
        self._count(request)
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
        self._count(request)
        given = {"text": page} if isinstance(page, str) else page
        filled_in = {"url": request.url, "title": "", "provider": "fake", "truncated": False}
        whole = PageText.model_validate({**filled_in, **given}, extra="forbid")
        return piece_of(request, whole, suspicious="off")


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
