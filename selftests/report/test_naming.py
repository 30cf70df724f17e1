#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""How a function is named on the command line, and how its name is shortened."""

import csv
import io
import json
import random
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, ClassVar

from lib import ktap, local
from report.terminal import on_terminal
from tb7.crafted import Shape, report, run_report

SOURCE = ktap.ROOT / "selftests/workloads/templated.cc"


def tool(*argv: str | Path) -> str:
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


def file_of(names: list[str]) -> bytes:
    """Function N, from 0, has N + 1 samples."""
    shape = Shape()
    module = shape.add("modules", kind=1, path=b"/nowhere/app")
    for number, name in enumerate(names):
        shape.add("symbols", module=module, start=16 * number, size=16, name=name.encode())
        location = shape.add("locations", module=module, offset=16 * number)
        shape.samples += [{"location": location, "thread": shape.thread(7, "app")}] * (number + 1)
    return shape.data()


def listed(stderr: str) -> list[str]:
    """The entries of a list, as a shell reads them."""
    return [shlex.split(line)[0] for line in stderr.splitlines() if line.startswith("  '")]


class Words(unittest.TestCase):
    # Each function, and words that must find it among the others
    FOUND: ClassVar = {
        "parse": ["parse", "parse()", "parse@app"],
        "json::parse(char const*)": ["json::parse", "parse(char const *)", "JSON::Parse"],
        "std::vector<int> db::Table<int, long>::rows<char>(char) const": [
            *("rows", "Table::rows", "db::Table::rows", "Table<int,long>::rows", "rows<char>"),
            *("rows(char)", "rows(char) const", "db::*::rows", "ro?s", "Table<...>::rows(...)"),
        ],
        "db::Table<int, long>::operator<<(int)": ["operator<<", "Table::operator<<"],
        "db::Table<int, long>::operator<(int)": ["operator<"],
        "db::Table<int, long>::~Table()": ["~Table"],
        "(anonymous namespace)::helper(int)": ["helper"],
        "label[abi:cxx11](int)": ["label", "label(int)"],
        "hash.constprop.0": ["hash"],
        "grow": ["grow"],
        "grow.cold": ["grow.cold"],
        "<app::Reader as std::io::Read>::fill": ["fill", "Reader::fill"],
        "example.com/shop.(*Cart).Total": ["Total", "Cart.Total", "(*Cart).Total"],
        "scale(int*)": ["scale(int*)"],
        "scale(int**)": ["scale(int**)"],
    }
    DATA = file_of(list(FOUND))

    def test_each_way_to_name_one(self) -> None:
        for name, words in self.FOUND.items():
            for word in (name, *words):
                self.assertEqual(report(self.DATA, "callers", word)["function"], name, word)

    def test_every_report_that_takes_a_name(self) -> None:
        name = "json::parse(char const*)"
        for kind in ("callers", "callees", "annotate"):
            self.assertEqual(report(self.DATA, kind, "js*::parse")["function"], name)
        result = report([self.DATA] * 2, "diff", "-function", "js*::parse")
        self.assertEqual(result["function"]["function"], name)

    def test_a_filter_keeps_all_that_fit_as_well(self) -> None:
        def kept(condition: str) -> set[str]:
            rows = report(self.DATA, "hotspots", "-filter", condition)["rows"]
            return {row["function"] for row in rows}

        self.assertEqual(kept("function=parse"), {"parse"})
        self.assertEqual(kept("function=scale"), {"scale(int*)", "scale(int**)"})
        self.assertEqual(kept("function=Table::*"), {n for n in self.FOUND if "Table" in n})
        self.assertEqual(kept("function!=nothing"), set(self.FOUND))
        done = run_report(self.DATA, "hotspots", "text", "-filter", "function=hlper")
        self.assertEqual(listed(done.stderr.decode()), ["(anonymous namespace)::helper(int)"])

    def test_an_exact_name_wins_over_the_runs_of_a_diff(self) -> None:
        files = [file_of(["parse", "main"]), file_of(["json::parse()", "main"])]
        for pair in files, files[::-1]:
            result = report(pair, "diff", "-function", "parse")
            self.assertEqual(result["function"]["function"], "parse")

    def test_a_part_of_a_word_is_only_a_suggestion(self) -> None:
        for word, first in (("elper", "helper"), ("hlper", "helper"), ("int", ""), ("", "")):
            done = run_report(self.DATA, "callers", "text", word)
            self.assertEqual((done.returncode, done.stdout), (1, b""), word)
            self.assertIn(first, listed(done.stderr.decode())[0])

    def test_the_list_is_short_and_has_the_busiest(self) -> None:
        data = file_of([f"it's{number}::run()" for number in range(30)])
        for word in ("run", "it*"):
            stderr = run_report(data, "callers", "text", word).stderr.decode()
            self.assertRegex(stderr, r"(?s)can mean 30 functions.*and 22 more")
            self.assertEqual(listed(stderr), [f"it's{n}::run()" for n in range(29, 21, -1)])


class Templates(local.Case):
    program: ClassVar[Path]

    @classmethod
    def setUpClass(cls) -> None:
        """Without inlining, so that it has every instance of the library's templates."""
        cls.program = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "app")
        tool("g++", "-O0", "-o", cls.program, SOURCE)

    def json(self, *words: str) -> Any:
        return json.loads(self.sep("-report", *words, "r", "-format", "json").stdout)

    def test_a_real_run(self) -> None:
        words = ("-engine", "driverless", "-atype", "hotspots", "-g", "-out", "r")
        closing = self.sep("-start", *words, "--", str(self.program), "40000000").stderr
        rows = self.json("hotspots")["rows"]
        names = [row["function"] for row in rows]
        self.assertGreater(max(map(len, names[:10])), 1000)
        whole = set(tool("nm", "--demangle", "--format=just-symbols", self.program).splitlines())
        own = {row["function"] for row in rows if row["module"] == "app"}
        self.assertEqual({name for name in own - whole if not name.endswith("@plt")}, set())
        table = self.sep("-report", "hotspots", "r", "-format", "csv").stdout
        self.assertEqual([row["function"] for row in csv.DictReader(io.StringIO(table))], names)

        lines = [line for line in closing.splitlines() if "%  " in line]
        self.assertLess(max(map(len, lines)), 140)
        for line, name in zip(lines, names[:10], strict=True):
            self.assertEqual(self.json("callers", line.split(None, 4)[4])["function"], name)
        for text in closing, self.sep("-report", "summary", "r").stdout:
            findings = [line for line in text.splitlines() if "% of the time" in line]
            self.assertLess(max(map(len, findings)), 200)
        self.assertIn(names[0], str(self.json("summary")["analysis"]["findings"]))

        entries = listed(self.sep("-report", "callers", "index::scan", "r", status=1).stderr)
        self.assertEqual(
            sorted(self.json("callers", entry)["function"] for entry in entries),
            sorted(name for name in whole if "::scan<" in name),
        )
        self.assertIn("float", self.json("callers", "scan<*float*>")["function"])
        self.assertIn(">::settle(long)", self.json("annotate", "Ledger::settle")["function"])

    def test_what_a_terminal_shows_finds_its_function(self) -> None:
        lines = tool("nm", "--defined-only", self.program).splitlines()
        symbols = [*{a: name for a, kind, name in map(str.split, lines) if kind in "tW"}.values()]
        self.assertGreater(len(symbols), 200)
        data = file_of(symbols)
        rows = on_terminal(data, "hotspots", "-limit", "0", NO_COLOR="1").splitlines()[1:]
        shown = [row.partition(" app ")[2].strip() for row in reversed(rows)]
        self.assertEqual(len(set(shown)), len(symbols))
        self.assertLessEqual(max(map(len, rows)), 80)
        for number in random.Random(3).sample(range(len(shown)), 60):
            found = report(data, "callers", shown[number])
            self.assertEqual(found["samples"], number + 1, shown[number])


ktap.main()
