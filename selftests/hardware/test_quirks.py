#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What real PMUs, hypervisors and kernels do that a plain model does not."""

from hardware.case import machine
from lib import ktap
from lib.case import BESIDE_SEP, Case, until
from lib.chance import Periodic
from lib.modules import module

RDPMC = "/sys/bus/event_source/devices/cpu/rdpmc"
RAISE_TRACE_INTERRUPT = "wrmsr -p 0 0x4c414280 1"
LVT_MASKED = 0x10000
MODULES = [module("kvm_intel"), module("trace_nmi")]


class Freezing(Case):
    """Each interrupt stops the counters until it is acknowledged, and can be raised again."""

    options = {"cpu": "intel", "pmu": "freeze,reassert", "add": MODULES}

    def test_sampling_goes_on(self):
        for events in ("cycles:sa=100003:OS=NO", "cycles:sa=100003:OS=NO,branches:sa=70001"):
            recording = self.collect(f"-engine direct -ec {events} -a -- ./split 300")
            self.assert_count(recording.in_split, Periodic(300, BESIDE_SEP), delta=15, bias=1)
            self.assertNotIn("stalled", recording.notices)

    def test_an_interrupt_of_intel_pt_is_left_to_perf(self):
        self.sh("insmod trace_nmi.ko")
        self.addCleanup(self.sh, "rmmod trace_nmi")
        self.start("-engine direct -ec branches:OS=NO:sa=1000000000")
        before = self.guest.pmu_stats()[0].interrupts
        self.sh(RAISE_TRACE_INTERRUPT)
        self.assertEqual(self.guest.pmu_stats()[0].interrupts, before + 1)
        self.assertFalse(self.guest.pmu_registers()[0]["lvtpc"] & LVT_MASKED)
        self.sh("sep -stop")

    def test_perf_does_not_zero_our_counter(self):
        """With rdpmc=2 it zeroes the counter that the paused watchdog had: the one for cycles."""
        self.sh(f"echo 2 >{RDPMC}")
        self.addCleanup(self.sh, f"echo 1 >{RDPMC}")
        recording = self.collect("-engine direct -ec cycles:sa=100003:OS=NO -a -- ./split 300")
        self.assert_count(recording.in_split, Periodic(300, BESIDE_SEP), delta=15, bias=1)
        self.assertNotIn("stalled", recording.notices)

    def test_mediated_pmu(self):
        self.sh("insmod kvm_intel.ko")
        self.addCleanup(self.sh, "rmmod kvm_intel")
        hidden = "unshare -m sh -c 'mount -t tmpfs none /sys/module; sep -start -engine direct'"
        self.assertIn("enable_mediated_pmu", self.sh(hidden, 3).stderr)
        recording = self.collect("-a -- ./split 200")
        self.assertEqual(recording.summary["engine"], "shared")
        self.assertIn("seventy", recording.functions)


class OneInterrupt(Case):
    options = {"cpu": "intel", "pmu": "interrupts=1", "append": "nmi_watchdog=0"}

    def test_the_self_check_is_not_fooled(self):
        summary = self.collect("-a -- ./split 0.2s").summary
        self.assertEqual(summary["engine"], "timer")
        self.assertIn("never interrupt", summary["engine_reason"])


@ktap.thorough
class InterruptsRunOut(Case):
    options = {"cpu": "amd", "pmu": "interrupts=100", "append": "nmi_watchdog=0"}

    def test_the_stall_is_reported(self):
        self.spawn("./split 9999s")
        self.start("-engine direct -ec cycles")
        self.sh(f"{until('grep -q restarted r.log')}; sep -stop")
        self.assertIn("stalled", self.recording().notices)


class SecondUnitMask(Case):
    options = machine("alderlake", smp=2) | {"pmu": "v6"}

    def test_shared_counts_what_perf_counts(self):
        work = "taskset 1 ./shapes 200000 erratic"
        # perf would scale its count up for any time that taskset spent on the other type of core.
        stat = "taskset 1 perf stat -x, --log-fd 1 -e cpu_core/event=0xc4,umask=0x100/u"
        perf = self.sh(f"{stat} {work}")
        options = "-engine shared -ec r100000000c4:OS=NO:sa=1009 -cpu-mask 0"
        (event,) = self.collect(f"{options} -- {work}").summary["events"]
        self.assertAlmostEqual(int(perf.stdout.partition(",")[0]), 100_000, delta=10_000)
        self.assertAlmostEqual(event["count"], 100_000, delta=10_000)


ktap.main()
