"""A cache that is bounded in age and in size."""

import time
from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

MAX_ENTRIES = 16384

T = TypeVar("T")


class _Entry(NamedTuple, Generic[T]):
    value: T
    expires: float


class Cache(Generic[T]):
    """Keeps each value for a fixed time. When it is full, the oldest value goes first."""

    def __init__(
        self, seconds: float, wall_clock: Callable[[], float] = time.time, size: int = MAX_ENTRIES
    ) -> None:
        self._seconds = seconds
        self._wall_clock = wall_clock  # The monotonic clock may stop while a Lambda is frozen.
        self._size = size
        self._entries: OrderedDict[str, _Entry[T]] = OrderedDict()  # oldest first
        self._lock = Lock()

    def get(self, name: str) -> T | None:
        """The value under this name, unless there is none or it has expired."""
        entry = self._entries.get(name)
        return entry.value if entry and self._wall_clock() < entry.expires else None

    def now(self) -> float:
        """The time by the cache's clock, to note before a read begins."""
        return self._wall_clock()

    def put(self, name: str, value: T, read_at: float | None = None) -> None:
        """Keep a value, and let go of those that have expired or no longer fit.

        Its age counts from `read_at`, when its read began. Lambda may freeze a read for hours, so
        a value that has only just arrived can be old, and older than the one that is kept.
        """
        now = self._wall_clock()
        expires = (now if read_at is None else read_at) + self._seconds
        with self._lock:
            kept = self._entries.get(name)
            if expires <= now or (kept and read_at is not None and kept.expires > expires):
                return
            self._entries[name] = _Entry(value, expires)
            self._entries.move_to_end(name)
            while len(self._entries) > self._size or self._oldest().expires <= now:
                self._entries.popitem(last=False)

    def drop(self, name: str) -> None:
        """Forget the value under this name, if there is one."""
        with self._lock:
            self._entries.pop(name, None)

    def _oldest(self) -> _Entry[T]:
        return next(iter(self._entries.values()))
