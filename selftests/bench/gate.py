# SPDX-License-Identifier: GPL-2.0
"""scripts/bench gate [RUNS]: how often -fail-above 5 fails on real runs of one program.

The program is run RUNS times (default 300). Each stretch of consecutive runs is then split into
two sides, in turn and in a row, and compared both ways round.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from lib.figures import check
from lib.ktap import SEP, WORKLOADS

GREW = 7
PROGRAMS = {
    "a loop that waits on its own result": [str(WORKLOADS / "fixed_work"), "spin", "1000"],
    "Python filling a dictionary": [
        *("/usr/bin/python3", "-c"),
        "d = {}\nfor i in range(1500000): d[i % 50000] = str(i)",
    ],
}


def fails(before: list[Path], after: list[Path]) -> bool:
    argv: list[str | Path] = [SEP, "-report", "diff", *before, "-vs", *after, "-fail-above", "5"]
    done = subprocess.run(argv, capture_output=True, check=False)
    check(done.returncode in (0, GREW), f"diff has failed: {done.stderr!r}")
    return done.returncode == GREW


def failures(pairs: list[tuple[list[Path], list[Path]]]) -> str:
    return f"{sum(fails(a, b) + fails(b, a) for a, b in pairs):4} of {2 * len(pairs)}"


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    for title, program in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{number}.tb7") for number in range(count)]
            for file in files:
                subprocess.run(
                    [SEP, "-start", "-quiet", "-out", file, "--", *program],
                    check=True,
                    stdout=subprocess.DEVNULL,
                )
            print(f"{title}\n  runs a side    in turn     in a row")
            for n in 1, 2, 3, 5:
                stretches = [files[i : i + 2 * n] for i in range(count - 2 * n + 1)]
                in_turn = failures([(runs[::2], runs[1::2]) for runs in stretches])
                in_a_row = failures([(runs[:n], runs[n:]) for runs in stretches])
                print(f"  {n:11} {in_turn}  {in_a_row}", flush=True)


if __name__ == "__main__":
    main()
