"""Reads several pages under one deadline. Each is an ordinary read, with a call of its own.

Nothing here knows the tenant's limits. A batch starts many reads at once, and the limiter refuses
those for which there is no slot, no turn, or only budget that the others hold. Such a refusal costs
nothing, so that read goes back into the queue, and the batch runs fewer at once.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._contract.errors import (
    Busy,
    InvalidRequest,
    QuotaExceeded,
    RateLimited,
    SearchError,
    Timeout,
)
from websearch._contract.operations import READ
from websearch._contract.reading import PageText, ReadRequest
from websearch._contract.request import parse
from websearch._core.call import Call
from websearch._core.job import seconds_to_send
from websearch._core.report import Report

# So many pages of the largest size fit in Lambda's 6 MB, even if escaping them again doubles them.
MAX_URLS = 20
# A full batch then takes two rounds, and leaves some of the default 16 slots to other searches.
MOST_AT_ONCE = 12
PAUSE_SECONDS = 0.1  # after our own limits have refused a read
_M_MMAP_THRESHOLD = -3  # the option's number in glibc's malloc.h
_LARGE_BYTES = 128 * 1024  # glibc's own value at the start

Outcome = PageText | SearchError


def read_all(call: Call, urls: Sequence[str], **fields: object) -> dict[str, Outcome]:
    """What came of each URL, in their order. Of several that name one page, only the first is read.

    `fields` are those that every read has. The reads are logged in place of the call itself.
    """
    call.expect(None)
    refused: dict[str, Outcome] = {}
    requests: dict[str, ReadRequest] = {}
    for url in dict.fromkeys(urls):
        try:
            request = parse(fields | {"url": url}, ReadRequest)
        except InvalidRequest as error:
            refused[url] = _given_up(call, error)
        else:
            if request not in requests.values():
                requests[url] = request
    if len(requests) > 1:
        _give_back_large_blocks()
    outcomes = refused | (_Batch(call, requests).run() if requests else {})
    return {url: outcomes[url] for url in urls if url in outcomes}


class _Try(NamedTuple):
    """One try at one page."""

    url: str
    report: Report
    outcome: Outcome


class _Batch:
    """The queue of one batch. Only the thread that calls `run` touches it."""

    def __init__(self, call: Call, requests: dict[str, ReadRequest]) -> None:
        seconds = min(map(call.seconds_for, requests.values()))
        self._call = call
        self._requests = requests
        self._deadline = Deadline.after(seconds)
        self._send_by = Deadline.after(seconds_to_send(seconds))
        self._paused_until = Deadline.after(0)
        self._waiting = deque(requests)
        self._running = 0
        self._at_once = MOST_AT_ONCE
        self._has_had_a_turn = False
        self._over_budget = deque[_Try]()
        self._refunds = 0  # those that no read in `_over_budget` has yet been tried again for
        self._ended = SimpleQueue[_Try]()
        self._tries: list[Report] = []
        self._outcomes: dict[str, Outcome] = {}

    def run(self) -> dict[str, Outcome]:
        while self._running or (self._waiting and self._send_by.remaining()):
            pause = min(self._paused_until.remaining(), self._send_by.remaining())
            if not pause:
                self._start_some()
            if pause or self._running:
                with suppress(Empty):
                    self._settle(self._ended.get(timeout=pause or None))
        for ended in self._over_budget:
            self._finish(ended)
        for url in self._waiting:
            self._outcomes[url] = _given_up(self._call, _out_of_time())
        self._call.report.budget_rests = _budget_rests(self._tries)
        return self._outcomes

    def _start_some(self) -> None:
        while self._waiting and self._running < self._at_once and self._send_by.remaining():
            self._running += 1
            in_background(partial(self._try, self._waiting.popleft()))

    def _try(self, url: str) -> None:
        part = self._call.part(READ, self._deadline.remaining())
        outcome: Outcome
        try:
            outcome = part.ask(READ, self._requests[url])
        except Exception as caught:  # noqa: BLE001 - a bug must be answered and logged too
            outcome = part.failed(caught)
        part.report.end()
        self._ended.put(_Try(url, part.report, outcome))

    def _settle(self, ended: _Try) -> None:
        self._running -= 1
        self._tries.append(ended.report)
        self._has_had_a_turn |= not isinstance(ended.outcome, Busy | RateLimited)
        if isinstance(ended.outcome, QuotaExceeded) and not ended.report.was_sent:
            self._over_budget.append(ended)
        else:
            self._refunds += not ended.report.is_billed
            self._finish_or_put_off(ended)
        # A user's budget counts as spent while reads hold it, though they may yet cost nothing.
        while self._refunds and self._over_budget:
            self._refunds -= 1
            self._waiting.appendleft(self._over_budget.popleft().url)

    def _finish_or_put_off(self, ended: _Try) -> None:
        pause = self._pause_before_another_try(ended)
        if pause is None:
            self._finish(ended)
            self._at_once = min(self._at_once + 1, MOST_AT_ONCE)
            return
        self._waiting.appendleft(ended.url)
        self._at_once = max(self._running, 1)
        self._paused_until = max(self._paused_until, Deadline.after(pause))
        # A wait under our own limits is not logged, but a provider's 429 is.
        if ended.report.was_sent:
            self._call.report.parts.append(ended.report)

    def _finish(self, ended: _Try) -> None:
        self._outcomes[ended.url] = ended.outcome
        self._call.report.parts.append(ended.report)

    def _pause_before_another_try(self, ended: _Try) -> float | None:
        """How long to wait, if the batch may have caused a refusal that will pass in time."""
        error = ended.outcome
        if not isinstance(error, Busy | RateLimited) or error.billed:
            return None
        if not (self._running or self._has_had_a_turn):
            return None
        wait = error.retry_after or 0
        if ended.report.was_sent:
            return wait if wait < self._send_by.remaining() else None
        # Our own waits are rounded up to whole seconds.
        return PAUSE_SECONDS if wait - 1 < self._send_by.remaining() else None


def _given_up(call: Call, error: SearchError) -> SearchError:
    """Log a read that was never tried."""
    part = call.part(READ, 0)
    part.report.end()
    call.report.parts.append(part.report)
    return part.failed(error)


def _out_of_time() -> Timeout:
    error = Timeout(
        "The deadline passed before this page's turn came. Ask for it again.",
        cause="batch: no turn in time",
    )
    error.blame = "tenant"
    return error


def _budget_rests(tries: Sequence[Report]) -> dict[str | None, int]:
    """What the first try to reach each budget found left of it, less all that was billed.

    The last try's figure would not do, since it counts others that were then refunded.
    """
    found: dict[str | None, int] = {}
    for each in tries:
        for owner, rest in each.budget_rests.items():
            found[owner] = max(found.get(owner, 0), rest + each.is_billed)
    billed = sum(each.is_billed for each in tries)
    return {owner: max(0, rest - billed) for owner, rest in found.items()}


@cache
def _give_back_large_blocks() -> None:
    """From now on, have glibc return each large block to the system as soon as it is freed.

    Left alone, it learns to keep blocks of up to 32 MiB, and does so for each thread apart. That
    takes an instance from about 100 MiB to 300 over a few batches of large pages.
    """
    with suppress(ImportError, AttributeError, OSError, TypeError):  # It may not be glibc.
        import ctypes  # Only a batch pays for this import.

        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
