"""The days that a bill covers: a calendar month, or any range of whole days in UTC."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from websearch.admin import _inputs
from websearch.admin._types import AdminError

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Period(NamedTuple):
    """The days from `first` to `last`, both included. They are text, as in the counters' names.

    Its name is the month, such as `2026-12`, or else both days, as in `2026-12-15/2027-01-14`.
    """

    name: str
    first: str
    last: str

    @property
    def is_a_range(self) -> bool:
        """Whether it was given by its days, and not as a month."""
        return "/" in self.name

    def touches(self, month: str) -> bool:
        """Whether any day of a month is in it."""
        return self.first[: len(month)] <= month <= self.last[: len(month)]

    def covers(self, month: str) -> bool:
        """Whether it has every day of a month, up to today."""
        whole, today = of_month(month), datetime.now(UTC).date().isoformat()
        return self.first <= whole.first and min(whole.last, today) <= self.last


def of_month(month: str) -> Period:
    """A calendar month."""
    first = date.fromisoformat(f"{month}-01")
    _, length = calendar.monthrange(first.year, first.month)
    return Period(month, first.isoformat(), f"{month}-{length}")


def chosen(month: object, from_day: object, to_day: object) -> Period:
    """The period that an operator gives. By default it is the current month."""
    if from_day is None and to_day is None:
        return of_month(_inputs.month(month))
    if month is not None or from_day is None or to_day is None:
        raise AdminError(
            "Give either --month, or both --from and --to (in Python, from_day and to_day)."
        )
    first, last = _day("The first day", from_day), _day("The last day", to_day)
    if last < first:
        raise AdminError(f"The last day, {last}, is before the first, {first}.")
    return Period(f"{first}/{last}", first, last)


def _day(what: str, value: object) -> str:
    if _DAY.fullmatch(text := str(value).strip()):  # A `date` has this form, and a `datetime` not.
        with suppress(ValueError):
            return date.fromisoformat(text).isoformat()
    raise AdminError(f"{what} must be a day of the calendar, written as in 2026-12-31.")
