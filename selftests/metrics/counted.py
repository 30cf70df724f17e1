# SPDX-License-Identifier: GPL-2.0
"""Files of counts that were made without sep."""

from typing import Any

from tb7.crafted import Shape

CLOCK, RAW = 1, 3
USER, KERNEL = 1, 2
SECOND = 10**9


class Counted(Shape):
    """10 s of a target on a CPU of `model`. `cores` has the type of each of its CPUs."""

    def __init__(self, model: str, cores: tuple[str, ...] = ("",), **run: Any) -> None:
        run = {"nr_cpus": len(cores), "nr_cores": len(cores), "target_pid": 7} | run
        super().__init__(stacks=b"none", engine=b"driverless", event_table=model.encode(), **run)
        self.tables["events"] = []
        self.numbers = {}
        for cpu, core in enumerate(cores):
            self.add("cpus", cpu=cpu, core=core.encode())

    def count(self, name: str, count: int, group: int = 0, **row: Any) -> None:
        """`row` can have the cpu, the time of the reading, and the event's times."""
        flags = {":U": USER, ":K": KERNEL}.get(name[-2:].upper(), USER | KERNEL)
        kind = CLOCK if name.lower().endswith("-clock") else RAW
        if kind == CLOCK or flags != USER | KERNEL:
            name = name.lower()
        event = self.add("events", name=name.encode(), kind=kind, flags=flags, group=group)
        self.tables["counts"].append({"event": event - 1, "count": count} | row)
