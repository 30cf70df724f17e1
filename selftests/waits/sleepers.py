# SPDX-License-Identifier: GPL-2.0
"""What the tests of waits share."""

import contextlib
import subprocess
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lib import ktap, local
from lib.reports import Recording

SLEEPERS = ktap.WORKLOADS / "sleepers"
THREADING = ("-start", "-engine", "driverless", "-atype", "threading", "-out", "r")
PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
REASONS = ("lock", "condition", "io", "sleep", "other", "idle")
SYS_PPOLL = 271


def check_sleepers(test: unittest.TestCase, recording: Recording, *options: str) -> None:
    """Each thread of the workload has one wait, with its reason and the callers in its source."""
    rows = recording.report("waits", *options)["rows"]
    for name, reason, callers in (
        ("locker", "lock", ["locker", "run"]),
        ("listener", "condition", ["listener", "run"]),
        ("sleeper", "sleep", ["sleeper", "run"]),
        ("reader", "io", ["reader", "run"]),
        ("nester", "io", ["grower", "nester", "run"]),
        # Its frame cannot be found, and the stale ones in it must not be taken instead.
        ("grower", "io", ["grower"]),
    ):
        (row,) = (row for row in rows if row["comm"] == name)
        own = [f for f in row["stack"] if f in {*callers, "stale", "run"}]
        test.assertEqual((row["reason"], row["guess"], own), (reason, False, callers), row)
    (run,) = recording.report("threading", *options)["run"]
    test.assertEqual((run["no_stack"], run["other"]), (0, 0))
    # Each wait is rounded to a microsecond.
    test.assertAlmostEqual(run["off_cpu"], run["lifetime"], delta=1e-4 + 1e-6 * run["waits"])


def tasks(pid: int) -> list[Path]:
    return list(Path(f"/proc/{pid}/task").iterdir())


def state(task: Path) -> str:
    with contextlib.suppress(OSError):
        return (task / "stat").read_text().rpartition(") ")[2][0]
    return "X"


class Case(local.Case):
    def wait_twice(self, condition: Callable[[], object]) -> None:
        """Until it holds at two looks in a row."""
        looks = [False]

        def again() -> bool:
            looks.append(bool(condition()))
            return all(looks[-2:])

        self.wait_for(again)

    def settle(self, pid: int, spinners: str = "\0") -> None:
        """Until its threads are asleep, but for those whose names begin with SPINNERS."""
        self.wait_twice(
            lambda: all(
                state(task) in "SX" or (task / "comm").read_text().startswith(spinners)
                for task in tasks(pid)
            )
        )

    def wait_for_reading(self, collector: subprocess.Popen[str]) -> None:
        """A collector does not sleep in its main loop while it has threads left to read."""

        def is_in_its_loop() -> bool:
            words = Path(f"/proc/{collector.pid}/syscall").read_text().split()
            return words[0] == str(SYS_PPOLL) and int(words[2], 16) > 2

        self.wait_for(is_in_its_loop)

    def collect(self, *words: str, **more: Any) -> subprocess.Popen[str]:
        collector = self.spawn(ktap.SEP, *THREADING, *words, **more)
        self.wait_for_control(self.folder / "r.tb7")
        self.wait_for_reading(collector)
        return collector

    def control(self, *words: str) -> None:
        self.sep(*words, "-quiet", "-out", "r")

    def stop(self) -> Recording:
        self.control("-stop")
        return self.recording()
