"""A tool's output as search results, which are the blocks that Claude can cite.

They are made from what the model would read as JSON, so they show it nothing more. If one block of
a tool's result is a search result, all must be. So the fields that are not a page's own words, such
as `age`, `suspicious` and `next_start`, go inside a result, as a line of JSON.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from websearch._tool.specs import as_text

Block = dict[str, Any]

_BLOCK_BYTES = len('{"type":"text","text":""},')
_MAX_EXCESS = 1.2  # how far the blocks' own syntax may take them past max_bytes
_JOINED_CHARS = 160  # A block of this length is long enough to keep within that.


class Source(NamedTuple):
    """One page. Each of its texts is the least that can be cited, and none is blank."""

    url: str
    title: str
    texts: list[str]

    def anthropic(self) -> Block:
        """The block in Anthropic's Messages."""
        content = [{"type": "text", "text": text} for text in self.texts]
        return {"type": "search_result", **self._with(content)}

    def bedrock(self) -> Block:
        """The block in Bedrock's Converse."""
        return {"searchResult": self._with([{"text": text} for text in self.texts])}

    def _with(self, content: list[Block]) -> Block:
        cited = {"source": self.url, "title": self.title, "content": content}
        return cited | {"citations": {"enabled": True}}


def sources(output: Mapping[str, Any], max_bytes: int, *, is_corrected: bool) -> list[Source]:
    """The pages in the output of a search or a read.

    The query is given only if it `is_corrected`. The model's own words are not a page's to cite.
    """
    pages = [*output["results"], *output.get("news", ())] if "results" in output else [output]
    texts = [_texts(page) for page in pages]
    size = len(as_text(output).encode()) + _BLOCK_BYTES * sum(map(len, texts))
    if size > max_bytes * _MAX_EXCESS:
        texts = [list(_joined(each)) for each in texts]

    found = []
    for page, own_words in zip(pages, texts, strict=True):
        title = page["title"].strip() or page["url"]
        marks = _note(page, "age", "suspicious")
        found.append(Source(page["url"], title, marks + (own_words or [title])))
    if found:
        names = ["query"] if is_corrected else []
        names += "more", "truncated", "omitted", "next_start", "provider", "ignored"
        found[-1].texts.extend(_note(output, *names))
    return found


def _texts(page: Mapping[str, Any]) -> list[str]:
    """A result's description and excerpts, or the paragraphs of a page that was read."""
    if "text" in page:
        texts = re.split(r"\n\s*\n", page["text"].strip("\n"))
    else:
        texts = [page["description"], *page.get("extra_snippets", ()), *page.get("passages", ())]
    return [text for text in texts if text.strip()]


def _joined(texts: Sequence[str]) -> Iterator[str]:
    """The same texts, with each short one joined to the next."""
    block = ""
    for text in texts:
        block = f"{block}\n\n{text}" if block else text
        if len(block) >= _JOINED_CHARS:
            yield block
            block = ""
    if block:
        yield block


def _note(fields: Mapping[str, Any], *names: str) -> list[str]:
    """One text that holds the named fields, or none if they are all absent."""
    present = {name: fields[name] for name in names if name in fields}
    return [as_text(present)] if present else []
