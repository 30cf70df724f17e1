#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Known answers on a hybrid CPU, whose two core types encode events differently, and on Zen 4."""

from hardware.case import CYCLES, PERF_ENGINES, TAKEN, Case, by, machine
from hardware.metrics import figures, level_1
from lib import ktap
from lib.chance import Periodic

CORES = ("cpu_core", "cpu_atom")  # of CPUs 0 and 1


def on_each_core(first, second):
    return f"-- sh -c 'taskset 1 ./shapes {first}; taskset 2 ./shapes {second}'"


class Hybrid(Case):
    options = machine("alderlake", smp=2)

    def test_each_core_type_has_its_own_metrics_and_groups(self):
        run = on_each_core("1500000 straight", "4000000 jumping")
        self.sh(f"sep -count -out r -all-user -metrics TopdownL1,TopdownL2 {run}")
        rows = self.recording().report("counts")["metrics"]
        for core, shape in zip(CORES, ("straight", "jumping"), strict=True):
            own = by(rows, "metric", core=core, event="")
            self.assertLess(own["tma_retiring"]["running_percent"], 90)
            self.assert_top_down(level_1(own), CYCLES[shape], 6)

    def test_one_loop_on_each_core_type(self):
        run = on_each_core("100000 jumping", "200000 jumping")
        # Each of its branches is taken.
        for engine, event in (("auto", "branches"), *((name, TAKEN) for name in PERF_ENGINES)):
            with self.subTest(engine=engine):
                recording = self.collect(f"-engine {engine} -ec {event}:OS=NO:sa=10007 {run}")
                labels = [cpu["core"] for cpu in recording.summary["cpus"]]
                self.assertEqual(labels, list(CORES))
                for core, expected in zip(CORES, (90, 180), strict=True):
                    rows = by(recording.report("hotspots", "-core", core)["rows"], "function")
                    samples = rows["jumping"]["samples"]
                    self.assert_count(samples, Periodic(expected), 0.05 * expected, 1, core)
                self.assertRegex(self.sh("sep -report summary r").stdout, "(?s)cpu_core.*cpu_atom")

    def test_counts_by_cpu(self):
        # The second event is the large core's alone, and the third the small core's.
        events = (TAKEN, "MEM_LOAD_RETIRED.L2_HIT", "MEM_LOAD_UOPS_RETIRED.L2_HIT")
        listed = ",".join(f"{event}:OS=NO" for event in events)
        run = on_each_core("1000000 nearby", "2000000 nearby")
        for engine in PERF_ENGINES:
            with self.subTest(engine=engine):
                rows = self.count(engine, f"-ec {listed} {run}")["cpus"]
                self.assertEqual({(row["cpu"], row["core"]) for row in rows}, set(enumerate(CORES)))
                for row, millions in zip(rows, (1, 1, 0, 2, 0, 2), strict=True):
                    self.assert_near(row["count"] or 0, millions * 1e6, 0.1, row)

    def test_latency_on_each_core_type(self):
        run = on_each_core("4000000 distant", "1000000 strided")
        for engine in PERF_ENGINES:
            with self.subTest(engine=engine):
                recording = self.collect(f"-engine {engine} -atype memory-access {run}")
                rows = recording.report("memory")["functions"]
                for core, name, cycles in zip(
                    CORES, ("distant", "strided"), (50, 200), strict=True
                ):
                    row = by(rows, "function", core=core)[name]
                    self.assertGreater(row["accesses"], 20, row)
                    self.assert_near(row["mean_latency"], cycles, 0.1, row)

    def test_branches_on_each_core_type(self):
        run = on_each_core("30000 calling", "30000 calling")
        event = f"{TAKEN}:PRECISE=YES:sa=10007:OS=NO:lbr"
        for engine in PERF_ENGINES:
            with self.subTest(engine=engine):
                recording = self.collect(f"-engine {engine} -lbr no_filter:usr -ec {event} {run}")
                samples = recording.samples_in("inner")
                self.assertEqual({row["cpu"] for row in samples}, {0, 1})
                for row in samples:
                    targets = [branch["to"]["function"] for branch in row["branches"]]
                    self.assertEqual(
                        (len(targets), targets[:3]), (32, ["middle", "inner", "middle"])
                    )

    def test_top_down_on_each_core_type(self):
        run = on_each_core("2000000 erratic", "2000000 jumping")
        recording = self.collect(f"-atype uarch-exploration -td-level 1 {run}")
        rows = recording.report("uarch")["functions"]
        for core, name in zip(CORES, ("erratic", "jumping"), strict=True):
            self.assert_top_down(by(rows, "function", core=core)[name], CYCLES[name], 6)


class Zen4(Case):
    options = machine("zen4")

    def test_metrics_of_a_running_process(self):
        pid = self.spawn("./shapes 1000000000 nearby")
        rows = figures(self, f"-all-user -metrics TopdownL1,TopdownL2 -target-pid {pid} -d 0.08")
        self.sh(f"kill -9 {pid}")
        self.assertLess(rows["retiring"]["running_percent"], 90)
        self.assert_top_down(level_1(rows), CYCLES["nearby"], 2)

    def test_top_down_by_function(self):
        self.shorten_turns()
        recording = self.collect("-atype uarch-exploration -- ./shapes 10000000 erratic nearby")
        functions = by(recording.report("uarch")["functions"], "function")
        for name, bottleneck in ("erratic", "speculation_mispredicts"), ("nearby", "bound_memory"):
            self.assert_top_down(functions[name], CYCLES[name], 6)
            self.assertIn(bottleneck, functions[name]["bottleneck"])

    def test_misses_without_latency(self):
        recording = self.collect("-atype memory-access -sam 0.1 -- ./shapes 4000000 cached writing")
        functions = by(recording.report("memory")["functions"], "function")
        self.assertLess(functions["cached"]["dram_fills"], 80_000)
        # It has no loads, and each of its stores goes to memory.
        for key in "l1_fills", "dram_fills":
            self.assert_near(functions["writing"][key], 4_000_000, 0.35)
        self.assertIsNone(functions["writing"]["llc_misses"])
        self.assertRegex(self.sh("sep -report summary r").stdout, "no latencies .* PEBS")


ktap.main()
