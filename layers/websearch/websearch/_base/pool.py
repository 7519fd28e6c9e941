"""Keeps idle connections for reuse, and lets go of each one that has been idle for too long.

urllib3's own pool, which botocore uses too, knows no idle time. A connection that was dropped while
a Lambda was frozen looks alive to it, and a request on that connection waits for ever.
"""

import os
import time
from collections.abc import Callable
from threading import Lock
from typing import Generic, Protocol, TypeVar

MAX_IDLE_SECONDS = 45  # Load balancers commonly drop a connection after 60.


class _Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=_Closable)


class Pool(Generic[T]):
    """Idle connections. Threads may share it, and each connection has one user at a time."""

    def __init__(self, wall_clock: Callable[[], float] = time.time) -> None:
        self._wall_clock = wall_clock  # The monotonic clock may stop while a Lambda is frozen.
        self._idle: list[tuple[T, float]] = []  # each with when its last use began
        self._lock = Lock()
        self._process = os.getpid()

    def take(self) -> T | None:
        """The connection that was used last, if any is fresh enough."""
        stale_before = self._wall_clock() - MAX_IDLE_SECONDS
        with self._lock:
            if self._process != os.getpid():
                # After a fork these are shared, and one process could read another's answer.
                self._process, self._idle = os.getpid(), []
            for connection, used_at in self._idle:
                if used_at <= stale_before:
                    connection.close()
            self._idle = [entry for entry in self._idle if entry[1] > stale_before]
            return self._idle.pop()[0] if self._idle else None

    def put(self, connection: T, used_at: float) -> None:
        """Keep a connection for the next user.

        `used_at` is when its last use began. When that use ended says too little, because the
        Lambda may have been frozen in the middle of it.
        """
        with self._lock:
            self._idle.append((connection, used_at))

    def close(self) -> None:
        """Close every idle connection."""
        while connection := self.take():
            connection.close()
