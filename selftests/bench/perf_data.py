#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Reports of perf.data files of a million samples, beside perf's. See docs/performance.md."""

import json
import re
import sys

from lib.bench_attach import INPUTS, Workload
from lib.figures import Table, check, measure, run_parts
from lib.ktap import SEP

SAMPLES = 1_000_000
PERIOD = 40_000
# With stacks, the cheapest that gives what hotspots has: own and total shares, without the graph.
NO_GRAPH = ("-s", "dso,sym", "-g", "none", "--no-inline")
KINDS = {
    "flat": ("no stacks", 0.3, ()),
    "fp": ("frame pointers", 0.3, ("-g",)),
    # A million copies of perf's usual 8 KiB would take 8 GB of disk.
    "dwarf": ("DWARF", 0.1, ("--call-graph", "dwarf,2048")),
}


def record() -> None:
    workload = Workload(f"/usr/bin/python3 {INPUTS}/mixed.py")
    for name, (_, _, options) in KINDS.items():
        workload.attach_perf(name, PERIOD, "-m", "64M", "--buildid-mmap", *options)
    workload.run(1.05 * SAMPLES * PERIOD / 1e9)  # some are lost at such a rate


def reports(table: Table) -> None:
    record()
    for name, (title, most, options) in KINDS.items():
        path = f"{name}.data"
        summary = json.loads(measure(SEP, "-report", "summary", path, "-format", "json").output)
        samples = summary["samples"]
        check(samples > 0.9 * SAMPLES, f"only {samples} samples were recorded")
        ours = measure(SEP, "-report", "hotspots", path, runs=3)
        argv = ("perf", "report", "--stdio", "-i", path, *(NO_GRAPH if options else ()))
        theirs = measure(*argv, runs=1 if options else 3)
        counts = re.findall(r"Event count \(approx.\): (\d+)", theirs.output)
        check(int(counts[0]) == summary["events"][0]["count"], f"{title}: the totals differ")
        table.ratio(f"{title}, {samples:,} samples: CPU seconds", ours.cpu, theirs.cpu, most)


if __name__ == "__main__":
    sys.exit(run_parts({"reports": reports}, "Reports of perf.data", "sep", "perf", "ratio"))
