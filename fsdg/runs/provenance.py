"""What a result was made with."""

import platform
import subprocess
import time
from functools import cache
from importlib.metadata import version
from shutil import which
from typing import Any

from fsdg.hardware import Hardware
from fsdg.paths import STUDY


def provenance(hardware: Hardware) -> dict[str, Any]:
    return {"finished": time.time()} | setup(hardware)


def setup(hardware: Hardware) -> dict[str, Any]:
    return {"hardware": hardware.describe(), "precision": hardware.precision} | _software()


@cache
def _software() -> dict[str, Any]:
    versions = {name: version(name) for name in ("fsdg", "torch", "numpy", "pillow")}
    return {"commit": _commit(), "versions": versions | {"python": platform.python_version()}}


def _commit() -> str | None:
    """The checkout's commit, marked if the package has changed since."""
    if not ((STUDY / ".git").exists() and which("git")):
        return None

    def git(*words: str) -> str:
        return subprocess.run(["git", "-C", STUDY, *words], capture_output=True, text=True).stdout.strip()

    return git("rev-parse", "--short=12", "HEAD") + (
        "-modified" if git("status", "--porcelain", "fsdg") else ""
    )
