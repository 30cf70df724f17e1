#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The driver's source, with the benchmark's stand-in for the device: many rings, and long runs."""

import json
import subprocess
from typing import Any

from lib import ktap
from lib.local import Case

FEED = ktap.BUILD / "selftests/bench/feed"


class Rings(Case):
    def feed(self, stacks: str, cpus: int, milliseconds: int) -> int:
        argv = [str(FEED), f"{stacks}.tb7", stacks, str(cpus), str(milliseconds), "200"]
        return int(json.loads(subprocess.check_output(argv, cwd=self.folder))["samples"])

    def report(self, kind: str, name: str) -> Any:
        return json.loads(self.sep("-report", kind, name, "-format", "json").stdout)

    def test_every_sample_of_many_rings_has_its_mapping(self) -> None:
        produced = self.feed("none", 300, 200)
        summary = self.report("summary", "none")
        self.assertEqual(summary["samples"], produced)
        self.assertEqual(sum(cpu["samples"] > 300 for cpu in summary["cpus"]), 300)
        modules = {row["module"] for row in self.report("modules", "none")["rows"]}
        self.assertIn("libc.so.6", modules)
        self.assertNotIn("[unknown]", modules)

    def test_rings_that_wrap_give_the_same_locations_with_and_without_stacks(self) -> None:
        found = {}
        for stacks in ("none", "fp"):
            produced = self.feed(stacks, 2, 15_000)
            rows = self.report("hotspots", stacks)["rows"]
            self.assertEqual(sum(sum(row["by_event"]) for row in rows), produced)
            found[stacks] = sorted(
                (row["module"], row["function"], row["samples"]) for row in rows if row["samples"]
            )
        self.assertEqual(found["none"], found["fp"])


if __name__ == "__main__":
    ktap.main()
