"""One `Admin`, made before a server forks its workers."""

import subprocess
import sys

from tests.standins.aws import set_limits
from tests.support import KEY, ROOT

# The other thread's pause between writes is drawn out, so that it holds that lock during the fork.
PROGRAM = f"""
import os, signal, sys, threading, time
from websearch.admin import Admin

admin = Admin()
admin.usage("t1")
pausing, sleep = threading.Event(), time.sleep
time.sleep = lambda _: (pausing.set(), sleep(60))
threading.Thread(target=admin.set_key, args=("t1", "{KEY}"), daemon=True).start()
pausing.wait()
time.sleep = sleep

for number in (1, 2):
    if not os.fork():
        signal.alarm(30)
        admin.set_key(f"t{{number}}", "{KEY}")
        os._exit(any(admin.usage(f"t{{number}}").searches != number for _ in range(10)))
sys.exit(any(os.wait()[1] for _ in range(2)) or admin.usage("t1").searches != 1)
"""


def test_each_child_has_its_own_connections_and_locks(admin, aws, dynamodb):
    for number in (1, 2):
        month = admin.create(f"t{number}").month
        set_limits(dynamodb, f"t{number}", **{f"month:{month}": number})
    before = aws.connections
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT / "layers/websearch", check=True)
    # The parent reaches CloudFormation and a table, and each child both tables, the keys and STS.
    assert aws.connections - before == 2 + 2 * 4
