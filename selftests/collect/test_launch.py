#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A launched program runs as it would without sep."""

import os
import resource
import signal
import subprocess

from lib import ktap
from lib.local import SPLIT, START, Case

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
        command = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", ktap.SEP, *RUN, "--", SPLIT, "500"]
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
        self.assertEqual(next(iter(recording.functions)), "seventy")

    def test_several_of_one_name_are_listed(self):
        program = self.folder / f"twin-{os.getpid()}"
        program.symlink_to(SPLIT)
        twins = [self.spawn(program, "100s") for _ in range(2)]
        said = self.sep(*RUN, "-target-process", program.name, status=2).stderr
        for twin in twins:
            self.assertIn(f"pid {twin.pid} ", said)


ktap.main()
