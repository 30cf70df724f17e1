#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The time and memory of reports on a million samples. See docs/reports.md."""

import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path
from typing import Any

from lib.ktap import SEP
from tb7.crafted import Shape

SAMPLES = 1_000_000
FUNCTIONS = 5_000
FRAMES = 300_000
TARGET_SECONDS = 1.0
REQUESTS = (
    ("flat", "hotspots"),
    ("stacks", "hotspots"),
    ("stacks", "hotspots -from 2 -to 7"),
    ("stacks", "callers f1"),
    ("stacks", "top-down -limit 100"),
    ("stacks", "lines"),
    ("stacks", "timeline"),
    ("stacks", "diff stacks"),
)


def write_files(folder: Path) -> None:
    """A frame's caller is one of the later three quarters of those before it: about 20 deep."""
    rng = random.Random(1)
    shape = Shape()
    thread = shape.thread(7, "app")
    places = [shape.location(f"f{n}+{offset}") for n in range(FUNCTIONS) for offset in range(8)]
    weights = list(accumulate(1 / (rank + 8) for rank in range(len(places))))
    callers = [0] + [rng.randint(number // 4, number) for number in range(1, FRAMES)]
    sites = rng.choices(places, cum_weights=weights, k=FRAMES)
    leaves = rng.choices(places, cum_weights=weights, k=SAMPLES)
    shape.samples = [
        {"thread": thread, "time": 10 * number, "location": leaf}
        for number, leaf in enumerate(leaves)
    ]
    (folder / "flat.tb7").write_bytes(shape.data())
    shape.tables["frames"] = [
        {"caller": caller, "location": site} for caller, site in zip(callers, sites, strict=True)
    ]
    for sample in shape.samples:
        sample["frame"] = rng.randint(1, FRAMES)
    (folder / "stacks.tb7").write_bytes(shape.data())


def measure(folder: str, name: str, request: str) -> tuple[float, float]:
    """CPU seconds and MiB. The peak is never below this process's, which a child inherits."""
    argv = [str(SEP), "-report", *request.split(), name]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, cwd=folder, **quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(argv)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        writer = multiprocessing.Process(target=write_files, args=[Path(folder)])
        writer.start()
        writer.join()
        print(f"{'file':<8}{'report':<26}CPU seconds    MiB   target")
        for name, request in REQUESTS:
            seconds, mib = min(measure(folder, name, request) for _ in range(3))
            verdict = f"{TARGET_SECONDS:.0f} s {'met' if seconds < TARGET_SECONDS else 'MISSED'}"
            print(f"{name:<8}{request:<26}{seconds:>11.2f}{mib:>7.0f}   {verdict}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
