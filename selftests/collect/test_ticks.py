#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""driverless on this machine: programs that run in step with the clock."""

import signal

from lib import ktap
from lib.chance import Binomial, Periodic
from lib.local import START, Case, cpu_time_of

# A real-time priority, since other tasks' time slices would be in step with the tick
REAL_TIME = ("chrt", "1")
TICKER, BRIEF = (str(ktap.WORKLOADS / name) for name in ("ticker", "brief"))


class Ticks(Case):
    def assert_even(self, *words, tick, seconds=4.0):
        """The clock visits as few as 31 points of a tick, so 16 of them can be in one half. What
        is left to chance is only which samples are dropped, or fall outside both functions."""
        self.sep(*START, "-out", "r", *words, "--", *REAL_TIME, TICKER, str(tick), str(seconds))
        recording = self.recording()
        first, second = (recording.functions.get(f"{half}_half", 0) for half in ("first", "second"))
        total = first + second
        self.assert_share(first, total, 50, delta=5, bias=1.7, edges=total, msg=(words, tick))
        return recording

    def test_a_loop_in_step_with_the_clock(self):
        self.assert_even("-a", tick=1000)
        self.assert_even("-a", "-freq", "1000", tick=4000)
        self.assert_even("-freq", "1000", tick=1000)
        self.assert_even(tick=10000)

    @ktap.thorough
    def test_every_usual_rate_and_tick(self):
        for scope in [], ["-a"]:
            for rate, seconds in (100, 32), (250, 13), (1000, 4), (10000, 0.5):
                for tick in 1000, 4000, 10000:
                    self.assert_even(*scope, "-freq", str(rate), tick=tick, seconds=seconds)

    def test_the_mean_period_is_the_one_asked_for(self):
        for modifier, step in ("", 967_742), (":jitter=0", 1_000_000):
            clock = f"cpu-clock:sa=1000000{modifier}"
            self.sep(*START[:4], clock, "-out", "r", "--", BRIEF, "0", "0", "500")
            recording = self.recording()
            (event,) = recording.summary["events"]
            self.assertEqual(event["period"], 1_000_000)
            # Ticks are skipped while a hypervisor has the CPU, so only the upper bound is tight.
            periods = event["count"] / 1e6
            self.assertGreater(recording.produced, 0.5 * periods, event)
            self.assert_fewer(recording.produced, 1.012 * periods, Periodic(periods, 4), event)
            times = [row["time"] for row in recording.rows("samples")]
            gaps = sorted(later - time for time, later in zip(times, times[1:], strict=False))
            usual = [gap for gap in gaps if 0.0009 < gap < 0.0011]
            self.assertAlmostEqual(usual[len(usual) // 2] * 1e9, step, delta=8000)

    def test_a_task_that_wakes_each_millisecond(self):
        ticker = self.spawn(*REAL_TIME, TICKER, "1000", "60", "sleep")
        self.wait_for(lambda: cpu_time_of(ticker.pid) > 0.01)
        collector = self.start("-a")
        before = cpu_time_of(ticker.pid)
        self.wait_for(lambda: cpu_time_of(ticker.pid) > before + 0.5)
        ticker.send_signal(signal.SIGSTOP)
        collector.terminate()
        collector.wait()
        rows = self.recording().rows("processes")
        samples = sum(row["samples"] for row in rows if row["pid"] == ticker.pid)
        expected = 1000 * (cpu_time_of(ticker.pid) - before)
        on_cpu = Binomial(round(expected / 0.4), 0.4)
        self.assert_count(samples, on_cpu, delta=0.2 * expected, bias=0.03 * expected)


if __name__ == "__main__":
    ktap.main()
