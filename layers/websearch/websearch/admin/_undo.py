"""Puts one record's settings back, as a new change."""

from websearch.admin import _changes, _checks, _history, _snapshot
from websearch.admin._config import Config, Subject, View
from websearch.admin._snapshot import USER_PREFIX, USERS, Snapshot
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, State

# The command that does the opposite of each action that cannot be undone, for each kind of subject.
_INSTEAD = {
    "create": {"tenant": "remove", "plan": "remove", "shared key": "remove"},
    "remove": {"tenant": "enable", "plan": "set", "shared key": "set-key"},
    "store key": {"tenant": "restore-key", "shared key": "restore-key"},
    "restore key": {"tenant": "restore-key", "shared key": "restore-key"},
    "remove key": {"tenant": "set-key", "shared key": "set-key"},
    "create token": {"tenant": "token revoke"},
    "revoke token": {"tenant": "token create"},
}


def undo(stack: Stack, record_id: str, *, force: bool) -> None:
    """Undo a record's change, unless one of its settings no longer has the value that it gave."""
    record = _history.find(stack, record_id)
    subject, before, after = _history.change_in(record)
    action = "create" if before.get("state") == "removed" else record.action
    if action in _INSTEAD:
        command = _opposite(stack, subject, action, after)
        raise AdminError(f"That cannot be undone ({record.action}). Instead, use: {command}")
    names = {USERS if name.startswith(USER_PREFIX) else name for name in before} - {"state"}
    if not before or before.keys() != after.keys() or not names <= set(subject.settings):
        raise AdminError("That record holds no setting that this release can put back.")
    stack.require_table()
    state: State | None = None
    if "state" in before:
        state = "disabled" if before["state"] == "disabled" else "enabled"

    def refuse_if_changed(config: Config, *allowed: Snapshot) -> None:
        if subject.kind != "tenant":
            _checks.check_exists(stack, config)
        now = _snapshot.of(config)
        if changed := [n for n in after if all(now.get(n) != each[n] for each in allowed)]:
            option = {subject.word: subject.name}
            raise AdminError(
                f"Nothing was undone, because this has changed since: {_checks.some_of(changed)}. "
                f"To see how, run: {stack.suggest('history', **option)}"
            )

    def edit(config: Config) -> Config:
        refuse_if_changed(config, after, before)  # A change of budget may take two steps.
        wanted = _snapshot.as_settings(_snapshot.of(config) | before)
        return config.edited({n: _snapshot.read(stack, n, wanted.get(n)) for n in names}, state)

    refuse_if_changed(View(stack).config(subject), after)
    _changes.make(stack, subject, edit, force=force)


def _opposite(stack: Stack, subject: Subject, action: str, after: Snapshot) -> str:
    verb = _INSTEAD[action].get(subject.kind, "list")
    token = [str(after.get("token"))] if action == "create token" else []
    key_stack, _, key_name = str(after.get("key", "")).rpartition("/")
    others = set(stack.providers) - {stack.usual.provider} if subject.kind == "tenant" else ()
    provider = next((each for each in others if key_name in stack.key_names(each)), None)
    words = [subject.word, *verb.split(), subject.name, *token]
    command = stack.suggest(*words, key_stack=key_stack, provider=provider)
    if (subject.kind, verb) != ("tenant", "remove"):
        return command
    milder = stack.suggest("tenant", "disable", subject.name)
    return f"{command}\nThat deletes its keys and tokens for good. To keep them, use: {milder}"
