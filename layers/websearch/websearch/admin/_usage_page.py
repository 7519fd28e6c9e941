"""Writes a month's overview as one HTML page. `usage_page/` holds its frame, style and script.

Every figure is in the HTML, so the page reads without its script, which only sorts and filters.
Text becomes markup in `_tag` alone, which escapes whatever is not already `Html`.
"""

import math
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Literal

from websearch._contract.hints import counted
from websearch._limits import thresholds
from websearch._store import counters, days
from websearch.admin import _bill, _keys, _tenants
from websearch.admin._bill import CENT, Period, Total
from websearch.admin._config import Subject, View
from websearch.admin._stack import Stack

_COLOURS = 7  # The style has this many, which readers with colour blindness can tell apart.


class Html(str):
    """Markup, as opposed to text."""


@dataclass
class Spending(Total):
    """Some searches, and the part of them that was on shared keys."""

    shared: Total = field(default_factory=Total)

    def add(self, line: days.Line) -> None:
        """Count one more line."""
        super().add(line)
        if line.payer == "operator":
            self.shared.add(line)


@dataclass(frozen=True)
class Allowance:
    """A tenant's or a shared key's searches in the month, and the budget that it has now."""

    name: str
    state: counters.State
    searches: int
    budget: int | Literal["off", "unreadable"]
    plan: str | None = None
    customer_id: str | None = None

    @property
    def share(self) -> float:
        """How much of its budget is used, where 1 is all of it. With no budget, it is 0."""
        return self.searches / self.budget if isinstance(self.budget, int) else 0

    @property
    def is_near_its_budget(self) -> bool:
        """Whether it has reached the first warning."""
        return self.share >= thresholds.PERCENTS[0] / 100


class Overview:
    """A month, added up in each way that the page shows. A provider of `None` was not recorded."""

    def __init__(self, stack: Stack, tenant: str | None, month: Period) -> None:
        last = date.fromisoformat(month.last)
        self.days = [last.replace(day=day + 1) for day in range(last.day)]
        # Only today's budgets are known, and they say nothing about an earlier month.
        self.has_budgets = last >= datetime.now(UTC).date()
        self.whole = Spending()
        self.by_provider = defaultdict[str | None, Spending](Spending)
        self.by_day = defaultdict[str, Total](Total)
        self.by_day_and_provider = defaultdict[tuple[str, str], Total](Total)
        self.tenants: list[tuple[Allowance, Spending]] = []
        self.shared_keys: list[Allowance] = []

        view = View(stack)
        if tenant is None:  # One tenant's page leaves the shared keys out, since they count others.
            # Only what bears on a budget is read here, since a profile can be large.
            attributes = ("plan", "monthly_budget", counters.MONTH_PREFIX + month.name)
            view = View.scanned(stack, *attributes, *counters.STATE_ATTRIBUTES)
            for provider in view.names("shared key"):
                self._add_shared_key(view, provider, month.name)
        for ledger in _bill.ledgers(stack, tenant, month):
            self._add_tenant(view, ledger)
        self.providers = sorted(filter(None, self.by_provider))

    def _add_shared_key(self, view: View, provider: str, month: str) -> None:
        key = _keys.shared_key(view, provider, month)
        config = view.config(Subject("shared key", provider))
        if config.state and (key.searches or config.exists):
            budget = key.limits["monthly_budget"] if self.has_budgets else "off"
            self.shared_keys.append(Allowance(provider, config.state, key.searches, budget))

    def _add_tenant(self, view: View, ledger: _bill.Ledger) -> None:
        spending = Spending()
        for line in ledger.lines:
            for each in (spending, self.whole, self.by_provider[line.provider]):
                each.add(line)
            if line.day and line.charge:
                self.by_day[line.day].add(line)
                self.by_day_and_provider[line.day, line.charge.provider].add(line)
        budget = _tenants.status(view, ledger.tenant).limits["monthly_budget"]
        if not self.has_budgets or ledger.state == "removed":
            budget = "off"
        tenant = Allowance(
            ledger.tenant, ledger.state, spending.searches, budget, ledger.plan, ledger.customer_id
        )
        self.tenants.append((tenant, spending))


def page(stack: Stack, tenant: str | None, month: Period) -> str:
    """The page for a whole stack, or for one of its tenants."""
    overview = Overview(stack, tenant, month)
    frame, style, script = (
        files(__package__).joinpath("usage_page", f"usage.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    now = datetime.now(UTC)
    so_far = " so far" if now.date() in overview.days else ""
    order = "The busiest come first."
    if overview.has_budgets:
        order = (
            f"Those at {thresholds.PERCENTS[0]}% of their budget or more come first, "
            "then the busiest."
        )
    parts = {
        "title": f"Search usage, {overview.days[0]:%B %Y}{so_far}",
        "subject": f"Tenant {tenant} of the stack {stack.name}"
        if tenant
        else f"Stack {stack.name}",
        "written": f"{now.day} {now:%B %Y, %H:%M} UTC",
        "headlines": _headlines(overview),
        "notices": _join(_tag("p", text, cls="notice") for text in _notices(overview, stack)),
        "days": _by_day(overview),
        "providers": _providers(overview),
        "shared_keys": _shared_keys(overview),
        "tenants": _tenant_rows(overview),
        "order": order,
        "last_heading": _last_heading(overview),
        "style": Html(style),
        "script": Html(script),
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }
    return Template(frame).substitute({name: _join([part]) for name, part in parts.items()})


# The sections


def _headlines(overview: Overview) -> Html:
    total, shared = overview.whole, overview.whole.shared
    near = [each for each, _ in overview.tenants if each.is_near_its_budget]
    spent = sum(each.share >= 1 for each in near)
    figures = [
        ("Searches", f"{total.searches:,}", _reads(total)),
        ("Estimated cost", _cost(total), "on all keys"),
        ("Your part of it", _cost(shared), "on your shared keys"),
        ("Near their budget", counted(len(near), "tenant", "tenants"), f"{spent:,} with none left")
        if overview.has_budgets
        else ("Unanswered", f"{total.unanswered:,}", "counted, but gave no answer"),
    ]
    return _join(
        _tag("div", _tag("dt", label), _tag("dd", figure, _small(remark)))
        for label, figure, remark in figures
    )


def _notices(overview: Overview, stack: Stack) -> Iterable[str]:
    if not stack.uses_table:
        yield "The stack has TenantLimits=false, so searches are not being counted."
    if earlier := overview.by_provider.get(None, Total()).searches:
        yield (
            f"{_searches(earlier)} from before release 0.3.0: no day, provider or cost was "
            "recorded, so the charts and the costs leave that out."
        )
    if unpriced := overview.whole.unpriced - earlier:
        yield f"{_searches(unpriced)} with no known price: the costs leave that out."


def _by_day(overview: Overview) -> Html:
    if not overview.by_day:
        return _tag("p", "No searches are recorded by day in this month.", cls="empty")
    providers = overview.providers
    legend = _tag("ul", *(_tag("li", _swatch(overview, name)) for name in providers), cls="legend")
    charts = _tag(
        "div",
        _chart(overview, "Searches", lambda total: Decimal(total.searches), "", Decimal(1)),
        _chart(overview, "Estimated cost", lambda total: total.known_cost, "$", CENT),
        cls="charts",
    )

    def row(day: str) -> Html:
        totals = [overview.by_day_and_provider.get((day, name)) for name in providers]
        cells = [
            _tag("td", f"{total.searches:,}", _small(_cost(total))) if total else _tag("td", "0")
            for total in (*totals, overview.by_day[day])
        ]
        return _row(_short_date(date.fromisoformat(day)), *cells)

    figures = _table("Each day", ["Day", *providers, "All"], map(row, sorted(overview.by_day)))
    details = _tag("details", _tag("summary", "Each day's searches and cost"), figures)
    return _join([legend, charts, details])


def _chart(
    overview: Overview, title: str, size: Callable[[Total], Decimal], unit: str, least: Decimal
) -> Html:
    """A column for each day, stacked by provider. It is not a picture, so it fits any width."""
    busiest = max(overview.by_day, key=lambda day: size(overview.by_day[day]))
    step = _round_step(max(least, size(overview.by_day[busiest]) / 4))
    steps = max(1, math.ceil(size(overview.by_day[busiest]) / step))

    def column(day: date) -> Html:
        bars = [
            _tag(
                "i",
                cls=_colour(overview, name),
                style=f"height:{size(total) / (step * steps):.2%}",
                title=f"{_short_date(day)}, {name}: {_searches(total.searches)}, {_cost(total)}",
            )
            for name in overview.providers
            if (total := overview.by_day_and_provider.get((day.isoformat(), name)))
        ]
        return _tag("div", *bars, _tag("b", str(day.day)) if day.day % 7 == 1 else "")

    places = 2 if step < 1 else 0
    ticks = (_tag("span", f"{unit}{step * n:,.{places}f}") for n in range(steps + 1))
    plot = _tag(
        "div",
        _tag("div", *ticks, cls="ticks"),
        _tag("div", *map(column, overview.days), cls="columns", style=f"--steps:{steps}"),
        cls="plot",
        role="img",
        aria_label=f"{title} by day, highest on {_short_date(date.fromisoformat(busiest))}. "
        "The table below has the figures.",
    )
    return _tag("figure", _tag("figcaption", title), plot)


def _providers(overview: Overview) -> Html:
    if not overview.by_provider:
        return Html()

    def row(label: str, total: Spending) -> Html:
        return _row(
            label,
            _tag("td", f"{total.searches:,}", _small(_reads(total))),
            _tag("td", _cost(total)),
            _tag("td", _cost(total.shared)),
        )

    rows = [row(_swatch(overview, name), overview.by_provider[name]) for name in overview.providers]
    if None in overview.by_provider:
        rows.append(row("Not recorded", overview.by_provider[None]))
    headings = ["Provider", "Searches", "Cost", "Your part"]
    return _section("By provider", headings, rows, _tag("tfoot", row("All", overview.whole)))


def _shared_keys(overview: Overview) -> Html:
    def row(key: Allowance) -> Html:
        total = overview.by_provider.get(key.name, Spending()).shared
        return _row(
            _named(key),
            _tag("td", f"{key.searches:,}"),
            _tag("td", _cost(total)),
            _last_cell(overview, key, total),
        )

    rows = list(map(row, sorted(overview.shared_keys, key=_nearest_first)))
    headings = ["Provider", "Searches", "Cost", _last_heading(overview)]
    return _section("Shared keys", headings, rows) if rows else Html()


def _tenant_rows(overview: Overview) -> Html:
    def row(tenant: Allowance, total: Spending) -> Html:
        yours = ""
        if shared := total.shared.searches:
            yours = "all yours" if shared == total.searches else f"{_cost(total.shared)} yours"
        return _row(
            _named(tenant),
            _tag("td", f"{total.searches:,}", _small(_reads(total)), data_n=str(total.searches)),
            _tag("td", _cost(total), _small(yours), data_n=f"{total.known_cost:f}"),
            _last_cell(overview, tenant, total),
        )

    return _join(
        row(*each) for each in sorted(overview.tenants, key=lambda each: _nearest_first(each[0]))
    )


def _nearest_first(each: Allowance) -> tuple[float, int, str]:
    return -each.share * each.is_near_its_budget, -each.searches, each.name


def _named(each: Allowance) -> Html:
    remarks = [f"{each.plan} plan" if each.plan else "", each.state.replace("enabled", "")]
    # Without its isolation, an id in a right-to-left script would take its neighbours along.
    customer = _tag("small", " ", _tag("bdi", each.customer_id)) if each.customer_id else ""
    return _join([each.name, _small(", ".join(filter(None, remarks))), customer])


def _last_heading(overview: Overview) -> str:
    return "Budget used" if overview.has_budgets else "Unanswered"


def _last_cell(overview: Overview, each: Allowance, total: Total) -> Html:
    if not overview.has_budgets:
        return _tag("td", f"{total.unanswered:,}", data_n=str(total.unanswered))
    if isinstance(each.budget, str):
        text = "No budget" if each.budget == "off" else "Unreadable"
        return _tag("td", text, cls="none", data_n="-1")
    percent = each.searches * 100 // each.budget  # Rounding up would call a budget spent too soon.
    level = "spent" if each.share >= 1 else "near" if each.is_near_its_budget else "ample"
    return _tag(
        "td",
        f"{percent:,}%",
        _small(f"of {each.budget:,}"),
        cls=f"meter {level}",
        style=f"--used:{min(percent, 100)}%",
        data_n=f"{each.share:.6f}",
    )


# Figures and names


def _cost(total: Total) -> str:
    """Dollars and cents. A sum that leaves some searches out never passes for the whole."""
    if total.unpriced:
        floor = total.known_cost.quantize(CENT, ROUND_DOWN)
        return f"at least ${floor:,}" if floor else "unknown"
    if 0 < total.known_cost < CENT:
        return "under $0.01"
    return f"${total.known_cost.quantize(CENT, ROUND_HALF_UP):,}"


def _searches(number: int) -> str:
    return counted(number, "search", "searches")


def _reads(total: Total) -> str:
    return counted(total.reads, "was a read", "were reads") if total.reads else ""


def _round_step(least: Decimal) -> Decimal:
    """The first of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least so large."""
    power = Decimal(10) ** least.adjusted()
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def _colour(overview: Overview, provider: str) -> str:
    return f"colour{overview.providers.index(provider) % _COLOURS}"


# Markup


def _swatch(overview: Overview, provider: str) -> Html:
    return _join([_tag("i", cls=f"swatch {_colour(overview, provider)}"), provider])


def _section(title: str, headings: list[str], rows: Iterable[Html], foot: str = "") -> Html:
    return _tag("section", _tag("h2", title), _table(title, headings, rows, foot, cls="four"))


def _table(
    label: str, headings: list[str], rows: Iterable[Html], foot: str = "", **attributes: str
) -> Html:
    head = _tag("thead", _tag("tr", *(_tag("th", text, scope="col") for text in headings)))
    whole = _tag("table", head, _tag("tbody", *rows), foot, **attributes)
    return _tag("div", whole, cls="scrolls", role="group", tabindex="0", aria_label=label)


def _row(heading: str, *cells: Html) -> Html:
    return _tag("tr", _tag("th", heading, scope="row"), *cells)


def _small(text: str) -> Html:
    return _tag("small", f" {text}") if text else Html()


def _tag(name: str, *children: str, **attributes: str) -> Html:
    """An element. `cls` stands for `class`, and an underscore for a hyphen."""
    written = "".join(
        f' {"class" if key == "cls" else key.replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{_join(children)}</{name}>")


def _join(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))
