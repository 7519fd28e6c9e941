"""What the protocols of other search APIs share, so that their clients work with a new URL and key.

Each protocol turns its request into ours, and our answer or failure into its own. All keep to one
rule. A field that narrows a search is honoured or refused. One that only tunes it is a preference,
which the service honours where it can. Any other is accepted and ignored. A refusal uses the
protocol's own names and values, since its caller has never seen ours.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeVar

from websearch._contract import values
from websearch._contract.answer import Answer, Result, to_json
from websearch._contract.errors import (
    InvalidRequest,
    MissingSecret,
    NotInSubscription,
    ProviderAuth,
    QuotaExceeded,
    Restricted,
    SearchError,
)
from websearch._contract.hosts import as_written
from websearch._contract.operations import SEARCH
from websearch._contract.reading import PageText
from websearch._contract.request import (
    MAX_ANSWER_BYTES,
    MAX_COUNT,
    MIN_ANSWER_BYTES,
    Preference,
    WideRequest,
    parse,
)
from websearch._contract.text import plain
from websearch._core.call import Call
from websearch._edges.http_event import HttpEvent, HttpReply, error_reply, reply

Fields = dict[str, Any]
T = TypeVar("T")

PERIODS = {period: period for period in ("day", "week", "month", "year")}
# Where a protocol has `site:` operators in place of our two filters, this is how it names them.
SITES_IN_Q = {
    "query": "q",
    "include_domains": "q (in its site: operators)",
    "exclude_domains": "q (in its -site: operators)",
}

# Our rules for these fields quote our own values, such as `web`, which no protocol shares.
_FIELDS_WITH_OUR_VALUES = ("kind", "freshness", "safesearch", "page")
_BYTES_BESIDE_TEXT = 500  # a result's title, URL and date
_FIRST_DAY = date(1970, 1, 1)
# LiteLLM writes a filter of domains as `(query) AND (site:a OR site:b)`.
_GROUPED_SITES = re.compile(r"\((.*)\) AND \((site:[^\s()]+(?: OR site:[^\s()]+)*)\)")
_PHRASE_OR_SITE = re.compile(
    r'"[^"]*"|(?<!\S)(?:OR |AND )?(?P<minus>-|NOT )?site:(?P<host>\*?[\w.][\w.-]*)/?(?!\S)'
)


# The request


def given(
    event: HttpEvent, query: str, may_repeat: Collection[str], *, may_be_form: bool = False
) -> Fields:
    """The fields that have a value. A word such as None means no value, except in the `query`."""
    return {
        name: value
        for name, value in event.fields(may_repeat, may_be_form=may_be_form).items()
        if name == query or not values.is_placeholder(value)
    }


def word(fields: Fields, name: str, default: str = "") -> str:
    """The field's value as plain text in lower case, or the default if it is not given."""
    return values.word(str(fields.get(name, default)))


def is_on(value: object) -> bool:
    """Whether a switch is on. Some take a word such as `markdown` in place of true."""
    return bool(value) and str(value).strip().lower() not in ("false", "0", "off", "no")


def read(fields: Fields, name: str, reader: Callable[[Any], T], rule: str) -> T | None:
    """What a reader such as those in `values` makes of a field, if it is given."""
    try:
        return reader(fields[name]) if name in fields else None
    except ValueError as error:
        cause = str(error) if isinstance(error, values.BrokenRule) else "not valid"
    raise InvalidRequest.about(name, f"must be {rule}.", cause=cause)


def choice(fields: Fields, name: str, meanings: Mapping[str, T]) -> T | None:
    """What the field's word means, if it is given."""
    if name in fields and word(fields, name) not in meanings:
        rule = f"must be {' or '.join(meanings)}."
        raise InvalidRequest.about(name, rule, cause="not among the choices")
    return meanings.get(word(fields, name))


def whole_number(
    fields: Fields, name: str, default: int, least: int = 1, most: float = math.inf
) -> int:
    """The field's number, or the default if the field is not given."""
    number = values.number(fields.get(name, default))
    if type(number) is not int or not least <= number <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InvalidRequest.about(
            name, f"must be a whole number {bounds}.", cause="not a whole number in range"
        )
    return number


def count(fields: Fields, name: str, default: int) -> int:
    """How many results to ask for. A client that wants more than we can give gets all we can."""
    return min(whole_number(fields, name, default), MAX_COUNT)


def entries(fields: Fields, name: str) -> list[str]:
    """The entries of a list, in lower case."""
    written = read(fields, name, values.entries, "a list of strings")
    return [entry.lower() for entry in written or ()]


def only_one(fields: Fields, name: str) -> object:
    """The field's value, which may be wrapped in a list. Each call is one search."""
    value = fields.get(name)
    if not isinstance(value, list):
        return value
    if len(value) != 1:
        raise InvalidRequest.about(
            name,
            "must have exactly one entry here. Make a call for each.",
            cause="not exactly one entry",
        )
    return value[0]


def refuse_filters(fields: Fields, *names: str) -> None:
    """Refuse filters that we cannot apply. Ignoring one would widen the search in silence."""
    for name in names:
        if is_on(fields.get(name)):
            raise InvalidRequest.about(
                name,
                "must be left out here, where it cannot be applied.",
                cause="cannot be applied",
            )


def first_given(fields: Fields, *names: str) -> str:
    """Of several fields that say the same thing, the one that a refusal should name."""
    return next((name for name in names if name in fields), names[0])


def is_english(language: str) -> bool:
    """Clients send `en` or `en-US` with every search, so it is no sign that anyone chose it."""
    return re.split("[-_]", language)[0] == "en"


def query_and_sites(query: object) -> Fields:
    """Our fields for a query whose `site:` operators are the protocol's only filter of domains.

    Some providers take an operator as a hint, and others as text. As a filter it is enforced.
    """
    if not isinstance(query, str) or "site:" not in query:
        return {"query": query}
    included: list[str] = []
    excluded: list[str] = []

    def take_site(match: re.Match[str]) -> str:
        if not (host := match["host"]):
            return match[0]
        (excluded if match["minus"] else included).append(as_written(host))
        return ""

    text = plain(query)
    if grouped := _GROUPED_SITES.fullmatch(text):
        text = " ".join(grouped.groups())
    words = _PHRASE_OR_SITE.sub(take_site, text).strip()
    return {"query": words or text, "include_domains": included, "exclude_domains": excluded}


def today() -> date:
    """The protocols' one use of a clock, for a range of dates that has no end."""
    return datetime.now(UTC).date()


def freshness(fields: Fields, period: str, start: str, end: str, periods: Mapping[str, str]) -> str:
    """Our `freshness`, from the fields that hold a period, or else a first and a last day."""
    if start not in fields and end not in fields:
        return choice(fields, period, periods) or "any"
    if period in fields:
        raise InvalidRequest.about(
            period, f"must be left out with {start} or {end}.", cause="not with dates"
        )
    rule = "a real date, such as 2026-03-31 or 3/31/2026"
    first = read(fields, start, _day, rule) or _FIRST_DAY
    last = read(fields, end, _day, rule) or max(first, today() + timedelta(days=1))
    if first > last:
        raise InvalidRequest.about(start, f"must not be after {end}.", cause=f"after {end}")
    return f"{first}to{last}"


def _day(value: object) -> date:
    text = str(value).strip()
    form = "%m/%d/%Y" if "/" in text else "%Y-%m-%d"
    try:
        return datetime.strptime(text, form).replace(tzinfo=UTC).date()
    except ValueError:
        raise values.BrokenRule("not a date") from None


def room_for(results: int, text_bytes: int) -> int:
    """The `max_bytes` that holds so many results, with so much text among them all."""
    return min(max(text_bytes + results * _BYTES_BESIDE_TEXT, MIN_ANSWER_BYTES), MAX_ANSWER_BYTES)


def search(
    call: Call, ours: Fields, preferences: tuple[Preference, ...], words: Mapping[str, str]
) -> Answer:
    """Run the search that these fields of ours describe.

    `words` has the client's own name for each of our fields. For a field whose values differ too,
    it has what the client asked for, such as "topic news".
    """
    try:
        request = parse(ours, WideRequest)
        # Our answer repeats the query, and a long one must not take the results' room.
        room = min(request.max_bytes + len(request.query.encode()), MAX_ANSWER_BYTES)
        return call.ask(SEARCH, request.model_copy(update={"max_bytes": room}), preferences)
    except InvalidRequest as error:
        error.message = reworded(error, words, call.report.provider)
        raise


def reworded(error: SearchError, words: Mapping[str, str], provider: str) -> str:
    """A failure's message, with the field that is at fault in the client's own words."""
    field, text = error.field or "", str(error.message)
    if field not in words:
        return text
    if field not in _FIELDS_WITH_OUR_VALUES or error.blame != "tenant":
        return re.sub(rf"\b{field}\b", lambda _: words[field], text, count=1)
    match error:
        case Restricted():
            reason = "the tenant's restrictions do not allow it"
        case NotInSubscription():
            reason = f"the tenant's subscription with {provider} does not include it"
        case _:
            reason = f"{provider} cannot serve it"
    return f"{words[field]} is refused, because {reason}."


# The reply


def score(rank: int) -> float:
    """A score that falls with the rank, which starts at 0. It says nothing of relevance."""
    return (99 - rank) / 100


def passages(result: Result) -> list[str]:
    """The most that is known of a page's text, which is its description if it has no passages."""
    return result.passages or ([result.description] if result.description else [])


def marked(result: Result | PageText, fields: Fields) -> Fields:
    """A result's fields in some protocol, with our mark if it is suspicious."""
    return fields | {"suspicious": True} if result.suspicious else fields


def success(body: Fields) -> HttpReply:
    """The reply that holds an answer."""
    return reply(200, to_json(body))


def status(error: SearchError, *, when_spent: int) -> int:
    """The status of a failure. `when_spent` is the protocol's own for a budget that is used up."""
    if error.billed and error.http_status >= 429:
        return 424  # Clients and proxies repeat a 429 or a 5xx unasked, and would pay each time.
    if isinstance(error, QuotaExceeded):
        return when_spent
    if isinstance(error, MissingSecret | ProviderAuth):
        return 403  # A 401 would tell the caller that its token is wrong.
    return error.http_status


def message(error: SearchError) -> str:
    """A failure's message as plain text. A user's provider may have written it."""
    return plain(str(error.message))


def failure(status: int, body: Fields, error: SearchError) -> HttpReply:
    """The reply that holds a failure. Perplexity's SDKs obey its header in place of the status."""
    answer = error_reply(status, body, error)
    if error.billed or not error.retryable:
        answer["headers"]["X-Should-Retry"] = "false"
    return answer


def plain_failure(error: SearchError) -> HttpReply:
    """The reply for a failure, in a protocol that has no shape of its own for one."""
    body = {"error": message(error), "request_id": error.request_id}
    return failure(status(error, when_spent=402), body, error)
