#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The driver under abuse, on the checked kernel. See docs/torture.md."""

import random

from lib import ktap
from lib.case import WATCHDOG, until
from torture.checks import FULL, HANG, SEED, Checked, options

CPU1 = "/sys/devices/system/cpu/cpu1/online"
INTEL, AMD = options("intel"), options("amd", "late=100")


def count(short: int, full: int) -> int:
    """For one guest. The full run has two."""
    return full if FULL else short


class Trials:
    def assert_noisy(self, totals):
        self.assertGreater(totals["hotplugs"], 0)
        self.assertGreater(totals["forks"], 0)
        self.assertGreater(totals["perf_counted"] + totals["perf_refused"], 0)

    def test_start_and_stop(self):
        self.assert_noisy(self.accounted_trial("rounds", count(8, 500)))

    def test_start_and_stop_shared(self):
        """Perf does not tell of an overflow that meets a stop."""
        before = self.overflows("instructions")
        totals = self.trial("shared-rounds", count(3, 50))
        self.assertGreater(totals["kept"], 0)
        produced = self.overflows("instructions") - before
        self.assertLessEqual(totals["kept"] + totals["lost"], produced)

    def test_kills(self):
        self.assert_noisy(self.accounted_trial("kills", count(8, 500)))

    def test_load_and_unload(self):
        self.assert_noisy(self.accounted_trial("loads", count(2, 100)))

    def test_every_register_is_put_back(self):
        """With nothing else on the PMU, even the counts must be as they were."""
        self.set_sysctl("nmi_watchdog", 0)
        amd = self.options["cpu"] == "amd"
        selects = range(0xC0010200, 0xC001020C, 2) if amd else range(0x186, 0x18A)
        counts = range(0xC0010201, 0xC001020C, 2) if amd else [*range(0xC1, 0xC5), 0x309, 0x30A]
        self.sh("; ".join(f"wrmsr -a {msr} {0x30000 + msr % 256}" for msr in [*selects, *counts]))
        before = self.guest.pmu_registers()
        self.accounted_trial("quiet-rounds", count(2, 20))
        self.assertEqual(self.guest.pmu_registers(), before)
        self.assertEqual(self.guest.read(WATCHDOG), b"0\n")
        self.doCleanups()

    def test_random_calls(self):
        with self.short_periods_in_perf():
            self.trial("calls", count(300, 8000))

    @ktap.thorough
    def test_random_calls_32_bit(self):
        with self.short_periods_in_perf():
            self.trial("calls", count(300, 4000), "torture32")

    def test_garbage_in_rings(self):
        self.trial("scribbles", count(3, 30))

    @ktap.thorough
    def test_failing_allocations(self):
        """The short run fails only every 23rd allocation."""
        totals = self.trial("faults", count(23, 1))
        for kind in ("in_reserve", "in_rules", "in_release", "in_queries", "in_mmap", "refusals"):
            self.assertGreater(totals[kind], 0, kind)
        self.assertTrue(not FULL or totals["in_load"] and totals["cpus_failed"])

    def test_smallest_periods(self):
        with self.short_periods_in_perf():
            self.assertGreater(self.trial("periods", count(1, 3))["throttles"], 0)

    @ktap.thorough
    def test_largest_rings(self):
        totals = self.trial("rings", 1)
        self.assertGreater(totals["mapped"], 3 * 64 << 20)
        self.assertAlmostEqual(totals["charged"] / totals["mapped"], 1.02, delta=0.02)

    @ktap.thorough
    def test_garbage_stacks(self):
        self.trial("stacks", count(48, 720))
        self.trial("stacks", count(24, 144), "torture32")

    def test_garbage_rules(self):
        totals = self.trial("rules", count(2, 60))
        self.assert_noisy(totals)
        for kind in ("misses", "frames", "withheld", "words", "remaps"):
            self.assertGreater(totals[kind], 0, kind)

    @ktap.thorough
    def test_garbage_layouts_of_runtimes(self):
        totals = self.trial("scripts", count(2, 60))
        self.assert_noisy(totals)
        for kind in ("parts", "withheld", "words"):
            self.assertGreater(totals[kind], 0, kind)
        self.assertTrue(not FULL or totals["of_runtimes"])

    @ktap.thorough
    def test_the_tools(self):
        """A collection that is killed and one that ends, beside perf and hotplug."""
        chance = random.Random(f"{SEED} {self.id()}")
        start = "sep -start -quiet -engine direct"
        holding = until("grep -q 0 /proc/sys/kernel/nmi_watchdog")
        for _ in range(count(1, 4)):
            before = self.overflows("branches")
            self.sh(
                f"""set -e; rm -f *.tb7*
                {start} -g -ec instructions:sa=200 -out killed & {holding}
                sleep {chance.uniform(0, 2):.3f}; kill -KILL $!; wait $! || :
                sepreg -u; sepreg -i
                {start} -ec branches:sa=200 -out r & {until("[ -s r.tb7 ]")}
                echo 0 >{CPU1}; echo 1 >{CPU1}
                perf stat -a -e cycles true 2>perf.log || :
                kill -TERM $!; wait $!""",
                timeout=HANG,
            )
            self.assertEqual(self.recording().produced, self.overflows("branches") - before)
            self.assertNotRegex(self.guest.read("perf.log"), rb"\d +cycles")


if FULL or SEED % 2:

    class Intel(Trials, Checked):
        options = INTEL


if FULL or not SEED % 2:

    class Amd(Trials, Checked):
        options = AMD


print(f"# SEP_TORTURE_SEED={SEED}", flush=True)
ktap.main()
