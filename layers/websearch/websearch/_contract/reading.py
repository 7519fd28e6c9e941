"""Reading a page: what a caller may ask for, which pages are allowed, and what comes back."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import Url

from websearch._contract import hosts, request, values
from websearch._contract.answer import optional
from websearch._contract.errors import InvalidRequest
from websearch._contract.request import Doc
from websearch._contract.restrictions import Restrictions, listed, restricted

DEFAULT_PAGE_BYTES = 32768
MAX_URL_CHARS = 2048
MAX_START = 999_999_999

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# No top-level domain starts with a digit, so this matches no address, however it is written.
_SITE = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")
# The suffixes that are reserved for private networks, or that are commonly used on them.
_PRIVATE_SUFFIXES = frozenset(
    {"localhost", "localdomain", "local", "internal", "intranet", "private"}
    | {"lan", "home", "corp", "arpa", "onion"}
)


# What comes along when a URL is copied out of a page or a file.
_PADDING = " \t\r\n\xa0\u3000\u200b\u200e\u200f\u202a\u202c\ufeff"
# Each pair is an opening mark and its closing one. No URL starts with one of these.
_WRAPPERS = (
    *("``", '""', "''", "<>", "()", "[]", "**"),
    *("\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "\xab\xbb", "\u300c\u300d"),
)
_MARKDOWN_LINK = re.compile(r"""!?\[(?:(?!\]\().)*+\]\(((?:(?!\]\().)+?)(?: "[^"]*+")?\)[.,;]?""")


def public_url(value: object) -> str:
    """A public page's URL as a browser would send it, or `ValueError`.

    It may be wrapped as models wrap it, and its scheme may be left out.
    """
    return _checked(_unwrapped(_text_of(value)))


def _text_of(value: object) -> str:
    if not isinstance(value, str):
        raise _refusal("not a URL", "given as text")
    if len(value) > 2 * MAX_URL_CHARS:
        raise _too_long()
    return re.sub(r"[\t\r\n]", "", value)  # as a browser does with a URL that was broken in two


def _unwrapped(text: str) -> str:
    """Take off the marks around a URL. Only pairs go, since a URL may really end in such a mark."""
    while True:
        text = text.strip(_PADDING)
        ended = text.rstrip(".,;")  # A sentence may end after the closing mark.
        inside = ended[1:-1]
        if link := _MARKDOWN_LINK.fullmatch(text):
            text = re.sub(r"\\([_*()])", r"\1", link[1])
        # A closing mark before a space closes the first of several URLs, which is refused.
        elif ended[:1] + ended[-1:] in _WRAPPERS and not re.search(
            rf"{re.escape(ended[-1])},? ", inside
        ):
            text = inside
        else:
            return text


def _checked(text: str) -> str:
    """The one spelling of a public page's URL.

    The provider is given this spelling, so that it cannot find another host in the URL than the one
    that was checked. An address is refused, because no rule about domains could judge it.
    """
    typed = hosts.escaped(text)
    url = typed if _SCHEME.match(typed) else f"https://{typed.removeprefix('//')}"
    host = hosts.host_of(url)
    if not host or not _SITE.fullmatch(host) or hosts.within(host, _PRIVATE_SUFFIXES):
        raise _refusal("not a public site", _what_is_lacking(url, host))
    url = str(Url(url))
    if len(url) > MAX_URL_CHARS:
        raise _too_long()
    return url


def _what_is_lacking(url: str, host: str | None) -> str:
    if re.match(r"(?i)https?://(?!mailto:)[\w.~%:+!$-]*@", url):
        return "with no user name or password"
    if "\\" in url:
        return "with no backslash"
    if host and re.fullmatch(r"[\w.:-]+", host):
        return "that names a public site, and not an IP address or a private name"
    return "such as https://example.org/page, with nothing before or after it"


def _too_long() -> values.BrokenRule:
    return _refusal("too long", f"of at most {MAX_URL_CHARS} characters")


def _refusal(cause: str, lacking: str) -> values.BrokenRule:
    return values.BrokenRule(cause, f"must be a public http or https URL {lacking}.")


class ReadRequest(request.Fields):
    """One read, as the HTTP API takes it."""

    url: Annotated[
        str,
        BeforeValidator(public_url),
        Doc(
            "The page to read",
            f"a public http or https URL of at most {MAX_URL_CHARS} characters, which names its "
            "site and has no IP address, user name or password",
        ),
    ]
    start: Annotated[
        int,
        Field(ge=0, le=MAX_START),
        BeforeValidator(values.number),
        Doc("Where in the page's text to begin", "0, or the next_start of the piece before"),
    ] = 0
    max_bytes: request.MaxBytesField = DEFAULT_PAGE_BYTES
    timeout: request.TimeoutField = None
    provider: request.ProviderField = None
    user: request.UserField = None


class DirectReadRequest(request.Direct, ReadRequest):
    """A read, as a direct invocation takes it."""

    provider: request.EntryField = None


class PageText(BaseModel, defer_build=True):
    """A page's text, or one piece of it. It keeps its lines, and was written by strangers.

    Attributes:
        ok: Always true.
        url: Where the page was found, which may not be the URL that was asked for.
        title: The page's title, which is empty if the provider knows none.
        text: The text from `start` on, usually as Markdown.
        provider: The provider that fetched it.
        truncated: Whether more text follows.
        next_start: The `start` of the next piece, if there is one.
        suspicious: Whether this piece openly tries to give a model orders.
        request_id: The id that finds the read's log line, if it ran in Lambda.
    """

    ok: Literal[True] = True
    url: str
    title: str
    text: str
    provider: str
    truncated: bool
    next_start: int | None = optional()
    suspicious: bool = optional(False)
    request_id: str | None = optional()


def check_allowed(url: str, restrictions: Restrictions, denied: Collection[str] = ()) -> None:
    """Raise `InvalidRequest` unless the restrictions allow this page, and it is not `denied`."""
    host = hosts.host_of(url) or ""
    allowed = restrictions.include_domains
    if allowed and not hosts.within(host, allowed):
        raise restricted("url", f"must be within {listed(allowed)}.")
    if hosts.within(host, restrictions.exclude_domains) or hosts.within(host, denied):
        raise restricted("url", "is on a site that is not allowed here.")


def final_url(
    reported: object, asked: str, restrictions: Restrictions, denied: Collection[str] = ()
) -> str:
    """Where a page was found. A redirect must not lead around the rules, so they hold here too."""
    try:
        url = asked if values.is_blank(reported) else _checked(_text_of(reported))
        check_allowed(url, restrictions, denied)
    except (ValueError, InvalidRequest):
        raise InvalidRequest(
            "url leads to a page on a site that is not allowed here.",
            field="url",
            cause="restrictions: final url",
        ) from None
    return url
