"""`Admin`: everything that an operator does to tenants."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Literal, overload

from pydantic import SecretStr

from websearch._clients.invoke import Client
from websearch._contract.answer import Answer
from websearch._contract.restrictions import Restrictions
from websearch._tenants import counters, profiles, table
from websearch._tenants.table import Item
from websearch.admin import (
    _bill,
    _failures,
    _inputs,
    _items,
    _key_shapes,
    _overview,
    _page,
    _policies,
    _tokens,
)
from websearch.admin._bill import UsageByDay, UsageByMonth, UsageByProvider
from websearch.admin._deployment import Deployment
from websearch.admin._failures import Failures
from websearch.admin._import import Import, OnProgress
from websearch.admin._records import Table
from websearch.admin._roster import Roster
from websearch.admin._secrets import Keys
from websearch.admin._types import (
    AdminError,
    ImportSummary,
    KeyChange,
    KeyLocation,
    Limit,
    NewToken,
    Reencryption,
    Removal,
    Status,
    Tenant,
    Token,
)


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
    """

    def __init__(self, stack_name: str = "websearch", session: Any = None) -> None:
        self._deployment = Deployment(stack_name, session)
        self._keys = Keys(self._deployment)
        self._table = Table(self._deployment)
        self._roster = Roster(self._deployment, self._keys, self._table)

    @property
    def uses_table(self) -> bool:
        """Whether searches are counted, and obey limits, restrictions and the tenant's switch."""
        return self._deployment.uses_table

    @property
    def token_url(self) -> str | None:
        """Where tenants send their tokens, if the stack takes tokens."""
        return self._deployment.outputs.get("TokenApiUrl")

    # Keys

    def set_key(
        self,
        tenant: str,
        key: str | SecretStr,
        stack: str | None = None,
        *,
        name: str | None = None,
    ) -> KeyChange:
        """Store or replace a tenant's general key, or its key for the key stack `stack`.

        This creates a new tenant, and refuses a removed one. A disabled one stays disabled.
        `name` is the key's name, for a provider that cannot be loaded here or needs several keys.
        """
        where = self._where(tenant, stack, name)
        secret = _key_shapes.key(key, where.name)
        if stack:
            _key_shapes.check_new_name("stack", stack)
        self._roster.look_up(tenant, new=True)
        self._roster.admit(tenant, {})
        return self._roster.store_key(where, secret)

    def find_key(
        self, tenant: str, stack: str | None = None, *, name: str | None = None
    ) -> KeyLocation | None:
        """The key that `set_key` would replace, if there is one. Its value is never returned."""
        where = self._where(tenant, stack, name)
        return where if self._keys.exists(where) else None

    def restore_key(
        self, tenant: str, stack: str | None = None, *, name: str | None = None
    ) -> None:
        """Go back to the key before the last `set_key`. Doing it again goes forward again."""
        where = self._where(tenant, stack, name)
        self._roster.look_up(tenant)
        self._keys.restore(where)

    def check(self, tenant: str, stack: str | None = None) -> Answer:
        """Run one billed search through the deployed function. A failure raises `SearchError`."""
        _inputs.name("tenant", tenant)
        if stack is not None:
            _inputs.name("stack", stack)
        function = self._deployment.outputs["SearchFunction"]
        with Client(function, self._deployment.session) as client:
            return client.search("python", tenant=tenant, stack=stack, count=1)

    # Limits, the switch and restrictions

    def limit(
        self,
        tenant: str,
        *,
        monthly_budget: Limit | None = None,
        rate_per_minute: Limit | None = None,
        rate_per_second: Limit | None = None,
        max_in_flight: Limit | None = None,
        new: bool = False,
    ) -> Status:
        """Set the limits that are given, and keep the others.

        Each is a number, `"off"` for no limit, or `"default"` for the stack's. 0 is refused,
        because it could mean either no limit or no searches.
        """
        given = {
            "monthly_budget": monthly_budget,
            "rate_per_minute": rate_per_minute,
            "rate_per_second": rate_per_second,
            "max_in_flight": max_in_flight,
        }
        limits = {
            name: _inputs.limit(name, value) for name, value in given.items() if value is not None
        }
        self._prepare_change(tenant, new)
        item = self._table.update(table.item_key(tenant), counters.limit_changes(limits))
        return self._status(tenant, item)

    def disable(self, tenant: str, *, new: bool = False) -> Status:
        """Refuse the tenant's searches, from the next one on. A removed tenant stays removed."""
        self._prepare_change(tenant, new)
        key = table.item_key(tenant)
        item = self._table.update_if(counters.IS_NOT_REMOVED, key, counters.DISABLE)
        return self._status(tenant, item or self._table.get(key))

    def enable(self, tenant: str, *, new: bool = False) -> Status:
        """Serve the tenant's searches again, even if it was removed. Nothing else undoes that."""
        item = self._roster.look_up(tenant, new=new, advice=_inputs.NEW_ADVICE)
        if counters.state(item) != "removed":  # Any stack must be able to take a tenant back.
            self._require_limits()
        return self._status(tenant, self._table.update(table.item_key(tenant), counters.ENABLE))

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
        """Replace the restrictions that are given, keep the others, and return them all.

        They hold for every caller within 60 s. An empty value is refused, and never lifts one.

        Args:
            safesearch: The most permissive level that the tenant may use.
            include_domains: The only sites that results may come from.
            exclude_domains: The sites that results may never come from.
            kinds: The kinds of search that are allowed.
            lift: The names of restrictions to do away with, such as `"include_domains"`.
            clear: Lift every restriction that is not given in this call.
        """
        given = {
            "safesearch": safesearch,
            "include_domains": include_domains,
            "exclude_domains": exclude_domains,
            "kinds": kinds,
        }
        named = {name: value for name, value in given.items() if value is not None}
        parsed, lifted = _inputs.restrictions(named), _inputs.lifted(lift)
        _inputs.check_servable(parsed, self._deployment.provider)
        if both := lifted & named.keys():
            raise AdminError(f"{min(both)} cannot be both set and lifted.")
        changing = given.keys() if clear else named.keys() | lifted
        if not changing:
            raise AdminError("Name a restriction to set or to lift.")

        item = self._prepare_change(tenant, new)
        if not item:
            self._table.ensure_tenant(tenant)
        attributes = profiles.to_item(profiles.item_key(tenant), profiles.Profile(parsed))
        changes = {name: attributes.get(name) for name in changing}
        return _restrictions(tenant, self._table.update(profiles.item_key(tenant), changes))

    def restrictions(self, tenant: str) -> Restrictions:
        """The tenant's restrictions."""
        self._roster.look_up(tenant)
        return _restrictions(tenant, self._table.get(profiles.item_key(tenant)))

    # Reports

    def status(self, tenant: str) -> Status:
        """The tenant's state and limits, and how much of them is used."""
        return self._status(tenant, self._roster.look_up(tenant))

    @overload
    def usage(self, tenant: str, month: str | None = None) -> UsageByMonth: ...

    @overload
    def usage(self, tenant: None = None, month: str | None = None) -> Iterator[UsageByMonth]: ...

    @overload
    def usage(
        self, tenant: str | None = None, month: str | None = None, *, by: Literal["day"]
    ) -> Iterator[UsageByDay]: ...

    @overload
    def usage(
        self, tenant: str | None = None, month: str | None = None, *, by: Literal["provider"]
    ) -> Iterator[UsageByProvider]: ...

    def usage(
        self, tenant: str | None = None, month: str | None = None, *, by: str | None = None
    ) -> UsageByMonth | Iterator[UsageByMonth | UsageByDay | UsageByProvider]:
        """A tenant's searches in a month such as `"2026-12"`, by default the current one (UTC).

        With `by="day"` or `by="provider"`, it yields rows that add up to that total.

        Without a tenant, it yields the rows of every tenant in the table, removed ones included.
        They come in the table's own order, a page at a time, so any number fits in memory.
        """
        month = _inputs.month(month)
        if by not in _bill.ROWS:
            raise AdminError("by must be day or provider.")
        rows_of = _bill.ROWS[by]
        if tenant is None:
            ledgers = _bill.of_tenants(self._table, self._table.scan(without="#"), month)
            return (row for ledger in ledgers for row in rows_of(ledger))
        ledger = _bill.of_tenant(self._table, tenant, self._roster.look_up(tenant), month)
        return iter(rows_of(ledger)) if by else _bill.by_month(ledger)[0]

    def usage_page(self, tenant: str | None = None, month: str | None = None) -> str:
        """A month's searches, costs and budgets, as one HTML page that loads nothing else."""
        month, defaults = _inputs.month(month), self._deployment.default_limits
        if tenant is None:
            overview = _overview.of_all(self._table, month, defaults)
        else:
            ledger = _bill.of_tenant(self._table, tenant, self._roster.look_up(tenant), month)
            overview = _overview.of_tenant(self._table, ledger, defaults)
        return _page.render(overview, self._deployment.name, tenant, is_counting=self.uses_table)

    def tenants(self, *, removed: bool = False) -> list[Tenant]:
        """Every tenant, sorted by name. Removed ones are left out unless `removed` is true."""
        keys = defaultdict(list)
        for key in sorted(self._keys.listed(), key=lambda key: (key.stack or "", key.name)):
            keys[key.tenant].append(key)
        statuses = {name: self._status(name, {}) for name in keys}
        restricted = set()
        for item in self._table.scan():
            if name := counters.owner(item):
                statuses[name] = self._status(name, item)
            elif any(restriction in item for restriction in _inputs.RESTRICTION_NAMES):
                restricted.add(item["pk"]["S"].removeprefix(profiles.KEY_PREFIX))
        return [
            Tenant(**vars(status), keys=tuple(keys[name]), restricted=name in restricted)
            for name, status in sorted(statuses.items())
            if removed or status.state != "removed"
        ]

    def failures(self, tenant: str, since: str | timedelta = "1d") -> list[Failures]:
        """The tenant's failures in the log, grouped by outcome and cause, the commonest first.

        `since` is how far back to look, such as `"30m"`, `"12h"` or `"2w"`.
        """
        self._roster.look_up(tenant)
        return _failures.grouped(self._deployment, tenant, since)

    # Tokens

    def create_token(
        self, tenant: str, label: str | None = None, days: int | None = None, *, new: bool = False
    ) -> NewToken:
        """Make a bearer token that searches as this tenant. Without `days` it never expires."""
        label = "" if label is None else _inputs.label(label)
        days = None if days is None else _inputs.days(days)
        if self._deployment.parameters["ApiTokens"] == "false":
            raise AdminError(
                f"The stack {self._deployment.name} takes no tokens. Deploy it with ApiTokens=true."
            )
        item = self._roster.look_up(tenant, new=new, advice=_inputs.NEW_ADVICE)
        if not item:
            self._table.ensure_tenant(tenant)
        return _tokens.create(self._table, tenant, label, days)

    def tokens(self, tenant: str) -> list[Token]:
        """The tenant's tokens, oldest first, expired ones included."""
        self._roster.look_up(tenant)
        return _tokens.listed(self._table, tenant)

    def revoke_token(self, tenant: str, token_id: str) -> None:
        """Delete a token. It stops working within 60 s."""
        self._roster.look_up(tenant)
        _tokens.revoke(self._table, tenant, token_id)

    # Joining and leaving

    def create(self, tenant: str) -> Status:
        """Make a new tenant, which has the stack's limits and no key yet.

        A name that is in use, or was a removed tenant's, raises `TenantExists`. Of two calls that
        race for a name, one gets it.
        """
        return self._status(tenant, self._roster.create(tenant))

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

        The header has `tenant`, and any of `key`, `stack` and the limits' names. An empty cell
        changes nothing. If any row is wrong, this raises `BadRows` and writes nothing. A failure or
        a `KeyboardInterrupt` stops the writing, and says how far it got. Then run it again.

        Args:
            new: Allow new names that come with no key, or that look like a number or a date.
            dry_run: Check the file, and write nothing.
            name: The keys' name, as for `set_key`.
            progress: Called after each tenant, with how many are done and how many there are.
        """
        key_name = None if name is None else _inputs.name("name", name)
        data = Path(file).read_bytes() if isinstance(file, str | PathLike) else file.read()
        checked = Import(
            data, self._deployment, self._keys, self._table, key_name=key_name, new=new
        )
        if not dry_run:
            checked.write(progress)
        return checked.summary

    def remove(self, tenant: str, *, name: str | None = None) -> Removal:
        """Switch a tenant off, and delete its tokens, keys, restrictions and limits for good.

        Its usage stays, for the bill, and so does any secret that is no provider's key. `name` is
        one more key's name, as for `set_key`. It is safe to run again, as it must be after an
        interruption, or if a key for one of the tenant's key stacks was too new to be listed.
        """
        key_names = self._key_names_with(name)
        self._roster.look_up(tenant)
        return self._roster.remove(tenant, key_names)

    # The whole stack

    @property
    def outputs(self) -> dict[str, str]:
        """The stack's outputs, by their names."""
        return dict(sorted(self._deployment.outputs.items()))

    def reencrypt(self, *, name: str | None = None) -> Reencryption:
        """Move every provider's key, shared ones included, to the stack's `KmsKeyArn`.

        No value is read or written, so it is safe beside searches and rotations, and to run again.
        `name` is one more key's name, as for `set_key`.
        """
        return self._keys.reencrypt(self._key_names_with(name))

    # IAM

    def policy(self, tenant: str) -> dict[str, Any]:
        """The IAM policy that lets a caller search over HTTP as this tenant alone."""
        policy = _policies.for_caller(self._deployment, _inputs.name("tenant", tenant))
        self._roster.look_up(tenant)
        return policy

    def signup_policy(self) -> dict[str, Any]:
        """The least IAM policy for code that signs tenants up.

        It allows `create`, `set_key`, `limit`, `restrict`, `disable`, `enable`, the token methods
        and the reports on one tenant. It cannot read a key, list tenants, import or remove.
        """
        return _policies.for_signup(self._deployment)

    def _where(self, tenant: str, stack: str | None, name: str | None) -> KeyLocation:
        return KeyLocation(
            _inputs.name("tenant", tenant),
            None if stack is None else _inputs.name("stack", stack),
            self._deployment.key_name() if name is None else _inputs.name("name", name),
        )

    def _key_names_with(self, name: str | None) -> list[str]:
        known = self._deployment.known_key_names
        return known if name is None else [*known, _inputs.name("name", name)]

    def _status(self, tenant: str, item: Item) -> Status:
        return _items.status(tenant, item, self._deployment.default_limits, time.time())

    def _prepare_change(self, tenant: str, new: bool) -> Item:
        """Refuse a change that searches would ignore, and otherwise look the tenant up."""
        self._require_limits()
        return self._roster.look_up(tenant, new=new, advice=_inputs.NEW_ADVICE)

    def _require_limits(self) -> None:
        if not self.uses_table:
            raise AdminError(
                f"The stack {self._deployment.name} has TenantLimits=false, so searches would "
                "ignore this. Deploy it with TenantLimits=true."
            )


def _restrictions(tenant: str, item: Item) -> Restrictions:
    try:
        return profiles.from_item(item).restrictions
    except table.UnreadableItem:
        raise AdminError(
            f"A stored restriction of {tenant} cannot be read, so its searches fail. "
            "Run restrict with --clear and every restriction that should hold."
        ) from None
