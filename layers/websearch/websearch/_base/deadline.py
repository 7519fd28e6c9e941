"""One deadline for a whole search."""

import time
from typing import NamedTuple, Self

from websearch._contract.errors import Timeout


class Deadline(NamedTuple):
    """A moment on the monotonic clock by which something must be done."""

    at: float

    @classmethod
    def after(cls, seconds: float) -> Self:
        """The deadline this many seconds from now."""
        return cls(time.monotonic() + seconds)

    def remaining(self) -> float:
        """Seconds until the deadline, and 0 once it has passed."""
        return max(0.0, self.at - time.monotonic())

    def remaining_or_raise(self) -> float:
        """Seconds until the deadline, or `Timeout`. To a socket, 0 would mean "never block"."""
        seconds = self.remaining()
        if not seconds:
            raise Timeout
        return seconds
