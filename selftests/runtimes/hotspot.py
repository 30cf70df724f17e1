# SPDX-License-Identifier: GPL-2.0
"""The JVMs that the suites run, and the programs in java/."""

import functools
from pathlib import Path
from typing import NamedTuple

from lab.host import cached, call, digest
from lib.reports import Recording
from runtimes.fetch import from_conda, from_debian
from runtimes.usual import java
from tb7 import spec

SOURCES = Path(__file__).parent / "java"
SUITES = {11: "bullseye", 21: "trixie", 25: "trixie"}
# Of user/tb7/format.h
SAMPLE_CUT = 2
NO_FILE = (0, 4, 6)  # kinds of modules


class Sample(NamedTuple):
    time: int
    tid: int
    is_cut: bool
    is_named: bool  # all of its generated code is
    frames: tuple[tuple[str, int], ...]  # Java's methods and lines, from the innermost

    @property
    def methods(self) -> list[str]:
        return [method for method, _ in self.frames]


def debian(version: int) -> Path:
    if version not in SUITES:
        return java()
    root = from_debian(SUITES[version], f"openjdk-{version}-jre-headless")
    return root / f"usr/lib/jvm/java-{version}-openjdk-amd64/bin/java"


def conda(version: int) -> Path:
    return from_conda(f"openjdk={version}") / "bin/java"


def classes() -> Path:
    """The class path of the programs, for every version."""
    sources = sorted(SOURCES.glob("*.java"))

    def fill(folder: Path) -> None:
        call(java("javac"), "--release", "8", "-d", folder, *sources)

    return cached(f"runtimes/classes-{digest(b''.join(map(Path.read_bytes, sources)))}", fill)


def line_of(name: str, comment: str) -> int:
    lines = (SOURCES / name).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


def samples_of(recording: Recording) -> list[Sample]:
    """From the file itself, since no report has the lines of a stack."""
    file = spec.File(recording.data)
    lines = {row["location"]: row["line"] for row in file.tables["lines"]}

    @functools.cache
    def describe(location: int) -> tuple[bool, tuple[tuple[str, int], ...]]:
        module = file.row("modules", file.row("locations", location)["module"])
        if not file.is_script(location):
            return module["kind"] not in NO_FILE, ()
        name = (file.resolve(0, location)[1] or b"").decode()
        return bool(name), ((name, lines.get(location, 0)),)

    @functools.cache
    def stack(location: int, callers: int) -> tuple[bool, tuple[tuple[str, int], ...]]:
        is_named, own = describe(location)
        if not callers:
            return is_named, own
        frame = file.row("frames", callers)
        are_named, others = stack(frame["location"], frame["caller"])
        return is_named and are_named, own + others

    for frame in file.tables["frames"][1:]:
        stack(frame["location"], frame["caller"])  # a caller comes first, so this is shallow
    return sorted(
        Sample(
            row["time"],
            file.row("threads", row["thread"])["tid"],
            bool(row["flags"] & SAMPLE_CUT),
            *stack(row["location"], row["frame"]),
        )
        for row in file.tables["samples"]
        if row["location"] and file.row("locations", row["location"])["module"]
    )
