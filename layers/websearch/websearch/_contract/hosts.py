"""Hosts in one spelling, the one a browser would dial, so that filters compare like with like."""

import re
from collections.abc import Collection
from urllib.parse import quote

from pydantic_core import Url

from websearch._contract.text import plain, without_hidden

MAX_HOST_CHARS = 253  # the longest name in DNS

# Parsers disagree on credentials, backslashes and extra slashes, so a URL with any is refused.
_URL = re.compile(r"(?ai:https?)://[^/?#@\\ ]+(?:[/?#][^\\ ]*)?")
_TYPED_DOMAIN = re.compile(r"(?:https?://)?(?P<dot>\*?\.)?(?P<name>[^/:?#%]*[^/:?#%.])\.?/?")
# Nothing outside this alphabet may reach a provider's filter rules.
_DOMAIN = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")


class BadDomain(ValueError):
    """Text is not a domain. The message says why, and never repeats the text."""


def host_of(url: str) -> str | None:
    """The host of a usable http(s) URL: lower case, ASCII, without port or final dot."""
    if not _URL.fullmatch(url) or plain(url) != url:
        return None
    try:
        host = (Url(url).host or "").rstrip(".").strip("[]")
    except ValueError:
        return None
    return host if 0 < len(host) <= MAX_HOST_CHARS else None


def escaped(url: str) -> str:
    """The same URL, with its spaces and hidden characters percent-encoded as a browser sends them.

    They are part of the address, so cleaning them away would name another page. ASCII's controls
    and lone surrogates are in no real URL. They stay, and `host_of` refuses them.
    """
    url = url.strip(" \t\r\n")
    if " " not in url and plain(url) == url:
        return url
    return re.sub(r"[^\x00-\x1f!-\x7f\ud800-\udfff]", _escaped_if_unseen, url)


def _escaped_if_unseen(character: re.Match[str]) -> str:
    return character[0] if without_hidden(character[0]).strip() else quote(character[0])


def domain(text: str, *, single_word: bool = False) -> str:
    """Read a domain as people write it: `https://Example.com/`, `*.example.com` or `.gov`.

    A single word such as `wikipedia` would match no result, so it must be written as a suffix,
    with a dot in front, unless `single_word` allows it.
    """
    typed = len(text) < 2 * MAX_HOST_CHARS and _TYPED_DOMAIN.fullmatch(plain(text).lower())
    if not typed or not (host := host_of(f"http://{typed['name']}")) or not _DOMAIN.fullmatch(host):
        raise BadDomain("An entry is not a host name.")
    if host.startswith("-"):
        raise BadDomain("An entry starts with a minus. To leave a site out, use exclude_domains.")
    # A browser reads 1.2.3 as the address 1.2.0.3, which is never what a filter means.
    if host.replace(".", "").isdigit() and host != typed["name"]:
        raise BadDomain("An entry is a number that is not a whole IP address.")
    if "." not in host and not typed["dot"] and not single_word:
        raise BadDomain(
            "An entry is a single word. Write a whole name such as wikipedia.org, or a suffix "
            "such as .gov. To search all sites, leave the filter out."
        )
    return host


def as_written(host: str) -> str:
    """Spell a domain so that `domain` reads it back: a suffix such as `gov` regains its dot."""
    return host if "." in host else f".{host}"


def within(host: str, domains: Collection[str]) -> bool:
    """Whether the host is one of the domains, or a subdomain of one."""
    while host and domains:
        if host in domains:
            return True
        host = host.partition(".")[2]
    return False


def origin(url: str) -> str:
    """The origin of a web page, spelt as a browser sends it in the `Origin` header."""
    if not host_of(url) or "*" in url:
        raise ValueError("not an origin")
    parsed = Url(url)
    if parsed.path != "/" or parsed.query or parsed.fragment:
        raise ValueError("not an origin")
    return str(parsed).removesuffix("/")
