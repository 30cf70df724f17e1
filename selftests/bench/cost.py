# SPDX-License-Identifier: GPL-2.0
"""The cost of a sample beside perf record, in guest instructions. See docs/performance.md."""

import json
import sys
from typing import NamedTuple

from lab.guest import Guest, LabError
from lib.ktap import WORKLOADS

PERIOD = 100_000
DEPTH = 14  # with spin(), main() and the C library's caller of main(): 17 frames


class Row(NamedTuple):
    title: str
    engine: str
    events: tuple[str, ...]
    stacks: bool
    target: float | None


ROWS = (
    Row("direct", "direct", ("cycles",), False, 0.35),
    Row("direct, 17 frames", "direct", ("cycles",), True, 0.40),
    Row("direct, two events", "direct", ("cycles", "instructions"), False, None),
    Row("shared", "shared", ("cycles",), False, None),
)


class Cost(NamedTuple):
    instructions: int
    accesses: float


def run(guest: Guest, command: str) -> str:
    status, stdout, stderr = guest.run(command, timeout=600)
    if status:
        raise LabError(f"{command} failed:\n{stdout}{stderr}")
    return stdout


def measure(guest: Guest, tool: str) -> Cost:
    gap, accesses, interrupts = map(int, run(guest, f"{tool} -- ./gaps {DEPTH}").split())
    if interrupts < 300:
        raise LabError(f"{tool}: only {interrupts} of the gaps were samples")
    return Cost(gap, accesses / interrupts)


def periods(row: Row) -> list[tuple[str, int]]:
    """The model's cycles and instructions are equal, so equal periods would share interrupts."""
    return [(event, PERIOD + 7919 * number) for number, event in enumerate(row.events)]


def measure_perf(guest: Guest, row: Row) -> Cost:
    events = ",".join(f"{event}/period={period}/" for event, period in periods(row))
    stacks = " -g" if row.stacks else ""
    return measure(guest, f"perf record -o perf.data -qBN --no-bpf-event -e {events}{stacks}")


def measure_sep(guest: Guest, row: Row) -> Cost:
    events = ",".join(f"{event}:sa={period}" for event, period in periods(row))
    stacks = "fp" if row.stacks else "none"
    cost = measure(guest, f"sep -start -out r -engine {row.engine} -ec {events} -stacks {stacks}")

    # A sample that is dropped or cut short would be cheap, too.
    summary = json.loads(run(guest, "sep -report summary r -format json"))
    samples = json.loads(run(guest, "sep -report samples r -format json"))["rows"]
    depths = {len(sample["stack"]) for sample in samples if sample["function"] == "spin"}
    if summary["lost"] or summary["throttles"] or max(depths) != (DEPTH + 3) * row.stacks:
        raise LabError(f"{row.title}: samples were lost, or their stacks are of depths {depths}")
    return cost


def bench(cpu: str) -> None:
    with Guest(cpu=cpu, smp=1, icount=True, add=[WORKLOADS / "gaps"]) as guest:
        run(guest, "modprobe msr && sepreg -i && sleep 5")
        perf: dict[tuple[tuple[str, ...], bool], Cost] = {}
        for row in ROWS:
            kind = row.events, row.stacks
            theirs = perf[kind] = perf.get(kind) or measure_perf(guest, row)
            ours = measure_sep(guest, row)
            ratio = ours.instructions / theirs.instructions
            verdict = ""
            if row.target:
                verdict = f"{row.target:.2f} {'met' if ratio <= row.target else 'MISSED'}"
            print(
                f"{cpu:<6}{row.title:<20}{ours.instructions:>6}{theirs.instructions:>7}"
                f"{ratio:>8.3f}{ours.accesses:>9.1f}{theirs.accesses:>6.1f}   {verdict}",
                flush=True,
            )


def main() -> int:
    print("The cost of a sample under emulation: instruction counts, not times on silicon.\n")
    print(f"{'':<26}{'instructions':>13}{'':>8}{'PMU accesses':>15}")
    print(f"{'CPU':<6}{'engine':<20}   sep   perf   ratio      sep  perf   target")
    try:
        for cpu in sys.argv[1:] or ("intel", "amd"):
            bench(cpu)
    except LabError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
