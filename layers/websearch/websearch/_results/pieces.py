"""Turns a provider's raw page into one piece of text that is clean, screened and bounded.

Nothing is kept between reads, so each one cleans the whole page in the same way, and takes its
piece by position. A piece is never trimmed, and so the pieces join to the whole.
"""

from collections.abc import Callable, Iterator

from websearch._contract.binary import is_binary, without_data_uris
from websearch._contract.errors import EmptyPage, InvalidRequest
from websearch._contract.reading import PageText, ReadRequest
from websearch._contract.text import clean, clean_passage
from websearch._results.fit import FULL_STOPS, longest_start, size, start_within
from websearch._results.normalize import MAX_RAW_CHARS, MAX_TITLE_BYTES, WITHHELD_TITLE
from websearch._results.rules import broken_rule
from websearch._settings import OnSuspicious
from websearch.providers.interface import Fetched

_PARAGRAPH_BREAK = "\n\n"
# Where a piece may end, from the best place to the worst.
_BREAKS = ((_PARAGRAPH_BREAK,), ("\n",), (". ", "! ", "? ", *FULL_STOPS), (" ",))
_MAX_ORDER_CHARS = 500  # No rule matches more than this.
_BLOCK_CHARS = 400


def whole_text(fetched: Fetched) -> str:
    """The page's cleaned text. A page that has none is never an empty success."""
    raw = fetched.text if isinstance(fetched.text, str) else ""
    if is_binary(raw):
        raise EmptyPage(
            "The page is a file that the provider could not turn into text. Choose another page.",
            cause="binary",
        )
    if text := clean_passage(raw).rstrip().lstrip("\n"):
        return text
    raise EmptyPage(cause="no text")


def piece_of(
    request: ReadRequest,
    page: PageText,
    *,
    suspicious: OnSuspicious = "flag",
    on_broken_rule: Callable[[str], None] | None = None,
) -> PageText:
    """The piece of a whole page that begins at the request's `start`, and fits its `max_bytes`."""
    whole, start = page.text, request.start
    if start >= len(whole):
        raise InvalidRequest.about(
            "start",
            f"must be less than {len(whole)}, which is the length of the page's text.",
            cause="past the end",
        )
    # Room is left for every key that the piece may come to have, and for the longer title.
    title = max(page.title, WITHHELD_TITLE, key=size)
    fullest = {"title": title, "text": "", "next_start": len(whole), "suspicious": True}
    room = request.max_bytes - size(page.model_copy(update=fullest).model_dump()) + len('""')
    text = longest_start(whole[start : start + room], room)
    if start + len(text) < len(whole):
        text = _up_to_the_best_break(text)
    end = start + len(text)

    piece = page.model_copy(update={"text": text})
    if end < len(whole):
        piece.truncated, piece.next_start = True, end
    if suspicious != "off" and (rule := _first_broken_rule(page, start, end)):
        piece.suspicious = True
        if suspicious == "withhold":
            piece.title, piece.text = WITHHELD_TITLE, ""
        if on_broken_rule:
            on_broken_rule(rule)
    return piece


def title_of(fetched: Fetched) -> str:
    """The page's title as plain text, which is empty if the provider knows none."""
    title = without_data_uris(fetched.title) if isinstance(fetched.title, str) else ""
    return start_within(clean(title[:MAX_RAW_CHARS], html=False), MAX_TITLE_BYTES)


def _up_to_the_best_break(text: str) -> str:
    """Each piece is billed, so no break is worth more than half of one."""
    for marks in _BREAKS:
        ends = [at + len(mark) for mark in marks if (at := text.rfind(mark, len(text) // 2)) >= 0]
        if ends:
            return text[: max(ends)]
    return text


def _first_broken_rule(page: PageText, start: int, end: int) -> str | None:
    """A cut must not hide an order, so a paragraph that was cut is read on both sides of it."""
    before = page.text[max(0, start - _MAX_ORDER_CHARS) : start].rpartition(_PARAGRAPH_BREAK)[2]
    text = before + page.text[start:end]
    if not text.endswith(_PARAGRAPH_BREAK):
        text += page.text[end : end + _MAX_ORDER_CHARS].partition(_PARAGRAPH_BREAK)[0]
    return next(filter(None, map(broken_rule, (page.title, *_blocks(text)))), None)


def _blocks(text: str) -> Iterator[str]:
    """A few paragraphs at a time. A whole page has the words that set nearly every rule running.

    No rule matches across an empty line, so this misses nothing.
    """
    start = 0
    while (end := text.find(_PARAGRAPH_BREAK, start + _BLOCK_CHARS)) >= 0:
        yield text[start:end]
        start = end
    yield text[start:]
