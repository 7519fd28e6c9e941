"""Remembers which URLs a model was shown, so that it can read those and no others.

A model that could write a URL of its own could write anything that it knows into one.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from threading import Lock
from weakref import WeakKeyDictionary

from websearch._tool.links import page_of

MAX_BYTES = 16 * 2**20
MAX_BYTES_EACH = 4 * 2**20  # about 7,000 URLs of 80 characters
_ENTRY_BYTES = 200  # what Python spends on an entry beside its characters


@dataclass
class _Urls:
    """One caller's URLs, oldest first. Each is kept under itself, and under its `page_of`."""

    by_name: OrderedDict[str, str] = field(default_factory=OrderedDict)
    size: int = 3 * _ENTRY_BYTES

    def put(self, name: str, url: str) -> None:
        if (old := self.by_name.pop(name, None)) is not None:
            self.size -= _ENTRY_BYTES + len(old)
        self.by_name[name] = url
        self.size += _ENTRY_BYTES + len(url)
        while self.size > MAX_BYTES_EACH:
            self.size -= _ENTRY_BYTES + len(self.by_name.popitem(last=False)[1])


class ShownUrls:
    """The URLs of each caller. Threads may share it.

    A caller that is over its share loses its own oldest URLs. When the whole is full, the caller
    that has been idle the longest loses all of its own.
    """

    def __init__(self) -> None:
        self._callers = OrderedDict[Hashable, _Urls]()  # the longest idle first
        self._size = 0
        self._lock = Lock()

    def add(self, caller: Hashable, urls: Iterable[str]) -> None:
        """Remember readable URLs."""
        with self._lock:
            if kept := self._callers.pop(caller, None):
                self._size -= kept.size
            kept = self._callers[caller] = kept or _Urls()
            for url in urls:
                kept.put(url, url)
                kept.put(page_of(url), url)
            self._size += kept.size
            while self._size > MAX_BYTES:
                self._size -= self._callers.popitem(last=False)[1].size

    def find(self, caller: Hashable, url: str) -> str | None:
        """The same page's URL as it was shown, if it was.

        That is the one to send. The scheme and the fragment are not compared, so the model's own
        could carry data.
        """
        with self._lock:
            kept = self._callers.get(caller)
            if kept is None:
                return None
            self._callers.move_to_end(caller)
            return kept.by_name.get(url) or kept.by_name.get(page_of(url))


@dataclass(frozen=True)
class Memory:
    """What the tools on one client share.

    What the program vouched for is kept apart, so that no page's links can push it out.
    """

    found: ShownUrls = field(default_factory=ShownUrls)
    vouched: ShownUrls = field(default_factory=ShownUrls)


_memories = WeakKeyDictionary[object, Memory]()


def memory_of(client: object) -> Memory:
    """A client's memory, which ends with it."""
    return _memories.setdefault(client, Memory())
