"""Reads each field's value as people, forms and language models really write it.

A reader returns the value in its one plain spelling, or raises `ValueError`. The caller is then
told the field's rule, so the text of these errors is never shown, except that of a `BadDomain`.
The log gets only the text of a `BrokenRule`, because a library's error may quote the value.
"""

import json
import re
from datetime import date

from websearch._contract import hosts
from websearch._contract.names import USER, tokens_in
from websearch._contract.text import plain

MAX_QUERY_WORDS = 75  # Brave's limit

_PLACEHOLDERS = ("", "null", "none", "undefined")
_PERIODS = {"pd": "day", "pw": "week", "pm": "month", "py": "year"}
_DATES = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}) ?to ?([0-9]{4}-[0-9]{2}-[0-9]{2})")
_NUMBER = re.compile(r"(?:[0-9]{1,9}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:e-[0-9]{1,3})?")


class BrokenRule(ValueError):
    """A value is refused. The text names the rule in fixed words, so the log may hold it.

    The caller is told `rule`, if there is one, in place of the field's whole rule.
    """

    def __init__(self, cause: str, rule: str | None = None) -> None:
        super().__init__(cause)
        self.rule = rule


def is_blank(value: object) -> bool:
    """Whether a value is null or empty text, as forms and strict-mode models send."""
    return value is None or (isinstance(value, str) and not value.strip())


def is_placeholder(value: object) -> bool:
    """Whether an optional field's value means "not given": it is blank, or a word for nothing."""
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    return value is None or (isinstance(value, str) and value.strip().lower() in _PLACEHOLDERS)


def prose(value: object) -> str:
    """Text with its whitespace collapsed."""
    if not isinstance(value, str):
        raise BrokenRule("not text")
    return plain(value)


def word(value: object) -> str:
    """Text in lower case, without the space around it."""
    return prose(value).lower()


def flag(value: object) -> object:
    """The words true and false as booleans. Anything else is left for the field to refuse."""
    if isinstance(value, str):
        return {"true": True, "false": False}.get(word(value), value)
    return value


def number(value: object) -> object:
    """`"5"` and `5.0` as 5. Anything else is left for the field to refuse."""
    if isinstance(value, str) and _NUMBER.fullmatch(text := word(value)):
        value = float(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def query(value: object) -> str:
    """Text with its whitespace collapsed, of at most `MAX_QUERY_WORDS` words."""
    words = prose(value)
    if len(words.split(" ", MAX_QUERY_WORDS)) > MAX_QUERY_WORDS:
        raise BrokenRule("too many words")
    return words


def user(value: object) -> str:
    """A user's name. Many systems number their users, so a whole number is its digits."""
    name = str(value) if type(value) is int and 0 <= value < 10**30 else value
    if not isinstance(name, str) or not USER.fullmatch(name.strip()):
        raise BrokenRule("not a name")
    if tokens_in(name):
        raise BrokenRule("a token", "must not be a token, because it is logged and stored.")
    return name.strip()


def country(value: object) -> str:
    """A country's two letters in capitals, or `ALL`."""
    code = word(value)
    if not re.fullmatch(r"[a-z]{2}|all", code):
        raise BrokenRule("not a country")
    return "GB" if code == "uk" else code.upper()


def language(value: object) -> str:
    """A language, with its script and region if given, such as `zh-hant-tw`."""
    tag = word(value).replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?", tag):
        raise BrokenRule("not a language")
    return tag


def freshness(value: object) -> str:
    """`any`, a period such as `week`, or two dates joined by `to`."""
    text = word(value)
    text = _PERIODS.get(text, text)
    if text == "any" or text in _PERIODS.values():
        return text
    dates = _DATES.fullmatch(text)
    if not dates or date.fromisoformat(dates[1]) > date.fromisoformat(dates[2]):
        raise BrokenRule("not a period")
    return f"{dates[1]}to{dates[2]}"


def entries(value: object) -> list[str]:
    """The entries of a list, of a list's JSON text, or of a comma-separated string."""
    if isinstance(value, str):
        is_json = value.lstrip().startswith("[")
        value = _json_list(value) if is_json else value.split(",")
    if is_placeholder(value):
        return []
    if not isinstance(value, list | tuple | set | frozenset):
        raise BrokenRule("not a list")
    if not all(isinstance(entry, str) for entry in value):
        raise BrokenRule("not a list of strings")
    return [entry.strip() for entry in value if entry.strip()]


def _json_list(text: str) -> object:
    try:
        return json.loads(text.replace("'", '"'))  # Models also write Python's quotes.
    except RecursionError:
        raise BrokenRule("not a list") from None


def domains(value: object, most: int) -> tuple[str, ...]:
    """At most `most` different domains, in the order given."""
    written = entries(value)
    # Repeats do not count toward the limit, but reading them is work, and that is bounded too.
    if len(written) > 10 * most:
        raise BrokenRule("too many domains")
    different = tuple(dict.fromkeys(map(hosts.domain, written)))
    if len(different) > most:
        raise BrokenRule("too many domains")
    return different
