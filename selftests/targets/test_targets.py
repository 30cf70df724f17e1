#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Attaching to processes and cgroups: driverless on this machine, and with the driver."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from lab.guest import Result
from lib import ktap
from lib.case import Case, until
from lib.ktap import SEP, WORKLOADS

ADDED = [WORKLOADS / "fragile", WORKLOADS / "unframed32"]
UNIQUE = f"t{os.getpid()}"
# A stop of any kind is a voluntary switch, and a signal that is blocked stays pending.
WATCHED = "VmPeak|VmSize|VmLck|VmPin|Threads|TracerPid|SigPnd|ShdPnd|SigIgn|SigCgt|voluntary_ctxt"


class Targets:
    """The cases, for both places."""

    def own(self, command):
        pid = int(self.sh(f"{command} >>out.log 2>&1 & echo $!").stdout)
        self.addCleanup(self.end, pid, self.birth(pid))
        return pid

    def birth(self, pid):
        return self.sh(f"cut -d' ' -f22 /proc/{pid}/stat; true").stdout

    def end(self, pid, birth):
        if birth and self.birth(pid) == birth:
            self.sh(f"kill -KILL {pid}; " + until(f"! grep -qs '^State:.[^Z]' /proc/{pid}/status"))

    def wait_for_name(self, pid, name):
        self.sh(until(f"grep -qx {name} /proc/{pid}/comm || [ ! -e /proc/{pid} ]"))

    def wait_for_work(self, pid, ticks=25):
        used = f"$(awk '{{ print $14 + $15 }}' /proc/{pid}/stat)"
        self.sh(f"goal=$(({used} + {ticks})); " + until(f"[ {used} -ge $goal ]"))

    def state(self, pid):
        files = f"cat /proc/{pid}/maps; ls /proc/{pid}/fd /proc/{pid}/task"
        return self.sh(f"grep -E '^({WATCHED})' /proc/{pid}/status && {files}").stdout

    def attach(self, arguments):
        pid = self.start(f"{self.engine} -g {arguments}")
        self.addCleanup(self.end, pid, self.birth(pid))
        return pid

    def detach(self, collector):
        self.sh(f"kill -TERM {collector}")
        return self.result()

    def result(self):
        status, stderr = self.finish()
        self.assertEqual(status, 0, stderr)
        recording = self.recording()
        self.assertTrue(recording.summary["complete"])
        return recording

    def watch_unharmed(self, pid):
        self.wait_for_work(pid, 5)
        before = self.state(pid)
        collector = self.attach(f"-target-pid {pid}")
        self.wait_for_work(pid)
        self.assertEqual(self.state(pid), before)
        recording = self.detach(collector)
        self.assertEqual(self.state(pid), before)
        self.assertEqual({row["pid"] for row in recording.rows("threads")}, {pid})
        return recording

    def test_process_at_its_limit_of_address_space(self):
        pid = self.own("./fragile full")
        self.wait_for_name(pid, "ready")
        self.assertRegex(self.state(pid), r"VmSize:\s+65536 kB")
        stacks = self.watch_unharmed(pid).stacks_of("spin")
        self.assertEqual({(stack[1], stack[-1]) for stack in stacks}, {("main", "_start")})

        # The same check does see a stop, and a signal that would be ignored.
        before = self.state(pid)
        self.sh(f"kill -STOP {pid}; " + until(f"grep -q '^State:.T' /proc/{pid}/status"))
        self.sh(f"kill -CONT {pid}; kill -URG {pid}")
        changed = set(self.state(pid).splitlines()) - set(before.splitlines())
        names = {line.partition(":")[0] for line in changed}
        self.assertEqual(names, {"ShdPnd", "voluntary_ctxt_switches"})

    def test_process_with_its_own_profiler(self):
        pid = self.own("./fragile profiled")
        self.wait_for_name(pid, "ready")
        callers = {stack[1] for stack in self.watch_unharmed(pid).stacks_of("spin")}
        self.assertEqual(callers, {"main", "tick"})

    def test_32_bit_process(self):
        pid = self.own("./fragile exec ./unframed32 0")
        self.wait_for_name(pid, "unframed32")
        self.assertIn(
            ["leaf32", "middle", "begin", "_start"], self.watch_unharmed(pid).stacks_of("leaf32")
        )

    def test_process_that_churns_through_threads(self):
        pid = self.own(f"./fragile churn {self.threads}")
        self.wait_for_name(pid, "ready")
        before = re.sub("voluntary.*", "", self.state(pid))
        collector = self.attach(f"-target-pid {pid}")
        self.sh(f"kill -USR1 {pid}")
        self.wait_for_name(pid, "done")
        recording = self.detach(collector)
        self.assertEqual(re.sub("voluntary.*", "", self.state(pid)), before)
        stopped, signalled = map(int, self.guest.read("out.log").split()[-2:])
        self.assertEqual(signalled, 0)
        self.assertLess(stopped, self.threads / 10)

        samples = recording.samples_in("spin")
        self.assertGreater(len({row["tid"] for row in samples}), self.threads / 100)
        owners = {(row["pid"], row["comm"], row["cut"]) for row in samples}
        self.assertEqual(owners, {(pid, "churning", False)})
        self.assertEqual(recording.summary["lost"], 0)

    def test_name_must_be_of_one_process(self):
        self.sh(f"cp split {UNIQUE}")
        pids = [self.own(f"./{UNIQUE} 600s") for _ in range(2)]
        for pid in pids:
            self.wait_for_name(pid, UNIQUE)
        refusal = self.sh(f"sep -start {self.engine} -out r -target-process {UNIQUE}", 2).stderr
        for expected in (*pids, "-target-pid"):
            self.assertRegex(refusal, rf"{expected}\b")
        self.sh("[ ! -e r.tb7 ]")

        # One that has ended and is not yet waited for is no match.
        self.end(pids[0], self.birth(pids[0]))
        collector = self.attach(f"-target-process {UNIQUE}")
        self.wait_for_work(pids[1], 10)
        self.assertEqual({row["pid"] for row in self.detach(collector).rows("threads")}, {pids[1]})

    def test_zombie_is_no_target(self):
        self.sh(f"cp split z{UNIQUE}")
        self.own(f"sh -c './z{UNIQUE} 1 & echo $! >zombie.log; exec sleep 600'")
        self.sh(until("[ -s zombie.log ] && grep -q '^State:.Z' /proc/$(cat zombie.log)/status"))
        for target in (f"-target-process z{UNIQUE}", "-target-pid $(cat zombie.log)"):
            self.sh(f"sep -start {self.engine} -out r {target}", 2)
            self.sh("[ ! -e r.tb7 ]")

    def family(self, prefix=""):
        """A shell that waits for the file go.log, and then runs threads and a child."""
        script = f"{prefix}touch waiting.log; {until('[ -e go.log ]')}; ./chain family 2; true"
        pid = self.own(f"sh -c '{script}'")
        self.sh(until("[ -e waiting.log ]"))
        return pid

    def assert_is_family(self, recording):
        names = sorted(
            comm for comm, _ in {(row["comm"], row["tid"]) for row in recording.samples_in("leaf")}
        )
        self.assertEqual(names, ["child", "worker", "worker"])

    def test_ends_with_its_target_and_follows_its_family(self):
        self.own("./split 600s")
        self.attach(f"-target-pid {self.family()}")
        self.sh("touch go.log")
        recording = self.result()
        self.assertEqual(recording.summary["end_cause"], "target")
        self.assert_is_family(recording)
        self.assertNotIn("seventy", recording.functions)

    def test_children_that_run_already(self):
        pid = self.own("sh -c 'timeout 100 ./split 600s & echo $! >child.log; wait'")
        self.sh(until("[ -s child.log ]"))
        child = int(self.guest.read("child.log"))
        self.addCleanup(self.sh, f"kill {child}; true")
        parent_is = f"grep -ls '^PPid:.{child}$' /proc/[0-9]*/status"
        self.wait_for_name(child, "'split\\|timeout'")
        found = self.sh(f"grep -qx split /proc/{child}/comm || {{ {until(parent_is)}; }}").stdout
        worker = int(found.split("/")[2]) if found else child
        collector = self.attach(f"-target-pid {pid}")
        self.wait_for_work(worker, 10)
        self.assertEqual(
            {row["pid"] for row in self.detach(collector).samples_in("seventy")}, {worker}
        )

    def test_ends_when_its_target_is_killed(self):
        pid = self.own("./split 600s")
        self.attach(f"-target-pid {pid}")
        self.wait_for_work(pid, 10)
        self.sh(f"kill -KILL {pid}")
        recording = self.result()
        self.assertEqual(recording.summary["end_cause"], "target")
        self.assertIn("seventy", recording.functions)

    def test_cgroup(self):
        root = self.sh("awk '$3 == \"cgroup2\" { print $2; exit }' /proc/mounts").stdout.strip()
        group = f"{root}/sep-{UNIQUE}"
        self.sh(f"mkdir -p {group}/inner")
        self.addCleanup(self.sh, until(f"rmdir {group}/inner {group}"))
        outsider, newcomer = self.own("./split 600s"), self.own("./split 600s")
        family = self.family(f"echo $$ >{group}/inner/cgroup.procs; ")

        collector = self.attach(f"-cgroup {group}")
        self.sh(f"touch go.log; echo {newcomer} >{group}/cgroup.procs")
        self.wait_for_work(newcomer, 10)
        self.sh(until(f"! grep -qs '^State:.[^Z]' /proc/{family}/status"))
        recording = self.detach(collector)
        self.assert_is_family(recording)
        self.assertEqual({row["pid"] for row in recording.samples_in("seventy")}, {newcomer})
        self.assertNotIn(outsider, {row["pid"] for row in recording.rows("threads")})
        self.sh(f"sep -start {self.engine} -out s -cgroup {group}/absent", 2)


class Folder:
    """Stands where a guest does, for this machine."""

    def __init__(self, path):
        self.path = Path(path)
        for program in (*ADDED, WORKLOADS / "split", WORKLOADS / "chain"):
            shutil.copy(program, path)

    def run(self, text, timeout):
        done = subprocess.run(
            ["sh", "-c", text],
            cwd=self.path,
            env=os.environ | {"PATH": f"{SEP.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def read(self, name):
        return (self.path / name).read_bytes()


class Driverless(Targets, Case):
    engine = "-engine driverless -ec cpu-clock"
    threads = 10000

    @classmethod
    def setUpClass(cls):
        pass

    def setUp(self):
        self.guest = Folder(self.enterContext(tempfile.TemporaryDirectory()))

    def tearDown(self):
        """A guest's kills by name, which is not for this machine."""


class Driver(Targets, Case):
    options = {"add": ADDED}
    engine = "-engine direct -ec cycles:sa=500009"
    threads = 300


ktap.main()
