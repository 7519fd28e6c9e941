"""Makes an answer fit `max_bytes`, by giving up its least valuable parts first.

Text goes before results do, because a result that is dropped is on no later page. The exception is
a search for passages, which is of no use without some. Every size here is in bytes of JSON, as the
caller receives it.
"""

import json
import re

import pydantic_core
from pydantic import BaseModel

from websearch._contract.answer import Answer, Result, to_json
from websearch._contract.request import MAX_COUNT

_MIN_TITLE_CHARS = 32
_MIN_PASSAGE_BYTES = 1024  # Descriptions, and then results, give way to leave passages this much.


def fit(answer: Answer, max_bytes: int) -> None:
    """Shorten the answer in place until it fits, and set `truncated` if that took any cut."""
    # Compact JSON is far quicker to write, and the spaces that it lacks cannot double it.
    if 2 * len(pydantic_core.to_json(answer)) <= max_bytes:
        return
    excess = _model_size(answer) - max_bytes
    if excess <= 0:
        return
    # Each step is told how many bytes are too many, and frees that much if it can.
    for give_up in (
        _drop_snippets,
        _drop_results_that_crowd_out_passages,
        _shorten_passages,
        _drop_stories,
        _drop_results_that_cannot_fit,
        _shorten_descriptions,
        _shorten_the_rest,
    ):
        give_up(answer, excess)
        excess = _model_size(answer) - max_bytes
        if excess <= 0:
            break
    answer.truncated = True


def _drop_snippets(answer: Answer, excess: int) -> None:
    """Drop the last snippet of each result in turn, from the last result to the first."""
    results = [r for r in (*answer.results, *(answer.news or ())) if r.extra_snippets]
    while excess > 0 and any(result.extra_snippets for result in results):
        for result in reversed(results):
            if excess > 0 and result.extra_snippets:
                excess -= size(result.extra_snippets.pop()) + SEPARATOR
                if not result.extra_snippets:
                    result.extra_snippets = None
                    excess -= len(', "extra_snippets": ')


def _drop_results_that_crowd_out_passages(answer: Answer, excess: int) -> None:
    """Drop results from the end while their titles and URLs leave passages too little room."""
    results = answer.results
    while any(result.passages for result in results[:-1]):
        room = _passages_size(results) + _descriptions_size(results) - excess
        if room >= _MIN_PASSAGE_BYTES or room >= _usable_passages_size(results):
            break
        excess -= _model_size(results.pop()) + SEPARATOR
        answer.omitted += 1
    answer.count = len(results)


def _shorten_passages(answer: Answer, excess: int) -> None:
    """Share the room evenly among the results, so that a long one cannot crowd out the others."""
    results = [result for result in reversed(answer.results) if result.passages]
    descriptions = _descriptions_size(answer.results)
    room = _passages_size(results) + descriptions - excess
    # Descriptions keep a quarter of what can be spared. A later step cuts them to what is left.
    room -= min(descriptions, max(room - _MIN_PASSAGE_BYTES, 0) // 4)
    even_share = room // max(len(results), 1)
    # Those that can use the least of a share go first, and leave what is over to the others. If no
    # share is of any use, the room thus goes to the results that rank highest.
    results.sort(key=lambda result: size(passages_within(result.passages or [], even_share)))
    for done, result in enumerate(results):
        share = room // (len(results) - done)
        result.passages = passages_within(result.passages or [], share) or None
        if result.passages:
            room -= size(result.passages)
        else:
            room += len(', "passages": ')


def _drop_stories(answer: Answer, excess: int) -> None:
    while excess > 0 and answer.news:
        excess -= _model_size(answer.news.pop()) + SEPARATOR
    answer.news = answer.news or None


def _drop_results_that_cannot_fit(answer: Answer, excess: int) -> None:
    """Drop results from the end, but only those that would not fit with no descriptions at all.

    The first result stays, so that size never looks like "no results".
    """
    excess -= _descriptions_size(answer.results)
    if excess > 0:
        excess += len(f', "omitted": {MAX_COUNT}')
    while excess > 0 and len(answer.results) > 1:
        dropped = answer.results.pop()
        dropped.description = ""
        excess -= _model_size(dropped) + SEPARATOR
        answer.omitted += 1
    answer.count = len(answer.results)


def _shorten_descriptions(answer: Answer, excess: int) -> None:
    """Cut the longest descriptions down to one length, and leave shorter ones whole."""
    results = sorted(answer.results, key=lambda result: size(result.description))
    room = sum(size(result.description) for result in results) - excess
    for done, result in enumerate(results):
        share = room // (len(results) - done)
        result.description = start_within(result.description, share)
        room -= size(result.description)


def _shorten_the_rest(answer: Answer, excess: int) -> None:
    """Make room for one very long URL beside a very long query. The URL is never cut."""

    def shortened(text: str, keep: int = 0) -> str:
        nonlocal excess
        if excess <= 0:
            return text
        shorter = max(start_within(text, size(text) - excess), text[:keep], key=len)
        excess -= size(text) - size(shorter)
        return shorter

    for result in answer.results:
        result.age = shortened(result.age or "") or None
        result.title = shortened(result.title, keep=_MIN_TITLE_CHARS)
    answer.corrected_query = shortened(answer.corrected_query or "") or None
    answer.query = shortened(answer.query, keep=1)


def _descriptions_size(results: list[Result]) -> int:
    return sum(size(result.description) - size("") for result in results)


def _passages_size(results: list[Result]) -> int:
    return sum(size(result.passages) for result in results if result.passages)


def _usable_passages_size(results: list[Result]) -> int:
    """What passages would take if each page had the least room. A large table would take none."""
    usable = (passages_within(result.passages or [], _MIN_PASSAGE_BYTES) for result in results)
    return sum(size(passages) for passages in usable if passages)


def _model_size(model: BaseModel) -> int:
    return size(model.model_dump())


SEPARATOR = len(", ")  # the bytes between two items of a list, whose brackets also take two

_MIN_FRAGMENT_CHARS = 200  # Less than this of a sentence would tell a reader nothing.
_MAX_SENTENCE_CHARS = 600  # Text that runs longer without a break has none worth waiting for.
FULL_STOPS = "\u3002\uff01\uff1f\u0964\u0965\u061f\u06d4"  # of Chinese, Hindi, Arabic and Urdu
_UP_TO_THE_LAST_BREAK = re.compile(rf""".*(?:\n|[.!?]["')\]]?\s|[{FULL_STOPS}])""", re.DOTALL)


def size(value: object) -> int:
    """The bytes that a value takes in the JSON that the caller receives."""
    # Compact JSON is several times quicker to write, and differs only by its spaces.
    return len(pydantic_core.to_json(value)) + _spaces(value)


def _spaces(value: object) -> int:
    """How many spaces the caller's JSON has after its commas and colons."""
    if isinstance(value, dict) and value:
        return 2 * len(value) - 1 + sum(map(_spaces, value.values()))
    if isinstance(value, list) and value:
        return len(value) - 1 + sum(map(_spaces, value))
    return 0


def longest_start(text: str, room: int) -> str:
    """The longest start of the text that takes at most `room` bytes, its quotes included."""
    # The JSON is cut where its last quote must go, and the parser drops any half of a character.
    cut = to_json(text[: max(room, 0)]).encode()[: max(room - len('"'), 1)]
    start: str = pydantic_core.from_json(cut, allow_partial="trailing-strings", cache_strings=False)
    return start


def start_within(text: str, room: int) -> str:
    """The same as `longest_start`, with no space at its end."""
    return longest_start(text, room).rstrip()


def passages_within(passages: list[str], room: int) -> list[str]:
    """The first passages that fit `room` as a list, of which the last may be cut short."""
    kept: list[str] = []
    for passage in passages:
        needed = size(passage) + SEPARATOR
        if needed <= room:
            kept.append(passage)
            room -= needed
        elif not _is_json(passage):  # Half of a JSON table is of no use, so that is left out.
            start = start_within(passage, room - SEPARATOR)
            whole_sentences = _up_to_the_last_break(start, passage)
            unbroken = len(start) - len(whole_sentences)
            has_nothing_else = not kept and not whole_sentences
            if unbroken > (_MIN_FRAGMENT_CHARS if has_nothing_else else _MAX_SENTENCE_CHARS):
                kept.append(start)  # A page with one endless line still gets its share.
            elif whole_sentences:
                kept.append(whole_sentences)
            break
    return kept


def _up_to_the_last_break(start: str, whole: str) -> str:
    """Shorten the start of a text so that it ends where a line or a sentence does."""
    # The character after the start shows whether the start itself ends at a break.
    following = whole[len(start) : len(start) + 1]
    match = _UP_TO_THE_LAST_BREAK.match(start + following if following.isspace() else start)
    return match[0].rstrip() if match else ""


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
