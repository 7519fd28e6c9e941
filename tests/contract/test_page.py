"""Which URLs may be read, however they are spelt."""

import pytest

from websearch import InvalidRequest
from websearch._contract.reading import ReadRequest, check_allowed, final_url
from websearch._contract.request import parse
from websearch._contract.restrictions import Restrictions


def url_of(typed):
    return parse({"url": typed}, ReadRequest).url


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("HTTPS://Example.ORG", "https://example.org/"),
        (" example.org/a b\n", "https://example.org/a%20b"),
        ("example.org:8443/a", "https://example.org:8443/a"),
        ("//example.org/?next=http://x", "https://example.org/?next=http://x"),
        ("http://bücher.de/é#top", "http://xn--bcher-kva.de/%C3%A9#top"),
        ("https://пример.рф/", "https://xn--e1afmkfd.xn--p1ai/"),
        ("https://exam\u200bple.org/@me", "https://example.org/@me"),
    ],
)
def test_a_url_is_taken_as_people_type_it(typed, sent):
    assert url_of(typed) == url_of(sent) == sent


@pytest.mark.parametrize("path", ["a", "T_(sea)", "students'", "a*", "etc.", "?ids[]"])
@pytest.mark.parametrize(
    "wrapping",
    [
        *("{}", "`{}`", "```\n{}\n```", '"{}"', "'{}'", "“{}”", "\u2018{}\u2019", "«{}»", "<{}>"),
        *("({})", "**{}**", ' "<{}>" ', "`{}`.", "\ufeff{}\xa0", "[Tides [1]]({})", "[a](<{}>)"),
        *('[Tides]({} "The title")', "[https://other.example/]({}).", "`[a]({})`"),
    ],
)
def test_a_url_is_taken_as_models_wrap_it_and_keeps_its_own_end(wrapping, path):
    url = f"https://example.org/{path}"
    assert url_of(wrapping.format(url)) == url


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("a  b.pdf", "a%20%20b.pdf"),
        ("a\xa0b\u3000c", "a%C2%A0b%E3%80%80c"),
        ("a\u200db\u200bc\xad1\u200c", "a%E2%80%8Db%E2%80%8Bc%C2%AD1%E2%80%8C"),
        ("?a=1&amp;b=2&copy;", "?a=1&amp;b=2&copy;"),
        ('"a"', "%22a%22"),
        ("<b>a</b>", "%3Cb%3Ea%3C/b%3E"),
    ],
)
def test_a_url_is_never_cleaned_as_prose(path, sent):
    typed, expected = f"https://docs.example/{path}", f"https://docs.example/{sent}"
    assert url_of(typed) == expected
    assert final_url(typed, "https://docs.example/", Restrictions.parse()) == expected


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("`https://me:pw@example.org/`", "no user name or password"),
        ("<http://203.0.113.7/>", "not an IP address or a private name"),
        ("http://db.internal/", "not an IP address or a private name"),
        ("https://example.org/a\\b", "no backslash"),
        ("https://example.org/" + "a" * 2048, "at most 2048 characters"),
        ("`https://example.org/", "nothing before or after it"),
        ("see https://example.org/", "nothing before or after it"),
        ("`https://a.org/1`, `https://a.org/2`", "nothing before or after it"),
        ("[a](https://a.org/1) [b](https://a.org/2)", "nothing before or after it"),
        (7, "as text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_gives_its_own_cause(typed, words):
    with pytest.raises(InvalidRequest, match=words) as refusal:
        url_of(typed)
    assert refusal.value.field == "url"
    assert ("password" in refusal.value.message) == ("password" in words)


@pytest.mark.parametrize(
    "typed",
    [
        *(None, "", 7, ["https://example.org"], "two words", "https://", "https://a..org/"),
        *("ftp://example.org/", "file:///notes", "javascript:alert(1)", "mailto:a@example.org"),
        *("https://me:pw@example.org/", "https://example.org@example.com/"),
        *("https://example.org\\@example.com/", "https:///example.org", "https://a.org:99999/"),
        *("http://localhost/", "http://a.LOCALHOST./", "http://wiki/", "http://db.internal/"),
        *("http://127.0.0.1/", "http://127.1/", "http://2130706433/", "http://0x7f.0.0.1/"),
        *("http://[::1]/", "http://[::ffff:10.0.0.1]/", "http://203.0.113.7./"),
        "http://\uff11\uff10\u3002\uff10\u3002\uff10\u3002\uff11/",
        "https://example.org/" + "é" * 400,
    ],
)
def test_anything_but_a_public_named_site_is_refused(typed):
    with pytest.raises(InvalidRequest, match=r"^url must be a public http or https URL"):
        url_of(typed)


@pytest.mark.parametrize(
    "typed",
    [
        "https://BÜCHER.de/",
        "https://xn--bcher-kva.de./",
        "https://bu\u0308cher\u3002de/",
        "http://shop.bücher.de:8080/",
        "https://b%C3%BCcher.de/",
        "https://bücher.de?.example.org",
        "https://bücher.de#@example.org",
    ],
)
def test_every_spelling_of_a_site_is_that_site(typed):
    url = url_of(typed)
    check_allowed(url, Restrictions.parse(include_domains="bücher.de"))
    for restrictions in ({"exclude_domains": "bücher.de"}, {"include_domains": "example.org"}):
        with pytest.raises(InvalidRequest):
            check_allowed(url, Restrictions.parse(**restrictions))


@pytest.mark.parametrize("typed", ["example.org.example.com", "badexample.org"])
def test_a_look_alike_is_not_within_an_included_site(typed):
    with pytest.raises(InvalidRequest, match=r"within example\.org"):
        check_allowed(url_of(typed), Restrictions.parse(include_domains="example.org"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"start": -1}, "start must be"),
        ({"max_bytes": 10}, "max_bytes must be"),
        ({"next_start": 5}, "Did you mean start"),
        ({"urls": []}, "Did you mean url"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(InvalidRequest, match=message):
        parse({"url": "example.org", **fields}, ReadRequest)
