"""The default stack's cold and warm calls, in turns with those of release 0.3.0."""

import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from tests.benchmarks import bodies
from tests.benchmarks.rig import Provider, Started, cpu_ms, show
from tests.standins.events import to_authorize, with_jwt
from tests.standins.runtime import LAYER, PYTHON, ROOT
from tests.support import LAST_RELEASE
from websearch._store import profiles, tokens

COLD_STARTS, WARM_ROUNDS, CALLS = 21, 40, 20
CONNECT_SECONDS = 0.15
TOKEN = tokens.new_token("acme")
EVENTS = {
    "search": {"tenant": "acme", "query": "hello world"},
    "api": with_jwt(body={"query": "hello world"}),
    "authorizer": to_authorize({"authorization": f"Bearer {TOKEN}"}),
}
FIGURES = (
    "First call, ms",
    "Its wait, ms",
    "Cold, ms",
    "Cold on the clock, ms",
    "Warm, ms",
    "Peak, MiB",
)


class Subject(NamedTuple):
    code: object
    layer: object
    event: dict


def run(rig, peer):
    release = _built_release(rig.folder / "release")
    stored = {f"token:{tokens.token_id(TOKEN)}": tokens.to_attribute(TOKEN, "", 0, None)}
    rig.dynamodb.put(tokens.item_key("acme") | stored)
    subjects = {}
    for function, event in EVENTS.items():
        subjects[function] = Subject(f"functions/{function}", LAYER, event)
        code = release / "functions" / function
        subjects[f"{function} 0.3.0"] = Subject(code, release / "layer", event)
    pairs = [(function, f"{function} 0.3.0") for function in EVENTS]
    on_tavily = _on_another_provider(rig)
    subjects["on Tavily"] = subjects["search"]._replace(event=on_tavily)
    subjects["on Tavily 0.3.0"] = subjects["search 0.3.0"]._replace(event=on_tavily)
    pairs.append(("on Tavily", "on Tavily 0.3.0"))
    if peer:
        for name, layer in _untrimmed_layers(rig.folder).items():
            subjects[name] = Subject(peer.resolve(), layer, EVENTS["search"])
            pairs.append(("search", name))

    samples = {name: defaultdict(list) for name in subjects}
    _cold(rig, subjects, samples)
    _warm(rig, subjects, samples)
    rig.environment["WEBSEARCH_TAVILY_URL"] = rig.provider.url
    for version in ("", " 0.3.0"):
        parts = samples[f"authorizer{version}"], samples[f"api{version}"]
        samples[f"a token's path{version}"] = _one_after_the_other(*parts)
    pairs.append(("a token's path", "a token's path 0.3.0"))
    medians = [[name, *(median(samples[name][f]) for f in FIGURES)] for name in samples]
    show("The function's CPU time, and the first call's wait", ["", *FIGURES], medians)
    ratios = [
        [f"{ours} / {theirs}", *(_ratio(samples[ours][f], samples[theirs][f]) for f in FIGURES)]
        for ours, theirs in pairs
    ]
    show("As ratios", ["", *(figure.partition(",")[0] for figure in FIGURES)], ratios)
    size = sum(file.stat().st_size for file in LAYER.rglob("*") if file.is_file())
    print(f"\nThe layer is {size / 1e6:.1f} MB unzipped.")


def _on_another_provider(rig):
    """The event of a tenant whose provider is not the stack's, so that no key is read ahead."""
    tavily = rig.enter_context(Provider(rig.tls, remember=0))
    tavily.serve(bodies.excerpts_body(24_000, 0, "content"))
    rig.servers += (tavily,)
    rig.environment["WEBSEARCH_TAVILY_URL"] = tavily.url
    rig.aws.secrets["websearch/globex/TAVILY_API_KEY"] = "key-of-globex"
    profile = profiles.Profile(providers=(profiles.Entry("tavily"),))
    rig.dynamodb.put(profiles.to_item(profiles.item_key("globex"), profile))
    return EVENTS["search"] | {"tenant": "globex"}


def _one_after_the_other(first, second):
    """The samples of two functions that both serve a call, added round by round."""
    return {f: [a + b for a, b in zip(first[f], second[f], strict=True)] for f in FIGURES}


def _ratio(ours, theirs):
    """Round by round, because a shared machine's speed drifts."""
    return median(a / b for a, b in zip(ours, theirs, strict=True))


def _built_release(folder):
    """The release's own sources, and the layer that its own build script makes of them."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", LAST_RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    build = [PYTHON, folder / "layers/websearch/build.py", folder / "layer"]
    subprocess.run(build, check=True, capture_output=True)
    return folder


def _untrimmed_layers(folder):
    """The same pinned packages as `sam build` ships them by default, and with bytecode."""
    shipped, compiled = folder / "shipped", folder / "compiled"
    install = [PYTHON, "-m", "pip", "install", "-qq", "--no-compile", "--no-deps", "--target"]
    subprocess.run(
        [*install, shipped, "-r", ROOT / "layers/websearch/requirements.txt"], check=True
    )
    shutil.copytree(shipped, compiled)
    compile_all = [PYTHON, "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash"]
    subprocess.run([*compile_all, compiled], check=True)
    return {"peer as shipped": shipped, "peer with bytecode": compiled}


def _cold(rig, subjects, samples):
    for server in rig.servers:
        server.connect_seconds = CONNECT_SECONDS
    for _ in range(COLD_STARTS):
        for name, (code, layer, event) in subjects.items():
            began = time.monotonic()
            with Started(code, rig.environment, layer) as instance:
                sent = time.monotonic()
                samples[name]["First call, ms"].append(cpu_ms(instance, [event]))
                samples[name]["Its wait, ms"].append((time.monotonic() - sent) * 1000)
                samples[name]["Cold on the clock, ms"].append((time.monotonic() - began) * 1000)
                samples[name]["Cold, ms"].append(instance.cpu_seconds() * 1000)
    for server in rig.servers:
        server.connect_seconds = 0


def _warm(rig, subjects, samples):
    with ExitStack() as stack:
        instances = {
            name: stack.enter_context(Started(code, rig.environment, layer))
            for name, (code, layer, _) in subjects.items()
        }
        for name, instance in instances.items():
            cpu_ms(instance, [subjects[name].event])
        for _ in range(WARM_ROUNDS):
            for name, instance in instances.items():
                samples[name]["Warm, ms"].append(cpu_ms(instance, [subjects[name].event] * CALLS))
        for name, instance in instances.items():
            samples[name]["Peak, MiB"].append(instance.status("VmHWM") / 1024)
