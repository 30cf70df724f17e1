#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Threads that are asleep when a collection begins or resumes."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from lib import ktap
from tb7.crafted import SANITIZED
from waits.sleepers import PIPES, SLEEPERS, THREADING, Case, check_sleepers, tasks

NOBODY = 65534
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"


def switches(pid):
    lines = (line for task in tasks(pid) for line in (task / "status").read_text().splitlines())
    return [line for line in lines if "ctxt_switches" in line]


class Sleepers(Case):
    def sleepers(self, *words, program=SLEEPERS, **more):
        process = self.spawn(program, *words, **PIPES, **more)
        process.stdout.readline()
        self.settle(process.pid)
        return process

    def test_they_are_read_at_attach_and_at_resume_without_being_woken(self):
        process = self.sleepers("40")
        before = switches(process.pid)
        collector = self.collect("-target-pid", str(process.pid))
        self.control("-pause")
        self.control("-resume")
        self.wait_for_reading(collector)
        recording = self.stop()
        check_sleepers(self, recording)
        self.assertEqual(switches(process.pid), before)
        (row,) = recording.report("waits", "-thread", "listener")["rows"]
        self.assertEqual((row["threads"], row["waits"]), (41, 82))
        for kind, is_empty in ("waits", False), ("threading", False), ("hotspots", True):
            self.assertEqual("no samples" in self.sep("-report", kind, "r.tb7").stderr, is_empty)
        for kind in "folded", "perf", "pprof":
            self.sep("-export", kind, "r.tb7", "-reason", "lock", "-out", kind)
        self.assertRegex(
            (self.folder / "folded").read_text(), r"^\S*;run;locker;\S*futex\S* \d+\n$"
        )

    def test_a_wait_that_ends_keeps_the_stack_that_it_began_with(self):
        process = self.spawn("cat", **PIPES)
        self.settle(process.pid)
        self.collect("-target-pid", str(process.pid))
        process.stdin.write("line\n")
        process.stdin.flush()
        process.stdout.readline()
        self.settle(process.pid)
        (row,) = self.stop().report("waits", "-reason", "io,other")["rows"]
        self.assertEqual((row["reason"], row["waits"]), ("io", 2))
        self.assertIn("read", row["stack"])

    @ktap.thorough
    def test_the_flight_recorder_keeps_them(self):
        process = self.sleepers()
        self.collect("-target-pid", str(process.pid), "-ring-buffer", "0.5")
        time.sleep(2)
        check_sleepers(self, self.stop())

    @ktap.thorough
    def test_the_flight_recorder_keeps_no_more_of_a_stack_than_its_frames(self):
        process = self.sleepers("1000")
        collector = self.collect("-target-pid", str(process.pid), "-ring-buffer", "0.5")
        time.sleep(2)
        status = Path(f"/proc/{collector.pid}/status").read_text()
        check_sleepers(self, self.stop())
        # Whole copies would take 250 MiB.
        if not SANITIZED:
            self.assertLess(int(status.partition("RssAnon:")[2].split()[0]), 100 << 10)

    @ktap.thorough
    def test_a_whole_machine(self):
        process = self.sleepers()
        self.collect("-a")
        recording = self.stop()
        check_sleepers(self, recording, "-process", str(process.pid))
        (row,) = recording.report("waits", "-process", "kthreadd", "-reason", "idle")["rows"]
        self.assertEqual(row["decided_by"], "kthreadd")

    @ktap.thorough
    def test_32_bits(self):
        source = ktap.ROOT / "selftests/workloads/sleepers.c"
        build = ("gcc", "-m32", "-O1", "-D_GNU_SOURCE", source, "-o", "sleepers")
        subprocess.run(build, cwd=self.folder, check=True)
        self.collect("-target-pid", str(self.sleepers(program="./sleepers").pid))
        rows = {row["comm"]: row for row in self.stop().rows("waits")}
        for name, reason in ("locker", "lock"), ("sleeper", "sleep"), ("reader", "io"):
            self.assertEqual((rows[name]["reason"], rows[name]["function"]), (reason, name))

    @ktap.thorough
    def test_a_c_library_without_symbols(self):
        strip = ("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink")
        subprocess.run([*strip, LIBC, self.folder / "libc.so.6"], check=True)
        code = "import threading as t; t.Thread(target=t.Event().wait).start(); print(); input()"
        for argv in [SLEEPERS], ["/usr/bin/python3", "-uc", code]:
            more = {"program": argv[0], "env": {"LD_LIBRARY_PATH": str(self.folder)}}
            self.collect("-target-pid", str(self.sleepers(*argv[1:], **more).pid))
            recording = self.stop()
            rows = recording.rows("waits")
            self.assertIn("libc.so.6+0x", str([row["stack"] for row in rows]))
            self.assertEqual({row["guess"] for row in rows}, {False})
            self.assertIn("condition", {row["reason"] for row in rows})
            (self.folder / "r.tb7").unlink()

    @ktap.thorough
    def test_an_ordinary_user_reads_their_own(self):
        self.folder.chmod(0o777)
        for program in ktap.SEP, SLEEPERS:
            shutil.copy(program, self.folder)
        who = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        process = self.sleepers(program="./sleepers", **who)
        words = (*THREADING, "-target-pid", str(process.pid), "-d", "2")
        status = self.spawn("./sep", *words, env={"PATH": os.defpath}, **who).wait()
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.assertEqual(status, 5)
            return
        rows = self.recording().rows("waits")
        reasons = {row["comm"]: row["reason"] for row in rows}
        self.assertEqual((reasons["sleeper"], reasons["reader"]), ("sleep", "io"))
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        if not yama.exists() or not int(yama.read_text()):
            check_sleepers(self, self.recording())


ktap.main()
