# SPDX-License-Identifier: GPL-2.0
"""The base of the suites that run sep on this machine, in an empty folder."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import chance
from .ktap import SEP, WORKLOADS
from .reports import Recording

SPLIT = str(WORKLOADS / "split")
# The same on every machine, whatever PMU and driver it has
START = ("-start", "-engine", "driverless", "-ec", "cpu-clock")


def cpu_time_of(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


class Case(chance.Case):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def sep(self, *words: str, status: int = 0, **more: Any) -> subprocess.CompletedProcess[str]:
        done: subprocess.CompletedProcess[str] = subprocess.run(
            [SEP, *words],
            cwd=self.folder,
            capture_output=True,
            errors="surrogateescape",
            timeout=120,
            check=False,
            **more,
        )
        self.assertEqual(done.returncode, status, f"{words}\n{done.stderr}")
        return done

    def spawn(self, *argv: str | Path, **more: Any) -> subprocess.Popen[str]:
        more = {"stderr": subprocess.PIPE, "text": True} | more
        process = self.enterContext(subprocess.Popen(argv, cwd=self.folder, **more))
        self.addCleanup(process.kill)
        return process

    def start(self, *words: str, **more: Any) -> subprocess.Popen[str]:
        """Returns once the collection into r.tb7 can be controlled."""
        process = self.spawn(SEP, *START, "-out", "r", *words, **more)
        self.wait_for_control(self.folder / "r.tb7")
        return process

    def wait_for_control(self, path: Path) -> None:
        self.wait_for(path.exists)
        name = f"/{path.stat().st_dev:x}/{path.stat().st_ino:x}/".encode()
        self.wait_for(lambda: name in Path("/proc/net/unix").read_bytes())

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "waited a minute in vain")
            time.sleep(0.02)

    def recording(self, name: str = "r") -> Recording:
        return Recording((self.folder / f"{name}.tb7").read_bytes())

    def files(self) -> list[str]:
        return sorted(os.listdir(self.folder))
