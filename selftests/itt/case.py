# SPDX-License-Identifier: GPL-2.0
"""The base of the suites that run annotated.c on this machine."""

import subprocess
from typing import Any

from itt import ittapi
from lib import local
from lib.reports import Recording

# With 20 ms of work for 80 samples, a function is never left without any.
START = (*local.START, "-freq", "4000", "-out", "r")
WORK = {"wanted", "unwanted", "in_outer", "in_inner", "in_first", "in_both", "in_second", "outside"}


def work(recording: Recording, *filters: str) -> dict[str, int]:
    """The samples of annotated.c's working functions."""
    rows = recording.report("hotspots", *filters)["rows"]
    return {row["function"]: row["samples"] for row in rows if row["function"] in WORK}


def tasks(recording: Recording, *filters: str) -> dict[str, Any]:
    return {row["task"]: row for row in recording.report("tasks", *filters)["rows"]}


def counts(recording: Recording, *filters: str) -> dict[str, tuple[int, int]]:
    """Each task's instances, and how many of them were not ended."""
    rows = tasks(recording, *filters).items()
    return {name: (row["count"], row["unfinished"]) for name, row in rows if row["kind"]}


class Case(local.Case):
    printed: list[str]

    def collect(self, options: str, *shape: str, status: int = 0, **more: Any) -> Recording:
        done = self.sep(
            *START, *options.split(), "--", str(ittapi.annotated()), *shape, status=status, **more
        )
        self.printed = done.stdout.split()
        return self.recording()

    def launch(self, options: str, *shape: str) -> subprocess.Popen[str]:
        """Returns at the program's first step()."""
        words = ("-freq", "4000", *options.split(), "--", str(ittapi.annotated()), *shape)
        process = self.start(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.expect(process, "step")
        return process

    def expect(self, process: subprocess.Popen[str], line: str) -> None:
        assert process.stdout
        self.assertEqual(process.stdout.readline(), line + "\n")

    def go_on(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin
        process.stdin.write("\n")
        process.stdin.flush()

    def finish(self, process: subprocess.Popen[str]) -> Recording:
        _, said = process.communicate(timeout=120)
        self.assertEqual(process.returncode, 0, said)
        return self.recording()
