"""Keeps secrets out of the libraries' logs, and leaves the application's other logging alone.

At DEBUG, botocore logs every request and reply whole. urllib3 logs a reply's malformed headers even
as a warning, and a server can echo a key in them.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_muted = ContextVar("muted", default=False)


@contextmanager
def muted(loggers: Iterable[str]) -> Iterator[None]:
    """Drop what these loggers write from this thread, until the block ends."""
    for name in loggers:
        logging.getLogger(name).addFilter(_is_audible)  # Adding it again changes nothing.
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def loggers_of(*libraries: str) -> list[str]:
    """The names of these libraries' loggers. A filter on a logger does not cover its children."""
    names = list(logging.root.manager.loggerDict)
    return [name for name in names if name.partition(".")[0] in libraries]


def _is_audible(_: logging.LogRecord) -> bool:
    return not _muted.get()
