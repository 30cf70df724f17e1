#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep and py-spy watch one run of a real program, and give the same shares."""

import math
import os
import re
import subprocess
from collections import Counter

from lib import ktap
from runtimes import pythons
from runtimes.fetch import from_conda

SECONDS = 12
RATE = 250
COMPARED = 20  # of the hottest
# With 160 comparisons, chance alone goes beyond this once in 100,000 runs.
DEVIATIONS = 5.4


def read_raw(text):
    """Samples by innermost function, file and line."""
    counts = Counter()
    for name, file, line, count in re.findall(r"([^;\n]+) \(([^;\n]+):(\d+)\) (\d+)$", text, re.M):
        counts[name, os.path.basename(file), int(line)] += int(count)
    return counts


def by_function(counts):
    functions = Counter()
    for (name, file, _), count in counts.items():
        functions[name, file] += count
    return functions


@ktap.thorough
class Peer(pythons.Case):
    def assert_agree(self, kind, ours, theirs):
        # py-spy goes by the wall clock, so it repeats a sample while the program is preempted.
        independent = min(theirs.total(), RATE * SECONDS)
        worst = points = 0
        for key, _ in (ours + theirs).most_common(COMPARED):
            share = (ours[key] + theirs[key]) / (ours.total() + theirs.total())
            error = math.sqrt(share * (1 - share) * (1 / ours.total() + 1 / independent))
            difference = abs(ours[key] / ours.total() - theirs[key] / theirs.total())
            self.assertLess(difference, DEVIATIONS * error, (key, ours[key], theirs[key]))
            worst, points = max(worst, difference / error), max(points, 100 * difference)
        print(f"# {kind}: {ours.total()} and {theirs.total()} samples", end="")
        print(f" differ by at most {points:.2f} points, and {worst:.1f} standard errors")

    def compare(self, python, threads):
        argv = (python, pythons.program("real"), str(threads), str(SECONDS))
        spy = from_conda("py-spy") / "bin/py-spy"
        process = self.spawn(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        sep = self.start("-g", "-target-pid", str(process.pid))
        options = ("--gil", "--rate", str(RATE), "--format", "raw", "--output", "raw")
        peer = self.spawn(spy, "record", *options, "-p", str(process.pid), stdout=subprocess.PIPE)
        peer.stdout.readline()
        process.communicate("\n")
        peer.communicate()
        self.assertEqual(sep.wait(), 0)
        theirs = read_raw((self.folder / "raw").read_text())
        ours = Counter()
        for _, stack in pythons.lines_of(self.recording()):
            # Stopping the threads that wait makes them run.
            for name, module, line in stack[:1]:
                if not module.endswith("/threading.py"):
                    ours[name.rpartition(".")[2], os.path.basename(module), line] += 1
        self.assertGreater(theirs.total(), 300)
        self.assert_agree("functions", by_function(ours), by_function(theirs))
        self.assert_agree("lines", ours, theirs)

    def test_python_3_9(self):
        self.compare(pythons.conda("3.9"), 1)

    def test_python_3_11(self):
        self.compare(pythons.bookworm(), 1)

    def test_python_3_13(self):
        self.compare(pythons.conda("3.13"), 1)

    def test_200_threads(self):
        self.compare(pythons.bookworm(), 200)


if __name__ == "__main__":
    ktap.main()
