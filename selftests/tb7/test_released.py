#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Files of version 1 with its rarer tables, which sep wrote in the lab. They must always open."""

import unittest
from pathlib import Path

from lib import ktap
from tb7 import spec
from tb7.crafted import report


def released(name):
    data = (Path(__file__).parent / f"version1-{name}.tb7").read_bytes()
    return data, spec.File(data).tables


class Version1(unittest.TestCase):
    def test_off_cpu_on_cpu_and_lifetimes(self):
        data, tables = released("waits")
        (run,) = report(data, "threading")["run"]
        for key, event in (("off_cpu", 1), ("on_cpu", 2)):
            weights = [row["weight"] for row in tables["samples"] if row["event"] == event]
            self.assertAlmostEqual(run[key], sum(weights) / 1e9, 5)
        lived = sum(life["end"] - life["start"] for life in tables["lifetimes"])
        self.assertAlmostEqual(run["lifetime"], lived / 1e9, 5)

    def test_lines(self):
        data, tables = released("waits")
        ours = {row["line"] for row in report(data, "lines")["rows"]} - {0}
        self.assertTrue(ours)
        self.assertLessEqual(ours, {row["line"] for row in tables["lines"]})

    def test_accesses_and_branches(self):
        data, tables = released("precise")

        def jumps(row):
            return 1 + jumps(tables["branches"][row - 1]["older"]) if row else 0

        self.assertEqual(
            sorted(
                (int(row.get("data_address", "0"), 16), row.get("latency", 0), len(jumped))
                for row in report(data, "samples")["rows"]
                for jumped in [row.get("branches", [])]
            ),
            sorted(
                (row["address"], row["weight"], jumps(row["branch"])) for row in tables["samples"]
            ),
        )

    def test_multiplexed_counts(self):
        data, tables = released("counts")
        last = {(row["cpu"], row["event"]): row for row in tables["counts"] if not row["time"]}
        for number, event in enumerate(report(data, "counts")["events"]):
            rows = [row for row in last.values() if row["event"] == number]
            scaled = sum(row["count"] * row["enabled_ns"] / row["running_ns"] for row in rows)
            self.assertAlmostEqual(event["count"], scaled, delta=2)
        self.assertEqual(number, 5)


ktap.main()
