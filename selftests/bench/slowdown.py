# SPDX-License-Identifier: GPL-2.0
"""What a collection takes from a workload, beside perf record. See docs/performance.md."""

import json
import re
import sys
from typing import NamedTuple

from lab.guest import LabError
from lib.bench_machines import ON_HOST, UNIT, Machine, measure_each, verdict


class Row(NamedTuple):
    title: str
    workload: str
    frequency: int
    engine: str
    scope: str
    target: float


# Long enough that starting a collection is a small part of its cost.
ROWS = (
    Row("CPU-bound, 10 kHz", "./fixed_work spin 12000", 10_000, "direct", "-a", 0.45),
    Row("CPU-bound, 10 kHz", "./fixed_work spin 12000", 10_000, "shared", "", 1.0),
    Row("churn, whole system", "./fixed_work churn 4500", 1000, "direct", "-a", 1.0),
    Row("churn, its own tasks", "./fixed_work churn 4500", 1000, "direct", "", 1.0),
    Row("churn, its own tasks", "./fixed_work churn 4500", 1000, "shared", "", 1.0),
)


def elapsed(machine: Machine, command: str) -> int:
    """The workload's own time. The lab repeats itself; a real machine does not."""
    return min(int(machine.run(command)) for _ in range(5 if ON_HOST else 1))


def compare(machine: Machine, row: Row) -> tuple[int, int]:
    options = f"-engine {row.engine} -ec cycles -freq {row.frequency} {row.scope}"
    ours = elapsed(machine, f"sep -start -quiet -out r {options} -- {row.workload}")
    summary = json.loads(machine.run("sep -report summary r -format json"))
    options = f"-qBN --no-bpf-event -e cycles -c {summary['events'][0]['period']} {row.scope}"
    theirs = elapsed(machine, f"perf record -o perf.data {options} -- {row.workload}")

    stats = machine.run("perf report -i perf.data --stats")
    samples = int(re.findall(r"SAMPLE events: +(\d+)", stats)[0])
    if summary["lost"] or summary["lost_tasks"] or summary["samples"] < 0.9 * samples:
        raise LabError(f"{row.title}: sep lost records, or has fewer than perf's {samples} samples")
    return ours, theirs


def bench(machine: Machine) -> None:
    alone = {work: elapsed(machine, work) for work in {row.workload for row in ROWS}}
    for row in ROWS:
        base = alone[row.workload]
        ours, theirs = (100 * (took - base) / base for took in compare(machine, row))
        ratio = ours / theirs
        print(
            f"{machine.name:<6}{row.title:<22}{row.engine:<8}{ours:>6.2f}%{theirs:>6.2f}%"
            f"{ratio:>8.3f}   {verdict(ratio, row.target)}",
            flush=True,
        )


def main() -> int:
    print(f"How much longer a workload takes, in {UNIT}.\n")
    print(f"{'CPU':<6}{'workload':<22}{'engine':<8}    sep   perf   ratio   target")
    return measure_each(bench, "fixed_work")


if __name__ == "__main__":
    sys.exit(main())
