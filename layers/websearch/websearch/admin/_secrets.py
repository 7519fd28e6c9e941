"""Writes, lists and deletes tenants' keys in Secrets Manager."""

import time
from collections.abc import Collection, Iterable, Iterator
from threading import Lock
from typing import Any, Literal

from pydantic import SecretStr

from websearch._contract.names import NAME
from websearch._store.keys import read_key, secret_name
from websearch.admin._aws import DENIED, NOT_FOUND, AwsService, PerProcess, ignoring
from websearch.admin._types import AdminError, KeyLocation, Reencryption

WRITES_PER_SECOND = 45  # An account may make 50 of each kind, and others may need some.
PATIENCE_SECONDS = 150  # A deleted secret's name can take two minutes to come free.
PAGE_SIZE = 100  # the most that ListSecrets gives; unasked, it may give 10

_BEING_DELETED = "InvalidRequest"


class Secrets:
    """The secrets under one stack's prefix."""

    def __init__(self, prefix: str, kms_key: str, session: Any) -> None:
        self._aws = AwsService("secretsmanager", session)
        self._prefix = prefix
        self._kms_key = kms_key
        self._turns = PerProcess(Lock)

    def put(
        self, where: KeyLocation, key: SecretStr
    ) -> Literal["created", "replaced", "unchanged"]:
        """Store a key, even over one that is being deleted."""
        secret, text = self._secret_id(where), key.get_secret_value()
        encryption = {"KmsKeyId": self._kms_key} if self._kms_key else {}
        for _ in _attempts():
            with ignoring("ResourceExists", _BEING_DELETED):
                self._write("create_secret", Name=secret, SecretString=text, **encryption)
                return "created"
            with ignoring(NOT_FOUND, _BEING_DELETED):  # The secret is gone by now, or going.
                described = self._call("describe_secret", SecretId=secret)
                if "DeletedDate" in described:
                    self._write("restore_secret", SecretId=secret)
                # Writing the same key again would push out the one that `restore` goes back to.
                if described.get("KmsKeyId", "") == self._kms_key and self._holds(where, key):
                    return "unchanged"
                self._replace(where, key)
                return "replaced"
        raise AdminError(f"The secret {secret} is still being deleted. Try again in a minute.")

    def restore(self, where: KeyLocation) -> None:
        """Swap a key with the one that it replaced."""
        secret = self._secret_id(where)
        described = self._describe(where)
        if not described or "DeletedDate" in described:
            raise AdminError(f"No key is stored at {secret}. Names are case-sensitive.")
        stages = described.get("VersionIdsToStages", {}).values()
        if not any("AWSPREVIOUS" in labels for labels in stages):
            raise AdminError(f"The key at {secret} has never been replaced.")
        # Moving AWS's label back would not do: the old version may be no key at all, or be
        # encrypted with a KMS key that the functions can no longer use.
        previous = self._read(where, "AWSPREVIOUS")
        if not previous:
            raise AdminError(f"The earlier value of {secret} is not a usable key.")
        self._replace(where, previous)

    def exists(self, where: KeyLocation) -> bool:
        """Whether the secret exists, even if it is scheduled for deletion. This does not lag."""
        return bool(self._describe(where))

    def current(
        self, owner: str, key_names: Iterable[str], key_stack: str | None = None
    ) -> set[KeyLocation]:
        """An owner's keys of these names, unless scheduled for deletion. This does not lag."""
        places = (KeyLocation(owner, key_stack, name) for name in key_names)
        return {
            where
            for where in places
            if (described := self._describe(where)) and "DeletedDate" not in described
        }

    def listed(self, tenant: str | None = None, *, deleted: bool = False) -> Iterator[KeyLocation]:
        """The keys of one tenant, or of all. A new key can take five minutes to be listed."""
        places = (_location(secret["Name"]) for secret in self._listing(tenant, deleted=deleted))
        return filter(None, places)

    def delete_all(
        self, tenant: str, key_names: Collection[str], newest: Iterable[str]
    ) -> tuple[set[str], set[str]]:
        """Delete a tenant's keys of these names. Return the secrets deleted, and those left.

        Other programs may keep secrets of their own under the same prefix. A key can be too new to
        be listed, so the general ones and the `newest`, as `stack/NAME`, are asked for by name.
        """
        named = {secret_name(self._prefix, tenant, None, key) for key in (*key_names, *newest)}
        listed = {secret["Name"] for secret in self._listing(tenant, deleted=True)}
        deleted, left = set(), set()
        for secret_id in named | listed:
            where = _location(secret_id)
            if where and where.name in key_names:
                if self.delete(where):
                    deleted.add(secret_id)
            elif secret_id in listed or (where and self.exists(where)):
                left.add(secret_id)
        return deleted, left

    def delete(self, where: KeyLocation) -> bool:
        """Delete a key at once, and return whether there was one.

        A key stack's key that was only scheduled for deletion would hide a later general key.
        """
        if not self.exists(where):
            return False
        with ignoring(NOT_FOUND):  # Someone else may be deleting it too.
            self._write(
                "delete_secret", SecretId=self._secret_id(where), ForceDeleteWithoutRecovery=True
            )
        return True

    def on_other_kms_keys(self, key_names: Collection[str]) -> tuple[dict[str, str], list[str]]:
        """The secrets that are not on the stack's KMS key.

        First come our own, each with the KMS key that it is on. The rest are scheduled for
        deletion, or are another program's, which may have no right to the stack's key.
        """
        ours, rest = {}, []
        for secret in self._listing(None, deleted=True):
            name, kms_key = secret["Name"], secret.get("KmsKeyId", "")
            if kms_key == self._kms_key:
                continue
            if name.rpartition("/")[2] in key_names and "DeletedDate" not in secret:
                ours[name] = kms_key
            else:
                rest.append(name)
        return ours, rest

    def reencrypt(self, key_names: Collection[str]) -> Reencryption:
        """Move the keys of these names to the stack's KMS key."""
        ours, rest = self.on_other_kms_keys(key_names)
        moved = {name for name, kms_key in ours.items() if self._try_move(name, kms_key)}
        failed = ours.keys() - moved
        return Reencryption(tuple(sorted(moved)), tuple(sorted(rest)), tuple(sorted(failed)))

    def _try_move(self, secret_id: str, old_kms_key: str) -> bool:
        """AWS encrypts the stored versions again. No value is sent, so no rotation is undone."""
        with ignoring(DENIED, NOT_FOUND, _BEING_DELETED, "EncryptionFailure", "DecryptionFailure"):
            self._write("update_secret", SecretId=secret_id, KmsKeyId=self._kms_key)
            # Without kms:Encrypt, AWS reports success and leaves the versions as they were.
            wanted = self._kms_key or "DefaultEncryptionKey"
            versions = self._call("list_secret_version_ids", SecretId=secret_id)["Versions"]
            current = (each for each in versions if "AWSCURRENT" in each.get("VersionStages", ()))
            if all(wanted in each.get("KmsKeyIds", [wanted]) for each in current):
                return True
            # The listing must go on showing that this secret needs the old key.
            self._write("update_secret", SecretId=secret_id, KmsKeyId=old_kms_key)
        return False

    def _listing(self, tenant: str | None, *, deleted: bool) -> Iterator[dict[str, Any]]:
        start = f"{self._prefix}/{tenant}/" if tenant else f"{self._prefix}/"
        request = {
            "Filters": [{"Key": "name", "Values": [start]}],
            "IncludePlannedDeletion": deleted,
            "MaxResults": PAGE_SIZE,
        }
        while True:
            page = self._call("list_secrets", **request)
            # AWS's filter is looser than this.
            yield from (each for each in page["SecretList"] if each["Name"].startswith(start))
            if not page.get("NextToken"):
                return
            request["NextToken"] = page["NextToken"]

    def _secret_id(self, where: KeyLocation) -> str:
        return secret_name(self._prefix, where.tenant, where.stack, where.name)

    def _describe(self, where: KeyLocation) -> dict[str, Any] | None:
        with ignoring(NOT_FOUND):
            return self._call("describe_secret", SecretId=self._secret_id(where))
        return None

    def _holds(self, where: KeyLocation, key: SecretStr) -> bool:
        """Whether this key is known to be the stored one. A sign-up role may not read keys."""
        with ignoring(DENIED, NOT_FOUND, "DecryptionFailure"):
            return self._read(where, "AWSCURRENT") == key
        return False

    def _read(self, where: KeyLocation, stage: str) -> SecretStr | None:
        stored = self._call("get_secret_value", SecretId=self._secret_id(where), VersionStage=stage)
        return read_key(stored.get("SecretString", ""), where.name)

    def _replace(self, where: KeyLocation, key: SecretStr) -> None:
        self._write(
            "update_secret",
            SecretId=self._secret_id(where),
            SecretString=key.get_secret_value(),
            # An empty one moves the secret to AWS's own key. Leaving it out would move nothing.
            KmsKeyId=self._kms_key,
        )

    def _write(self, method: str, **arguments: Any) -> dict[str, Any]:
        # Threads pass one at a time, which keeps them all within the quota.
        with self._turns.get():
            time.sleep(1 / WRITES_PER_SECOND)
        return self._call(method, **arguments)

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Outlast throttling. The quotas are the whole account's, so pacing cannot rule it out."""
        for _ in _attempts():
            with ignoring("Throttling"):
                return self._aws.call(method, **arguments)
        raise AdminError("Secrets Manager keeps throttling this account. Try again later.")


def _location(secret_id: str) -> KeyLocation | None:
    """Whose key a secret would be, or `None` if its name has another form."""
    parts = secret_id.split("/")[1:]
    if all(map(NAME.fullmatch, parts)):
        match parts:
            case [tenant, name]:
                return KeyLocation(tenant, None, name)
            case [tenant, stack, name]:
                return KeyLocation(tenant, stack, name)
    return None


def _attempts() -> Iterator[None]:
    """Yield at once, and then after ever longer pauses, until the patience is used up."""
    yield
    waited, pause = 0.0, 0.25
    while waited < PATIENCE_SECONDS:
        time.sleep(pause)
        yield
        waited, pause = waited + pause, min(2 * pause, 5)
