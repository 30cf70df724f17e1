#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Totals, callers, callees, the tree and lines, against what the stacks themselves give."""

import random
import unittest
from collections import Counter
from itertools import pairwise
from typing import Any

from lib import ktap
from tb7.crafted import Shape, output, report, run_report

CUT, WITHHELD = 2, 4


def shape_of(stacks: dict[str, int]) -> Shape:
    shape = Shape()
    for stack, count in stacks.items():
        shape.sample(stack, count)
    return shape


def column(result: Any, key: str = "samples") -> dict[str, int]:
    return {row["function"]: row[key] for row in result["rows"] if row[key]}


def paths(result: Any, key: str) -> Counter[tuple[str, ...]]:
    found: Counter[tuple[str, ...]] = Counter()
    path: tuple[str, ...] = ()
    for row in result["rows"]:
        path = (*path[: row["depth"]], row["function"])
        assert path not in found
        found[path] = row[key]
    return +found


class RandomStacks(unittest.TestCase):
    """Five functions make deep recursion of every kind, through several call sites."""

    def setUp(self) -> None:
        rng = random.Random(7)
        shape = Shape()
        self.stacks = []
        for _ in range(600):
            stack = rng.choices("abcde", k=rng.randint(1, 9))
            flags = rng.choice((0, 0, 0, CUT, WITHHELD))
            shape.sample(" ".join(f"{f}+{rng.randrange(3)}" for f in stack), flags=flags)
            self.stacks.append([*{CUT: ["[cut]"], WITHHELD: ["[withheld]"]}.get(flags, []), *stack])
        shape.sample("idle", 50, flags=1)
        self.data = shape.data()

    def test_a_sample_is_in_a_total_once(self) -> None:
        result = report(self.data, "hotspots")
        self.assertEqual(column(result), Counter(stack[-1] for stack in self.stacks))
        totals = Counter(f for stack in self.stacks for f in set(stack) if f[0] != "[")
        self.assertEqual(column(result, "total"), totals)
        self.assertEqual(report(self.data, "modules")["rows"][0]["total_percent"], 100)

    def test_callers_and_callees(self) -> None:
        calls = Counter(call for stack in self.stacks for call in set(pairwise(stack)))
        for function in "ace":
            callers = report(self.data, "callers", function)
            self.assertEqual(
                column(callers), {a: n for (a, b), n in calls.items() if b == function}
            )
            callees = report(self.data, "callees", function)
            self.assertEqual(
                column(callees), {b: n for (a, b), n in calls.items() if a == function}
            )
            self.assertEqual(callers["total"], sum(function in stack for stack in self.stacks))
            self.assertEqual(callees["samples"], sum(s[-1] == function for s in self.stacks))

    def test_the_tree(self) -> None:
        result = report(self.data, "top-down")
        self.assertEqual(paths(result, "samples"), Counter(map(tuple, self.stacks)))
        totals = Counter(tuple(s[: n + 1]) for s in self.stacks for n in range(len(s)))
        self.assertEqual(paths(result, "total"), totals)
        kept = paths(report(self.data, "top-down", "-limit", "40"), "total")
        self.assertEqual(kept, {path: totals[path] for path in kept})
        self.assertEqual(sorted(kept.values()), sorted(totals.values())[-40:])


class KnownStacks(unittest.TestCase):
    DATA = shape_of({"main run solve leaf": 5, "main run emit": 3, "main run": 2}).data()

    def test_sorting_and_limits(self) -> None:
        for words, names in (
            ((), ["leaf", "emit", "run", "main", "solve"]),
            (("-sort", "total"), ["run", "main", "leaf", "solve", "emit"]),
            (("-sort", "self", "-limit", "2"), ["leaf", "emit"]),
        ):
            rows = report(self.DATA, "hotspots", *words)["rows"]
            self.assertEqual([row["function"] for row in rows], names)

    def test_only_forks_indent(self) -> None:
        self.assertEqual(
            output(self.DATA, "top-down", "text"),
            "  Total    Self  Module  Function\n"
            "100.00%   0.00%  app     main\n"
            "100.00%  20.00%  app     run\n"
            " 50.00%   0.00%  app     |- solve\n"
            " 50.00%  50.00%  app     |  leaf\n"
            " 30.00%  30.00%  app     `- emit\n",
        )

    def test_a_very_deep_and_forked_tree(self) -> None:
        shape = shape_of({"f " * depth + "leaf": 1 for depth in range(1, 100)})
        shape.sample("f " * 20000)
        self.assertEqual(column(report(shape.data(), "hotspots"), "total"), {"f": 100, "leaf": 99})
        lines = output(shape.data(), "top-down", "text").splitlines()
        self.assertEqual(len(lines), 1 + 20000 + 99)
        self.assertLess(max(map(len, lines)), 150)

    def test_without_stacks_it_says_how_to_get_them(self) -> None:
        data = shape_of({"f": 1}).data()
        for kind, *words in (("callers", "f"), ("top-down",), ("hotspots", "-sort", "total")):
            self.assertIn(b"Collect with -g", run_report(data, kind, "text", *words).stderr)


class FunctionNames(unittest.TestCase):
    DATA = shape_of(
        {
            "main init@liba.so": 4,
            "main init@libb.so": 3,
            "main _ZN1a5solveEi": 2,
            "main _ZN1a5solveEd": 1,
            "main _ZN1a4emitEv": 1,
            "main _ZN1aC1Ev": 1,
            "main _ZN1aC2Ev": 1,
        }
    ).data()

    def test_each_way_to_name_a_function(self) -> None:
        for word, samples in (
            ("init@libb.so", 3),
            ("init@/nowhere/liba.so", 4),
            ("a::solve(int)", 2),
            ("_ZN1a5solveEd", 1),
            ("a::emit", 1),
            ("a::emit@app", 1),
        ):
            self.assertEqual(column(report(self.DATA, "callers", word)), {"main": samples}, word)

    def test_a_filter_settles_it(self) -> None:
        self.assertEqual(report(self.DATA, "callers", "init", "-module", "libb.so")["samples"], 3)

    def test_the_candidates_can_be_used_as_they_are(self) -> None:
        for word, candidates in (
            ("init", ["init@liba.so", "init@libb.so"]),
            ("a::solve", ["a::solve(int)", "a::solve(double)"]),
            ("a::a", ["a::a()", "a::a() (base object)"]),
            ("EMI", ["a::emit()"]),
            ("nothing", ["main"]),
        ):
            result = run_report(self.DATA, "callees", "text", word)
            self.assertEqual((result.returncode, result.stdout), (1, b""))
            for candidate in candidates:
                self.assertIn(f"'{candidate}'", result.stderr.decode())
                report(self.DATA, "callees", candidate)
        self.assertEqual(
            report(self.DATA, "callees", "_ZN1aC2Ev")["function"], "a::a() (base object)"
        )

    def test_symbols_without_names_and_those_replaced(self) -> None:
        shape = shape_of({"old": 3, "gone": 2, "bare": 1})
        for row, change in zip(
            list(shape.tables["symbols"]),
            ({"name": b"new"}, {"size": 0}, {"name": b""}),
            strict=True,
        ):
            shape.add("symbols", **row | change)
        self.assertEqual(
            column(report(shape.data(), "hotspots")), {"new": 3, "[unknown]": 2, "app+0x300": 1}
        )

    def test_the_versions_of_generated_code_are_one_module(self) -> None:
        shape = Shape()
        for version in (1, 2):
            module = shape.add("modules", kind=6, path=b"[jit]", inode=version)
            shape.add("symbols", module=module, size=9, name=b"hot")
            shape.samples.append({"location": shape.add("locations", module=module)})
        self.assertEqual(column(report(shape.data(), "hotspots")), {"hot": 2})


class Inlined(unittest.TestCase):
    def setUp(self) -> None:
        shape = shape_of({"main f+1": 5, "main f+2": 3, "main f+3": 2, "main f+4 g": 1})
        shape.line("f+1", ("", "/s/f.c", 10), ("min", "/s/m.h", 2), ("less", "/s/m.h", 7))
        shape.line("f+2", ("", "/s/f.c", 10))
        shape.line("f+3", ("", "/s/f.c", 11))
        shape.line("f+4", ("", "/s/f.c", 12), ("min", "/s/m.h", 3))
        self.data = shape.data()

    def lines(self, *words: str) -> list[tuple[str, str, int, int]]:
        rows = report(self.data, "lines", *words)["rows"]
        return [(row["function"], row["file"], row["line"], row["samples"]) for row in rows]

    def test_lines(self) -> None:
        rest = [("f", "/s/f.c", 11, 2), ("g", "", 0, 1)]
        self.assertEqual(self.lines(), [("f", "/s/f.c", 10, 8), *rest])
        self.assertEqual(
            self.lines("-inline"), [("less", "/s/m.h", 7, 5), ("f", "/s/f.c", 10, 3), *rest]
        )

    def test_they_are_rows_only_when_asked_for(self) -> None:
        self.assertEqual(column(report(self.data, "hotspots")), {"f": 10, "g": 1})
        result = report(self.data, "hotspots", "-inline")
        self.assertEqual(column(result), {"less": 5, "f": 5, "g": 1})
        self.assertEqual(
            column(result, "total"), {"main": 11, "f": 11, "min": 6, "less": 5, "g": 1}
        )
        self.assertEqual(
            column(report(self.data, "callees", "min", "-inline")), {"less": 5, "g": 1}
        )
        stack = report(self.data, "samples", "-inline")["rows"][0]["stack"]
        self.assertEqual([frame["function"] for frame in stack], ["less", "min", "f", "main"])
        self.assertIn(b"Add -inline", run_report(self.data, "callers", "text", "min").stderr)


ktap.main()
