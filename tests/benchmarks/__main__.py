"""`make bench`: the built layer under AWS's runtime client. Linux only."""

import argparse
import random
from pathlib import Path

from tests.benchmarks import batches, bodies, compare, fairness, interfaces, pages, scale, sharing
from tests.benchmarks.rig import Rig

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "only",
    nargs="?",
    choices=[
        "compare",
        "interfaces",
        "protocols",
        "scale",
        "pages",
        "batches",
        "fail-over",
        "pacing",
        "fairness",
    ],
)
parser.add_argument("--peer", type=Path, help="a folder whose app.py has a handler to compare")
parser.add_argument("--body", type=Path, help="a saved web answer to serve in the comparison")
arguments = parser.parse_args()
seed = random.randrange(10**6)  # The inputs are new on every run, so that nothing is tuned to them.

with Rig() as rig:
    rig.restrict()
    if arguments.only in (None, "compare"):
        saved = arguments.body and arguments.body.read_bytes()
        rig.provider.serve(saved or bodies.web_body(bodies.hits_of(56_000, seed)))
        compare.run(rig, arguments.peer)
    if arguments.only in (None, "interfaces"):
        interfaces.run(rig, seed)
    if arguments.only == "protocols":
        interfaces.protocols(rig, seed)
    if arguments.only in (None, "scale"):
        scale.run(rig, seed)
    if arguments.only in (None, "pages"):
        pages.run(seed)
    if arguments.only in (None, "batches"):
        batches.run(rig, seed)
    if arguments.only in (None, "fail-over"):
        sharing.failing_over(rig)
    if arguments.only in (None, "pacing"):
        sharing.pacing(rig)
    if arguments.only in (None, "fairness"):
        fairness.run(rig.folder)
