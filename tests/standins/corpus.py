"""A small web to search: the interpreter's own language reference, spread over invented sites."""

import difflib
import html
import re
import sqlite3
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from pydoc_data.topics import topics
from typing import NamedTuple
from urllib.parse import urlsplit

HOSTS = ("docs.example.org", "www.example.com", "blog.example.com", "wiki.example.net")
SMALL_SITE = "tiny.example"  # holds one page in twenty
STARTED = datetime.now(UTC).replace(microsecond=0, tzinfo=None)  # so that a page keeps its date


class Document(NamedTuple):
    title: str
    url: str
    host: str
    html: str
    sentences: list
    published: datetime


class Corpus:
    def __init__(self):
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE pages USING fts5(title, body, path UNINDEXED)")
        self._db.execute("CREATE VIRTUAL TABLE words USING fts5vocab(pages, row)")
        seen = set()
        for name, text in sorted(topics.items()):
            heading = text.strip().splitlines()[0]
            prose = [p for p in text.split("\n\n") if len(p) > 200 and p[0].isalpha()]
            for number, paragraph in enumerate(prose, 1):
                if (body := " ".join(paragraph.split())) not in seen:
                    seen.add(body)
                    row = f"{heading}, part {number}", body, f"/{name}/{number}"
                    self._db.execute("INSERT INTO pages VALUES (?, ?, ?)", row)
        self._words = {word for (word,) in self._db.execute("SELECT term FROM words")}

    def corrected(self, query):
        def nearest(match):
            word = match[0].lower()
            close = word not in self._words and difflib.get_close_matches(
                word, self._words, 1, 0.85
            )
            return close[0] if close else match[0]

        return re.sub(r"[A-Za-z]{5,}", nearest, query)

    def page(self, url):
        """The title and the text of the page that a search gave this URL, or None."""
        parts = urlsplit(url)
        if parts.hostname not in (*HOSTS, SMALL_SITE):
            return None
        with self._lock:
            query = "SELECT title, body FROM pages WHERE path = ?"
            return self._db.execute(query, (parts.path,)).fetchone()

    def search(self, query):
        terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        with self._lock:
            rows = self._db.execute(
                "SELECT rowid, title, body, path, snippet(pages, 1, char(2), char(3), ' ...', 40)"
                " FROM pages WHERE pages MATCH ? ORDER BY rank",
                (terms or '""',),
            ).fetchall()
        for number, title, body, path, snippet in rows:
            host = SMALL_SITE if number % 20 == 0 else HOSTS[number % len(HOSTS)]
            marked = html.escape(snippet).replace("\2", "<strong>").replace("\3", "</strong>")
            published = STARTED - timedelta(hours=(number * 37 % 120) ** 2)
            yield Document(
                title, f"https://{host}{path}", host, marked, body.split(". "), published
            )


corpus = cache(Corpus)
