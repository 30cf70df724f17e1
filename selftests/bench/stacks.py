# SPDX-License-Identifier: GPL-2.0
"""sep -g beside perf record, on programs that Debian built. docs/stacks.md has the method.

scripts/bench stacks [-samples N] [WORKLOAD]...
"""

import argparse
import bisect
import contextlib
import functools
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

from jit import runtimes
from lab.host import call
from lib.bench_attach import INPUTS, attach_perf, compile_sep, cpu_seconds
from lib.ktap import SEP
from tb7 import spec

PERF_PERIOD = 987_001  # near sep's millisecond, and out of step with it
LEAST_COUNT = 30  # rarer rows are compared as one
CUT = 2
FILE, KERNEL, KERNEL_CODE = 1, 2, 7

Function = tuple[str, int]  # a module's path, and where a function starts in it


class Workload(NamedTuple):
    command: Callable[[], str]
    jit: bool = False


WORKLOADS = {
    "gcc": Workload(compile_sep),
    "g++": Workload(lambda: f"/usr/bin/g++ -O2 -g -c {INPUTS}/regex.cc"),
    "rustc": Workload(lambda: f"/usr/bin/rustc -O -g {INPUTS}/mixed.rs"),
    "xz": Workload(lambda: "/usr/bin/xz -T2 --block-size=2M -c </usr/bin/python3 >/dev/null"),
    "python3": Workload(lambda: f"/usr/bin/python3 {INPUTS}/mixed.py"),
    "sqlite3": Workload(lambda: f"/usr/bin/sqlite3 <{INPUTS}/mixed.sql >/dev/null"),
    "node-jit": Workload(lambda: f"{runtimes.node()} {INPUTS}/mixed.js", jit=True),
    "python-jit": Workload(lambda: f"{runtimes.python()} {INPUTS}/mixed.py", jit=True),
}


class Binary:
    """A file as binutils reads it, in offsets."""

    def __init__(self, path: str) -> None:
        self.path = path
        headers = call("readelf", "-hlW", path)
        load = re.findall(r"LOAD +(\w+) (\w+) .* E ", headers)[0]
        self.shift = int(load[1], 16) - int(load[0], 16)
        self.entry = int(re.findall(r"Entry point address: +(\w+)", headers)[0], 16) - self.shift

    @functools.cached_property
    def ranges(self) -> list[tuple[int, int]]:
        frames = call("readelf", "--debug-dump=no-follow-links,frames", self.path)
        found = re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", frames)
        return sorted((int(a, 16) - self.shift, int(b, 16) - self.shift) for a, b in found)

    @functools.cached_property
    def clones(self) -> list[int]:
        """Where it calls clone or clone3: the call's number goes in eax, and then comes syscall."""
        call_of_clone = rb"\xb8(?:\x38\x00|\xb3\x01)\x00\x00\x0f\x05"
        return [found.start() for found in re.finditer(call_of_clone, Path(self.path).read_bytes())]

    def function(self, offset: int) -> int:
        start, end = self.ranges[bisect.bisect(self.ranges, (offset, 2**64)) - 1]
        return start if start <= offset < end else -1


binary = functools.cache(Binary)


def record(workload: Workload, samples: int) -> None:
    """The tools all watch one shell, which repeats the command until it has run for long enough."""
    loop = f"echo $$; read go; until [ -e enough ]; do {workload.command()} || exit; done >&2"
    argv = [str(SEP), "-start", "-quiet", "-g", "-out", "r", *["-jit"] * workload.jit]
    with subprocess.Popen(
        [*argv, "--", "sh", "-c", loop], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as sep:
        assert sep.stdin and sep.stdout
        pid = int(sep.stdout.readline())
        perfs = []
        if not workload.jit:
            whole = ("-c", str(PERF_PERIOD), "--call-graph", "dwarf,65528", "-m", "32M")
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
        else:
            functions[module["path"].decode(), start if module["kind"] == FILE else -1] += 1
    return functions


def is_origin(file: spec.File, number: int) -> bool:
    """By the file's entry point or the clone system call, and not by what the unwinder thought."""
    location = file.row("locations", number)
    module = file.row("modules", location["module"])
    if module["kind"] != FILE:
        return False
    code = binary(module["path"].decode())
    return any(location["offset"] - start in range(80) for start in (code.entry, *code.clones))


def share_whole(file: spec.File) -> float:
    """A stack that is cut had a user context, even if not one frame of it is left."""
    roots = [0]
    for frame in file.tables["frames"]:
        roots.append(roots[frame["caller"]] or frame["location"])
    whole = total = 0
    for sample in file.tables["samples"]:
        root = roots[sample["frame"]] or sample["location"]
        kind = file.row("modules", file.row("locations", root)["module"])["kind"]
        if sample["flags"] & CUT or kind not in (KERNEL, KERNEL_CODE):
            total += 1
            whole += is_origin(file, root)
    return whole / total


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
    for title, found in (
        ("modules", errors(by_module(ours), by_module(theirs))),
        ("functions", errors(ours, theirs)),
    ):
        tail = NormalDist().cdf(-3)
        beyond = {function: error for function, error in found.items() if error > 3}
        met &= max(found.values()) <= -NormalDist().inv_cdf(tail / len(found))
        print(
            f"  {title}: {len(beyond)} of {len(found)} differ by over 3 standard errors "
            f"(by chance {2 * tail * len(found):.1f}); at most {max(found.values()):.1f}"
        )
        for (path, start), error in beyond.items():
            print(f"    {path}+{start:#x}: {ours[path, start]}, {theirs[path, start]}; {error:.1f}")
    return met


def bench(name: str, samples: int) -> bool:
    workload = WORKLOADS[name]
    record(workload, samples)
    data = Path("r.tb7").read_bytes()
    file = spec.File(data)
    for symbols in file.symbols.values():
        symbols.sort(key=lambda row: int(row["start"]))
    count, whole = len(file.tables["samples"]), share_whole(file)
    lost = sum({row["cpu"]: row["lost_samples"] for row in file.tables["totals"]}.values())
    engine = file.tables["run"][0]["engine"].decode()
    print(f"{name}: {count} samples ({engine}), {lost} lost, {100 * whole:.2f}% whole")
    met = count >= samples and not lost and whole >= (0.95 if workload.jit else 0.99)
    if not workload.jit:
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
    parser.add_argument("-keep", type=Path, help="a folder for sep's files")
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(WORKLOADS):
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")
    met = True
    for name in arguments.names or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            met &= bench(name, arguments.samples)
            data = Path("r.tb7").read_bytes()
        if arguments.keep:
            (arguments.keep / f"{name}.tb7").write_bytes(data)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
