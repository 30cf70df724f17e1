#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-report loops on real collections, against the same samples placed by objdump."""

import re
from collections import Counter
from pathlib import Path

from jit import case
from lib import ktap
from loops import binaries

ISAS = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX", "sse4_1": "SSE4", "sse2": "SSE2"}


class Running(case.Case):
    def test_a_program(self):
        program = self.folder / "trips"
        binaries.run(
            "gcc", "-O1", "-g", "-no-pie", "-o", program, Path(__file__).with_name("trips.c")
        )
        recording = self.record("-g", "--", program, "3000000")
        report = recording.report("loops")
        rows = {row["function"]: row for row in report["rows"]}

        code = binaries.disassemble(program, "--disassemble=hundred")
        (latch,) = (each for each in code if each.mnemonic == "jne")
        inside = range(int(latch.operands, 16), latch.address + 1)
        places = Counter(int(row["address"], 16) for row in recording.samples_in("hundred"))
        self.assertEqual(rows["hundred"]["samples"], sum(places[at] for at in inside))
        self.assertEqual(int(rows["hundred"]["address"], 16), inside.start)
        self.assertEqual((Path(rows["main"]["file"]).name, rows["main"]["line"]), ("trips.c", 22))
        called = sum("main" in stack for stack in recording.stacks_of("hundred"))
        self.assertGreaterEqual(rows["main"]["total"], max(called, 1))

        flags = re.search(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[0].split()
        self.assertEqual(report["cpu_isa"], next(ISAS[flag] for flag in ISAS if flag in flags))

    def test_generated_code(self):
        recording = self.record("--", ktap.WORKLOADS / "generator", "dump", "load=one", "run=60")
        (row,) = (row for row in recording.rows("loops") if row["function"] == "one")
        places = [int(each["address"], 16) % 64 for each in recording.samples_in("one")]
        self.assertEqual((row["instructions"], row["samples"]), (2, sum(at < 5 for at in places)))


if __name__ == "__main__":
    ktap.main()
