# SPDX-License-Identifier: GPL-2.0
"""The real runtimes that generate code: this machine's, or else conda-forge's."""

import shutil
from pathlib import Path

from lab.host import CACHE, call, locked


def _fetched(package: str, program: str) -> Path:
    """An environment cannot be moved once it is made, so a file marks it as whole."""
    home = CACHE / "runtimes" / package.replace("=", "-")
    with locked(home):
        if not (home / "whole").exists():
            shutil.rmtree(home, ignore_errors=True)
            call("micromamba", "create", "-q", "-y", "-p", home, "-c", "conda-forge", package)
            (home / "whole").touch()
    return home / "bin" / program


def _found(package: str, program: str) -> Path:
    path = shutil.which(program)
    return Path(path) if path else _fetched(package, program)


def python() -> Path:
    """One that has perf trampolines, which came with 3.12, and writes jitdump."""
    return _fetched("python=3.13", "python3")


def node() -> Path:
    return _found("nodejs=20", "node")


def java(program: str = "java") -> Path:
    """A program of the JDK."""
    return _found("openjdk=17", "javac").resolve().with_name(program)
