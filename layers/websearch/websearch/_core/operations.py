"""What each operation does, once its request is parsed and its tenant admitted.

`WORK`, at the end, has a function for each line of the table in `_contract/operations.py`.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

from pydantic import SecretStr

from websearch._aws import calls
from websearch._contract.answer import Answer
from websearch._contract.attempt import Response
from websearch._contract.errors import Disabled, InvalidRequest, ResponseTooLarge
from websearch._contract.operations import CAPABILITIES, READ, SEARCH, USAGE, Operation
from websearch._contract.reading import PageText, ReadRequest, final_url
from websearch._contract.request import Fields, TimedRequest
from websearch._contract.tenant_info import Capabilities, DailyUsage, MonthlyUsage, UsageRequest
from websearch._core.failover import Steps, fail_over
from websearch._core.job import Job
from websearch._limits.limiter import Account
from websearch._results.normalize import normalize
from websearch._results.pieces import piece_of, title_of, whole_text
from websearch._store import counters, days, table
from websearch._store.table import Item
from websearch.providers.adapter import Adapter
from websearch.providers.interface import Fetched, Outbound, PageReader

# The share of the time left that the provider may spend on a page. A page that it gives up on is
# free, but one that we give up on may be billed.
PROVIDERS_SHARE = 0.8

_Keys = Mapping[str, SecretStr]


def search(job: Job, request: TimedRequest) -> Answer:
    """Search with the first of the tenant's providers that answers."""
    settings, report, lineup = job.service.settings, job.report, job.lineup()

    def build(adapter: Adapter, asked: TimedRequest, keys: _Keys, _seconds: float) -> Outbound:
        return adapter.provider.build(adapter.steered(asked), keys)

    def finish(adapter: Adapter, asked: TimedRequest, response: Response) -> Answer:
        if not 200 <= response.status < 300:
            raise adapter.provider.classify(adapter.steered(asked), response)
        page = adapter.provider.read(adapter.steered(asked), response.body)
        hits = list(page.hits)
        report.hits = len(hits)
        return normalize(
            asked,
            page._replace(hits=hits),
            adapter.name,
            settings.denied_domains,
            suspicious=settings.suspicious,
            on_broken_rule=report.broken_rules.append,
            request_id=report.request_id,
        )

    places = lineup.for_search(request, job.preferences)
    return fail_over(job, lineup.profile, places, Steps("search", build, finish))


def read(job: Job, request: ReadRequest) -> PageText:
    """Read one piece of a page, with the first of the tenant's providers that fetches it."""
    settings, report, lineup = job.service.settings, job.report, job.lineup()

    def build(adapter: Adapter, asked: ReadRequest, keys: _Keys, seconds: float) -> Outbound:
        reader = cast(PageReader, adapter.reader)
        return reader.build_page(asked.url, seconds * PROVIDERS_SHARE, keys)

    def finish(adapter: Adapter, asked: ReadRequest, response: Response) -> PageText:
        reader = cast(PageReader, adapter.reader)
        if not 200 <= response.status < 300:
            raise reader.classify_page(response)
        # A page takes many times its size while it is cleaned, and threads would be no quicker.
        with job.service.cleaning_a_page:
            return piece_of(
                asked,
                whole_page(adapter.name, asked, reader.read_page(response.body)),
                suspicious=settings.suspicious,
                on_broken_rule=report.broken_rules.append,
            )

    def whole_page(provider: str, asked: ReadRequest, fetched: Fetched) -> PageText:
        return PageText(
            url=final_url(fetched.url, asked.url, lineup.profile.restrictions, lineup.denied),
            title=title_of(fetched),
            text=whole_text(fetched),
            provider=provider,
            truncated=False,
            request_id=report.request_id,
        )

    places = lineup.for_read(request)
    try:
        return fail_over(job, lineup.profile, places, Steps("read", build, finish))
    except ResponseTooLarge as error:
        error.message = (
            f"The page is over the limit of {settings.max_response_bytes} bytes, so no part of it "
            "can be read. Choose another page, or ask the operator to raise the limit."
        )
        raise


def capabilities(job: Job, _: Fields) -> Capabilities:
    """What the tenant can do. This reads its profile and its keys at most, and counts nothing."""
    return job.lineup(is_key_needed=False).capabilities()


def usage(job: Job, request: UsageRequest) -> MonthlyUsage:
    """A month's usage, by default the current one's. A caller that is a user gets only its own."""
    report, limiter = job.report, job.service.limiter
    if not limiter:
        raise _not_counted()
    month, profile = request.month or counters.month_of(time.time()), job.profile()
    tenant, user = limiter.tenant(report.tenant, profile.limits), None
    if report.user:
        user = limiter.user(tenant.name, report.user, profile.budget_of(report.user), month)
        if not user:
            raise _not_counted()
    reading = partial(_read_usage, tenant, user, month)
    found, report.budget_rests = calls.within(job.deadline.remaining(), table.STORE, reading)
    return found


def _not_counted() -> InvalidRequest:
    return InvalidRequest(
        "Searches are not counted here, so there is no usage to show. "
        "The operator can deploy with TenantLimits=true.",
        cause="usage: no table",
    )


def _read_usage(
    tenant: Account, user: Account | None, month: str
) -> tuple[MonthlyUsage, dict[str | None, int]]:
    """The usage, and what is left of each budget that binds the caller."""
    own = tenant.read()
    if counters.state(own) == "removed":
        raise Disabled("The tenant has been removed.", cause="limits: removed")

    def figures(account: Account, item: Item) -> MonthlyUsage:
        searches = counters.searches(item, month)
        budget = counters.limits(item, account.defaults).monthly_budget
        has_budget = budget and month == counters.month_of(time.time())  # Past ones are not kept.
        return MonthlyUsage(
            tenant=tenant.name,
            user=account.user,
            month=month,
            searches=searches,
            monthly_budget=budget if has_budget else None,
            remaining=max(0, budget - searches) if has_budget else None,
            days=[] if user else _by_day(tenant, own, month),
        )

    usages = [figures(tenant, own)]
    if user:
        usages.append(figures(user, user.read()))
    return usages[-1], {each.user: each.remaining for each in usages if each.remaining is not None}


def _by_day(tenant: Account, own: Item, month: str) -> list[DailyUsage]:
    """A tenant's searches by day and provider, whoever paid for them and at whatever price."""
    settled = tenant.table.read(days.item_key(tenant.name, month))
    by_day = Counter[tuple[str | None, str | None]]()
    for line in days.lines(own, settled, month):
        by_day[line.day, line.provider] += line.searches
    return [
        DailyUsage(day=day, provider=provider, searches=by_day[day, provider])
        for day, provider in sorted(by_day, key=lambda key: [part or "" for part in key])
    ]


WORK: Mapping[Operation[Any], Callable[[Job, Any], Any]] = {
    SEARCH: search,
    READ: read,
    CAPABILITIES: capabilities,
    USAGE: usage,
}
