"""Values and small helpers that many tests share."""

import re
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAST_RELEASE = "db8398a"  # 0.3.0
KEY = "BSAcanary0123456789abcdefKEY"
OTHER_KEY = "BSAother9876543210fedcbaKEY"  # well formed, and unknown to the stand-ins
SECRET = "websearch/acme/BRAVE_SEARCH_KEY"
QUERY = "class attribute"
EVENT = {"tenant": "acme", "query": QUERY}


def outcome(reply):
    """`ok`, or the code without its prefix."""
    return "ok" if reply["ok"] else reply["error"]["code"].removeprefix("txco_web_")


def stored_key(secrets, name=SECRET):
    return secrets.get_secret_value(SecretId=name)["SecretString"]


def eventually(check):
    return any(check() or time.sleep(0.05) for _ in range(100))


def samples(page, language, commit=None):
    """The fenced blocks of one language in a page of the docs, as it is or as it was."""
    if commit:
        command = ["git", "show", f"{commit}:{page}"]
        text = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    else:
        text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


class Clock:
    def __init__(self, now=1_800_000_000.0):  # 2027-01-15T08:00:00Z
        self.now = now

    def __call__(self):
        return self.now
