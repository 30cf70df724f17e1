#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Stacks and waits for an ordinary user of this machine, on its own kernel."""

import shutil
import subprocess
from pathlib import Path

from lib import ktap
from lib.local import SPLIT, Case

NOBODY = 65534
FORBIDDEN = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2


class Nobody(Case):
    def test_each_kind_of_stack(self):
        self.folder.chmod(0o777)
        for program in (ktap.SEP, SPLIT):
            shutil.copy(program, self.folder)
        for words in (["-g"], ["-stacks", "fp"], ["-atype", "threading"]):
            done = subprocess.run(
                ["./sep", "-start", "-engine", "driverless", "-out", "r", *words, "--"]
                + ["./split", "2000"],
                cwd=self.folder,
                user=NOBODY,
                group=NOBODY,
                extra_groups=[],
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertEqual(done.returncode, 5 if FORBIDDEN else 0, done.stderr)
            if FORBIDDEN:
                self.assertIn("perf_event_paranoid", done.stderr)
            else:
                callers = {
                    name for stack in self.recording().stacks_of("seventy") for name in stack
                }
                self.assertIn("main", callers, words)


ktap.main()
