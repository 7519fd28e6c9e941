"""What is known about one search. The service fills it in, and the log line is made from it."""

import time
from dataclasses import dataclass, field
from typing import Literal

from websearch._contract.answer import Answer
from websearch._contract.errors import SearchError
from websearch._contract.request import TimedRequest
from websearch._net.endpoint import Progress

Operation = Literal["search"]


@dataclass
class Report:
    """The facts of one search, each of which is empty until the search gets that far."""

    provider: str
    request_id: str | None
    operation: Operation | None = None  # A call with none is not counted as a search.
    tenant: str = ""
    request: TimedRequest | None = None
    stale_key: bool = False
    progress: Progress = field(default_factory=Progress)
    hits: int | None = None
    broken_rules: list[str] = field(default_factory=list)
    answer: Answer | None = None
    error: SearchError | None = None
    release_failure: str | None = None
    # Each phase that has begun, with when it did on the monotonic clock.
    _phases: dict[str, float] = field(default_factory=dict)

    def begin(self, phase: str) -> None:
        """End the phase that is under way, and begin the next."""
        self._phases[phase] = time.monotonic()

    def seconds_by_phase(self) -> dict[str, float]:
        """How long each phase took. The last one is taken to end now."""
        starts = list(self._phases.values())
        ends = [*starts[1:], time.monotonic()]
        return {
            phase: end - start for phase, start, end in zip(self._phases, starts, ends, strict=True)
        }
