"""The memory and the time that one instance takes for batches of twenty pages near the size cap."""

import json
import random

from tests.benchmarks import pages
from tests.benchmarks.rig import Started, show
from tests.standins.events import with_jwt
from websearch._store import profiles

BATCHES = 10
URLS = [f"https://example.org/{number}" for number in range(20)]


def run(rig, seed):
    chance = random.Random(seed)
    sorts = pages.paragraphs(chance)
    # One emoji makes Python keep every character of a page in four bytes.
    sorts["prose with emoji"] = [f"{paragraph} \U0001f30a" for paragraph in sorts["prose"]]
    sorts["quotes and emoji"] = ['"' * 200 + "\U0001f30a"]
    rig.dynamodb.put(profiles.to_item(profiles.item_key("reader"), profiles.Profile(reading=True)))
    event = json.dumps(with_jwt("reader", path="/tavily/extract", body={"urls": URLS})).encode()
    rig.aws.secrets["websearch/reader/TAVILY_API_KEY"] = "key-of-reader"

    rows = []
    for name, parts in sorts.items():
        text = pages.page_of(parts, chance, pages.CAP, lambda part: len(_json(part)))
        rig.provider.serve(_json({"results": [{"raw_content": text}]}))
        with Started("functions/api", rig.environment | {"WEBSEARCH_PROVIDER": "tavily"}) as api:
            before = api.cpu_seconds()
            for _ in range(BATCHES):
                reply = api.invoke_raw(event)
                if failed := json.loads(json.loads(reply)["body"])["failed_results"]:
                    raise SystemExit(f"A page failed: {failed[0]}")
            cpu_ms = (api.cpu_seconds() - before) * 1000 / BATCHES
            rows.append([name, api.status("VmHWM") / 1024, len(reply) / 2**20, cpu_ms])
    header = ["Pages", "Peak MiB", "MiB of the reply", "ms of CPU"]
    show(f"{BATCHES} batches of 20 pages of 1 MiB, on one instance", header, rows)


def _json(value):
    return json.dumps(value, ensure_ascii=False).encode()
