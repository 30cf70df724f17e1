#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""diff and its gate, against exact arithmetic and on runs that differ only by chance."""

import itertools
import json
import math
import random
import statistics
import unittest
from collections import Counter
from typing import Any

from lib import ktap
from lib.chance import Binomial
from lib.local import SPLIT, START, Case
from tb7.crafted import Shape, output, report, run_report

STARTS = itertools.count(1)


def file_of(
    counts: dict[str, int], name: bytes = b"cycles", period: int = 1000, **more: Any
) -> bytes:
    """Each is a collection of its own, later than the last."""
    event = {"name": name, "kind": 2, "period": period, "flags": more.pop("flags", 3)}
    end = {key: more.pop(key) for key in ("time", "cause") if key in more}
    lost = more.pop("lost", 0)
    start = next(STARTS)
    shape = Shape(event, **{"wall_time": start, "target_pid": start} | more)
    shape.tables["end"][0] |= end
    shape.add("totals", cpu=0, lost_samples=lost)
    for where, count in counts.items():
        shape.sample(where, count)
    return shape.data()


def rows(*files: bytes) -> dict[str, Any]:
    return {row["function"]: row for row in report(files, "diff")["rows"]}


def verdicts(before: bytes, after: bytes, *words: str) -> dict[str, str]:
    found = report([before, after], "diff", *words)
    return {"": found["total"]["verdict"]} | {r["function"]: r["verdict"] for r in found["rows"]}


def student(t: float, degrees: float) -> float:
    """Both tails, by Simpson's rule over the density."""
    scale = math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2))
    points = [(1 + (t * i / 2000) ** 2 / degrees) ** (-(degrees + 1) / 2) for i in range(2001)]
    area = (points[0] + points[-1] + 4 * sum(points[1::2]) + 2 * sum(points[2:-1:2])) * t / 6000
    return 1 - 2 * area * scale / math.sqrt(degrees * math.pi)


class Costs(unittest.TestCase):
    def test_a_slowdown_that_keeps_the_shares(self) -> None:
        files = file_of({"a": 300, "b": 100}), file_of({"a": 900, "b": 300})
        self.assertEqual(verdicts(*files), {"": "more", "a": "more", "b": "more"})
        self.assertEqual(verdicts(*files[::-1]), {"": "less", "a": "less", "b": "less"})
        self.assertRegex(
            output(files, "diff", "text"),
            r"(?s)\nTotal: +400,000 to 1,200,000, \+200.0%: more\..*"
            r"\n300,000 +900,000 +\+600,000 +3.00x +more +app +a\n",
        )

    def test_unchanged_code_beside_code_that_got_faster(self) -> None:
        files = file_of({"a": 3000, "b": 1000}), file_of({"a": 300, "b": 1000})
        self.assertEqual(verdicts(*files), {"": "less", "a": "less", "b": "noise"})
        row = rows(*files)["b"]
        self.assertEqual(
            [row[key] for key in ("before_percent", "after_percent", "change", "ratio")],
            [25, 76.92, 51.92, 1],
        )

    def test_cost_allows_for_the_period_and_for_losses(self) -> None:
        before = file_of({"a": 100, "b": 100})
        for more in {"period": 2000}, {"lost": 200}:
            found = rows(before, file_of({"a": 50, "b": 150}, **more))
            self.assertEqual((found["a"]["ratio"], found["b"]["ratio"]), (1, 3))
            self.assertEqual(found["b"]["after_cost"], 300_000)

    def test_a_length_that_was_chosen_is_no_slowdown(self) -> None:
        for cause, per, verdict in (
            (b"duration", "second", "noise"),
            (b"target", "run", "more"),
            (b"stop", "run", "more"),
        ):
            files = [file_of({"a": 100 * n}, time=n * 10**9, cause=cause) for n in (3, 9)]
            found = report(files, "diff")
            self.assertEqual((found["per"], found["total"]["verdict"]), (per, verdict))

    def test_sort_total_counts_callees(self) -> None:
        files = [file_of({"top f g": n, "top f": 200, "top h": 400}) for n in (200, 1400)]
        self.assertEqual(verdicts(*files), {"": "more", "g": "more", "f": "noise", "h": "noise"})
        self.assertEqual(
            verdicts(*files, "-sort", "total"),
            {"": "more", "top": "more", "g": "more", "f": "more", "h": "noise"},
        )
        mixed = [files[0], file_of({"f": 5}, stacks=b"none")]
        result = run_report(mixed, "diff", "text", "-sort", "total")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"has stacks", result.stderr)

    def test_few_samples_get_the_exact_test(self) -> None:
        """One sample after stands for a hundred before."""
        found = rows(file_of({"a": 5000, "b": 20}), file_of({"a": 50, "b": 3}, period=100_000))
        exact = 2 * Binomial(23, 1 / 101).at_least(3)
        self.assertAlmostEqual(found["b"]["p_value"], exact, places=9)

    def test_chance_alone_is_noise_and_a_real_change_is_not(self) -> None:
        rng = random.Random(1)
        names = [f"f{number}" for number in range(200)]
        weights = [1 / (number + 1) for number in range(200)]

        def run(count: int) -> bytes:
            samples = Counter(rng.choices(names, weights, k=count))
            return file_of(samples, period=round(sum(weights) * 3e7 / count))

        before = run(10000)
        for count in (500, 3000, 10000, 10000, 30000):
            self.assertEqual(set(verdicts(before, run(count)).values()), {"noise"})
        weights[9] *= 2
        after = run(10000)
        self.assertEqual(
            [n for n, row in rows(before, after).items() if row["significant"]], ["f9"]
        )
        self.assertRegex(output([before, after], "diff", "text"), r"more .* f9\n.* noise ")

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

    def test_spellings_of_one_event(self):
        for name, same in (b"CPU_CLK_UNHALTED.THREAD:u", True), (b"instructions", False):
            files = file_of({"a": 500}), file_of({"a": 500}, name)
            said = run_report(files, "diff", "text").stderr
            self.assertEqual(b"compares shares of" not in said, same, name)

    def test_what_cannot_be_compared(self) -> None:
        files = [file_of({"a": 1}), file_of({"a": 1}, b"instructions")]
        self.assertIn(b"cycles with shares of instructions", run_report(files, "diff").stderr)
        self.assertIsNone(rows(*files)["a"]["ratio"])
        self.assertEqual(run_report(files, "diff", "text", "-fail-above", "5").returncode, 1)
        result = run_report([files[0], file_of({})], "diff")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"1.tb7' has no samples", result.stderr)
        result = run_report([files[0], file_of({"a": 1}, flags=1)], "diff")
        self.assertIn(b"leave out the kernel", result.stderr)


class Gate(Case):
    def save(self, *runs: dict[str, int], **more: Any) -> list[str]:
        names = [f"{next(STARTS)}.tb7" for _ in runs]
        for name, counts in zip(names, runs, strict=True):
            (self.folder / name).write_bytes(file_of(counts, **more))
        return names

    def diff(self, *words: str, status: int = 0) -> Any:
        return self.sep("-report", "diff", *words, status=status)

    def total(self, before: list[str], after: list[str]) -> Any:
        return json.loads(self.diff(*before, "-vs", *after, "-format", "json").stdout)["total"]

    def test_real_runs(self) -> None:
        for name, seconds in ("a", "0.2s"), ("b", "0.6s"):
            self.sep(*START, "-out", name, "--", SPLIT, seconds)
        self.diff("a", "b", "-fail-above", "50", status=7)
        self.diff("a", "b", "-fail-above", "1000")
        self.diff("b", "a", "-fail-above", "0")

    def test_the_limit_and_its_spellings(self) -> None:
        files = self.save({"a": 2000}, {"a": 3000})
        for limit, status in ("49", 7), ("49.9%", 7), ("0", 7), ("50", 0), ("51 %", 0):
            self.diff(*files, "-fail-above", limit, status=status)
        for limit in "", "-1", "five", "1,5", "nan", "5x", "5%%":
            self.assertIn("percentage", self.diff(*files, "-fail-above", limit, status=2).stderr)
        self.sep("-report", "hotspots", files[0], "-fail-above", "5", status=2)

    def test_a_failure_still_writes_the_report(self) -> None:
        files = self.save({"a": 1000}, {"a": 3000})
        words = "-fail-above", "10", "-format", "json", "-out", "diff.json"
        self.assertIn("+200.0%", self.diff(*files, *words, status=7).stderr)
        self.assertTrue(json.loads((self.folder / "diff.json").read_text())["failed"])

    def test_one_function(self) -> None:
        files = self.save(
            {"top f g": 200, "top f": 300, "top h": 3000, "top gone": 100},
            {"top f g": 900, "top f": 300, "top h": 2000, "top new": 400},
        )
        for words, status in (
            ("", 0),
            ("-function g", 7),
            ("-function f", 7),
            ("-function f -sort self", 0),
            ("-function h", 0),
            ("-function new", 7),
            ("-function absent", 1),
            ("-function top -sort self", 1),
        ):
            self.diff(*files, "-fail-above", "10", *words.split(), status=status)
        self.assertIn("renamed", self.diff(*files, "-fail-above=10", "-function=gone").stderr)

    def test_a_name_that_is_ambiguous_in_one_run(self) -> None:
        files = self.save({"old::solve": 500}, {"old::solve": 500, "new::solve": 2000})
        for pair in files, files[::-1]:
            said = self.diff(*pair, "-fail-above=10", "-function=solve", status=1).stderr
            self.assertRegex(said, r"new::solve.*\n.*old::solve")
        self.diff(*files, "-fail-above=10", "-function=old::solve")

    def test_the_chance_of_several_runs(self) -> None:
        """As docs/diff.md gives it."""
        sides = (900, 1000, 1250), (1300, 1500, 1420)
        names = self.save(*({"a": n} for pair in zip(*sides, strict=True) for n in pair))
        logs = [[math.log(n + 0.5) for n in side] for side in sides]
        measured = statistics.fmean(map(statistics.variance, logs)) * 2 / 3
        sampling = statistics.fmean(1 / n for side in sides for n in side)
        assumed = (0.05**2 + sampling) / (1 + 4 / 8) * 2 / 3
        t = (statistics.fmean(logs[1]) - statistics.fmean(logs[0])) / math.sqrt(measured + assumed)
        expected = student(t, 4 * (1 + assumed / measured) ** 2)
        found = self.total(names[::2], names[1::2])
        self.assertAlmostEqual(found["p_value"] / expected, 1, places=6)
        self.assertEqual(found["before_cost"], 1_050_000)

    def test_spread_decides(self) -> None:
        """Both pairs of means are 15% apart."""
        for spread, status in (10, 7), (300, 0):
            runs = [{"a": mean + i * spread} for i in range(-2, 3) for mean in (2000, 2300)]
            names = self.save(*runs)
            done = self.diff(*names[::2], "-vs", *names[1::2], "-fail-above", "5", status=status)
            self.assertEqual("can be noise, so it passes" in done.stderr, not status)

    def test_runs_in_a_row_prove_less_than_runs_in_turn(self) -> None:
        sides = [[{"a": mean + i * 100} for i in range(5)] for mean in (2000, 2600)]
        in_turn = self.save(*itertools.chain(*zip(*sides, strict=True)))
        self.assertEqual(self.total(in_turn[::2], in_turn[1::2])["verdict"], "more")
        self.assertEqual(self.total(self.save(*sides[0]), self.save(*sides[1]))["verdict"], "noise")

    def test_an_unchanged_program_fails_at_most_once_in_100(self) -> None:
        rng = random.Random(2)
        failures = trials = 0
        for spread, runs in (0.04, 1), (0.1, 3), (0.3, 5):
            names = self.save(
                *({"a": round(rng.lognormvariate(6, spread))} for _ in range(40)), period=10**6
            )
            for _ in range(100):
                chosen = rng.sample(names, 2 * runs)
                failures += self.total(chosen[:runs], chosen[runs:])["verdict"] == "more"
                trials += 1
        self.assertLessEqual(failures, trials // 100)

    def test_ways_to_name_runs(self) -> None:
        names = self.save(*({"a": n} for n in (100, 101, 300, 301)))
        for words in names, names[:1], ["-vs", *names], [*names, "-vs"]:
            self.assertIn("-vs AFTER", self.diff(*words, status=2).stderr)
        twice = self.diff(names[0], names[0], "-vs", names[2], status=2)
        self.assertIn("Name each run once", twice.stderr)
        paths = "o[l]d/1.tb7", "o[l]d/2.tb7", "new/r0/result.tb7", "new/r1/result.tb7"
        for name, path in zip(names, paths, strict=True):
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(self.folder / path)
        found = json.loads(self.diff("o[l]d", "new/", "-format", "json").stdout)
        self.assertEqual((*found["before"]["paths"], *found["after"]["paths"]), paths)


ktap.main()
