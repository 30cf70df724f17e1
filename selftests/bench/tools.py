# SPDX-License-Identifier: GPL-2.0
"""sep's files, reports and start-up beside perf's, on this machine. See docs/performance.md."""

import json
import os
import re
import statistics
import sys
from pathlib import Path
from typing import Any

from lib.bench_attach import INPUTS, Workload, compile_sep
from lib.figures import Table, Usage, check, measure, run_parts
from lib.ktap import SEP

SIZE_PERIOD = 250_000  # perf's default rate
SIZE_SAMPLES = 150_000
REPORT_PERIOD = 40_000
REPORT_SAMPLES = 1_000_000
START_RUNS = 7
PERF_REPORT = ("perf", "report", "--stdio", "-n", "-s", "dso,sym", "-g", "none", "--no-inline")


def summary(name: str) -> Any:
    return json.loads(measure(SEP, "-report", "summary", name, "-format", "json").output)


def sizes(table: Table) -> None:
    job = f"/usr/bin/g++ -O2 -g -c {INPUTS}/regex.cc"
    workload = Workload(f"{{ {job} -o 1.o & {job} -o 2.o && wait $!; }}")
    for stacks, options in (("none", ()), ("fp", ("-g",))):
        workload.attach_sep(stacks, SIZE_PERIOD, "-stacks", stacks)
        workload.attach_perf(stacks, SIZE_PERIOD, "-z", *options)
    workload.run(SIZE_SAMPLES * SIZE_PERIOD / 1e9)
    for stacks, title in (("none", "flat"), ("fp", "frame pointers")):
        ours = summary(stacks)["samples"]
        script = measure("perf", "script", "-i", f"{stacks}.data", "-F", "tid", "-G")
        theirs = len(script.output.splitlines())
        check(0.9 < ours / theirs < 1.1, f"sep has {ours} samples and perf has {theirs}")
        table.ratio(
            f"bytes for a sample of {ours:,}, {title}",
            Path(f"{stacks}.tb7").stat().st_size / ours,
            Path(f"{stacks}.data").stat().st_size / theirs,
            0.6,
        )


def counted(report: Usage) -> int:
    """Both tools print each row's own samples after its percentages."""
    counts = re.findall(r"^(?: *[\d.]+%)+ +([\d,]+) ", report.output, re.MULTILINE)
    return sum(int(count.replace(",", "")) for count in counts)


def hotspots(table: Table, name: str, title: str, time_target: float) -> None:
    samples, total = summary(name)["samples"], name == "deep"
    check(samples > 0.9 * REPORT_SAMPLES, f"only {samples} samples were recorded")
    measure(SEP, "-export", "perf", name, "-out", "same.data")
    ours = measure(SEP, "-report", "hotspots", name, runs=5)
    children = "--children" if total else "--no-children"
    theirs = measure(*PERF_REPORT, children, "-i", "same.data", runs=1 if total else 5)
    check(counted(ours) == counted(theirs) == samples, f"{title}: a report leaves samples out")
    check(("Total" in ours.output[:80]) == total, f"{title}: sep's columns are not those meant")
    table.ratio(f"{title} of {samples:,}: CPU seconds", ours.cpu, theirs.cpu, time_target)
    table.ratio("  peak MiB", ours.mib, theirs.mib, 0.5)


def reports(table: Table) -> None:
    workload = Workload(compile_sep())
    workload.attach_sep("flat", REPORT_PERIOD, "-buffer-size", "8M")
    workload.attach_sep("deep", REPORT_PERIOD, "-g", "-buffer-size", "64M")
    workload.run(1.05 * REPORT_SAMPLES * REPORT_PERIOD / 1e9)  # some are lost at such a rate
    hotspots(table, "flat", "hotspots", 0.2)
    hotspots(table, "deep", "with total time,", 0.1)


def start_up(table: Table) -> None:
    commands: list[tuple[str | Path, ...]] = [
        (SEP, "-start", "-a", "-out", "true", "--", "true"),
        ("perf", "record", "-a", "-o", "true.data", "--", "true"),
        ("perf", "record", "-a", "-o", "true.data", "--no-bpf-event", "--", "true"),
    ]
    rounds = [[measure(*argv).elapsed for argv in commands] for _ in range(START_RUNS)]
    ours, theirs, hurried = (statistics.median(times) for times in zip(*rounds, strict=True))
    check(summary("true")["complete"], "the collection around true is not complete")
    table.ratio("the whole system around true: seconds", ours, theirs, 0.25)
    table.ratio("  beside perf --no-bpf-event", ours, hurried, None)


PARTS = {"start-up": start_up, "sizes": sizes, "reports": reports}


if __name__ == "__main__":
    check(not os.geteuid(), "sampling the whole system needs root: use sudo")
    sys.exit(run_parts(PARTS, "The tools, on this machine", "sep", "perf", "ratio"))
