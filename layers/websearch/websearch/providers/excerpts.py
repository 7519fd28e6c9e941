"""Makes a description or passages from the Markdown that some providers quote from a page."""

import re
from string import punctuation
from typing import Any

from websearch._contract.binary import is_binary, without_data_uris
from websearch._contract.request import Request
from websearch._contract.text import without_hidden
from websearch.providers.interface import Hit

MAX_DESCRIPTION_CHARS = 300  # about as long as a search engine's own
_MAX_MARKDOWN_CHARS = 2000  # More is not read for a description, which bounds the work on it.

# A line of three dots stands where text was left out.
GAP_LINE = "\n...\n"

# Punctuation that is meant literally is hidden from the patterns for markup, by moving it among the
# lone surrogates. Cleaned text has none of its own.
_HIDE = {ord(mark): 0xD800 + ord(mark) for mark in punctuation}
_SHOW = {hidden: mark for mark, hidden in _HIDE.items()}
_HIDDEN = re.compile(r"[\ud800-\ud87f]+")

_CODE = re.compile(
    r"\\[\\`]"  # An escaped backtick opens no code.
    r"|^ *+(?P<fence>```++|~~~++)[\w+-]*+\n(?P<block>(?s:.*?))(?:(?P=fence)|^(?=…$)|\Z)"
    r"|(?<!`)(?P<ticks>`++)(?P<span>.+?)(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
# A word's backslashes are its own if one of them could not be an escape, as in `src\lib\_a`, or if
# it starts as a Windows path does. Such a path may go on through names like `Program Files (x86)`.
_PATH = re.compile(
    r"""(?<![^\s("'\[*])(?:[A-Za-z]:|%\w++%|\.\.?|~)\\(?!\\)\S*+(?: [A-Z(]\S*+)*+"""
    r"|(?<!\S)(?:[^\s\\]|\\[\W_])*+\\[^\W_]\S*+"
)
_ESCAPE = re.compile(rf"\\([{re.escape(punctuation)}\n])")

_TARGET = r'\((?:[^()\s]|\([^()\s]*+\))*+(?: "[^"]*+")?\)'  # a URL, and perhaps a title

# Each pattern is replaced by its group, if it has one. They spare `**kwargs`, `2**8` and `C#`.
# One that starts with a fixed character is found much sooner, so each looks behind only after that.
_MARKUP = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"!\[[^\[\]]*+\]{_TARGET}()",  # an image
        rf"\[(?<!\w\[)([^\[\]]*+)\]{_TARGET}",  # a link
        r"^ *+```[\w+-]*+$()",  # a code fence that has lost its partner
        r"```()",  # or its line
        r"^[ |:]*+[-=*_]{3}[ |:=*_-]*+$()",  # a rule, or the line under a table's head
        r"^ *+(?:#{1,6}|[-*+>]) ()",  # a heading, a bullet or a quotation
        r"#(?:(?<= #)#{1,5}|(?<=\. #)) ()",  # a heading that has lost its line break
        r"\*(?<![\w*]\*)\*{0,2}(?=[\w\ud800-\ud87f])"  # emphasis
        r"([^*\n]++)(?<![\s(])\*{1,3}(?![\w*])",
    )
]


def quoting(
    request: Request, result: dict[str, Any], texts: list[Any], date: object, gap: str = GAP_LINE
) -> Hit:
    """A result as a hit, with the passages that `gap` separates in its texts, or a description.

    A hit with passages gets no description, which would spend `max_bytes` on the same words twice.
    """
    readable = [text for text in texts if isinstance(text, str) and not is_binary(text)]
    parts = [part for text in readable for part in text.split(gap)]
    passages = [part.strip("\n") for part in parts if part.strip()]
    title, url = result.get("title"), result.get("url")
    if request.kind == "passages":
        return Hit(title, url, page_date=date, passages=passages)
    return Hit(title, url, _shortened(_without_markup("\n…\n".join(passages))), date)


def _without_markup(markdown: str) -> str:
    start = without_data_uris(markdown)[:_MAX_MARKDOWN_CHARS]  # One image could fill all of it.
    text = "\n".join(without_hidden(start).splitlines())
    if "`" in text or "~~~" in text:
        text = _CODE.sub(_code_as_text, text)
    if "\\" in text:
        text = _PATH.sub(lambda path: path[0].replace("\\", "\\".translate(_HIDE)), text)
        text = _ESCAPE.sub(lambda escape: escape[1].translate(_HIDE), text)
    for pattern in _MARKUP:
        text = pattern.sub(r"\1", text)
    return " ".join(_HIDDEN.sub(lambda hidden: hidden[0].translate(_SHOW), text).split())


def _code_as_text(match: re.Match[str]) -> str:
    code = match["block"] if match["fence"] else match["span"]
    return match[0] if code is None else code.translate(_HIDE)


def _shortened(text: str) -> str:
    """Cut after a sentence if that keeps half of the room, or else after a word, or anywhere."""
    if len(text) <= MAX_DESCRIPTION_CHARS:
        return text
    start, half = text[:MAX_DESCRIPTION_CHARS], MAX_DESCRIPTION_CHARS // 2
    if (stop := start.rfind(". ", half)) != -1:
        return start[: stop + 1]
    return start[: start.rfind(" ", half)].rstrip(" …") + "…"  # -1 leaves room for the mark too
