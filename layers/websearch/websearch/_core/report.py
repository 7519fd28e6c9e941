"""What is known about one call. The service fills it in, and the log line is made from it."""

import time
from dataclasses import dataclass, field

from websearch._contract.answer import Answer
from websearch._contract.attempt import Attempt
from websearch._contract.errors import SearchError
from websearch._contract.reading import PageText, ReadRequest
from websearch._contract.request import TimedRequest


@dataclass
class Report:
    """The facts of one call, each of which is empty until the call gets that far."""

    provider: str  # the one that answered or failed, and until then the likeliest
    request_id: str | None
    operation: str | None = None  # A call with none is not counted as a search.
    tenant: str = ""
    user: str | None = None
    token_id: str | None = None
    request: TimedRequest | ReadRequest | None = None
    attempts: list[Attempt] = field(default_factory=list)
    decisive: Attempt | None = None  # the attempt whose outcome the caller gets
    down: set[str] = field(default_factory=set)  # the providers that were put last, as failing
    hits: int | None = None
    broken_rules: list[str] = field(default_factory=list)
    answer: Answer | PageText | None = None
    error: SearchError | None = None
    # What is left of each budget that binds the caller, by its user. The tenant's is under `None`.
    budget_rests: dict[str | None, int] = field(default_factory=dict)
    release_failure: str | None = None
    parts: list["Report"] = field(default_factory=list)  # the reads of a batch
    _ended: float | None = None
    # Each phase as it began, with the time on the monotonic clock.
    _phases: list[tuple[str, float]] = field(default_factory=list)

    @property
    def was_sent(self) -> bool:
        """Whether a request went to any provider."""
        return any(attempt.sent for attempt in self.attempts)

    @property
    def is_billed(self) -> bool:
        """Whether a provider may have billed the call."""
        return any(attempt.may_be_billed for attempt in self.attempts)

    def end(self) -> None:
        """Stop the clock, for a call whose log line is written later."""
        self._ended = time.monotonic()

    def begin(self, phase: str) -> None:
        """End the phase that is under way, and begin the next."""
        self._phases.append((phase, time.monotonic()))

    def seconds_by_phase(self) -> dict[str, float]:
        """How long each phase took, over all attempts. The last one may be under way."""
        ends = [start for _, start in self._phases[1:]] + [self._ended or time.monotonic()]
        seconds: dict[str, float] = {}
        for (phase, start), end in zip(self._phases, ends, strict=True):
            seconds[phase] = seconds.get(phase, 0) + end - start
        return seconds
