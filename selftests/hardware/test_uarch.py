#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The whole top-down tree on each of the lab's CPUs, against loops of known shape and perf."""

import re

from hardware.case import CYCLES, Case, by, machine
from hardware.metrics import boot_with_newest_perf
from lib import ktap

ALICE = "setpriv --reuid alice --regid alice --init-groups"
UARCH = "-atype uarch-exploration"
# A round's cycles, by top-down category
SHAPES = CYCLES | {"distant": (5, 2, 0, 46)}


def percents(rows, **wanted):
    return {name: row["percent"] for name, row in by(rows, "metric", **wanted).items()}


@ktap.thorough
class Tree(Case):
    def setUp(self):
        self.shorten_turns()

    def assert_nodes(self, found, expected, points):
        for name, share in expected.items():
            self.assertAlmostEqual(found[name], 100 * share, delta=points, msg=(name, found))

    def assert_as_perf(self, names, run, core="", prefix="tma_"):
        perf = f"{self.perf} stat --metric-no-threshold"
        perf += f" --cputype {core.removeprefix('cpu_')}" * bool(core)
        # For a task, perf corrects for SMT even without it, by an event that the model lacks.
        perf += " -a" * (self.options["cpu"] == "skylake")
        # One at a time: taking turns, perf would add up the roundings of PERF_METRICS' 8 bits.
        runs = (self.sh(f"{perf} --log-fd 1 -M {prefix}{name} {run}") for name in names)
        text = "".join(done.stdout for done in runs)
        perfs = {name: float(value) for value, name in re.findall(r"# +([\d.]+) % +(\w+)", text)}
        self.sh(f"sep -count -out r {UARCH} -- {run}")
        ours = percents(self.recording().report("uarch")["tree"], core=core)
        for name in names:
            print(f"# {name}: {ours[name]}, and by perf {perfs[prefix + name]}")
            self.assertAlmostEqual(ours[name], perfs[prefix + name], delta=1.5, msg=(name, text))


class Skylake(Tree):
    cpu, smp = "skylake", 1
    # Ice Lake's formulas move a cycle of each mispredicted branch to the back end.
    erratic = CYCLES["erratic"]

    @classmethod
    def setUpClass(cls):
        cls.perf = boot_with_newest_perf(cls, cls.cpu, cls.smp)
        super().setUpClass()

    def test_functions_in_phases(self):
        run = "taskset 1 ./shapes 40000000 erratic distant"
        recording = self.collect(f"{UARCH} -- {run}")
        uarch = recording.report("uarch")
        functions = by(uarch["functions"], "function")
        self.assert_top_down(functions["erratic"], self.erratic, 3)
        self.assert_top_down(functions["distant"], SHAPES["distant"], 3)
        self.assert_top_down(
            uarch["run"][0], tuple(map(sum, zip(self.erratic, SHAPES["distant"], strict=True))), 3
        )
        self.assertEqual(functions["erratic"]["bottleneck"], "branch_mispredicts")
        stalls = {"memory_bound": 46 / 53, "l3_bound": 46 / 53, "l2_bound": 0}
        stalls["l3_miss_bound" if self.cpu == "alderlake" else "dram_bound"] = 0
        self.assert_nodes(percents(uarch["function_trees"], function="distant"), stalls, 6)
        findings = by(recording.summary["analysis"]["findings"], "code")
        self.assertRegex(findings["backend_bound"]["text"], r"> l3_bound .*Start with distant")
        # Only the events that have the counters take samples.
        cycles = recording.summary["events"][0]["samples"]
        self.assertLess(sum(event["samples"] for event in recording.summary["events"]), 12 * cycles)
        self.assertEqual(recording.summary["throttles"], 0)

    def test_as_perf(self):
        names = ("retiring", "frontend_bound", "bad_speculation", "backend_bound")
        names += ("fetch_latency", "branch_mispredicts", "memory_bound", "l2_bound")
        core = "cpu_core" * (self.smp > 1)
        # Over a second, as level 4 needs: one group gets the start, with its cold caches.
        self.assert_as_perf(names, "taskset 1 ./shapes 45000000 mixed", core)


class IceLake(Skylake):
    cpu, erratic = "icelake", (4.5, 3, 15, 1)

    def depth(self, words, prefix=""):
        recording = self.collect(f"{UARCH} {words} -- ./shapes 30000000 jumping", prefix)
        uarch = recording.report("uarch")
        self.assert_top_down(by(uarch["functions"], "function")["jumping"], CYCLES["jumping"], 3)
        notices = {notice["code"]: notice["text"] for notice in recording.summary["notices"]}
        return max(row["level"] for row in uarch["tree"]), notices.get("shallow_tree")

    def test_beside_the_watchdog_and_for_the_whole_system(self):
        self.set_sysctl("nmi_watchdog", 1)
        self.assertEqual(self.depth("-system-wide"), (4, None))

    def test_an_ordinary_user_has_every_level(self):
        self.set_sysctl("perf_event_paranoid", 2)
        self.assertEqual(self.depth("", ALICE), (4, None))

    def test_the_driver_has_what_fits(self):
        self.set_sysctl("perf_event_paranoid", 3)
        for words, prefix in ("", ALICE), ("-engine direct", ""):
            self.assertRegex(self.depth(words, prefix)[1], "ends at level 2: the driver")

    def test_too_few_descriptors_cost_levels(self):
        self.assertRegex(self.depth("", "prlimit --nofile=100")[1], "level [23].*ulimit -n")


class AlderLake(Skylake):
    cpu, smp = "alderlake", 2

    def test_the_small_cores(self):
        run = "taskset 2 ./shapes 30000000 jumping"
        uarch = self.collect(f"{UARCH} -- {run}").report("uarch")
        row = by(uarch["functions"], "function", core="cpu_atom")["jumping"]
        self.assert_top_down(row, CYCLES["jumping"], 3)
        self.assertEqual(row["bottleneck"], "branch_resteer")
        names = ("retiring", "ifetch_latency", "branch_mispredicts", "reorder_buffer")
        self.assert_as_perf(names, "taskset 2 ./shapes 8000000 mixed", "cpu_atom")


class Zen4(Tree):
    @classmethod
    def setUpClass(cls):
        cls.perf = boot_with_newest_perf(cls, "zen4", 1)
        super().setUpClass()

    def test_as_perf(self):
        names = ("retiring", "frontend_bound", "bad_speculation", "backend_bound")
        names += ("frontend_bound_latency", "bad_speculation_mispredicts", "backend_bound_memory")
        self.assert_as_perf(names, "./shapes 8000000 mixed", prefix="")


class ManyCpus(Tree):
    """Those that are offline need counters too, and cost the emulator nothing."""

    options = machine("skylake", 40) | {"append": "maxcpus=1"}

    def test_threads_inherit_no_counters(self):
        recording = self.collect(f"{UARCH} -- ./shapes 60000000 distant")
        self.assertTrue(recording.summary["counts_estimated"])
        row = by(recording.report("uarch")["functions"], "function")["distant"]
        self.assertRegex(row["bottleneck"], "l3_")
        self.assertAlmostEqual(row["backend_bound"], 100 * 46 / 53, delta=6)


if __name__ == "__main__":
    ktap.main()
