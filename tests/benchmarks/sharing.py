"""A provider that fails while another takes over, and a shared key that many instances pace."""

import random
import socket
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

import urllib3

from tests.benchmarks.rig import Started, cpu_ms, show
from tests.stack.cloud import ministack
from tests.standins.aws import create_table, set_limits
from tests.standins.brave import Brave, web
from tests.standins.server import Server, http
from tests.standins.standin import Plan
from tests.standins.tavily import Tavily
from tests.support import outcome
from websearch._store import profiles, shared

SEARCHES = 200
RATE, INSTANCES, SECONDS = 50, 12, 20
PROVIDER_SECONDS = 0.1  # Any slower, and twelve instances could not ask for 50 a second.
EVENT = {"tenant": "acme", "query": "class attribute"}


def store_list(put, tenant, *entries):
    put(profiles.to_item(profiles.item_key(tenant), profiles.Profile(providers=entries)))


# Failing over


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Door(Server):
    """A provider's port, at which every connection is reset before a word is said."""

    def __init__(self):
        super().__init__()
        self._http.process_request = lambda connection, _: reset(connection)
        self.url = self.url.replace("http:", "https:")


def failing_over(rig):
    faults = {
        "answers": {},
        "refuses connections": {"url": "https://127.0.0.1:9"},
        "refuses searches, with 429": {"fault": "rate_limit"},
        "refuses searches, with 5xx": {"fault": "outage"},
        "resets each connection": {"url": rig.enter_context(Door()).url},
        "resets after reading the search": {"fault": "cut"},
        "hangs after it accepts the connection": {"connect_seconds": 60},
        "hangs after reading the search": {"fault": "hang"},
    }
    rows = []
    for name, attributes in faults.items():
        with ExitStack() as stack:
            first, second, instance = _two_providers(rig, stack, attributes)
            answered = billed_twice = 0
            for _ in range(SEARCHES):
                before = first.billed + second.billed
                answered += instance.invoke(EVENT)["ok"]
                billed_twice += first.billed + second.billed - before > 1
            astray = (first.key in repr(second.seen)) or (second.key in repr(first.seen))
            rows.append([name, f"{answered / SEARCHES:.1%}", billed_twice, int(astray)])
    header = ["The first provider", "Answered", "Billed twice", "Keys astray"]
    show(f"{SEARCHES} searches by a tenant with two providers", header, rows)

    with ExitStack() as stack:
        _, _, instance = _two_providers(rig, stack, {"fault": "rate_limit"})
        direct = EVENT | {"provider": "tavily"}
        added = [
            cpu_ms(instance, [EVENT] * 10) - cpu_ms(instance, [direct] * 10) for _ in range(20)
        ]
    print(f"\nFailing over from a refusal adds {median(added):.2f} ms of CPU.")


def _two_providers(rig, stack, attributes):
    first, second = stack.enter_context(Brave(rig.tls)), stack.enter_context(Tavily(rig.tls))
    for server in (first, second):
        server.plans[server.key] = Plan()
        rig.aws.secrets[f"websearch/acme/{server.key_name}"] = server.key
    vars(first).update(attributes)
    store_list(rig.dynamodb.put, "acme", profiles.Entry("brave"), profiles.Entry("tavily"))
    urls = {"WEBSEARCH_BRAVE_URL": first.url, "WEBSEARCH_TAVILY_URL": second.url}
    return first, second, stack.enter_context(Started("functions/search", rig.environment | urls))


# Pacing


class Metered(Server):
    """Refuses whatever is over the rate in any one second, and answers the rest after a while."""

    def answer(self, seen):
        if sum(seen.at - 1 < other.at <= seen.at for other in list(self.seen)) > RATE:
            return http(429)
        time.sleep(PROVIDER_SECONDS)
        return http(200, web())


class Counting(Server):
    """Stands between the functions and the emulator, and counts the writes to each item."""

    def __init__(self, url):
        super().__init__(remember=0)
        self._emulator = urllib3.connection_from_url(url, maxsize=4 * INSTANCES)
        self.writes = []

    def answer(self, seen):
        if seen.headers["x-amz-target"].endswith("UpdateItem"):
            self.writes.append(shared.KEY_PREFIX.encode() in seen.body)
        reply = self._emulator.request("POST", "/", body=seen.body, headers=seen.headers)
        return http(reply.status, reply.data)


def pacing(rig):
    with ExitStack() as stack:
        cloud = stack.enter_context(ministack(rig.folder))
        provider = stack.enter_context(Metered(rig.tls, remember=2 * RATE))
        table = stack.enter_context(Counting(cloud.url))
        dynamodb = cloud.client("dynamodb")
        create_table(dynamodb)
        set_limits(dynamodb, "shared#brave", rate_per_second=RATE, monthly_budget=0)
        urls = {"WEBSEARCH_BRAVE_URL": provider.url, "AWS_ENDPOINT_URL_DYNAMODB": table.url}
        instances = {}
        for tenant in (f"t{number}" for number in range(INSTANCES)):
            store_list(
                lambda item: dynamodb.put_item(TableName="limits", Item=item),
                tenant,
                profiles.Entry("brave", is_shared=True),
            )
            instance = stack.enter_context(Started("functions/search", rig.environment | urls))
            instance.invoke(EVENT | {"tenant": tenant})
            instances[tenant] = instance

        rows = []
        for name, pause in [
            ("all that they can", 0),
            ("about 35", 0.2),
            ("about 22", 0.4),
            ("about 10", 1),
        ]:
            table.writes.clear()
            outcomes, seconds = _load(instances, pause)
            turns = outcomes["ok"] + outcomes["refused"]
            refused = f"{outcomes['refused'] / turns:.2%}"
            others = outcomes.total() - turns
            rows.append(
                [name, outcomes["ok"] / seconds, refused, sum(table.writes) / turns, others]
            )
    header = ["Asked for a second", "Answered a second", "Refused by the provider"]
    title = f"A shared key paced to {RATE} a second, from {INSTANCES} instances"
    show(title, [*header, "Writes for a turn", "Other failures"], rows)


def _load(instances, pause):
    """Each instance searches over and over, with random pauses of this length on average."""
    began = time.monotonic()

    def keep_searching(tenant):
        outcomes = Counter()
        while time.monotonic() < began + SECONDS:
            time.sleep(random.expovariate(1 / pause) if pause else 0)
            reply = instances[tenant].invoke(EVENT | {"tenant": tenant})
            outcomes["refused" if reply.get("error", {}).get("status") else outcome(reply)] += 1
        return outcomes

    with ThreadPoolExecutor(INSTANCES) as pool:
        outcomes = sum(pool.map(keep_searching, instances), Counter())
    return outcomes, time.monotonic() - began
