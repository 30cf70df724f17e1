# SPDX-License-Identifier: GPL-2.0
"""scripts/bench merge [files|waits|stacks]: a job of 10,000 ranks."""

import json
import os
import random
import sys
from pathlib import Path

from lib.bench_attach import INPUTS
from lib.figures import Table, Usage, check, measure, run_parts
from lib.ktap import BUILD, SEP
from tb7.crafted import Shape

FILES, OPEN_FILES = 10_000, 32
MOST_MIB = 500e6 / 2**20
SAMPLES, INTERVALS = 6000, 11_000  # either makes a file of 60 KB
PAGE_FILES = 5000  # a page holds 30 million samples
REPORTS = ("ranks", "callstacks -focus parse", "timeline", "loops")
EXPORTS = ("pprof", "html", "perf")


def deal(samples: int, program: str, seconds: int, *options: str) -> None:
    """Records one real run, and deals its samples to the files of a job."""
    target = ("/usr/bin/python3", INPUTS / program, str(seconds))
    measure(SEP, "-start", *options, "-buffer-size", "64M", "-out", "pool", "--", *target)
    measure(BUILD / "selftests/bench/deal", "pool.tb7", str(FILES), str(samples))
    size = sum(path.stat().st_size for path in Path().glob("rank.*.tb7")) / FILES
    check(50e3 < size < 75e3, f"a file has {size:.0f} bytes")


def run(words: str, count: int = FILES) -> Usage:
    names = (f"rank.{rank}.tb7" for rank in range(count))
    return measure("prlimit", f"--nofile={OPEN_FILES}", SEP, *words.split(), *names)


def row(table: Table, title: str, usage: Usage, *more: float) -> None:
    table.row(title, usage.cpu, usage.mib, *more, target="500 MB", met=usage.mib < MOST_MIB)


def files(table: Table) -> None:
    deal(SAMPLES, "rank.py", 150, "-g", "-freq", "10000")
    table.heading("hotspots, with totals", "CPU seconds", "peak MiB", "ms a file")
    for count in (1000, 3000, FILES):
        usage = run("-report hotspots -format json", count)
        found = sum(item["samples"] for item in json.loads(usage.output)["rows"])
        check(found == count * SAMPLES, f"{count} files have {found} samples")
        row(table, f"{count:,} files", usage, 1000 * usage.cpu / count)
    table.heading(f"{FILES:,} files", "CPU seconds", "peak MiB")
    for words in REPORTS:
        row(table, words, run(f"-out /dev/null -report {words}"))
    for form in EXPORTS:
        count = PAGE_FILES if form == "html" else FILES
        row(table, f"-export {form}, {count:,}", run(f"-out /dev/null -export {form}", count))


def waits(table: Table) -> None:
    deal(INTERVALS, "handoff.py", 5, "-atype", "threading")
    table.heading(f"{FILES:,} files of -atype threading", "CPU seconds", "peak MiB")
    for kind in ("threading", "waits"):
        row(table, kind, run(f"-report {kind} -out /dev/null"))


def stacks(table: Table) -> None:
    """The worst case, in which the files have almost no frame in common."""
    rng, count, depth, each = random.Random(1), 400, 20, 500
    for rank in range(count):
        shape = Shape(host=b"%d" % rank)
        locations = [shape.location(f"f{number}") for number in range(1000)]
        shape.tables["frames"] = [
            {"caller": at if at % depth else 0, "location": rng.choice(locations)}
            for at in range(depth * each)
        ]
        shape.samples = [{"location": 1, "frame": depth * (at + 1)} for at in range(each)]
        Path(f"rank.{rank}.tb7").write_bytes(shape.data())
    frames = count * depth * each
    table.heading(f"{frames:,} different frames", "CPU seconds", "peak MiB", "bytes each")
    usage = run("-report hotspots", count)
    row(table, "hotspots, with totals", usage, usage.mib * 2**20 / frames)


if __name__ == "__main__":
    # A file in memory would not show in the resident size.
    os.environ["TMPDIR"] = "/var/tmp"
    check(measure("stat", "-fc%T", "/var/tmp").output != "tmpfs\n", "/var/tmp must be on a disk")
    sys.exit(run_parts({"files": files, "waits": waits, "stacks": stacks}))
