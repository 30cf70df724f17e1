# SPDX-License-Identifier: GPL-2.0
"""What stacks add to a compile's CPU time without the driver. See docs/performance.md.

sudo scripts/bench compile [ROUNDS]
"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lib.bench_attach import INPUTS
from lib.figures import Table, check, measure
from lib.ktap import SEP
from lib.reports import Recording

FREQUENCY = 10_000
COMPILE = ("/usr/bin/g++", "-O2", "-g", "-S", "-o", "/dev/null", str(INPUTS / "regex.cc"))
WAYS = ("none", "dwarf", "copy")


def collect(stacks: str) -> float:
    """The CPU seconds of the compiler and the collector, with all their children."""
    options = f"-engine driverless -ec cpu-clock -freq {FREQUENCY} -stacks {stacks} -out {stacks}"
    argv = ("-start", "-quiet", "-no-auto-finalize", *options.split(), "--", "taskset", "1")
    return measure(SEP, *argv, *COMPILE).cpu


def one_round() -> dict[str, float]:
    """A machine's speed drifts by more than stacks cost, so the compilers take turns on a CPU."""
    with ThreadPoolExecutor(len(WAYS)) as pool:
        return dict(zip(WAYS, pool.map(collect, WAYS), strict=True))


def check_files() -> str:
    """Lost samples and cut stacks would be cheap. Returns the way that -g took."""
    summaries = {way: Recording(Path(f"{way}.tb7").read_bytes()).summary for way in WAYS}
    for way, summary in summaries.items():
        lost, cut, samples = summary["lost"], summary["cut_percent"], summary["samples"]
        check(
            lost <= samples / 100 and cut <= 1 and samples >= 0.8 * summaries["none"]["samples"],
            f"-stacks {way}: of {samples} samples, {lost} were lost and {cut}% cut",
        )
    return str(summaries["dwarf"]["stack_method"])


def main(rounds: str = "3") -> int:
    table = Table()
    table.heading(f"CPU seconds at {FREQUENCY:,} a second", "no stacks", "-g adds", "copy adds")
    walked, copied = [], []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        subprocess.run((*COMPILE, "-E"), check=True)  # into the page cache
        for number in range(int(rounds)):
            took = one_round()
            method = check_files()
            walked.append(took["dwarf"] - took["none"])
            copied.append(took["copy"] - took["none"])
            table.row(f"round {number + 1}", took["none"], walked[-1], copied[-1])
    table.heading("The medians", f"-g: {method}", "the copy", "ratio")
    table.ratio("seconds added", statistics.median(walked), statistics.median(copied), 0.5)
    return int(table.missed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
