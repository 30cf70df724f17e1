# SPDX-License-Identifier: GPL-2.0
"""The base of the suites that give sep perf's files, with perf's own reports as the answer."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

from lib import local
from lib.ktap import WORKLOADS

CHAIN = str(WORKLOADS / "chain")
SPLIT = (local.SPLIT, "2000")
CLOCK = ("-e", "cpu-clock", "-c", "100000")
ALLOCATE = ("dd", "if=/dev/zero", "of=/dev/null", "bs=24M", "count=1")


def symbols_of(program: str | Path) -> dict[str, int]:
    listing = subprocess.check_output(["nm", "--defined-only", program], text=True)
    return {name: int(address, 16) for address, _, name in map(str.split, listing.splitlines())}


def build_id_of(program: str | Path) -> str:
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return str(re.findall(r"Build ID: (\w+)", notes)[0])


def label(row: dict[str, str]) -> str:
    """A function's name, or else its module's in brackets."""
    return f"[{row['module'].strip('[]')}]" if row["function"] == "[unknown]" else row["function"]


class Case(local.Case):
    """Each case has a home, and so a build-ID cache, of its own."""

    perf_program: str | Path = "perf"

    def setUp(self) -> None:
        super().setUp()
        home = {"HOME": str(self.folder), "DEBUGINFOD_URLS": ""}
        self.enterContext(mock.patch.dict(os.environ, home))

    def perf(self, *words: str | Path, **more: Any) -> bytes:
        argv = [self.perf_program, *words]
        done = subprocess.run(
            argv, cwd=self.folder, capture_output=True, timeout=120, check=False, **more
        )
        self.assertEqual(done.returncode, 0, f"{argv}\n{done.stderr.decode()}")
        return bytes(done.stdout)

    def record(self, *words: str, name: str = "p.data", cache: bool = False) -> str:
        self.perf("record", "--no-bpf-event", *([] if cache else ["-N"]), "-o", name, *words)
        return name

    def record_piped(self, *words: str) -> bytes:
        return self.perf("record", "--no-bpf-event", "-o", "-", *words)

    def save(self, data: bytes, name: str = "p.data") -> str:
        (self.folder / name).write_bytes(data)
        return name

    def report(self, kind: str, *words: str, **more: Any) -> Any:
        return json.loads(self.sep("-report", kind, *words, "-format", "json", **more).stdout)

    def functions(self, *words: str, **more: Any) -> Counter[str]:
        totals: Counter[str] = Counter()
        for row in self.report("hotspots", *words, **more)["rows"]:
            totals[label(row)] += row["samples"]
        return +totals

    def stacks(self, *words: str) -> list[list[str]]:
        rows = self.report("samples", *words)["rows"]
        return [[label(frame) for frame in row["stack"]] for row in rows]

    def notices(self, *words: str) -> dict[str, str]:
        return {row["code"]: row["text"] for row in self.report("summary", *words)["notices"]}

    def perf_report(self, name: str, key: str) -> dict[str, dict[str, tuple[float, int, int]]]:
        """By event and KEY: the percentage, the samples and the sum of their periods."""
        text = self.perf(
            *("report", "-i", name, "--stdio", "--no-children", "--no-group", "-g", "none"),
            *("-F", f"overhead,sample,period,{key}", "-t", "|"),
        ).decode(errors="replace")
        events: dict[str, dict[str, tuple[float, int, int]]] = {}
        for event, table in re.findall(r"(?s)of events? '(.*?)'\n(.*?)(?=# Samples: |\Z)", text):
            for cells in re.findall(r"(?m)^ *([\d.]+)% *\| *(\d+) *\| *(\d+) *\|(.*?) *$", table):
                rows, label = events.setdefault(event, {}), cells[3].strip()
                old = rows.get(label, (0, 0, 0))
                rows[label] = (
                    old[0] + float(cells[0]),
                    old[1] + int(cells[1]),
                    old[2] + int(cells[2]),
                )
        return events

    def assert_totals_agree(self, name: str) -> None:
        """Each event has perf report's samples and count."""
        theirs = {
            event: (sum(row[1] for row in rows.values()), sum(row[2] for row in rows.values()))
            for event, rows in self.perf_report(name, "dso").items()
        }
        events = self.report("summary", name)["events"]
        self.assertTrue(theirs)
        self.assertEqual(
            {e["name"]: (e["samples"], e["count"]) for e in events if e["samples"]}, theirs
        )

    def assert_split_agrees(self, name: str) -> None:
        (theirs,) = self.perf_report(name, "sym").values()
        ours = self.functions(name)
        for function in ("seventy", "thirty"):
            self.assertEqual(ours[function], theirs[f"[.] {function}"][1])
        self.assertEqual(ours.total(), sum(row[1] for row in theirs.values()))

    def assert_whole_stacks(self, name: str, depth: int) -> None:
        """Of 'chain depth DEPTH'."""
        stacks = [stack for stack in self.stacks(name) if stack[0] == "leaf"]
        expected = ["leaf", *["descend"] * depth, "main"]
        whole = [stack for stack in stacks if stack[: len(expected)] == expected]
        # A frame pointer misses a caller in the few instructions before it is set.
        self.assertGreater(len(whole), max(0, len(stacks) - 3), stacks[:1])
