"""How a request to SearXNG chooses where to search: by categories, engines and commands in `q`."""

from collections.abc import Sequence
from typing import NamedTuple

from websearch._contract.errors import InvalidRequest
from websearch._contract.text import plain
from websearch._edges import dropin, languages
from websearch._edges.dropin import Fields
from websearch.providers import tavily_countries

ANY_LANGUAGE = ("all", "auto")

# Any of these means the whole web. With " news" after it, it means the news.
_WEB_ENGINES = frozenset(
    {"websearch", "baidu", "bing", "brave", "duckduckgo", "google", "mojeek", "naver"}
    | {"presearch", "qwant", "seznam", "sogou", "startpage", "yahoo", "yandex"}
)
_SITE_ENGINES = {
    "arxiv": "arxiv.org",
    "github": "github.com",
    "pubmed": "pubmed.ncbi.nlm.nih.gov",
    "reddit": "reddit.com",
    "stackoverflow": "stackoverflow.com",
    "wikipedia": "wikipedia.org",
}
_SHORTCUTS = (
    {"bd": "baidu", "bi": "bing", "br": "brave", "ddg": "duckduckgo", "go": "google"}
    | {"mjk": "mojeek", "qw": "qwant", "sp": "startpage", "yh": "yahoo", "yd": "yandex"}
    | {"bin": "bing news", "brnews": "brave news", "ddn": "duckduckgo news"}
    | {"gon": "google news", "qwn": "qwant news", "spn": "startpage news", "yhn": "yahoo news"}
    | {"arx": "arxiv", "gh": "github", "pub": "pubmed", "re": "reddit", "st": "stackoverflow"}
    | {"wp": "wikipedia"}
)
# We cannot serve most of these. They are known so that a bang that names one is not taken for text.
_CATEGORIES = frozenset(
    {"general", "web", "news", "images", "videos", "map", "music", "it", "science", "files"}
    | {"social media", "apps", "books", "dictionaries", "lyrics", "movies", "packages", "q&a"}
    | {"radio", "repos", "scientific publications", "shopping", "software wikis", "translate"}
    | {"weather", "wikimedia", "currency", "define", "icons"}
)
_OTHER_ENGINES = frozenset(
    {"bii", "biv", "brimg", "brvid", "ddi", "ddv", "goi", "gos", "gov", "qwi", "qwv", "spi"}
    | {"youtube", "yt", "vimeo", "vm", "dailymotion", "dm", "soundcloud", "sc", "flickr", "fl"}
    | {"openstreetmap", "osm", "wikidata", "wd", "wikinews", "wn", "wiktionary", "wt", "imdb"}
    | {"gitlab", "gl", "pypi", "npm", "docker hub", "dh", "mdn", "hackernews", "hn"}
    | {"semantic scholar", "se", "crossref", "cr", "wolframalpha", "wa", "piratebay", "tpb"}
)


class Query(NamedTuple):
    """A query without its commands, and what they chose."""

    text: object
    categories: list[str]
    engines: list[str]
    language: str | None


class Scope(NamedTuple):
    """The kind of search and the sites to keep to, each with the field that chose it."""

    kind: str
    kind_field: str
    sites: Sequence[str] = ()
    sites_field: str = ""


def read_query(query: object) -> Query:
    """Take commands such as `!news` and `:fr` out of a query.

    As in SearXNG, a word that names nothing known is text, such as `!important` or `:hover`.
    """
    if not isinstance(query, str):
        return Query(query, [], [], None)
    text, categories, engines, language = [], [], [], None
    for word in plain(query).split(" "):
        mark, tag = word[:1], word[1:].lower().replace("_", "-")
        name = _SHORTCUTS.get(tag, tag.replace("-", " "))
        if word.startswith("!!") and (word == "!!" or word[2:].isalnum()):
            rule = "must have no !! command here, since nothing is redirected."
            raise InvalidRequest.about("q", rule, cause="a command that redirects")
        if mark == "!" and name in _CATEGORIES:
            categories.append(name)
        elif mark == "!" and _is_engine(name):
            engines.append(name.replace(".", " "))
        elif mark == ":" and (code := _language(tag)):
            language = code
        else:
            text.append(word)
    return Query(" ".join(text), categories, engines, language)


def _is_engine(name: str) -> bool:
    """A web engine has others beside it, such as `google images` and `brave.videos`."""
    family = name.replace(".", " ").partition(" ")[0]
    return family in _WEB_ENGINES or name in _SITE_ENGINES or name in _OTHER_ENGINES


def _language(tag: str) -> str | None:
    name = tag.replace("-", " ")
    if name in tavily_countries.CODES and name not in languages.CODES:
        rule = "must give its language as a code such as :fr here, and not as a country."
        raise InvalidRequest.about("q", rule, cause="a country for a language")
    code, _, region = tag.partition("-")
    is_code = code in languages.CODES.values() and len(region) in (0, 2, 4)
    return tag if is_code or tag in ANY_LANGUAGE else languages.CODES.get(name)


def scope(query: Query, fields: Fields) -> Scope:
    """SearXNG merges the results of all that a request names, so it is enough to serve one."""
    categories, engines = query.categories, query.engines
    categories_field = engines_field = "q"
    if not categories and not engines:
        categories, engines = _categories(fields), dropin.entries(fields, "engines")
        categories_field, engines_field = "categories", "engines"
    if categories and not {"general", "web", "news"}.intersection(categories):
        rule = "must choose the category general or news here."
        raise InvalidRequest.about(categories_field, rule, cause="no general or news")
    kind = "news" if categories and not {"general", "web"}.intersection(categories) else "web"
    if not engines or _WEB_ENGINES.intersection(engines):
        return Scope(kind, categories_field)
    if any(engine.removesuffix(" news") in _WEB_ENGINES for engine in engines):
        return Scope("news", engines_field)
    if sites := [_SITE_ENGINES[engine] for engine in engines if engine in _SITE_ENGINES]:
        return Scope(kind, categories_field, sites, engines_field)
    raise InvalidRequest.about(
        engines_field,
        "must choose an engine for the web or the news, such as google or bing news, "
        f"or one of {', '.join(_SITE_ENGINES)}.",
        cause="none is served",
    )


def _categories(fields: Fields) -> list[str]:
    """SearXNG's own form has a switch for each category, such as `category_news=on`."""
    is_on = dict.fromkeys(dropin.entries(fields, "categories"), True)
    for name, value in fields.items():
        if name.startswith("category_"):
            is_on[name.removeprefix("category_").lower()] = dropin.is_on(value)
    return [name for name in is_on if is_on[name]]
