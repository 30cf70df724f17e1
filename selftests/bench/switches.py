# SPDX-License-Identifier: GPL-2.0
"""What -atype threading loses when threads switch often. See docs/performance.md.

scripts/bench switches [driverless] [driver]
"""

import os
import re
import sys
from pathlib import Path

from lab.guest import Guest
from lib.figures import Table, check, measure, run_parts
from lib.ktap import SEP, WORKLOADS
from lib.reports import Recording

PING_PONG = WORKLOADS / "ping_pong"
RATE = 150_000
START = "-start -quiet -atype threading -out r"


def judge(table: Table, title: str, rate: int, least: int, recording: Recording) -> None:
    """A workload that was slowed to a lower rate has not put the collector to the test."""
    summary = recording.summary
    lost = summary["lost"] + summary["lost_tasks"]
    waits = recording.report("summary", "-event", "wait")
    met = not lost and rate >= 0.98 * least
    target = f"0 at {least:,}" if least else "0"
    table.row(title, rate, lost, waits["cut_percent"], target=target, met=met)


def driverless(table: Table) -> None:
    """A pair of threads on each CPU, since one may be too slow. The collector has to compete."""
    cpus = os.sched_getaffinity(0)
    pairs = "".join(f"taskset -c {cpu} {PING_PONG} {RATE / len(cpus)} 2000 & " for cpu in cpus)

    def rate_under(*tool: str | Path) -> int:
        return sum(map(int, measure(*tool, "--", "sh", "-c", f"{pairs}wait").output.split()))

    rate = rate_under(SEP, *START.split(), "-engine", "driverless")
    recording = Recording(Path("r.tb7").read_bytes())
    judge(table, f"driverless, {recording.summary['stack_method']}", rate, RATE, recording)

    events = ("-e", "context-switches/period=1/", "--switch-events", "--call-graph", "dwarf")
    rate = rate_under("perf", "record", "-qBN", "--no-bpf-event", *events)
    by_event = measure("perf", "report", "--stats").output.partition("context-switches")[2]
    lost = sum(map(int, re.findall(r"LOST_SAMPLES events: +(\d+)", by_event)))
    table.row("perf record --call-graph dwarf", rate, lost)


def driver(table: Table) -> None:
    """The guest has 10^9 instructions a second for all that it runs, too few to reach the rate."""
    with Guest(smp=1, icount=True, add=[PING_PONG]) as guest:
        done = guest.run(f"sepreg -i && sep {START} -- ./ping_pong {RATE} 300", timeout=600)
        check(not done.status, done.stderr)
        recording = Recording(guest.read("r.tb7"))
    judge(table, "the driver, in the lab", int(done.stdout), 0, recording)


PARTS = {"driverless": driverless, "driver": driver}


if __name__ == "__main__":
    sys.exit(run_parts(PARTS, "Context switches", "a second", "lost", "% cut"))
