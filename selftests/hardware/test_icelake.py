#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The 8 general and 4 fixed counters of Ice Lake and later servers."""

from hardware.case import CYCLES, TAKEN, Case, by, machine
from hardware.metrics import LEVEL_1, assert_as_perf, figures, level_1
from lib import ktap
from lib.case import BESIDE_SEP
from lib.chance import Periodic

# In one round of "mixed". The last four count only on the first four counters, which would be
# taken if events were placed in order.
GENERAL = {
    TAKEN: 3.5,
    "BR_INST_RETIRED.NEAR_CALL": 1,
    "BR_INST_RETIRED.COND": 2,
    "BR_MISP_RETIRED.ALL_BRANCHES": 1,
    "MEM_INST_RETIRED.ALL_LOADS": 2,
    "MEM_LOAD_RETIRED.L1_MISS": 1,
    "MEM_LOAD_RETIRED.L2_HIT": 1,
    "L1D.REPLACEMENT": 1,
}
FIXED = {
    "TOPDOWN.SLOTS": 5 * 62.5,
    "INST_RETIRED.ANY": 29.5,
    "CPU_CLK_UNHALTED.THREAD": 62.5,
    "CPU_CLK_UNHALTED.REF_TSC": 62.5,
}
AT_ONCE = FIXED | GENERAL
PERF_NAMES = {"TOPDOWN.SLOTS": "slots", "CPU_CLK_UNHALTED.REF_TSC": "ref-cycles"}
ROUNDS = 2_000_000
RUN = f"./shapes {ROUNDS} mixed"


def in_user_code(names):
    return ",".join(f"{name}:OS=NO" for name in names)


class IceLake(Case):
    options = machine("icelake")

    def test_metrics_as_perf(self):
        names = {"tma_info_thread_ipc": "IPC", "tma_info_memory_l1mpki": "L1MPKI"}
        run = "./shapes 1000000 mixed"
        assert_as_perf(self, "perf stat", names | {name: name for name in LEVEL_1}, run)

    def test_a_ratio_holds_through_phases_beside_the_watchdog(self):
        """Each phase has its own rate of cycles, but the model's two clocks always agree."""
        self.set_sysctl("nmi_watchdog", 1)
        phases = "./shapes 60000 " + "straight strided strided strided " * 24
        names = "TopdownL1,Branches,tma_info_system_turbo_utilization,memory_bandwidth_read"
        rows = figures(self, f"-metrics {names} -- {phases}")
        turbo = rows["tma_info_system_turbo_utilization"]
        self.assertLess(turbo["running_percent"], 60)
        self.assertAlmostEqual(turbo["value"], 1, delta=0.001)
        self.assertAlmostEqual(sum(rows[name]["value"] for name in LEVEL_1), 100, delta=0.01)
        self.assertTrue(all(rows[name]["together"] for name in LEVEL_1))
        self.assertIn("uncore", rows["memory_bandwidth_read"]["missing"])

    def test_metrics_through_the_driver(self):
        rows = figures(
            self, "-engine direct -a -all-user -metrics TopdownL1 -- ./shapes 2000000 jumping"
        )
        self.assert_top_down(level_1(rows), CYCLES["jumping"], 6)

    def test_every_counter_counts_at_once(self):
        group = ",".join(PERF_NAMES.get(name, name) for name in AT_ONCE)
        lines = self.sh(f"perf stat -x, --log-fd 1 -e '{{{group}}}:u' {RUN}").stdout.splitlines()
        perf_counts = [int(line.partition(",")[0]) for line in lines]
        rows = self.count("direct", f"-ec {in_user_code(AT_ONCE)} -- {RUN}")["events"]
        for row, each, perfs in zip(rows, AT_ONCE.values(), perf_counts, strict=True):
            self.assertEqual(row["running_percent"], 100, row)
            self.assert_near(row["count"], each * ROUNDS, 0.05, row)
            self.assert_near(row["count"], perfs, 0.05, row)

    def test_every_counter_samples_at_once(self):
        events = (f"{name}:OS=NO:sa={int(each * 20_011)}" for name, each in AT_ONCE.items())
        longer = f"./shapes {6 * ROUNDS} mixed"
        recording = self.collect(f"-system-wide -ec {','.join(events)} -- {longer}")
        self.assertEqual(recording.summary["engine"], "direct")
        self.assertNotIn("multiplexed", recording.notices)
        samples = [0] * len(AT_ONCE)
        for row in recording.rows("hotspots"):
            if row["function"] in ("mixed", "leaf"):
                samples = [a + b for a, b in zip(samples, row["by_event"], strict=True)]
        model = Periodic(6 * ROUNDS / 20_011, BESIDE_SEP)
        for name, count in zip(AT_ONCE, samples, strict=True):
            # The interrupts evict some of the loop's data, which moves its cycles and hits by 2%.
            self.assert_count(count, model, 0.05 * model.mean, bias=0.027 * model.mean, msg=name)

    @ktap.thorough
    def test_five_events_for_the_first_four_counters_are_multiplexed(self):
        each = dict([*GENERAL.items()][4:]) | {"MEM_LOAD_RETIRED.L1_HIT": 1}
        rows = self.count("direct", f"-ec {in_user_code(each)} -- {RUN}")["events"]
        self.assertLess(min(row["running_percent"] for row in rows), 100)
        for row, expected in zip(rows, each.values(), strict=True):
            self.assert_near(row["count"], expected * ROUNDS, 0.15, row)

    @ktap.thorough
    def test_slots(self):
        for engine, name in (("auto", "TOPDOWN.SLOTS"), ("direct", "TOPDOWN.SLOTS_P")):
            (row,) = self.count(engine, f"-ec {name}:OS=NO -- {RUN}")["events"]
            self.assert_near(row["count"], 5 * 62.5 * ROUNDS, 0.05, name)

    def test_auto_takes_direct(self):
        recording = self.collect("-system-wide -- ./shapes 1000000 jumping")
        self.assertEqual(recording.summary["engine"], "direct")
        periods = 28_000_000 / recording.summary["events"][0]["period"]
        self.assert_count(recording.functions["jumping"], Periodic(periods, 4), 0.15 * periods)

    @ktap.thorough
    def test_memory_access(self):
        recording = self.collect("-atype memory-access -- ./shapes 4000000 cached strided")
        self.assertEqual(recording.summary["throttles"], 0)
        functions = by(recording.report("memory")["functions"], "function")
        self.assertLess(functions["cached"]["llc_misses"], 40_000)
        self.assert_near(functions["strided"]["llc_misses"], 4_000_000, 0.25)
        self.assert_near(functions["strided"]["mean_latency"], 200, 0.01)

    @ktap.thorough
    def test_uarch_exploration(self):
        recording = self.collect("-atype uarch-exploration -- ./shapes 2000000 jumping nearby")
        functions = by(recording.report("uarch")["functions"], "function")
        for name in ("jumping", "nearby"):
            self.assert_top_down(functions[name], CYCLES[name], 6)


ktap.main()
