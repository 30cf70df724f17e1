#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep -finalize, and what a file says away from its binaries."""

import resource
import shutil
import subprocess

from lib import ktap, local
from symbols import scenarios
from symbols.lookup import Symbolized, tool
from tb7 import crafted, spec


class Finalize(local.Case):
    def setUp(self) -> None:
        super().setUp()
        self.program = scenarios.spinner(self.folder / "bin", "alpha", "-g", "-static")
        self.file = self.folder / "r.tb7"

    def collect(self, *options: str) -> bytes:
        self.sep(*local.START, "-out", "r", *options, "--", str(self.program), "40")
        return self.file.read_bytes()

    def named(self) -> Symbolized:
        return Symbolized(self.file.read_bytes())

    def assert_named(self) -> None:
        """From the file alone."""
        shutil.rmtree(self.folder / "bin", ignore_errors=True)
        self.assertIn("alpha", self.named().names)
        files = {line.file for answer in self.named().answers for line in answer.lines}
        self.assertIn(f"{self.program}.c", files)
        self.assertGreater(self.recording().functions["alpha"], 5)

    def test_a_normal_run_reports_the_same_without_binaries(self) -> None:
        self.collect("-stacks", "fp")
        kinds = ("summary", "hotspots", "samples", "lines")
        script = "; ".join(f'"$0" -report {kind} r.tb7 -format json' for kind in kinds)
        here = tool("sh", "-ec", script, ktap.SEP, cwd=self.folder)
        folders = "bin /usr/lib/debug" + ("" if crafted.SANITIZED else " /proc")  # ASan needs it
        hide = f"for dir in {folders}; do mount -t tmpfs none $dir; done; "
        away = tool("unshare", "--mount", "sh", "-ec", hide + script, ktap.SEP, cwd=self.folder)
        self.assertEqual(away, here)
        self.assert_named()

    def test_put_off_then_finalized_then_again(self) -> None:
        before = self.collect("-no-auto-finalize")
        self.assertNotIn("alpha", self.named().names)
        self.assertGreater(self.recording().functions["alpha"], 5)
        self.assertIn("added names", self.sep("-finalize").stderr)
        once = self.file.read_bytes()
        self.assertTrue(once.startswith(before))
        self.assertEqual(spec.File(once).tables["end"][-1]["flags"] & 2, 0)
        (self.folder / "r").write_text("a program of that name")
        self.assertIn("no more names", self.sep("-finalize", "r").stderr)
        self.assertEqual(self.sep("-finalize", "r.tb7", "-quiet").stderr, "")
        self.assertEqual(self.file.read_bytes(), once)
        self.assertTrue(self.recording().summary["complete"])
        self.assert_named()

    def test_a_stripped_program_is_named_later(self) -> None:
        (self.folder / "kept").mkdir()
        shutil.copy(self.program, self.folder / "kept")
        tool("strip", self.program)
        before = self.collect()
        self.assertRegex(self.sep("-finalize").stderr, "alpha' is stripped.*-search-dir")
        self.assertRegex(self.sep("-report", "summary").stdout, "(?s)alpha.*-search-dir")
        self.assertRegex(self.sep("-report", "hotspots").stdout, r"alpha +alpha\+0x")
        shown = self.sep("-report", "hotspots", "-search-dir", "kept").stdout
        self.assertRegex(shown, r"alpha +alpha\n")
        self.assertEqual(self.file.read_bytes(), before)
        self.assertNotIn("stripped", self.sep("-finalize", "-search-dir", "kept").stderr)
        self.assert_named()

    def test_a_killed_run(self) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        collector = self.start("--", str(self.program), "40", "wait", **pipes)
        self.wait_for(lambda: self.recording().functions.get("alpha", 0) > 5)
        self.assertIn("still being collected", self.sep("-finalize", status=1).stderr)
        collector.kill()
        collector.wait()
        before = self.file.read_bytes()
        torn = spec.chunk(spec.SAMPLES, spec.table("samples", {"time": 1}))[:-3]
        self.file.write_bytes(before + torn)
        samples = self.recording().summary["samples"]
        self.assertIn("incomplete", self.sep("-finalize").stderr)
        once = self.file.read_bytes()
        self.assertTrue(once.startswith(before) and once.endswith(torn))
        self.sep("-finalize")
        self.assertEqual(self.file.read_bytes(), once)
        summary = self.recording().summary
        self.assertEqual((summary["complete"], summary["samples"]), (False, samples))
        self.assert_named()

    def test_a_file_cut_anywhere(self) -> None:
        whole = self.collect()
        ends = [end for _, _, end in spec.chunks(whole)]
        for size in sorted({5, 12, *ends[:-1], *(end - 1 for end in ends)}):
            self.file.write_bytes(whole[:size])
            before = self.recording().summary
            self.sep("-finalize")
            after = self.recording().summary
            for key in ("complete", "samples"):
                self.assertEqual(after[key], before[key], size)
            self.assertTrue(not after["samples"] or "alpha" in self.named().names, size)

    def test_while_the_collector_waits_for_its_program(self) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        collector = self.start("-no-auto-finalize", "--", str(self.program), "40", "wait", **pipes)
        self.assertEqual(collector.stdout.readline(), "done\n")
        self.sep("-stop", "-out", "r")
        self.sep("-finalize")
        collector.communicate("")
        after = spec.File(self.file.read_bytes())
        self.assertTrue(after.complete and after.tables["program"])
        self.assert_named()

    def test_without_room_the_file_is_as_it_was(self) -> None:
        whole = self.collect("-no-auto-finalize")
        for before in (whole, whole[:-1]):
            for limit in (10, len(before) + 10):
                self.file.write_bytes(before)

                def cap(size: int = limit) -> None:
                    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

                self.assertIn("as it was", self.sep("-finalize", status=1, preexec_fn=cap).stderr)
                self.assertEqual(self.file.read_bytes(), before)

    def test_refusals(self) -> None:
        self.assertIn("no .tb7 file here", self.sep("-finalize", status=1).stderr)
        self.assertIn("No such file", self.sep("-finalize", "none", status=1).stderr)
        self.assertIn("not a result file", self.sep("-finalize", "bin/alpha.c", status=1).stderr)
        self.assertIn("'none'", self.sep("-finalize", "-search-dir", "none", status=2).stderr)
        damaged = spec.HEAD + bytes(18 << 20)
        self.file.write_bytes(damaged)
        self.assertIn("damaged at byte 12", self.sep("-finalize", status=1).stderr)
        self.assertTrue(self.file.read_bytes() == damaged)


ktap.main()
