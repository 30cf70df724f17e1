# SPDX-License-Identifier: GPL-2.0
"""What reading Python, Java and Node.js costs, beside py-spy. See docs/performance.md.

scripts/bench scripts [py-spy] [slowdown] [floor]
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.host import call
from lib.bench_attach import INPUTS
from lib.figures import Table, check, measure, run_parts
from lib.ktap import SEP
from runtimes import usual
from runtimes.fetch import from_conda

RATE = "1000"
START = (SEP, "-start", "-quiet", "-out", "r", "-ec", "cpu-clock", "-freq", RATE)
PYTHON = ("/usr/bin/python3", INPUTS / "rounds.py")
SECONDS = "10"
PAIRS = 300
WARM_UP_SECONDS = {"java": 30, "node": 3}


def samples_in_scripts() -> tuple[int, float]:
    """The samples, and the percentage of them that has a script's function in its stack."""
    folded = call(SEP, "-export", "folded", "r", "-out", "-", "-quiet").splitlines()
    counts = [(int(line.rpartition(" ")[2]), "one_round" in line) for line in folded]
    total = sum(count for count, _ in counts)
    return total, 100 * sum(count for count, named in counts if named) / total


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


def cost_of(program: "subprocess.Popen[str]", *profiler: str | Path) -> tuple[float, float]:
    """The profiler's CPU seconds, and the seconds that the program loses while that runs."""
    alone = [time_round(program) for _ in range(100)]
    with ThreadPoolExecutor() as pool:
        usage, rounds = pool.submit(measure, *profiler), []
        while not usage.done():
            rounds.append(time_round(program))
    alone += [time_round(program) for _ in range(100)]
    return usage.result().cpu, max(sum(rounds) - len(rounds) * statistics.fmean(alone), 0)


def beside_py_spy(table: Table) -> None:
    spy = (from_conda("py-spy") / "bin/py-spy", "record", "--native", "--rate", RATE)
    output = ("--format", "raw", "--output", "spy.txt")
    with running(*PYTHON) as program:
        pid = str(program.pid)
        ours = cost_of(program, *START, "-g", "-d", SECONDS, "-target-pid", pid)
        theirs = cost_of(program, *spy, *output, "--duration", SECONDS, "--pid", pid)
    samples, named = samples_in_scripts()
    check(named > 95, f"only {named:.1f}% of sep's samples have Python frames")
    lines = Path("spy.txt").read_text(encoding="utf-8").splitlines()
    table.heading(f"attached to Python for {SECONDS} s", "sep", "py-spy", "ratio")
    table.ratio("samples", samples, sum(int(line.rpartition(" ")[2]) for line in lines), None)
    table.ratio("the profiler's CPU seconds", ours[0], theirs[0], None)
    table.ratio("seconds that the program loses", ours[1], theirs[1], None)
    table.ratio("both", sum(ours), sum(theirs), 0.5)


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
    check("-g" not in options or samples_in_scripts()[1] > 30, "the stacks lack the script")
    low, middle, high = statistics.quantiles(ratios)
    return middle, 0.93 * (high - low) / PAIRS**0.5


def slowdown(table: Table) -> None:
    call(usual.java("javac"), "-d", ".", INPUTS / "Rounds.java")
    programs: dict[str, tuple[str | Path, ...]] = {
        "python": PYTHON,
        "python, 100 frames deeper": (*PYTHON, "100"),
        "java": (usual.java(), "Rounds", INPUTS / "Rounds.java"),
        "node": (usual.node(), INPUTS / "rounds.js"),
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


def floor(table: Table) -> None:
    """These options run no BPF, and so read nothing but a little of the stack."""
    table.heading("the interrupts alone", "percent", "error")
    with running(*PYTHON) as program:
        table.row("python", *slowdown_of(program, "-stacks", "copy", "-stack-size", "1K"))


if __name__ == "__main__":
    sys.exit(run_parts({"py-spy": beside_py_spy, "slowdown": slowdown, "floor": floor}))
