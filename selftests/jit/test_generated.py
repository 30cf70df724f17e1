#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Perf maps and jitdumps, from a JIT whose thread is named after the code that it runs."""

import os
import pwd
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from jit import case
from lib import ktap, local

GENERATOR = ktap.WORKLOADS / "generator"
ARENA = 0x10000000
UNKNOWN = "[unknown]"


def child_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


class Case(case.Case):
    def generate(self, steps, *options):
        return self.record(*options, "--", GENERATOR, *steps.split())

    def answers(self, recording):
        """How often each name was given, by the right name. None may be wrong."""
        answers = {}
        for row in recording.rows("samples"):
            if int(row["address"], 16) >> 12 == ARENA >> 12:
                self.assertIn(row["function"], (row["comm"], UNKNOWN), row)
                answers.setdefault(row["comm"], Counter())[row["function"]] += 1
        return answers

    def assert_named(self, recording, named, unnamed="", share=1.0):
        answers = self.answers(recording)
        self.assertEqual(set(answers), {*named.split(), *unnamed.split()})
        for name in named.split():
            self.assertGreaterEqual(answers[name][name], share * answers[name].total(), answers)
        for name in unnamed.split():
            self.assertEqual(set(answers[name]), {UNKNOWN}, answers)

    def waiting(self, steps, *prefix, **more):
        """A generator at its first "wait", and the path of its map."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.spawn(*(prefix or [GENERATOR]), *steps.split(), **pipes, **more)
        path = Path(f"/tmp/perf-{int(process.stdout.readline())}.map")
        if not prefix:
            self.addCleanup(path.unlink, missing_ok=True)
        return process, path

    def attach(self, process, pid=0):
        """Follows it from its "wait" to its end."""
        (self.folder / "r.tb7").unlink(missing_ok=True)
        collector = self.start("-target-pid", str(pid or process.pid))
        process.stdin.close()
        self.assertEqual(collector.wait(), 0)
        return self.recording()


class Maps(Case):
    def test_after_exit(self):
        recording = self.generate("map load=one run=30 next load=two run=30 next secret=x run=30")
        self.assert_named(recording, "one two", "x")
        self.assertEqual({row["module"] for row in recording.samples_in("one")}, {"[jit]"})

    def test_memfd_and_file(self):
        for where, module in (("memfd", "memfd:code"), ("file", "code.bin")):
            recording = self.generate(f"{where} map load=one run=40")
            self.assert_named(recording, "one")
            self.assertEqual({row["module"] for row in recording.samples_in("one")}, {module})

    def test_a_reused_address(self):
        steps = "map load=one run=200 load=two run=200 load=one run=200"
        self.assert_named(self.generate(steps, "-jit"), "one two", share=0.3)

    def test_an_address_reused_faster_than_the_map_is_read(self):
        steps = " ".join(f"load=n{number} run=4" for number in range(40))
        self.assertGreater(len(self.answers(self.generate(f"map {steps}"))), 20)

    def test_a_map_written_at_exit(self):
        steps = "buffered map load=one run=60 load=two run=60 next load=three run=30"
        self.assert_named(self.generate(steps, "-jit"), "three", "one two")

    def test_fork(self):
        child = "run=30 map next load=child run=30 exit"
        steps = f"map load=parent run=30 fork {child} next load=later run=30"
        recording = self.generate(steps)
        self.assert_named(recording, "parent child later")
        self.assertEqual(len({row["pid"] for row in recording.samples_in("parent")}), 2)

    def test_what_a_parent_loads_after_the_fork_is_not_the_childs(self):
        child = "next secret=child run=30 exit"
        steps = f"map load=parent run=30 fork {child} next load=later run=30"
        self.assert_named(self.generate(steps), "parent later", "child")

    def test_exec_keeps_the_pid_and_not_the_code(self):
        recording = self.generate("map load=old run=40 exec secret=new run=30")
        self.assert_named(recording, "old", "new")
        answers = self.answers(self.generate("map load=old run=40 exec map load=new run=30"))
        self.assertEqual(set(answers), {"old", "new"})

    def test_a_pid_that_is_used_again(self):
        again = "echo 299 >/proc/sys/kernel/ns_last_pid"
        script = f'{again}; "$0" map load=old run=40; {again}; "$0" secret=new run=30'
        words = (*local.START, "-out", "r", "--", "sh", "-c", script, GENERATOR)
        self.addCleanup(Path("/tmp/perf-300.map").unlink, missing_ok=True)
        self.assertEqual(self.spawn(*case.CONTAINER, ktap.SEP, *words).wait(), 0)
        recording = self.recording()
        self.assert_named(recording, "old", "new")
        pids = {row["comm"]: row["pid"] for row in recording.rows("samples")}
        self.assertEqual((pids["old"], pids["new"]), (300, 300))

    def test_code_that_is_older_than_the_collection(self):
        process, _ = self.waiting("map load=one load=two wait run=80")
        self.assert_named(self.attach(process), "two", share=0.5)

    def test_a_container(self):
        argv = case.contained(GENERATOR, "map", "load=inside", "run=60", "wait")
        collector = self.start("--", *argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertEqual(collector.stdout.readline(), "1\n")
        self.wait_for(lambda: "inside" in self.recording().functions)
        collector.stdin.close()
        collector.wait()
        self.assert_named(self.recording(), "inside")

    def test_a_map_written_as_its_container_ends(self):
        argv = case.contained(GENERATOR, "buffered", "map", "load=inside", "wait", "run=40")
        process, _ = self.waiting("", *argv)
        self.assert_named(self.attach(process, child_of(process)), "inside")

    def test_a_killed_run_keeps_its_names(self):
        process, path = self.waiting("map load=kept wait run=60 wait")
        collector = self.start("-target-pid", str(process.pid))
        print(file=process.stdin, flush=True)
        self.wait_for(lambda: "kept" in self.recording().functions)
        collector.send_signal(signal.SIGKILL)
        collector.wait()
        path.unlink()
        self.assert_named(self.recording(), "kept")

    def test_a_ring_buffer(self):
        steps = "map load=one run=30 next load=two run=900"
        self.assertGreater(
            self.answers(self.generate(steps, "-ring-buffer", "0.4"))["two"]["two"], 20
        )
        self.assertNotIn(UNKNOWN, self.answers(self.recording())["two"])

    def test_another_users_program(self):
        self.folder.chmod(0o755)
        program = shutil.copy(GENERATOR, self.folder)
        recording = self.record("-run-as", "nobody", "--", program, "map", "load=one", "run=60")
        self.assert_named(recording, "one")


class BadMaps(Case):
    LINE = f"{ARENA:x} 6 planted\n"

    def beside(self, plant, steps="secret=truth run=30"):
        process, path = self.waiting(f"wait {steps}")
        plant(path)
        return self.attach(process)

    def assert_refused(self, plant, cause):
        recording = self.beside(plant)
        self.assert_named(recording, "", "truth")
        self.assertIn(cause, recording.notices["jit_file"])

    def test_a_map_that_another_program_writes_is_read(self):
        recording = self.beside(lambda path: path.write_text(f"0x{ARENA:X}\t0x6 truth"))
        self.assert_named(recording, "truth")

    def test_stale(self):
        def plant(path):
            path.write_text(self.LINE)
            earlier = path.stat().st_mtime - 600
            os.utime(path, (earlier, earlier))

        self.assert_named(self.beside(plant), "", "truth")
        self.assertIn("truth", self.answers(self.beside(plant, "append load=truth run=60")))

    def test_another_users(self):
        def plant(path):
            path.write_text(self.LINE)
            os.chown(path, pwd.getpwnam("nobody").pw_uid, -1)

        self.assert_refused(plant, "another user")

    def test_not_a_file(self):
        real = self.folder / "real"
        real.write_text(self.LINE)
        self.assert_refused(lambda path: path.symlink_to(real), "link")
        self.assert_refused(os.mkfifo, "no regular file")
        zero = os.stat("/dev/zero")
        self.assert_refused(lambda path: os.mknod(path, zero.st_mode, zero.st_rdev), "no regular")

    def test_endless(self):
        def plant(path):
            path.write_text(self.LINE)
            os.truncate(path, 1 << 40)

        self.assert_refused(plant, "limits")


class Dumps(Case):
    REUSE = " ".join(f"load=n{number} run=8" for number in range(12))

    def assert_all_named(self, recording):
        self.assertGreater(len(self.answers(recording)), 8)
        self.assert_named(recording, " ".join(self.answers(recording)))

    def test_a_reused_address_on_each_clock(self):
        self.assert_all_named(self.generate(f"dump {self.REUSE}"))
        self.assert_all_named(self.generate(f"tsc {self.REUSE}"))

    def test_a_container_with_a_clock_of_its_own(self):
        argv = ("unshare", "--time", "--monotonic", "9999", *case.CONTAINER[1:], GENERATOR)
        process, _ = self.waiting(f"dump wait {self.REUSE}", *argv)
        self.assert_all_named(self.attach(process, child_of(process)))

    def test_moves_and_lines(self):
        steps = "dump secret=early run=20 load=one run=20 move run=20 next load=two run=20"
        recording = self.generate(steps)
        self.assert_named(recording, "one two", "early")
        slots = {int(row["address"], 16) // 64 for row in recording.samples_in("one")}
        self.assertEqual(len(slots), 2)
        lines = {
            (row["function"], row["file"], row["line"])
            for row in recording.rows("lines")
            if row["function"] in ("one", "two")
        }
        self.assertEqual(lines, {("one", "script.gen", 101), ("two", "script.gen", 102)})

    def test_a_name_is_taken_back_when_a_late_record_contradicts_it(self):
        steps = (
            "dump load=one wait run=40 buffered wait load=two run=40 next load=three run=40 wait"
        )
        process, _ = self.waiting(steps)
        collector = self.start("-target-pid", str(process.pid))
        print("\n", file=process.stdin, flush=True)
        self.wait_for(
            lambda: any(row["comm"] == "three" for row in self.recording().rows("samples"))
        )
        process.stdin.close()
        collector.wait()
        self.assertEqual(set(self.answers(self.recording())["three"]), {"three"})

    def test_malformed(self):
        process, _ = self.waiting("dump load=one wait secret=two run=30")
        with open(self.folder / f"jit-{process.pid}.dump", "ab") as dump:
            dump.write(bytes(64))
        recording = self.attach(process)
        self.assert_named(recording, "", "two")
        self.assertIn("malformed", recording.notices["jit_file"])


if __name__ == "__main__":
    ktap.main()
