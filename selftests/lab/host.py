# SPDX-License-Identifier: GPL-2.0
"""What the lab uses of this machine: directories, the cache, and a way to run commands."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

LAB = Path(__file__).resolve().parent
ROOT = LAB.parents[1]
CACHE = Path(
    os.environ.get("SEP_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sep"
).absolute()
JOBS = f"-j{len(os.sched_getaffinity(0))}"

StrPath = str | os.PathLike[str]


class LabError(Exception):
    """The lab could not do what was asked, or the guest's kernel misbehaved."""


def note(text: str) -> None:
    print(f"lab: {text}", file=sys.stderr, flush=True)


def call(*command: StrPath, cwd: Path | None = None) -> str:
    """Runs a command and returns its stdout. Nothing is shown unless it fails."""
    words = [os.fspath(word) for word in command]
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env=os.environ | {"LC_ALL": "C", "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError as error:
        raise LabError(f"{words[0]} is not installed: run scripts/setup test") from error
    if done.returncode:
        raise LabError(f"{shlex.join(words)} failed:\n{done.stdout[-4000:]}{done.stderr[-8000:]}")
    return done.stdout


def digest(*parts: bytes) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's directory of this name. It appears whole, filled once by whoever came first."""
    path = CACHE / name
    if path.exists():
        return path
    with locked(path):
        if not path.exists():
            partial = Path(f"{path}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(path)
    return path


def program(name: str) -> Path:
    """inside/NAME.c as a static executable."""
    source = LAB / "inside" / f"{name}.c"
    flags = ["-static", "-O2", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"]
    key = digest(source.read_bytes(), *(flag.encode() for flag in flags))
    home = cached(f"programs/{name}-{key}", lambda to: call("gcc", *flags, "-o", to / name, source))
    return home / name
