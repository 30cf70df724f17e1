#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""diff, against exact arithmetic and on runs that differ only by chance."""

import random
import unittest
from collections import Counter
from math import comb
from typing import Any

from lib import ktap
from tb7.crafted import Shape, output, report, run_report


def file_of(counts: dict[str, int], name: bytes = b"cycles", period: int = 1000) -> bytes:
    shape = Shape({"name": name, "kind": 2, "period": period})
    for where, count in counts.items():
        shape.sample(where, count)
    return shape.data()


def rows(*files: bytes) -> dict[str, Any]:
    return {row["function"]: row for row in report(files, "diff")["rows"]}


def fisher(a: int, all_a: int, b: int, all_b: int) -> float:
    ways = [comb(all_a, k) * comb(all_b, a + b - k) for k in range(a + b + 1)]
    tail = sum(ways[a:]) if a * all_b >= b * all_a else sum(ways[: a + 1])
    return min(1, 2 * tail / sum(ways))


class Diff(unittest.TestCase):
    def test_spellings_of_one_event(self):
        for name, same in (b"CPU_CLK_UNHALTED.THREAD:u", True), (b"instructions", False):
            files = file_of({"a": 500}), file_of({"a": 500}, name)
            said = run_report(files, "diff", "text").stderr
            self.assertEqual(b"compares shares of" not in said, same, name)

    def test_chances_are_exact(self) -> None:
        before = {"a": 300, "b": 90, "c": 9, "gone": 1}
        after = {"a": 1100, "b": 800, "c": 45, "new": 55}
        found = rows(file_of(before), file_of(after))
        self.assertEqual(set(found), {*before, *after})
        for name, row in found.items():
            a, b = before.get(name, 0), after.get(name, 0)
            self.assertEqual((row["before"], row["after"]), (a, b))
            self.assertAlmostEqual(row["p_value"] / fisher(a, 400, b, 2000), 1, places=6)
            self.assertAlmostEqual(row["change"], b / 20 - a / 4, places=2)
        self.assertEqual([name for name in found if found[name]["significant"]], ["a", "b", "new"])

    def test_chance_alone_is_noise_and_a_real_change_is_not(self) -> None:
        rng = random.Random(1)
        names = [f"f{number}" for number in range(200)]
        weights = [1 / (number + 1) for number in range(200)]

        def run(count: int) -> bytes:
            return file_of(Counter(rng.choices(names, weights, k=count)))

        before = run(10000)
        for count in (500, 3000, 10000, 10000, 30000):
            self.assertFalse(any(row["significant"] for row in rows(before, run(count)).values()))
        weights[9] *= 2
        after = run(10000)
        self.assertEqual(
            [n for n, row in rows(before, after).items() if row["significant"]], ["f9"]
        )
        self.assertRegex(output([before, after], "diff", "text"), r"more .* f9\n.* noise ")

    def test_cost_allows_for_the_period(self) -> None:
        found = rows(file_of({"a": 100, "b": 100}), file_of({"a": 50, "b": 150}, period=2000))
        self.assertEqual((found["a"]["ratio"], found["b"]["ratio"]), (1, 3))

    def test_a_renamed_program_is_matched_and_two_libraries_are_not(self) -> None:
        before = file_of({"f@old": 10, "g@liba": 5, "g@libb": 1})
        after = file_of({"f@new": 12, "g@liba": 1, "g@libb": 5})
        self.assertEqual(
            {
                (r["module"], r["before"], r["after"])
                for r in report([before, after], "diff")["rows"]
            },
            {("new", 10, 12), ("liba", 5, 1), ("libb", 1, 5)},
        )

    def test_what_cannot_be_compared(self) -> None:
        files = [file_of({"a": 1}), file_of({"a": 1}, b"instructions")]
        self.assertIn(b"cycles with shares of instructions", run_report(files, "diff").stderr)
        self.assertIsNone(rows(*files)["a"]["ratio"])
        result = run_report([files[0], file_of({})], "diff")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"1.tb7' has no samples", result.stderr)


ktap.main()
