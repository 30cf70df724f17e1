#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""viewer.py [SAMPLES]: how long each export takes, and how long Chromium takes to open the page.

The profile is made up: 64 threads on 16 CPUs in 20,000 functions, with a new stack for
every fourth sample. The target is a million samples in under 2 s.
"""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from export.browser import Browser, chromium
from export.synthetic import Profile
from lib import ktap

FUNCTIONS, THREADS, CPUS, SECONDS, RUNS = 20_000, 64, 16, 60, 5
TARGET_SECONDS = 2


def invent(count: int) -> bytes:
    rng = random.Random(1)
    file = Profile(SECONDS)
    file.event(b"cycles")
    threads = [file.task(100 + number, b"server") for number in range(THREADS)]
    module = file.module(b"/nowhere/server", *threads)
    places = [
        file.function(module, b"server::part%d::work(int)" % n, (b"f%d.cc" % (n // 40), n, b""))
        for n in range(FUNCTIONS)
    ]
    stacks = [places[:8]]
    for number in range(count):
        if number % 4:
            stack = stacks[int(len(stacks) * rng.random() ** 3)]
        else:
            stack = rng.choice(stacks)[: rng.randrange(8, 60)] + rng.choices(places, k=3)
            stacks.append(stack)
        file.sample(number * SECONDS / count, rng.choice(threads), stack, cpu=number % CPUS)
    depth = statistics.mean(map(len, stacks))
    print(f"{count:,} samples, {len(stacks):,} stacks of {depth:.0f} frames on average")
    return file.data()


def export(form: str, source: Path) -> Path:
    path = source.with_suffix(f".{form}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([ktap.SEP, "-export", form, source, "-out", path, "-quiet"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"-export {form}: {seconds:.2f} CPU-seconds, {path.stat().st_size / 1e6:.1f} MB")
    return path


def renderer_seconds(browser: Browser) -> float:
    metrics = browser.devtools("Performance.getMetrics")["metrics"]
    return float(next(row["value"] for row in metrics if row["name"] == "ProcessTime"))


def time_page(page: Path, count: int) -> float:
    walls, cpus, drags = [], [], []
    for _ in range(RUNS):
        with chromium() as browser:
            walls.append(browser.open(page))
            browser.devtools("Performance.enable")
            cpus.append(renderer_seconds(browser))
            assert browser.text("#scope") == f"{count:,} samples"
            before = renderer_seconds(browser)
            browser.drag(".track canvas", 0.1, 0.9)
            browser.settle()
            drags.append(renderer_seconds(browser) - before)
    for name, values in (("open, s", walls), ("open, CPU-s", cpus), ("drag, CPU-s", drags)):
        middle = statistics.median(values)
        print(f"{name}: median {middle:.2f} of {RUNS}, {min(values):.2f} to {max(values):.2f}")
    return statistics.median(walls)


def main() -> int:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "big.tb7")
        source.write_bytes(invent(count))
        for form in ("folded", "pprof", "perf"):
            export(form, source).unlink()
        return time_page(export("html", source), count) > TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
