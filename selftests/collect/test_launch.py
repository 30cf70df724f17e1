#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A launched program runs as it would without sep."""

import os
import resource
import signal
import subprocess

from lib import ktap
from lib.local import SPLIT, START, Case
from lib.reports import check_split

RUN = (*START, "-out", "r")


class Launch(Case):
    def test_streams_are_the_programs(self):
        done = self.sep(*RUN, "-quiet", "--", "sh", "-c", "cat; echo err >&2", input="in\n")
        self.assertEqual((done.stdout, done.stderr), ("in\n", "err\n"))
        done = self.sep(*RUN, "--", SPLIT, "2000")
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, "(?s)r.tb7.*Function.*seventy")

    def test_it_inherits_everything_and_nothing_of_ours(self):
        def prepare():
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, 400))
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        how = {"preexec_fn": prepare, "env": {"PATH": os.environ["PATH"], "ODD": "a b\n"}}
        for probe in (
            ["env"],
            ["cat", "/proc/self/limits"],
            ["grep", "-E", "^Sig(Blk|Ign)|^Umask", "/proc/self/status"],
            ["ls", "/proc/self/fd"],
        ):
            alone = subprocess.run(probe, capture_output=True, text=True, check=True, **how)
            self.assertEqual(self.sep(*RUN, "--", *probe, **how).stdout, alone.stdout)

    def test_args_are_split_and_not_expanded(self):
        done = self.sep(*RUN, "-args", "'[%s]' \"a b\" $HOME * ''", "-app", "printf")
        self.assertEqual(done.stdout, "[a b][$HOME][*][]")

    def test_failure_is_status_6_and_recorded(self):
        for script, said, recorded in (
            ("exit 7", "status 7", {"status": 7, "signal": None}),
            ("kill -9 $$", "signal 9", {"status": None, "signal": 9}),
        ):
            self.assertIn(said, self.sep(*RUN, "--", "sh", "-c", script, status=6).stderr)
            summary = self.recording().summary
            self.assertEqual((summary["program"], summary["complete"]), (recorded, True))

    def test_sep_finishes_the_file_and_waits(self):
        process = self.spawn(ktap.SEP, *RUN, "-d", "0.2", "--", "cat", stdin=subprocess.PIPE)
        self.assertTrue(any("waiting for 'cat'" in line for line in process.stderr))
        self.assertEqual(self.recording().summary["end_cause"], "duration")
        self.assertIsNone(process.poll())
        process.stdin.close()
        self.assertEqual(process.wait(60), 0)
        self.assertEqual(self.recording().summary["program"]["status"], 0)

    def test_closed_streams_do_not_become_the_file(self):
        command = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", ktap.SEP, *RUN, "--", SPLIT, "3000"]
        subprocess.run(command, cwd=self.folder, check=True)
        self.assertIn("seventy", self.recording().functions)

    def test_empty_result_says_why(self):
        said = self.sep(
            "-start", "-ec", "cpu-clock:sa=9000000000:jitter=0", "-out", "r", "--", "true"
        )
        self.assertEqual(self.recording().summary["samples"], 0)
        self.assertIn(self.recording().notices["empty"], said.stderr)


class Attach(Case):
    def test_ends_with_its_target(self):
        program = self.folder / f"only-{os.getpid()}"
        program.symlink_to(SPLIT)
        target = self.spawn(program, "100s")
        self.spawn(SPLIT, "100s")
        collector = self.start("-target-process", program.name)
        self.wait_for(lambda: self.recording().summary["samples"] > 200)
        target.kill()
        self.assertEqual(collector.wait(60), 0)
        recording = self.recording()
        self.assertEqual(recording.summary["end_cause"], "target")
        self.assertEqual([row["pid"] for row in recording.rows("processes")], [target.pid])
        check_split(self, recording)

    def busy(self):
        return {row["pid"] for row in self.recording().rows("processes") if row["samples"] > 20}

    def test_unrelated_matches_are_listed_with_the_line_that_takes_them(self):
        program = self.folder / f"twin-{os.getpid()}"
        program.symlink_to(SPLIT)
        twins = [self.spawn(program, "100s") for _ in range(2)]
        said = self.sep(*RUN, "-target-process", program.name, status=2).stderr
        for twin in twins:
            self.assertIn(f"pid {twin.pid} ", said)
        self.start(*said.rpartition("sep -start ")[2].split())
        self.wait_for(lambda: self.busy() == {twin.pid for twin in twins})

    def test_a_name_takes_its_tree_and_not_the_shell_that_runs_sep(self):
        name = f"tree-{os.getpid()}"
        (self.folder / name).symlink_to("/bin/bash")
        script = f'for i in 1 2; do exec -a "{name}: worker" {SPLIT} 100s & echo $!; done; wait'
        master = self.spawn(f"./{name}", "-c", script, stdout=subprocess.PIPE, process_group=0)
        self.addCleanup(os.killpg, master.pid, signal.SIGKILL)
        workers = {int(master.stdout.readline()) for _ in range(2)}
        words = (ktap.SEP, *RUN, "-target-process", name)
        shell = self.spawn(f"./{name}", "-c", '"$@"; exit $?', "bash", *words)
        self.wait_for_control(self.folder / "r.tb7")
        self.wait_for(lambda: self.busy() == workers)
        self.assertEqual(self.recording().summary["target_pid"], master.pid)
        os.killpg(master.pid, signal.SIGTERM)
        self.assertEqual(shell.wait(60), 0)

    def test_several_pids_however_they_are_written(self):
        parent = self.spawn("sh", "-c", f"{SPLIT} 100s & echo $!; wait", stdout=subprocess.PIPE)
        child = int(parent.stdout.readline())
        self.addCleanup(lambda: child and os.kill(child, signal.SIGKILL))
        other = self.spawn(SPLIT, "100s")
        self.spawn(SPLIT, "100s")
        collector = self.start(
            *("-target-pid", f"{other.pid}, {child}\n{other.pid}\n", str(parent.pid)),
            f"-target-pid={child}",
        )
        self.wait_for(lambda: self.busy() == {child, other.pid})
        for ended in (other, parent):
            ended.kill()
            ended.wait()
        self.sep("-mark", "one is left", "-out", "r")
        os.kill(child, signal.SIGKILL)
        child = 0
        self.assertEqual(collector.wait(60), 0)
        summary = self.recording().summary
        self.assertEqual((summary["end_cause"], summary["target_pid"]), ("target", other.pid))
        self.assertEqual(len(summary["marks"]), 1)
        (event,) = summary["events"]
        self.assertLess(summary["samples"] * event["period"], 1.2 * event["count"])

    def test_bad_lists_of_pids(self):
        for pids, named in (("1,x", "'x'"), (" ,", "' ,'"), ("", "''"), ("1 4194303", "'4194303'")):
            self.assertIn(named, self.sep(*RUN, "-target-pid", pids, status=2).stderr)


class Descendants(Case):
    def daemon(self, seconds):
        """A program that forks twice and starts a session, as daemons do."""
        inner = f"echo $$ >pid.new; mv pid.new pid; exec {SPLIT} {seconds}s"
        script = f"(setsid sh -c '{inner}' >/dev/null 2>&1 &); until [ -e pid ]; do sleep .01; done"
        return "--", "sh", "-c", script

    def daemons_pid(self):
        pid = int((self.folder / "pid").read_text())
        (self.folder / "pid").unlink()
        self.addCleanup(os.kill, pid, signal.SIGKILL)
        return pid

    def test_they_are_listed_with_a_command_to_attach(self):
        for command in ("-start", "-count"):
            said = self.sep(command, *RUN[1:], *self.daemon(100)).stderr
            pid = self.daemons_pid()
            self.assertRegex(said, rf"pid {pid} \(.*\n.*: sep -start -target-pid {pid}\n")
            self.assertEqual(self.recording().summary["end_cause"], "target")

    def test_a_duration_covers_them(self):
        self.sep(*RUN, "-d", "2", *self.daemon(100))
        pid, recording = self.daemons_pid(), self.recording()
        self.assertEqual(recording.summary["end_cause"], "duration")
        last = recording.samples_in("seventy")[-1]
        self.assertEqual(last["pid"], pid)
        self.assertGreater(last["time"], 1.5)
        said = self.sep(*RUN, "-d", "100", *self.daemon(0.3)).stderr
        self.assertEqual(self.recording().summary["end_cause"], "target")
        self.assertNotIn("-target-pid", said)

    def test_an_inherited_child_is_none_of_them(self):
        script = 'sleep 100 >/dev/null 2>&1 & echo $! >pid; exec "$@" -d 100 -- true'
        process = self.spawn("sh", "-c", script, "sh", ktap.SEP, *RUN)
        self.assertNotIn("descendant", process.communicate(timeout=60)[1])
        self.daemons_pid()


ktap.main()
