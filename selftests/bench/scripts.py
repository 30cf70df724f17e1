# SPDX-License-Identifier: GPL-2.0
"""What reading Python, Java and Node.js costs, beside py-spy. See docs/performance.md.

scripts/bench scripts [py-spy] [slowdown]
"""

import contextlib
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from jit import runtimes
from lab.host import call
from lib.bench_attach import INPUTS
from lib.figures import Table, check, measure, run_parts
from lib.ktap import SEP
from runtimes.fetch import from_conda

RATE = "1000"
START = (SEP, "-start", "-quiet", "-out", "r", "-ec", "cpu-clock", "-freq", RATE)
PYTHON = ("/usr/bin/python3", INPUTS / "rounds.py")
ROUNDS = 30  # under py-spy they take a hundred times as long
PAIRS = 300
WARM_UP_SECONDS = {"java": 30, "node": 3}


def samples_in_scripts() -> tuple[int, float]:
    """The samples, and the percentage of them that has a script's function in its stack."""
    folded = call(SEP, "-export", "folded", "r", "-out", "-", "-quiet").splitlines()
    counts = [(int(line.rpartition(" ")[2]), "one_round" in line) for line in folded]
    total = sum(count for count, _ in counts)
    return total, 100 * sum(count for count, named in counts if named) / total


def beside_py_spy(table: Table) -> None:
    """The whole cost is the profiler's CPU time, and the time that the program loses."""
    spy = (from_conda("py-spy") / "bin/py-spy", "record", "--native", "--rate", RATE)
    output = ("--format", "raw", "--output", "spy.txt")
    profilers: dict[str, tuple[str | Path, ...]] = {
        "alone": (),
        "sep": (*START, "-g", "--"),
        # Its status is 1 if the program's exit comes while it is stopping that.
        "py-spy": ("sh", "-c", '"$@"; test -s spy.txt', "sh", *spy, *output, "--"),
    }
    own: dict[str, list[float]] = {name: [] for name in profilers}
    elapsed: dict[str, list[float]] = {name: [] for name in profilers}
    for name, prefix in profilers.items():
        for _ in range(1 if name == "py-spy" else 5):
            usage = measure(*prefix, *PYTHON, str(ROUNDS))
            took, cpu = map(float, re.findall(r"took (\S+) (\S+)", usage.output)[0])
            own[name].append(max(usage.cpu - cpu, 0))
            elapsed[name].append(took)
    cpus = {name: statistics.median(times) for name, times in own.items()}
    alone = statistics.median(elapsed["alone"])
    lost = {name: max(statistics.median(times) - alone, 0) for name, times in elapsed.items()}
    ours, named = samples_in_scripts()
    theirs = sum(int(line.rpartition(" ")[2]) for line in Path("spy.txt").read_text().splitlines())
    check(named > 95, f"only {named:.1f}% of sep's samples have Python frames")
    table.heading(f"a Python program of {alone:.1f} s", "sep", "py-spy", "ratio")
    table.ratio("samples", ours, theirs, None)
    table.ratio("the profiler's CPU seconds", cpus["sep"], cpus["py-spy"], None)
    table.ratio("seconds that the program loses", lost["sep"], lost["py-spy"], None)
    table.ratio("both", cpus["sep"] + lost["sep"], cpus["py-spy"] + lost["py-spy"], 0.5)


@contextlib.contextmanager
def running(*argv: str | Path) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def time_round(program: "subprocess.Popen[str]") -> float:
    assert program.stdin and program.stdout
    print(file=program.stdin, flush=True)
    return float(program.stdout.readline())


def slowdown_of(program: "subprocess.Popen[str]", *options: str) -> tuple[float, float]:
    """Rounds with sampling and without take turns. The median percentage, and its error."""
    ratios = []
    target = ("-target-pid", str(program.pid))
    subprocess.run([*START, *options, *target, "-d", "0", "-nb"], check=True)
    for _ in range(PAIRS):
        sampled = time_round(program)
        call(SEP, "-pause", "-quiet")
        ratios.append(100 * (sampled / time_round(program) - 1))
        call(SEP, "-resume", "-quiet")
    call(SEP, "-stop", "-quiet")
    summary = json.loads(call(SEP, "-report", "summary", "r", "-format", "json"))
    check(not summary["lost"], "samples were lost")
    check(not options or samples_in_scripts()[1] > 30, "the stacks lack the script's frames")
    low, middle, high = statistics.quantiles(ratios)
    return middle, 0.93 * (high - low) / PAIRS**0.5


def slowdown(table: Table) -> None:
    call(runtimes.java("javac"), "-d", ".", INPUTS / "Rounds.java")
    programs: dict[str, tuple[str | Path, ...]] = {
        "python": PYTHON,
        "python, 100 frames deeper": (*PYTHON, "0", "100"),
        "java": (runtimes.java(), "Rounds", INPUTS / "Rounds.java"),
        "node": (runtimes.node(), INPUTS / "rounds.js"),
    }
    table.heading("the program's slowdown", "percent", "error")
    for name, argv in programs.items():
        with running(*argv) as program:
            warm = time.monotonic() + WARM_UP_SECONDS.get(name, 0)
            while time_round(program) and time.monotonic() < warm:
                pass
            for options in ((), ("-g",)):
                percent, error = slowdown_of(program, *options)
                title = " ".join((name, *options))
                table.row(title, percent, error, target="3", met=percent < 3)


if __name__ == "__main__":
    sys.exit(run_parts({"py-spy": beside_py_spy, "slowdown": slowdown}))
