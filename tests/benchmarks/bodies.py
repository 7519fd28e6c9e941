"""Providers' answers of any size, made from a seed so that nothing is tuned to them."""

import json
import random
from base64 import b64encode

from tests.standins.brave import context, web
from tests.standins.corpus import corpus


def hits_of(size, seed=0):
    """About `size` bytes of hits, with the bulk of Brave's and the fields of both providers."""
    chance = random.Random(seed)
    documents = list(corpus().search("the"))
    hits, total = [], 0
    while total < size - 2600 or not hits:
        document = chance.choice(documents)
        hit = {
            "title": f"{document.title} – Docs",
            "url": document.url,
            "description": document.html,
            "content": document.html,
            "page_age": document.published.isoformat(),
            "age": "3 days ago",
            "extra_snippets": document.sentences[:5],
        }
        for name in ("profile", "meta_url", "thumbnail"):
            image = f"https://img.example/{b64encode(chance.randbytes(150)).decode()}"
            hit[name] = {"name": document.host, "src": image, "path": "› docs", "logo": False}
        hits.append(hit)
        total += len(json.dumps(hit))
    return hits


def web_body(hits):
    return _encoded(web(*hits, more_results_available=True))


def flat_body(hits):
    """The shape of Brave's news, and of SearXNG."""
    return _encoded({"results": hits})


def web_with_news_body(hits):
    half = (len(hits) + 1) // 2
    return _encoded(web(*hits[:half]) | {"news": {"results": hits[half:]}})


def passages_body(size, seed=0):
    """About `size` bytes of prose on up to 20 pages, in passages of about 1 KB."""
    chance = random.Random(seed)
    documents = list(corpus().search("the"))
    pages = [
        {"url": document.url, "title": document.title, "snippets": []}
        for document in chance.sample(documents, min(20, size // 2000))
    ]
    total = 0
    while total < size - 4000:
        passage = "\n\n".join(". ".join(chance.choice(documents).sentences) for _ in range(3))
        chance.choice(pages)["snippets"].append(passage)
        total += len(_encoded(passage)) + 2
    return _encoded(context(*pages))


def excerpts_body(size, seed, field):
    """The shape of Tavily, Exa and Perplexity, which differ in the field for a page's text."""
    gap = " [...] " if field == "content" else "\n...\n"
    results = []
    for page in json.loads(passages_body(size, seed))["grounding"]["generic"]:
        text = gap.join(f"## Part\n\n**{page['title']}** {part}" for part in page["snippets"])
        text = text[: (size - 4000) // min(20, size // 2000)]
        results.append({"url": page["url"], "title": page["title"], field: text})
        if field == "highlights":
            results[-1][field] = [text]
    return _encoded({"results": results})


def serper_body(hits):
    names = {"url": "link", "content": "snippet"}
    return _encoded(
        {"organic": [{names.get(k, k): v for k, v in h.items()} for h in hits[:-2] or hits]}
    )


def page_body(size, seed):
    """One page of prose, as Tavily extracts it."""
    pages = json.loads(passages_body(size, seed))["grounding"]["generic"]
    text = "\n\n".join(part for page in pages for part in page["snippets"])
    return _encoded({"results": [{"raw_content": text}]})


def _encoded(body):
    return json.dumps(body, ensure_ascii=False).encode()
