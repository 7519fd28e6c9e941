"""Runs work on another thread, so that the caller can overlap it or stop waiting for it.

`ThreadPoolExecutor` would not do. It waits for its threads when the process exits, so one stalled
DNS lookup would hold up a command, and it queues new work behind stalled work.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

MAX_IDLE_THREADS = 16

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

_idle: list[_Inbox] = []  # the inbox of each thread that is waiting for work

if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=_idle.clear)  # Threads do not survive a fork.


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start the work at once, on an idle thread if there is one."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        Thread(target=_serve, args=(inbox,), name="websearch", daemon=True).start()
    inbox.put((work, future))
    return future


def right_now(work: Callable[[], T]) -> Future[T]:
    """Do the work on this thread, and keep its result or its error for whoever asks later."""
    future: Future[T] = Future()
    _run(work, future)
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        _run(*inbox.get())
        if len(_idle) >= MAX_IDLE_THREADS:
            return
        _idle.append(inbox)


def _run(work: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:  # noqa: BLE001 - future.result() raises it again
        future.set_exception(error)
