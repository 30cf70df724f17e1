#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Stacks that the driver walks at the sample, on each engine. The matrix repeats this."""

from lib import ktap
from lib.case import AS_ALICE, Case
from lib.ktap import WORKLOADS
from stacks import shapes
from stacks.shapes import MAIN, WALKED, WHOLE

PROGRAMS = ("unframed", "unframed32", "plugin_host", "plugin-24.so", "plugin-8.so", "waiter")
# The others have no plain rules, or no tables.
PLAIN = WALKED | {
    name: WHOLE[name]
    for name in ("calls", "signalled", "trapped", "threaded", "assembly", "generated", "tall")
}
IN_PLUGIN = {"plugin": "leaf inner outer" + MAIN}


class Walker(Case):
    """With icount, the collector always takes as long to give the walker its rules."""

    options = {"icount": True, "add": [WORKLOADS / name for name in PROGRAMS]}

    def check_engine(self, options, prefix=""):
        """One collection each, since symbolization is slow under emulation."""
        script = (
            f"./unframed 2000000 {' '.join([*PLAIN] * 3)}; "
            f"./plugin_host 3000000 {'./plugin-24.so ./plugin-8.so ' * 3}; "
            "./unframed 4000000 vdso vdso vdso kernel; ./unframed32 600"
        )
        recording = self.collect(f"{options} -g -- sh -c '{script}'", prefix)
        self.assertEqual(recording.summary["stack_method"], "driver")
        self.assertEqual(recording.summary["lost"], 0)
        shapes.check_walked(self, recording, PLAIN | IN_PLUGIN)
        shapes.check_vdso_and_kernel(self, recording)
        shapes.check_32_bits(self, recording)
        walked = {
            frame["module"] if frame["function"] == "outer" else frame["function"]
            for row in recording.samples_in("leaf")
            for frame in row["stack"]
            if not row["copied"]
        }
        self.assertLessEqual({*PLAIN, "plugin-24.so", "plugin-8.so"} - walked, {"threaded"})

    def test_direct(self):
        self.check_engine("-engine direct -ec cycles:sa=400009")

    def test_shared_for_a_member_of_the_group(self):
        self.sh("chmod a+w .")
        self.check_engine("-engine shared -ec cycles:sa=400009", AS_ALICE)

    def test_timer(self):
        self.check_engine("-engine timer -freq 2500")

    def test_context_switches(self):
        script = "for i in 1 2 3; do ./waiter 200; done"
        recording = self.collect(f"-engine timer -atype threading -- sh -c '{script}'")
        waits = recording.report("samples", "-event", "wait")["rows"]
        stacks = {
            (" ".join(map(shapes.word, row["stack"])), row["cut"])
            for row in waits
            if row["comm"] == "holder" and len(row["stack"]) > 1 and not row["copied"]
        }
        self.assertTrue(any(" holder " in stack for stack, _ in stacks), stacks)
        for stack, cut in stacks:
            self.assertRegex(stack, r"\b__schedule .* c c$")
            self.assertFalse(cut)


ktap.main()
