# SPDX-License-Identifier: GPL-2.0
"""The collector's CPU time for a program with many executable mappings, and ten times as many.

Each figure is the median of three runs. Its arguments go to sep -start. See docs/performance.md.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from lib.ktap import SEP, WORKLOADS
from lib.reports import Recording

FEW = 6000  # ten times as many still fit in the default vm.max_map_count
TARGET = 15
FLIGHT = ("-ring-buffer", "60")
# The steps of selftests/workloads/mapper.c, and sep's options
SCENES: dict[str, tuple[str, tuple[str, ...]]] = {
    "ascending": ("up={n}", ()),
    "descending": ("down={n}", ()),
    "random": ("random={n}", ()),
    "each is another file": ("files random={n}", ()),
    "each is sampled": ("visit random={n}", ("-freq", "10000")),
    "and 200 forks": ("random={n} forks=200", ()),
    "flight recorder": ("random={n}", FLIGHT),
    "flight recorder, 200 forks": ("random={n} forks=200", FLIGHT),
}


def collector_seconds(steps: str, options: tuple[str, ...]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = [str(SEP), "-start", "-quiet", "-out", "r", *options, *sys.argv[1:]]
        program = [str(WORKLOADS / "mapper"), "pace=100", *steps.split()]
        subprocess.run([*start, "--", *program], cwd=folder, check=True)
        summary = Recording(Path(folder, "r.tb7").read_bytes()).summary
    if summary["lost_tasks"]:
        print(f"'{steps}' lost {summary['lost_tasks']} records", file=sys.stderr)
    return float(summary["collector"]["seconds"])


def main() -> int:
    worst = 0.0
    print(f"{'mappings':28}{FEW:11,}{10 * FEW:11,}  ratio (target {TARGET})")
    for name, (steps, options) in SCENES.items():
        few, many = (
            statistics.median(collector_seconds(steps.format(n=n), options) for _ in range(3))
            for n in (FEW, 10 * FEW)
        )
        worst = max(worst, many / few)
        print(f"{name:28}{1000 * few:8.1f} ms{1000 * many:8.1f} ms{many / few:7.1f}", flush=True)
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
