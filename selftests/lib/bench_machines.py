# SPDX-License-Identifier: GPL-2.0
"""The machines that a benchmark of the driver measures: the lab's, or with --host this one."""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lab.guest import Guest, LabError

from .ktap import WORKLOADS
from .reports import Recording
from .this_machine import ThisMachine, with_driver

ON_HOST = "--host" in sys.argv[1:]
# In a guest with icount, an instruction takes a nanosecond.
UNIT = "nanoseconds on this machine" if ON_HOST else "instructions under emulation, not times"


class Machine(NamedTuple):
    name: str
    shell: Guest | ThisMachine

    def run(self, command: str) -> str:
        """On one CPU, so that a collector's work is taken from its workload."""
        status, stdout, stderr = self.shell.run(f"taskset 1 {command}", timeout=900)
        if status:
            raise LabError(f"{command} failed:\n{stdout}{stderr}")
        return stdout

    def recording(self) -> Recording:
        """Of r.tb7. Its reports are made on this machine, where they are not emulated."""
        return Recording(self.shell.read("r.tb7"))


def count_whole(recording: Recording, function: str, depth: int, since: float = 0) -> int:
    """The function's samples of cycles. A stack that is cut short would be cheap, so that fails."""
    rows = recording.samples_in(function)
    rows = [row for row in rows if row["event"] == "cycles" and row["time"] >= since]
    shapes = {(len(row["stack"]), row["cut"]) for row in rows}
    if shapes != {(depth, False)}:
        raise LabError(f"stacks should have {depth} frames, and have (frames, cut) {shapes}")
    return len(rows)


def verdict(ratio: float, target: float) -> str:
    return f"{target:.2f} {'met' if ratio <= target else 'MISSED'}"


def measure_each(
    bench: Callable[[Machine, set[str]], None],
    workload: str,
    parts: Iterable[str],
    cpus: Iterable[str] = ("intel", "amd"),
) -> int:
    """The command line may choose among the PARTS. Its other words are the lab's CPU models."""
    add = [WORKLOADS / workload, WORKLOADS / f"{workload}-unframed"]
    known = set(parts)
    chosen = known.intersection(sys.argv[1:]) or known
    try:
        if ON_HOST:
            with with_driver(add) as host:
                bench(Machine("host", host), chosen)
            return 0
        for cpu in [word for word in sys.argv[1:] if word not in known] or cpus:
            with Guest(cpu=cpu, smp=1, icount=True, add=add) as guest:
                machine = Machine(cpu, guest)
                machine.run("modprobe msr && sepreg -i && sleep 5")
                # sep would copy the system's libraries, as it does those that were just installed.
                machine.run("date -s @$(($(date +%s) + 86400))")
                bench(machine, chosen)
    except LabError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0
