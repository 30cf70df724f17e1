# SPDX-License-Identifier: GPL-2.0
"""The builds of CPython that the suites run, and what those suites share."""

import functools
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jit import case
from lib.reports import Recording
from runtimes.fetch import from_conda, from_debian
from tb7 import spec

HERE = Path(__file__).resolve().parent
FREQUENCY = 4000


def debian(suite: str, version: str) -> Path:
    """Stripped and static, with its headers."""
    name = f"python{version}"
    return from_debian(suite, name, f"lib{name}-dev") / "usr/bin" / name


def bullseye() -> Path:
    return debian("bullseye", "3.9")


def bookworm() -> Path:
    return Path("/usr/bin/python3.11")


def trixie() -> Path:
    return debian("trixie", "3.13")


def conda(version: str) -> Path:
    """With a "t" after the version, it is free-threaded."""
    package = "python-freethreading" if version.endswith("t") else "python"
    return (from_conda(f"{package}={version.removesuffix('t')}") / "bin/python3").resolve()


def ask(python: Path, expression: str) -> str:
    argv = (str(python), "-c", f"import ctypes, sys, sysconfig; print({expression})")
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.strip()


def program(name: str) -> Path:
    return HERE / f"python_{name}.py"


class Frame(NamedTuple):
    function: str
    module: str


class Line(NamedTuple):
    function: str  # empty in native code, or where it is not known
    file: str
    number: int


def stack_of(sample: Any) -> list[Frame]:
    """Of a row of the report, from the innermost."""
    return [Frame(frame["function"].split(" (")[0], frame["module"]) for frame in sample["stack"]]


def lines_of(recording: Recording) -> Iterator[tuple[str, list[Line]]]:
    """Each sample's own module, and its scripts' lines from the innermost, as the file has them."""
    file = spec.File(recording.data)
    lines = {row["location"]: row["line"] for row in file.tables["lines"]}

    def path_of(location: int) -> str:
        return os.fsdecode(file.row("modules", file.row("locations", location)["module"])["path"])

    @functools.cache
    def callers(number: int) -> list[Line]:
        frame = file.row("frames", number)
        if not number:
            return []
        if not file.is_script(location := frame["location"]):
            return callers(frame["caller"])
        name = os.fsdecode(file.resolve(0, location)[1] or b"")
        return [Line(name, path_of(location), lines.get(location, 0)), *callers(frame["caller"])]

    for number in range(len(file.tables["frames"])):
        callers(number)  # a caller comes first, so this never recurses far
    for sample in file.tables["samples"]:
        yield path_of(sample["location"]), callers(sample["frame"])


def is_script(module: str) -> bool:
    return module.endswith((".py", ">")) or module == "[python]"


def scripts_of(sample: Any) -> list[Frame]:
    return [frame for frame in stack_of(sample) if is_script(frame.module)]


class Case(case.Case):
    printed = ""

    def sample(self, *words: str | Path) -> Recording:
        """It leaves the program's output in self.printed."""
        start = ("-start", "-engine", "driverless", "-ec", "cpu-clock", "-freq", str(FREQUENCY))
        self.printed = self.sep(*start, "-out", "r", *map(str, words)).stdout
        return self.recording()
