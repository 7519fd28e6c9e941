"""Each feature through each interface, on a small input and a large one."""

import json
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from tests.benchmarks import bodies
from tests.benchmarks.rig import KEY_NAMES, USUAL_RESTRICTIONS, Started, cpu_ms, show
from tests.standins.events import to_authorize, with_jwt
from tests.standins.gateway import Gateway
from tests.standins.runtime import ROOT
from websearch._contract.restrictions import Restrictions
from websearch._store import counters, days, profiles, table, tokens
from websearch._store.profiles import Entry, Profile

CALLS = 30
SITES = [f"site{number}.example" for number in range(19)]
MOST_RESTRICTIONS = Restrictions(
    include_domains=("example.org", "example.com", *(f"a{n}.example" for n in range(98))),
    exclude_domains=tuple(f"denied{n}.example" for n in range(1000)),
)
SIZES = (
    (5_000, {"query": "tides", "count": 1}),
    (1_040_000, {"query": " ".join(["tides"] * 50), "count": 20}),
)


def of_hits(body):
    return lambda size, seed: body(bodies.hits_of(size, seed))


def excerpts(field):
    return partial(bodies.excerpts_body, field=field)


class Feature(NamedTuple):
    options: dict
    body: object = of_hits(bodies.web_body)  # from a size and a seed to bytes
    provider: str = "brave"
    profile: Profile = Profile(USUAL_RESTRICTIONS)


PASSAGES = {"kind": "passages"}
NO_FLOOR = Profile(replace(USUAL_RESTRICTIONS, safesearch="off"), reading=True)
PLAN = Profile(USUAL_RESTRICTIONS, (Entry("brave", True), Entry("tavily", True)))
FEATURES = {
    "plain": Feature({}),
    "news": Feature({"kind": "news"}, of_hits(bodies.flat_body)),
    "with_news": Feature({"with_news": True}, of_hits(bodies.web_with_news_body)),
    "passages": Feature(PASSAGES, bodies.passages_body),
    "domains": Feature({"include_domains": ["example.org", *SITES], "exclude_domains": SITES}),
    "restrictions": Feature({}, profile=Profile(MOST_RESTRICTIONS)),
    "snippets": Feature({"extra_snippets": True}),
    "max_bytes": Feature({"max_bytes": 4096, "extra_snippets": True}),
    "plan, shared keys": Feature({}, profile=Profile(USUAL_RESTRICTIONS, plan="paid")),
    "searxng": Feature({}, of_hits(bodies.flat_body), "searxng", NO_FLOOR),
    "tavily": Feature({}, excerpts("content"), "tavily"),
    "tavily passages": Feature(PASSAGES, excerpts("content"), "tavily"),
    "exa": Feature({}, excerpts("highlights"), "exa"),
    "serper": Feature({}, of_hits(bodies.serper_body), "serper", NO_FLOOR),
    "perplexity": Feature({}, excerpts("snippet"), "perplexity", NO_FLOOR),
    "read": Feature({"url": "https://example.org/"}, bodies.page_body, "tavily", NO_FLOOR),
}
FUNCTIONS = ["Direct", "HTTP", "MCP"]
CALLERS = ["Client", "HttpClient, token", "HttpClient, IAM", "LocalClient", "Tool", "Command"]


def run(rig, seed):
    rows = []
    rig.dynamodb.put(profiles.to_item(profiles.plan_key("paid"), PLAN))
    for name, feature in FEATURES.items():
        rig.dynamodb.put(profiles.to_item(profiles.item_key("acme"), feature.profile))
        environment = rig.environment | {"WEBSEARCH_PROVIDER": feature.provider}
        times = []
        for size, basics in SIZES:
            rig.provider.serve(feature.body(size, seed))
            request = feature.options if name == "read" else basics | feature.options
            times.append(_through_each(rig, environment, request))
        rows.append([name, *(f"{a:.1f} / {b:.1f}" for a, b in zip(*times, strict=True))])
    rig.restrict()
    show("CPU ms for a 5 KB body / a 1 MiB body", ["", *FUNCTIONS, *CALLERS], rows)
    print(f"\n`websearch --help` takes {_command(rig.environment, ['--help']):.0f} ms.")
    protocols(rig, seed)
    on_a_stack(rig, seed)
    _enquiries(rig)
    _authorizer(rig)


def on_a_stack(rig, seed):
    """What only a stack does: counting a user, and searching on its own role."""
    environment = rig.environment | {
        "WEBSEARCH_RECORDS_TABLE": "records",
        "WEBSEARCH_AWS_SEARCH_REGION": "us-east-1",
    }
    keyless = Profile(providers=(Entry("aws", True),))
    features = {
        "plain": Feature({}, profile=Profile()),
        "a user": Feature({"user": "ada"}, profile=Profile(user_budget=10**6)),
        "aws": Feature({}, excerpts("text"), profile=keyless),
    }
    rows = []
    for name, feature in features.items():
        rig.dynamodb.put(profiles.to_item(profiles.item_key("acme"), feature.profile))
        with (
            Started("functions/search", environment) as search,
            Started("functions/api", environment) as api,
        ):
            for size, basics in SIZES:
                rig.provider.serve(feature.body(size, seed))
                request = basics | {"query": "tides"} | feature.options
                direct = _warm(search, request | {"tenant": "acme"})
                rows.append([name, size // 1000, direct, _warm(api, with_jwt(body=request))])
    rig.restrict()
    show("CPU ms", ["", "Body, KB", "Direct", "HTTP"], rows)


def _enquiries(rig):
    """What a tenant may ask about itself, with a full month of days on three providers."""
    month = counters.month_of(time.time())
    counts = {
        f"day:{month}-{day:02}:tenant:search:5:{provider}": table.number(10)
        for day in range(1, 29)
        for provider in ("brave", "exa", "tavily")
    }
    rig.dynamodb.put(days.item_key("acme", month) | counts)
    rig.dynamodb.put(table.item_key("acme") | {f"month:{month}": table.number(10 * len(counts))})
    tools = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    events = {
        "usage": with_jwt(method="GET", path="/usage"),
        "capabilities": with_jwt(method="GET", path="/capabilities"),
        "tools/list": with_jwt(path="/mcp", body=tools),
    }
    with Started("functions/api", rig.environment) as api:
        show(
            "CPU ms of a call that is no search", events, [[_warm(api, e) for e in events.values()]]
        )


def protocols(rig, seed):
    """The same search through each protocol. They take turns, so that any noise falls on all."""

    def get(path, **fields):
        return with_jwt(method="GET", path=path, query=urlencode({"q": "tides"} | fields))

    def post(path, **fields):
        return with_jwt(path=path, body={"query": "tides"} | fields)

    events = {
        "Our own": post("/search", count=10),
        "Tavily": post("/tavily/search", max_results=10, search_depth="basic", topic="general"),
        "SearXNG": get("/searxng/search", format="json", language="en"),
        "Brave": get("/brave/res/v1/web/search", count=10, extra_snippets=False),
        "Perplexity": post("/perplexity/search", max_results=10),
    }
    rows = []
    with Started("functions/api", rig.environment) as api:
        for size in (5_000, 56_000):
            rig.provider.serve(bodies.web_body(bodies.hits_of(size, seed)))
            cpu_ms(api, list(events.values()) * 3)
            rounds = [[cpu_ms(api, [each] * 5) for each in events.values()] for _ in range(CALLS)]
            times = list(map(statistics.median, zip(*rounds, strict=True)))
            rows.append([f"{size // 1000} KB", *(f"{t:.2f} ({t / times[0]:.2f})" for t in times)])
    show("CPU ms through each protocol (and as a share of our own)", ["Body", *events], rows)


def tool_call(request):
    params = {"name": "web_read" if "url" in request else "web_search", "arguments": request}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return with_jwt(path="/mcp", body=message)


def _warm(instance, event):
    cpu_ms(instance, [event] * 3)
    return statistics.median(cpu_ms(instance, [event] * 3) for _ in range(CALLS // 3))


def _through_each(rig, environment, request):
    with (
        Started("functions/search", environment) as search,
        Started("functions/api", environment) as api,
        Gateway(api.invoke, tls=rig.tls, remember=0) as gateway,
    ):
        rig.aws.function = search.invoke
        gateway.tokens["jwt"] = "acme"
        caller = [
            sys.executable,
            ROOT / "tests/benchmarks/caller.py",
            gateway.url,
            json.dumps(request),
        ]
        operation = "read" if "url" in request else "search"
        command = ["read", request["url"]] if "url" in request else ["search", "--event", "-"]
        return [
            _warm(search, request | {"tenant": "acme", "operation": operation}),
            _warm(api, with_jwt(path=f"/{operation}", body=request)),
            _warm(api, tool_call(request)),
            *map(float, subprocess.check_output(caller, env=_as_a_user(environment)).split()),
            _command(environment, command, json.dumps(request).encode()),
        ]


def _as_a_user(environment):
    """Callers have the package and boto3, and not the layer."""
    package = str(ROOT / "layers/websearch")
    return environment | {"PYTHONPATH": package} | dict.fromkeys(KEY_NAMES, "key")


def _command(environment, arguments, stdin=b""):
    """The whole process, searching locally."""
    command = [
        sys.executable,
        "-c",
        "import sys, websearch.cli as c; sys.exit(c.main())",
        *arguments,
    ]
    samples = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(
            command, env=_as_a_user(environment), input=stdin, capture_output=True, check=True
        )
        samples.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return statistics.median(samples) * 1000


def _authorizer(rig):
    rows = []
    for count in (1, 100):
        issued = [tokens.new_token("acme") for _ in range(count)]
        stored = {
            f"token:{tokens.token_id(t)}": tokens.to_attribute(t, "", 0, None) for t in issued
        }
        rig.dynamodb.put(tokens.item_key("acme") | stored)
        event = to_authorize({"authorization": f"Bearer {issued[0]}"})
        with Started("functions/authorizer", rig.environment) as instance:
            first = cpu_ms(instance, [event])
            rows.append([count, instance.cpu_seconds() * 1000, first, _warm(instance, event)])
    show("The authorizer's CPU ms", ["The tenant's tokens", "Cold", "First call", "Warm"], rows)
