# SPDX-License-Identifier: GPL-2.0
"""The base of the exports' suites."""

import os
import subprocess
from pathlib import Path

from lib import local

from .synthetic import Profile


class Case(local.Case):
    def save(self, profile: Profile, name: str = "r") -> None:
        (self.folder / f"{name}.tb7").write_bytes(profile.data())

    def export(self, form: str, *words: str) -> Path:
        self.sep("-export", form, "r", "-out", f"out.{form}", *words)
        return self.folder / f"out.{form}"

    def tool(self, *argv: str | Path, given: bytes = b"", quiet: bool = True) -> str:
        """What somebody else's program prints. If `quiet`, it must have no complaint."""
        done = subprocess.run(
            argv,
            cwd=self.folder,
            env=os.environ | {"HOME": str(self.folder), "DEBUGINFOD_URLS": ""},
            input=given,
            capture_output=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        if quiet:
            self.assertEqual(done.stderr.decode(errors="replace"), "")
        return done.stdout.decode(errors="surrogateescape")
