"""The one path by which settings change: a change is planned, checked and then written.

Whatever changes a tenant, a plan or a shared key gives `make` an *edit*: a function from what is
set now to what is wanted. The change is one transaction, on the condition that the subject's items,
and those of any plan or shared key that it starts to use, are still as they were read. If they are
not, it is planned again. So commands that race lose nothing, and no change is made by halves.
Its record is in the same transaction, so neither exists without the other.

Nothing may use a plan or a shared key that is removed. Once one is marked, the condition keeps new
users out. A user that came between the check and the mark is found by looking again, and then the
removal is taken back.
"""

import time
from collections.abc import Callable, Iterable, Iterator

from websearch._store import counters, profiles, table
from websearch._store.table import Attribute, Condition, Item, Update
from websearch.admin import _checks, _handover, _history, _preview
from websearch.admin._aws import MAX_TRIES, later_format, too_busy
from websearch.admin._config import Change, Config, Layout, Subject, View, is_known_format
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

Edit = Callable[[Config], Config]  # It may be called again, and may refuse with `AdminError`.


def plan(view: View, subject: Subject, edit: Edit, *, force: bool = False) -> Change:
    """The change that an edit would make, unless a check refuses it. Nothing is written."""
    before = view.config(subject)
    change = Change(before, edit(before))
    _checks.check(view, change, force=force)
    return change


def review(view: View, changes: Iterable[Change]) -> None:
    """Show planned changes to whoever wants to see them first, and may stop them."""
    if view.stack.review:
        view.stack.review([_preview.of(view, c) for c in changes if c.before != c.after])


def make(
    stack: Stack,
    subject: Subject,
    edit: Edit,
    *,
    force: bool = False,
    is_reviewed: bool = False,
    is_known: bool = False,
) -> Change:
    """Plan a change and write it. With `force`, a plan's tenants may be left with no usable key.

    `is_known` says that a tenant exists even if the table has nothing for it. It then gets an item
    although no setting changes, so that its name stays taken without its key.
    """
    shown: list[Change] = []  # It is shown again only if someone else has changed it meanwhile.
    for _ in range(MAX_TRIES):
        view = View(stack)
        if is_known:
            view.assume_exists(subject)
        change = plan(view, subject, edit, force=force)
        if not is_reviewed and change not in shown:
            review(view, [change])
            shown.append(change)
        needs_an_item = is_known and not view.is_stored(subject)
        if change.before == change.after and not needs_an_item:
            return change
        if first := _handover.first_step(view, change):
            _write(view, first)
            shown.append(Change(first.after, change.after))
            continue
        if seconds := _handover.seconds_to_wait(view, change):
            stack.before_waiting()
            time.sleep(seconds)
        if _write(view, change):
            break
    else:
        raise too_busy()

    if change.before.exists and not change.after.exists:
        try:
            _checks.check_unused(View(stack), subject)
        except AdminError:
            _restore(stack, change.before)
            raise
    return change


def _restore(stack: Stack, config: Config) -> None:
    """Take a removal back. No check applies, since this held a moment ago."""
    for _ in range(MAX_TRIES):
        view = View(stack)
        current = view.config(config.subject)
        if current.exists or _write(view, Change(current, config)):
            return


def _write(view: View, change: Change) -> bool:
    """Write a change, unless an item that it rests on is no longer as the view has it."""
    updates = list(_updates(view, change))
    record = _history.of_change(view.stack, change) if change.before != change.after else None
    return view.stack.table.transact(updates, record)


def _updates(view: View, change: Change) -> Iterator[tuple[Item, Update]]:
    for layout in change.subject.layouts:
        item, attributes = view.item(layout.key), _attributes(view, change, layout)
        if attributes and not is_known_format(layout, item):
            raise later_format(item)
        yield layout.key, table.build_update(attributes, *_as_read(layout, item))
    for needed in change.needs:
        (layout,) = needed.layouts
        yield layout.key, table.build_update({}, *_as_read(layout, view.item(layout.key)))


def _attributes(view: View, change: Change, layout: Layout) -> dict[str, Attribute | None]:
    """What a change writes to one item. It never names a counter, so it undoes no search."""
    settings = change.after.settings
    attributes = {
        name: profiles.to_attribute(name, settings[name]) if name in settings else None
        for name in change.settings.intersection(layout.settings)
    }
    holds_state = layout == change.subject.layouts[0]
    if holds_state and (change.before.marks != change.after.marks or not view.item(layout.key)):
        attributes |= change.after.marks
    if attributes and layout.is_profile:
        attributes["format"] = profiles.format_for(settings.keys() & layout.settings)
        attributes |= _handover.stamps(view, change)
    elif attributes:
        attributes["format"] = table.number(table.FORMAT)
    return attributes


def _as_read(layout: Layout, item: Item) -> list[Condition]:
    if not item:
        return [Condition("attribute_not_exists(pk)")]
    return [table.EXISTS, *table.unchanged(item, [*counters.STATE_ATTRIBUTES, *layout.settings])]
