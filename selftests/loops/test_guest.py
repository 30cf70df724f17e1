#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Trip counts from the lab's branch records, and the loops of a running kernel."""

import json
import tempfile
from pathlib import Path

from hardware.case import TAKEN, Case, by, machine
from lab.host import call
from lib import ktap


@ktap.thorough
class Skylake(Case):
    @classmethod
    def setUpClass(cls):
        program = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "trips")
        call("gcc", "-O1", "-static", "-o", program, Path(__file__).with_name("trips.c"))
        cls.options = machine("skylake") | {"add": [program]}
        super().setUpClass()

    def loops(self, arguments):
        self.sh(f"sep -start -out r {arguments}")
        return json.loads(self.sh("sep -report loops r -format json").stdout)

    def test_trip_counts(self):
        event = f"{TAKEN}:PRECISE=YES:sa=2003:OS=NO:lbr"
        report = self.loops(f"-lbr no_filter:usr -ec {event} -- ./trips 60000")
        rows = by(report["rows"], "function")
        print("#", {name: row["trips"] for name, row in rows.items()})
        self.assertEqual(rows["seven"]["trips"], 7)
        self.assert_near(rows["hundred"]["trips"], 100, 0.15)
        self.assert_near(rows["five_or_fifteen"]["trips"], 10, 0.15)

    def test_the_kernel(self):
        report = self.loops(
            "-ec instructions:sa=200003 -- dd if=/dev/urandom of=/dev/null bs=1M count=8"
        )
        top = report["rows"][0]
        self.assertEqual(top["module"], "[kernel]")
        self.assertRegex(top["function"], "chacha")
        self.assertEqual((top["vector_bits"], top["element"]), (0, "int32"))


if __name__ == "__main__":
    ktap.main()
