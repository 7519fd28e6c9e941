"""Finds the URLs that a text shows, each in the one spelling that a read would send.

Where the end of a URL is unclear, as before a full stop, both readings are given. Each comes from
the text alone, so one too many carries nothing of the model's.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urljoin

from websearch._contract.reading import public_url

# A URL's brackets come in pairs, so a lone one belongs to the sentence or to the Markdown.
_BRACKETED = r"\([^\s()]*+\)|\[[^\s\[\]]*+\]"
_PUNCTUATION = "\xab\xbb\u2014\u2018-\u201f\u2026\u3001\u3002\u3008-\u3011\uff01\uff08\uff09\uff0c"
_REST = rf"""(?:(?![,;]https?://)[^\s<>"`|()\[\]{_PUNCTUATION}\uff1a\uff1b\uff1f]|{_BRACKETED})"""
_WHOLE_URL = re.compile(rf"(?i)https?://{_REST}++")
# People leave the scheme out. Neither half of an email address is a site.
_TYPED_URL = re.compile(
    rf"(?i)https?://{_REST}++|(?<![a-z0-9_.@/-])[a-z0-9-]++(?:\.[a-z0-9-]++)++(?!@)"
    rf"(?:[:/?#]{_REST}*+)?"
)
# Where a link leads, which may be relative: in Markdown's two forms, and in HTML.
_TARGET = re.compile(
    r"\]\( *+<([^<>\n]++)>"
    r"|\]\( *+((?:\\.|[^\s()]|\([^\s()]*+\))++)"
    r"|^ {0,3}\[[^\[\]\n]++\]: *+<?([^\s<>]++)"
    r"""|\bhref=(?:"([^"<>]++)"|'([^'<>]++)')""",
    re.MULTILINE,
)


def typed_urls(text: str) -> list[str]:
    """The URLs in what a person wrote, with or without their schemes."""
    return readable(_readings(_TYPED_URL, text))


def page_links(text: str, page_url: str) -> list[str]:
    """Where a page's text links to."""
    targets = []
    for link in _TARGET.finditer(text):
        target = next(filter(None, link.groups()))
        for spelling in dict.fromkeys((target, _unescaped(target))):
            with suppress(ValueError):
                targets.append(urljoin(page_url, spelling))
    return readable([*_readings(_WHOLE_URL, text), *targets])


def readable(urls: Iterable[str]) -> list[str]:
    """Those of the URLs that can be read, as a read would send them."""
    found = []
    for url in dict.fromkeys(urls):
        with suppress(ValueError):
            found.append(public_url(url))
    return found


def page_of(url: str) -> str:
    """What makes a readable URL the same as another: its host, port, path and query."""
    return url.partition("://")[2].partition("#")[0]


def _readings(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    for url in pattern.findall(text):
        yield url
        yield _unescaped(url).rstrip(".,;:!?'*_~")


def _unescaped(url: str) -> str:
    return re.sub(r"\\(\W|_)", r"\1", url).replace("&amp;", "&")
