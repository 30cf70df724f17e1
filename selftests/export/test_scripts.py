#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Script functions in each export, as perf, pprof and Chromium read it."""

import re
import subprocess
from collections import Counter

from export.browser import chromium
from export.case import Case
from lib import ktap
from tb7.scripted import Scripted, job

GO = "/usr/lib/go-1.19/bin/go"


class Exports(Case):
    def perf_stacks(self, path):
        text = self.tool("perf", "script", "-i", path, "-F", "ip,sym")
        blocks = (
            re.findall(r"^\s*\w+ +(.*)$", block, re.MULTILINE) for block in text.split("\n\n")
        )
        return Counter(" < ".join(block) for block in blocks if block)

    def test_folded(self):
        self.save(job())
        self.assertCountEqual(
            self.export("folded").read_text().splitlines(),
            [
                "app;<module>;K.hot 50",
                "app;<module>;deflate 20",
                "app;<module>;work (a/__init__.py) 12",
                "app;<module>;work (b/__init__.py) 8",
                "app;<module>;<lambda> (job.py:6) 6",
                "app;<module>;<lambda> (job.py:7) 4",
            ],
        )
        self.assertIn(";Py_RunMain;eval;eval 60\n", self.export("folded", "-native").read_text())

    def test_pprof_has_files_and_lines(self):
        file = job()
        file.sample("_ZN3foo3barEv@/s.py#1-2 eval@vm", 2)
        file.sample("_ZN3foo3barEv@/s.py#4-5 eval@vm", 1)
        self.save(file)
        argv = (GO, "tool", "pprof", "-top", "-sample_index=samples", self.export("pprof"))

        def flat(*more):
            text = self.tool(*argv[:-1], *more, argv[-1])
            rows = re.findall(r"^ *([1-9]\d*) +\S+% +\S+% +\d+ +\S+%  (.*)$", text, re.MULTILINE)
            return {name: int(count) for count, name in rows}

        self.assertEqual(
            flat(),
            {
                "K.hot": 50,
                "deflate": 20,
                "work (a/__init__.py)": 12,
                "work (b/__init__.py)": 8,
                "<lambda> (job.py:6)": 6,
                "<lambda> (job.py:7)": 4,
                "_ZN3foo3barEv (s.py:1)": 2,
                "_ZN3foo3barEv (s.py:4)": 1,
            },
        )
        self.assertEqual(flat("-lines")["K.hot /nowhere/job.py:4"], 20)

    def test_perf_names_them_from_the_second_file(self):
        file = job()
        file.sample(["Lf(I)V@/s.js", "_ZN3foo3barEv@/s.js", "a\nb@/s.js", "eval@vm"])
        self.save(file)
        self.assertEqual(
            self.perf_stacks(self.export("perf")),
            {
                "K.hot [job.py] < <module> [job.py]": 50,
                "[unknown] < <module> [job.py]": 20,
                "work [a/__init__.py] < <module> [job.py]": 12,
                "work [b/__init__.py] < <module> [job.py]": 8,
                "<lambda> [job.py:6] < <module> [job.py]": 6,
                "<lambda> [job.py:7] < <module> [job.py]": 4,
                r"a\x0ab [s.js] < _ZN3foo3barEv [s.js] < Lf[I]V [s.js]": 1,
            },
        )
        self.assertEqual(self.files(), ["out.perf", "out.perf.scripts", "r.tb7"])

    def test_perf_takes_no_names_from_another_export(self):
        self.save(job())
        self.export("perf").rename(self.folder / "old.perf")
        (self.folder / "out.perf.scripts").rename(self.folder / "kept")
        self.save(job("/nowhere/other.py"))
        self.export("perf")
        text = self.tool("perf", "script", "-i", "old.perf", "-F", "ip,sym", quiet=False)
        self.assertNotIn("K.hot", text)
        self.tool("perf", "buildid-cache", "-a", "kept")
        self.assertEqual(self.perf_stacks("old.perf")["K.hot [job.py] < <module> [job.py]"], 50)

    def test_perf_has_no_second_file_for_a_pipe_or_for_native(self):
        self.save(job())
        self.export("perf", "-native")
        argv = [ktap.SEP, "-export", "perf", "r", "-out", "-"]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, check=True)
        self.assertIn(b"perf will not name the script functions", done.stderr)
        self.assertEqual(self.files(), ["out.perf", "r.tb7"])
        text = self.tool("perf", "script", "-i", "-", "-G", "-F", "ip,dso", given=done.stdout)
        self.assertEqual(text.count("(/nowhere/job.py)"), 60)

    def test_a_file_without_stacks_is_exported_without_them(self):
        file = Scripted(stacks=b"none")
        file.sample("f@/s.py#2 eval@vm", 3)
        self.save(file)
        lines = self.export("script").read_text().splitlines()
        self.assertEqual([line.split()[-2:] for line in lines], [["f", "(/s.py)"]] * 3)
        self.assertNotIn("CALLCHAIN", self.tool("perf", "evlist", "-v", "-i", self.export("perf")))
        self.assertEqual(self.export("folded").read_text(), "app;f 3\n")

    def test_the_viewer(self):
        (self.folder / "job.py").write_text("class K:\n def hot():\n  first()\n  second()\n")
        self.save(job(str(self.folder / "job.py")))
        page = self.enterContext(chromium())
        self.assertGreater(page.open(self.export("html")), 0)
        rows = [(row[2], row[3], int(row[0].split()[0])) for row in page.rows("#function-rows")[:4]]
        self.assertEqual(
            rows,
            [
                ("K.hot", "job.py", 50),
                ("deflate", "libz.so", 20),
                ("work", "a/__init__.py", 12),
                ("work", "b/__init__.py", 8),
            ],
        )
        self.assertIn("<module>", page.each("#flame div"))
        page.click("#function-rows td", "K.hot")
        self.assertIn("second()", page.text("#source"))
        self.assertEqual(page.complaints(), [])


ktap.main()
