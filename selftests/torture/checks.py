# SPDX-License-Identifier: GPL-2.0
"""A guest on the checked kernel, and what must hold there after every trial."""

import contextlib
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

from lab.checked import NAME
from lib import ktap
from lib.case import Case, until

FULL = os.environ.get("SEP_TORTURE") == "full"
SEED = int(os.environ.get("SEP_TORTURE_SEED") or (random.randrange(10**9) if FULL else 1))

PROGRAMS = [ktap.BUILD / "selftests/torture" / name for name in ("torture", "torture32")]
CGROUP = "/sys/fs/cgroup/trial"
DEBUG = "/sys/kernel/debug"
MODULES_START = 0xFFFFFFFFA0000000
ENABLE = 1 << 22  # of an event select
STATUS_RESET, ALL_COUNTERS = 0x390, 0x7_0000_000F
SLACK = 16384  # bytes that the kernel keeps charged in advance, for a cgroup's small objects
HANG = 3000 if FULL else 600  # seconds

# Perf has no other way to leave a slow CPU some time, once the lab has turned its governor off.
SET_UP = """
    cd /proc/sys/kernel
    echo 25 >perf_cpu_time_max_percent
    echo 2500 >perf_event_max_sample_rate
    echo 0 >perf_cpu_time_max_percent
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
"""


def options(cpu: str, pmu: str = "") -> dict[str, Any]:
    append = "nmi_watchdog=1 rcupdate.rcu_expedited=1"
    return {"kernel": NAME, "cpu": cpu, "pmu": pmu, "smp": 2, "add": PROGRAMS, "append": append}


class Checked(Case):
    in_use: ClassVar[list[Any]]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        result = cls.guest.run(f"set -e; {SET_UP}{cls.set_up_faults()}")
        assert result.status == 0, result.stderr
        cls.in_use = cls.registers_in_use()

    @classmethod
    def set_up_faults(cls) -> str:
        """Limits fault injection to calls from modules, except for kmemleak's own records."""
        symbols = (cls.guest.kernel.tree / "System.map").read_text()
        kmemleak = re.search(r"^(\w+) t __create_object\n(\w+)", symbols, re.MULTILINE)
        assert kmemleak
        return f"""
            cd {DEBUG}
            for kind in failslab fail_page_alloc fail_usercopy; do
                echo 0 >$kind/verbose
                echo {MODULES_START:#x} >$kind/require-start
                echo 0x{kmemleak[1]} >$kind/reject-start
                echo 0x{kmemleak[2]} >$kind/reject-end
            done
            echo N >failslab/ignore-gfp-wait
            echo N >fail_page_alloc/ignore-gfp-wait
            echo N >fail_page_alloc/ignore-gfp-highmem
            echo 0 >fail_page_alloc/min-order
        """

    @classmethod
    def registers_in_use(cls) -> list[Any]:
        """The PMU's state, without the counts and the disabled selects that perf changes."""
        return [
            (
                sorted(v for name, v in cpu.items() if name.startswith("select") and v & ENABLE),
                [cpu.get(name) for name in ("fixed_ctrl", "global_ctrl", "global_status", "lvtpc")],
            )
            for cpu in cls.guest.pmu_registers()
        ]

    @classmethod
    def tearDownClass(cls) -> None:
        """Kmemleak suspects an object once it is 5 s old, and unchanged since the last scan."""
        scan = f"echo scan >{DEBUG}/kmemleak"
        script = f"rmmod sepdrv; {scan}; sleep 5; {scan}; modprobe sepdrv; cat {DEBUG}/kmemleak"
        result = cls.guest.run(f"set -e; {script}", HANG)
        assert result == (0, "", ""), f"{result.stdout[:8000]}{result.stderr}"

    def tearDown(self) -> None:
        self.guest.check_kernel()
        # Lockdep gives up at its first report, and also when one of its tables is full.
        self.sh("grep -q 'debug_locks: *1' /proc/lockdep_stats")
        self.sh("./torture budget 0 0")
        self.assertEqual(self.registers_in_use(), self.in_use)
        self.assert_watchdog_armed()

    def trial(self, name: str, count: int, program: str = "torture") -> Counter[str]:
        """Runs it in a cgroup, to which nothing may stay charged. Kmemleak does not see pages."""
        seed = random.Random(f"{SEED} {self.id()} {program}").randrange(10**9)
        command = f"./{program} {name} {seed} {count}"
        output = self.sh(
            f"mkdir -p {CGROUP}; echo max >{CGROUP}/memory.high; "
            f"echo $$ >{CGROUP}/cgroup.procs; exec {command}",
            timeout=HANG,
        ).stdout
        print(f"# {command}: {' '.join(output.split())}", flush=True)
        empty = f"echo 0 >{CGROUP}/memory.high; [ $(cat {CGROUP}/memory.current) -le {SLACK} ]"
        self.sh(f"{until(empty)}; rmdir {CGROUP}")
        return Counter({key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", output)})

    @contextlib.contextmanager
    def short_periods_in_perf(self) -> Iterator[None]:
        """Perf unmasks its interrupt only after restarting Intel's counters.

        The model drops the interrupt of an overflow between the two, which then stays in the
        global status. That is cleared here, but only on a CPU that did drop one.
        """
        before = self.guest.pmu_stats()
        yield
        for cpu, stats in enumerate(self.guest.pmu_stats()):
            if stats.dropped > before[cpu].dropped and self.options["cpu"] == "intel":
                self.sh(f"wrmsr -p {cpu} {STATUS_RESET} {ALL_COUNTERS}")

    def accounted_trial(self, name: str, count: int) -> Counter[str]:
        before = self.overflows("branches")
        totals = self.trial(name, count)
        self.assertEqual(totals["kept"] + totals["lost"], self.overflows("branches") - before)
        self.assertGreater(totals["kept"], 0)
        return totals
