"""Builds the layer: pinned dependencies and the package, trimmed and byte-compiled.

Run it with the runtime's Python: `python3.13 build.py TARGET`.
"""

import compileall
import py_compile
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNTIME = (3, 13)
# The functions use botocore only to get credentials and to sign, which takes none of its data.
UNUSED = (
    "aws_lambda_powertools/event_handler",
    "bin",
    "boto3",
    "botocore/data",
    "pydantic/v1",
    "s3transfer",
    "tzdata",
)


def main(target: Path) -> None:
    if sys.version_info[:2] != RUNTIME:
        sys.exit("The layer's bytecode must come from Python 3.13, the version that Lambda runs.")
    shutil.rmtree(target, ignore_errors=True)
    install(target, "x86_64")
    add_arm64(target)
    shutil.copytree(
        HERE / "websearch", target / "websearch", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in UNUSED:
        shutil.rmtree(target / name)
    # A zip does not keep dates, so bytecode that is checked by date would be thrown away.
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(target, quiet=1, ddir="/opt/python", invalidation_mode=unchecked):
        sys.exit("The layer did not compile.")


def install(target: Path, machine: str) -> None:
    options = ["--quiet", "--no-compile", "--no-deps", "--require-hashes", "--only-binary=:all:"]
    platforms = [f"--platform=manylinux{glibc}_{machine}" for glibc in ("2014", "_2_28")]
    requirements = ["-r", str(HERE / "requirements.txt"), "--target", str(target)]
    pip = [sys.executable, "-m", "pip", "install"]
    subprocess.run([*pip, *options, *platforms, *requirements], check=True)  # noqa: S603


def add_arm64(target: Path) -> None:
    """Native modules are named for their machine, so one layer can serve both architectures.

    SAM does not tell a Makefile which one is wanted, and a wrong guess would fail only on AWS.
    """
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), "aarch64")
        for module in Path(folder).rglob("*.so"):
            shutil.copy(module, target / module.relative_to(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
