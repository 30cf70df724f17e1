#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Attaching to processes and cgroups, driverless on this machine."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from lib import ktap
from lib.ktap import WORKLOADS
from lib.this_machine import ThisMachine
from targets import cases
from targets.cases import UNIQUE


class Driverless(cases.Targets):
    engine = "-engine driverless -ec cpu-clock"
    threads = 10000
    split = "./split 3000"

    @classmethod
    def setUpClass(cls):
        pass

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for program in ("fragile", "unframed32", "split", "chain"):
            shutil.copy(WORKLOADS / program, self.folder)
        self.guest = ThisMachine(self.folder)

    def tearDown(self):
        """The base class kills processes by name, which is safe only in a guest."""

    def test_name_must_be_of_one_process(self):
        self.sh(f"cp split {UNIQUE}")
        pids = [self.own(f"./{UNIQUE} 600s") for _ in range(2)]
        for pid in pids:
            self.wait_for_name(pid, UNIQUE)
        refusal = self.sh(f"sep -start {self.engine} -out r -target-process {UNIQUE}", 2).stderr
        for expected in (*pids, "-target-pid"):
            self.assertRegex(refusal, rf"{expected}\b")
        self.sh("[ ! -e r.tb7 ]")

        self.end(pids[0], self.start_time(pids[0]))
        collector = self.attach(f"-target-process {UNIQUE}")
        self.wait_for_work(pids[1], 10)
        self.assertEqual({row["pid"] for row in self.detach(collector).rows("threads")}, {pids[1]})

    def test_zombie_is_no_target(self):
        self.sh(f"cp split z{UNIQUE}")
        zombie = self.enterContext(subprocess.Popen([self.folder / f"z{UNIQUE}", "1"]))
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        for target in (f"-target-process z{UNIQUE}", f"-target-pid {zombie.pid}"):
            self.sh(f"sep -start {self.engine} -out r {target}", 2)
            self.sh("[ ! -e r.tb7 ]")

    def test_follows_threads_and_children_and_ends_with_its_target(self):
        parent = self.waiting(":", "./chain tasks 2; true")
        outsider = self.waiting(":", f"exec {self.split}")
        self.attach(f"-target-pid {parent}")
        self.go(parent, outsider)
        recording = self.result("target")
        self.assert_has_tasks(recording)
        self.assertNotIn("seventy", recording.functions)


ktap.main()
