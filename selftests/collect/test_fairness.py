#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""driverless on this machine: ticks, brief threads, set-id programs, attaching, the deadline."""

import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from lib import ktap
from lib.local import SPLIT, START, Case

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
FORBIDDEN = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
# Ahead of its neighbours, whose slices would be in step with its tick
FIRST = ("chrt", "1")
UNSAMPLED = "[unsampled]"
TICKER, BRIEF, CROWD, QUEUED = (
    str(ktap.WORKLOADS / name) for name in ("ticker", "brief", "crowd", "queued")
)


def cpu_time_of(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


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


class Ticks(Fair):
    def assert_even(self, *words, tick, seconds=2.0):
        recording = self.collect(*words, "--", *FIRST, TICKER, str(tick), str(seconds))
        first, second = (recording.functions.get(f"{half}_half", 0) for half in ("first", "second"))
        self.assertAlmostEqual(100 * first / (first + second), 50, delta=5, msg=(words, tick))
        return recording

    def test_a_loop_in_step_with_the_clock(self):
        self.assert_even("-a", tick=1000)
        self.assert_even("-a", "-freq", "1000", tick=4000)
        self.assert_even("-freq", "1000", tick=1000)
        self.assert_even(tick=10000)

    @ktap.thorough
    def test_every_usual_rate_and_tick(self):
        for scope in [], ["-a"]:
            for rate, seconds in (100, 5), (250, 2), (1000, 1), (10000, 0.5):
                for tick in 1000, 4000, 10000:
                    self.assert_even(*scope, "-freq", str(rate), tick=tick, seconds=seconds)

    def test_the_mean_period_is_the_one_asked_for(self):
        for modifier, step in ("", 967_742), (":jitter=0", 1_000_000):
            clock = f"cpu-clock:sa=1000000{modifier}"
            self.sep(*START[:4], clock, "-out", "r", "--", SPLIT, "0.5s")
            recording = self.recording()
            (event,) = recording.summary["events"]
            self.assertEqual(event["period"], 1_000_000)
            # Ticks are skipped while a hypervisor has the CPU, so only the upper bound is tight.
            self.assertTrue(0.5 < recording.produced * 1e6 / event["count"] < 1.012, event)
            times = [row["time"] for row in recording.rows("samples")]
            gaps = sorted(later - time for time, later in zip(times, times[1:], strict=False))
            usual = [gap for gap in gaps if 0.0009 < gap < 0.0011]
            self.assertAlmostEqual(usual[len(usual) // 2] * 1e9, step, delta=8000)

    def test_a_task_that_wakes_each_millisecond(self):
        ticker = self.spawn(*FIRST, TICKER, "1000", "60", "sleep")
        self.wait_for(lambda: cpu_time_of(ticker.pid) > 0.01)
        collector = self.start("-a")
        before = cpu_time_of(ticker.pid)
        self.wait_for(lambda: cpu_time_of(ticker.pid) > before + 0.5)
        ticker.send_signal(signal.SIGSTOP)
        collector.terminate()
        collector.wait()
        rows = self.recording().rows("processes")
        samples = sum(row["samples"] for row in rows if row["pid"] == ticker.pid)
        self.assertAlmostEqual(samples / 1000 / (cpu_time_of(ticker.pid) - before), 1, delta=0.2)


class Brief(Fair):
    def test_root_samples_brief_threads(self):
        self.spawn(TICKER, "10000", "60", "sleep")
        recording = self.collect("--", "./brief", "1000", "500", "1500")
        functions = recording.functions
        share = 100 * functions["short_work"] / (functions["short_work"] + functions["long_work"])
        self.assertAlmostEqual(share, 25, delta=4)
        self.assertLess(functions.get(UNSAMPLED, 0), 60)
        self.assertNotIn("first_half", functions)
        count = recording.summary["events"][0]["count"] / 1e6
        self.assertTrue(2000 < count < 2700, count)
        self.assertAlmostEqual(recording.summary["samples"] / count, 0.97, delta=0.1)

    def test_root_samples_brief_processes(self):
        script = "for i in $(seq 200); do ./brief 0 0 1; done; ./split 0.3s"
        recording = self.collect("-freq", "250", "--", "sh", "-c", script)
        self.assertAlmostEqual(recording.functions["long_work"], 48, delta=26)

    def test_threads_get_their_own_counters_back(self):
        """Until then, a neighbour would fill the buffer of a stopped collector."""
        script = "./brief 200 500 0; touch over; read go; ./brief 0 0 300; touch done; read go"
        words = ("-freq", "5000", "-buffer-size", "16K", "--", "sh", "-c", script)
        collector = self.start(*words, stdin=subprocess.PIPE)
        self.wait_for((self.folder / "over").exists)
        time.sleep(2)
        collector.send_signal(signal.SIGSTOP)
        for cpu in os.sched_getaffinity(0):
            subprocess.run(["taskset", "-c", str(cpu), BRIEF, "0", "0", "100"], check=True)
        os.write(collector.stdin.fileno(), b"\n")
        self.wait_for((self.folder / "done").exists)
        collector.send_signal(signal.SIGCONT)
        collector.communicate("\n")
        recording = self.recording()
        self.assertGreater(recording.functions["long_work"], 100)
        self.assertAlmostEqual(
            recording.produced / recording.summary["events"][0]["count"] * 2e5, 0.97, delta=0.1
        )

    def test_a_user_is_shown_what_could_not_be_sampled(self):
        if recording := self.collect("--", "./brief", "1000", "500", "1500", **AS_NOBODY):
            functions = recording.functions
            brief = functions[UNSAMPLED] + functions.get("short_work", 0)
            self.assertAlmostEqual(100 * brief / recording.summary["samples"], 28, delta=7)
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
        self.assertAlmostEqual(recording.summary["samples"], 400, delta=60)
        self.assertGreater(recording.functions["long_work"], 250)
        self.assertEqual([row["comm"] for row in recording.rows("processes")], ["helper"])

    def test_root_samples_a_descendant_and_its_children(self):
        script = "./shell -c './brief 0 0 200; :'; ./helper 4 50000 200; :"
        samples, unsampled = self.by_thread(self.collect("--", "sh", "-c", script))
        self.assertAlmostEqual(samples["brief"] - unsampled["brief"], 200, delta=50)
        self.assertAlmostEqual(samples["helper"] - unsampled["helper"], 400, delta=80)

    def test_a_user_is_shown_its_time(self):
        script = "./brief 0 0 200; ./helper 0 0 800; :"
        for program, plain in (["sh", "-c", script], 200), (["./helper", "0", "0", "800"], 0):
            if recording := self.collect("--", *program, **AS_NOBODY):
                samples, unsampled = self.by_thread(recording)
                self.assertAlmostEqual(unsampled["helper"], 800, delta=120, msg=unsampled)
                self.assertAlmostEqual(samples["brief"], plain, delta=60)

    def test_events_of_programs_that_have_ended_are_closed(self):
        script = "for i in $(seq 40); do ./helper 0 0 10; done; touch over; sleep 60"
        collector = self.start("--", "sh", "-c", script, start_new_session=True)
        self.addCleanup(os.killpg, collector.pid, signal.SIGKILL)
        self.wait_for((self.folder / "over").exists)
        most = 30 + 10 * os.sysconf("SC_NPROCESSORS_CONF")
        self.wait_for(lambda: len(os.listdir(f"/proc/{collector.pid}/fd")) < most)


class Attach(Fair):
    def crowd(self, *words, frequency):
        """As a user, for whom no CPU's counter makes up for a thread's."""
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
        self.assertAlmostEqual(recording.summary["samples"], 220, delta=80)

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
    def stop_past_it(self, with_children):
        """The target rests until the deadline has passed, and then works."""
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
        self.assertNotIn("overran", self.stop_past_it(with_children=False))

    def test_counters_that_ran_on_are_not_read(self):
        self.assertIn("overran", self.stop_past_it(with_children=True))


if __name__ == "__main__":
    ktap.main()
