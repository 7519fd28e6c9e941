"""`make emulator`: an emulated AWS and stand-ins for the providers, for the tutorial."""

import shlex
import signal
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.stack.cloud import ministack
from tests.standins.aws import environment
from tests.standins.providers import STAND_INS
from tests.standins.standin import Plan
from tests.support import ROOT

KEY = "demo-key-for-the-stand-in"


@contextmanager
def stand_ins():
    """A stand-in for each provider but SearXNG, by its name. The only key they know is `KEY`."""
    with ExitStack() as servers:
        hosted = {name: kind for name, kind in STAND_INS.items() if name != "searxng"}
        started = {name: servers.enter_context(kind()) for name, kind in hosted.items()}
        for server in started.values():
            server.plans[KEY] = Plan()
        started["aws"].credentials = None
        yield started


def variables(cloud, providers):
    """What points a shell at the emulator and the stand-ins, and at nothing else."""
    for_sam = {name: value for name, value in cloud.environment.items() if "SAM_CLI" in name}
    parameters = [f"{name.title()}Url={server.url}" for name, server in providers.items()]
    return (environment(cloud.url) | for_sam) | {
        **{server.key_name: KEY for server in providers.values() if server.key_name},
        **{f"WEBSEARCH_{name.upper()}_URL": server.url for name, server in providers.items()},
        "WEBSEARCH_ALLOWED_NETWORKS": "127.0.0.1",
        "STAND_IN": " ".join([*parameters, "AllowedNetworks=127.0.0.1"]),
    }


def main():
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    with (
        tempfile.TemporaryDirectory() as folder,
        ministack(Path(folder)) as cloud,
        stand_ins() as providers,
    ):
        exported = variables(cloud, providers)
        exports = [f"export {name}={shlex.quote(value)}\n" for name, value in exported.items()]
        script = ROOT / "build/emulator.sh"
        script.write_text("".join(["unset AWS_PROFILE AWS_SESSION_TOKEN\n", *exports]))
        print("The emulator is running. In another terminal, run: . build/emulator.sh")
        print("Press Ctrl-C to stop it. Everything in it is then lost.", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
