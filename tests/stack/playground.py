"""`make emulator`: an emulated AWS and a stand-in for Brave, on which to follow the tutorial."""

import shlex
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.stack.cloud import ministack
from tests.standins.aws import environment
from tests.standins.brave import Brave, Plan
from tests.support import ROOT

KEY = "demo-key-for-the-stand-in"


def variables(cloud, brave):
    """What points a shell at the emulator and the stand-in, and at nothing else."""
    for_sam = {name: value for name, value in cloud.environment.items() if "SAM_CLI" in name}
    return (environment(cloud.url) | for_sam) | {
        "BRAVE_SEARCH_KEY": KEY,
        "WEBSEARCH_BRAVE_URL": brave.url,
        "WEBSEARCH_ALLOWED_NETWORKS": "127.0.0.1",
        "STAND_IN": f"BraveUrl={brave.url} AllowedNetworks=127.0.0.1",
    }


def main():
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    with (
        tempfile.TemporaryDirectory() as folder,
        ministack(Path(folder)) as cloud,
        Brave() as brave,
    ):
        brave.plans[KEY] = Plan()
        exports = [f"export {k}={shlex.quote(v)}\n" for k, v in variables(cloud, brave).items()]
        script = ROOT / "build/emulator.sh"
        script.write_text("".join(["unset AWS_PROFILE AWS_SESSION_TOKEN\n", *exports]))
        print("The emulator is running. In another terminal, run: . build/emulator.sh")
        print("Press Ctrl-C to stop it. Everything in it is then lost.", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
