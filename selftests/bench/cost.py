# SPDX-License-Identifier: GPL-2.0
"""The cost of a sample beside perf record. See docs/performance.md."""

import json
import sys
from typing import NamedTuple

from lab.guest import LabError
from lib.bench_machines import ON_HOST, UNIT, Machine, measure_each, verdict

PERIOD = 100_000
DEPTH = 14  # with spin(), main() and the C library's caller of main(): 17 frames


class Row(NamedTuple):
    title: str
    engine: str
    events: tuple[str, ...]
    stacks: bool
    target: float
    scope: str = "-a"


ROWS = (
    Row("direct", "direct", ("cycles",), False, 0.33),
    Row("direct, 17 frames", "direct", ("cycles",), True, 0.36),
    Row("direct, two events", "direct", ("cycles", "instructions"), False, 0.45),
    Row("shared", "shared", ("cycles",), False, 0.62),
    Row("shared, a target", "shared", ("cycles",), False, 0.62, ""),
)


class Cost(NamedTuple):
    whole: int
    accesses: str = "-"
    handler: str = "-"


def measure(machine: Machine, tool: str) -> Cost:
    output = machine.run(f"{tool} -- ./gaps {DEPTH} {'' if ON_HOST else 'model'}")
    gap, accesses, interrupts = map(int, output.split())
    if ON_HOST:
        return Cost(gap)
    if interrupts < 300:
        raise LabError(f"{tool}: only {interrupts} of the gaps were samples")
    return Cost(gap, f"{accesses / interrupts:.1f}")


def periods(row: Row) -> list[tuple[str, int]]:
    """The model's cycles and instructions are equal, so equal periods would share interrupts."""
    return [(event, PERIOD + 7919 * number) for number, event in enumerate(row.events)]


def measure_perf(machine: Machine, row: Row) -> Cost:
    events = ",".join(f"{event}/period={period}/" for event, period in periods(row))
    stacks = " -g" if row.stacks else ""
    return measure(machine, f"perf record -o perf.data -qBN --no-bpf-event -e {events}{stacks}")


def measure_sep(machine: Machine, row: Row) -> Cost:
    events = ",".join(f"{event}:sa={period}" for event, period in periods(row))
    options = f"-engine {row.engine} -ec {events} -stacks {'fp' if row.stacks else 'none'}"
    cost = measure(machine, f"sep -start -out r {row.scope} -cpu-mask 0 {options}")

    # A sample that is dropped or cut short would be cheap, too.
    summary = json.loads(machine.run("sep -report summary r -format json"))
    samples = json.loads(machine.run("sep -report samples r -format json"))["rows"]
    depths = [len(sample["stack"]) for sample in samples if sample["function"] == "spin"]
    if summary["lost"] or summary["throttles"]:
        raise LabError(f"{row.title}: samples were lost or throttled")
    if len(depths) < 200 or max(depths) < (DEPTH + 3) * row.stacks:
        raise LabError(f"{row.title}: {len(depths)} samples, with stacks of {set(depths)} frames")
    timed = summary["overhead"] and not row.stacks
    return cost._replace(handler=str(summary["overhead"]["ns_per_sample"])) if timed else cost


def bench(machine: Machine) -> None:
    perf: dict[tuple[tuple[str, ...], bool], Cost] = {}
    for row in ROWS:
        kind = row.events, row.stacks
        theirs = perf[kind] = perf.get(kind) or measure_perf(machine, row)
        ours = measure_sep(machine, row)
        ratio = ours.whole / theirs.whole
        print(
            f"{machine.name:<6}{row.title:<20}{ours.whole:>6}{theirs.whole:>7}{ratio:>8.3f}"
            f"{ours.handler:>9}{ours.accesses:>9}{theirs.accesses:>6}   "
            f"{verdict(ratio, row.target)}",
            flush=True,
        )


def main() -> int:
    print(f"The cost of a sample, in {UNIT}.\n")
    print(f"{'':<47}{'sep in its':>10}{'PMU accesses':>14}")
    print(f"{'CPU':<6}{'engine':<20}   sep   perf   ratio  handler      sep  perf   target")
    return measure_each(bench, "gaps")


if __name__ == "__main__":
    sys.exit(main())
