"""Which URLs may be read, however they are spelt."""

import pytest

from websearch import InvalidRequest
from websearch._contract.reading import ReadRequest, check_allowed, parse_read
from websearch._contract.restrictions import Restrictions


def url_of(typed):
    return parse_read({"url": typed}, ReadRequest).url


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
        parse_read({"url": "example.org", **fields}, ReadRequest)
