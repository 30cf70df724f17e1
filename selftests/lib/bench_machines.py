# SPDX-License-Identifier: GPL-2.0
"""The machines that a benchmark of the driver measures: the lab's, or with --host this one."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from lab.guest import Guest, LabError

from .ktap import WORKLOADS
from .this_machine import ThisMachine, with_driver

ON_HOST = sys.argv[1:] == ["--host"]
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


def verdict(ratio: float, target: float) -> str:
    return f"{target:.2f} {'met' if ratio <= target else 'MISSED'}"


def measure_each(bench: Callable[[Machine], None], workload: str) -> int:
    add = [WORKLOADS / workload]
    try:
        if ON_HOST:
            with with_driver(add) as host:
                bench(Machine("host", host))
            return 0
        for cpu in sys.argv[1:] or ("intel", "amd"):
            with Guest(cpu=cpu, smp=1, icount=True, add=add) as guest:
                machine = Machine(cpu, guest)
                machine.run("modprobe msr && sepreg -i && sleep 5")
                bench(machine)
    except LabError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0
