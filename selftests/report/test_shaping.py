#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-group-by, -filter, -column, sorting, delimiters, pages, and the report callstacks."""

import csv
import html
import random
import re
import unittest
from collections import Counter

from lib import ktap
from tb7.crafted import Shape, output, report, run_report

# The keys of a row that tell the values of each field apart
KEYS = {
    "function": ("module", "function"),
    "module": ("module",),
    "source-file": ("file",),
    "source-line": ("file", "line"),
    "process": ("pid",),
    "thread": ("pid", "tid"),
    "cgroup": ("cgroup",),
    "cpu": ("cpu",),
}
THREADS = ((10, "db", 10, "/a"), (10, "db", 11, "/b"), (20, "web", 20, "/b"))
CODE = (
    ("f", "app", 0, "a.c", 1),
    ("f", "app", 4, "a.c", 2),
    ("ns::g", "app", 0, "b.c", 2),
    ("f", "lib.so", 0, "a.c", 1),
)


class Random(unittest.TestCase):
    def setUp(self):
        self.rng = rng = random.Random(8)
        shape = Shape()
        self.samples = []
        for _ in range(500):
            pid, name, tid, cgroup = thread = rng.choice(THREADS)
            function, module, offset, file, line = rng.choice(CODE)
            where, cpu = f"{function}@{module}+{offset}", rng.randrange(3)
            callers = rng.choice((["main"], ["main", "run"], ["main", "run", "run"]))
            shape.line(where, ("", file, line))
            shape.sample(" ".join([*callers, where]), thread=shape.thread(*thread), cpu=cpu)
            self.samples.append(
                {"function": function, "module": module, "file": file, "line": line, "cpu": cpu}
                | {"pid": pid, "tid": tid, "name": name, "cgroup": cgroup}
                | {"stack": (function, *reversed(callers))}
            )
        self.data = shape.data()

    def assert_counts(self, rows, keys, samples):
        found = [
            (tuple(row[key] for key in keys), row["samples"]) for row in rows if row["samples"]
        ]
        wanted = Counter(tuple(sample[key] for key in keys) for sample in samples)
        self.assertCountEqual(found, wanted.items())

    def test_groups_have_the_samples_of_each_combination(self):
        choices = [[field] for field in KEYS]
        choices += [self.rng.sample(list(KEYS), self.rng.randint(2, 5)) for _ in range(25)]
        for fields in choices:
            with self.subTest(fields):
                rows = report(self.data, "hotspots", "-group-by", ",".join(fields))["rows"]
                self.assert_counts(rows, [key for f in fields for key in KEYS[f]], self.samples)

    def test_groups_of_events(self):
        rows = report(self.data, "hw-events", "-group-by", "CPUID")["rows"]
        wanted = Counter(sample["cpu"] for sample in self.samples)
        self.assertEqual({row["cpu"]: row["counts"][0] / 10**6 for row in rows}, wanted)

    def test_filters(self):
        for conditions, wanted in (
            (["function=g"], lambda s: s["function"] == "ns::g"),
            (["function=f@lib.so"], lambda s: s["module"] == "lib.so"),
            (["function != f"], lambda s: s["function"] != "f"),
            (["process!=absent", "cpu=cpu_1"], lambda s: s["cpu"] == 1),
            (["thread=10", "Thread=20", "cpu!=0"], lambda s: s["tid"] != 11 and s["cpu"]),
            (["source-file=a.c", "module!=lib.so"], lambda s: s["file"] + s["module"] == "a.capp"),
            (["source-line=2"], lambda s: s["line"] == 2),
            (["source-line=b.c:2", "comm=web"], lambda s: s["file"] + s["name"] == "b.cweb"),
        ):
            with self.subTest(conditions):
                words = [f"-filter={condition}" for condition in conditions]
                rows = report(self.data, "hotspots", *words)["rows"]
                self.assert_counts(rows, KEYS["function"], filter(wanted, self.samples))

    def test_callstacks(self):
        rows = report(self.data, "callstacks")["rows"]
        rows = [row | {"stack": tuple(row["stack"])} for row in rows]
        self.assert_counts(rows, ("module", "stack"), self.samples)
        ranked = [row for row in report(self.data, "hotspots")["rows"] if row["samples"]]
        self.assertEqual(
            [(row["module"], row["function"]) for row in rows[::3]],
            [(row["module"], row["function"]) for row in ranked],
        )
        text = output(self.data, "callstacks", "text", "-limit", "1").splitlines()[1:]
        self.assertEqual(tuple(line.split()[-1] for line in text), rows[0]["stack"])


class Columns(unittest.TestCase):
    def setUp(self):
        shape = Shape({"name": b"cycles", "kind": 2, "period": 9}, {"name": b"misses", "period": 9})
        for function, cycles, misses in (("b", 1500, 1), ("a|<i>&", 400, 3), ("c", 100, 20)):
            shape.sample(f"main {function}", cycles)
            shape.sample(f"main {function}", misses, event=1)
        self.data = shape.data()

    def rows(self, *words, **dialect):
        text = output(self.data, "hotspots", "csv", *words)
        return list(csv.reader(text.splitlines(), **dialect))

    def test_a_delimiter_changes_no_cell(self):
        for name, sign in (("tab", "\t"), ("Semicolon", ";"), ("|", "|"), (".", ".")):
            self.assertEqual(self.rows("-csv-delimiter", name, delimiter=sign), self.rows())
        text = output(self.data, "summary", "csv", "-csv-delimiter", "tab")
        self.assertEqual({len(row) for row in csv.reader(text.splitlines(), delimiter="\t")}, {2})

    def test_columns_keep_the_names_and_the_chosen_figures(self):
        whole = self.rows()
        for typed, kept in (
            ("MISS", ["misses"]),
            ("CPU Time:Self,Module", ["samples", "percent"]),
            ("CPU Time:Total, Hardware Event Count:misses", ["total", "total_percent", "misses"]),
        ):
            indexes = [whole[0].index(name) for name in ("module", "function", *kept)]
            self.assertEqual(self.rows("-column", typed), [[r[i] for i in indexes] for r in whole])
        self.assertEqual([name for (name,) in self.rows("-column=?")], whole[0])

    def test_a_column_that_is_not_there(self):
        done = run_report(self.data, "hotspots", "text", "-column", "CPI Rate")
        self.assertEqual(done.stdout.decode(), output(self.data, "hotspots", "text"))
        self.assertIn(b"no column is called 'CPI Rate'", done.stderr)

    def test_order(self):
        for words, wanted in (
            ("-sort-desc misses -limit 2", "ca"),
            ("-s cycles", "mcab"),
            ("-sort-asc module,function", "abcm"),
            ("-cumulative-threshold-percent 75", "b"),
            ("-cumulative-threshold-percent 76%", "ba"),
        ):
            lines = output(self.data, "hotspots", "text", *words.split()).splitlines()[1:]
            self.assertEqual("".join(line.split()[-1][0] for line in lines), wanted, words)
        rows = report(self.data, "hotspots", "-S", "misses")["rows"]
        self.assertEqual([row["by_event"][1] for row in rows], [20, 3, 1, 0])

    def test_a_page_has_the_text_and_no_markup_from_names(self):
        page = output(self.data, "hotspots", "html")
        (body,) = re.findall("<pre>\n([^<]*)</pre>", page)
        self.assertEqual(html.unescape(body), output(self.data, "hotspots", "text"))

    def test_refusals(self):
        for kind, words, status, cause in (
            ("hotspots", "-group-by package", 2, "Choose function, module"),
            ("hotspots", "-group-by ,", 2, "1 to 256 names"),
            ("hotspots", "-group-by cpu -sort total", 2, "have totals"),
            ("hotspots", "-filter module", 2, "FIELD=NAME"),
            ("hotspots", "-filter function=absent", 1, "no sampled function is named"),
            ("hotspots", "-csv-delimiter coma", 2, "cannot separate"),
            ("hotspots", "-column self", 2, "every key"),
            ("top-down", "-S self", 2, "does not go with"),
            ("waits", "-filter function=b", 2, "whole threads"),
        ):
            done = run_report(self.data, kind, "json", *words.split())
            self.assertEqual((done.returncode, done.stdout), (status, b""), words)
            self.assertIn(cause, done.stderr.decode())


ktap.main()
