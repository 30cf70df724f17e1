#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The library that suites use, and what a guest has in it."""

import random
import tempfile
import unittest
from pathlib import Path

from lab import case, kmsg
from lab.guest import Guest, LabError
from lab.host import program
from lib import ktap


class Running(case.Case):
    options = {"smp": 4}

    def test_streams_and_status(self) -> None:
        result = self.guest.run(r"printf 'a\377'; echo b >/dev/stderr; exit 7")
        self.assertEqual(result, (7, "a\udcff", "b\n"))
        self.assertEqual(self.guest.run("kill -TERM $$").status, 143)

    def test_files(self) -> None:
        data = random.Random(1).randbytes(3 << 20)
        self.guest.write("a b", data, 0o640)
        self.assertEqual(self.guest.read("/work/a b"), data)
        self.assertEqual(self.sh("stat -c %a 'a b'"), "640\n")
        with self.assertRaisesRegex(LabError, "absent"):
            self.guest.read("absent")

    def test_background_processes_live_on(self) -> None:
        self.sh("mkfifo go done; (read _ <go; echo unheard; echo alive >done) &")
        self.assertEqual(self.sh("echo >go; cat done"), "alive\n")

    def test_outlives_a_command_that_hangs(self) -> None:
        with self.assertRaisesRegex(LabError, "hang"):
            self.guest.run("sleep 987; :", timeout=1)
        self.assertNotIn("sleep 987", self.sh("ps"))

    def test_kernel_log(self) -> None:
        self.guest.kernel_log()
        self.sh(r"echo '<7>back\slash' >/dev/kmsg")
        self.assertIn("back\\slash\n", self.guest.kernel_log())
        self.assertNotIn("slash", self.guest.kernel_log())

    def test_injected_nmi(self) -> None:
        inject = "until dmesg | grep -q 'unknown reason'; do sleep 0.1; done; dmesg -c"
        self.guest.monitor("nmi")
        self.sh(inject)
        with self.assertRaisesRegex(LabError, "unknown reason"):
            self.guest.check_kernel(allow="something else")
        self.guest.monitor("nmi")
        self.sh(inject)
        self.guest.check_kernel(allow="unknown reason")

    def test_kernel_patches_code_that_is_running(self) -> None:
        self.sh(
            """
            for cpu in 1 2 3; do yes | cat >/dev/null & readers="$readers $!"; done
            for round in $(seq 40); do
                echo 1 >/proc/sys/kernel/sched_schedstats
                echo 0 >/proc/sys/kernel/sched_schedstats
            done
            kill $readers"""
        )

    def test_cmpxchg16b_changes_only_the_zero_flag(self) -> None:
        self.guest.write("flags", program("flags").read_bytes(), 0o755)
        carry, parity, zero, sign, always = 0x1, 0x4, 0x40, 0x80, 0x202
        self.assertEqual(int(self.sh("./flags"), 16), carry | parity | zero | sign | always)

    def test_users(self) -> None:
        for user, groups in (("alice", "alice sep\n"), ("bob", "bob\n")):
            become = f"setpriv --reuid {user} --regid {user} --init-groups"
            self.assertEqual(self.sh(f"{become} sh -c 'touch {user} /tmp/{user}; id -Gn'"), groups)

    def test_tools_are_the_real_ones(self) -> None:
        for tool in ("setpriv", "unshare", "prlimit", "taskset"):
            self.assertIn("util-linux", self.sh(f"{tool} --version"))
        self.assertIn("kmod version", self.sh("modprobe --version"))

    def test_system(self) -> None:
        self.assertEqual(self.sh("nproc; cat /proc/sys/kernel/nmi_watchdog"), "4\n1\n")
        self.assertEqual(self.sh("cat /sys/bus/clocksource/devices/*/current_*"), "tsc\n")
        self.assertIn("pids", self.sh("cat /sys/fs/cgroup/cgroup.controllers"))
        self.assertIn("UP", self.sh("ip link show lo"))


class OwnRoot(unittest.TestCase):
    def test_tree_and_crash(self) -> None:
        with tempfile.TemporaryDirectory() as tree:
            Path(tree, "bin").mkdir()
            Path(tree, "bin/hello").write_text("#!/bin/sh\necho hello\n")
            Path(tree, "bin/hello").chmod(0o755)
            Path(tree, "bin/hi").symlink_to("hello")
            with Guest(root=tree, smp=1, modules=["dummy"]) as guest:
                result = guest.run("/usr/bin/hi; modprobe dummy && command -v sep perf")
                self.assertEqual((result.stdout, result.stderr), ("hello\n", ""))
                with self.assertRaisesRegex(LabError, "(?s)the guest died.*Kernel panic"):
                    guest.run("echo c >/proc/sysrq-trigger")


class Trouble(unittest.TestCase):
    def test_is_told_from_noise(self) -> None:
        for line in (
            "WARNING: CPU: 0 PID: 1 at kernel/smp.c:1 f+0x1/0x2",
            "BUG: sleeping function called from invalid context at mm/slab.h:1",
            "[ BUG: Invalid wait context ]",
            "watchdog: BUG: soft lockup - CPU#0 stuck for 26s! [sh:1]",
            "unchecked MSR access error: WRMSR to 0x38f",
            "rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:",
            "INFO: task sh:1 blocked for more than 120 seconds.",
        ):
            self.assertIn(line, kmsg.trouble(["quiet", line], None) or "")
        noise = [
            "RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable",
            "INFO: NMI handler (perf_event_nmi_handler) took too long to run: 1.2 msecs",
            "traps: a[1] general protection fault ip:1 sp:2 error:0",
        ]
        self.assertIsNone(kmsg.trouble(noise, None))
        dying = ["WARNING: at core.c:1 sched_cpu_dying+0x7/0x21", "\tpid: 21, name: migration/1"]
        self.assertIsNone(kmsg.trouble(dying, None))
        self.assertIsNotNone(kmsg.trouble([*dying, "\tpid: 60, name: sep"], None))


if __name__ == "__main__":
    ktap.main()
