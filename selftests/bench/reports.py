#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The time and memory of reports on a million samples. See docs/reports.md."""

import contextlib
import random
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

from lib.figures import Table, measure
from lib.ktap import SEP
from tb7.crafted import Shape

SAMPLES = 1_000_000
FUNCTIONS = 5_000
FRAMES = 300_000
TARGET_SECONDS = 1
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


def main() -> int:
    table = Table()
    table.heading("Reports on a million samples", "CPU seconds", "MiB")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_files(Path(folder))
        for name, request in REQUESTS:
            usage = measure(SEP, "-report", *request.split(), name, runs=3)
            met = usage.cpu < TARGET_SECONDS
            table.row(
                f"{request}, of {name}", usage.cpu, usage.mib, target=f"{TARGET_SECONDS} s", met=met
            )
    return int(table.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
