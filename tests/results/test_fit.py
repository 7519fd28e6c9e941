"""Fitting an answer to max_bytes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from websearch import normalize, parse
from websearch._results.fit import size as json_size
from websearch.providers import Hit, Page

SENTENCE = "The tide turns at noon. "


def hit(number=1, **fields):
    return Hit(**{"title": f"T{number}", "url": f"https://example.org/{number}"} | fields)


def answer(*hits, news=(), corrected=None, query="q", **fields):
    page = Page(hits, corrected_query=corrected, news=news)
    return normalize(parse({"query": query, "count": 20, **fields}), page, "brave").model_dump()


def size(reply):
    return len(json.dumps(reply, ensure_ascii=False).encode())


def column(reply, name):
    return [result.get(name) for result in reply["results"]]


def test_an_answer_that_fits_to_the_byte_is_left_whole():
    hits = [hit(n, description='語"' * 200) for n in range(10)]
    whole = answer(*hits)
    assert answer(*hits, max_bytes=size(whole)) == whole


def test_one_byte_too_many_is_a_real_cut():
    only = hit(description="d" * 4000)
    reply = answer(only, max_bytes=size(answer(only)) - 1)
    assert column(reply, "description") == ["d" * 3999]
    assert reply["truncated"]


def test_the_last_snippet_of_each_result_goes_in_turn_before_any_description():
    snippets = [letter * 400 for letter in "abcde"]
    hits = [hit(n, description="d" * 200, extra_snippets=snippets) for n in range(3)]
    reply = answer(*hits, extra_snippets=True, max_bytes=4096)
    assert column(reply, "extra_snippets") == [snippets[:3], snippets[:2], snippets[:2]]
    assert column(reply, "description") == ["d" * 200] * 3


def test_descriptions_are_shortened_evenly_before_any_result_goes():
    hits = [hit(0, description="short"), *(hit(n, description="d" * 100 * n) for n in range(5, 14))]
    reply = answer(*hits, max_bytes=4096)
    short, *long = column(reply, "description")
    assert reply["count"] == 10
    assert "omitted" not in reply
    assert short == "short"
    assert max(map(len, long)) - min(map(len, long)) <= 1
    assert size(reply) > 4090


def test_results_that_still_do_not_fit_are_counted():
    reply = answer(*(hit(n, title=f"{n} ".ljust(300, "t")) for n in range(20)), max_bytes=4096)
    assert [title.split()[0] for title in column(reply, "title")] == list("012345678")
    assert reply["count"] == 9
    assert reply["omitted"] == 11


def test_top_stories_give_way_before_web_results_do():
    hits = [hit(n, description="d" * 200) for n in range(10)]
    reply = answer(*hits, news=hits, with_news=True, max_bytes=4096)
    assert column(reply, "description") == ["d" * 200] * 10
    assert [story["title"] for story in reply["news"]] == ["T0", "T1"]


def test_one_long_page_cannot_crowd_out_the_others():
    pages = [hit(n, passages=[SENTENCE * times]) for n, times in enumerate((2000, 5, 400))]
    reply = answer(*pages, kind="passages", max_bytes=8192)
    (first,), (short,), (last,) = column(reply, "passages")
    assert short == SENTENCE * 5
    assert abs(len(first) - len(last)) <= 2 * len(SENTENCE)
    assert first.endswith("at noon.")
    assert size(reply) > 8192 - 2 * len(SENTENCE)


@pytest.mark.parametrize("count", [3, 10, 20])
@pytest.mark.parametrize("title", ["Tides", "t" * 200])
@pytest.mark.parametrize("passage", [SENTENCE * 90, ("word " * 60 + "end. ") * 9], ids=len)
def test_a_small_answer_to_a_passages_search_keeps_passages(count, title, passage):
    pages = [hit(n, title=title, description="d" * 1500, passages=[passage]) for n in range(count)]
    reply = answer(*pages, kind="passages", max_bytes=4096)
    passages = [kept for kept in column(reply, "passages") if kept]
    assert size(reply) <= 4096
    assert reply["results"][0]["passages"]
    assert size(passages) > max(700, size(column(reply, "description")))


def test_descriptions_stay_whole_where_passages_have_room():
    pages = [hit(n, description="d" * 200, passages=[SENTENCE * 900]) for n in range(5)]
    reply = answer(*pages, kind="passages", max_bytes=16384)
    assert column(reply, "description") == ["d" * 200] * 5


def test_nothing_gives_way_to_tables_that_cannot_fit():
    table = json.dumps({"rows": ["A row. "] * 900})
    pages = [hit(n, title="t" * 150, description="d" * 50, passages=[table]) for n in range(12)]
    reply = answer(*pages, kind="passages", max_bytes=4096)
    assert column(reply, "description") == ["d" * 50] * 12


def test_code_is_cut_at_the_end_of_a_line():
    code = "    total += price(item)\n" * 400
    ((kept,),) = column(answer(hit(passages=[code]), kind="passages", max_bytes=4096), "passages")
    assert code.startswith(kept + "\n")


def test_a_passage_that_is_json_is_kept_whole_or_left_out():
    large, small = (json.dumps({"rows": ["A row. "] * rows}) for rows in (1000, 3))
    reply = answer(hit(passages=[large, small, "Prose."]), kind="passages", max_bytes=4096)
    assert column(reply, "passages") == [[small, "Prose."]]
    assert reply["truncated"]


def test_a_page_that_is_one_endless_line_still_says_something():
    ((kept,),) = column(
        answer(hit(passages=["語" * 9000]), kind="passages", max_bytes=4096), "passages"
    )
    assert len(kept) > 1000


def test_the_largest_of_everything_still_leaves_one_result():
    url = f"https://{'a' * 60}.{'b.' * 90}org/".ljust(2048, "x")
    big = Hit("😀" * 300, url, "😀" * 2000, "2026-01-01", "😀" * 300, ["😀" * 2000])
    reply = answer(big, big, query="😀" * 500, corrected="😁" * 2000, max_bytes=4096)
    assert size(reply) <= 4096
    assert column(reply, "url") == [url]
    assert column(reply, "title") == ["😀" * 32]


texts = st.builds(
    str.__mul__, st.sampled_from(['a"\\', "語", SENTENCE, "x\n"]), st.integers(1, 700)
)
hits = st.builds(
    hit,
    title=texts,
    description=texts,
    extra_snippets=st.lists(texts, max_size=3),
    passages=st.lists(texts, max_size=3),
)
options = st.sampled_from([{"kind": "passages"}, {"with_news": True, "extra_snippets": True}])


@settings(max_examples=200)
@given(st.lists(hits, min_size=1, max_size=12), options, st.integers(4096, 30000))
def test_every_result_is_either_present_or_counted_and_the_answer_fits(found, options, max_bytes):
    reply = answer(*found, news=found, max_bytes=max_bytes, **options)
    assert size(reply) <= max_bytes
    assert reply["count"] + reply.get("omitted", 0) == len(found)
    if "omitted" in reply:
        assert not any(column(reply, "extra_snippets"))


def test_a_heading_before_an_endless_line_does_not_waste_the_room():
    reply = answer(hit(passages=["# Title\n" + "word " * 9000]), kind="passages", max_bytes=8192)
    assert size(reply) > 8000


def test_the_share_of_a_table_that_cannot_fit_goes_to_the_prose():
    table = json.dumps({"rows": ["A row. "] * 9000})
    pages = [hit(1, passages=[SENTENCE * 900]), hit(2, passages=[table]), hit(3, passages=[table])]
    assert size(answer(*pages, kind="passages", max_bytes=8192)) > 8000


def test_the_room_of_a_dropped_result_goes_back_to_the_descriptions():
    hits = [hit(n, description="d" * 200) for n in range(9)]
    huge = hit(title="t" * 1000, url="https://a.org/".ljust(2040, "x"))
    reply = answer(*hits, huge, max_bytes=4096)
    assert reply["omitted"] == 1
    assert column(reply, "description") == ["d" * 200] * 9


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(JSON)
def test_a_size_is_that_of_the_json_that_the_caller_receives(value):
    assert json_size(value) == len(json.dumps(value, ensure_ascii=False).encode())
