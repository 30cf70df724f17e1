# SPDX-License-Identifier: GPL-2.0
"""scripts/bench ranks [COUNT]: -report ranks on so many files, and its error without stacks."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lib.ktap import SEP
from lib.local import START
from mpi import openmpi
from tb7 import crafted, spec

FUNCTIONS, SAMPLES = 100, 2000
TCP = ("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")
SHAPES = {
    "rounds of 10 ms": ((), ("100", "10000", "1")),
    "rounds of 0.2 ms": ((), ("5000", "200", "1")),
    "work in memset": ((), ("100", "10000", "1", "libc")),
    "over TCP": (TCP, ("100", "10000", "1")),
}


def write_job(folder: Path, count: int) -> None:
    generator, shape = random.Random(1), crafted.Shape()
    for number in range(SAMPLES):
        module = generator.choice(("app", "libmpi.so.40", "libc.so.6"))
        shape.sample(f"f{generator.randrange(FUNCTIONS)}@{module}", at=number / 1000)
    del shape.tables["run"], shape.tables["processes"]
    rest = shape.data().removeprefix(spec.HEAD)
    for rank in range(count):
        job = {"rank": rank + 1, "job_size": count, "job": b"1.0"}
        run = job | {"tick": 1000, "stacks": b"none", "host": b"node%d" % rank}
        head = crafted.metadata("run", run) + crafted.metadata("processes", job | {"pid": 7})
        (folder / f"rank.{rank}.tb7").write_bytes(spec.HEAD + head + rest)


def measure_scale(folder: Path, count: int) -> None:
    write_job(folder, count)
    for kind in ("hotspots", "ranks"):
        start = time.monotonic()
        argv = (SEP, "-q", "-report", kind, "-r", folder, "-format", "json")
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert not status
        print(
            f"{kind} of {count:,} ranks: {time.monotonic() - start:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss >> 10} MiB"
        )


def measure_inference(folder: Path) -> None:
    openmpi.isolate()
    openmpi.build(folder / "program", "-l:libmpi.so.40")
    for name, (options, words) in SHAPES.items():
        job = ("mpirun.openmpi", "-n", "4", *options, str(folder / "program"), *words)
        argv = [str(SEP), *START, "-q", "-g", "-out", str(folder / "r"), "--", *job]
        subprocess.run(argv, env=os.environ | openmpi.VARIABLES, capture_output=True, check=True)
        data = (folder / "r.tb7").read_bytes()
        exact, inferred = (
            [row["mpi_percent"] for row in crafted.report(each, "ranks")["ranks"]]
            for each in (data, openmpi.without_stacks(data))
        )
        error = max(abs(a - b) for a, b in zip(exact, inferred, strict=True))
        print(f"{name}: {min(exact):.0f}% to {max(exact):.0f}% in MPI; off by {error:.1f} points")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        measure_scale(Path(directory), int(sys.argv[1]) if sys.argv[1:] else 10000)
        measure_inference(Path(directory))
