"""How time and memory grow with the body, with hostile text, and with the number of tenants."""

from tests.benchmarks.bodies import hits_of, passages_body, web_body
from tests.benchmarks.rig import Started, cpu_ms, show
from tests.standins.brave import hit
from tests.support import EVENT

SIZES = (65_000, 260_000, 1_040_000)
BODIES = {
    "ordinary hits": hits_of,
    "open brackets": lambda size: [hit(description="<a " * (size // 3))],
    "tags": lambda size: [hit(description="<p>x" * (size // 4))],
    "entities": lambda size: [hit(description="&#x41;" * (size // 6))],
    "unclosed highlights": lambda size: [hit(title="<b>" * (size // 3))],
    "tags in every field": lambda size: (
        [hit(**dict.fromkeys(("title", "description", "age"), "<b>x" * (size // 120 - 5)))] * 10
    ),
    "unusable hits": lambda size: [hit()] + [{"url": "http://a"}] * (size // 21),
    "empty hits": lambda size: [hit()] + [{}] * (size // 4),
    "tiny snippets": lambda size: [hit(extra_snippets=["a"] * (size // 5))],
}


def run(rig, seed):
    rows = []
    for name, hits in BODIES.items():
        served = [web_body(hits(size)) for size in SIZES]
        rows.append([name, *_each(rig, served, EVENT | {"extra_snippets": True})])
    show("CPU ms by the size of the body", ["", "65 KB", "260 KB", "1 MiB", "Peak, MiB"], rows)

    rows = []
    served = [passages_body(size, seed) for size in (8_000, 128_000, 1_040_000)]
    for max_bytes in (16384, 131072):
        event = EVENT | {"kind": "passages", "count": 20, "max_bytes": max_bytes}
        rows.append([max_bytes, *_each(rig, served, event)])
    show("CPU ms for passages", ["max_bytes", "8 KB", "128 KB", "1 MiB", "Peak, MiB"], rows)

    rig.provider.serve(web_body(hits_of(56_000, seed)))
    rows = []
    for tenants in (100, 10_000):
        names = [f"t{number}" for number in range(tenants)]
        rig.aws.secrets |= {f"websearch/{name}/BRAVE_SEARCH_KEY": f"key-{name}" for name in names}
        events = [EVENT | {"tenant": name} for name in names]
        with Started("functions/search", rig.environment) as instance:
            cpu_ms(instance, [EVENT])
            times = cpu_ms(instance, events), cpu_ms(instance, events[-1000:])
            rows.append([tenants, *times, instance.status("VmHWM") // 1024])
    show("CPU ms by tenants", ["Tenants", "First call", "Next call", "Peak, MiB"], rows)


def _each(rig, served, event):
    """The CPU ms for each body, and then the instance's peak memory."""
    figures = []
    with Started("functions/search", rig.environment) as instance:
        for body in served:
            rig.provider.serve(body)
            cpu_ms(instance, [event])
            figures.append(cpu_ms(instance, [event] * 5))
        return [*figures, instance.status("VmHWM") // 1024]
