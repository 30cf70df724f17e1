# SPDX-License-Identifier: GPL-2.0
"""Attaching to processes and cgroups. stacks/test_guest.py runs these with the driver."""

import os
import re
import signal
from typing import ClassVar

from lib.case import Case, until
from lib.reports import Recording

UNIQUE = f"t{os.getpid()}"
# A stop of any kind is a voluntary switch, and a signal that is blocked stays pending.
WATCHED = "VmPeak|VmSize|VmLck|VmPin|Threads|TracerPid|SigPnd|ShdPnd|SigIgn|SigCgt|voluntary_ctxt"


def gone(pid: int) -> str:
    return until(f"! grep -qs '^State:.[^Z]' /proc/{pid}/status")


def without_own_timer(masks: re.Match[str]) -> str:
    """A program that handles SIGPROF has its own pending now and then. It exits on another's."""
    pending, caught = int(masks[1], 16), int(masks[2], 16)
    return f"{pending & ~(caught & 1 << signal.SIGPROF - 1):016x}"


class Targets(Case):
    engine: ClassVar[str]
    threads: ClassVar[int]
    split: ClassVar[str]  # long enough that seventy() is sure to be sampled

    def start_time(self, pid: int) -> str:
        return self.sh(f"cut -d' ' -f22 /proc/{pid}/stat; true").stdout

    def end(self, pid: int, start_time: str) -> None:
        if start_time and self.start_time(pid) == start_time:
            self.sh(f"kill -KILL {pid}; {gone(pid)}")

    def kill_later(self, pid: int) -> int:
        """Kills it when the test ends, unless its pid has been reused."""
        self.addCleanup(self.end, pid, self.start_time(pid))
        return pid

    def own(self, command: str) -> int:
        return self.kill_later(int(self.sh(f"{command} >>out.log 2>&1 & echo $!").stdout))

    def wait_for_name(self, pid: int, name: str) -> None:
        self.sh(until(f"grep -qx {name} /proc/{pid}/comm || [ ! -e /proc/{pid} ]"))

    def wait_for_work(self, pid: int, ticks: int = 10) -> None:
        read = f"read -r line </proc/{pid}/stat; set -- $line"
        used = "$((${14} + ${15}))"
        self.sh(f"{read}; goal=$(({used} + {ticks})); " + until(f"{read}; [ {used} -ge $goal ]"))

    def state(self, *pids: int) -> str:
        def files(name: str) -> str:
            return " ".join(f"/proc/{pid}/{name}" for pid in pids)

        status = f"grep -hE '^({WATCHED})' {files('status')}"
        text = self.sh(f"{status} && cat {files('maps')} && echo {files('fd/*')}").stdout
        return re.sub(r"(?<=ShdPnd:\t)(\w+)(?=\n.*\nSigCgt:\t(\w+))", without_own_timer, text)

    def attach(self, arguments: str) -> int:
        return self.kill_later(self.start(f"{self.engine} -g {arguments}"))

    def result(self, cause: str) -> Recording:
        status, stderr = self.finish()
        self.assertEqual(status, 0, stderr)
        recording = self.recording()
        self.assertTrue(recording.summary["complete"])
        self.assertEqual(recording.summary["end_cause"], cause)
        return recording

    def detach(self, collector: int) -> Recording:
        self.sh(f"kill -TERM {collector}")
        return self.result("signal")

    def waiting(self, before: str, after: str) -> int:
        """A shell that goes on when go() is called."""
        self.sh("rm -f waits.log; [ -p go.log ] || mkfifo go.log")
        pid = self.own(f"sh -c '{before}; exec 3<>go.log; echo >waits.log; read go <&3; {after}'")
        self.sh(until("[ -e waits.log ]"))
        return pid

    def go(self, *pids: int) -> None:
        self.sh("echo >go.log; " * len(pids) + "; ".join(map(gone, pids)))

    def assert_has_tasks(self, recording: Recording) -> None:
        threads = {(row["comm"], row["tid"]) for row in recording.samples_in("leaf")}
        self.assertEqual(sorted(name for name, _ in threads), ["child", "worker", "worker"])

    def test_fragile_processes_are_left_as_they_are(self) -> None:
        modes = {"full": "ready", "profiled": "ready", "exec ./unframed32 0": "unframed32"}
        script = "".join(f"./fragile {mode} & echo $! >>pids.log; " for mode in modes)
        parent = self.own(f"sh -c '{script} echo >all.log; wait'")
        listing = self.sh(until("[ -e all.log ]") + "; cat pids.log").stdout
        pids = [self.kill_later(int(pid)) for pid in listing.split()]
        for pid, name in zip(pids, modes.values(), strict=True):
            self.wait_for_name(pid, name)
        self.wait_for_work(pids[2], 3)
        before = self.state(*pids)
        self.assertRegex(self.state(pids[0]), r"VmSize:\s+65536 kB")

        collector = self.attach(f"-target-pid {parent}")
        self.wait_for_work(pids[1], 15)
        self.assertEqual(self.state(*pids), before)
        self.sh(f"kill -TERM {collector}; " + until("[ -s r.status.log ]"))
        self.assertEqual(self.state(*pids), before)

        # The same check does see a stop, and a signal that would be ignored.
        self.sh(f"kill -STOP {pids[0]}; " + until(f"grep -q '^State:.T' /proc/{pids[0]}/status"))
        self.sh(f"kill -URG {pids[0]}")
        lines = zip(before.splitlines(), self.state(*pids).splitlines(), strict=True)
        changed = {old.partition(":")[0] for old, new in lines if old != new}
        self.assertEqual(changed, {"ShdPnd", "voluntary_ctxt_switches"})
        self.sh(f"kill -KILL {' '.join(listing.split())}")

        calls = {
            (pids.index(row["pid"]), row["stack"][1]["function"], row["cut"])
            for row in self.result("signal").rows("samples")
            if row["function"] in ("spin", "leaf32")
        }
        # A handler's own stack is cut in a copy, which comes before the walker has its rules.
        on_its_own_stack = {(1, "tick", True), (1, "tick", False)}
        whole = {(0, "main", False), (1, "main", False), (2, "middle", False)}
        self.assertEqual(calls - on_its_own_stack, whole)
        self.assertTrue(calls & on_its_own_stack)

    def test_process_that_churns_through_threads_and_is_killed(self) -> None:
        pid = self.own(f"./fragile churn {self.threads}")
        self.wait_for_name(pid, "ready")
        before = re.sub("voluntary.*", "", self.state(pid))
        self.attach(f"-target-pid {pid}")
        self.sh(f"kill -USR1 {pid}")
        self.wait_for_name(pid, "done")
        self.assertEqual(re.sub("voluntary.*", "", self.state(pid)), before)
        stopped, signalled = map(int, self.guest.read("out.log").split()[-2:])
        self.assertEqual(signalled, 0)
        self.assertLess(stopped, self.threads / 10)

        self.sh(f"kill -KILL {pid}")
        recording = self.result("target")
        samples = recording.samples_in("spin")
        self.assertGreater(len({row["tid"] for row in samples}), self.threads / 200)
        owners = {(row["pid"], row["comm"], row["cut"]) for row in samples}
        self.assertEqual(owners, {(pid, "churning", False)})

    def test_several_targets(self) -> None:
        first, second, outsider = (self.waiting(":", f"exec {self.split}") for _ in range(3))
        self.attach(f"-target-pid {first},{second}")
        self.go(first, second, outsider)
        sampled = {row["pid"] for row in self.result("target").samples_in("seventy")}
        self.assertEqual(sampled, {first, second})

    def test_daemon_is_followed_for_the_duration(self) -> None:
        self.sh(f"sep -start {self.engine} -out r -d 100 -- sh -c '(setsid {self.split} &)'")
        recording = self.recording()
        self.assertEqual(recording.summary["end_cause"], "target")
        self.assertIn("seventy", recording.functions)

    def test_cgroup(self) -> None:
        root = self.sh("awk '$3 == \"cgroup2\" { print $2; exit }' /proc/mounts").stdout.strip()
        group = f"{root}/sep-{UNIQUE}"
        self.sh(f"mkdir -p {group}/inner")
        self.addCleanup(self.sh, f"rmdir {group}/inner; " + until(f"rmdir {group}"))
        parent = self.waiting(f"echo $$ >{group}/inner/cgroup.procs", "./chain tasks 2; true")
        newcomer = self.waiting(":", f"echo $$ >{group}/cgroup.procs; exec {self.split}")
        outsider = self.waiting(":", f"exec {self.split}")

        self.attach(f"-cgroup {group}")
        self.go(parent, newcomer, outsider)
        recording = self.result("target")
        self.assert_has_tasks(recording)
        self.assertEqual({row["pid"] for row in recording.samples_in("seventy")}, {newcomer})
        self.assertNotIn(outsider, {row["pid"] for row in recording.rows("threads")})
        self.sh(f"sep -start {self.engine} -out s -cgroup {group}/absent", 2)
