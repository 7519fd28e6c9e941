"""Descriptions that are made from Markdown."""

from string import punctuation

import pytest

from websearch import normalize, parse
from websearch.providers import Page
from websearch.providers.excerpts import quoting


def description(markdown):
    request = parse({"query": "q"})
    hit = quoting(request, {"url": "https://a.org/"}, [markdown], None)
    return normalize(request, Page([hit]), "exa").results[0].description


@pytest.mark.parametrize("mark", punctuation)
def test_an_escaped_mark_is_the_mark(mark):
    assert description(f"a\\{mark}b \\{mark}") == f"a{mark}b {mark}"


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        (r"\*not emphasis\* \[no\]\(link\) \`no code\`", "*not emphasis* [no](link) `no code`"),
        ("\\# 1\\. One\\\n\\- two", "# 1. One - two"),
        (r"**\_\_init\_\_** in [my\_app](https://a.org/a\_\(b)", "__init__ in my_app"),
        (r"C:\\Users\\me\\my\_file", r"C:\Users\me\my_file"),
        (r"Match `\d+\.\*` or ``a`\_`` in my\_app", r"Match \d+\.\* or a`\_ in my_app"),
        ("```sh\n# find\ngrep 'a\\.b' *x*\n```\nmy\\_app", r"# find grep 'a\.b' *x* my_app"),
        (r"Open `C:\` or **C:\dir\_a**", r"Open C:\ or C:\dir\_a"),
    ],
)
def test_escapes_go_and_code_stays(markdown, text):
    assert description(markdown) == text


@pytest.mark.parametrize(
    "path",
    [
        *(r"C:\Users\me\.ssh", r"C:\_temp\*.txt", r"C:\$Recycle.Bin", r"\\server\share\_a"),
        *(r"C:\Program Files (x86)\_app", r"%APPDATA%\.config", r"..\..\_build", r"src\lib\_a"),
    ],
)
def test_a_windows_path_keeps_its_backslashes(path):
    assert description(rf"Open {path} in my\_app") == f"Open {path} in my_app"


def test_an_image_does_not_crowd_out_the_description():
    assert description(f"![a](data:image/png;base64,{'A' * 150_000}) High water") == "High water"


def test_a_files_bytes_are_no_description():
    assert description("%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>") == ""
