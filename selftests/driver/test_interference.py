#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Sampling must leave the CPU its time, and keep its own work out of the program's figures."""

from lib import ktap
from lib.case import Case, until
from lib.chance import Periodic, poisson
from lib.modules import module

REGISTERS = ktap.WORKLOADS / "registers"
SLOWNESS = "/sys/module/slow_nmi/parameters/microseconds"
# The driver trusts the cost of an NMI that it has measured for a second.
FORGET_COST = "sleep 1.1"
MAX_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
STORE_PERIOD = 2003
STORES = f"cycles:sa=400000,MEM_INST_RETIRED.ALL_STORES:sa={STORE_PERIOD}"


class SlowNmi(Case):
    """With icount, a loop's run time gives exactly the share of the CPU that it got."""

    options = {"cpu": "intel", "icount": True, "add": [REGISTERS, module("slow_nmi")]}

    def slow_down(self, microseconds):
        self.sh(f"insmod slow_nmi.ko microseconds={microseconds}")
        self.addCleanup(self.sh, f"rmmod slow_nmi; {FORGET_COST}")
        self.sh(FORGET_COST)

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

    def test_a_low_cost_is_not_throttled(self):
        self.slow_down(100)
        summary = self.collect("-engine direct -ec cycles -a -- ./registers 50").summary
        self.assertEqual(summary["throttles"], 0)

    @ktap.thorough
    def test_many_timers(self):
        """They share one budget. The collectors are stopped, or their bursts would count too."""
        for number in range(4):
            self.start("-ec cpu-clock:sa=10000 -stacks fp", f"t{number}")
        self.sh("killall -STOP sep")
        share = self.share_left(20)
        self.sh(f"killall -CONT sep; killall sep; {until('! pidof sep')}")
        self.assertGreater(share, 0.7)
        self.assertLess(share, 0.95, "the timers were not running")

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

    def samples(self, engine):
        """Those of cycles and of stores in a loop that makes no stores."""
        recording = self.collect(f"-engine {engine} -g -ec {STORES} -- ./registers 60")
        (row,) = [row for row in recording.rows("hotspots") if row["function"] == "count_down"]
        cycles, stores = row["by_event"]
        self.assertGreater(cycles, 100)
        return cycles, stores

    def test_direct_charges_almost_none(self):
        """Entering and leaving each NMI makes 100 stores. The loop must get under 50 of them."""
        cycles, stores = self.samples("direct")
        self.assert_fewer(stores, 50 * cycles / STORE_PERIOD, poisson(1))

    def test_shared_charges_no_more_than_perf_does(self):
        """That is the kernel's entry and exit, and not the 2,500 stores of a copy."""
        cycles, stores = self.samples("shared")
        # The stores of the kernel's ticks and of the collector come in between some 30 times.
        model = Periodic(160 * cycles / STORE_PERIOD, edges=64)
        self.assert_fewer(stores, 250 * cycles / STORE_PERIOD, model)


class WithoutGlobalControl(Case):
    """Before PerfMonV2 each counter is stopped singly. A stack copy is over 3,000 instructions."""

    options = {"cpu": "amd", "icount": True, "add": [REGISTERS]}

    def test_a_copy_is_not_counted(self):
        """The loop is worth 100 samples, and the 500 copies would add 7."""
        events = "cycles:sa=40009,instructions:sa=200003"
        # Entering and leaving the NMIs adds 2. On shared, perf's own handler adds 4 more.
        for engine, excess in (("direct", 5), ("shared", 10)):
            recording = self.collect(f"-engine {engine} -g -ec {events} -- ./registers 10")
            samples = {row["function"]: row["by_event"][1] for row in recording.rows("hotspots")}
            in_nmi = samples.get("sep_counters_nmi", 0)
            self.assertEqual(recording.summary["throttles"], 0)
            self.assert_fewer(in_nmi, 11, poisson(2))
            total = samples["count_down"] + in_nmi
            self.assert_count(total, Periodic(100), delta=excess, bias=excess - 2, msg=engine)


ktap.main()
