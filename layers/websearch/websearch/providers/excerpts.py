"""Makes a description or passages from the Markdown that some providers quote from a page."""

import re

from websearch._contract.request import Request
from websearch.providers.interface import Hit

MAX_DESCRIPTION_CHARS = 300  # about as long as a search engine's own
_MAX_MARKDOWN_CHARS = 2000  # More is not read for a description, which bounds the work on it.

# A line of three dots stands where text was left out.
GAP_LINE = "\n...\n"

# Each pattern is replaced by its group, if it has one. They spare `**kwargs`, `2**8` and `C#`.
_MARKUP = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"!\[[^\[\]]*+\]\((?:[^()\s]|\([^()\s]*+\))*+(?: \"[^\"]*+\")?\)()",  # an image
        r"(?<!\w)\[([^\[\]]*+)\]\((?:[^()\s]|\([^()\s]*+\))*+(?: \"[^\"]*+\")?\)",  # a link
        r"^ *+```[\w+-]*+$|```()",  # a code fence
        r"`([^`\n]++)`",  # code within a line
        r"^[ |:]*+[-=*_]{3}[ |:=*_-]*+$()",  # a rule, or the line under a table's head
        r"^ *+(?:#{1,6}|[-*+>]) ()",  # a heading, a bullet or a quotation
        r"(?:(?<= )#{2,6}|(?<=\. )#) ()",  # a heading that has lost its line break
        r"(?<![\w*])\*{1,3}(?=\w)([^*\n]++)(?<![\s(])\*{1,3}(?![\w*])",  # emphasis
    )
]


def with_excerpts(request: Request, hit: Hit, texts: list[object], gap: str) -> Hit:
    """Give a hit the passages in these texts, which `gap` separates, or else a description.

    A hit with passages gets no description, which would spend `max_bytes` on the same words twice.
    """
    parts = [part for text in texts if isinstance(text, str) for part in text.split(gap)]
    passages = [part.strip("\n") for part in parts if part.strip()]
    if request.kind == "passages":
        return hit._replace(passages=passages)
    return hit._replace(description=_shortened(_without_markup("\n…\n".join(passages))))


def _without_markup(markdown: str) -> str:
    text = markdown[:_MAX_MARKDOWN_CHARS]
    for pattern in _MARKUP:
        text = pattern.sub(r"\1", text)
    return " ".join(text.split())


def _shortened(text: str) -> str:
    """Cut after a sentence if that keeps half of the room, or else after a word, or anywhere."""
    if len(text) <= MAX_DESCRIPTION_CHARS:
        return text
    start, half = text[:MAX_DESCRIPTION_CHARS], MAX_DESCRIPTION_CHARS // 2
    if (stop := start.rfind(". ", half)) != -1:
        return start[: stop + 1]
    return start[: start.rfind(" ", half)].rstrip(" …") + "…"  # -1 leaves room for the mark too
