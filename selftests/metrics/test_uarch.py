#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""uarch-exploration and the misses of memory-access, on files of known counts for real CPUs."""

import csv
import io
import json
import random
import re
import subprocess
import unittest

from lab.host import CACHE
from lib import ktap
from metrics import oracle
from tb7.crafted import Shape, output, report

GENERIC, RAW = 2, 3
MS = 10**6
PERIOD = 1000
CATEGORIES = ("retiring", "frontend_bound", "bad_speculation", "backend_bound")
SMT = {"nr_cpus": 2, "nr_cores": 1}


class File(Shape):
    """An event is NAME, or NAME/GROUP. What is sampled is counted too."""

    def __init__(self, model, cores=("",), analysis="uarch-exploration", **run):
        run = {"nr_cpus": 2, "nr_cores": 2, "target_pid": 7, "tsc_khz": oracle.TSC_KHZ} | run
        super().__init__(analysis=analysis.encode(), event_table=model.encode(), **run)
        self.tables["events"], self.numbers, self.counts = [], {}, {}
        for cpu, core in enumerate(cores):
            self.add("cpus", cpu=cpu, core=core.encode())

    def event(self, text):
        name, _, group = text.partition("/")
        generic = {"cycles": 0, "instructions": 1}.get(name)
        row = {"kind": RAW} if generic is None else {"kind": GENERIC, "config": generic}
        row |= {"name": name.encode(), "flags": 3, "period": PERIOD, "group": int(group or 0)}
        return self.add("events", **row) - 1

    def count(self, counts, cpu=0, running_ms=100):
        for text, count in counts.items():
            if (text, cpu) not in self.counts:
                self.counts[text, cpu] = {"event": self.event(text), "cpu": cpu, "count": 0}
                self.counts[text, cpu] |= {"enabled_ns": 1000 * MS}
                self.counts[text, cpu]["running_ns"] = (running_ms if "/" in text else 1000) * MS
                self.tables["counts"].append(self.counts[text, cpu])
            self.counts[text, cpu]["count"] += count
        return self

    def run(self, function, samples):
        self.count({text: times * PERIOD for text, times in samples.items()})
        for text, times in samples.items():
            self.sample(function, times, event=self.event(text))
        return self


def uarch(file, *words):
    return report(file.data(), "uarch", *words)


def level_1(row):
    return tuple(row[key] for key in CATEGORIES)


def values(rows, **wanted):
    return {row["metric"]: row["percent"] for row in rows if wanted.items() <= row.items()}


def said(file, which="findings"):
    items = report(file.data(), "summary")["analysis"][which]
    texts = {}
    for item in items:
        texts[item["code"]] = texts.get(item["code"], "") + item["text"]
    return texts


def listed(*words):
    return json.loads(subprocess.check_output([ktap.SEP, *words, "-format", "json"]))


def events_of(analysis, model):
    rows = listed("-atypelist", "-cpuid", model)["rows"]
    return next(row for row in rows if row["name"] == analysis)["events"].split(",")


def nodes_of(table):
    found = {}
    for name, entry in table.metrics.items():
        level = re.search(r"\b(?:Topdown|Pipeline)L([1-4])\b", entry.get("MetricGroup", ""))
        # Sandy Bridge has a node whose parent it lacks.
        parents = set(re.findall(r"(\w+)_group", entry.get("MetricGroup", ""))) & set(table.metrics)
        if level and not name.startswith("tma_info") and (parents or level[1] == "1"):
            found[name] = int(level[1])
    return found


def is_chosen(model):
    """One of each kind, unless every test is to run."""
    return ktap.THOROUGH or model in ("skylakex", "icelakex", "arrowlake", "amdzen5", "nehalemep")


TABLES = [
    table
    for table in oracle.read_tables(CACHE / "pmu-events")
    if is_chosen(table.model) and nodes_of(table)
]

# Of 5,000 slots
ICE_LAKE = {
    "cycles": 1000,
    "TOPDOWN.SLOTS_P": 5000,
    "UOPS_RETIRED.SLOTS": 1500,
    "IDQ_UOPS_NOT_DELIVERED.CORE": 1000,
    "TOPDOWN.BACKEND_BOUND_SLOTS": 1500,
}
ZEN = {
    "cycles": 1000,
    "ex_ret_ops": 1200,
    "de_src_op_disp.all": 1440,
    "de_no_dispatch_per_slot.no_ops_from_frontend": 960,
    "de_no_dispatch_per_slot.backend_stalls": 2400,
}


class Counts(unittest.TestCase):
    def test_every_cpus_tree_equals_a_second_evaluators(self):
        self.assertGreater(len(TABLES), 30 if ktap.THOROUGH else 4)
        for seed, table in enumerate(TABLES):
            second = oracle.Oracle(table, oracle.Machine(2, 2, False), seed)
            figures = {name: second.figure(name) for name in nodes_of(table)}
            file = File(table.model, (table.core,))
            for event in sorted(set().union(*(used for *_, used in figures.values()))):
                fixed = "Fixed" in table.events.get(event, {}).get("Counter", "")
                name = event + "_P" * (fixed and event.startswith("TOPDOWN"))
                file.count({{"LS_NOT_HALTED_CYC": "cycles"}.get(name, name): second.counts[event]})
            # A formula's other branch needs these.
            known = {name.upper() for name, _ in file.counts}
            rest = {name.upper() for name in events_of("uarch-exploration", table.model)} - known
            ours = values(uarch(file.count(dict.fromkeys(sorted(rest), 1)))["tree"])
            for name, (value, *_, used) in figures.items():
                with self.subTest(model=table.model, core=table.core, metric=name):
                    if value is None or any(event.endswith(":R") for event in used):
                        self.assertNotIn(name.removeprefix("tma_"), ours)
                        continue
                    expected = min(max(value, 0), 100)
                    self.assertAlmostEqual(ours[name.removeprefix("tma_")], expected, delta=0.06)

    def test_each_cpu_collects_the_events_of_its_whole_tree(self):
        here = listed("-platform-info")["processor"][0]
        machine = {"nr_cpus": here["logical_cpus"], "nr_cores": here["cores"]}
        for table in TABLES:
            file, dice = File(table.model, (table.core,), **machine), random.Random(1)
            events = events_of("uarch-exploration", table.model)
            file.count({name: dice.randrange(10**6, 10**7) for name in events})
            with self.subTest(model=table.model, core=table.core):
                self.assertFalse(
                    [
                        name
                        for name in events
                        if re.search(r"CYCLES_ANY$|THREAD_ANY", name) and "IDQ" not in name
                    ]
                )
                self.assertNotIn("shallow_tree", said(file, "missing"))
                levels = {row["level"] for row in uarch(file)["tree"]}
                self.assertEqual(levels, set(nodes_of(table).values()))

    def test_ice_lake_corrects_for_dropped_micro_operations_and_clears(self):
        corrections = {"INT_MISC.UOP_DROPPING": 250, "INT_MISC.CLEARS_COUNT": 100}
        for model, expected in ("icelakex", (30, 15, 15, 40)), ("sapphirerapids", (30, 15, 25, 30)):
            counts = ICE_LAKE | corrections | {"IDQ_BUBBLES.CORE": 1000}
            self.assertEqual(level_1(uarch(File(model).count(counts))["run"][0]), expected)

    def test_a_siblings_slots_are_not_the_back_ends(self):
        """A thread that is never stalled has every slot while it is alone, and else half."""
        for alone, retired in (0, 1800), (50, 2700), (100, 3600):
            slots = retired * 10 // 9
            counts = {
                "cycles": 1000,
                "CPU_CLK_UNHALTED.REF_XCLK": 100,
                "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE": alone,
                "UOPS_RETIRED.RETIRE_SLOTS": retired,
                "UOPS_ISSUED.ANY": retired,
                "INT_MISC.RECOVERY_CYCLES": slots // 40,
                "IDQ_UOPS_NOT_DELIVERED.CORE": 0,
            }
            for model, pid in ("cascadelakex", 7), ("cascadelakex", 0), ("haswell", 7):
                file = File(model, ("", ""), target_pid=pid, **SMT).count(counts)
                self.assertEqual(level_1(uarch(file)["run"][0]), (90, 0, 10, 0), (model, alone))

    def test_zen_has_its_own_width_and_its_siblings_share(self):
        sibling = "de_no_dispatch_per_slot.smt_contention"
        for model, slots, expected in (
            ("amdzen4", 1200, (20, 16, 4, 40, 20)),
            ("amdzen5", 3200, (15, 12, 3, 30, 40)),
        ):
            file = File(model, **SMT).count(ZEN | {sibling: slots})
            row = uarch(file)["run"][0]
            self.assertEqual((*level_1(row), row["smt_contention"]), expected)
        self.assertIn("one on each core", said(file)["smt_contention"])

    def test_what_needs_retirement_latencies_is_named(self):
        counts = {name.replace("UOPS_NOT_DELIVERED", "BUBBLES"): n for name, n in ICE_LAKE.items()}
        counts |= {"TOPDOWN.MEMORY_BOUND_SLOTS": 1400, "MEMORY_STALLS.L1": 300}
        file = File("lunarlake", ("cpu_core",)).count(counts)
        self.assertRegex(said(file, "missing")["no_latencies"], "^Below l1_bound.* lock_latency")

    def test_a_hybrid_cpus_event_may_never_occur(self):
        file = File("alderlake", ("cpu_core", "cpu_atom"))
        file.count(
            {name.replace("UOPS_NOT_DELIVERED", "BUBBLES"): n for name, n in ICE_LAKE.items()}
        )
        file.event("INT_MISC.UOP_DROPPING")
        self.assertEqual(level_1(uarch(file)["run"][0]), (30, 20, 20, 30))

    def test_a_core_without_formulas_has_level_1(self):
        file = File("pantherlake", ("cpu_core", "cpu_atom"))
        file.count(
            {name.replace("UOPS_NOT_DELIVERED", "BUBBLES"): n for name, n in ICE_LAKE.items()}
        )
        kinds = ("RETIRING", "FE_BOUND", "BAD_SPECULATION", "BE_BOUND")
        file.count({f"TOPDOWN_{kind}.ALL_P": n for n, kind in enumerate(kinds, 1)}, cpu=1)
        collected = set(events_of("uarch-exploration", "pantherlake"))
        self.assertLessEqual({name for name, _ in file.counts}, collected)
        rows = uarch(file)["run"]
        self.assertEqual([level_1(row) for row in rows], [(30, 20, 20, 30), (10, 20, 30, 40)])
        self.assertIn("no formulas", said(file, "missing")["no_formulas"])

    def test_files_that_name_no_cpu_give_level_1(self):
        for counts, expected in (ICE_LAKE, (30, 20, 20, 30)), (ZEN, (25, 20, 5, 50)):
            file = File("").count(counts)
            self.assertEqual(level_1(uarch(file)["run"][0]), expected)
            self.assertIn("without the corrections", said(file, "missing")["no_formulas"])


# A function's events for each 100 cycles on Sapphire Rapids, by group
WAITING = {
    1: {"TOPDOWN.SLOTS_P": 600, "UOPS_RETIRED.SLOTS": 60, "TOPDOWN.BACKEND_BOUND_SLOTS": 540},
    2: {"IDQ_BUBBLES.CORE": 0, "INT_MISC.UOP_DROPPING": 0, "TOPDOWN.MEMORY_BOUND_SLOTS": 510},
    3: {"MEMORY_ACTIVITY.STALLS_L3_MISS": 80, "TOPDOWN.BR_MISPREDICT_SLOTS": 0},
    4: {
        "OFFCORE_REQUESTS_OUTSTANDING.CYCLES_WITH_DATA_RD": 85,
        "OFFCORE_REQUESTS_OUTSTANDING.ALL_DATA_RD:cmask=4": 10,
    },
}
GUESSING = {
    1: {"TOPDOWN.SLOTS_P": 600, "UOPS_RETIRED.SLOTS": 120},
    3: {"TOPDOWN.BR_MISPREDICT_SLOTS": 420},
}


def take_turns(file, function, rates, cycles, seen):
    """The function has `cycles` samples, and each group has the counters for `seen` of them."""
    file.run(function, {"cycles": cycles})
    for group, own in enumerate(seen, 1):
        counts = {f"{name}/{group}": n * own // 100 for name, n in rates.get(group, {}).items()}
        file.run(function, {f"cycles/{group}": own} | counts)
    return file


def two_phases():
    """Half of the cycles each, but the groups saw much more of one or the other."""
    file = take_turns(File("sapphirerapids"), "walk", WAITING, 1000, (100, 400, 100, 300))
    return take_turns(file, "guess", GUESSING, 1000, (400, 100, 400, 100))


class Samples(unittest.TestCase):
    def test_a_function_is_judged_by_the_turns_that_saw_it(self):
        found = uarch(two_phases())
        rows = {row["function"]: row for row in found["functions"]}
        self.assertEqual(level_1(rows["walk"]), (10, 0, 0, 90))
        self.assertEqual(level_1(rows["guess"]), (20, 0, 80, 0))
        self.assertEqual(rows["walk"]["bottleneck"], "mem_latency")
        self.assertEqual(rows["guess"]["bottleneck"], "branch_mispredicts")
        self.assertEqual(
            values(found["function_trees"], function="walk", over_threshold=True),
            {"backend_bound": 90, "memory_bound": 85, "dram_bound": 80, "mem_latency": 75},
        )

    def test_the_run_weighs_each_phase_by_its_cycles(self):
        found = uarch(two_phases())
        self.assertEqual(level_1(found["run"][0]), (15, 0, 40, 45))
        self.assertEqual(
            values(found["tree"], parent="dram_bound"), {"mem_latency": 37.5, "mem_bandwidth": 5}
        )

    def test_a_slight_excess_of_one_phase_is_weighed_too(self):
        file = take_turns(File("sapphirerapids"), "walk", WAITING, 1000, (300,) * 4)
        take_turns(file, "guess", GUESSING, 1000, (250,) * 4)
        self.assertEqual(level_1(uarch(file)["run"][0]), (15, 0, 40, 45))

    def test_the_summary_follows_each_branch_that_is_over(self):
        findings = said(two_phases())
        self.assertEqual(list(findings), ["top_down", "backend_bound", "bad_speculation", "next"])
        self.assertRegex(
            findings["backend_bound"],
            r"^backend_bound 45% > memory_bound 4.% > dram_bound 40% > mem_latency 38%\. .*prefetch"
            r".* walk \(app\), which is 75% mem_latency and has 100%"
            r".*-ec MEM_LOAD_RETIRED.L3_MISS:P",
        )
        self.assertRegex(findings["bad_speculation"], r"guess \(app\).*BR_MISPREDICT_SLOTS:P")
        self.assertIn("level 1 of 4", said(two_phases(), "missing")["shallow_tree"])

    def test_a_figure_with_too_few_samples_is_left_out(self):
        file = take_turns(two_phases(), "brief", WAITING, 100, (100, 100, 5, 100))
        own = values(uarch(file)["function_trees"], function="brief")
        self.assertEqual((own["memory_bound"], own.get("dram_bound")), (85, None))

        # The same number of samples tells less if the functions take turns all the time.
        file = take_turns(File("sapphirerapids"), "one", WAITING, 1000, (100,) * 4)
        take_turns(file, "other", WAITING, 1000, (100,) * 4)
        self.assertEqual(values(uarch(file)["function_trees"], function="one")["dram_bound"], 80)
        random.Random(1).shuffle(file.samples)
        self.assertNotIn("dram_bound", values(uarch(file)["function_trees"], function="one"))
        self.assertEqual(values(uarch(file)["tree"])["dram_bound"], 80)

    def test_a_ratio_of_no_samples_matters_only_if_its_factor_does(self):
        """Skylake's dram_bound has the share of L2 hits in the stalls that end at the L2."""
        for at_l2, expected in (0, 70), (20, None):
            stalls = {"L1D": 70 + at_l2, "L2": 70, "L3": 70}
            samples = {f"CYCLE_ACTIVITY.STALLS_{level}_MISS": n for level, n in stalls.items()}
            rare = (
                "MEM_LOAD_RETIRED.L2_HIT",
                "MEM_LOAD_RETIRED.FB_HIT",
                "L1D_PEND_MISS.FB_FULL:cmask=1",
            )
            file = File("skylake").run("other", dict.fromkeys(rare, 1))
            samples |= {
                "cycles": 100,
                "MEM_LOAD_RETIRED.L1_MISS": 10,
                "UOPS_RETIRED.RETIRE_SLOTS": 1,
            }
            file.run("walk", samples)
            self.assertEqual(values(uarch(file)["function_trees"]).get("dram_bound"), expected)

    def test_a_group_that_missed_a_phase_gives_the_run_no_figure(self):
        file = take_turns(File("sapphirerapids"), "walk", WAITING, 1000, (100, 100, 200, 100))
        take_turns(file, "guess", GUESSING, 1000, (100, 100, 0, 100))
        self.assertNotIn("dram_bound", values(uarch(file)["tree"]))
        self.assertIn("dram_bound", said(file, "missing")["few_samples"])

    def test_one_turn_is_too_little_for_the_run(self):
        file = two_phases()
        file.counts["cycles/1", 0]["running_ns"] = 4 * MS
        self.assertEqual(level_1(uarch(file)["run"][0]), (None,) * 4)
        self.assertIn("-td-level 1", said(file, "missing")["not_counted"])

    def test_merged_files_whose_groups_differ_give_no_false_figure(self):
        moved = WAITING | {3: WAITING[4], 4: WAITING[3]}
        files = [
            take_turns(File("sapphirerapids", host=host), "walk", rates, 1000, (100,) * 4).data()
            for host, rates in ((b"a", WAITING), (b"b", WAITING), (b"c", moved))
        ]
        self.assertEqual(values(report(files[:2], "uarch")["tree"])["dram_bound"], 80)
        merged = values(report(files[1:], "uarch")["tree"])
        self.assertEqual((merged["memory_bound"], merged.get("dram_bound")), (85, None))

    def test_formats_and_filters(self):
        data = two_phases().data()
        self.assertRegex(output(data, "uarch", "text"), r"37\.5% {8}mem_latency \*\n")
        rows = list(csv.DictReader(io.StringIO(output(data, "uarch", "csv", "-limit", "1"))))
        self.assertEqual(list(rows[0])[:5], ["table", "percent", "samples", "cpi", "retiring"])
        self.assertEqual(len({row["function"] for row in rows if row["function"]}), 1)
        alone = report(data, "uarch", "-focus", "walk")
        self.assertEqual(alone["run"][0]["retiring"], 10)
        self.assertNotIn("TOPDOWN", output(data, "hotspots", "text"))


class Misses(unittest.TestCase):
    def test_only_loads_count_as_loads_that_miss(self):
        """The caches' own events include stores and prefetches."""
        for model in filter(is_chosen, {row["model"] for row in listed("-pmu-types")["tables"]}):
            events = " ".join(events_of("memory-access", model))
            self.assertNotRegex(events, r"L1D\.|LONGEST_LAT|l2_request", model)

    def test_small_cores(self):
        counts = {"cycles": 1, "MEM_UOPS_RETIRED.ALL_LOADS": 1000, "LONGEST_LAT_CACHE.MISS": 900}
        file = File("lunarlake", analysis="memory-access").count(counts)
        self.assertIsNone(report(file.data(), "memory")["run"][0]["llc_misses"])
        self.assertIn("no_load_misses", said(file, "missing"))
        missed = "MEM_LOAD_UOPS_L3_MISS_RETIRED.ALL"
        self.assertIn(missed, events_of("memory-access", "sierraforest"))
        file = File("sierraforest", analysis="memory-access").count(counts | {missed: 20})
        self.assertIn("2.00% of the loads miss", said(file)["llc_misses"])

    def test_zen_gives_its_fills_as_of_loads_and_stores(self):
        for generation in range(2, 7):
            model = f"amdzen{generation}"
            file = File(model, analysis="memory-access").count({"l2_request_g1.rd_blk_l": 900})
            for name in events_of("memory-access", model):
                is_dram = re.search("dram|mem_io", name)
                share = 40 if is_dram and "all" in name else 20 if is_dram else 200
                file.count({name: 100 if "ld_st" in name else 400 if "dispatch" in name else share})
            row = report(file.data(), "memory")["run"][0]
            keys = ("loads", "stores", "l1_misses", "llc_misses", "l1_fills", "dram_fills")
            self.assertEqual([row[key] for key in keys], [500, 500, None, None, 200, 40], model)
            self.assertIn("20.00% of the loads and stores miss", said(file)["l1_fills"])


if __name__ == "__main__":
    ktap.main()
