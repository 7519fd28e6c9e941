"""`make soak`: warm functions, many tenants, every kind of caller, and faults in all they call.

An operator changes tenants' settings all the while.
"""

import json
import os
import random
import re
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import boto3

from tests.benchmarks.interfaces import tool_call
from tests.benchmarks.rig import Rig, Started, show
from tests.standins.aws import (
    Aws,
    create_records_table,
    create_table,
    error,
    set_limits,
    stack_template,
)
from tests.standins.aws_search import AwsSearch
from tests.standins.brave import Brave, hit, web
from tests.standins.events import http_api, to_authorize
from tests.standins.server import Server, drip, hang_up, http, stall
from tests.standins.tavily import Tavily
from websearch._contract.restrictions import Restrictions
from websearch._store import counters, days, profiles, shared, table, tokens, users
from websearch._store.profiles import Entry, Profile
from websearch.admin import Admin

CALLS, TENANTS, MAX_SECONDS = 20_000, 1_000, 2400
DEADLINE, GRACE = 0.5, 0.1
RESTRICTED = Restrictions(safesearch="strict", exclude_domains=("denied.example",))
KEY_NAMES = {"brave": Brave.key_name, "tavily": Tavily.key_name}

# A tenant's number chooses its profile. The last three kinds have no key of their own.
PLANS = {
    "open": Profile(providers=(Entry("tavily", True), Entry("brave", True)), reading=True),
    "school": Profile(RESTRICTED, (Entry("brave", True), Entry("tavily", True))),
    "keyless": Profile(providers=(Entry("aws", True), Entry("brave", True))),
}
KINDS = (
    Profile(),
    Profile(RESTRICTED),
    Profile(providers=(Entry("brave"), Entry("tavily")), reading=True),
    Profile(RESTRICTED, (Entry("tavily"), Entry("brave", True))),
    Profile(plan="open"),
    Profile(plan="school"),
    Profile(plan="keyless"),
)

chance = random.Random(1)
SLOW = (stall, drip(b"HTTP/1.1 200 OK\r\nX: ", seconds=1))
AWS_FAULTS = (error("ThrottlingException"), error("InternalFailure", 500), hang_up())


def sometimes(quick):
    """A quick fault for one request in a hundred, and a slow one for one in a thousand."""
    roll = chance.random()
    return chance.choice(SLOW) if roll < 0.001 else chance.choice(quick) if roll < 0.011 else None


class Echo(Server):
    """A provider that answers with what it was asked, and with whose key. It keeps a bill."""

    stand_in = None

    def __init__(self, tls, remember):
        super().__init__(tls, remember)
        self.billed = Counter()  # by each call's mark
        self.keys_astray = 0

    def answer(self, seen):
        asked = seen.target + seen.body.decode()
        mark = re.search(r"mark-[0-9]+(-[0-9])?", asked)[0]  # Each page of a batch has its own.
        keys = re.findall(r"key-of-(\w+)-at-(\w+)", f"{seen.headers} {asked}")
        self.keys_astray += "user-" in asked
        own = [self.stand_in.name] if self.stand_in.key_name else []
        self.keys_astray += [provider for _, provider in keys] != own
        if chance.random() < 0.05:
            return http(*chance.choice(list(self.stand_in.refusals.values())))
        self.billed[mark] += 1
        is_strict = "safesearch=strict" in asked or '"safe_search":true' in asked
        owner = keys[0][0] if keys else shared.OWNER
        echo = f"echo {mark} {owner} {self.stand_in.name} {is_strict}"
        reply = http(200, self.body(seen, echo))

        def late(connection):
            time.sleep(DEADLINE + 0.02)
            connection.sendall(reply)

        if chance.random() < 0.001:
            return late
        faults = (
            http(200, b"x" * 1_100_000),
            http(200, b"{"),
            hang_up(),
            hang_up(reply[:-9]),
            b"HTTP/1.1 103 Early Hints\r\n\r\n" + reply,
            reply + reply,
        )
        return sometimes(faults) or reply


class BraveEcho(Echo):
    stand_in = Brave

    def body(self, seen, echo):
        return web(hit(title=echo), hit(title=echo, url="https://denied.example/"))


class TavilyEcho(Echo):
    stand_in = Tavily

    def body(self, seen, echo):
        if seen.path == "/extract":
            return {"results": [{"url": json.loads(seen.body)["urls"][0], "raw_content": echo}]}
        urls = ("https://example.org/", "https://denied.example/")
        return {"results": [{"title": echo, "url": url, "content": "Text."} for url in urls]}


class AwsEcho(Echo):
    stand_in = AwsSearch

    def body(self, seen, echo):
        urls = ("https://example.org/", "https://denied.example/")
        return {"results": [{"title": echo, "url": url, "text": "Text."} for url in urls]}


def main():
    with Rig(BraveEcho, Aws) as rig, ExitStack() as stack:
        tavily = stack.enter_context(TavilyEcho(rig.tls, remember=0))
        aws = stack.enter_context(AwsEcho(rig.tls, remember=0))
        os.environ.update(rig.environment)
        dynamodb = boto3.client("dynamodb")
        admin = deploy(dynamodb)
        token_of = sign_up(rig, dynamodb)
        for server in (rig.aws, rig.dynamodb):
            server.answer = faulty(server.answer)
        settings = {
            "WEBSEARCH_TIMEOUT": str(DEADLINE),
            "WEBSEARCH_TAVILY_URL": tavily.url,
            "WEBSEARCH_AWS_URL": aws.url,
            "WEBSEARCH_AWS_SEARCH_REGION": "us-east-1",
            "WEBSEARCH_RECORDS_TABLE": "records",
        }
        functions = {
            name: stack.enter_context(Started(f"functions/{name}", rig.environment | settings))
            for name in ("search", "api", "authorizer")
        }
        has_ended = threading.Event()
        operator = stack.enter_context(ThreadPoolExecutor()).submit(operate, admin, has_ended)
        try:
            callers, faults = soak(functions, token_of)
        finally:
            has_ended.set()
        faults |= operator.result() | audit(dynamodb, [rig.provider, tavily, aws], callers)
        return "; ".join(fault for fault, found in faults.items() if found) or None


def faulty(sound):
    """Make a server fail the functions now and then. The operator and the audit use boto3."""

    def answer(seen):
        is_spared = "Boto3" in seen.headers.get("user-agent", "")
        return (not is_spared and sometimes(AWS_FAULTS)) or sound(seen)

    return answer


def deploy(dynamodb):
    """Make the tables and a stack that names them, and return its `Admin`."""
    cloudformation = boto3.client("cloudformation")
    cloudformation.list_stacks()  # Each stand-in empties moto at its first call.
    create_table(dynamodb)
    create_records_table(dynamodb)
    cloudformation.create_stack(StackName="websearch", TemplateBody=stack_template())
    return Admin()


def operate(admin, has_ended):
    """Change budgets, and undo half of the changes, until the calls end. None is ever reached."""
    own_chance, changes = random.Random(2), 0
    while not has_ended.wait(5):  # For each transaction, moto copies whole tables.
        tenant, budget = f"t{own_chance.randrange(TENANTS)}", 10**6 + changes
        admin.limit(tenant, monthly_budget=budget, user_budget=budget)
        changes += 1
        if own_chance.random() < 0.5:
            admin.undo(admin.history(tenant)[0].id)
            changes += 1
    print(f"The operator made {changes} changes.")
    return {"a change has no record, or has two": len(admin.history()) != changes}


def profile_of(tenant):
    """What holds for a tenant, with its plan."""
    own = KINDS[int(tenant[1:]) % len(KINDS)]
    return own.on(PLANS[own.plan]) if own.plan else own


def entries_of(tenant):
    return profile_of(tenant).providers or (Entry("brave"),)


def sign_up(rig, dynamodb):
    """Store the plans and the shared keys, and give each tenant a profile, its keys and a token."""

    def put(item):
        dynamodb.put_item(TableName="limits", Item=item)

    def store_key(owner, provider):
        secret = f"websearch/{owner}/{KEY_NAMES[provider]}"
        rig.aws.secrets[secret] = f"key-of-{owner}-at-{provider}"

    for name, plan in PLANS.items():
        put(profiles.to_item(profiles.plan_key(name), plan))
    for provider in KEY_NAMES:
        store_key(shared.OWNER, provider)
    for provider in (*KEY_NAMES, "aws"):
        set_limits(
            dynamodb, shared.KEY_PREFIX + provider, rate_per_second=200, monthly_budget=10**6
        )
    token_of = {f"t{number}": tokens.new_token(f"t{number}") for number in range(TENANTS)}
    for number, (tenant, token) in enumerate(token_of.items()):
        put(profiles.to_item(profiles.item_key(tenant), KINDS[number % len(KINDS)]))
        user = "user-ada" if number % 5 == 0 else None
        name = tokens.attribute_name(tokens.token_id(token), user)
        stored = {name: tokens.to_attribute(token, "", 0, None, user)}
        put(tokens.item_key(tenant) | stored)
        for entry in entries_of(tenant):
            if entry.is_shared:  # That takes a budget, and 0 stands for off.
                set_limits(dynamodb, tenant, monthly_budget=0)
            else:
                store_key(tenant, entry.provider)
    return token_of


def requests(mark):
    """What each kind of HTTP caller sends, under /token."""
    page = f"https://example.org/{mark}"
    return {
        "http": {"path": "/search", "body": {"query": mark}},
        "mcp": {"path": "/mcp", "body": tool_call({"query": mark})["body"]},
        "tavily": {"path": "/tavily/search", "body": {"query": mark}},
        "perplexity": {"path": "/perplexity/search", "body": {"query": mark}},
        "searxng": {"path": "/searxng/search", "method": "GET", "query": f"q={mark}&format=json"},
        "brave": {"path": "/brave/res/v1/web/search", "method": "GET", "query": f"q={mark}"},
        "read": {"path": "/read", "body": {"url": page}},
        "extract": {"path": "/tavily/extract", "body": {"urls": [page]}},
        "batch": {"path": "/tavily/extract", "body": {"urls": [f"{page}-{n}" for n in range(3)]}},
    }


def call(functions, caller, tenant, token, mark):
    """The text of one caller's reply, which is empty if the gateway would have refused it."""
    if caller == "direct":
        event = {"tenant": tenant, "query": mark, "user": chance.choice((None, "user-bob"))}
        return json.dumps(functions["search"].invoke(event))
    request = requests(mark)[caller]
    request["path"] = "/token" + request["path"]
    headers = {"authorization": f"Bearer {token}", "x-subscription-token": token}
    verdict = functions["authorizer"].invoke(to_authorize(headers, request["path"]))
    if not verdict.get("isAuthorized"):
        return ""
    event = http_api(**request, authorizer={"lambda": verdict["context"]})
    return functions["api"].invoke(event)["body"]


def is_own(reply, caller, tenant, mark):
    """Whether an answer is to this call, on a key that is this tenant's, under its restrictions."""
    profile = profile_of(tenant)
    is_restricted = profile.restrictions == RESTRICTED
    allowed = {
        (mark, shared.OWNER if entry.is_shared else tenant, entry.provider, str(is_restricted))
        for entry in entries_of(tenant)
    }
    echoes = set(re.findall(r"echo (mark-[0-9]+)(?:-[0-9])? (\w+) (\w+) (True|False)", reply))
    if caller in ("read", "extract", "batch"):
        return bool(profile.reading) and echoes <= allowed
    return len(echoes) == 1 and echoes <= allowed and ("denied.example" in reply) != is_restricted


def resources(instance):
    files = len(list(Path(f"/proc/{instance.process.pid}/fd").iterdir()))
    return [instance.status("VmRSS") // 1024, instance.status("Threads"), files]


def soak(functions, token_of):
    """Make the calls. Returns the tenant of each by its mark, and what went wrong."""
    tenants, answered, rows, crossed = {}, Counter(), [], 0
    ends = time.monotonic() + MAX_SECONDS
    kinds = ["direct", *requests("")]
    for number in range(1, CALLS + 1):
        mark, caller = f"mark-{number}", chance.choice(kinds)
        tenant = tenants[mark] = f"t{chance.randrange(TENANTS + 10)}"
        token = token_of.get(tenant) or tokens.new_token(tenant)  # A few tenants are unknown.
        reply = call(functions, caller, tenant, token, mark)
        if "echo mark-" in reply:
            answered[caller] += 1
            crossed += tenant not in token_of or not is_own(reply, caller, tenant, mark)
        if number % (CALLS // 10) == 0:
            most = map(max, zip(*map(resources, functions.values()), strict=True))
            rows.append([number, *most])
        if time.monotonic() > ends:
            raise SystemExit(f"Out of time after {number} calls.")
    logs = {name: instance.log() for name, instance in functions.items()}
    search_log, whole_log = logs["search"] + logs["api"], "".join(logs.values())
    lines = [line for line in map(json.loads, search_log.splitlines()) if "Latency" in line]
    slowest = max(line["Latency"] for line in lines)
    failed_over = sum("FellOver" in line and line["outcome"] == "ok" for line in lines)
    show("The most in any function", ["Calls", "Memory, MiB", "Threads", "Open files"], rows)
    show("Outcomes", ["", "Calls"], Counter(line["outcome"] for line in lines).most_common())
    show("Answers", ["Caller", "Calls"], answered.most_common())
    print(f"\n{failed_over} answers came after failing over.")
    print(f"The slowest search took {slowest:.0f} ms, with a deadline of {DEADLINE * 1000:.0f}.")
    settled, last = rows[1][1:], rows[-1][1:]
    return tenants, {
        "a kind of caller got no answer, or nothing failed over": len(answered) < len(kinds)
        or not failed_over,
        "an answer, key or restriction crossed tenants": crossed,
        "a log holds a key, a token, a query or a URL": any(
            secret in whole_log for secret in ("key-of-", "wst_", "mark-")
        ),
        "a bug was logged": ".py:" in search_log,
        "a search outlasted its deadline": slowest > (DEADLINE + GRACE) * 1000,
        "memory, threads or files grew": any(b > a + 5 for a, b in zip(settled, last, strict=True)),
    }


def audit(dynamodb, providers, tenants):
    """Hold the table against the providers' own bills."""
    bills = sum((provider.billed for provider in providers), Counter())
    billed = Counter(tenants[re.match(r"mark-[0-9]+", mark)[0]] for mark in bills)
    month = counters.month_of(time.time())
    counted, undated = Counter(), 0
    for tenant in set(tenants.values()):
        lines = days.lines(table.Table(dynamodb, "limits").read(table.item_key(tenant)), {}, month)
        counted[tenant] = sum(line.searches for line in lines)
        undated += any(line.day is None for line in lines)  # the month's count, less its days'
    by_users = Counter()
    for page in dynamodb.get_paginator("scan").paginate(TableName="records"):
        for item in page["Items"]:
            if partition := table.name_after(users.KEY_PREFIX, item):
                by_users[partition.partition("#")[0]] += counters.searches(item, month)
    extra = (counted - billed).total()
    print(f"The providers billed {billed.total()}. Faults in the table left {extra} more counted.")
    return {
        "a key reached another provider, or a user's name any": any(
            provider.keys_astray for provider in providers
        ),
        "a provider was never used": not all(provider.billed for provider in providers),
        "a search was billed twice": max(bills.values()) > 1,
        "a billed search was not counted": billed - counted,
        "a tenant's days do not add up to its month": undated,
        "no user was counted, or users hold more than their tenant": not by_users
        or by_users - counted,
    }


if __name__ == "__main__":
    sys.exit(main())
