"""What is set for a tenant, a plan or a shared key, as plain values, and where it is stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Literal, NamedTuple, Self

from websearch._store import counters, days, profiles, shared, table
from websearch._store.counters import State
from websearch._store.profiles import Profile, Setting
from websearch._store.table import Attribute, Item
from websearch.admin._aws import later_format
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

Kind = Literal["tenant", "plan", "shared key"]
Edits = Mapping[str, Setting | None]  # Each setting's new value, by its name. `None` clears it.

ATTRIBUTES = (*counters.STATE_ATTRIBUTES, *profiles.SETTINGS, profiles.HANDED_OVER)
TENANTS_PROFILE = tuple(name for name in profiles.SETTINGS if name not in profiles.BESIDE_COUNTERS)
_ONLY_TENANTS = ("plan", "user_budgets", "customer_id")


class Damage(Enum):
    """What stands for a stored setting that cannot be read, until it is set again."""

    UNREADABLE = "unreadable"
    LATER_FORMAT = "later format"


class Layout(NamedTuple):
    """The key of an item of the table, and the names of the settings that the item holds."""

    key: Item
    settings: tuple[str, ...]
    is_profile: bool


class Subject(NamedTuple):
    """Something that has settings. A shared key goes by its provider's name."""

    kind: Kind
    name: str

    @classmethod
    def of(cls, item: Item) -> Self | None:
        """Whose settings an item holds, if it holds any."""
        if tenant := counters.owner(item) or profiles.owner(item):
            return cls("tenant", tenant)
        if plan := profiles.plan_name(item):
            return cls("plan", plan)
        provider = shared.provider_of(item)
        return cls("shared key", provider) if provider else None

    @property
    def layouts(self) -> list[Layout]:
        """The items that hold its settings. The first also holds its state."""
        match self.kind:
            case "tenant":
                return [
                    Layout(table.item_key(self.name), profiles.BESIDE_COUNTERS, is_profile=False),
                    Layout(profiles.item_key(self.name), TENANTS_PROFILE, is_profile=True),
                ]
            case "plan":
                return [Layout(profiles.plan_key(self.name), profiles.SETTINGS, is_profile=True)]
            case "shared key":
                return [Layout(shared.item_key(self.name), shared.LIMITS, is_profile=False)]

    @property
    def settings(self) -> list[str]:
        """The names of the settings that it can be given."""
        names = [name for layout in self.layouts for name in layout.settings]
        return [name for name in names if self.kind == "tenant" or name not in _ONLY_TENANTS]

    @property
    def word(self) -> str:
        """Its kind as commands and records spell it."""
        return self.kind.removesuffix(" key")

    @property
    def label(self) -> str:
        """Its name in records and previews, such as `shared:brave`."""
        return f"{self.word}:{self.name}"

    def __str__(self) -> str:
        return self.name if self.kind == "tenant" else f"the {self.kind} {self.name}"


@dataclass(frozen=True)
class Config:
    """All that is set for one subject, leaving out what it inherits.

    Attributes:
        subject: Whose it is.
        state: `None` if the table has nothing for the subject.
        settings: What is set, by the names in `profiles.SETTINGS`. A limit of 0 is off.
        is_wiped: Whether it is a tenant that an earlier release removed, deleting its settings.
            It stays so until it is given a plan, or none.
    """

    subject: Subject
    state: State | None = None
    settings: Mapping[str, Setting | Damage] = field(default_factory=dict)
    is_wiped: bool = False

    def edited(self, edits: Edits, state: State | None = None) -> Self:
        """This with some settings or the state replaced. A new subject starts enabled."""
        merged = {**self.settings, **edits}
        settings = {name: value for name, value in merged.items() if value is not None}
        is_wiped = self.is_wiped and "plan" not in edits
        return replace(
            self, state=state or self.state or "enabled", settings=settings, is_wiped=is_wiped
        )

    @property
    def exists(self) -> bool:
        """Whether the subject has been made, and has not been removed."""
        return self.state in ("enabled", "disabled")

    @cached_property
    def readable(self) -> Profile:
        """The profile, without any setting that is damaged."""
        found = {name: self.settings.get(name) for name in self.subject.layouts[-1].settings}
        return profiles.from_settings(
            {name: value for name, value in found.items() if not isinstance(value, Damage | None)}
        )

    def on(self, plan: "Config | None") -> Profile:
        """What can be read of the profile, with any plan taken in."""
        return self.readable.on(plan.readable) if plan else self.readable

    @property
    def profile(self) -> Profile:
        """The settings that searches cache. If one is damaged, the refusal says how to mend it."""
        layout = self.subject.layouts[-1]
        for name in layout.settings:
            if self.settings.get(name) is Damage.LATER_FORMAT:
                raise later_format(layout.key)
            if self.settings.get(name) is Damage.UNREADABLE:
                raise AdminError(
                    f"The stored {name} of {self.subject} cannot be read, so searches fail. Set it "
                    "again. For restrictions, give --clear and every one that should hold."
                )
        return self.readable

    @property
    def named(self) -> set[Subject]:
        """The plan and the shared keys that it names."""
        own = self.readable
        keys = {Subject("shared key", entry.provider) for entry in own.providers if entry.is_shared}
        return keys | {Subject("plan", own.plan)} if own.plan else keys

    @property
    def marks(self) -> Mapping[str, Attribute | None]:
        """The attributes that store its state."""
        mark = table.number(1)
        keeps_settings = self.subject.kind == "tenant" and not self.is_wiped
        removal = counters.REMOVED_WITH_SETTINGS if keeps_settings else mark
        removed = {"removed": removal if self.state == "removed" else None}
        if self.subject.kind == "plan":
            return removed
        return {"disabled": None if self.state == "enabled" else mark, **removed}


@dataclass(frozen=True)
class Change:
    """One subject's settings before and after. It is only a value: `_changes` writes it."""

    before: Config
    after: Config

    @property
    def subject(self) -> Subject:
        """Whose settings change."""
        return self.after.subject

    @property
    def settings(self) -> set[str]:
        """The names of the settings that differ."""
        old, new = self.before.settings, self.after.settings
        return {name for name in {*old, *new} if old.get(name) != new.get(name)}

    @property
    def is_of_the_profile(self) -> bool:
        """Whether it changes anything that searches cache."""
        layout = self.subject.layouts[-1]
        return layout.is_profile and not self.settings.isdisjoint(layout.settings)

    @property
    def is_a_start(self) -> bool:
        """Whether it creates the subject, or brings it back."""
        return self.after.exists and not self.before.exists

    @property
    def needs(self) -> list[Subject]:
        """The plan and the shared keys that the subject starts to name, or to use again."""
        return sorted(self.after.named - (set() if self.is_a_start else self.before.named))


class View:
    """The table as one piece of work sees it. No item is read twice."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self._items: dict[str, Item] = {}
        self._configs: dict[Subject, Config] = {}
        self._subjects: set[Subject] | None = None  # known only after a scan

    @classmethod
    def scanned(cls, stack: Stack, *attributes: str) -> Self:
        """A view of every subject from one scan. If attributes are named, only they are read."""
        view = cls(stack)
        view._subjects = set()
        for item in stack.table.scan(*attributes, without=days.KEY_PREFIX):
            if subject := Subject.of(item):
                view._items[table.name_of(item)] = item
                view._subjects.add(subject)
        return view

    def item(self, key: Item) -> Item:
        """An item that holds settings, which is empty if there is none."""
        name = table.name_of(key)
        if name not in self._items and self._subjects is None:
            self._items[name] = self.stack.table.get(key)
        return self._items.get(name, {})

    def is_stored(self, subject: Subject) -> bool:
        """Whether the table has any item for a subject."""
        return any(self.item(layout.key) for layout in subject.layouts)

    def config(self, subject: Subject) -> Config:
        """What is set for a subject."""
        if subject not in self._configs:
            self._configs[subject] = self._read(subject)
        return self._configs[subject]

    def tenant(self, name: str) -> Config:
        """What is set for a tenant."""
        return self.config(Subject("tenant", name))

    def plan_of(self, config: Config) -> Config | None:
        """What is set for a tenant's plan, if it names one."""
        plan = config.readable.plan
        return self.config(Subject("plan", plan)) if plan else None

    def in_force(self, config: Config) -> Profile:
        """The profile that holds once any plan is taken in. Its list is never empty."""
        profile = config.profile
        if plan := self.plan_of(config):
            if not plan.state:
                raise AdminError(
                    f"The tenant's plan, {profile.plan}, is missing from the table, so its "
                    "searches fail. Set that plan again, or give the tenant another."
                )
            profile = profile.on(plan.profile)
        if not self.stack.uses_table:
            profile = profile._replace(providers=(), reading=None)
        return with_a_list(self.stack, profile)

    def readable_in_force(self, config: Config) -> Profile:
        """The same, but what is damaged or missing is left out, and is not refused."""
        return with_a_list(self.stack, config.on(self.plan_of(config)))

    def names(self, kind: Kind) -> list[str]:
        """The names of all subjects of a kind, removed ones included. It may take a scan."""
        return sorted(name for each, name in self.whole._subjects or () if each == kind)

    def existing(self, *kinds: Kind) -> list[Config]:
        """What is set for all subjects of these kinds that are not removed. It may take a scan."""
        subjects = (Subject(kind, name) for kind in kinds for name in self.names(kind))
        return [config for config in map(self.whole.config, subjects) if config.exists]

    def users(self, subject: Subject) -> list[Config]:
        """The tenants and plans that keep a plan or a shared key in use. It may take a scan."""
        return [config for config in self.existing("plan", "tenant") if subject in config.named]

    def assume(self, config: Config) -> None:
        """Let a scanned view see a change that is only planned."""
        self._configs[config.subject] = config
        if self._subjects is not None:
            self._subjects.add(config.subject)

    def assume_exists(self, subject: Subject) -> None:
        """Let it see a tenant that has only a secret, as the first releases left one."""
        if not self.config(subject).state:
            self.assume(Config(subject, "enabled"))

    @cached_property
    def whole(self) -> "View":
        """A view of every subject, which is this one if it came from a scan."""
        return View.scanned(self.stack, *ATTRIBUTES) if self._subjects is None else self

    def _read(self, subject: Subject) -> Config:
        items = [self.item(layout.key) for layout in subject.layouts]
        state = counters.state(items[0]) if any(items) else None
        if subject.kind == "plan" and "removed" in items[0]:
            state = "removed"
        settings: dict[str, Setting | Damage] = {}
        for layout, item in zip(subject.layouts, items, strict=True):
            settings.update(_settings_in(layout, item))
        is_kept = items[0].get("removed") == counters.REMOVED_WITH_SETTINGS
        is_wiped = subject.kind == "tenant" and state == "removed" and not is_kept
        return Config(subject, state, settings, is_wiped)


def with_a_list(stack: Stack, profile: Profile) -> Profile:
    """A profile whose list is the stack's provider, if it had none."""
    return profile._replace(providers=profile.providers or (stack.usual,))


def is_known_format(layout: Layout, item: Item) -> bool:
    """Whether this release may read and write an item."""
    try:
        table.check_format(item, profiles.FORMATS if layout.is_profile else [table.FORMAT])
    except table.UnknownFormat:
        return False
    return True


def _settings_in(layout: Layout, item: Item) -> Iterator[tuple[str, Setting | Damage]]:
    if not is_known_format(layout, item):
        yield from dict.fromkeys(layout.settings, Damage.LATER_FORMAT).items()
        return
    for name in filter(item.__contains__, layout.settings):
        try:
            yield name, profiles.read_setting(item, name)
        except table.UnreadableItem:
            yield name, Damage.UNREADABLE
