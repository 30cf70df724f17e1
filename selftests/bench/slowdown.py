# SPDX-License-Identifier: GPL-2.0
"""What a collection takes from a workload, beside perf record. See docs/performance.md.

scripts/bench slowdown [intel|amd|--host] [spin] [churn] [hotspots]
"""

import functools
import re
import sys
from typing import NamedTuple

from lab.guest import LabError
from lib.bench_machines import ON_HOST, UNIT, Machine, count_whole, measure_each, verdict
from lib.reports import Recording


class Part(NamedTuple):
    workload: str
    frequency: int
    ours: str = "-ec cycles"
    theirs: str = ""


class Row(NamedTuple):
    title: str
    part: str
    engine: str
    scope: str
    target: float


# Long enough that starting a collection is a small part of its cost.
PARTS = {
    "spin": Part("./fixed_work spin 12000", 10_000),
    "churn": Part("./fixed_work churn 4500", 1000),
    "hotspots": Part(
        "./fixed_work-unframed deep 12000", 1000, "-atype hotspots", "--call-graph dwarf,32768"
    ),
}
ROWS = (
    Row("CPU-bound, 10 kHz", "spin", "direct", "-a", 0.45),
    Row("CPU-bound, 10 kHz", "spin", "shared", "", 1.0),
    Row("churn, whole system", "churn", "direct", "-a", 1.0),
    Row("churn, its own tasks", "churn", "direct", "", 1.0),
    Row("churn, its own tasks", "churn", "shared", "", 1.0),
    Row("hotspots, 35 frames", "hotspots", "direct", "-a", 0.15),
    Row("hotspots, 35 frames", "hotspots", "shared", "", 0.15),
)


def elapsed(machine: Machine, command: str) -> int:
    """The workload's own time. The lab repeats itself; a real machine does not."""
    return min(int(machine.run(command)) for _ in range(5 if ON_HOST else 1))


@functools.cache
def alone(machine: Machine, part: Part) -> int:
    return elapsed(machine, part.workload)


@functools.cache
def under_perf(machine: Machine, part: Part, period: int, scope: str) -> tuple[int, int]:
    """The time, and the number of samples."""
    options = f"-qBN --no-bpf-event -e cycles -c {period} {scope} {part.theirs}"
    took = elapsed(machine, f"perf record -o perf.data {options} -- {part.workload}")
    stats = machine.run("perf report -i perf.data --stats && rm perf.data*")
    return took, int(re.findall(r"SAMPLE events: +(\d+)", stats)[0])


def compare(machine: Machine, row: Row) -> tuple[int, int, Recording]:
    part = PARTS[row.part]
    options = f"-engine {row.engine} {part.ours} -freq {part.frequency} {row.scope}"
    ours = elapsed(machine, f"sep -start -quiet -out r {options} -- {part.workload}")
    recording = machine.recording()
    summary = recording.summary
    cycles = summary["events"][0]
    theirs, samples = under_perf(machine, part, cycles["period"], row.scope)
    if summary["lost"] or summary["lost_tasks"] or cycles["samples"] < 0.9 * samples:
        raise LabError(f"{row.title}: sep lost records, or has fewer than perf's {samples} samples")
    return ours, theirs, recording


def bench(machine: Machine, parts: set[str]) -> None:
    for row in ROWS:
        if row.part not in parts:
            continue
        base = alone(machine, PARTS[row.part])
        *times, recording = compare(machine, row)
        ours, theirs = (100 * (took - base) / base for took in times)
        ratio = ours / theirs
        print(
            f"{machine.name:<6}{row.title:<22}{row.engine:<8}{ours:>6.2f}%{theirs:>6.2f}%"
            f"{ratio:>8.3f}   {verdict(ratio, row.target)}",
            flush=True,
        )
        if row.part == "hotspots":
            count_whole(recording, "spin", 35)


def main() -> int:
    print(f"How much longer a workload takes, in {UNIT}.\n")
    print(f"{'CPU':<6}{'workload':<22}{'engine':<8}    sep   perf   ratio   target")
    return measure_each(bench, "fixed_work", PARTS, ["intel"])


if __name__ == "__main__":
    sys.exit(main())
