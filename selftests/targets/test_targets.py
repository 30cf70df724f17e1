#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Attaching to processes and cgroups, driverless on this machine."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from lab.guest import Result
from lib import ktap
from lib.ktap import SEP, WORKLOADS
from targets import cases
from targets.cases import UNIQUE


class Folder:
    """Stands where a guest does, for this machine."""

    def __init__(self, path):
        self.path = Path(path)
        for program in ("fragile", "unframed32", "split", "chain"):
            shutil.copy(WORKLOADS / program, path)

    def run(self, text, timeout):
        done = subprocess.run(
            ["sh", "-c", text],
            cwd=self.path,
            env=os.environ | {"PATH": f"{SEP.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def read(self, name):
        return (self.path / name).read_bytes()


class Driverless(cases.Targets):
    engine = "-engine driverless -ec cpu-clock"
    threads = 10000

    @classmethod
    def setUpClass(cls):
        pass

    def setUp(self):
        self.guest = Folder(self.enterContext(tempfile.TemporaryDirectory()))

    def tearDown(self):
        """That of a guest kills by name, which is not for this machine."""

    def test_name_must_be_of_one_process(self):
        self.sh(f"cp split {UNIQUE}")
        pids = [self.own(f"./{UNIQUE} 600s") for _ in range(2)]
        for pid in pids:
            self.wait_for_name(pid, UNIQUE)
        refusal = self.sh(f"sep -start {self.engine} -out r -target-process {UNIQUE}", 2).stderr
        for expected in (*pids, "-target-pid"):
            self.assertRegex(refusal, rf"{expected}\b")
        self.sh("[ ! -e r.tb7 ]")

        self.end(pids[0], self.birth(pids[0]))
        collector = self.attach(f"-target-process {UNIQUE}")
        self.wait_for_work(pids[1], 10)
        self.assertEqual({row["pid"] for row in self.detach(collector).rows("threads")}, {pids[1]})

    def test_zombie_is_no_target(self):
        self.sh(f"cp split z{UNIQUE}")
        zombie = self.enterContext(subprocess.Popen([self.guest.path / f"z{UNIQUE}", "1"]))
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        for target in (f"-target-process z{UNIQUE}", f"-target-pid {zombie.pid}"):
            self.sh(f"sep -start {self.engine} -out r {target}", 2)
            self.sh("[ ! -e r.tb7 ]")

    def test_follows_threads_and_children_and_ends_with_its_target(self):
        family = self.waiting(":", "./chain family 2; true")
        outsider = self.waiting(":", "exec ./split 400")
        self.attach(f"-target-pid {family}")
        self.go(family, outsider)
        recording = self.result("target")
        self.assert_is_family(recording)
        self.assertNotIn("seventy", recording.functions)


ktap.main()
