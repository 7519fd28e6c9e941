"""The CPU time that it takes to clean, screen and fit a page, as its size and its script vary.

It runs in this process, from the provider's decoded reply to the answer's JSON.
"""

import inspect
import json
import random
import statistics
import time
import typing

from tests.standins.corpus import corpus
from websearch import PageText, Settings
from websearch._contract.answer import to_json
from websearch._contract.reading import ReadRequest
from websearch._contract.request import parse
from websearch._results.pieces import piece_of, whole_text
from websearch.providers import load_provider

CAP = 1_040_000  # With the rest of the reply, this is just within the default MaxResponseBytes.
RUNS = 15


def paragraphs(chance):
    """Paragraphs of each sort. Persian has a joiner in every fifth word, and each is judged."""

    def written_in(first, last, between, joiner=""):
        def word():
            letters = "".join(chr(chance.randint(first, last)) for _ in range(chance.randint(2, 7)))
            return letters + joiner + chr(first) if joiner and chance.random() < 0.2 else letters

        return [between.join(word() for _ in range(60)) for _ in range(200)]

    return {
        "prose": [". ".join(document.sentences) for document in corpus().search("the")],
        "code": inspect.getsource(typing).split("\n\n"),
        "Chinese": written_in(0x4E00, 0x9FFF, "\u3002"),
        "Russian": written_in(0x430, 0x44F, " "),
        "Persian": written_in(0x627, 0x63A, " ", "\u200c"),
    }


def page_of(parts, chance, size, measure):
    chosen, total = [], 0
    while total + (needed := measure((part := chance.choice(parts)) + "\n\n")) <= size:
        chosen.append(part)
        total += needed
    return "\n\n".join(chosen)


def milliseconds(text, max_bytes):
    settings = Settings()
    provider = load_provider("tavily", settings)
    request = parse({"url": "example.org", "max_bytes": max_bytes}, ReadRequest)
    body = json.dumps({"results": [{"raw_content": text}]}, ensure_ascii=False).encode()
    times = []
    for _ in range(RUNS):
        started = time.process_time()
        whole = whole_text(provider.read_page(body))
        fields = {"url": request.url, "title": "", "provider": "tavily", "truncated": False}
        page = piece_of(request, PageText(text=whole, **fields))
        to_json(page.model_dump())
        times.append(time.process_time() - started)
    return statistics.median(times) * 1000


def run(seed):
    chance = random.Random(seed)
    print("\nReading a page: median ms of CPU, fitted to 32 KiB / to 128 KiB")
    print(f"{'':10}{'130,000 characters':>20}{'1 MiB':>20}")
    for name, parts in paragraphs(chance).items():
        pages = (
            page_of(parts, chance, 130_000, len),
            page_of(parts, chance, CAP, lambda text: len(to_json(text).encode())),
        )
        cells = (
            f"{milliseconds(page, 32768):.1f} / {milliseconds(page, 131072):.1f}" for page in pages
        )
        print(f"{name:10}" + "".join(f"{cell:>20}" for cell in cells))
