# SPDX-License-Identifier: GPL-2.0
"""The cost of a sample beside perf record. See docs/performance.md.

scripts/bench cost [intel|amd|--host] [none] [fp] [dwarf]
"""

import functools
import sys
from typing import NamedTuple

from lab.guest import LabError
from lib.bench_machines import ON_HOST, UNIT, Machine, count_whole, measure_each, verdict

PERIOD = 100_000
DEEP_PERIOD = 400_000  # copying stacks more often would be throttled
SHALLOW = "14"  # with spin(), main() and the C library's caller of main(): 17 frames
WARM_UP = 1  # seconds, before which `gaps deep` measures nothing
FRAMES = {"fp": 17, "dwarf": 35}
ONE, TWO = ("cycles",), ("cycles", "instructions")


class Row(NamedTuple):
    title: str
    engine: str
    events: tuple[str, ...]
    stacks: str
    target: float
    scope: str = "-a"
    amd_target: float | None = None


ROWS = (
    Row("direct", "direct", ONE, "none", 0.32, amd_target=0.36),
    Row("direct, two events", "direct", TWO, "none", 0.45),
    Row("shared", "shared", ONE, "none", 0.62),
    Row("shared, a target", "shared", ONE, "none", 0.62, ""),
    Row("direct, 17 frames", "direct", ONE, "fp", 0.36),
    Row("direct, -g, 35 frames", "direct", ONE, "dwarf", 0.6),
    Row("shared, -g, 35 frames", "shared", ONE, "dwarf", 0.8, ""),
)


class Cost(NamedTuple):
    whole: int
    accesses: str = "-"
    handler: str = "-"


def measure(machine: Machine, tool: str, program: str, stacks: str) -> Cost:
    depth = "deep" if stacks == "dwarf" else SHALLOW
    output = machine.run(f"{tool} -- ./{program} {depth} {'' if ON_HOST else 'model'}")
    gap, accesses, interrupts = map(int, output.split())
    if ON_HOST:
        return Cost(gap)
    if interrupts < 300:
        raise LabError(f"{tool}: only {interrupts} of the gaps were samples")
    return Cost(gap, f"{accesses / interrupts:.1f}")


def periods(events: tuple[str, ...], stacks: str) -> list[tuple[str, int]]:
    """The model's cycles and instructions are equal, so equal periods would share interrupts."""
    period = DEEP_PERIOD if stacks == "dwarf" else PERIOD
    return [(event, period + 7919 * number) for number, event in enumerate(events)]


@functools.cache
def measure_perf(machine: Machine, events: tuple[str, ...], stacks: str) -> Cost:
    """perf always gets the program that has frame pointers."""
    listed = ",".join(f"{event}/period={period}/" for event, period in periods(events, stacks))
    tool = f"perf record -o perf.data -qBN --no-bpf-event -e {listed}"
    return measure(machine, tool if stacks == "none" else f"{tool} -g", "gaps", stacks)


def measure_sep(machine: Machine, row: Row) -> Cost:
    events = ",".join(f"{event}:sa={period}" for event, period in periods(row.events, row.stacks))
    options = f"{row.scope} -cpu-mask 0 -engine {row.engine} -ec {events} -stacks {row.stacks}"
    program = "gaps-unframed" if row.stacks == "dwarf" else "gaps"
    cost = measure(machine, f"sep -start -out r {options}", program, row.stacks)

    recording = machine.recording()
    summary = recording.summary
    if summary["lost"] or summary["throttles"]:
        raise LabError(f"{row.title}: {summary['lost']} lost, {summary['throttles']} throttles")
    since = WARM_UP if row.stacks == "dwarf" else 0
    count = count_whole(recording, "spin", FRAMES.get(row.stacks, 0), since)
    if count < 200 // len(row.events):
        raise LabError(f"{row.title}: only {count} samples")
    timed = summary["overhead"] and row.stacks == "none"
    return cost._replace(handler=str(summary["overhead"]["ns_per_sample"])) if timed else cost


def bench(machine: Machine, parts: set[str]) -> None:
    for row in ROWS:
        if row.stacks not in parts:
            continue
        theirs = measure_perf(machine, row.events, row.stacks)
        ours = measure_sep(machine, row)
        ratio = ours.whole / theirs.whole
        target = row.amd_target if row.amd_target and machine.name == "amd" else row.target
        print(
            f"{machine.name:<6}{row.title:<22}{ours.whole:>6}{theirs.whole:>7}{ratio:>8.3f}"
            f"{ours.handler:>9}{ours.accesses:>9}{theirs.accesses:>6}   {verdict(ratio, target)}",
            flush=True,
        )


def main() -> int:
    print(f"The cost of a sample, in {UNIT}.\n")
    print(f"{'':<49}{'sep in its':>10}{'PMU accesses':>14}")
    print(f"{'CPU':<6}{'engine':<22}   sep   perf   ratio  handler      sep  perf   target")
    return measure_each(bench, "gaps", (row.stacks for row in ROWS))


if __name__ == "__main__":
    sys.exit(main())
