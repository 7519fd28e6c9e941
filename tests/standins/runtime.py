"""Lambda's side of the Runtime API, so that AWS's own runtime client can run a handler."""

import json
import queue
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

from tests.standins.server import Server, http
from tests.support import ROOT

LAYER = ROOT / "build/layer/python"
PYTHON = ROOT / "build/envs/runtime/bin/python"


class Instance(Server):
    """One execution environment: awslambdaric on Python 3.13, with a read-only layer."""

    def __init__(self, code, environment, layer=LAYER):
        super().__init__(remember=0)
        self._events, self._replies = queue.SimpleQueue(), queue.SimpleQueue()
        self._snapshot_ready, self._restored = threading.Event(), threading.Event()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [PYTHON, "-B", "-m", "awslambdaric", "app.handler"],
            cwd=ROOT / code,
            env={
                "PYTHONPATH": str(layer),
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.port}",
                "AWS_EXECUTION_ENV": "AWS_Lambda_python3.13",
                "AWS_LAMBDA_FUNCTION_NAME": "search",
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
                **environment,
            },
            stdout=self._log,
            stderr=self._log,
        )

    def invoke(self, event, **options):
        return json.loads(self.invoke_raw(json.dumps(event).encode(), **options))

    def invoke_raw(self, payload, **options):
        self.send(payload, **options)
        return self._replies.get(timeout=30)

    def send(self, payload, seconds=28, tenant_id=None):
        headers = {
            "Lambda-Runtime-Aws-Request-Id": uuid.uuid4(),
            "Lambda-Runtime-Deadline-Ms": int((time.time() + seconds) * 1000),
            "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:0:function:search",
            "Lambda-Runtime-Aws-Tenant-Id": tenant_id,
        }
        self._events.put(http(200, payload, headers))

    def wait_for_snapshot(self):
        """With AWS_LAMBDA_INITIALIZATION_TYPE=snap-start, wait until Lambda would take one."""
        assert self._snapshot_ready.wait(30), self.log()

    def restore(self):
        """Let the process go on from its snapshot. Nothing is really frozen or copied."""
        self._restored.set()

    def answer(self, seen):
        if seen.path.endswith("/restore/next"):
            self._snapshot_ready.set()
            self._restored.wait()
            return http(200)
        if seen.path.endswith("/next"):
            return self._events.get()
        self._replies.put(seen.body)
        return http(202, {"status": "OK"})

    def log(self):
        self._log.seek(0)
        return self._log.read().decode()

    def cpu_seconds(self):
        """The CPU time of all the process's threads, from Linux's clock for that process."""
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def status(self, name):
        """A number from the kernel's account of the process, such as VmHWM in KiB."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))

    def connected_ports(self):
        """The far port of each IPv4 connection that the process holds open."""
        process = Path(f"/proc/{self.process.pid}")
        held = {str(descriptor.readlink()) for descriptor in (process / "fd").iterdir()}
        rows = [line.split() for line in (process / "net/tcp").read_text().splitlines()[1:]]
        return {int(row[2].split(":")[1], 16) for row in rows if f"socket:[{row[9]}]" in held}

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._events.put(http(500))
        self._restored.set()
        self._log.close()
        super().__exit__()
