import json

import pytest

from websearch import InvalidResponse, normalize, parse
from websearch.providers import Hit, Page


def hit(number=1, **fields):
    return Hit(**{"title": f"T{number}", "url": f"https://example.org/{number}"} | fields)


def answer(*hits, denied=(), corrected=None, query="q", **fields):
    page = Page(hits, html=("description",), corrected_query=corrected)
    return normalize(parse({"query": query, **fields}), page, "brave", denied).model_dump()


def test_the_shape_of_an_answer():
    url = "https://www.Example.org.:8443/t"
    found = Hit("<b>Tides</b> <i>", url, "High<br>water", "2026-10-01T08:30:00")
    assert answer(found) == {
        "ok": True,
        "query": "q",
        "kind": "web",
        "provider": "brave",
        "count": 1,
        "truncated": False,
        "results": [
            {
                "title": "Tides <i>",
                "url": url,
                "description": "High water",
                "page_date": "2026-10-01T08:30:00Z",
                "source": "www.example.org",
            }
        ],
    }


@pytest.mark.parametrize(
    "url",
    [
        *(
            "javascript:alert(1)",
            "ftp://a.org/",
            "//a.org",
            "https://",
            "https:///a.org",
            "http://.",
        ),
        *("https://u:p@a.org/", "https://@a.org", "https://a.org\\@b.org/", "https://a.org/\\x"),
        *("https://a b.org", "https://a.org/a\nb", "https://a.org/\x00", "/relative"),
        *("https://a.org/\ud800", "httpſ://a.org"),
        *("https://a.org:99999/", "https://[::1/", f"https://{'a.' * 127}org", None, 5, ["x"]),
    ],
    ids=lambda url: ascii(url)[:30],
)
def test_an_unusable_url_drops_only_its_result(url):
    reply = answer(hit(1), hit(2, url=url), hit(3))
    assert [result["title"] for result in reply["results"]] == ["T1", "T3"]
    assert not reply["truncated"]
    with pytest.raises(InvalidResponse, match="usable URL"):
        answer(hit(1, url=url), hit(2, url=url))


def test_finding_nothing_or_nothing_that_is_wanted_is_no_error():
    assert answer()["count"] == 0
    assert answer(hit(1, url="/relative"), hit(2), exclude_domains="example.org")["count"] == 0


@pytest.mark.parametrize(
    ("path", "returned"),
    [
        ("a  b.pdf", "a%20%20b.pdf"),
        ("é\xa0b\n", "é%C2%A0b"),
        ("a\u200db\u202e", "a%E2%80%8Db%E2%80%AE"),
        ("می\u200cرود", "می\u200cرود"),
        ("?a=1&amp;b=&lt;", "?a=1&amp;b=&lt;"),
    ],
)
def test_a_results_url_names_the_page_that_the_provider_named(path, returned):
    (result,) = answer(hit(url=f"https://a.org/{path}"))["results"]
    assert result["url"] == f"https://a.org/{returned}"


def test_a_data_uri_takes_no_room_in_any_text():
    text = f"data:image/png;base64,{'A' * 150_000} High water"
    found = hit(title=text, description=text, passages=[text])
    reply = answer(found, kind="passages")
    (result,) = reply["results"]
    assert result["title"] == result["description"] == "High water"
    assert result["passages"] == [" High water"]
    assert not reply["truncated"]


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("HTTP://Bücher.de/é", "xn--bcher-kva.de"),
        ("https://%61.org/@me?to=a@b", "a.org"),
        (f"http://{'a.' * 125}org", f"{'a.' * 125}org"),
        ("http://[2001:DB8::1]:81/", "2001:db8::1"),
    ],
)
def test_the_source_is_the_host_that_a_browser_would_dial(url, source):
    (result,) = answer(hit(url=url))["results"]
    assert result["url"] == url
    assert result["source"] == source


@pytest.mark.parametrize("title", [None, "", " \u200b", "<b></b>", 7, float("nan")])
def test_a_hit_with_no_title_has_its_url_for_one(title):
    url = "https://a.org/?a&amp;b"
    assert answer(hit(title=title, url=url))["results"][0]["title"] == url


def test_only_strings_are_copied():
    odd = hit(description={"a": 1}, age=float("nan"), page_date=5, extra_snippets=[1, "a", " "])
    assert answer(odd, extra_snippets=True, corrected=5)["results"][0] == {
        "title": "T1",
        "url": "https://example.org/1",
        "description": "",
        "page_date": None,
        "source": "example.org",
        "extra_snippets": ["a"],
    }


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("2026-10-01", "2026-10-01T00:00:00Z"),
        ("2026-10-01T01:30:00.25+02:00", "2026-09-30T23:30:00Z"),
        ("2026-10-01 08:30:00Z", "2026-10-01T08:30:00Z"),
        ("0001-01-01T00:00:00+05:00", None),
        ("yesterday", None),
    ],
)
def test_dates_come_out_in_utc(given, expected):
    assert answer(hit(page_date=given))["results"][0]["page_date"] == expected


def test_dropped_hits_do_not_count_and_a_full_page_is_not_truncated():
    reply = answer(hit(1, url=""), hit(2), hit(3), hit(4, title="x" * 5000), count=2)
    assert [result["title"] for result in reply["results"]] == ["T2", "T3"]
    assert not reply["truncated"]


def test_an_absent_field_is_none_in_python():
    request = parse({"query": "q", "extra_snippets": True})
    (result,) = normalize(request, Page([hit(extra_snippets=[])]), "brave").results
    assert result.age is None
    assert result.extra_snippets is None


def test_optional_keys_appear_only_with_something_to_say():
    found = hit(age="2 days ago", extra_snippets=["<em>a</em> <int>"])
    assert "extra_snippets" not in answer(found)["results"][0]
    assert "corrected_query" not in answer(found, corrected="q")
    reply = answer(found, extra_snippets=True, corrected="queue\ud800")
    assert reply["corrected_query"] == "queue"
    assert reply["results"][0]["age"] == "2 days ago"
    assert reply["results"][0]["extra_snippets"] == ["a <int>"]


HOSTS = ["a.com", "docs.a.com", "A.com.", "nota.com", "a.com.evil.test", "bücher.de", "x.gov"]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"include_domains": "a.com"}, HOSTS[:3]),
        ({"exclude_domains": "a.com"}, HOSTS[3:]),
        ({"include_domains": "a.com", "exclude_domains": "docs.a.com"}, ["a.com", "A.com."]),
        ({"include_domains": "xn--bcher-kva.de,.gov"}, HOSTS[5:]),
        ({"include_domains": "a.com", "denied": {"a.com"}}, []),
    ],
)
def test_domain_filters(filters, kept):
    hits = [Hit(host, f"https://{host}/") for host in HOSTS]
    assert [result["title"] for result in answer(*hits, **filters)["results"]] == kept


@pytest.mark.parametrize(("name", "limit"), [("title", 1024), ("description", 4096), ("age", 1024)])
def test_long_text_is_cut_on_a_character_boundary(name, limit):
    assert not answer(hit(**{name: "é" * (limit // 2)}))["truncated"]
    reply = answer(hit(**{name: "a" + "é" * (limit // 2)}))
    assert reply["results"][0][name] == "a" + "é" * (limit // 2 - 1)
    assert reply["truncated"]


def test_a_long_snippet_is_cut():
    reply = answer(hit(extra_snippets=["x" * 4097]), extra_snippets=True)
    assert reply["results"][0]["extra_snippets"] == ["x" * 4096]
    assert reply["truncated"] is True


def test_markup_that_cleans_away_is_no_cut_unless_there_is_too_much_to_read():
    assert not answer(hit(description="<b>" * 10_922 + "ab"))["truncated"]
    reply = answer(hit(description="<b>" * 10_922 + "abc"))
    assert reply["results"][0]["description"] == "ab"
    assert reply["truncated"] is True


def test_only_ten_snippets_are_read():
    reply = answer(hit(extra_snippets=["a"] * 11), extra_snippets=True)
    assert reply["results"][0]["extra_snippets"] == ["a"] * 10
    assert reply["truncated"] is True


def test_a_long_url_drops_its_result():
    url = "https://a.org/".ljust(2048, "x")
    assert answer(hit(url=url))["count"] == 1
    assert answer(hit(url=url[:-1] + '"'))["count"] == 0  # 2049 bytes in JSON
    reply = answer(hit(1, url=url + "x"), hit(2))
    assert [r["title"] for r in reply["results"]] == ["T2"]
    assert reply["truncated"] is True


def test_passages_keep_their_layout_and_lose_only_what_is_hidden():
    code = "  fn f() -> Box<dyn Error> {\r\n\tlet a = b &amp; c;\u200b\x1b\r}\n"
    table = json.dumps({"table": ["x" * 5000]})
    reply = answer(hit(passages=[code, " \n", 7, table]), kind="passages")
    assert reply["results"][0]["passages"] == [
        "  fn f() -> Box<dyn Error> {\n\tlet a = b &amp; c;\n}\n",
        table,
    ]
    assert not reply["truncated"]


def test_top_stories_are_filtered_cleaned_and_no_more_than_five():
    stories = [hit(url="https://denied.org/"), *(hit(n, title="<b>T</b> <i>") for n in range(7))]
    page = Page([hit()], news=stories)
    request = parse({"query": "q", "with_news": True, "exclude_domains": "denied.org"})
    assert [story.title for story in normalize(request, page, "brave").news] == ["T <i>"] * 5
    assert normalize(parse({"query": "q"}), page, "brave").news is None
