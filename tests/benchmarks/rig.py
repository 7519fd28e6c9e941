"""The servers that the benchmarks share: the default stack's three services, on loopback.

Each has a port of its own and speaks TLS, and functions trust a full bundle of public roots.
"""

import gzip
import json
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import certifi

from tests.standins import tls
from tests.standins.aws import Aws, environment
from tests.standins.providers import STAND_INS
from tests.standins.runtime import Instance
from tests.standins.server import Server, http
from websearch._contract.restrictions import Restrictions
from websearch._store import counters, profiles, shared, table

KEY_NAMES = [each.key_name for each in STAND_INS.values() if each.key_name]
USUAL_RESTRICTIONS = Restrictions(
    safesearch="moderate", exclude_domains=tuple(f"denied{n}.example" for n in range(10))
)


class Provider(Server):
    """Serves one body, gzipped for those who ask."""

    def serve(self, body):
        self._plain = http(200, body)
        self._packed = http(200, gzip.compress(body, 6), {"Content-Encoding": "gzip"})

    def answer(self, seen):
        return self._packed if "gzip" in seen.headers.get("accept-encoding", "") else self._plain


class Table(Server):
    """Admits every search at once. moto would take ten times as long as the function does."""

    def __init__(self, tls, remember):
        super().__init__(tls, remember)
        self.items = {}

    def put(self, item):
        self.items[item["pk"]["S"]] = item

    def answer(self, seen):
        call = json.loads(seen.body)
        if seen.headers["x-amz-target"].endswith("GetItem"):
            item = self.items.get(call["Key"]["pk"]["S"])
            return http(200, {"Item": item} if item else {})
        if "ReturnValues" not in call:
            return http(200, {})
        names = counters.minute_counter(time.time()), counters.month_counter(time.time())
        item = call["Key"] | dict.fromkeys(["format", *names], table.number(1))
        if leases := call["ExpressionAttributeValues"].get(":leases"):
            item["leases"] = leases
        return http(200, {"Attributes": item})


class Rig(ExitStack):
    def __init__(self, provider=Provider, dynamodb=Table):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.bundle = self.folder / "bundle.pem"
        self.bundle.write_bytes(Path(certifi.where()).read_bytes())
        self.tls = tls.authority(self.bundle, "127.0.0.1")
        self.provider = self.enter_context(provider(self.tls, remember=20_000))
        self.aws = self.enter_context(Aws(self.tls, remember=20_000))
        self.dynamodb = self.enter_context(dynamodb(self.tls, remember=20_000))
        self.servers = self.provider, self.aws, self.dynamodb
        for owner, name in product(("acme", shared.OWNER), KEY_NAMES):
            self.aws.secrets[f"websearch/{owner}/{name}"] = f"key-of-{owner}"
        self.environment = environment(self.aws.url) | {
            "AWS_ENDPOINT_URL_DYNAMODB": self.dynamodb.url,
            "AWS_CA_BUNDLE": str(self.bundle),
            "SSL_CERT_FILE": str(self.bundle),
            **{f"WEBSEARCH_{name.upper()}_URL": self.provider.url for name in STAND_INS},
            "WEBSEARCH_ALLOWED_NETWORKS": "127.0.0.1",
            "WEBSEARCH_LIMITS_TABLE": "limits",
        }

    def restrict(self, tenant="acme", to=USUAL_RESTRICTIONS):
        self.dynamodb.put(profiles.to_item(profiles.item_key(tenant), profiles.Profile(to)))


class Started(Instance):
    """An instance whose INIT has ended."""

    def __init__(self, *arguments):
        self._initialized = threading.Event()
        super().__init__(*arguments)
        if not self._initialized.wait(60):
            raise SystemExit(f"A function did not start: {self.log()}")

    def answer(self, seen):
        self._initialized.set()
        return super().answer(seen)


def cpu_ms(instance, events):
    """The function's CPU time for each of these events, on average. All must succeed."""
    payloads = [json.dumps(event).encode() for event in events]
    before = instance.cpu_seconds()
    for payload in payloads:
        reply = instance.invoke_raw(payload)
        worked = reply.startswith((b'{"ok": true', b'{"statusCode": 200', b'{"isAuthorized": true'))
        if not worked or b'isError\\":true' in reply:
            raise SystemExit(f"A timed call failed: {reply[:500]}")
    return (instance.cpu_seconds() - before) * 1000 / len(payloads)


def show(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
