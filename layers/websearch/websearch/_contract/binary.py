"""Finds bytes that pose as text: a file inside a `data:` URI, or a whole binary file.

Both are of no use to a reader, and a caller would pay for every piece of them.
"""

import re

_MAX_EXAMPLE_CHARS = 100  # A `data:` URI this short may be what the page is explaining.

_HEAD = r"\bdata:(?:[a-z]{1,20}/[\w.+\\-]{1,100}+)?(?:; ?[\w.=+-]{1,100}+){0,5}"
_DIGITS = r"(?:[\w+/=%-]++|\\[/+=_-])"  # JSON and Markdown put a backslash before some.
_WRAP = r"(?:\s{1,40}+|(?:\\r)?\\n|&#(?:10|xA);)"
# Base64 may be wrapped. What follows a break is more of it if it is too long to be a word, or if
# it ends the URI. Only a line that is itself that long can have been wrapped.
_BASE64 = (
    rf"(?:(?=[\w+/\\]{{40}}){_DIGITS}++"
    rf"(?:(?<!=){_WRAP}(?=[\w+/=\\]{{40}}){_DIGITS}++)*+"
    rf"""(?:(?<!=){_WRAP}(?:[\w+/]++=++(?!\w)|(?<! )[\w+/]++(?=[)"'>])))?|{_DIGITS}++)"""
)
# Other data may hold spaces and quotes, so its end is whatever closes the mark before it. No scan
# that can fail passes the start of another such scan, which keeps the time linear.
_OTHER_DATA = (
    rf"{_HEAD}, ?(?:<|%3C)(?:svg|\?xml)(?:(?!data:|\n\n)[\s\S])*?(?:<|%3C)(?:/|%2F)svg(?:>|%3E)",
    rf'(?<=\\"){_HEAD},(?! )[^"\n]*?(?=\\")',
    rf'(?<=(?<!\\)"){_HEAD},(?! )(?:[^"\\\n]|\\.)*+(?=")',
    rf"(?<='){_HEAD},(?! )[^'\n]*+(?=')",
    rf'(?<=\(){_HEAD},(?! )(?:[^()\n]|\([^()\n]*+\))*?(?=(?: "[^"\n]*+")?\))',
    rf"(?<=<){_HEAD},(?! )[^<>\n]*+(?=>)",
    rf'{_HEAD},[^\s"`)\\]++',
)
# Base64 goes first, because an SVG image can hold another image.
_DATA_URIS = (rf"{_HEAD}(?<=base64), ?{_BASE64}", "(?=data:)(?:{})".format("|".join(_OTHER_DATA)))


def without_data_uris(text: str) -> str:
    """Remove the `data:` URIs of Markdown's images and links, and long ones wherever they stand."""
    lower = text.lower()  # These two tests are far quicker than what follows.
    if "data:" not in lower or not re.search("data:[a-z;,]", lower):
        return text
    for pattern in _DATA_URIS:  # Few texts have one, so these are compiled on first use.
        text = re.sub(pattern, _kept_if_an_example, text, flags=re.ASCII | re.IGNORECASE)
    return text.replace("![]()", "")


def _kept_if_an_example(uri: re.Match[str]) -> str:
    is_a_target = uri.string.endswith("](", 0, uri.start())
    return "" if is_a_target or len(uri[0]) > _MAX_EXAMPLE_CHARS else uri[0]


# How files begin, in ways that no sentence about them does. A byte above 127 may have been decoded
# as Latin-1, replaced or dropped.
_SIGNATURES = (
    r"%PDF-\d\.\d\s*+(?:[^ -$&-~].{0,200}?)?\d+ \d+ obj",  # which may be ASCII throughout
    r"PK\x03\x04",  # zip, and so today's Office files
    r"\xd0\xcf\x11\xe0",  # older Office files
    r"\x1f[\x8b\u2039\ufffd]?\x08",  # gzip
    r"[^ -~]?PNG[^!-~]{1,8}IHDR",
    r"\xff\xd8\xff|\ufffd{2,4}[^ -~]{0,2}(?:JFIF|.?Exif)",  # JPEG
    r"(?:GIF8[79]a|RIFF).{0,8}[\x00-\x08]",  # GIF, WebP and sound
    r"\xff\xfe|\xfe\xff|\ufffd\ufffd(?:.\x00|\x00.)",  # UTF-16 that was read as something else
)
_SIGNATURE = r"[ \t\r\n\ufeff]*+(?:{})".format("|".join(_SIGNATURES))
# Backspace and escape are left out, because manual pages and coloured logs are full of them.
_CONTROL = r"[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f]"
_UNDECODED = r"[\x80-\x9f\ufffd]"
_SAMPLE_CHARS = 4096
_FEW = 8


def is_binary(text: str) -> bool:
    """Whether this is a file's bytes, or so badly decoded that nobody could read it."""
    if re.match(_SIGNATURE, text, re.DOTALL):
        return True
    sample = text[:: len(text) // _SAMPLE_CHARS | 1]  # An odd step sees both bytes of UTF-16.
    controls, undecoded = (len(re.findall(odd, sample)) for odd in (_CONTROL, _UNDECODED))
    # A tenth of compressed bytes are controls, and text has next to none. But a page in the wrong
    # encoding can lose every accented letter and still be read, so those weigh less.
    return controls + undecoded > _FEW and 4 * controls + undecoded > len(sample) / 4
