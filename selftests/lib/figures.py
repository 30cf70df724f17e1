# SPDX-License-Identifier: GPL-2.0
"""For benchmarks: what a command costs, and a table of figures beside their targets."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    cpu: float
    elapsed: float
    mib: float
    output: str


def measure(*argv: str | Path, runs: int = 1) -> Usage:
    """The run with the least CPU time. Ends the benchmark if the command fails."""
    return min(_measure_once([os.fspath(word) for word in argv]) for _ in range(runs))


def _measure_once(argv: list[str]) -> Usage:
    """A child of Python's would inherit its peak memory, so time(1) stands between."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        with subprocess.Popen(["time", "-f", "%M", *argv], stdout=output, stderr=errors) as child:
            _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.monotonic() - start
        output.seek(0)
        errors.seek(0)
        said = errors.read()
        check(not status, f"{' '.join(argv)} failed:\n{said}")
        kib = int(said.split()[-1])
        return Usage(usage.ru_utime + usage.ru_stime, elapsed, kib / 1024, output.read())


def check(condition: object, otherwise: str) -> None:
    if not condition:
        sys.exit(f"bench: {otherwise}")


class Table:
    """Prints each row at once. `missed` counts those that fall short."""

    def __init__(self) -> None:
        self.missed = 0

    def heading(self, title: str, *columns: str) -> None:
        print()
        self._line(title, columns, "target")

    def ratio(self, title: str, ours: float, theirs: float, most: float | None) -> None:
        verdict = "" if most is None else self._judge(f"{most:g}", ours / theirs <= most)
        self._line(title, (_shown(ours), _shown(theirs), f"{ours / theirs:.3f}"), verdict)

    def row(self, title: str, *values: float, target: str = "", met: bool = True) -> None:
        self._line(title, tuple(map(_shown, values)), target and self._judge(target, met))

    def _judge(self, target: str, met: bool) -> str:
        self.missed += not met
        return f"{target} {'met' if met else 'MISSED'}"

    @staticmethod
    def _line(title: str, cells: tuple[str, ...], verdict: str) -> None:
        figures = "".join(f"{cell:>12}" for cell in cells)
        print(f"{title:<44}{figures:>36}   {verdict}".rstrip(), flush=True)


def run_parts(parts: Mapping[str, Callable[[Table], None]], *heading: str) -> int:
    """Runs those that the command line names, or all, each in a new folder. 1 if any fell short."""
    names = sys.argv[1:]
    check(set(names) <= set(parts), f"the parts are {', '.join(parts)}")
    table = Table()
    if heading:
        table.heading(*heading)
    for name in names or parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name](table)
    return int(table.missed > 0)


def _shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:#.3g}"
