# SPDX-License-Identifier: GPL-2.0
"""sep -g beside perf record, on programs that Debian built. See docs/performance.md.

scripts/bench stacks [-samples N] [-alone] [-keep DIR] [WORKLOAD]...
"""

import argparse
import bisect
import contextlib
import math
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

from lab.host import call
from lib.bench_attach import INPUTS, attach_perf, compile_sep, cpu_seconds
from lib.bench_stacks import FILE, KERNEL, KERNEL_CODE, binary, judge
from lib.ktap import SEP
from runtimes import usual
from tb7 import spec

PERF_PERIOD = 987_001  # near sep's millisecond, and out of step with it
LEAST_COUNT = 30  # rarer rows are compared as one

Function = tuple[str, int]  # a module's path, and where a function starts in it


class Workload(NamedTuple):
    command: Callable[[], str]
    like_perf: bool = True  # perf cannot name generated code


WORKLOADS = {
    "gcc": Workload(compile_sep),
    "g++": Workload(lambda: f"/usr/bin/g++ -O2 -g -c {INPUTS}/regex.cc"),
    "rustc": Workload(lambda: f"/usr/bin/rustc -O -g {INPUTS}/mixed.rs"),
    "xz": Workload(lambda: "/usr/bin/xz -T2 --block-size=2M -c </usr/bin/python3 >/dev/null"),
    "python3": Workload(lambda: f"/usr/bin/python3 {INPUTS}/mixed.py"),
    "sqlite3": Workload(lambda: f"/usr/bin/sqlite3 <{INPUTS}/mixed.sql >/dev/null"),
    "node": Workload(lambda: f"{usual.node()} {INPUTS}/mixed.js", like_perf=False),
}


def record(workload: Workload, samples: int, with_perf: bool) -> None:
    """The tools all watch one shell, which repeats the command until it has run for long enough."""
    loop = f"echo $$; read go; until [ -e enough ]; do {workload.command()} || exit; done >&2"
    argv = [str(SEP), "-start", "-quiet", "-g", "-out", "r"]
    with subprocess.Popen(
        [*argv, "--", "sh", "-c", loop], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as sep:
        assert sep.stdin and sep.stdout
        pid = int(sep.stdout.readline())
        perfs = []
        if with_perf:
            whole = ("-c", str(PERF_PERIOD), "--call-graph", "dwarf,65528", "-m", "256M")
            small = ("-c", "1013003", "--call-graph", "dwarf", "-m", "8M", "-z")
            perfs = [attach_perf(pid, "whole.data", *whole), attach_perf(pid, "z.data", *small)]
        sep.stdin.write(b"\n")
        while sep.poll() is None and cpu_seconds(pid) < samples / 950:
            time.sleep(0.05)
        Path("enough").touch()
        if any(tool.wait() for tool in (sep, *perfs)):
            sys.exit("bench: a tool or the workload failed")


def perf_functions() -> Counter[Function]:
    """Code that perf has no name for is grouped by readelf's list of FDEs."""
    fields = ("-F", "ip,sym,symoff,dso", "-G", "--no-demangle", "--show-mmap-events")
    mappings: dict[str, list[tuple[int, int, int]]] = {}
    functions: Counter[Function] = Counter()
    for line in call("perf", "script", "-i", "whole.data", *fields).splitlines():
        if found := re.search(r"MMAP2 .*\[(\w+)\((\w+)\) @ (\w+) .* r.x. (.*)", line):
            start, size, offset = (int(number, 16) for number in found.groups()[:3])
            mappings.setdefault(found[4], []).append((start, start + size, start - offset))
        elif found := re.fullmatch(r" *(\w+) \S+?(?:\+(0x\w+))? \((.*)\)", line):
            address, path = int(found[1], 16), found[3]
            if address >> 63:
                functions["[kernel]", address - int(found[2], 16) if found[2] else -1] += 1
            elif path.startswith("/"):
                bias = next(b for low, high, b in reversed(mappings[path]) if low <= address < high)
                offset = address - bias
                start = offset - int(found[2], 16) if found[2] else binary(path).function(offset)
                functions[path, start] += 1
            else:
                functions[path, -1] += 1
    return functions


def symbol_at(file: spec.File, number: int) -> spec.Row | None:
    location = file.row("locations", number)
    symbols = file.symbols[location["module"]]
    at = bisect.bisect(symbols, location["offset"], key=lambda row: int(row["start"]))
    if at and location["offset"] - symbols[at - 1]["start"] < symbols[at - 1]["size"]:
        return dict(symbols[at - 1])
    return None


def sep_functions(file: spec.File) -> Counter[Function]:
    functions: Counter[Function] = Counter()
    for sample in file.tables["samples"]:
        module = file.row("modules", file.row("locations", sample["location"])["module"])
        symbol = symbol_at(file, sample["location"])
        start = (symbol["start"] + module["base"]) % 2**64 if symbol else -1
        if module["kind"] in (KERNEL, KERNEL_CODE):
            functions["[kernel]", start] += 1
        elif module["path"] != b"[unsampled]":  # perf leaves out the time that it cannot sample
            functions[module["path"].decode(), start if module["kind"] == FILE else -1] += 1
    return functions


def errors(ours: Counter[Function], theirs: Counter[Function]) -> dict[Function, float]:
    """The difference between two shares, in its standard errors."""
    rare = ("rare", -1)
    pairs: dict[Function, list[int]] = {}
    for function, count in (ours + theirs).items():
        pair = pairs.setdefault(function if count >= LEAST_COUNT else rare, [0, 0])
        pair[0] += ours[function]
        pair[1] += theirs[function]
    a, b = ours.total(), theirs.total()
    result = {}
    for function, (x, y) in pairs.items():
        share = (x + y) / (a + b)
        deviation = math.sqrt(share * (1 - share) * (1 / a + 1 / b))
        result[function] = abs(x / a - y / b) / (deviation or 1)
    return result


def by_module(functions: Counter[Function]) -> Counter[Function]:
    return Counter((path, -1) for path, _ in functions.elements())


def compare(ours: Counter[Function], theirs: Counter[Function]) -> bool:
    """Chance alone puts one row in 370 past three errors: all together get that same allowance."""
    met = True
    for title, left, right in (
        ("modules", by_module(ours), by_module(theirs)),
        ("functions", ours, theirs),
    ):
        found = errors(left, right)
        tail = NormalDist().cdf(-3)
        beyond = {function: error for function, error in found.items() if error > 3}
        met &= max(found.values()) <= -NormalDist().inv_cdf(tail / len(found))
        print(
            f"  {title}: {len(beyond)} of {len(found)} differ by over 3 standard errors "
            f"(by chance {2 * tail * len(found):.1f}); at most {max(found.values()):.1f}"
        )
        for row, error in beyond.items():
            counts = f"{left[row]} of {left.total()}, perf {right[row]} of {right.total()}"
            print(f"    {row[0]}+{row[1]:#x}: {counts}; {error:.1f}")
    return met


def bench(name: str, samples: int, alone: bool) -> bool:
    workload = WORKLOADS[name]
    with_perf = not alone and workload.like_perf
    record(workload, samples, with_perf)
    data = Path("r.tb7").read_bytes()
    file = spec.File(data)
    count = len(file.tables["samples"])
    met = judge(name, data, file, Path) and count >= samples
    if with_perf:
        for symbols in file.symbols.values():
            symbols.sort(key=lambda row: int(row["start"]))
        met &= compare(sep_functions(file), perf_functions())
        packed = len(call("perf", "script", "-i", "z.data", "-F", "tid", "-G").splitlines())
        ours, theirs = len(data) / count, Path("z.data").stat().st_size / packed
        print(f"  bytes a sample: {ours:.1f}, perf -z {theirs:.1f}; ratio {ours / theirs:.3f}")
        met &= ours <= 0.1 * theirs
    print(f"  {'met' if met else 'MISSED'}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-samples", type=int, default=20_000)
    parser.add_argument("-alone", action="store_true", help="leave out perf and the comparisons")
    parser.add_argument("-keep", type=Path, help="a folder for sep's files")
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(WORKLOADS):
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")
    met = True
    for name in arguments.names or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            met &= bench(name, arguments.samples, arguments.alone)
            data = Path("r.tb7").read_bytes()
        if arguments.keep:
            (arguments.keep / f"{name}.tb7").write_bytes(data)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
