# SPDX-License-Identifier: GPL-2.0
"""A storm of page faults or system calls, each sampled with its stack. See docs/performance.md.

scripts/bench software [faults] [writes]
"""

import functools
import re
import sys
from pathlib import Path

from lib.figures import Table, measure, run_parts
from lib.ktap import SEP, WORKLOADS
from lib.reports import Recording

COUNT = 200_000
PERF = ("perf", "record", "-qBN", "--no-bpf-event", "-c", "1", "--call-graph", "dwarf")


def storm(kind: str, event: str, table: Table) -> None:
    """The CPU time is that of the tool and the program, less the program's alone."""
    work = (WORKLOADS / "known_events", kind, str(COUNT))
    alone = measure(*work, runs=3).cpu

    def row(title: str, cpu: float, lost: int, file: str, target: str = "") -> None:
        figures = (1e6 * (cpu - alone) / COUNT, lost, Path(file).stat().st_size / COUNT)
        table.row(f"{kind}: {title}", *figures, target=target, met=not lost)

    cpu = measure(SEP, "-start", "-quiet", "-g", "-ec", event, "-out", "r", "--", *work).cpu
    row("sep -g", cpu, Recording(Path("r.tb7").read_bytes()).summary["lost"], "r.tb7", "0 lost")

    cpu = measure(*PERF, "-e", event, "--", *work).cpu
    taken = re.findall(r"SAMPLE events: +(\d+)", measure("perf", "report", "--stats").output)
    row("perf record --call-graph dwarf", cpu, max(COUNT - int(taken[0]), 0), "perf.data")


PARTS = {
    "faults": functools.partial(storm, "faults", "page-faults"),
    "writes": functools.partial(storm, "writes", "syscalls:sys_enter_write"),
}


if __name__ == "__main__":
    sys.exit(run_parts(PARTS, "For each event", "CPU µs", "lost", "bytes"))
