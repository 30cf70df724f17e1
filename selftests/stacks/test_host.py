#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Stacks of programs without frame pointers, driverless on this machine."""

import os
import re
import resource
import shutil
from pathlib import Path

from lib import ktap, local
from lib.chance import Binomial
from lib.ktap import ROOT, WORKLOADS
from runtimes import usual
from stacks import shapes
from stacks.shapes import CUT, WALKED, WHOLE
from tb7 import spec

UNFRAMED = str(WORKLOADS / "unframed")
ITERATIONS = "60000000"
COPY = ("-stacks", "copy")
GO = "/usr/lib/go-1.19/bin/go"


class Case(local.Case):
    def collect(self, *words, **more):
        self.sep(*local.START, "-quiet", "-out", "r", *map(str, words), **more)
        return self.recording()


class Dwarf(Case):
    def test_known_shapes(self):
        """Where a copy ends, frame pointers lead on for as long as the code keeps them."""
        cut = CUT | {
            "wide": "leaf( descend){100} wide",
            "bulky": "leaf( plunge){55,65}",
            "buffered": "leaf spacious",
            "lifted": "leaf on_stack lifted",
            "switched": "leaf on_stack switched",
        }
        rest = cut.keys() - {"buffered"}  # which must come before its pages are touched
        recording = self.collect(*COPY, "--", UNFRAMED, ITERATIONS, "buffered", *WHOLE, *rest)
        shapes.check_shapes(self, recording, WHOLE, cut)
        self.assertEqual(recording.summary["stacks"], "dwarf")

    def test_frame_pointers_finish_a_copy(self):
        whole = {
            name: WALKED[name].removesuffix(" c _start") for name in WALKED if name != "alternate"
        }
        recording = self.collect(*COPY, "--", UNFRAMED + "-fp", ITERATIONS, *whole)
        shapes.check_shapes(self, recording, whole, {})

    def test_stacks_that_leave_any_copy(self):
        recording = self.collect("-g", "--", UNFRAMED, ITERATIONS, *[*WALKED] * 3)
        shapes.check_walked(self, recording, WALKED)

    def test_musl(self):
        start = r" main \S+ _start"
        whole = {
            "calls": r"leaf compare( \S+){2,3} realigned calls" + start,
            "signalled": r"leaf handler( \S+){3} signalled" + start,
            "trapped": r"leaf handler \S+ faulty trapped" + start,
            "alternate": r"leaf handler \S+ faulty alternate" + start,
            "threaded": r"leaf work (c c|start __clone)",
        }
        for form in ("-musl", "-musl-static"):
            recording = self.collect("-g", "--", UNFRAMED + form, ITERATIONS, *[*whole] * 3)
            shapes.check_walked(self, recording, whole)

    def test_advice_follows_the_cause(self):
        for options, shape, advice in (
            ((*COPY, "-stack-size", "8K"), "bulky", "copy that was taken. Collect with a larger"),
            (COPY, "bulky", "copy that was taken. Collect with -g"),
            (COPY, "buffered", "never touched. Collect with -g"),
            (("-g",), "obscured", "-fasynchronous-unwind-tables"),
            (COPY, "deep", "more frames than sep keeps"),
            (("-g",), "coroutine", "too little time.$"),
        ):
            recording = self.collect(*options, "--", UNFRAMED, ITERATIONS, shape)
            self.assertRegex(recording.notices["cut_stacks"], advice)

    def test_vdso_and_kernel(self):
        shapes.check_vdso_and_kernel(
            self, self.collect("-g", "--", UNFRAMED, "200000000", "vdso", "kernel")
        )

    def test_32_bits(self):
        shapes.check_32_bits(self, self.collect("-g", "--", UNFRAMED + "32", "30000"))

    def test_share_of_cut_stacks_is_reported(self):
        recording = self.collect(*COPY, "--", UNFRAMED, ITERATIONS, "calls", "bulky", "deep")
        rows = recording.rows("samples")
        cut = sum(row["cut"] for row in rows)
        self.assertAlmostEqual(recording.summary["cut_percent"], 100 * cut / len(rows), delta=0.01)
        self.assertTrue(0.3 < cut / len(rows) < 0.9, (cut, len(rows)))

    def test_stack_size(self):
        recording = self.collect(
            *COPY, "-stack-size", "8K", "--", UNFRAMED, ITERATIONS, "calls", "bulky"
        )
        cut = {"bulky": "leaf( plunge){7,8}"}
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, cut)

    def test_no_stack_memory_is_stored(self):
        self.collect("-g", "--", UNFRAMED, ITERATIONS, "wide")
        data = (self.folder / "r.tb7").read_bytes()
        payloads = [spec.zstandard.decompress(body) for kind, body, _ in spec.chunks(data) if kind]
        self.assertIn(b"descend", b"".join(payloads))
        self.assertNotIn(b"x" * 8, b"".join(payloads))

    def test_more_files_than_can_be_held_open(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        arguments = ("-g", "-cpu-mask", "0", "--", "taskset", "1", UNFRAMED, ITERATIONS, "calls")
        recording = self.collect(*arguments, preexec_fn=limit)
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})

    def test_running_program_that_was_deleted(self):
        shutil.copy(UNFRAMED, self.folder / "gone")
        process = self.spawn("./gone", ITERATIONS, *["calls"] * 10000)
        self.wait_for(lambda: "libc" in Path(f"/proc/{process.pid}/maps").read_text())
        (self.folder / "gone").unlink()
        recording = self.collect("-g", "-d", "0.3", "-target-pid", process.pid)
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})


class FramePointers(Case):
    def test_chain_that_ends_in_a_small_number_is_cut(self):
        recording = self.collect("-stacks", "fp", "--", UNFRAMED, ITERATIONS, "assembly", "calls")
        self.assertEqual({cut for _, cut in shapes.stacks(recording, "leaf")}, {True})
        self.assertIn(" -g ", recording.notices["cut_stacks"])

        recording = self.collect("-stacks", "fp", "--", "sh", "-c", self.chain("forged 8"))
        shapes.check_shapes(self, recording, {}, {"forged": "leaf"})

    def test_chains_that_reach_the_c_library_are_whole(self):
        recording = self.collect("-stacks", "fp", "--", "sh", "-c", self.chain("tasks 2"))
        whole = {"thread": "leaf work c", "child": "leaf work( run_tasks)? main c"}
        shapes.check_shapes(self, recording, whole, {})

    def chain(self, arguments):
        return f"for i in 1 2 3; do {WORKLOADS}/chain {arguments}; done"


class Runtimes(Case):
    def collect(self, *words, **more):
        return super().collect("-freq", "4000", *words, **more)

    def assert_mostly(self, recording, function, pattern, learnt=False):
        """With `learnt`, stacks that were cut before the walker had their rules do not count."""
        found = [
            (" ".join(names), row["cut"])
            for row in recording.rows("samples")
            for names in [[frame["function"] for frame in row["stack"]]]
            if any(function in name for name in names)
            and not (learnt and row["cut"] and row["copied"])
        ]
        others = [stack for stack, cut in found if cut or not re.search(pattern, stack)]
        self.assertGreater(len(found), 20)
        self.assert_fewer(len(others), 0.05 * len(found), Binomial(len(found), 0.002), others[:3])

    def test_python_trampolines(self):
        program = "def a(): pass\ndef hop(): a()\ndef c():\n for _ in range(1500000): hop()\nc()"
        recording = self.collect("-g", "--", usual.python(), "-X", "perf", "-c", program)
        self.assert_mostly(recording, "hop", r"\bhop c <module>$")

    def build_go(self, name, flags):
        environment = os.environ | {"GOCACHE": str(self.folder / "cache"), "HOME": str(self.folder)}
        source = ROOT / f"selftests/stacks/{name}.go"
        build = self.spawn(GO, "build", "-ldflags", flags, "-o", name, source, env=environment)
        self.assertEqual(build.wait(), 0)

    def test_from_c_back_into_go(self):
        """In Go 1.19 asmcgocall() has no frame, so its caller, cgocall(), is passed over."""
        to_main = r" main.main runtime.main runtime.goexit\S*$"
        from_c = r" \S+_Cfunc_c_middle runtime.asmcgocall\S* main._Cfunc_c_middle\S* main.foreign"
        called_back = r" runtime.cgocallback\S* crosscall2 callback \S+"
        for flags in ("", "-s -w"):
            self.build_go("cgo", flags)
            recording = self.collect("-g", "--", "./cgo")
            for function, pattern in (
                ("asmcgocall", from_c + to_main),
                ("main.leaf", called_back + from_c + to_main),
                ("nanotime1", r"nanotime1\S* (runtime.nanotime )?time.Since main.clock" + to_main),
            ):
                self.assert_mostly(recording, function, pattern, learnt=True)

    def test_go_with_and_without_its_tables(self):
        for flags in ("", "-s -w"):
            self.build_go("spin", flags)
            recording = self.collect("-g", "--", "./spin")
            pattern = r"main.leaf main.middle main.main runtime.main runtime.goexit\S*$"
            self.assert_mostly(recording, "main.leaf", pattern)
            scheduling = shapes.stacks(recording, "runtime.schedule")
            ends = {(stack.split()[-1], cut) for stack, cut in scheduling if "mcall" in stack}
            self.assertEqual(ends, {("runtime.mcall", False)})
            skips = re.compile(r"(gogo\S*|mcall) runtime.(main|schedule)\b")
            for root in ("runtime.main", "runtime.schedule"):
                found = {stack for stack, _ in shapes.stacks(recording, root)}
                self.assertEqual(list(filter(skips.search, found)), [], "a caller is missing")


ktap.main()
