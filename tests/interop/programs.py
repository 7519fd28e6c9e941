"""Runs other people's programs from the environments that `make test-interop` installs."""

import os
import subprocess

from tests.support import ROOT

HERE = ROOT / "tests/interop"
DROPIN = ROOT / "build/envs/dropin/bin"
FRAMEWORKS = ROOT / "build/envs/frameworks/bin"
MCP = ROOT / "build/envs/mcp/bin"
NODE = ROOT / "build/node"

TOKEN = "token-of-acme"

# No telemetry, no tracing and no check for updates.
QUIET = {
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "HF_HUB_OFFLINE": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it fetches a table of prices
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "REDOCLY_TELEMETRY": "off",
}


def run(*command, cwd=ROOT, **variables):
    """What a program prints. It must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | QUIET | {"PYTHONPATH": str(ROOT / "layers/websearch")} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
