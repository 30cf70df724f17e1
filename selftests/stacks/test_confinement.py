#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The child in which a collector makes unwind rules, seen from outside."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from lib import ktap, local
from lib.ktap import WORKLOADS
from stacks import shapes
from stacks.shapes import WHOLE


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def sandboxes(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in children if status(child)["Name"] == "sep-sandbox"]


class Child(local.Case):
    def test_it_has_no_rights_and_is_replaced_if_killed(self):
        shutil.copy(WORKLOADS / "unframed", self.folder / "later")
        script = f"{WORKLOADS}/unframed 60000000 calls; read go; ./later 60000000 calls"
        collector = self.start("-g", "--", "sh", "-c", script, stdin=subprocess.PIPE)
        self.wait_for(lambda: sandboxes(collector.pid))
        (child,) = sandboxes(collector.pid)
        self.wait_for(lambda: status(child)["Seccomp"] == "2")
        if os.geteuid() == 0:
            self.wait_for(lambda: status(child)["Uid"].split() == ["65534"] * 4)

        # Between requests, so that no file is blamed
        collector.send_signal(signal.SIGSTOP)
        self.wait_for(lambda: status(collector.pid)["State"][0] == "T")
        self.wait_for(lambda: status(child)["State"][0] == "S")
        os.kill(child, signal.SIGKILL)
        self.wait_for(lambda: status(child)["State"][0] == "Z")
        collector.send_signal(signal.SIGCONT)
        collector.communicate("\n")
        self.assertEqual(collector.returncode, 0)
        recording = self.recording()
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})
        self.assertIn("later", {row["module"] for row in recording.rows("samples")})


ktap.main()
