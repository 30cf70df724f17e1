# SPDX-License-Identifier: GPL-2.0
"""What uarch-exploration takes from a workload, in the lab. See docs/performance.md.

scripts/bench top_down [skylake|icelake|zen4]...
"""

import sys

from lab.guest import Guest
from lib.ktap import WORKLOADS
from lib.reports import Recording

WORKLOAD = "./fixed_work spin 500"
WAYS = (
    "-ec cycles,instructions",
    "-atype uarch-exploration -td-level 1",
    "-atype uarch-exploration",
)


def measure(cpu: str) -> None:
    with Guest(cpu=cpu, smp=1, icount=True, add=[WORKLOADS / "fixed_work"]) as guest:
        alone = int(guest.run(WORKLOAD, 600).stdout)
        for way in WAYS:
            took = int(guest.run(f"rm -f r.tb7; sep -start -out r {way} -- {WORKLOAD}", 600).stdout)
            events = Recording(guest.read("r.tb7")).summary["events"]
            groups = len({event["group"] for event in events if "group" in event})
            samples = sum(event["samples"] for event in events) / events[0]["samples"]
            print(
                f"{cpu:8} {way:38} {100 * (took / alone - 1):5.2f}% longer, {groups:2} groups, "
                f"{samples:4.1f} samples for each of cycles",
                flush=True,
            )


for name in sys.argv[1:] or ("skylake", "icelake", "zen4"):
    measure(name)
