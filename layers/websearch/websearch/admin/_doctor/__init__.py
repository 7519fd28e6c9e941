"""Checks a deployed stack from the outside, as its callers meet it.

A new check is a function that returns what it found or raises `Problem`, and a `Step` that names
it. Reports are meant to be passed on, so a check quotes only our own words and AWS's error codes.
"""

from collections.abc import Generator
from contextlib import ExitStack

from websearch.admin._doctor import api, resources, tenant_checks
from websearch.admin._doctor.steps import Check
from websearch.admin._stack import Stack


class Checkup:
    """The checks of one stack. `Admin.doctor` makes one, and nothing is billed until it is run."""

    def __init__(self, stack: Stack, tenant: str | None, providers: bool, jwt: str | None) -> None:
        self._cleanup = ExitStack()
        self._steps = [*resources.steps(stack), *api.steps(stack, jwt, self._cleanup)]
        if tenant:
            self._steps += tenant_checks.steps(stack, tenant, with_trials=providers)

    @property
    def billed_searches(self) -> int:
        """The most billed searches that a run makes. They count as the tenant's."""
        return sum(step.billed_searches for step in self._steps)

    def run(self) -> Generator[Check, None, None]:
        """Make the checks one at a time. However it ends, the token that it made is deleted."""
        with self._cleanup:
            for step in self._steps:
                yield step.check()
