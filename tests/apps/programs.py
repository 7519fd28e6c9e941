"""Where `make test-apps` installs the applications, and the surroundings that they run in."""

import os

from tests.interop.programs import QUIET
from tests.support import ROOT

HERE = ROOT / "tests/apps"
OPEN_WEBUI = ROOT / "build/apps/open-webui"
LIBRECHAT = ROOT / "build/apps/librechat"
NOWHERE = "http://127.0.0.1:9"


def environment(home, **settings):
    """Only these settings, with a dead proxy for any library that finds an address of its own."""
    proxies = {"HTTP_PROXY": NOWHERE, "HTTPS_PROXY": NOWHERE, "NO_PROXY": "127.0.0.1"}
    aws = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    return {"PATH": os.environ["PATH"], "HOME": str(home)} | QUIET | proxies | aws | settings
