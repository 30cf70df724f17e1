#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What --host runs on real hardware, with a lab guest as the hardware."""

import shutil
import sysconfig
import tempfile
import unittest
from pathlib import Path

from lab.guest import Guest
from lib import ktap

UNUSED = shutil.ignore_patterns("test", "config-*", "lib2to3", "idlelib", "pydoc_data")
PYTHON = "PYTHONPATH=/srv/selftests ./python3 /srv/selftests"


def lay_out(tree: Path) -> None:
    """Python's library, and as much of a built checkout as is used."""
    library = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(library, tree / library.relative_to("/"), ignore=UNUSED, symlinks=True)
    for name in ("bench", "host", "lab", "lib"):
        shutil.copytree(ktap.ROOT / "selftests" / name, tree / "srv/selftests" / name)
    shutil.copytree(ktap.WORKLOADS, tree / "srv/build/selftests/workloads")
    (tree / "srv/build/bin").symlink_to("/bin")


@ktap.thorough
class Host(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        tree = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        lay_out(tree)
        add = ["/usr/bin/python3"]
        cls.guest = cls.enterClassContext(Guest(smp=1, icount=True, add=add, overlay=tree))

    def check(self, command):
        status, stdout, stderr = self.guest.run(f"{PYTHON}/{command}", timeout=1800)
        self.assertEqual(status, 0, stdout + stderr)
        self.assertNotEqual(self.guest.run("test -e /dev/sepdrv").status, 0)
        return stdout

    def test_checks(self):
        self.assertIn("\nok 5 ", self.check("host/direct.py"))

    def test_cost_of_a_sample(self):
        self.assertRegex(self.check("bench/cost.py --host"), r"host +shared +\d+ +\d+ +0\.\d+")

    def test_machine_without_a_pmu_is_refused(self):
        tree = Path(self.enterContext(tempfile.TemporaryDirectory()))
        lay_out(tree)
        with Guest(cpu="none", smp=1, add=["/usr/bin/python3"], overlay=tree) as guest:
            status, _, stderr = guest.run(f"{PYTHON}/bench/slowdown.py --host", timeout=600)
        self.assertEqual(status, 1)
        self.assertIn("no working PMU", stderr)


ktap.main()
