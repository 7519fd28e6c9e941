"""Outside text made plain, without markup or hidden characters, in time linear in its length."""

import re
from html import unescape
from html.entities import html5
from unicodedata import category

from websearch._contract.binary import without_data_uris

# No part of a tag may cross a "<", so no character is scanned for more than one tag. An HTML
# parser would not do: it drops the `<int>` of `vector<int>`, and is slow on deep nesting.
_ATTRIBUTES = r"""(?:[\s/](?:=\s*+(?:"[^"<]*+"|'[^'<]*+')|[^<>])*+)?"""
_TAG = re.compile(rf"</?([A-Za-z][A-Za-z0-9:-]*+){_ATTRIBUTES}>|<!--[^<]*?-->|<[!?][^<>]*+>")
_HIGHLIGHTS = frozenset({"strong", "b", "em", "mark"})
_WORD_BREAKS = frozenset(
    {"br", "hr", "p", "div", "pre", "blockquote", "section", "article", "header", "footer"}
    | {"ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th"}
    | {"h1", "h2", "h3", "h4", "h5", "h6"}
)

# The semicolon keeps "?a=1&copy=2" whole, and the bounds keep int() from refusing a number.
_ENTITY = re.compile(r"&(#[0-9]{1,8};|#[xX][0-9A-Fa-f]{1,8};|[A-Za-z][A-Za-z0-9]{1,31};)")

# These controls count as whitespace, but would let a passage move the cursor in a terminal.
_CURSOR_MOVES = {"\r\n": "\n", "\r": "\n", "\v": "\n", "\f": "\n", "\x85": " "}


def clean(text: str, *, html: bool = True) -> str:
    """Drop markup, decode entities once, remove hidden characters and collapse whitespace.

    HTML loses every tag. Other text loses only matched highlights, so `vector<int>` survives.
    """
    if "<" in text:
        text = _without_tags(text) if html else _without_highlights(text)
    if "&" in text:
        text = _ENTITY.sub(_entity_as_text, text)
    return plain(text)


def clean_passage(text: str) -> str:
    """Remove only `data:` URIs and hidden characters, so that code and tables keep their layout."""
    text = without_hidden(without_data_uris(text))
    for control, harmless in _CURSOR_MOVES.items():
        text = text.replace(control, harmless)
    return text


def plain(text: str) -> str:
    """Remove hidden characters and collapse whitespace."""
    text = without_hidden(text)
    if text.isprintable() and "  " not in text:  # The space is the only printable whitespace.
        return text.strip()
    return " ".join(text.split())


def _without_tags(html: str) -> str:
    bare = html.replace("<strong>", "").replace("</strong>", "")  # Most results have no other tag.
    return _TAG.sub(_tag_as_text, html) if "<" in bare else bare


def _tag_as_text(tag: re.Match[str]) -> str:
    return " " if tag[1] and tag[1].lower() in _WORD_BREAKS else ""


def _entity_as_text(entity: re.Match[str]) -> str:
    is_numeric = entity[1].startswith("#")
    return unescape(entity[0]) if is_numeric else html5.get(entity[1], entity[0])


def _without_highlights(text: str) -> str:
    """Remove each highlight tag that has its partner. One that stands alone is the page's text."""
    unclosed: dict[str, list[re.Match[str]]] = {name: [] for name in _HIGHLIGHTS}
    paired: set[int] = set()  # where each tag that has a partner starts
    for tag in _TAG.finditer(text):
        name = (tag[1] or "").lower()
        if name not in _HIGHLIGHTS:
            continue
        if not tag[0].startswith("</"):
            unclosed[name].append(tag)
        elif unclosed[name]:
            paired |= {unclosed[name].pop().start(), tag.start()}
    if not paired:
        return text
    return _TAG.sub(lambda tag: "" if tag.start() in paired else tag[0], text)


# Hidden characters, which a model reads but a person cannot see
#
# Most of them have no use in a search result, and always go. Variation selectors, joiners and
# direction marks are different: emoji, Persian and Indic text need them, but a run of them can
# spell a whole sentence. So a run is cut down to one, and even that stays only beside the
# characters that use it. Otherwise spaces between single marks would make a run again.

_ALWAYS_HIDDEN = (
    r"\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"  # controls that are not whitespace
    r"\u200b\ufeff"  # zero-width spaces
    r"\u202a-\u202e\u2066-\u2069"  # bidirectional overrides
    r"\u2060-\u2065\u206a-\u206f"  # the word joiner, invisible operators, and obsolete controls
    r"\u034f\u115f\u1160\u17b4\u17b5\u3164\uffa0"  # invisible fillers
    r"\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"  # controls of special notations
    r"\U000e0000-\U000e00ff\U000e01f0-\U000e0fff"  # tag characters, and invisible unassigned ones
    r"\ud800-\udfff"  # lone surrogates, which would end the runtime when it encodes the reply
)
_JOINERS = "\u200c\u200d"
_SOFT_HYPHEN = "\xad"
_DIRECTION_MARKS = "\u061c\u200e\u200f"
MARKS = _SOFT_HYPHEN + _DIRECTION_MARKS
_SELECTORS = r"\ufe00-\ufe0f\U000e0100-\U000e01ef\u180b-\u180f"
_SOMETIMES_HIDDEN = _JOINERS + MARKS + _SELECTORS

_NON_JOINER = "\u200c"
_ZERO_WIDTH_JOINER = "\u200d"
_EMOJI_SELECTORS = "\ufe0e\ufe0f"
_MONGOLIAN_SELECTORS = "\u180b\u180c\u180d\u180e\u180f"  # One of these separates a final vowel.
_KEYCAP = "\u20e3"
BRAILLE_BLANK = "\u2800"  # It looks like a space, but Unicode classes it as a symbol.

_HIDDEN = re.compile(f"[{_ALWAYS_HIDDEN}{_SOMETIMES_HIDDEN}]+")
_ALWAYS = re.compile(f"[{_ALWAYS_HIDDEN}]+")

# Ranges of code points, both ends included.
_Ranges = tuple[tuple[int, int], ...]
_IDEOGRAPHS: _Ranges = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
_MONGOLIAN: _Ranges = ((0x1820, 0x18AA),)
_SCRIPTS_WITH_JOINERS: _Ranges = (
    (0x0590, 0x0DFF),  # Hebrew, Arabic and its neighbours, and the scripts of India and Sri Lanka
    (0x0F00, 0x109F),  # Tibetan and Myanmar
    (0x1780, 0x18AF),  # Khmer and Mongolian
    (0xFB1D, 0xFDFF),  # the presentation forms of Hebrew and Arabic
    (0xFE70, 0xFEFC),
)
# Unicode classes nearly every emoji as a symbol. These are the rest.
_OTHER_EMOJI = "\u203c\u2049\u2139\u2194\u25fb\u25fc\u25fd\u25fe\u2934\u2935\u3030\u303d"
_EMOJI_BLOCKS: _Ranges = ((0x1F000, 0x1FAFF),)  # Python may not know the newest of these.


def without_hidden(text: str) -> str:
    """Remove every character that shows nothing, unless the visible text around it needs it."""
    if text.isascii() and text.replace("\n", " ").isprintable():  # This is most text, and is quick.
        return text
    return _HIDDEN.sub(_needed_part, text)


def _needed_part(run: re.Match[str]) -> str:
    """The start of a run of invisible characters that its visible neighbours need."""
    before = run.string[run.start() - 1] if run.start() else " "
    if run[0] == _NON_JOINER and "\u0620" <= before <= "\u06ff":
        return run[0]  # The rules below agree, but a Persian page has thousands of these.
    rest = _ALWAYS.sub("", run[0])
    if not rest:
        return ""
    after = run.string[run.end() : run.end() + 1] or " "
    selector = ""
    if _selects(rest[0], before, after):
        selector, rest = rest[0], rest[1:]
    if rest and (_marks(rest[0], before, after) or _joins(rest[0], before, after)):
        return selector + rest[0]
    return selector


def _selects(character: str, before: str, after: str) -> bool:
    """Whether this is a variation selector that chooses a shape for the character before it."""
    if character in _JOINERS or character in MARKS:
        return False
    if character in _MONGOLIAN_SELECTORS:
        return _within(before, _MONGOLIAN)
    if character in _EMOJI_SELECTORS:
        is_keycap = before in "0123456789#*" and after == _KEYCAP
        return is_keycap or _is_emoji(before) or _within(before, _IDEOGRAPHS)
    return _within(before, _IDEOGRAPHS)


def _marks(character: str, before: str, after: str) -> bool:
    """Whether this is a soft hyphen inside a word, or a direction mark beside something visible."""
    if character == _SOFT_HYPHEN:
        return _is_part_of_word(before) and _is_part_of_word(after)
    return character in _DIRECTION_MARKS and not (_is_blank(before) and _is_blank(after))


def _joins(character: str, before: str, after: str) -> bool:
    """Whether this is a joiner between two emoji, or beside a script that is written with them."""
    if character not in _JOINERS:
        return False
    if character == _ZERO_WIDTH_JOINER and _is_emoji(before) and _is_emoji(after):
        return True
    return _within(before, _SCRIPTS_WITH_JOINERS) or _within(after, _SCRIPTS_WITH_JOINERS)


def _is_part_of_word(character: str) -> bool:
    return category(character).startswith(("L", "M"))  # letters, and their accents and vowel signs


def _is_blank(character: str) -> bool:
    return character.isspace() or character == BRAILLE_BLANK


def _is_emoji(character: str) -> bool:
    is_symbol = category(character) == "So" and character != BRAILLE_BLANK
    return is_symbol or character in _OTHER_EMOJI or _within(character, _EMOJI_BLOCKS)


def _within(character: str, ranges: _Ranges) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)
