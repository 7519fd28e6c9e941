"""Names in messages: how one is quoted, and what a caller most likely meant by an unknown one."""

import re
from collections.abc import Collection, Iterable, Sequence

from websearch._contract.errors import InvalidRequest

# What Brave, Tavily, Exa, Perplexity, Google and the model vendors call each of our fields.
_OTHER_NAMES = {
    "query": "q search_query search_term search text_query input keywords question",
    "kind": "topic category search_type tbm include_raw_content",
    "count": "max_results num_results max_num_results number_of_results n_results num limit top_k",
    "country": "gl cc region location user_location country_code",
    "language": "lang hl lr language_code search_language_filter",
    "freshness": "time_range timelimit days recency search_recency_filter date_restrict tbs "
    "start_date end_date from_date to_date start_published_date end_published_date "
    "search_after_date_filter search_before_date_filter",
    "safesearch": "safe moderation",
    "include_domains": "allowed_domains allow_domains allowed_websites included_domains domains "
    "domain site sites include_sites search_domain_filter site_search",
    "exclude_domains": "blocked_domains block_domains denied_domains deny_domains "
    "disallowed_domains excluded_domains excluded_websites exclude_sites",
    "page": "offset pageno page_number",
    "extra_snippets": "highlights snippets",
    "with_news": "include_news news top_stories",
    "max_bytes": "max_tokens max_characters max_chars max_length",
    "url": "urls uri link href",
    "start": "next_start start_index offset",
}


def printable(name: str) -> str:
    """A caller's name for something, made short and harmless enough to quote."""
    return re.sub(r"[^A-Za-z0-9_.\[\] -]", "?", name[:40])


def first_few(names: Sequence[str], most: int) -> str:
    """Names for a sentence, with only the first few of a long list."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def counted(number: int, one: str, many: str) -> str:
    """A number of things for a sentence, such as `1 search` or `2,000 searches`."""
    return f"{number:,} {one if number == 1 else many}"


def near_miss(typed: str, names: Iterable[str], cutoff: float = 0.8) -> str | None:
    """The name that is most like the typed one, whatever their case.

    `cutoff` is how alike they must be, from 0 to 1.
    """
    from difflib import get_close_matches  # Only a mistake pays for this import.

    by_lower_case = {name.lower(): name for name in sorted(names)}
    nearest = get_close_matches(typed.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[nearest[0]] if nearest else None


def check_names(names: Iterable[object], known: Collection[str]) -> None:
    """Refuse the first field that is not a known one."""
    for name in names:
        if name not in known:
            quoted = printable(str(name))
            meant = meant_field(quoted, known)
            hint = f"Did you mean {meant}?" if meant else f"The fields are {', '.join(known)}."
            raise InvalidRequest(f"Unknown field '{quoted}'. {hint}", cause="field: unknown")


def meant_field(name: str, known: Collection[str]) -> str | None:
    """Our field for another API's name, or for a slip of the keyboard.

    No hint is better than a wrong one, so a slip must be very close to a known spelling.
    """
    typed = _letters(name)
    for field in known:
        if typed in map(_letters, _OTHER_NAMES.get(field, "").split()):
            return field
    as_long = {
        _letters(field): field for field in known if abs(len(_letters(field)) - len(typed)) <= 1
    }
    nearest = near_miss(typed, as_long)
    return as_long[nearest] if nearest else None


def names_a_tenant(name: str) -> bool:
    """Whether a name, such as `tenant`, `tenantId` or `stack`, tries to choose the key."""
    return "tenant" in _letters(name) or meant_field(name, ("tenant", "stack")) is not None


def _letters(name: str) -> str:
    """One spelling for `numResults`, `num-results` and `num_results`."""
    return re.sub(r"[^a-z0-9]", "", name.lower())
