#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every variant of the PMU model, with stock perf as the reference."""

import signal
from dataclasses import dataclass
from typing import ClassVar

from lab import case
from lab.case import EN, INSTRUCTIONS, INT, LVT_MASKED, OS, ROUNDS, SPIN, USR, WRAP
from lab.guest import LabError
from lib import ktap

STAT_ACCESSES, STAT_INSTRUCTIONS = 0x4C414200, 0x4C414205
FIXED_CTR0, FIXED_CTRL, GLOBAL_INUSE = 0x309, 0x38D, 0x392
RDPMC_FIXED = 1 << 30
RDPMC = "/sys/bus/event_source/devices/cpu/rdpmc"


@dataclass(frozen=True)
class Shape:
    banner: str
    counters: int
    select: int
    counter: int
    missing: tuple[int, ...]
    global_status: int | None = None  # the control and the acknowledgement follow it


class Shared:
    """Nested, so that they run only as part of a variant."""

    class Variant(case.Case):
        shape: ClassVar[Shape]

        def take_counter(self) -> None:
            """Takes CPU 0's first counter from Linux, for the rest of the case."""
            self.pause_watchdog()
            self.addCleanup(self.wrmsr, self.shape.select, 0)
            if status := self.shape.global_status:
                self.assertTrue(self.wrmsr(status + 1, 1))
                self.addCleanup(self.wrmsr, status + 2, 1)

        def overflow(self, flags: int) -> None:
            self.assertTrue(self.wrmsr(self.shape.counter, WRAP - 1000))
            self.assertTrue(self.wrmsr(self.shape.select, 0xC0 | USR | OS | EN | flags))
            self.sh("taskset 1 true")  # an idle CPU may not get that far
            self.assertTrue(self.wrmsr(self.shape.select, 0))

        def test_linux_finds_it(self) -> None:
            log = self.sh("dmesg")
            self.assertRegex(log, f"Performance Events: {self.shape.banner}")
            self.assertRegex(log, rf"generic (registers|counters): +{self.shape.counters}\n")
            self.assertIn("NMI watchdog: Enabled", log)

        def test_perf_stat(self) -> None:
            user = self.perf_stat("cycles:u,instructions:u,branches:u")
            for count, expected in zip(user, (INSTRUCTIONS, INSTRUCTIONS, ROUNDS), strict=True):
                self.assert_near(count or 0, expected, 0.002)

        def test_perf_record(self) -> None:
            before = self.overflows("branches")
            self.perf_record("branches:u", ROUNDS // 200, f"taskset 1 {SPIN}")
            samples = self.perf_samples()
            self.assertEqual(len(samples), 200)
            # A timer's interrupt can come between an overflow and its own.
            self.assertGreaterEqual(samples.count("main"), 197)
            self.assertEqual(self.overflows("branches") - before, 200)

        def test_missing_registers_fault(self) -> None:
            for msr in self.shape.missing:
                self.assertIsNone(self.rdmsr(msr), hex(msr))
                self.assertFalse(self.wrmsr(msr, 0), hex(msr))

        def test_reserved_bits_fault(self) -> None:
            self.take_counter()
            self.assertTrue(self.wrmsr(self.shape.select, USR))
            self.assertFalse(self.wrmsr(self.shape.select, 1 << 63))
            self.assertEqual(self.rdmsr(self.shape.select), USR)
            if status := self.shape.global_status:
                self.assertFalse(self.wrmsr(status, 0))
                self.assertFalse(self.wrmsr(status + 1, 1 << self.shape.counters))

        def test_status_without_an_interrupt(self) -> None:
            self.take_counter()
            before = self.guest.pmu_stats()[0]
            self.overflow(0)
            self.assertLess(self.rdmsr(self.shape.counter) or WRAP, WRAP // 2)
            self.assertEqual(self.guest.pmu_stats()[0].interrupts, before.interrupts)
            if status := self.shape.global_status:
                self.assertEqual(self.rdmsr(status), 1)
                self.assertTrue(self.wrmsr(status + 2, 1))
                self.assertEqual(self.rdmsr(status), 0)

    class Vendor(Variant):
        """What does not differ between one vendor's variants."""

        masks_lvtpc: ClassVar[bool]
        branch_event: ClassVar[int]

        def allow_rdpmc(self) -> None:
            """Call it before writing a counter: the next context switch on CPU 0 zeroes,
            once, each counter that Linux has used there."""
            self.addCleanup(self.sh, f"echo 1 >{RDPMC}")
            self.sh(f"echo 2 >{RDPMC} && taskset 1 sleep 0.01")

        def rdpmc(self, index: int) -> int | None:
            result = self.guest.run(f"taskset 1 ./rdpmc {index}")
            self.assertIn(result.status, (0, 128 + signal.SIGSEGV), result.stderr)
            return None if result.status else int(result.stdout)

        def test_rings_add_up(self) -> None:
            both, user, kernel = self.perf_stat("'{instructions,instructions:u,instructions:k}'")
            assert both and user and kernel
            self.assertGreater(kernel, 50_000)
            self.assert_near(user + kernel, both, 0.001)

        def test_two_events_on_their_own_cpu(self) -> None:
            before = self.guest.pmu_stats()
            self.perf_record("cycles:u,instructions:u", 200_000, f"taskset 2 {SPIN}")
            after = self.guest.pmu_stats()
            self.assertAlmostEqual(self.perf_samples().count("main"), 400, delta=2)
            raised = [
                new.overflows["instructions"] - old.overflows["instructions"]
                for old, new in zip(before, after, strict=True)
            ]
            self.assertLessEqual(raised[0], 2)
            self.assertAlmostEqual(raised[1], 200, delta=2)
            self.assertEqual(self.rdmsr(STAT_INSTRUCTIONS, 1), after[1].overflows["instructions"])

        def test_halt_counts_nothing(self) -> None:
            self.assertLess(self.perf_count("cycles", "-C 1 taskset 1 sleep 1"), 50_000_000)

        def test_threshold(self) -> None:
            code = self.branch_event
            events = f"cpu/event={code},cmask=1,inv/u,cpu/event={code},cmask=2/u"
            without_branch, with_two = self.perf_stat(events)
            self.assert_near(without_branch or 0, INSTRUCTIONS - ROUNDS, 0.002)
            self.assertEqual(with_two, 0)

        def test_lvtpc(self) -> None:
            self.take_counter()
            self.sh("sleep 0.2")  # for 100 ms after its own, Linux on AMD swallows any NMI
            before = self.guest.pmu_stats()[0]
            self.overflow(INT)
            with self.assertRaisesRegex(LabError, "unknown reason"):
                self.guest.check_kernel()
            lvtpc = self.guest.pmu_registers()[0]["lvtpc"]
            self.overflow(INT)
            self.guest.check_kernel(allow="unknown reason")
            after = self.guest.pmu_stats()[0]
            self.assertEqual(bool(lvtpc & LVT_MASKED), self.masks_lvtpc)
            self.assertEqual(after.dropped - before.dropped, int(self.masks_lvtpc))
            self.assertEqual(after.interrupts - before.interrupts, 2 - self.masks_lvtpc)

        def test_rdpmc(self) -> None:
            self.take_counter()
            self.allow_rdpmc()
            self.assertTrue(self.wrmsr(self.shape.counter, 0x123456789A))
            self.assertEqual(self.rdpmc(0), 0x123456789A)
            self.assertEqual(self.guest.pmu_registers()[0]["counter0"], 0x123456789A)
            self.assertIsNone(self.rdpmc(self.shape.counters))

        def test_accesses_are_counted(self) -> None:
            self.take_counter()
            self.allow_rdpmc()
            before = self.guest.pmu_stats()[0]
            self.rdmsr(self.shape.select)
            self.wrmsr(self.shape.select, 0)
            self.rdpmc(0)
            self.assertEqual(self.rdmsr(STAT_ACCESSES), before.accesses + 3)
            self.assertEqual(self.guest.pmu_stats()[0].accesses, before.accesses + 3)

        def check_reset(self, command: str) -> None:
            self.take_counter()
            self.assertTrue(self.wrmsr(self.shape.select, USR, cpu=1))
            self.sh(command)
            self.assertEqual(self.guest.pmu_registers()[1]["select0"], 0)
            before = self.guest.pmu_stats()[1].interrupts
            self.perf_record("branches:u", ROUNDS // 10, f"taskset 2 {SPIN}")
            self.assertEqual(self.guest.pmu_stats()[1].interrupts - before, 10)

        def test_hotplug_resets(self) -> None:
            self.check_reset("cd /sys/devices/system/cpu/cpu1 && echo 0 >online && echo 1 >online")

        def test_suspend_resets(self) -> None:
            self.check_reset("rtcwake -m mem -s 3")
            self.assertIn("sleep state S3", self.guest.kernel_log())
            self.assertEqual(self.sh("cat /sys/bus/clocksource/devices/*/current_*"), "tsc\n")


class Intel(Shared.Vendor):
    options = {"cpu": "intel"}
    shape = Shape("Skylake.* full-width", 4, 0x186, 0x4C1, (0x18A, 0x1900, 0xC0010200), 0x38E)
    masks_lvtpc = True
    branch_event = 0xC4

    def test_fixed_counters(self) -> None:
        self.assert_near(self.perf_count("ref-cycles:u"), INSTRUCTIONS, 0.002)
        self.take_counter()
        self.allow_rdpmc()
        self.assertTrue(self.wrmsr(FIXED_CTR0 + 2, 0x123456789A))
        self.assertEqual(self.rdpmc(RDPMC_FIXED + 2), 0x123456789A)
        self.assertIsNone(self.rdpmc(RDPMC_FIXED + 3))
        self.assertFalse(self.wrmsr(FIXED_CTRL, 1 << 12))

    def test_write_widths(self) -> None:
        self.take_counter()
        self.assertTrue(self.wrmsr(0xC1, 0x12_8000_0000))
        self.assertEqual(self.rdmsr(0x4C1), 0xFFFF_8000_0000)
        self.assertFalse(self.wrmsr(0x4C1, WRAP))
        self.assertFalse(self.wrmsr(FIXED_CTR0, WRAP))

    def test_lacks_the_bits_of_version_6(self) -> None:
        self.assertFalse(self.wrmsr(0x186, 1 << 36) or self.wrmsr(0x186, 1 << 40))

    def test_global_control_gates(self) -> None:
        self.take_counter()
        self.assertTrue(self.wrmsr(0x38F, 0) and self.wrmsr(0x4C1, 7))
        self.assertTrue(self.wrmsr(0x186, 0xC0 | USR | OS | EN))
        self.assertEqual(self.rdmsr(0x4C1), 7)
        self.assertEqual((self.rdmsr(GLOBAL_INUSE) or 0) & 1, 1)


@ktap.thorough
class IntelNoFullWidth(Shared.Variant):
    options = {"cpu": "intel", "pmu": "no-full-width", "smp": 1}
    shape = Shape(".*Skylake events, Intel PMU", 4, 0x186, 0xC1, (0xC5, 0x4C1), 0x38E)


@ktap.thorough
class IntelV6(Shared.Variant):
    options = {"cpu": "intel", "pmu": "v6", "smp": 1}
    shape = Shape(r".*\n.*version: +6\n", 4, 0x1901, 0x1900, (0x1902, 0x1910, 0x198C), 0x38E)

    def test_has_the_second_unit_mask(self) -> None:
        self.take_counter()
        for umask2, counts in ((0, True), (1, False)):
            self.assertTrue(self.wrmsr(0x1900, 0))
            self.assertTrue(self.wrmsr(0x1901, umask2 << 40 | 0xC4 | USR | OS | EN))
            self.assertEqual(bool(self.rdmsr(0x1900)), counts)
            self.assertTrue(self.wrmsr(0x1901, 0))


@ktap.thorough
class Amd(Shared.Vendor):
    options = {"cpu": "amd"}
    shape = Shape(r"Fam17h\+ core perfctr", 6, 0xC0010200, 0xC0010201, (0xC0000300, 0x186))
    masks_lvtpc = False
    branch_event = 0xC2

    def test_legacy_names(self) -> None:
        self.take_counter()
        self.assertTrue(self.wrmsr(0xC0010005, 77))
        self.assertEqual(self.rdmsr(0xC0010203), 77)

    def test_guest_only(self) -> None:
        self.assertEqual(self.perf_count("instructions:uG"), 0)
        self.sh("modprobe kvm-amd && test -c /dev/kvm")
        self.addCleanup(self.sh, "rmmod kvm-amd")
        self.assert_near(self.perf_count("instructions:uH"), INSTRUCTIONS, 0.002)


@ktap.thorough
class AmdLegacy(Shared.Variant):
    options = {"cpu": "amd", "pmu": "legacy", "smp": 1}
    shape = Shape("AMD PMU driver", 4, 0xC0010000, 0xC0010004, (0xC0010200, 0xC0000301))


@ktap.thorough
class AmdV2(Shared.Variant):
    options = {"cpu": "amd", "pmu": "v2", "smp": 1}
    shape = Shape(r".*\n.*version: +2\n", 6, 0xC0010200, 0xC0010201, (0xC001020C,), 0xC0000300)


if __name__ == "__main__":
    ktap.main()
