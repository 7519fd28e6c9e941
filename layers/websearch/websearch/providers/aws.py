"""AWS's own web search, which is Bedrock AgentCore's `InvokeWebSearch`. It takes no key."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import InvalidRequest, ProviderAuth, ProviderError, SearchError
from websearch._contract.request import Request
from websearch._settings import Settings
from websearch.providers import filters
from websearch.providers.excerpts import quoting
from websearch.providers.interface import BuiltIn, Outbound, Page, filled, post_json
from websearch.providers.replies import by_usual_status, fields_of, json_object, results_of

ACTION = "bedrock-agentcore:InvokeWebSearch"
REGIONS = ("us-east-1", "us-east-2", "us-west-2", "eu-west-1", "ap-northeast-1", "ap-southeast-2")
SPARE_RESULTS = 5  # Facts with no URL take up places, and a larger search costs no more.

# AWS refuses a whole search for one name that is not of this form, as one with an underscore is.
_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_DOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_REFUSED_CREDENTIALS = (
    "ExpiredTokenException",
    "InvalidSignatureException",
    "UnrecognizedClientException",
)


class Aws(BuiltIn):
    """A search that AWS bills to the account whose credentials signed it."""

    name = "aws"
    aws_service = "bedrock-agentcore"
    secrets = ()
    kinds = ("web", "passages")
    options = ("country", "freshness")
    price = Decimal(7)
    query_chars = (1, 200)
    most_included = most_excluded = 100

    def __init__(self, settings: Settings) -> None:
        self._region = settings.aws_search_region
        self.default_url = f"https://{self.aws_service}.{self._region}.amazonaws.com"
        super().__init__(settings)
        if not self._region:  # A URL alone must not switch it on.
            self.endpoint = ""

    def check(self, request: Request) -> None:
        """Refuse to include a site whose name AWS does not take."""
        if not all(map(_DOMAIN.fullmatch, request.include_domains)):
            rule = "must have no underscore with aws, and no hyphen beside a dot or at an end."
            raise InvalidRequest.about("include_domains", rule, cause="not a name for the provider")

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request, which the service signs as it sends it."""
        country, days = filters.country_of(request), filters.days_of(request)
        # AWS refuses an empty list. The service enforces the exclusions that are left out.
        excluded = list(filter(_DOMAIN.fullmatch, filters.excluded_hosts(request)))
        domains = filled({"include": request.include_domains, "exclude": excluded})
        dates = days and {
            "publishedAfter": f"{days.first}T00:00:00Z",
            "publishedBefore": f"{days.last}T23:59:59Z",
        }
        fields = {
            "searchQuery": request.query,
            "maxResults": request.count + SPARE_RESULTS,
            "filters": filled({"domainFilter": domains, "publishedDateFilter": dates}),
            "userLocation": filled({"country": country}),
        }
        return post_json("/web-search/web-search.v1/invoke", fields, {})

    def read(self, request: Request, body: bytes) -> Page:
        """Read an answer's pages. It may hold only facts, and then nothing was found."""
        hits = [
            quoting(request, result, [result.get("text")], result.get("publishedAt"))
            for result in results_of(json_object(body))
            if not _is_a_fact(result)
        ]
        return Page(filters.fresh(request, hits, keep_undated=False))

    def classify(self, request: Request, response: Response) -> SearchError:
        """Decide by the error's type. AWS's message is never read, because it names the role."""
        error_type = response.headers.get("x-amzn-errortype", "").partition(":")[0]
        if error_type in _REFUSED_CREDENTIALS:
            return ProviderAuth(
                "AWS refused the credentials, which may have expired. Sign in again. If that does "
                "not help, check this machine's clock.",
                cause=error_type,
            )
        if error_type == "AccessDeniedException":
            return ProviderAuth(
                f"The AWS credentials lack a permission. Allow them {ACTION} on "
                f"arn:aws:bedrock-agentcore:{self._region}:aws:tool/web-search.v1.",
                cause=error_type,
            )
        if response.status == 404:
            message = f"AWS has no web search in {self._region}."
            return ProviderError(message, retryable=False, cause="no web search in the region")
        error = by_usual_status(response, is_own=False)
        if response.status == 503 and not error.retry_after:
            wait = fields_of(response).get("retryAfterSeconds")
            return ProviderError(retry_after=wait if isinstance(wait, int) else None)
        return error


def _is_a_fact(result: dict[str, Any]) -> bool:
    """A fact from AWS's knowledge graph has text, and no page that could be cited or filtered."""
    return isinstance(result.get("text"), str) and not result.get("url")
