# SPDX-License-Identifier: GPL-2.0
"""sep with many CPUs, many samples and long runs, on a made-up machine. See docs/performance.md."""

import json
import sys
from typing import NamedTuple

from lib.figures import Table, check, measure, run_parts
from lib.ktap import BUILD, SEP

FEED = BUILD / "selftests/bench/feed"
RATE = 2000  # samples a second on each CPU
MANY_CPUS = 1024
CPUS_SERVED = {"none": MANY_CPUS, "dwarf": 1000}
KINDS = (("none", "flat"), ("fp", "17 frames"))


class Run(NamedTuple):
    seconds: float  # of the collector's CPU time
    samples: int
    processes: int
    own_kib: list[int]  # after each tenth of the run
    peak_kib: int
    ring_size: int


def feed(stacks: str, cpus: int, seconds: float, life: float = 1, *more: str) -> Run:
    """Collects into fed.tb7, which must then hold all that the machine produced."""
    words = [str(round(number)) for number in (cpus, seconds * 1000, life * 1000)]
    run = Run(**json.loads(measure(FEED, "fed.tb7", stacks, *words, *more).output))
    summary = json.loads(measure(SEP, "-report", "summary", "fed", "-format", "json").output)
    sampled = sum(cpu["samples"] > 0 for cpu in summary["cpus"])
    check(
        summary["complete"] and (summary["samples"], sampled) == (run.samples, cpus),
        f"of {run.samples} samples, the file has {summary['samples']} from {sampled} CPUs",
    )
    check(stacks != "dwarf" or not summary["cut_stacks"], "walked stacks were cut")
    return run


def drain(table: Table) -> None:
    table.heading(f"Draining {MANY_CPUS:,} rings", "ns a sample", "a second", "CPUs served")
    for stacks, title in (*KINDS, ("dwarf", "-g, 17 frames from the walker")):
        run = min(feed(stacks, MANY_CPUS, 2) for _ in range(3))
        rate, least = run.samples / run.seconds, CPUS_SERVED.get(stacks, 0)
        target = f"{least:,}" if least else ""
        table.row(title, 1e9 / rate, rate, rate / RATE, target=target, met=rate >= least * RATE)
    ring_mib = run.ring_size / 2**20
    table.row("  its default ring, MiB", ring_mib, target="2", met=ring_mib <= 2)


def times(stacks: str, samples: int) -> tuple[float, float]:
    """Of the collection and of its report."""
    run = min(feed(stacks, 16, samples / 16 / RATE) for _ in range(3))
    return run.seconds, measure(SEP, "-report", "hotspots", "fed", runs=3).cpu


def growth(table: Table) -> None:
    table.heading("CPU seconds", "10 million", "1 million", "ratio")
    for stacks, title in KINDS:
        small, large = times(stacks, 1_000_000), times(stacks, 10_000_000)
        table.ratio(f"collecting, {title}", large[0], small[0], 10)
        table.ratio(f"hotspots, {title}", large[1], small[1], 10)


def memory(table: Table) -> None:
    table.heading("The collector's own MiB, over 4 hours", "at its end", "halfway", "ratio")
    for stacks, title in KINDS:
        run = feed(stacks, 1, 4 * 3600, 0.05)
        end, middle = run.own_kib[-1] / 1024, run.own_kib[4] / 1024
        table.ratio(f"{title}, {run.processes:,} processes", end, middle, 1.02)
        table.row("  its peak, while symbolizing", run.peak_kib / 1024)
    plain, own = feed("none", 1, 200, 0.01), feed("none", 1, 200, 0.01, "own-files")
    more = (own.own_kib[-1] - plain.own_kib[-1]) * 1024 / own.processes
    table.row("bytes more for each file that is sampled", more)


PARTS = {"drain": drain, "growth": growth, "memory": memory}


if __name__ == "__main__":
    sys.exit(run_parts(PARTS))
