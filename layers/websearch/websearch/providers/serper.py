"""Serper, which relays Google's web and news results."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    InvalidRequest,
    InvalidResponse,
    NotInSubscription,
    ProviderAuth,
    QuotaExceeded,
    SearchError,
)
from websearch._contract.request import MAX_DOMAINS, Request
from websearch.providers import filters
from websearch.providers.interface import BuiltIn, Hit, Outbound, Page, post_json
from websearch.providers.replies import by_usual_status, fields_of, json_object, objects

KEY = "SERPER_API_KEY"
PAGE_SIZE = 10  # It sends no more, and how it counts shorter pages is not known.

_PERIODS = {"day": "qdr:d", "week": "qdr:w", "month": "qdr:m", "year": "qdr:y"}


class Serper(BuiltIn):
    """Google's results, ten at a time."""

    name = "serper"
    default_url = "https://google.serper.dev"
    secrets = (KEY,)
    kinds = ("web", "news")
    # It has no `language`, because its `hl` sets only the language of Google's interface.
    options = ("country", "freshness", "page")
    price = Decimal(1)
    most_included = MAX_DOMAINS  # Google cuts a longer query short.
    takes_suffixes = False
    takes_dates = False

    def check(self, request: Request) -> None:
        """Refuse a later page that would skip some results."""
        if request.page > 1 and request.count != PAGE_SIZE:
            rule = f"needs a count of {PAGE_SIZE} with serper."
            raise InvalidRequest.about("page", rule, cause=f"needs a count of {PAGE_SIZE}")

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request. Exclusions are not sent, because free accounts refuse operators."""
        country = filters.country_of(request)
        fields = {
            "q": filters.with_sites(request.query, request.include_domains),
            "num": PAGE_SIZE,
            "page": request.page if request.page > 1 else None,
            "gl": country and country.lower(),
            "tbs": _PERIODS.get(request.freshness),
        }
        path = "/news" if request.kind == "news" else "/search"
        return post_json(path, fields, {"X-API-KEY": keys[KEY]})

    def read(self, request: Request, body: bytes) -> Page:
        """Read an answer's raw results, all of whose fields are plain text."""
        reply = json_object(body)
        section = "news" if request.kind == "news" else "organic"
        if section not in reply and "searchParameters" not in reply:
            raise InvalidResponse
        hits = map(_hit, objects(reply.get(section)))
        return Page(filters.fresh(request, hits, keep_undated=True))

    def classify(self, request: Request, response: Response) -> SearchError:
        """Only Serper's words tell one 400 from another."""
        fields = fields_of(response)
        message = str(fields.get("message")).lower()
        match response.status:
            case 400 if "not enough credits" in message:
                return QuotaExceeded()
            case 400 if "query pattern not allowed" in message:
                return NotInSubscription(
                    "A free Serper account allows neither include_domains nor operators such as "
                    "site: in the query. Leave them out, or change the subscription.",
                    field=filters.field_with_sites(request),
                    cause="operators: not in the subscription",
                )
            case 403 if "unauthorized" in message:
                return ProviderAuth()
        return by_usual_status(response, is_own="statusCode" in fields)


def _hit(result: dict[str, Any]) -> Hit:
    age = result.get("date")
    return Hit(result.get("title"), result.get("link"), result.get("snippet"), _iso(age), age)


def _iso(age: object) -> str | None:
    """The date in `May 23, 2024`. Words such as `2 months ago` name no day, so they give none."""
    try:
        return datetime.strptime(str(age), "%b %d, %Y").replace(tzinfo=UTC).isoformat()
    except ValueError:
        return None
