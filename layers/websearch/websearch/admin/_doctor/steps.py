"""What all of the doctor's checks share: how one passes, fails or is skipped."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from websearch._aws.calls import error_code, is_from_botocore
from websearch._contract.errors import SearchError, SettingsError, described
from websearch.admin._aws import DENIED
from websearch.admin._stack import NoOutput, Stack
from websearch.admin._types import AdminError

READ_THE_LOG = "Read the stack's LogGroup, where the line with that request_id gives the cause."
REPAIR = "Undo the change that was made outside CloudFormation, which a deploy does not notice."
_THEN_AGAIN = "Mend that, and check again."


@dataclass(frozen=True)
class Check:
    """The result of one check. It holds no key, token or query.

    Attributes:
        name: What was checked.
        status: `ok`, `failed`, or `skipped` if it could not be tried or settled.
        detail: What was found.
        advice: What to do about a failure.
    """

    name: str
    status: Literal["ok", "failed", "skipped"]
    detail: str
    advice: str | None = None


class Problem(Exception):
    """A check has failed."""

    def __init__(self, detail: str, advice: str) -> None:
        super().__init__(detail)
        self.advice = advice


class Skip(Exception):
    """A check cannot be tried or settled. The message says why."""


def require_enabled(stack: Stack) -> None:
    """Skip a check that would only find once more that search is switched off."""
    if not stack.is_enabled:
        raise Skip("Search is switched off.")


class Step(NamedTuple):
    """A check that has yet to be made. `run` returns what it found, if all is well."""

    name: str
    run: Callable[[], str]
    billed_searches: int = 0

    def check(self) -> Check:
        """Make the check. Only a bug is raised."""
        try:
            return Check(self.name, "ok", self.run())
        except (Skip, NoOutput) as reason:  # Without an output, `stack` or `version` has failed.
            return Check(self.name, "skipped", str(reason))
        except Exception as error:
            if not (problem := _as_problem(error)):
                raise
            return Check(self.name, "failed", str(problem), problem.advice)


def failing(name: str, error: Exception) -> Step:
    """The step that reports why some checks cannot even be planned."""

    def run() -> str:
        raise error

    return Step(name, run)


def _as_problem(error: Exception) -> Problem | None:
    """A failure as a check's, or `None` for a bug. It drops AWS's message, which names accounts."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, SearchError):
        return Problem(described(error), READ_THE_LOG if error.request_id else _THEN_AGAIN)
    if isinstance(error, AdminError | SettingsError):
        return Problem(str(error), _THEN_AGAIN)
    if not is_from_botocore(error):
        return None
    code, call = error_code(error), getattr(error, "operation_name", "A call to AWS")
    if code.startswith(DENIED):
        return Problem(f"{call} was denied.", "Run this with credentials that may make that call.")
    if "NotFound" in code:
        return Problem(f"{call} found nothing: {code}.", REPAIR)
    return Problem(f"{call} failed: {code}.", "Check your credentials and network, and try again.")
