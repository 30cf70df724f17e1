# SPDX-License-Identifier: GPL-2.0
"""The base of the model's own suites: a guest without sep, stock perf and raw MSRs."""

import re
import unittest
from typing import Any, ClassVar

from .guest import Guest
from .host import program

PROGRAMS = ("spin", "rdpmc", "shapes")

ROUNDS = 10_000_000
INSTRUCTIONS = 4 * ROUNDS
SPIN = f"./spin {ROUNDS}"

USR, OS, INT, EN = 1 << 16, 1 << 17, 1 << 20, 1 << 22
WRAP = 1 << 48
LVT_MASKED = 1 << 16


class Case(unittest.TestCase):
    """The cases of a class share one guest, booted with the class's options."""

    options: ClassVar[dict[str, Any]] = {}
    guest: ClassVar[Guest]

    @classmethod
    def setUpClass(cls) -> None:
        guest = Guest(sep=False, add=[program(name) for name in PROGRAMS], **cls.options)
        cls.guest = cls.enterClassContext(guest)
        # perf would spend most of its time reading the kernel's symbols.
        cls.guest.run("modprobe msr; head /proc/kallsyms >few; mount --bind few /proc/kallsyms")

    def tearDown(self) -> None:
        self.guest.check_kernel()

    def sh(self, text: str) -> str:
        result = self.guest.run(text)
        self.assertEqual(result.status, 0, f"{text}\n{result.stdout}{result.stderr}")
        return result.stdout

    def assert_near(self, value: float, expected: float, share: float) -> None:
        self.assertAlmostEqual(value, expected, delta=expected * share)

    def perf_stat(self, events: str, command: str = SPIN) -> list[int | None]:
        """Each event's count, or None where perf has no such event."""
        rows = self.sh(f"perf stat -x, --log-fd 1 -e {events} {command}").splitlines()
        counts = [row.partition(",")[0] for row in rows]
        return [None if count == "<not supported>" else int(count) for count in counts]

    def perf_count(self, event: str, command: str = SPIN) -> int:
        (count,) = self.perf_stat(event, command)
        assert count is not None, f"perf cannot count {event}"
        return count

    def perf_record(self, event: str, period: int, command: str = SPIN) -> None:
        self.sh(f"perf record -o perf.data -qBN --no-bpf-event -e {event} -c {period} {command}")

    def perf_samples(self) -> list[str]:
        """The function of each sample in the last recording."""
        listing = self.sh("perf script -i perf.data -F ip,sym")
        return re.findall(r"^ *[0-9a-f]+ (.*)$", listing, re.MULTILINE)

    def overflows(self, event: str) -> int:
        return sum(cpu.overflows[event] for cpu in self.guest.pmu_stats())

    def pause_watchdog(self) -> None:
        self.sh("echo 0 >/proc/sys/kernel/nmi_watchdog")
        self.addCleanup(self.sh, "echo 1 >/proc/sys/kernel/nmi_watchdog")

    def rdmsr(self, msr: int, cpu: int = 0) -> int | None:
        """None if it faults."""
        result = self.guest.run(f"rdmsr -p {cpu} {msr:#x}")
        self.assertRegex(result.stderr, r"\A\Z|cannot read MSR")
        return None if result.status else int(result.stdout, 16)

    def wrmsr(self, msr: int, value: int, cpu: int = 0) -> bool:
        """False if it faults."""
        result = self.guest.run(f"wrmsr -p {cpu} {msr:#x} {value:#x}")
        self.assertRegex(result.stderr, r"\A\Z|cannot set MSR")
        return not result.status
