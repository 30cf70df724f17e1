#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What anyone types: units, letter case, slips, and perf's commands and options."""

import json
import os
import shlex
import subprocess

from lib import ktap, local
from lib.local import SPLIT, START
from tb7.crafted import Shape

BARE_START = ("-start", "-engine", "driverless")


class Case(local.Case):
    def summary(self):
        return json.loads(self.sep("-report", "summary", "-format", "json").stdout)

    def craft(self, name="r"):
        shape = Shape()
        shape.sample("main solve", 7, cpu=0)
        shape.sample("main parse@libp.so", 3, cpu=1, thread=shape.thread(9, "other"))
        (self.folder / f"{name}.tb7").write_bytes(shape.data())

    def assert_same(self, typed, clean):
        wanted = self.sep(*clean.split()).stdout
        self.assertTrue(wanted, clean)
        self.assertEqual(self.sep(*shlex.split(typed)).stdout, wanted, typed)


class Anyone(Case):
    def test_rates(self):
        for words, period in ((["2kHz"], 500000), (["250", "Hz"], 4000000), (["0,5K"], 2000000)):
            self.sep(*START, "-freq", *words, "--", "true")
            self.assertEqual(self.summary()["events"][0]["period"], period, words)

    def test_a_duration_with_a_unit(self):
        self.sep(*START, "-d", "50ms")
        self.assertEqual(self.summary()["end_cause"], "duration")
        self.assertGreater(self.summary()["duration"], 0.04)

    def test_reports(self):
        self.craft()
        for typed, clean in (
            ("-report", "-report hotspots r"),
            ("-report r.tb7", "-report hotspots r"),
            ("-report r", "-report hotspots r"),
            ("-report -limit 1 r", "-report hotspots r -limit 1"),
            ("-report -format csv modules", "-report modules r -format csv"),
            ("--Report HOTSPOTS -SORT Total", "-report hotspots -sort total"),
            ("\u2013report top_down -format ' Csv'", "-report top-down -format csv"),
            ("-report timeline -interval 2500ms -to 0.1m", "-report timeline -interval 2.5 -to 6"),
            ("-report diff r r -fail-above 5%", "-report diff r r -fail-above 5"),
        ):
            self.assert_same(typed, clean)

    def test_what_can_be_read_in_two_ways_is_refused(self):
        self.assertIn("thousands", self.sep(*START, "-freq", "1,500", status=2).stderr)
        self.assertIn("whole number", self.sep(*START, "-freq", "0.5Hz", status=2).stderr)

    def test_a_slip_is_answered_with_the_line_as_it_should_be(self):
        for typed, mended in (
            ("-strat -d 1", "-start -d 1"),
            ("-start --frequency=99", "-start -freq=99"),
            ("-start -dur 1", "-start -duration 1"),
            ("-report -groupby thread", "-report -group-by thread"),
            ("-start -g ./prog -v", "-start -g -- ./prog -v"),
            ("-p 1 -d 5", "-start -p 1 -d 5"),
            ("doctor", "-doctor"),
            ("record -F 99 -g -p 1 -- sleep 30", "-start -freq 99 -g -target-pid 1 -d 30"),
            ("record -F99 -ag ./prog -r 'a b'", "-start -freq 99 -a -g -- ./prog -r 'a b'"),
            ("record --call-graph dwarf,8192 ls", "-start -stack-size 8192 -stacks dwarf -- ls"),
            ("stat -I 100 -e cycles ls", "-count -interval 100ms -ec cycles -- ls"),
            ("top -C 1", "-top -cpu-mask 1"),
            ("report -i a.data --stdio -g none -s dso", "-report hotspots -group-by dso a.data"),
        ):
            said = self.sep(*shlex.split(typed), status=2).stderr
            self.assertEqual(said.splitlines()[-1], f"    sep {mended}")
        self.assertEqual(self.files(), [])

    def test_a_letter_that_means_another_thing_is_not_passed_on(self):
        for typed in ("record -d ls", "stat -r 5 ls", "report -p main"):
            self.assertIn("means something else", self.sep(*typed.split(), status=2).stderr)
        self.assertIn("-lbr", self.sep("-start", "-b", status=2).stderr)

    def test_help_leads_to_the_other_tools_options(self):
        text = self.sep("-help").stdout
        for topic, option in (("vtune", "-knob"), ("perf", "-call-graph")):
            self.assertIn(f"sep -help {topic}", text)
            self.assertIn(f" {option} ", self.sep("-help", topic).stdout)


class Perf(Case):
    def test_collecting(self):
        target = self.spawn("sleep", "600")
        words = f"-e cpu-clock -F250 -g --call-graph fp -o x -p {target.pid} -- sleep 0.01"
        self.sep(*BARE_START, *words.split())
        summary = self.summary()
        self.assertEqual(self.files(), ["x.tb7"])
        self.assertEqual(
            [summary[key] for key in ("target_pid", "stacks", "end_cause")],
            [target.pid, "fp", "duration"],
        )
        self.assertEqual(summary["events"][0]["period"], 4000000)

    def test_a_period_and_a_cpu(self):
        """As in perf, -C samples all that runs there, and not only the program."""
        cpu = max(os.sched_getaffinity(0))
        self.spawn("taskset", "-c", str(cpu), SPLIT, "600s")
        self.sep(*BARE_START, *f"-e cpu-clock -c 300000 -C {cpu} -- sleep 0.2".split())
        summary = self.summary()
        self.assertEqual([row["cpu"] for row in summary["cpus"]], [cpu])
        self.assertEqual(summary["events"][0]["period"], 300000)
        self.assertIn("seventy", self.sep("-report").stdout)

    def test_reporting(self):
        self.craft()
        for typed, clean in (
            ("-report -i r.tb7 --stdio --no-children", "-report hotspots r"),
            ("-report -i r.tb7 callers solve", "-report callers solve r"),
            ("-report --children", "-report hotspots -sort total"),
            ("-report --sort dso", "-report modules"),
            ("-report -C 1", "-report hotspots -cpu 1"),
            ("-report -p 9 -e cpu-clock -o -", "-report hotspots -process 9"),
        ):
            self.assert_same(typed, clean)

    def test_perf_data_is_the_default_only_without_a_result(self):
        record = ("perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", SPLIT, "3000")
        subprocess.run(record, cwd=self.folder, check=True)
        self.assertIn("seventy", self.sep("-report").stdout)
        rows = json.loads(self.sep("-report", "--sort", "cpu", "-format", "json").stdout)["rows"]
        self.assertEqual([row["cpu"] for row in rows], [None])
        self.craft()
        os.utime(self.folder / "r.tb7", (1000, 1000))
        done = self.sep("-report")
        self.assertIn("solve", done.stdout)
        self.assertIn("newer perf.data", done.stderr)

        # What -o perf.data writes is what -i perf.data reads, until perf writes again.
        self.craft("perf.data")
        for time, function in ((2**32, "solve"), (1000, "seventy")):
            os.utime(self.folder / "perf.data.tb7", (time, time))
            self.assertIn(function, self.sep("-report", "-i", "perf.data").stdout)


if __name__ == "__main__":
    ktap.main()
