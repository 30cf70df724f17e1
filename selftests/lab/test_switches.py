#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The model's switches: PMUs that are absent, broken or unusual."""

from typing import ClassVar

from lab import case
from lab.case import EN, INSTRUCTIONS, INT, LVT_MASKED, OS, ROUNDS, USR, WRAP
from lab.guest import Guest, LabError
from lib import ktap

LATE = 300_000
GLOBAL_STATUS, GLOBAL_CTRL, STATUS_RESET = 0x38E, 0x38F, 0x390
FROZEN = 1 << 59
TRACE_INTERRUPT, TRACE = 0x4C414280, 1 << 55


class Shared:
    """Nested, so that they run only as part of a machine below."""

    class Unusable(case.Case):
        select: ClassVar[int]
        verdict: ClassVar[str]

        def test_perf_has_no_pmu(self) -> None:
            self.assertRegex(self.sh("dmesg"), f"Performance Events: .*{self.verdict}")
            self.assertEqual(self.perf_stat("cycles"), [None])

        def test_registers_fault(self) -> None:
            self.assertIsNone(self.rdmsr(self.select))
            self.assertFalse(self.wrmsr(self.select, 0))


class NoPmu(Shared.Unusable):
    options = {"cpu": "none", "smp": 1}
    select = 0x186
    verdict = "no PMU driver"

    def test_refuses_bad_switches(self) -> None:
        for cpu, pmu in (("none", "dead"), ("amd", "v6"), ("intel", "late"), ("intel", "late=N")):
            with self.assertRaisesRegex(LabError, f"no PMU switch '{pmu}'"):
                Guest(cpu=cpu, pmu=pmu)


@ktap.thorough
class IntelFaulting(Shared.Unusable):
    options = {"cpu": "intel", "pmu": "faulting", "smp": 1}
    select = 0x186
    verdict = "Skylake events.*PMU not available"


@ktap.thorough
class AmdFaulting(Shared.Unusable):
    options = {"cpu": "amd", "pmu": "faulting", "smp": 1}
    select = 0xC0010200
    verdict = "core perfctr.*PMU not available"


@ktap.thorough
class Dead(case.Case):
    options = {"cpu": "amd", "pmu": "dead", "smp": 1}

    def test_counts_nothing(self) -> None:
        self.assertEqual(self.perf_stat("cycles,instructions"), [0, 0])


@ktap.thorough
class NoInterrupt(case.Case):
    options = {"cpu": "intel", "pmu": "no-interrupt", "smp": 1}

    def test_counts_and_never_interrupts(self) -> None:
        self.assert_near(self.perf_count("instructions:u"), INSTRUCTIONS, 0.002)
        self.perf_record("branches:u", 100_000)
        self.assertGreater(self.overflows("branches"), 0)
        self.assertEqual(self.guest.pmu_stats()[0].interrupts, 0)


@ktap.thorough
class FewInterrupts(case.Case):
    options = {"cpu": "amd", "pmu": "interrupts=3", "append": "nmi_watchdog=0"}

    def test_each_cpu_has_that_many(self) -> None:
        for mask, expected in ((1, 3), (1, 0), (2, 3)):
            self.perf_record("branches:u", ROUNDS // 10, f"taskset {mask} ./spin {ROUNDS}")
            self.assertEqual(len(self.perf_samples()), expected)


@ktap.thorough
class Freeze(case.Case):
    options = {"cpu": "intel", "pmu": "freeze", "smp": 1, "append": "nmi_watchdog=0"}

    def test_perf_keeps_sampling(self) -> None:
        self.perf_record("branches:u", ROUNDS // 200)
        self.assertEqual(len(self.perf_samples()), 200)

    def test_nothing_counts_until_acknowledged(self) -> None:
        self.perf_record("branches:u", ROUNDS // 10)  # which unmasks LVTPC
        self.sh(
            f"wrmsr {GLOBAL_CTRL} 1 && wrmsr 0x4c1 {WRAP - 1000} && "
            f"wrmsr 0x186 {0xC0 | USR | OS | EN | INT}"
        )
        self.addCleanup(self.wrmsr, 0x186, 0)
        self.guest.check_kernel(allow="unknown reason")
        self.assertEqual(self.rdmsr(GLOBAL_STATUS), FROZEN | 1)
        self.assertTrue(self.wrmsr(STATUS_RESET, 1))
        self.assertLess(self.rdmsr(0x4C1) or 0, 1000)
        self.assertTrue(self.wrmsr(STATUS_RESET, FROZEN))
        self.assertGreater(self.rdmsr(0x4C1) or 0, 10_000)


@ktap.thorough
class Reassert(case.Case):
    options = {"cpu": "intel", "pmu": "reassert", "smp": 1, "append": "nmi_watchdog=0"}

    def interrupts(self) -> int:
        return self.guest.pmu_stats()[0].interrupts

    def test_perf_takes_no_extra_interrupt(self) -> None:
        before = self.interrupts()
        self.perf_record("branches:u", ROUNDS // 200)
        self.assertEqual((len(self.perf_samples()), self.interrupts() - before), (200, 200))
        self.perf_count("branches:u", f"wrmsr {TRACE_INTERRUPT} 1 1 1")
        self.assertEqual(self.interrupts() - before, 203)
        self.assertEqual(self.rdmsr(GLOBAL_STATUS), 0)

    def test_unmasking_too_early_interrupts_again(self) -> None:
        # Without an event perf ignores the interrupt. Its first event then unmasks LVTPC.
        self.perf_count("branches:u", "true")
        before = self.interrupts()
        self.assertTrue(self.wrmsr(TRACE_INTERRUPT, 1))
        self.guest.check_kernel(allow="unknown reason")
        self.assertEqual(self.rdmsr(GLOBAL_STATUS), TRACE)
        self.assertTrue(self.guest.pmu_registers()[0]["lvtpc"] & LVT_MASKED)
        self.perf_count("branches:u", "true")
        self.assertEqual((self.interrupts() - before, self.rdmsr(GLOBAL_STATUS)), (2, 0))


@ktap.thorough
class Firmware(case.Case):
    options = {"cpu": "amd", "pmu": "firmware"}

    def test_is_held_until_written(self) -> None:
        self.assertIn("the BIOS has corrupted hw-PMU resources (MSR c001020a", self.sh("dmesg"))
        before = self.guest.pmu_registers()
        self.assert_near(self.perf_count("instructions:u"), INSTRUCTIONS, 0.002)
        for old, new in zip(before, self.guest.pmu_registers(), strict=True):
            self.assertEqual(new["select5"], 0x76 | USR | OS | EN)
            self.assertGreater(new["counter5"], old["counter5"])
        self.assertEqual([cpu.firmware_writes for cpu in self.guest.pmu_stats()], [0, 0])

        self.assertTrue(self.wrmsr(0xC001020A, 0, cpu=1) and self.wrmsr(0xC001020B, 0, cpu=1))
        self.assertEqual([cpu.firmware_writes for cpu in self.guest.pmu_stats()], [0, 2])


@ktap.thorough
class LateUnderIcount(case.Case):
    """Under -icount the timer's share of the instructions does not depend on the host's load."""

    options = {"cpu": "intel", "pmu": f"late={LATE}", "smp": 1, "icount": True}

    def test_a_tick_is_an_instruction(self) -> None:
        cycles, nanoseconds = self.perf_stat("cycles,duration_time", f"./spin {5 * ROUNDS}")
        self.assert_near(cycles or 0, nanoseconds or 0, 0.02)

    def test_samples_are_that_much_further_apart(self) -> None:
        # Perf begins a whole new period when it finds that more than one has gone by.
        self.perf_record("instructions:u", 100_000)
        self.assert_near(len(self.perf_samples()), INSTRUCTIONS / (100_000 + LATE), 0.03)

    def test_arrives_after_a_stop(self) -> None:
        self.pause_watchdog()
        before = self.guest.pmu_stats()[0].interrupts
        self.sh(
            f"wrmsr 0x38f 1 && wrmsr 0x4c1 {WRAP - 1} && "
            f"wrmsr 0x186 {0xC0 | USR | OS | EN | INT} 0 && sleep 0.1 && wrmsr 0x390 1"
        )
        self.assertEqual(self.guest.pmu_stats()[0].interrupts, before + 1)
        with self.assertRaisesRegex(LabError, "unknown reason"):
            self.guest.check_kernel()


if __name__ == "__main__":
    ktap.main()
