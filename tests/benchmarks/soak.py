"""`make soak`: warm functions, many tenants, every kind of caller, and faults in all they call."""

import json
import random
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import boto3

from tests.benchmarks.interfaces import tool_call
from tests.benchmarks.rig import Rig, Started, show
from tests.standins.aws import Aws, create_table, error
from tests.standins.brave import failure, hit, web
from tests.standins.events import http_api
from tests.standins.server import Server, drip, hang_up, http, stall
from tests.support import outcome
from websearch._contract.restrictions import Restrictions
from websearch._tenants import profiles, tokens

CALLS, TENANTS, MAX_SECONDS = 20_000, 1_000, 2400
DEADLINE, GRACE = 0.5, 0.1
RESTRICTED = Restrictions(safesearch="strict", exclude_domains=("denied.example",))

chance = random.Random(1)
SLOW = (stall, drip(b"HTTP/1.1 200 OK\r\nX: ", seconds=1))
AWS_FAULTS = (error("ThrottlingException"), error("InternalFailure", 500), hang_up())


def sometimes(quick):
    """A quick fault for one request in a hundred, and a slow one for one in a thousand."""
    roll = chance.random()
    return chance.choice(SLOW) if roll < 0.001 else chance.choice(quick) if roll < 0.011 else None


class Echo(Server):
    """Answers with the query and safesearch that it was sent, and whose key came with them."""

    def answer(self, seen):
        owner = seen.headers["x-subscription-token"].removeprefix("key-of-")
        echo = hit(title=seen.params["q"], description=owner, age=seen.params["safesearch"])
        reply = http(200, web(echo, echo | {"url": "https://denied.example/"}))

        def late(connection):
            time.sleep(DEADLINE + 0.02)
            connection.sendall(reply)

        if chance.random() < 0.001:
            return late
        faults = (
            *(http(status) for status in (302, 429, 503)),
            http(422, failure(422, "SUBSCRIPTION_TOKEN_INVALID")),
            http(200, b"x" * 1_100_000),
            http(200, b"{"),
            hang_up(reply[:-9]),
            b"HTTP/1.1 103 Early Hints\r\n\r\n" + reply,
            reply + reply,
        )
        return sometimes(faults) or reply


def main():
    with Rig(Echo, Aws) as rig, ExitStack() as stack:
        token_of = sign_up(rig)
        for server in (rig.aws, rig.dynamodb):
            server.answer = lambda seen, sound=server.answer: sometimes(AWS_FAULTS) or sound(seen)
        environment = rig.environment | {"WEBSEARCH_TIMEOUT": str(DEADLINE)}
        functions = {
            name: stack.enter_context(Started(f"functions/{name}", environment))
            for name in ("search", "api", "authorizer")
        }
        return soak(functions, token_of)


def is_restricted(tenant):
    return int(tenant[1:]) % 2 == 1


def sign_up(rig):
    """Give each tenant a key and a token, and every other one restrictions."""
    session = boto3.Session("test", "test", region_name="us-east-1")
    dynamodb = session.client("dynamodb", endpoint_url=rig.dynamodb.url, verify=str(rig.bundle))
    table = create_table(dynamodb)
    token_of = {f"t{number}": tokens.new_token(f"t{number}") for number in range(TENANTS)}
    for tenant, token in token_of.items():
        rig.aws.secrets[f"websearch/{tenant}/BRAVE_SEARCH_KEY"] = f"key-of-{tenant}"
        stored = {f"token:{tokens.token_id(token)}": tokens.to_attribute(token, "", 0, None)}
        dynamodb.put_item(TableName=table, Item=tokens.item_key(tenant) | stored)
        if is_restricted(tenant):
            dynamodb.put_item(
                TableName=table,
                Item=profiles.to_item(profiles.item_key(tenant), profiles.Profile(RESTRICTED)),
            )
    return token_of


def search(functions, caller, tenant, token, query):
    """Returns the outcome of one search, and its results if it has any."""
    if caller == "direct":
        reply = functions["search"].invoke({"tenant": tenant, "query": query})
        return outcome(reply), reply.get("results")
    verdict = functions["authorizer"].invoke({"identitySource": [f"Bearer {token}"]})
    if not verdict.get("isAuthorized"):
        return "token refused" if "isAuthorized" in verdict else "authorizer failed", None
    body = {"query": query} if caller == "http" else tool_call({"query": query})["body"]
    path = "/token/search" if caller == "http" else "/token/mcp"
    event = http_api(path=path, body=body, authorizer={"lambda": verdict["context"]})
    reply = json.loads(functions["api"].invoke(event)["body"])
    if caller == "http":
        return outcome(reply), reply.get("results")
    if reply["result"]["isError"]:
        return "tool error", None
    return "ok", reply["result"]["structuredContent"]["results"]


def is_own(results, tenant, query):
    """Whether the results are for this query, this tenant's key, and this tenant's restrictions."""
    level, copies = ("strict", 1) if is_restricted(tenant) else ("moderate", 2)
    echoes = [(result["title"], result["description"], result["age"]) for result in results]
    return echoes == [(query, tenant, level)] * copies


def resources(instance):
    files = len(list(Path(f"/proc/{instance.process.pid}/fd").iterdir()))
    return [instance.status("VmRSS") // 1024, instance.status("Threads"), files]


def soak(functions, token_of):
    outcomes, rows, crossed = Counter(), [], 0
    ends = time.monotonic() + MAX_SECONDS
    for number in range(1, CALLS + 1):
        tenant, query = f"t{chance.randrange(TENANTS + 10)}", f"query-{number}"
        token = token_of.get(tenant) or tokens.new_token(tenant)  # A few tenants are unknown.
        caller = chance.choice(["direct", "http", "mcp"])
        code, results = search(functions, caller, tenant, token, query)
        outcomes[code] += 1
        crossed += code == "ok" and not is_own(results, tenant, query)
        if number % (CALLS // 10) == 0:
            most = map(max, zip(*map(resources, functions.values()), strict=True))
            rows.append([number, *most])
        if time.monotonic() > ends:
            return f"Out of time after {number} calls."
    logs = {name: instance.log() for name, instance in functions.items()}
    search_log, whole_log = logs["search"] + logs["api"], "".join(logs.values())
    slowest = max(json.loads(line)["Latency"] for line in search_log.splitlines())
    show("The most in any function", ["Calls", "Memory, MiB", "Threads", "Open files"], rows)
    show("Outcomes", ["", "Calls"], outcomes.most_common())
    print(f"\nThe slowest search took {slowest:.0f} ms, with a deadline of {DEADLINE * 1000:.0f}.")
    settled, last = rows[1][1:], rows[-1][1:]
    checks = {
        "an answer, key or restriction crossed tenants": crossed,
        "a log holds a key, a token or a query": any(
            secret in whole_log for secret in ("key-of-", "wst_", "query-")
        ),
        "a bug was logged": ".py:" in search_log,
        "a search outlasted its deadline": slowest > (DEADLINE + GRACE) * 1000,
        "memory, threads or files grew": any(b > a + 5 for a, b in zip(settled, last, strict=True)),
    }
    return "; ".join(fault for fault, found in checks.items() if found) or None


if __name__ == "__main__":
    sys.exit(main())
