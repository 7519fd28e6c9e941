"""Whether tenants that send little are still served on a paced key that others flood.

Each thread is an instance of its own, with the real limiter, and all share the emulator's table.
The provider is a pause. It refuses the busy tenants' searches, which therefore cost them nothing.
"""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from botocore.credentials import Credentials

from tests.benchmarks.rig import show
from tests.stack.cloud import ministack
from tests.standins.aws import create_table, environment, set_limits
from websearch._aws.function_clients import FunctionClients
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt, Charge
from websearch._contract.errors import SearchError
from websearch._core.job import seconds_to_send
from websearch._limits.limiter import Limiter
from websearch._limits.reservation import Reservation
from websearch._settings import Limits
from websearch._store.profiles import PLAIN
from websearch._store.table import Table

SECONDS = 130  # Each run sees the minute's count start afresh twice.
THREADS = 16  # of each busy tenant
LIGHT_TENANTS = 4
LIGHT_SHARE = 0.2  # of the pace, which the light tenants ask for between them
PROVIDER_SECONDS = 0.3
DEFAULT_DEADLINE = 5
OFF = Limits(0, 0, 0, 0)


def search(limiter, tenant, provider, seconds, *, is_billed):
    """Returns the refusal, or None if the search had its turn."""
    charge, attempts = Charge(provider, "operator", "search", None), []
    deadlines = Deadline.after(seconds), Deadline.after(seconds_to_send(seconds))
    reservation = Reservation(limiter, tenant, PLAIN, *deadlines)
    try:
        reservation.hold(charge, lambda: None)
        time.sleep(PROVIDER_SECONDS)
        attempts.append(Attempt(charge, None, sent=True, may_be_billed=is_billed))
    except SearchError as refusal:
        return refusal
    finally:
        reservation.release(attempts)
    return None


def contest(dynamodb, pace, busy_tenants, light_seconds):
    """How many searches each sort of tenant had served and refused."""
    provider, ends = f"p{pace}x{busy_tenants}", time.monotonic() + SECONDS
    set_limits(dynamodb, f"shared#{provider}", rate_per_second=pace, monthly_budget=0)

    def flood(tenant):
        limiter, counts = Limiter(Table(dynamodb, "limits"), OFF), Counter()
        while time.monotonic() < ends:
            refusal = search(limiter, tenant, provider, DEFAULT_DEADLINE, is_billed=False)
            counts["busy", not refusal] += time.monotonic() < ends
            time.sleep((refusal and refusal.retry_after) or 0)
        return counts

    def trickle(tenant):
        limiter, counts = Limiter(Table(dynamodb, "limits"), OFF), Counter()
        chance = random.Random(tenant)
        while (
            pause := chance.expovariate(pace * LIGHT_SHARE / LIGHT_TENANTS)
        ) < ends - time.monotonic():
            time.sleep(pause)
            counts[
                "light", not search(limiter, tenant, provider, light_seconds, is_billed=True)
            ] += 1
        return counts

    with ThreadPoolExecutor(busy_tenants * THREADS + LIGHT_TENANTS) as pool:
        names = [f"{provider}-busy{n}" for n in range(busy_tenants) for _ in range(THREADS)]
        runs = [pool.submit(flood, name) for name in names]
        if light_seconds:
            runs += [pool.submit(trickle, f"{provider}-light{n}") for n in range(LIGHT_TENANTS)]
        return sum((each.result() for each in runs), Counter())


def run(folder, paces=(1, 5, 20)):
    rows = []
    with ministack(folder) as cloud:
        create_table(cloud.client("dynamodb"))
        os.environ |= environment(cloud.url)
        dynamodb = FunctionClients(Credentials("test", "test")).client("dynamodb")
        for pace in paces:
            deadline = DEFAULT_DEADLINE if pace == 1 else 3
            with ThreadPoolExecutor() as pool:
                flooded = pool.submit(contest, dynamodb, pace, 2, deadline)
                alone = pool.submit(contest, dynamodb, pace, 1, None)
            served, refused = (flooded.result()["light", each] for each in (True, False))
            share = alone.result()["busy", True] / SECONDS / pace
            rows.append([pace, deadline, f"{served} of {served + refused}", f"{share:.0%}"])
    header = ["Pace", "Their deadline", "Light tenants served", "A busy tenant alone gets"]
    show(f"A shared key beside two tenants with {THREADS} threads each", header, rows)
