# SPDX-License-Identifier: GPL-2.0
"""What stacks add to a compile's CPU time without the driver. See docs/performance.md.

sudo scripts/bench compile [build] [file]
"""

import functools
import operator
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from lib.bench_attach import INPUTS, compile_sep
from lib.figures import Table, check, measure, run_parts
from lib.ktap import SEP
from lib.reports import Recording

FREQUENCY = 10_000
ROUNDS = 3
WAYS = ("none", "fp", "dwarf", "copy")
COMMANDS = {
    "build": compile_sep(),
    "file": f"/usr/bin/g++ -O2 -g -S -o /dev/null {INPUTS}/regex.cc",
}


class Seconds(NamedTuple):
    """Of CPU time, with all children."""

    program: float
    collector: float
    both: float


def collect(command: str, way: str) -> Seconds:
    options = f"-engine driverless -ec cpu-clock -freq {FREQUENCY} -stacks {way} -out {way}"
    timed = f"time -f %U+%S -o {way}.time taskset 1 sh -c"
    argv = ("-start", "-quiet", "-no-auto-finalize", *options.split(), "--", *timed.split())
    both = measure(SEP, *argv, f"mkdir -p {way} && cd {way} && {command}").cpu
    program = sum(map(float, Path(f"{way}.time").read_text(encoding="ascii").split("+")))
    return Seconds(program, both - program, both)


def one_round(command: str) -> dict[str, Seconds]:
    """A machine's speed drifts by more than stacks cost, so the compilers take turns on a CPU."""
    with ThreadPoolExecutor(len(WAYS)) as pool:
        return dict(zip(WAYS, pool.map(lambda way: collect(command, way), WAYS), strict=True))


def check_files() -> str:
    """Lost samples and cut stacks would be cheap. Returns the way that -g took."""
    summaries = {way: Recording(Path(f"{way}.tb7").read_bytes()).summary for way in WAYS}
    for way, summary in summaries.items():
        lost, cut, samples = summary["lost"], summary["cut_percent"], summary["samples"]
        check(
            lost <= samples / 100
            and (cut <= 1 or way == "fp")
            and samples >= 0.8 * summaries["none"]["samples"],
            f"-stacks {way}: of {samples} samples, {lost} were lost and {cut}% cut",
        )
    return str(summaries["dwarf"]["stack_method"])


def bench(name: str, table: Table) -> None:
    rounds = []
    for _ in range(ROUNDS):
        rounds.append(one_round(COMMANDS[name]))
        method = check_files()

    def added(way: str, part: Callable[[Seconds], float]) -> float:
        return statistics.median(part(took[way]) - part(took["none"]) for took in rounds)

    def compare(title: str, way: str, field: str, most: float | None = None) -> None:
        part = operator.attrgetter(field)
        table.ratio(title, added(way, part), added("copy", part), most)

    plain = statistics.median(took["none"].both for took in rounds)
    table.heading(f"CPU seconds added to the {name}'s {plain:.1f}", "", "the copy", "ratio")
    compare(f"-g ({method})", "dwarf", "both", 0.5)
    compare("  in the program", "dwarf", "program")
    compare("  in the collector", "dwarf", "collector")
    compare("-stacks fp, which finds few frames here", "fp", "both")


if __name__ == "__main__":
    sys.exit(run_parts({name: functools.partial(bench, name) for name in COMMANDS}))
