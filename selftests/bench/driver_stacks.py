# SPDX-License-Identifier: GPL-2.0
"""sep -g with the driver, in the lab, on programs that Debian built. See docs/performance.md.

scripts/bench driver_stacks [-engine ENGINE] [-seconds N] [WORKLOAD]...
"""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lab.guest import Guest
from lab.host import call
from lib.bench_attach import INPUTS
from lib.bench_stacks import judge
from lib.figures import check
from lib.ktap import ROOT
from runtimes import usual
from tb7 import spec

PYTHON = Path("/usr/bin/python3")
SHELL = "/lab/bin/busybox"


class Workload(NamedTuple):
    """A command to repeat, and the files that it needs, with the program first."""

    command: str
    files: list[Path]


def compiler(driver: str, name: str, *source: str | Path) -> Workload:
    """The guest has no headers, so it gets the compiler proper and preprocessed text."""
    text = Path(f"{name}.i").absolute()
    call(driver, "-E", "-O2", "-w", *source, "-o", text)
    proper = Path(call(driver, f"-print-prog-name={name}").strip())
    command = f"./{name} -quiet -fpreprocessed -w -O2 -g -o /dev/null {text.name}"
    return Workload(command, [proper, text])


def gcc() -> Workload:
    flags = ("-D_GNU_SOURCE", f"-I{ROOT}/user", f"-I{ROOT}/kernel")
    return compiler("/usr/bin/gcc", "cc1", *flags, ROOT / "user/profile/read.c")


def python3() -> Workload:
    library = Path(call(PYTHON, "-c", "import os; print(os.path.dirname(os.__file__))").strip())
    paths = f"PYTHONHOME=/work PYTHONPATH=/work/{library.name}:/work/{library.name}/lib-dynload"
    return Workload(f"{paths} ./python3 mixed.py", [PYTHON, library, INPUTS / "mixed.py"])


def rustc() -> Workload:
    library = Path(call("/usr/bin/rustc", "--print", "target-libdir").strip())
    command = f"./rustc -L {library.name} -O -g --emit obj mixed.rs"
    return Workload(command, [Path("/usr/bin/rustc"), library, INPUTS / "mixed.rs"])


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "gcc": gcc,
    "g++": lambda: compiler("/usr/bin/g++", "cc1plus", INPUTS / "regex.cc"),
    "xz": lambda: Workload("./xz -T2 --block-size=2M -c <python3", [Path("/usr/bin/xz"), PYTHON]),
    "python3": python3,
    "sqlite3": lambda: Workload(
        "./sqlite3 <mixed.sql", [Path("/usr/bin/sqlite3"), INPUTS / "mixed.sql"]
    ),
    "rustc": rustc,
    "node": lambda: Workload("./node mixed.js", [usual.node(), INPUTS / "mixed.js"]),
}


def bench(name: str, engine: str, seconds: float) -> bool:
    workload = WORKLOADS[name]()
    files = {file.name: file for file in workload.files}

    def locate(path: str) -> Path:
        if path == SHELL:
            return Path("busybox").absolute()
        first, _, rest = path.removeprefix("/work/").partition("/")
        return files[first] / rest if first in files else Path(path)

    loop = f"while {workload.command} >/dev/null; do :; done &"
    loop += f" sleep {seconds}; kill $! && killall -9 {workload.files[0].name}"
    options = f"-engine {engine} -g -no-auto-finalize"
    with Guest(smp=1, icount=True, add=workload.files) as guest:
        done = guest.run(f"sepreg -i && sep -start -out r {options} -- sh -c '{loop}'", 900)
        check(not done.status, done.stderr)
        data = guest.read("r.tb7")
        Path("busybox").write_bytes(guest.read(SHELL))
    met = judge(name, data, spec.File(data), locate)
    print(f"  {'met' if met else 'MISSED'}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-engine", default="shared", choices=("direct", "shared", "timer"))
    parser.add_argument("-seconds", type=float, default=10, help="of 10^9 instructions each")
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(WORKLOADS):
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")
    met = True
    for name in arguments.names or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            met &= bench(name, arguments.engine, arguments.seconds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
