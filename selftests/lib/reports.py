# SPDX-License-Identifier: GPL-2.0
"""Reads result files through this machine's sep."""

import functools
import json
import subprocess
import tempfile
from typing import Any

from . import chance
from .ktap import SEP


class Recording:
    """A .tb7 file, away from the machine and the programs that it is of."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._output = functools.cache(self._run_report)
        self.summary = self.report("summary")

    def _run_report(self, kind: str, *options: str) -> bytes:
        with tempfile.NamedTemporaryFile(suffix=".tb7") as file:
            file.write(self.data)
            file.flush()
            argv = [str(SEP), "-report", kind, file.name, "-format", "json", *options]
            done = subprocess.run(argv, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def report(self, kind: str, *options: str) -> Any:
        return json.loads(self._output(kind, *options))

    def rows(self, kind: str) -> Any:
        return self.report(kind)["rows"]

    def samples_in(self, function: str) -> list[Any]:
        return [row for row in self.rows("samples") if row["function"] == function]

    def stacks_of(self, function: str) -> list[list[str]]:
        return [[frame["function"] for frame in row["stack"]] for row in self.samples_in(function)]

    @property
    def functions(self) -> dict[str, int]:
        """Most samples first. Rows of one name, such as each module's unknown code, add up."""
        totals: dict[str, int] = {}
        for row in self.rows("hotspots"):
            totals[row["function"]] = totals.get(row["function"], 0) + row["samples"]
        return totals

    @property
    def in_split(self) -> int:
        """Samples in the loop of split.c. Their division is chance, but their sum is not."""
        return self.functions["seventy"] + self.functions["thirty"]

    @property
    def notices(self) -> dict[str, str]:
        return {notice["code"]: notice["text"] for notice in self.summary["notices"]}

    @property
    def by_cpu(self) -> list[int]:
        return [cpu["samples"] for cpu in self.summary["cpus"]]

    @property
    def produced(self) -> int:
        return sum(self.summary[key] for key in ("samples", "idle", "lost", "foreign"))


def check_split(case: chance.Case, recording: Recording) -> None:
    """The two functions of split.c are the hottest, and in the right order."""
    total = recording.in_split
    case.assert_more(recording.functions["seventy"], total / 2, chance.Binomial(total, 0.7))
    case.assertEqual(list(recording.functions)[:2], ["seventy", "thirty"])
