#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Every formula of every CPU, through sep's report of a file, against a second evaluator."""

import functools
import json
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from lab.host import CACHE
from lib import ktap
from metrics import oracle
from metrics.counted import Counted
from metrics.oracle import Machine, Oracle

MOST_EVENTS = 250
# Between them they take each branch that a literal decides.
MACHINES = (Machine(8, 4, True, has_pmem=True), Machine(8, 4, False), Machine(6, 6, False))


@functools.cache
def tables():
    return list(oracle.read_tables(CACHE / "pmu-events"))


def batches(figures):
    """Metrics whose events fit in one file. It has no others, so none may need more."""
    names, events = [], set()
    for name, (*_, used) in figures.items():
        if len(events | used) > MOST_EVENTS:
            yield names, events
            names, events = [], set()
        names.append(name)
        events |= used
    yield names, events


class Case(unittest.TestCase):
    sep = ktap.SEP

    def reported(self, second, names, events):
        machine, table = second.machine, second.table
        file = Counted(
            table.model,
            (table.core,) * machine.cpus,
            target_pid=0 if machine.whole_system else 7,
            tsc_khz=oracle.TSC_KHZ,
            nr_cores=machine.cores,
            nr_dies=machine.dies,
            nr_packages=machine.packages,
            has_pmem=int(machine.has_pmem),
        )
        for name in sorted(events):
            file.count(name, second.counts[name])
        file.count("busy", 1)
        with tempfile.NamedTemporaryFile(suffix=".tb7") as path:
            path.write(file.data())
            path.flush()
            words = ("-report", "counts", "-format", "json", "-metrics", ",".join(names), path.name)
            rows = json.loads(subprocess.check_output([self.sep, *words]))["metrics"]
        return {row["metric"].lower(): row for row in rows if not row["event"]}

    def compare(self, second):
        """The number of formulas that have a value."""
        figures = {name: second.figure(name) for name in second.table.metrics}
        for names, events in batches(figures):
            rows = self.reported(second, names, events)
            for name in names:
                (value, unit, over, _), row = figures[name], rows[name]
                where = (second.table.model, second.machine, second.table.metrics[name], row)
                self.assertEqual((row["unit"], row["over_threshold"]), (unit, over), where)
                if value is None or row["value"] is None:
                    self.assertEqual(row["value"], value, where)
                else:
                    delta = abs(value) * 1e-5 + 1e-12
                    self.assertAlmostEqual(row["value"], value, delta=delta, msg=where)
        return sum(figure[0] is not None for figure in figures.values())


class Linux(Case):
    def test_every_formula_of_every_cpu(self):
        compared = sum(
            self.compare(Oracle(table, MACHINES[seed % 3], seed))
            for seed, table in enumerate(tables())
        )
        print(f"# {compared} values of {len(tables())} tables")
        self.assertGreater(compared, 6000)

    def test_every_branch_on_the_servers_that_have_most(self):
        for table in (table for table in tables() if table.model in ("cascadelakex", "icelakex")):
            for machine in MACHINES:
                self.compare(Oracle(table, machine, 1, zeroes=0.1))

    @ktap.thorough
    def test_every_branch_of_every_cpu(self):
        for table in tables():
            for seed in range(12):
                self.compare(Oracle(table, MACHINES[seed % 3], seed, zeroes=seed // 3 * 0.05))

    def test_listing_has_each_metric_with_its_groups_and_events(self):
        for table in (t for t in tables() if t.model in ("alderlake", "skylakex", "amdzen5")):
            words = ("-el", "metrics", "-cpuid", table.model, "-format", "json")
            rows = json.loads(subprocess.check_output([self.sep, *words]))["metrics"]
            rows = {row["name"].lower(): row for row in rows if row["core"] == table.core}
            self.assertEqual(rows.keys(), table.metrics.keys())
            for name, row in rows.items():
                groups = set(table.metrics[name].get("MetricGroup", "").split(";")) - {""}
                self.assertLessEqual(groups, set(row["groups"].split(";")), row)
                if row["level"] > 1:
                    self.assertIn(row["parent"] + "_group", groups, row)
                    self.assertEqual(rows[row["parent"]]["level"], row["level"] - 1, row)
            if table.model == "skylakex":
                self.assertEqual(
                    rows["tma_frontend_bound"]["events"],
                    "IDQ_UOPS_NOT_DELIVERED.CORE,CPU_CLK_UNHALTED.THREAD_ANY",
                )
                self.assertIn("uncore", rows["memory_bandwidth_read"]["lacks"])


def random_formula(dice, depth):
    if not depth:
        return dice.choice(("A", "B", "cpu@B\\,cmask\\=2@", "A:k", "7", ".5", "2e-1", "#SMT_on"))
    a, b, c = (random_formula(dice, dice.randrange(depth)) for _ in range(3))
    forms = [f"{a} {operator} {b}" for operator in "+-*/%"] + [f"- {a}", f"({a} + {b})"]
    forms += [f"{function}({a}, {b})" for function in ("min", "max", "d_ratio")]
    forms += [f"({a} if {b} < {c} else {b} if {a} > 1 else {c})", f"({a} > {b} | {c} & {a} < 3)"]
    return dice.choice(forms)


@ktap.thorough
class Grammar(Case):
    """What perf's grammar allows, and the tables for x86 do not use yet."""

    FIXED = (
        ("1 ^ 0", 1),
        ("2 ^ 3", 0),
        ("1 | 1 ^ 1", 1),
        ("1 ^ 1 & 0", 1),
        ("3 > 2 > 1", 0),
        ("NaN | 1", 1),
        ("max(NaN, 0)", None),
        ("source_count(A) + has_event(A)", 2),
        ("aggr_nr(A)", 8),
        (r"strcmp_cpuid_str(GenuineIntel\-6\-5E)", 1),
        (r"strcmp_cpuid_str(GenuineIntel\-6\-55)", 0),
    )

    def build(self, folder, formulas):
        (folder / "skylake").mkdir()
        (folder / "mapfile.csv").write_text(
            "Family-model,Version,Filename,EventType\nGenuineIntel-6-5E,v1,skylake,core\n"
        )
        entries = [{"EventName": "A"}, {"EventName": "B"}] + [
            {"MetricName": f"m{number}", "MetricExpr": formula, "BriefDescription": ""}
            for number, formula in enumerate(formulas)
        ]
        (folder / "skylake/all.json").write_text(json.dumps(entries))
        with open(folder / "tables.c", "wb") as source:
            generate = ("python3", "-B", ktap.ROOT / "user/metrics/generate.py", folder)
            subprocess.run(generate, stdout=source, check=True)
        self.sep = folder / "sep"
        objects = f"{ktap.BUILD}/obj/user/cli/sep.o {folder}/tables.c {ktap.BUILD}/obj/libsep.a"
        link = f"$(CC) $(SEP_CPPFLAGS) $(CFLAGS) $(LDFLAGS) -s -o {self.sep} {objects}"
        rule = f"--eval=other: ; {link} $(SEP_LDLIBS)"
        subprocess.run(["make", "-s", "-C", ktap.ROOT, rule, "other"], check=True)

    def test_random_formulas(self):
        dice = random.Random(1)
        formulas = [random_formula(dice, 4) for _ in range(300)]
        with tempfile.TemporaryDirectory() as name:
            self.build(Path(name), formulas + [formula for formula, _ in self.FIXED])
            (table,) = oracle.read_tables(Path(name))
            second = Oracle(table, MACHINES[0], 1)
            fixed = [f"m{len(formulas) + number}" for number in range(len(self.FIXED))]
            rows = self.reported(second, fixed, ())
            for metric, (formula, value) in zip(fixed, self.FIXED, strict=True):
                self.assertEqual(rows[metric]["value"], value, formula)
                del table.metrics[metric]
            self.assertGreater(self.compare(second), 200)


if __name__ == "__main__":
    ktap.main()
