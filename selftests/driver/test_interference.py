#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Sampling must leave the CPU its time, and keep its own work out of the program's figures."""

from statistics import median

from lib import ktap
from lib.case import Case, until
from lib.modules import module

REGISTERS = ktap.WORKLOADS / "registers"
SLOWNESS = "/sys/module/slow_nmi/parameters/microseconds"
MAX_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
STORES = "cycles:sa=400000,MEM_INST_RETIRED.ALL_STORES:sa=2003"


class SlowNmi(Case):
    """With icount, the time that a loop takes says exactly what was left to it."""

    options = {"cpu": "intel", "icount": True, "add": [REGISTERS, module("slow_nmi")]}

    def slow_down(self, microseconds):
        self.sh(f"insmod slow_nmi.ko microseconds={microseconds}")
        self.addCleanup(self.sh, "rmmod slow_nmi")
        self.sh("sleep 1.1")  # a measured cost is trusted for a second

    def share_left(self, millions):
        return 2e6 * millions / int(self.sh(f"./registers {millions}").stdout)

    def check(self, options):
        self.start(options)
        share = self.share_left(20)
        self.sh("sep -stop")
        recording = self.recording()
        self.assertGreater(share, 0.5, options)
        self.assertIn("throttled", recording.notices, options)
        self.assertGreater(recording.summary["samples"], 20, options)

    def tearDown(self):
        self.guest.check_kernel(allow="NMI handler .* took too long")
        super().tearDown()

    def test_15_microseconds(self):
        self.slow_down(15)
        self.check("-engine direct -ec cycles:sa=10000")

    def test_100_microseconds(self):
        self.slow_down(100)
        many = ",".join(["branches:sa=200"] + [f"r00c4:cmask={n}:sa=200" for n in range(1, 9)])
        for events in ("cycles:sa=200", "cycles:sa=130000", "cycles:sa=10000:OS=NO", many):
            self.check(f"-engine direct -ec {events}")
        self.check("-engine shared -ec cycles:sa=10000,instructions:sa=7000:OS=NO")

    def test_with_a_target(self):
        self.slow_down(100)
        for engine in ("direct", "shared"):
            options = f"-engine {engine} -ec cycles:sa=10000"
            took = self.sh(f"sep -start -out r {options} -- ./registers 20").stdout
            self.assertGreater(40e6 / int(took), 0.5, engine)
            self.assertIn("throttled", self.recording().notices)

    def test_the_cost_rises_during_a_collection(self):
        self.slow_down(0)
        self.start("-engine direct -ec cycles:sa=50000")
        self.sh(f"echo 100 >{SLOWNESS}; ./registers 30")
        self.assertGreater(self.share_left(20), 0.5)

    def test_a_bearable_cost_is_not_throttled(self):
        self.slow_down(100)
        summary = self.collect("-engine direct -ec cycles -a -- ./registers 50").summary
        self.assertEqual(summary["throttles"], 0)

    def test_many_timers(self):
        for number in range(4):
            self.start("-ec cpu-clock:sa=10000 -stacks fp", f"t{number}")
        # The collectors take some time too, at moments of their own.
        self.assertGreater(median(self.share_left(5) for _ in range(5)), 0.35)
        self.sh(f"killall sep; {until('! pidof sep')}")

    def test_copies_do_not_lower_the_limit_of_perf(self):
        self.set_sysctl("perf_cpu_time_max_percent", 25)
        before = self.guest.read(MAX_RATE)
        self.addCleanup(self.sh, f"echo {int(before)} >{MAX_RATE}")
        recording = self.collect("-engine shared -g -ec cycles:OS=NO:sa=300007 -- ./registers 50")
        self.assertEqual(self.guest.read(MAX_RATE), before)
        callers = [stack[:2] for stack in recording.stacks_of("count_down")]
        self.assertGreater(len(callers), 300)
        self.assertEqual(callers, [["count_down", "main"]] * len(callers))


@ktap.thorough
class AmdSlowNmi(SlowNmi):
    options = SlowNmi.options | {"cpu": "amd"}


class HandlerEvents(Case):
    options = {"cpu": "skylake", "icount": True, "add": [REGISTERS]}

    def stores_per_sample(self, engine):
        recording = self.collect(f"-engine {engine} -g -ec {STORES} -- ./registers 15")
        (row,) = [row for row in recording.rows("hotspots") if row["function"] == "count_down"]
        cycles, stores = row["by_event"]
        self.assertGreater(cycles, 100)
        return 2003 * stores / cycles

    def test_direct_charges_almost_none(self):
        """Entering and leaving each NMI makes 100 stores. A stray sample here stands for 15."""
        self.assertLess(self.stores_per_sample("direct"), 50)

    def test_shared_charges_no_more_than_perf_does(self):
        """That is the kernel's entry and exit, and not the 2,500 stores of a copy."""
        self.assertLess(self.stores_per_sample("shared"), 250)


class HaltedBySelects(Case):
    """Before PerfMonV2 there is no global control. A copy takes over 3,000 instructions."""

    options = {"cpu": "amd", "icount": True, "add": [REGISTERS]}

    def test_a_copy_is_not_counted(self):
        """The loop is worth 100 samples, and the 500 copies would add 7."""
        events = "cycles:sa=40009,instructions:sa=200003"
        # Entering and leaving the NMIs adds 2. On shared, perf's own handler adds 4 more.
        for engine, excess in (("direct", 5), ("shared", 10)):
            recording = self.collect(f"-engine {engine} -g -ec {events} -- ./registers 10")
            samples = {row["function"]: row["by_event"][1] for row in recording.rows("hotspots")}
            # Which samples fall into an NMI is chance. More than 10 do once in 100,000 runs.
            in_nmi = samples.get("sep_counters_nmi", 0)
            self.assertEqual(recording.summary["throttles"], 0)
            self.assertLessEqual(in_nmi, 10)
            self.assertAlmostEqual(samples["count_down"] + in_nmi, 100, delta=excess, msg=engine)


ktap.main()
