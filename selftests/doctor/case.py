# SPDX-License-Identifier: GPL-2.0
"""Runs sep on this machine, under conditions that no other process shares."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from lib import local
from lib.diagnosis import DOCTOR, Diagnosis
from lib.ktap import SEP, WORKLOADS

# Locked memory is counted by user, so no other suite has this one.
STRANGER = 54321
AS_STRANGER = f"setpriv --reuid {STRANGER} --regid {STRANGER} --clear-groups"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
# A driver of this machine's would change the findings.
NO_DRIVER = """
    [ ! -e /dev/sepdrv ] || mount --bind /dev/null /dev/sepdrv
"""


class Case(local.Case):
    programs: Path

    @classmethod
    def setUpClass(cls) -> None:
        """sep is stripped, as in its package, and where any user can run it."""
        cls.programs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.programs.chmod(0o755)
        subprocess.run(["strip", "-o", cls.programs / "sep", SEP], check=True)
        shutil.copy(WORKLOADS / "forbid", cls.programs)

    def setUp(self) -> None:
        super().setUp()
        self.folder.chmod(0o1777)

    def sh(self, script: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        """In a mount namespace of its own."""
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-ec", NO_DRIVER + script],
            cwd=self.folder,
            env={"PATH": f"{self.programs}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{script}\n{done.stdout}{done.stderr}")
        return done

    def doctor(self, before: str = "", status: int = 0) -> Diagnosis:
        diagnosis = Diagnosis(self, self.sh(f"{before} {DOCTOR}", status).stdout)
        self.assertEqual(diagnosis.all["status"], status)
        return diagnosis
