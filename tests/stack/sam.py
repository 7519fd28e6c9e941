"""Runs the SAM CLI without letting it reach anything beyond loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.standins.aws import environment
from tests.support import ROOT

SAM = ROOT / "build/envs/sam/bin/sam"


def offline(home, endpoint="http://127.0.0.1:9"):
    """The environment for SAM and other tools, with `home` as SAM's own folder."""
    # A recent date here keeps SAM from looking for a newer version of itself.
    Path(home, "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    ours = ("AWS_", "WEBSEARCH_", "BRAVE_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "MAKE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    quiet = {"SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": str(home), "SAM_CLI_POLL_DELAY": "0.1"}
    return inherited | environment(endpoint) | quiet


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        sys.exit(subprocess.call([SAM, *sys.argv[1:]], cwd=ROOT, env=offline(home)))
