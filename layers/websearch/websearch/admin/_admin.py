"""`Admin`: everything that an operator does to tenants, plans and shared keys."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Literal, overload

from pydantic import SecretStr

from websearch._contract.answer import Answer
from websearch._contract.restrictions import Restrictions
from websearch.admin import (
    _apply,
    _bill,
    _failures,
    _history,
    _inputs,
    _keys,
    _plans,
    _policies,
    _probes,
    _replay,
    _tenants,
    _tokens,
    _undo,
    _usage_page,
)
from websearch.admin._bill import UsageByDay, UsageByMonth, UsageByProvider, UsageByUser
from websearch.admin._config import Subject, View
from websearch.admin._doctor import Checkup
from websearch.admin._failures import Failures
from websearch.admin._history import Record
from websearch.admin._import import Import, OnProgress
from websearch.admin._inputs import MAX_ACTOR_CHARS, MAX_LABEL_CHARS
from websearch.admin._stack import Stack
from websearch.admin._types import (
    AdminError,
    Details,
    ImportSummary,
    KeyChange,
    KeyLocation,
    Limit,
    NewToken,
    Plan,
    Preview,
    Reencryption,
    Removal,
    SharedKey,
    Status,
    Tenant,
    Token,
    UnknownTenant,
)

Day = str | date
Switch = bool | Literal["on", "off", "default"]


class Admin:
    """Manages the tenants of one deployed stack. Threads may share one, and it survives a fork.

    It prints nothing, and keeps keys and tokens out of every log. It raises `AdminError` when it
    refuses, and lets botocore's errors through when AWS does. It reads the stack's outputs and
    parameters once, so make a new one after a deploy.

    A name for which nothing is stored raises `UnknownTenant`, so that a typing slip cannot seem to
    work. Where a method takes `new`, true says that a new tenant is meant.

    Args:
        stack_name: The CloudFormation stack.
        session: A boto3 session, in place of the default one.
        actor: The person behind your own code, whom each record names beside the AWS identity.
    """

    def __init__(
        self, stack_name: str = "websearch", session: Any = None, *, actor: str | None = None
    ) -> None:
        # This is for the command, and no part of the public API.
        self.stack = Stack(stack_name, session, _inputs.note("actor", actor, MAX_ACTOR_CHARS))

    @property
    def uses_table(self) -> bool:
        """Whether searches are counted, and obey limits, restrictions and the tenant's switch."""
        return self.stack.uses_table

    @property
    def token_url(self) -> str | None:
        """Where tenants send their tokens, if the stack takes tokens."""
        return self.stack.outputs.get("TokenApiUrl")

    @property
    def provider(self) -> str:
        """The stack's provider, which serves every tenant that has no list."""
        return self.stack.usual.provider

    # Keys

    def set_key(
        self,
        tenant: str,
        key: str | SecretStr,
        stack: str | None = None,
        *,
        provider: str | None = None,
        name: str | None = None,
    ) -> KeyChange:
        """Store or replace a tenant's general key, or its key for the key stack `stack`.

        This creates a new tenant, and refuses a removed one. A disabled one stays disabled.
        `provider` is the key's provider, if that is not the stack's. `name` is the key's name, for
        a provider that cannot be loaded here or needs several keys.
        """
        where = _keys.locate(self.stack, tenant, stack, provider, name)
        secret = _keys.checked(self.stack, where, key, is_named=bool(provider or name))
        return _keys.set_key(self.stack, where, secret)

    def find_key(
        self,
        tenant: str,
        stack: str | None = None,
        *,
        provider: str | None = None,
        name: str | None = None,
    ) -> KeyLocation | None:
        """The key that `set_key` would replace, if there is one. Its value is never returned."""
        where = _keys.locate(self.stack, tenant, stack, provider, name)
        return where if self.stack.secrets.exists(where) else None

    def restore_key(
        self,
        tenant: str,
        stack: str | None = None,
        *,
        provider: str | None = None,
        name: str | None = None,
    ) -> None:
        """Go back to the key before the last `set_key`. Doing it again goes forward again."""
        _keys.restore_key(self.stack, _keys.locate(self.stack, tenant, stack, provider, name))

    def remove_key(
        self,
        tenant: str,
        stack: str | None = None,
        *,
        provider: str | None = None,
        name: str | None = None,
    ) -> None:
        """Delete for good the key that `set_key` would replace. It may be used for 60 s more."""
        _keys.remove_key(self.stack, _keys.locate(self.stack, tenant, stack, provider, name))

    def check(
        self, tenant: str, stack: str | None = None, *, provider: str | None = None
    ) -> Answer:
        """Run a billed search through the deployed function with each entry that has a key.

        It returns the first answer, and raises `SearchError` as soon as an entry fails. With
        `provider`, only that provider's entries are tried.
        """
        return _probes.check(self.stack, tenant, stack, provider)

    # A tenant's providers, plan and reading

    def set_providers(
        self, tenant: str, providers: str | Sequence[str], *, new: bool = False
    ) -> tuple[str, ...]:
        """Set the providers to try, in order, and return the list that will hold within 60 s.

        In `"tavily,brave:shared"`, the first uses the tenant's own key and the second the
        operator's. `"default"` goes back to the plan's list, or else to the stack's provider.
        A shared key is refused unless the tenant, its plan or the stack sets a monthly budget.
        """
        self._set(tenant, "providers", providers, new=new)
        return self.providers(tenant)

    def providers(self, tenant: str) -> tuple[str, ...]:
        """The tenant's own list of providers, or else its plan's, or else the stack's provider."""
        view = _tenants.look_up(self.stack, tenant)
        return tuple(map(str, _tenants.in_force(view, tenant).providers))

    def assign_plan(self, tenant: str, plan: str, *, new: bool = False) -> Status:
        """Put a tenant on a plan within 60 s, or with `"none"` take it off. Its counts stay."""
        try:
            self._set(tenant, "plan", plan, new=new)
        except UnknownTenant:
            names_a_plan = tenant == "none" or _plans.exists(self.stack, tenant)
            if names_a_plan and not _plans.exists(self.stack, plan):
                raise UnknownTenant(
                    f"The tenant and the plan seem swapped. Name the tenant first, then {tenant}."
                ) from None
            raise
        return self.status(tenant)

    def set_reading(self, tenant: str, reading: Switch, *, new: bool = False) -> bool:
        """Allow or forbid reading pages, and return whether the tenant can within 60 s.

        `"default"` leaves it to the tenant's plan. Where neither says, reading is off.
        """
        self._set(tenant, "reading", reading, new=new)
        return self.show(tenant).reading

    # Limits, the switch and restrictions

    def limit(
        self,
        tenant: str,
        *,
        monthly_budget: Limit | None = None,
        rate_per_minute: Limit | None = None,
        rate_per_second: Limit | None = None,
        max_in_flight: Limit | None = None,
        user_budget: Limit | None = None,
        user: str | None = None,
        new: bool = False,
    ) -> Status:
        """Set the limits that are given, and keep the others.

        Each is a number, `"off"` for no limit, or `"default"` for the plan's or else the stack's.
        0 is refused, because it could mean either no limit or no searches.

        `user_budget` is the monthly budget of each of the tenant's users. With `user`,
        `monthly_budget` is that one user's, and up to 1,000 users can have their own. Both hold
        within 60 s.

        Within 60 s of a change that gave the tenant a plan's budget, clearing its own waits until
        the 60 s are over, so that it is never without one.
        """
        edits = _inputs.edits(
            self.stack,
            monthly_budget=monthly_budget,
            rate_per_minute=rate_per_minute,
            rate_per_second=rate_per_second,
            max_in_flight=max_in_flight,
            user_budget=user_budget,
        )
        if user is None:
            _tenants.change(self.stack, tenant, edits, new=new)
        else:
            _tenants.limit_user(self.stack, tenant, _inputs.user(user), edits, new=new)
        return self.status(tenant)

    def set_customer_id(self, tenant: str, customer_id: str, *, new: bool = False) -> Status:
        """Keep the tenant's id in a billing system, for the bill. `"none"` forgets it.

        It is any text of up to 100 characters, and it outlives the tenant's removal.
        """
        self._set(tenant, "customer_id", customer_id, new=new)
        return self.status(tenant)

    def disable(self, tenant: str, *, new: bool = False) -> Status:
        """Refuse the tenant's searches, from the next one on. A removed tenant stays removed."""
        _tenants.change(self.stack, tenant, {}, new=new, state="disabled")
        return self.status(tenant)

    def enable(self, tenant: str, *, new: bool = False) -> Status:
        """Serve the tenant's searches again, even if it was removed. Nothing else undoes that.

        A removed tenant gets its settings back, and needs new keys and tokens. If its plan is gone,
        or release 0.3.0 or an earlier one removed it, first give it a plan or `"none"`.
        """
        _tenants.change(self.stack, tenant, {}, new=new, state="enabled")
        return self.status(tenant)

    def restrict(
        self,
        tenant: str,
        *,
        safesearch: str | None = None,
        include_domains: str | Collection[str] | None = None,
        exclude_domains: str | Collection[str] | None = None,
        kinds: str | Collection[str] | None = None,
        lift: str | Collection[str] = (),
        clear: bool = False,
        new: bool = False,
    ) -> Restrictions:
        """Replace the restrictions that are given, keep the others, and return all that hold.

        They hold for every caller within 60 s. An empty value is refused, and never lifts one.
        A plan's restrictions hold as well, and cannot be lifted here.

        Args:
            safesearch: The most permissive level that the tenant may use.
            include_domains: The only sites that results may come from.
            exclude_domains: The sites that results may never come from.
            kinds: The kinds of search that are allowed.
            lift: The names of restrictions to do away with, such as `"include_domains"`.
            clear: Lift every restriction that is not given in this call.
        """
        edits = _inputs.edits(
            self.stack,
            lift=lift,
            clear=clear,
            safesearch=safesearch,
            include_domains=include_domains,
            exclude_domains=exclude_domains,
            kinds=kinds,
        )
        if not edits:
            raise AdminError("Name a restriction to set or to lift.")
        _tenants.change(self.stack, tenant, edits, new=new)
        return self.restrictions(tenant)

    def restrictions(self, tenant: str) -> Restrictions:
        """The restrictions that hold for the tenant: its own and its plan's together."""
        return _tenants.in_force(_tenants.look_up(self.stack, tenant), tenant).restrictions

    # Plans

    def set_plan(
        self,
        plan: str,
        *,
        monthly_budget: Limit | None = None,
        rate_per_minute: Limit | None = None,
        rate_per_second: Limit | None = None,
        max_in_flight: Limit | None = None,
        user_budget: Limit | None = None,
        safesearch: str | None = None,
        include_domains: str | Collection[str] | None = None,
        exclude_domains: str | Collection[str] | None = None,
        kinds: str | Collection[str] | None = None,
        lift: str | Collection[str] = (),
        clear: bool = False,
        providers: str | Sequence[str] | None = None,
        reading: Switch | None = None,
        force: bool = False,
    ) -> Plan:
        """Create a plan, or change what is given and keep the rest. Tenants follow within 60 s.

        The arguments are those of `limit`, `restrict`, `set_providers` and `set_reading`. Each
        limit holds for each tenant on the plan, and not for all of them together.

        A change that would take away a tenant's last usable key is refused, unless `force` is true.

        Within 60 s of a change to a tenant on the plan that has restrictions of its own, loosening
        the plan waits until the 60 s are over, so that what moves to the tenant never lapses.
        """
        edits = _inputs.edits(
            self.stack,
            monthly_budget=monthly_budget,
            rate_per_minute=rate_per_minute,
            rate_per_second=rate_per_second,
            max_in_flight=max_in_flight,
            user_budget=user_budget,
            safesearch=safesearch,
            include_domains=include_domains,
            exclude_domains=exclude_domains,
            kinds=kinds,
            lift=lift,
            clear=clear,
            providers=providers,
            reading=reading,
        )
        self.stack.require_table()
        return _plans.set_plan(self.stack, _inputs.plan_name(plan), edits, force=force)

    def plans(self) -> list[Plan]:
        """Every plan, sorted by name."""
        self.stack.require_table()
        return _plans.listed(self.stack)

    def remove_plan(self, plan: str) -> None:
        """Remove a plan. That is refused while a tenant is on it."""
        self.stack.require_table()
        _plans.remove(self.stack, _inputs.plan_name(plan))

    # Shared keys

    def set_shared_key(
        self,
        provider: str,
        key: str | SecretStr,
        *,
        rate_per_second: int | Literal["off"] | None = None,
        monthly_budget: int | Literal["off"] | None = None,
        name: str | None = None,
    ) -> KeyChange:
        """Store or replace the operator's key for a provider, which `provider:shared` then uses.

        Its limits hold for all tenants together. The first time, both must be given. `name` is the
        key's name, for a provider that needs several keys.
        """
        subject = _keys.shared_subject(self.stack, provider)
        limits = _inputs.edits(
            self.stack, rate_per_second=rate_per_second, monthly_budget=monthly_budget
        )
        return _keys.set_shared(self.stack, subject, key, name, limits)

    def restore_shared_key(self, provider: str, *, name: str | None = None) -> None:
        """Go back to the key before the last `set_shared_key`. Doing it again goes forward."""
        _keys.restore_shared(self.stack, _keys.shared_subject(self.stack, provider), name)

    def check_shared_key(self, provider: str) -> Answer:
        """Run one billed search with a shared key. A failure raises `SearchError`.

        It counts toward the key's budget, and is on no tenant's bill.
        """
        return _probes.check_shared(self.stack, _keys.shared_subject(self.stack, provider))

    def limit_shared_key(
        self,
        provider: str,
        *,
        rate_per_second: int | Literal["off"] | None = None,
        monthly_budget: int | Literal["off"] | None = None,
    ) -> SharedKey:
        """Set a shared key's limits that are given, from the next search on, and keep the other.

        `aws` has no secret, so giving it both limits is what sets it up.
        """
        limits = _inputs.edits(
            self.stack, rate_per_second=rate_per_second, monthly_budget=monthly_budget
        )
        return _keys.limit_shared(self.stack, _keys.shared_subject(self.stack, provider), limits)

    def shared_keys(self) -> list[SharedKey]:
        """Every shared key's limits and this month's use, sorted by provider."""
        self.stack.require_table()
        return _keys.shared_keys(View(self.stack))

    def remove_shared_key(self, provider: str) -> None:
        """Delete a shared key and its limits, and keep its counts. No list may still name it."""
        _keys.remove_shared(self.stack, _keys.shared_subject(self.stack, provider))

    # Reports

    def status(self, tenant: str) -> Status:
        """The tenant's state and limits, and how much of them is used."""
        return _tenants.status(_tenants.look_up(self.stack, tenant), tenant)

    def show(self, tenant: str) -> Details:
        """All that is known of a tenant, with where each setting comes from."""
        return _tenants.show(_tenants.look_up(self.stack, tenant), tenant)

    @overload
    def usage(
        self,
        tenant: str,
        month: str | None = None,
        *,
        from_day: Day | None = None,
        to_day: Day | None = None,
    ) -> UsageByMonth: ...

    @overload
    def usage(
        self,
        tenant: None = None,
        month: str | None = None,
        *,
        from_day: Day | None = None,
        to_day: Day | None = None,
    ) -> Iterator[UsageByMonth]: ...

    @overload
    def usage(
        self,
        tenant: str | None = None,
        month: str | None = None,
        *,
        by: Literal["day"],
        from_day: Day | None = None,
        to_day: Day | None = None,
    ) -> Iterator[UsageByDay]: ...

    @overload
    def usage(
        self,
        tenant: str | None = None,
        month: str | None = None,
        *,
        by: Literal["provider"],
        from_day: Day | None = None,
        to_day: Day | None = None,
    ) -> Iterator[UsageByProvider]: ...

    @overload
    def usage(
        self, tenant: str | None = None, month: str | None = None, *, by: Literal["user"]
    ) -> Iterator[UsageByUser]: ...

    def usage(
        self,
        tenant: str | None = None,
        month: str | None = None,
        *,
        by: str | None = None,
        from_day: Day | None = None,
        to_day: Day | None = None,
    ) -> _bill.Row | Iterator[_bill.Row]:
        """A tenant's searches in a month such as `"2026-12"`, by default the current one (UTC).

        With `by="day"`, `by="provider"` or `by="user"`, it yields rows that add up to that total.

        `from_day` and `to_day`, such as `"2026-12-15"`, give a range of days in place of the month.
        Both are included. A range is refused if it splits a month in which a release before 0.3.0
        counted searches, since those have no day. Users are counted only by the month.

        Without a tenant, it yields the rows of every tenant in the table, removed ones included.
        They come in the table's own order, a page at a time, so any number fits in memory.
        """
        rows = _bill.rows(self.stack, tenant, _bill.Period.chosen(month, from_day, to_day), by)
        return next(rows) if tenant and not by else rows

    def usage_page(self, tenant: str | None = None, month: str | None = None) -> str:
        """A month's searches and costs, as one HTML page. The current one has the budgets too."""
        return _usage_page.page(self.stack, tenant, _bill.Period.chosen(month))

    def tenants(self, *, removed: bool = False, plan: str | None = None) -> list[Tenant]:
        """Every tenant, sorted by name. Removed ones are left out unless `removed` is true.

        With `plan`, it gives only those on that plan, and with `"none"` those on no plan.
        """
        tenants = _tenants.listed(self.stack, plan)
        return [tenant for tenant in tenants if removed or tenant.state != "removed"]

    def failures(self, tenant: str | None = None, since: str | timedelta = "1d") -> list[Failures]:
        """The failures in the log, grouped by tenant, outcome and cause, the commonest first.

        They are one tenant's, or else all tenants'. They include the failed attempts of searches
        that failed over. `since` is how far back to look, such as `"30m"`, `"12h"` or `"2w"`.
        """
        if tenant is not None:
            _tenants.look_up(self.stack, tenant)
        return _failures.grouped(self.stack, tenant, since)

    # Tokens

    def create_token(
        self,
        tenant: str,
        label: str | None = None,
        days: int | None = None,
        *,
        user: str | None = None,
        new: bool = False,
    ) -> NewToken:
        """Make a bearer token that searches as this tenant. Without `days` it never expires.

        With `user`, it searches only as that user of the tenant.
        """
        user = None if user is None else _inputs.user(user)
        label = _inputs.note("label", label, MAX_LABEL_CHARS)
        days = None if days is None else _inputs.days(days)
        if not self.stack.takes_tokens:
            raise AdminError(
                f"The stack {self.stack.name} takes no tokens. Deploy it with ApiTokens=true."
            )
        _tenants.admit(self.stack, tenant, new=new)
        return _tokens.create(self.stack, tenant, label, days, user)

    def tokens(self, tenant: str) -> list[Token]:
        """The tenant's tokens, oldest first, expired ones included."""
        _tenants.look_up(self.stack, tenant)
        return _tokens.listed(self.stack, tenant)

    def revoke_token(self, tenant: str, token_id: str) -> Token:
        """Delete a token, and return what was known of it. It stops working within 60 s.

        In place of the id, this takes the token itself, or any text that has it, such as a header.
        """
        _tenants.look_up(self.stack, tenant)
        return _tokens.revoke(self.stack, tenant, token_id)

    # Joining and leaving

    def create(
        self,
        tenant: str,
        plan: str | None = None,
        providers: str | Sequence[str] | None = None,
        *,
        monthly_budget: Limit | None = None,
        rate_per_minute: Limit | None = None,
        rate_per_second: Limit | None = None,
        max_in_flight: Limit | None = None,
        user_budget: Limit | None = None,
        customer_id: str | None = None,
    ) -> Status:
        """Make a new tenant, with the settings that are given, and no key.

        A name that is in use, or was a removed tenant's, raises `TenantExists`. Of two calls that
        race for a name, one gets it.
        """
        edits = _inputs.edits(
            self.stack,
            monthly_budget=monthly_budget,
            rate_per_minute=rate_per_minute,
            rate_per_second=rate_per_second,
            max_in_flight=max_in_flight,
            user_budget=user_budget,
            customer_id=customer_id,
            plan=plan,
            providers=providers,
        )
        _tenants.create(self.stack, tenant, edits)
        return self.status(tenant)

    def import_csv(
        self,
        file: str | PathLike[str] | BinaryIO,
        *,
        new: bool = False,
        dry_run: bool = False,
        name: str | None = None,
        progress: OnProgress | None = None,
    ) -> ImportSummary:
        """Store the tenants in a CSV file, given as a path or as a binary stream.

        The header has `tenant`, and any of `key`, `provider`, `stack`, `plan`, `providers`,
        `customer_id` and the limits' names. An empty cell changes nothing. If any row is wrong,
        this raises `BadRows` and writes nothing. A failure or a `KeyboardInterrupt` stops the
        writing, and says how far it got. Then run it again.

        Args:
            new: Allow new names that come with no key, or that look like a number or a date.
            dry_run: Check the file, and write nothing.
            name: The keys' name, as for `set_key`.
            progress: Called after each tenant, with how many are done and how many there are.
        """
        key_name = None if name is None else _inputs.name("name", name)
        data = Path(file).read_bytes() if isinstance(file, str | PathLike) else file.read()
        checked = Import(self.stack, data, key_name=key_name, new=new)
        if not dry_run:
            checked.write(progress)
        return checked.summary

    def remove(self, tenant: str, *, name: str | None = None) -> Removal:
        """Switch a tenant off, and delete its tokens and keys for good.

        Its usage stays for the bill, and its settings for `enable`. So does any secret that is no
        provider's key. `name` is one more key's name, as for `set_key`. It is safe to run again, as
        it must be after an interruption.
        """
        return _tenants.remove(self.stack, tenant, self._key_names_with(name))

    # Changes

    def history(
        self,
        tenant: str | None = None,
        *,
        plan: str | None = None,
        shared: str | None = None,
        since: str | timedelta | None = None,
    ) -> list[Record]:
        """The records of one tenant with its users, of one plan, of one shared key, or of all.

        The newest comes first. `since` is how far back to look, such as `"30d"`.
        """
        if sum(name is not None for name in (tenant, plan, shared)) > 1:
            raise AdminError("Name only one of a tenant, a plan and a shared key.")
        subject = None
        if tenant is not None:
            subject = Subject("tenant", _inputs.name("tenant", tenant))
        elif plan is not None:
            subject = Subject("plan", _inputs.plan_name(plan))
        elif shared is not None:
            subject = Subject("shared key", _inputs.provider(self.stack, shared).name)
        period = None if since is None else _inputs.period(since)
        records = _history.listed(self.stack, subject, period)
        # A mistyped name must not pass for one that nobody has changed.
        if tenant and not records:
            _tenants.look_up(self.stack, tenant)
        elif plan and not records:
            _plans.look_up(self.stack, plan)
        return records

    def undo(self, id: str, *, force: bool = False) -> None:
        """Put one record's settings back, as a new change. `force` is as for `set_plan`.

        It is refused if one of those settings no longer has the value that the record gave it.
        Creating, removing, keys and tokens cannot be undone.
        """
        _undo.undo(self.stack, id, force=force)

    def export(self, *, from_history: bool = False) -> dict[str, Any]:
        """The settings of all `plans`, `shared_keys` and `tenants`, as JSON that `apply` takes.

        With `from_history`, it has only those that a restored table has lost, as last recorded.
        """
        return _replay.export(self.stack) if from_history else _apply.export(self.stack)

    def apply(
        self,
        file: Mapping[str, Any] | str | PathLike[str] | BinaryIO,
        *,
        new: bool = False,
        yes: bool = False,
        dry_run: bool = False,
        force: bool = False,
    ) -> list[Preview]:
        """Give each plan, shared key and tenant the settings in a file, and return the changes.

        A setting that is left out is cleared, and whatever the file does not name is left alone.
        All is checked before anything is written. It can disable a tenant, and never enables one.
        If the file asks for that, the list has an entry with a `note` that says so.

        Args:
            file: What `export` returns, or a path or a binary stream that holds it as JSON.
            new: Allow new plans and tenants.
            yes: Allow changes that loosen a restriction.
            dry_run: Check the file, and write nothing.
            force: As for `set_plan`.
        """
        checked = _apply.Application(self.stack, _apply.load(file), new=new, force=force)
        if not dry_run:
            checked.write(may_loosen=yes)
        return checked.previews

    # The whole stack

    @property
    def outputs(self) -> dict[str, str]:
        """The stack's outputs, by their names."""
        return dict(sorted(self.stack.outputs.items()))

    def doctor(
        self, tenant: str | None = None, *, providers: bool = False, jwt: str | None = None
    ) -> Checkup:
        """Plan the checks of the stack, its table, its keys, its functions and its routes.

        Args:
            tenant: Also make one billed search with each entry of this tenant's list.
            providers: Also try what is unconfirmed about them, with a few more searches.
            jwt: On a stack that takes JWTs, a good one to try.
        """
        if providers and tenant is None:
            raise AdminError("Trying the providers takes a tenant, whose keys pay for it.")
        tenant = None if tenant is None else _inputs.name("tenant", tenant)
        return Checkup(self.stack, tenant, providers, jwt)

    def reencrypt(self, *, name: str | None = None) -> Reencryption:
        """Move every provider's key, shared ones included, to the stack's `KmsKeyArn`.

        No value is read or written, so it is safe beside searches and rotations, and to run again.
        `name` is one more key's name, as for `set_key`.
        """
        return self.stack.secrets.reencrypt(self._key_names_with(name))

    # IAM

    def policy(self, tenant: str) -> dict[str, Any]:
        """The IAM policy that lets a caller search over HTTP as this tenant alone."""
        policy = _policies.for_caller(self.stack, _inputs.name("tenant", tenant))
        _tenants.look_up(self.stack, tenant)
        return policy

    def signup_policy(self) -> dict[str, Any]:
        """The least IAM policy for code that signs tenants up.

        It allows every method that changes or reports on one tenant, except `check`, `restore_key`,
        `remove_key`, `remove` and `usage` by user. It cannot read a key, list tenants, import, or
        change a plan or a shared key.
        """
        return _policies.for_signup(self.stack)

    def support_policy(self) -> dict[str, Any]:
        """The IAM policy for staff who only look. It cannot get a key or change anything.

        It allows every report, `history` and `export`, but not `check` or `doctor`, which search.
        """
        return _policies.for_support(self.stack)

    def _set(self, tenant: str, setting: str, value: object, *, new: bool) -> None:
        edits = {setting: _inputs.setting(self.stack, setting, value)}
        _tenants.change(self.stack, tenant, edits, new=new)

    def _key_names_with(self, name: str | None) -> list[str]:
        known = self.stack.all_key_names
        return known if name is None else [*known, _inputs.name("name", name)]
