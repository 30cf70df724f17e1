#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep -top over a run that fills its histogram, and with every row shown."""

import itertools
import os
import re
import shutil
import signal
import subprocess
from collections import Counter

from lib import ktap
from lib.local import SPLIT, START, Case

TOP = ("-top", *START[1:])
ROW = r"^ *[\d.]+% +([\d,]+)  (\S+) +(.+)$"
PROGRAMS = 1500  # half as many again as the modules of one histogram


class Top(Case):
    def test_a_full_histogram_is_replaced_and_its_files_closed(self):
        """The last program began before the first, so its mappings must be carried over."""
        shutil.copy(SPLIT, self.folder / "copy")
        for number in range(PROGRAMS):
            os.link(self.folder / "copy", self.folder / f"brief{number}")
        script = f"{SPLIT} 600s & kill -STOP $!; for p in ./brief*; do $p 20; done; kill -CONT $!"
        script += "; echo done; wait"
        words = ("-interval", "0.1", "-freq", "2500", "--", "sh", "-c", script)
        process = self.spawn(ktap.SEP, *TOP, *words, stdout=subprocess.PIPE, start_new_session=True)
        self.addCleanup(os.killpg, process.pid, signal.SIGKILL)

        def within(lines, condition):
            return any(map(condition, itertools.islice(process.stdout, lines)))

        self.assertTrue(within(1_000_000, lambda line: line == "done\n"))
        descriptors = f"/proc/{process.pid}/fd"
        # A program that can be written over takes two: for itself, and for its copy.
        self.assertTrue(within(1000, lambda _: len(os.listdir(descriptors)) < 1.5 * PROGRAMS))
        for _ in range(5):
            self.assertTrue(within(1000, lambda line: re.search(" split +seventy$", line)))

    def test_every_sample_is_in_a_row(self):
        words = ("-interval", "0.2", "-limit", "0")
        script = f"{SPLIT} 1s; /usr/bin/python3 -c 'sum(i * i for i in range(5_000_000))'"
        done = self.sep(*TOP, *words, "--", "sh", "-c", script)
        functions = Counter()
        for table in done.stdout.strip().split("\n\n"):
            rows = re.findall(ROW, table, re.MULTILINE)
            counts = [(name, int(count.replace(",", ""))) for count, _, name in rows]
            self.assertIn(f" {sum(count for _, count in counts):,} samples of cpu-clock", table)
            for name, count in counts:
                functions[name] += count
        self.assertGreater(functions["seventy"], 0)
        self.assertGreater(functions["<genexpr>"], 0)


ktap.main()
