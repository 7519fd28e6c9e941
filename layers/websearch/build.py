"""Builds the layer: pinned dependencies and the package, trimmed, checked and byte-compiled.

Run it with the runtime's Python: `python3.13 build.py TARGET`.
"""

import compileall
import gzip
import json
import py_compile
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RUNTIME = (3, 13)
# For keys, limits, warnings, Client, Admin and roles.
SERVICES = ("secretsmanager", "dynamodb", "events", "lambda", "cloudformation", "sts")
UNUSED = ("bin", "tzdata", "pydantic/v1", "boto3/data", "aws_lambda_powertools/event_handler")

# Prints where each service's requests go, in every region that botocore knows.
ENDPOINTS = """
import sys, botocore.session
session = botocore.session.get_session()
session.set_credentials("unused", "unused")
for partition in session.get_available_partitions():
    for service in sys.argv[1:]:
        for region in session.get_available_regions(service, partition):
            print(service, region, session.create_client(service, region).meta.endpoint_url)
"""


def main(target: Path) -> None:
    if sys.version_info[:2] != RUNTIME:
        sys.exit("The layer's bytecode must come from Python 3.13, the version that Lambda runs.")
    shutil.rmtree(target, ignore_errors=True)
    install(target, "x86_64")
    add_arm64(target)
    shutil.copytree(
        HERE / "websearch", target / "websearch", ignore=shutil.ignore_patterns("__pycache__")
    )
    before = endpoints(target)
    trim(target)
    if not before or endpoints(target) != before:
        sys.exit("Trimming changed an AWS endpoint.")
    # A zip does not keep dates, so bytecode that is checked by date would be thrown away.
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(target, quiet=1, ddir="/opt/python", invalidation_mode=unchecked):
        sys.exit("The layer did not compile.")


def install(target: Path, machine: str) -> None:
    options = ["--quiet", "--no-compile", "--no-deps", "--require-hashes", "--only-binary=:all:"]
    platforms = [f"--platform=manylinux{glibc}_{machine}" for glibc in ("2014", "_2_28")]
    requirements = ["-r", str(HERE / "requirements.txt"), "--target", str(target)]
    python("-m", "pip", "install", *options, *platforms, *requirements)


def add_arm64(target: Path) -> None:
    """Native modules are named for their machine, so one layer can serve both architectures.

    SAM does not tell a Makefile which one is wanted, and a wrong guess would fail only on AWS.
    """
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), "aarch64")
        for module in Path(folder).rglob("*.so"):
            shutil.copy(module, target / module.relative_to(folder))


def trim(target: Path) -> None:
    """Drop the data of every other AWS service, and the prose that a cold start would parse."""
    for name in UNUSED:
        shutil.rmtree(target / name)
    data = target / "botocore" / "data"
    for folder in data.iterdir():
        if folder.is_dir() and folder.name not in SERVICES:
            shutil.rmtree(folder)
    for examples in data.rglob("examples-1.json"):
        examples.unlink()
    for packed in data.rglob("service-2.json.gz"):
        model = json.loads(gzip.decompress(packed.read_bytes()), object_hook=without_prose)
        packed.with_suffix("").write_text(json.dumps(model, separators=(",", ":")))
        packed.unlink()
    known = json.loads((data / "endpoints.json").read_bytes())
    for partition in known["partitions"]:
        partition["services"] = {k: v for k, v in partition["services"].items() if k in SERVICES}
    (data / "endpoints.json").write_text(json.dumps(known, separators=(",", ":")))


def without_prose(node: dict[str, Any]) -> dict[str, Any]:
    if isinstance(node.get("documentation"), str):
        del node["documentation"]
    return node


def endpoints(target: Path) -> str:
    """Creating a client sends nothing. -I and -S leave the layer as the only source of packages."""
    script = f"import sys; sys.path.insert(0, {str(target)!r})\n{ENDPOINTS}"
    isolated = {"AWS_CONFIG_FILE": "", "AWS_EC2_METADATA_DISABLED": "true"}
    return python("-I", "-S", "-B", "-c", script, *SERVICES, env=isolated)


def python(*arguments: str, env: dict[str, str] | None = None) -> str:
    return subprocess.check_output([sys.executable, *arguments], env=env, text=True)  # noqa: S603


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
