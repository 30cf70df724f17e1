#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""driverless on this machine: brief threads, set-id programs, attaching, the deadline."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from lib import ktap
from lib.chance import Binomial, Periodic, poisson
from lib.local import SPLIT, START, Case, cpu_time_of

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
FORBIDDEN = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
UNSAMPLED = "[unsampled]"
SWITCH = re.compile(r"sampling with (\S+) counters")
TICKER, BRIEF, CROWD, QUEUED = (
    str(ktap.WORKLOADS / name) for name in ("ticker", "brief", "crowd", "queued")
)


def preempted(milliseconds):
    """The samples of a program that loses its CPU as often as every 2 ms."""
    return Periodic(milliseconds, edges=milliseconds)


class Fair(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        for program in ktap.SEP, SPLIT, BRIEF, CROWD, QUEUED:
            shutil.copy(program, self.folder)

    def collect(self, *words, **who):
        """Returns None if this user may not sample here."""
        (self.folder / "r.tb7").unlink(missing_ok=True)
        self.done = subprocess.run(
            ["./sep", *(START[:3] if "-atype" in words else START), "-out", "r", *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
            **who,
        )
        refused = bool(who) and FORBIDDEN
        self.assertEqual(self.done.returncode, 5 if refused else 0, self.done.stderr)
        return None if refused else self.recording()

    def by_thread(self, recording):
        """Samples by the name of the thread: all, and those that are [unsampled]."""
        rows = recording.rows("samples")
        return (
            Counter(row["comm"] for row in rows),
            Counter(row["comm"] for row in rows if row["function"] == UNSAMPLED),
        )


class Brief(Fair):
    def test_root_samples_brief_threads(self):
        self.spawn(TICKER, "10000", "60", "sleep")
        recording = self.collect("--", "./brief", "2500", "500", "3750")
        functions = recording.functions
        short, total = functions["short_work"], functions["short_work"] + functions["long_work"]
        # Each thread gets one sample or none. Reading the clock takes some of both functions' time.
        self.assert_share(short, total, 25, delta=4, bias=1.2, edges=2700)
        self.assert_fewer(functions.get(UNSAMPLED, 0), 60, poisson(20))
        self.assertNotIn("first_half", functions)
        count = recording.summary["events"][0]["count"] / 1e6
        self.assertTrue(5000 < count < 6750, count)
        self.assertAlmostEqual(recording.summary["samples"] / count, 0.97, delta=0.1)

    def test_root_samples_brief_processes(self):
        script = "for i in $(seq 400); do ./brief 0 0 1; done; ./split 0.3s"
        recording = self.collect("-freq", "250", "--", "sh", "-c", script)
        self.assert_count(recording.functions["long_work"], Binomial(400, 0.24), delta=52, bias=10)

    def test_threads_get_their_own_counters_back(self):
        """With the CPUs' counters, other tasks would fill the ring of a stopped collector."""
        script = "./brief 200 500 0; touch over; read go; ./brief 0 0 300; touch done; read go"
        words = ("-verbose", "-freq", "5000", "-buffer-size", "16K", "--", "sh", "-c", script)
        log = self.folder / "log"
        with log.open("w") as stderr:
            collector = self.start(*words, stdin=subprocess.PIPE, stderr=stderr)
        self.wait_for((self.folder / "over").exists)
        self.wait_for(lambda: SWITCH.findall(log.read_text())[-1:] == ["per-thread"])
        collector.send_signal(signal.SIGSTOP)
        for cpu in os.sched_getaffinity(0):
            subprocess.run(["taskset", "-c", str(cpu), BRIEF, "0", "0", "100"], check=True)
        os.write(collector.stdin.fileno(), b"\n")
        self.wait_for((self.folder / "done").exists)
        collector.send_signal(signal.SIGCONT)
        collector.communicate("\n")
        recording = self.recording()
        self.assertGreater(recording.functions["long_work"], 100, log.read_text())
        self.assertAlmostEqual(
            recording.produced / recording.summary["events"][0]["count"] * 2e5, 0.97, delta=0.1
        )

    def test_a_user_is_shown_what_could_not_be_sampled(self):
        if recording := self.collect("--", "./brief", "1000", "500", "1500", **AS_NOBODY):
            functions = recording.functions
            brief = functions[UNSAMPLED] + functions.get("short_work", 0)
            self.assert_share(brief, recording.summary["samples"], 28, delta=7, bias=2)
            self.assertEqual(set(self.by_thread(recording)[1]), {"brief"})

    def test_long_threads_leave_nothing_unsampled(self):
        in_kernel = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=100000"]
        for who in {}, AS_NOBODY:
            for program in ["./brief", "4", "150000", "100"], in_kernel:
                if recording := self.collect("--", *program, **who):
                    self.assertNotIn(UNSAMPLED, recording.functions, (who, program))


class SetId(Fair):
    def setUp(self):
        super().setUp()
        for name, program in ("helper", BRIEF), ("shell", "/bin/dash"):
            shutil.copy(program, self.folder / name)
            os.chown(self.folder / name, 0, 12345)
            (self.folder / name).chmod(0o2755)

    def test_root_samples_the_launched_program(self):
        recording = self.collect("--", "./helper", "0", "0", "400")
        self.assert_count(recording.summary["samples"], preempted(400), delta=60, bias=5)
        self.assert_more(recording.functions["long_work"], 250, Binomial(400, 0.75))
        self.assertEqual([row["comm"] for row in recording.rows("processes")], ["helper"])

    def test_root_samples_a_descendant_and_its_children(self):
        script = "./shell -c './brief 0 0 200; :'; ./helper 4 50000 200; :"
        samples, unsampled = self.by_thread(self.collect("--", "sh", "-c", script))
        sampled = samples - unsampled
        self.assert_count(sampled["brief"], preempted(200), delta=50, bias=5)
        self.assert_count(sampled["helper"], preempted(400), delta=80, bias=10)

    def test_a_user_is_shown_its_time(self):
        script = "./brief 0 0 200; ./helper 0 0 800; :"
        for program, plain in (["sh", "-c", script], 200), (["./helper", "0", "0", "800"], 0):
            if recording := self.collect("--", *program, **AS_NOBODY):
                samples, unsampled = self.by_thread(recording)
                self.assertAlmostEqual(unsampled["helper"], 800, delta=120, msg=unsampled)
                # A user gets no samples of the kernel, where the program reads its clock.
                self.assert_count(samples["brief"], preempted(plain), delta=60, bias=25)

    def test_a_long_program_keeps_its_name_for_a_user(self):
        if recording := self.collect("--", "sh", "-c", "./helper 0 0 2500; :", **AS_NOBODY):
            _, unsampled = self.by_thread(recording)
            self.assertGreater(unsampled["helper"], 0)
            self.assertNotIn("[unknown]", unsampled)

    def test_events_of_programs_that_have_ended_are_closed(self):
        script = "for i in $(seq 40); do ./helper 0 0 10; done; touch over; sleep 60"
        collector = self.start("--", "sh", "-c", script, start_new_session=True)
        self.addCleanup(os.killpg, collector.pid, signal.SIGKILL)
        self.wait_for((self.folder / "over").exists)
        most = 10 * os.sysconf("SC_NPROCESSORS_CONF")
        argv = ["find", f"/proc/{collector.pid}/fd", "-lname", "*perf_event*"]

        def open_events():
            return len(subprocess.run(argv, capture_output=True, check=False).stdout.split())

        self.wait_for(lambda: 0 < open_events() < most)


class Attach(Fair):
    def crowd(self, *words, frequency):
        """As an ordinary user, who has only per-thread counters and no per-CPU ones."""
        who = {} if FORBIDDEN else AS_NOBODY
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        crowd = self.spawn("./crowd", *words, **pipes, **who)
        if words[1] == "0":
            self.wait_for(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) > int(words[0]))
        more = ("-freq", str(frequency), "-out", "r", "-target-pid", str(crowd.pid))
        collector = self.spawn("./sep", *START, *more, **who)
        self.wait_for_control(self.folder / "r.tb7")
        count = int(crowd.communicate()[0])
        self.assertEqual(collector.wait(), 0)
        return self.recording(), count

    def test_each_thread_made_meanwhile_is_counted_once(self):
        recording, count = self.crowd("600", "1", "1000", frequency=10000)
        threads = Counter(row["tid"] for row in recording.samples_in("member"))
        self.assertEqual(len(threads), count)
        self.assertLess(max(threads.values()), 18)

    def test_old_threads_that_each_do_little_are_not_left_out(self):
        recording, _ = self.crowd("300", "0", "600", frequency=1000)
        self.assert_count(recording.summary["samples"], Periodic(220, 300), delta=80, bias=30)

    def test_several_targets(self):
        pids = [self.spawn(SPLIT, "60s").pid for _ in range(3)]
        chosen = pids[0], pids[2]
        collector = self.start("-target-pid", f"{pids[0]},{pids[2]}")
        before = {pid: cpu_time_of(pid) for pid in pids}
        self.wait_for(lambda: all(cpu_time_of(pid) > before[pid] + 0.05 for pid in pids))
        collector.terminate()
        collector.wait()
        self.assertEqual({row["pid"] for row in self.recording().rows("processes")}, set(chosen))


class RunQueue(Fair):
    def queued(self, **who):
        recording = self.collect("-atype", "threading", "--", "./queued", "100", **who)
        threads = recording.report("threading")["threads"] if recording else []
        return [row["run_queue"] for row in threads if row["comm"] == "queued"]

    def test_it_agrees_with_the_scheduler(self):
        (reported,) = self.queued()
        measured = float(self.done.stdout)
        self.assertGreater(measured, 0.02)
        self.assertAlmostEqual(reported, measured, delta=0.1 * measured + 0.03)

    def test_a_user_is_told_that_it_is_unknown(self):
        self.assertEqual(self.queued(**AS_NOBODY), [] if FORBIDDEN else [None])


class Deadline(Fair):
    def stop_past_deadline(self, with_children):
        """The target sleeps until the deadline has passed, and then works."""
        script = "read go; ./split 0.3s; touch over; exec sleep 60"
        target = self.spawn("sh", "-c", script, stdin=subprocess.PIPE)
        words = ("-d", "1", "-freq", "10000", "-buffer-size", "16K", "-target-pid", str(target.pid))
        collector = self.start(*words)
        children = Path(f"/proc/{collector.pid}/task/{collector.pid}/children").read_text().split()
        for pid in [collector.pid, *map(int, children if with_children else [])]:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(1.5)
        os.write(target.stdin.fileno(), b"\n")
        self.wait_for((self.folder / "over").exists)
        collector.send_signal(signal.SIGCONT)
        self.assertEqual(collector.wait(), 0)
        recording = self.recording()
        self.assertEqual(recording.summary["lost"], 0)
        self.assertLess(recording.summary["samples"], 200)
        self.assertLess(recording.summary["events"][0]["count"], 20e6)
        return recording.notices

    def test_the_counters_of_a_stopped_collector_stop(self):
        self.assertNotIn("overran", self.stop_past_deadline(with_children=False))

    def test_counters_that_ran_on_are_not_read(self):
        self.assertIn("overran", self.stop_past_deadline(with_children=True))


if __name__ == "__main__":
    ktap.main()
