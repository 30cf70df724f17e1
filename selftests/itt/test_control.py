#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A program that pauses, resumes and detaches, and how it finds and leaves the collector."""

import re
import shutil
import signal
import socket
import struct
from pathlib import Path

from itt import ittapi
from itt.case import START, Case, counts, tasks, work
from lab.host import call
from lib import ktap
from lib.local import SPLIT

LIBRARY = ktap.BUILD / "lib/sep/libsep-itt.so"
ATTACH = 14


def collected(recording):
    return recording.summary["duration"] - recording.summary["paused"]


class Pauses(Case):
    def test_edges_are_exact_to_the_sample(self):
        recording = self.collect("-start-paused", "windows", "300")
        count, least, most = map(int, self.printed)
        self.assertEqual(list(work(recording)), ["wanted"])
        self.assertEqual(len(recording.summary["pauses"]), count + 1)
        # Each window's ends are rounded to microseconds.
        self.assertLessEqual(least / 1e9 - count / 1e6, collected(recording))
        self.assertLessEqual(collected(recording), most / 1e9 + count / 1e6)
        self.assertEqual(recording.notices, {})
        self.assertLess(len(self.sep("-report", "summary").stdout.splitlines()), 60)

    def test_counts_and_rates_leave_out_the_pauses(self):
        recording = self.collect("-start-paused -g", "phases", "40")
        (event,) = recording.summary["events"]
        self.assertEqual(list(work(recording)), ["wanted"])
        self.assertEqual(len(recording.summary["pauses"]), 2)
        self.assertEqual(event["count"], event["samples"] * 250_000)
        self.assertGreaterEqual(recording.summary["paused"], 0.24)
        self.assertGreaterEqual(collected(recording), 0.08)
        said = self.sep("-report", "diff", "r", "r").stdout
        seconds = float(re.search(r"Before: .* in ([\d.]+) s", said)[1])
        self.assertAlmostEqual(seconds, collected(recording), delta=0.006)

    def test_a_pause_is_not_idle_time(self):
        words = ("-start", "-engine", "driverless", "-atype", "threading", "-out", "r", "-sp")
        self.sep(*words, "--", str(ittapi.annotated()), "windows", "50")
        recording = self.recording()
        report = recording.report("threading")
        (run,) = report["run"]
        slack = len(recording.summary["pauses"]) / 1e6
        self.assertAlmostEqual(run["lifetime"], collected(recording), delta=slack)
        # It never blocks, so it is either on a CPU or waiting for one.
        self.assertAlmostEqual(run["on_cpu"] + run["run_queue"], run["lifetime"], delta=1e-5)
        self.assertAlmostEqual(run["busy_cpus"], run["on_cpu"] / collected(recording), delta=0.011)
        self.assertAlmostEqual(sum(row["percent"] for row in report["concurrency"]), 100, delta=5)
        (row,) = recording.report("timeline", "-interval", "1000", "-event", "run")["rows"]
        self.assertAlmostEqual(row["busy"], run["busy_cpus"], delta=0.011)

    def test_a_wait_that_begins_in_a_pause_keeps_its_stack(self):
        words = ("-start", "-engine", "driverless", "-atype", "threading", "-out", "r", "-sp")
        tid = self.sep(*words, "--", str(ittapi.annotated()), "blocked").stdout.split()[0]
        recording = self.recording()
        (wait,) = recording.report("waits", "-thread", tid)["rows"]
        self.assertEqual((wait["reason"], wait["function"]), ("lock", "wait_for_lock"))
        self.assertAlmostEqual(wait["seconds"], collected(recording), delta=1e-5)
        (run,) = recording.report("threading", "-thread", tid)["run"]
        self.assertEqual(run["lifetime"], run["lock"])

    def test_losses_in_a_pause_do_not_count(self):
        process = self.launch("-sp -buffer-size 16K", "overflow")
        process.send_signal(signal.SIGSTOP)
        self.go_on(process)
        self.expect(process, "step")
        process.send_signal(signal.SIGCONT)
        self.assertEqual(self.finish(process).summary["lost"], 0)

    def test_counters_are_stopped_for_a_count(self):
        words = ("-count", "-engine", "driverless", "-ec", "cpu-clock", "-out", "r", "-sp")
        self.sep(*words, "--", str(ittapi.annotated()), "phases", "40")
        (event,) = self.recording().report("counts")["events"]
        self.assertGreaterEqual(event["count"], 78e6)
        self.assertLessEqual(event["count"] / 1e9, collected(self.recording()) + 0.001)
        self.assertGreaterEqual(self.recording().summary["paused"], 0.24)

    def test_a_task_is_not_timed_through_a_pause(self):
        recording = self.collect("-itt", "across_a_pause")
        self.assertEqual(counts(recording), {"around": (1, 0)})
        self.assertGreaterEqual(recording.summary["paused"], 0.1)
        self.assertGreaterEqual(tasks(recording)["around"]["elapsed"], 0.02)
        self.assertLessEqual(tasks(recording)["around"]["elapsed"], collected(recording))

    def test_the_program_and_the_commands_share_one_switch(self):
        process = self.launch("-itt", "stepped")
        self.sep("-resume", "-out", "r")
        self.go_on(process)
        self.expect(process, "step")
        self.sep("-pause", "-out", "r")
        self.assertEqual(set(work(self.finish(process))), {"in_first", "in_second"})

    def test_detach_ends_the_collection_and_not_the_program(self):
        words = ("-itt", "--", ittapi.annotated(), "detach")
        process = self.spawn(ktap.SEP, *START, *words, stdin=-1, stdout=-1)
        self.expect(process, "step")
        self.assertTrue(any("wrote" in line for line in process.stderr))
        recording = self.finish(process)
        self.assertEqual(recording.summary["end_cause"], "detach")
        self.assertEqual(list(work(recording)), ["wanted"])
        self.assertEqual(counts(recording), {"cut": (1, 1)})
        self.assertEqual(recording.summary["pauses"], [])
        self.assertIn("until the program detached", self.sep("-report", "summary").stdout)


class Loading(Case):
    def test_only_on_request(self):
        for options, wanted in (((), ""), (("-itt",), LIBRARY), (("-start-paused",), LIBRARY)):
            done = self.sep(*START, *options, "--", "sh", "-c", 'printf %s "$INTEL_LIBITTNOTIFY64"')
            self.assertEqual(done.stdout, str(wanted))
        self.assertEqual(set(work(self.collect("", "across_a_pause"))), {"wanted"})
        self.assertEqual(self.recording().summary["pauses"], [])

    def test_a_program_without_calls_stays_paused_and_keeps_exact_counts(self):
        self.sep(*START, "-start-paused", "--", SPLIT, "30")
        self.assertEqual(self.recording().summary["samples"], 0)
        self.assertEqual(self.recording().report("counts")["events"][0]["count"], 0)

    def test_it_needs_a_program(self):
        said = self.sep(*START, "-itt", "-d", "0.1", status=2).stderr
        self.assertIn("-itt needs a program to launch", said)
        self.assertIn("saw no ITT call", self.sep(*START, "-itt", "--", "true").stderr)

    def test_a_program_without_room(self):
        limited = ("prlimit", "--as=50000000", str(ittapi.annotated()), "one_task")
        self.sep(*START, "-itt", "--", *limited)
        self.assertIn("could not map", self.recording().notices["itt_ignored"])

    def test_the_library_needs_only_libc_and_exports_one_symbol(self):
        dynamic = call("readelf", "-dW", LIBRARY) + call("nm", "-D", "--defined-only", LIBRARY)
        needed = set(re.findall(r"NEEDED.*\[(\w+)", dynamic))
        self.assertEqual(needed - {"ld", "libpthread", "libdl"}, {"libc"})
        self.assertEqual(re.findall(r" T (\w+)", dynamic), ["__itt_api_init"])

    def install(self):
        self.folder.chmod(0o755)
        for path in (ktap.SEP, LIBRARY):
            copy = self.folder / path.relative_to(ktap.BUILD)
            copy.parent.mkdir(parents=True)
            shutil.copy(path, copy)
        shutil.copy(ittapi.annotated(), self.folder)

    def run_installed(self, *words):
        process = self.spawn("bin/sep", *START, *words)
        said = process.communicate(timeout=120)[1]
        return process.returncode, said

    def test_other_users(self):
        self.install()
        setpriv = ("--", "setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups")
        for words in (("-run-as", "nobody", "--"), setpriv):
            self.assertEqual(self.run_installed("-itt", *words, "./annotated", "one_task")[0], 0)
            self.assertEqual(counts(self.recording()), {"one": (1, 0)})

    def test_a_library_that_cannot_be_loaded(self):
        self.install()
        (self.folder / "lib").chmod(0o700)
        status, said = self.run_installed("-itt", "-run-as", "nobody", "--", "true")
        self.assertEqual(status, 5)
        self.assertIn("where the program's user can read it", said)
        shutil.rmtree(self.folder / "lib")
        self.assertEqual(self.run_installed("-itt", "--", "true")[0], 1)
        status, said = self.run_installed("-start-paused", "--", "true")
        self.assertEqual(status, 0)
        self.assertIn("'make install' puts it there", said)

    def test_other_namespaces(self):
        program = (str(ittapi.annotated()), "phases", "20")
        self.sep(*START, "-sp", "--", "unshare", "--time", "--monotonic", "5000", "-f", *program)
        self.assertEqual(list(work(self.recording())), ["wanted"])
        self.sep(*START, "-itt", "--", "unshare", "-pf", program[0], "across_a_pause")
        self.assertEqual(len(self.recording().summary["pauses"]), 1)
        self.assertIn("another pid namespace", self.recording().notices["itt_lost"])

    def test_a_request_needs_the_key(self):
        script = 'echo "$SEP_ITT"; read -r _'
        process = self.start("-itt", "--", "sh", "-c", script, stdin=-1, stdout=-1)
        keys = process.stdout.readline().encode()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
            client.bind("")
            client.connect(b"\0sep-itt/" + keys[:24])
            client.send(keys[:24] + struct.pack("II", 1, ATTACH))
            client.send(keys[24:48] + struct.pack("II", 99, ATTACH))
            self.assertEqual(socket.recv_fds(client, 99, 1)[:2], (keys[48:72], []))
        self.go_on(process)
        self.assertIn("another version", self.finish(process).notices["itt_ignored"])


class Trouble(Case):
    def program_of(self, process):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return next(pid for pid in children if "annotated" in Path(f"/proc/{pid}/comm").read_text())

    def test_nothing_is_lost_when_the_rings_fill_up(self):
        process = self.launch("-itt", "flood", "400000")
        threads = Path(f"/proc/{self.program_of(process)}/task")
        process.send_signal(signal.SIGSTOP)
        self.go_on(process)

        def naps():
            return any("nanosleep" in path.read_text() for path in threads.glob("*/wchan"))

        self.wait_for(naps)
        process.send_signal(signal.SIGCONT)
        recording = self.finish(process)
        self.assertEqual(counts(recording), {"ready": (1, 0), "fast": (1_200_000, 0)})
        self.assertEqual((len(recording.summary["pauses"]), work(recording)), (1, {}))
        self.assertEqual({code for code in recording.notices if "itt" in code}, {"itt_waited"})
        self.assertLess(len(recording.data), 200_000)

    def test_the_program_outlives_the_collector(self):
        for ends in (lambda _: self.sep("-stop", "-out", "r"), lambda process: process.kill()):
            (self.folder / "r.tb7").unlink(missing_ok=True)
            process = self.launch("-itt", "flood", "400000")
            ends(process)
            self.go_on(process)
            self.expect(process, "done")
            process.communicate(timeout=120)

    def test_the_program_writes_over_the_shared_memory(self):
        recording = self.collect("-itt", "vandal")
        self.assertEqual(self.printed, ["refused"])
        self.assertTrue(recording.summary["complete"])
        self.assertIn("wrote over the memory", str(recording.summary["notices"]))


if __name__ == "__main__":
    ktap.main()
