#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The analyses, collected for real: driverless on this machine, and with the driver in a guest."""

import json
from operator import itemgetter

from lib import case, ktap, local
from lib.reports import check_split
from waits.sleepers import SLEEPERS, check_sleepers

WAITER = ktap.WORKLOADS / "waiter"


def check_waiter(test, printed, report):
    """PRINTED is the workload's own measurement; REPORT gives a kind of report as JSON."""
    measured, life = map(float, printed.split())
    threads = {row["comm"]: row for row in report("threading")["threads"]}
    test.assertAlmostEqual(measured, 60, delta=15)
    waiter = threads["waiter"]
    reported = 100 * waiter["lock"] / waiter["lifetime"]
    print(f"# on the mutex: {reported:.2f}%; by its own clock {measured}%")
    test.assertAlmostEqual(reported, measured, delta=3, msg=waiter)
    test.assertAlmostEqual(waiter["on_cpu"] + waiter["off_cpu"], life, delta=0.05 * life)
    for row in threads.values():
        test.assertAlmostEqual(
            row["on_cpu"] + row["off_cpu"], row["lifetime"], delta=0.002, msg=row
        )

    waits = [row for row in report("waits")["rows"] if row["reason"] != "run_queue"]
    reasons = {"waiter": "lock", "sleeper": "sleep", "reader": "io"}
    for name, reason in (reasons | {"listener": "condition", "main": "condition"}).items():
        row = threads[name]
        test.assertGreater(row[reason], 0.9 * (row["off_cpu"] - row["run_queue"]), row)
        longest = max((wait for wait in waits if wait["comm"] == name), key=itemgetter("seconds"))
        test.assertEqual((longest["reason"], longest["function"]), (reason, name), longest)
        wakers = {"sleeper": "", "main": longest["waker"]}
        test.assertEqual(longest["waker"], wakers.get(name, "holder"), longest)
    said = {item["code"]: item["text"] for item in report("summary")["analysis"]["findings"]}
    test.assertRegex(said["lock"], r"is in waiter: .* by waiter \(\d+\), woken by holder")


class Driverless(local.Case):
    def report(self, kind):
        return json.loads(self.sep("-report", kind, "r.tb7", "-format", "json").stdout)

    def collect(self, analysis, *program):
        return self.sep(
            "-start", "-engine", "driverless", "-atype", analysis, "-out", "r", "--", *program
        )

    def test_sixty_percent_on_one_mutex(self):
        done = self.collect("locksandwaits", str(WAITER), "1000")
        check_waiter(self, done.stdout, self.report)

    def test_hotspots_have_stacks_with_or_without_a_pmu(self):
        self.collect("hotspots", local.SPLIT, "25000")
        check_split(self, self.recording())
        summary = self.report("summary")
        analysis = summary["analysis"]
        said = [item["text"] for item in analysis["findings"] if item["code"] == "hotspot"]
        self.assertRegex(said[0], r"^seventy \(split\) takes \d+")
        has_cycles = summary["events"][0]["name"] == "cycles"
        self.assertEqual(
            [item["code"] for item in analysis["missing"]], [] if has_cycles else ["no_cpi"]
        )
        self.assertIn(
            "main;rounds;seventy", self.sep("-export", "folded", "r.tb7", "-out", "-").stdout
        )

    def test_a_frequency_that_does_nothing_is_said(self):
        for events, said in ("cpu-clock:sa=1000000", True), ("cpu-clock", False):
            done = self.sep("-start", "-freq", "99", "-ec", events, "--", "true")
            self.assertEqual("-freq has no effect" in done.stderr, said)

    def test_counting_the_clock(self):
        done = self.sep(
            *("-count", "-engine", "driverless", "-ec", "cpu-clock", "-interval", "0.05"),
            *("-out", "r", "--", local.SPLIT, "0.3s"),
        )
        report = self.report("counts")
        total = report["events"][0]["raw_count"]
        self.assertGreater(total, 1e6)
        self.assertIn(f"{report['events'][0]['count'] / 1e6:.2f} ms", done.stderr)
        self.assertGreater(len(report["intervals"]), 1)
        for table in "cpus", "intervals":
            self.assertEqual(sum(row["raw_count"] for row in report[table]), total, table)


class Driver(case.Case):
    # Time is counted in instructions, so a busy host cannot prolong a thread's start and exit.
    options = {"icount": True, "add": [WAITER, SLEEPERS]}  # noqa: RUF012

    def report(self, kind):
        return json.loads(self.sh(f"sep -report {kind} r.tb7 -format json").stdout)

    def test_sixty_percent_on_one_mutex(self):
        done = self.sh("sep -start -atype threading -out r -- ./waiter 150")
        self.assertEqual(self.report("summary")["engine"], "timer")
        check_waiter(self, done.stdout, self.report)

    def test_threads_asleep_at_attach_have_their_stacks(self):
        self.spawn("sh -c 'sleep 1000 | ./sleepers >ready.log'")
        self.sh(case.until("[ -s ready.log ]"))
        self.addCleanup(self.sh, "killall sleep")
        pid = int(self.sh("pidof sleepers").stdout)
        recording = self.collect(f"-atype threading -target-pid {pid} -d 2")
        self.assertEqual(recording.summary["engine"], "timer")
        check_sleepers(self, recording)

    @ktap.thorough
    def test_a_cgroup_has_its_own_sleepers_alone(self):
        folder = "/sys/fs/cgroup/asleep"
        self.sh(f"mkdir -p {folder}")
        self.spawn(f"sh -c 'sleep 1000 | (echo 0 >{folder}/cgroup.procs; exec ./sleepers >in.log)'")
        self.sh(case.until("[ -s in.log ]"))
        self.addCleanup(self.sh, "killall sleep")
        for engine in "timer", "driverless":
            recording = self.collect(f"-engine {engine} -atype threading -cgroup /asleep -d 2")
            check_sleepers(self, recording)
            threads = recording.report("threading")["threads"]
            self.assertEqual({row["process"] for row in threads}, {"sleepers"})

    def test_many_events_close_with_the_first_alone(self):
        events = "cycles,instructions,branches,ref-cycles"
        done = self.sh(f"sep -start -ec {events} -out many -- ./waiter 20")
        self.assertRegex(done.stderr, r"Percent +cycles +Module +Function\n")
        self.assertIn("functions and events: sep -report hotspots many.tb7", done.stderr)


if __name__ == "__main__":
    ktap.main()
