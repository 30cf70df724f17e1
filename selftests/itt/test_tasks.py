#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Tasks, frames and thread names: the report, the filter and the file."""

import csv
import io
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from itt import ittapi
from itt.case import START, WORK, Case, counts, tasks, work
from lab.host import call
from lib import ktap
from lib.local import SPLIT
from remote import sshd
from tb7 import spec


def names(recording, report, key, *filters):
    return {row[key] for row in recording.report(report, *filters)["rows"]}


class Shapes(Case):
    def test_nested_tasks_of_microseconds(self):
        recording = self.collect("-itt -g", "nested", "200")
        count, least, most = map(int, self.printed)
        everything, rows = work(recording), tasks(recording)
        self.assertEqual(counts(recording), {"outer": (count, 0), "inner": (count, 0)})
        self.assertTrue(least <= round(rows["inner"]["elapsed"] * 1e9) <= most, rows)
        self.assertTrue(rows["inner"]["shortest"] <= rows["inner"]["mean"])
        self.assertTrue(rows["inner"]["mean"] <= rows["inner"]["longest"])

        self.assertEqual(work(recording, "-task", "inner"), {"in_inner": everything["in_inner"]})
        del everything["outside"]
        self.assertEqual(work(recording, "-task", "outer"), everything)
        self.assertEqual(rows["outer"]["total"], rows["outer"]["self"] + rows["inner"]["total"])
        self.assertEqual(sum(row["self"] for row in rows.values()), recording.summary["samples"])
        self.assertAlmostEqual(rows["outer"]["cpu_time"], rows["outer"]["total"] / 4000)
        self.assertEqual(list(tasks(recording, "-task", "test/in*")), ["inner"])
        self.assertEqual(recording.notices, {})

        folded = self.sep("-export", "folded", "-task", "inner", "-out", "-").stdout
        self.assertEqual({name for name in WORK if f";{name}" in folded}, {"in_inner"})
        self.check_with_the_second_reader(recording, rows)

    def check_with_the_second_reader(self, recording, rows):
        tables = spec.File(recording.data).tables
        name = [b"[no task]", *(row["name"] for row in tables["tasks"])]
        innermost = Counter(name[sample["task"]].decode() for sample in tables["samples"])
        self.assertEqual(innermost, {task: row["self"] for task, row in rows.items()})
        times = [row for row in tables["task_times"] if name[row["task"]] == b"inner"]
        self.assertEqual(sum(row["count"] for row in times), rows["inner"]["count"])

    def test_overlapped_tasks_and_events(self):
        recording = self.collect("-itt", "overlapped")
        self.assertEqual(set(work(recording, "-task", "first")), {"in_first", "in_both"})
        self.assertEqual(set(work(recording, "-task", "second")), {"in_both", "in_second"})
        self.assertEqual(set(work(recording, "-task", "event")), {"wanted"})
        both = work(recording, "-task", "first", "-task", "event")
        self.assertEqual(set(both), {"in_first", "in_both", "wanted"})
        wanted = dict.fromkeys(("first", "second", "event", "usleep"), (1, 0))
        self.assertEqual(counts(recording), wanted)
        self.assertGreaterEqual(tasks(recording)["second"]["elapsed"], 0.06)

    def test_frames_and_regions_hold_every_thread(self):
        recording = self.collect("-itt", "frames")
        rows = tasks(recording)
        self.assertEqual(counts(recording), {"test": (3, 0), "late": (1, 0), "part": (1, 0)})
        kinds = [rows[name]["kind"] for name in ("test", "late", "part")]
        self.assertEqual(kinds, ["frame", "frame", "region"])
        inner = work(recording)["in_inner"]
        self.assertEqual(work(recording, "-task", "test"), {"in_inner": inner})
        self.assertEqual(set(work(recording, "-task", "part")), {"wanted"})
        self.assertEqual((rows["late"]["elapsed"], rows["late"]["total"]), (0.005, None))

    def test_thread_names(self):
        recording = self.collect("-itt", "named_threads")
        workers = [f"a worker with a long name, number {i}" for i in range(2)]
        self.assertEqual(names(recording, "threads", "comm"), {"boss", *workers})
        self.assertEqual(names(recording, "processes", "comm"), {"annotated"})
        self.assertEqual(counts(recording), {"job": (2, 0)})
        self.assertEqual(counts(recording, "-thread", workers[1]), {"job": (1, 0)})
        self.assertGreaterEqual(tasks(recording, "-thread", workers[1])["job"]["elapsed"], 0.04)

    def test_more_threads_than_rings(self):
        recording = self.collect("-itt", "brief_threads", "900")
        self.assertEqual(counts(recording), {"brief": (900, 0), "left open": (900, 900)})

    def test_fork_and_exec(self):
        recording = self.collect("-itt", "family", "0", str(ittapi.annotated()), "one_task", "20")
        self.assertEqual(counts(recording), {"parent": (1, 1), "child": (1, 0), "one": (1, 0)})
        for task, function in (("parent", "in_outer"), ("child", "in_inner"), ("one", "wanted")):
            self.assertEqual(list(work(recording, "-task", task)), [function])

    def test_unbalanced_calls_and_a_kill(self):
        recording = self.collect("-itt", "unbalanced", status=6)
        wanted = {"first": (1, 0), "second": (1, 0), "deep": (256, 0), "killed": (1, 1)}
        self.assertEqual(counts(recording), wanted)
        self.assertEqual(work(recording, "-task", "first"), {})
        self.assertEqual(list(work(recording, "-task", "second")), ["in_second"])
        self.assertEqual(list(work(recording, "-task", "killed")), ["wanted"])
        self.assertEqual(tasks(recording)["deep"]["total"], tasks(recording)["deep"]["self"])
        self.assertIn("not open: 2.", recording.notices["itt_unmatched"])
        self.assertIn("left out: 44.", recording.notices["itt_limit"])

    def test_names_of_any_bytes(self):
        odd = ["\x1b[2J\n", '=1+1,"', os.fsdecode(b"\xff\xfe"), "größe", "x" * 5000]
        recording = self.collect("-itt", "names", "5", *odd)
        stored = {row["name"] for row in spec.File(recording.data).tables["tasks"]}
        self.assertEqual(stored, {b"", *(os.fsencode(name)[:1023] for name in odd)})
        for name in (*odd[:4], "[unnamed]"):
            self.assertEqual(list(counts(recording, "-task", name).values()), [(1, 0)])
        for report in ("tasks", "threads"):
            self.assertNotIn("\x1b", self.sep("-report", report).stdout)
        table = self.sep("-report", "tasks", "-format", "csv").stdout
        cells = [row["task"] for row in csv.DictReader(io.StringIO(table))]
        self.assertEqual(len(cells), 7 if "[no task]" in cells else 6)
        self.assertFalse([cell for cell in cells if cell.startswith("=")])
        self.sep("-export", "perf", "-out", "perf.data")
        self.assertIn("größe", call("perf", "script", "-Fcomm", "-i", self.folder / "perf.data"))

    @ktap.thorough
    def test_too_many_names(self):
        recording = self.collect("-itt", "many_names", "300000")
        found = counts(recording)
        self.assertEqual((len(found), found["[other]"]), (100_001, (200_000, 0)))
        self.assertIn("[other]", recording.notices["itt_limit"])

    def test_waits_and_runs_are_divided_among_tasks(self):
        words = ("-start", "-engine", "driverless", "-atype", "threading", "-out", "r", "-itt")
        self.sep(*words, "--", str(ittapi.annotated()), "sleeper")
        recording = self.recording()
        rows = tasks(recording)
        for task in ("asleep", "awake"):
            timed = [tasks(recording, "-event", event).get(task) for event in ("wait", "run")]
            whole = sum(row["total"] for row in timed) / 1e9
            self.assertAlmostEqual(whole, rows[task]["elapsed"], delta=1e-6)
        self.assertGreaterEqual(tasks(recording, "-event", "wait")["asleep"]["total"], 45e6)
        self.assertGreaterEqual(rows["awake"]["cpu_time"], 0.045)
        (thread,) = recording.report("threading", "-task", "asleep")["threads"]
        self.assertAlmostEqual(thread["lifetime"], rows["asleep"]["elapsed"], delta=1e-4)


class Files(Case):
    def test_unknown_names(self):
        self.collect("-itt", "one_task")
        said = self.sep("-report", "hotspots", "-task", "One", status=1).stderr
        self.assertIn("has no task 'One'. Did you mean 'one'?", said)
        said = self.sep("-export", "folded", "-task", "something", status=1).stderr
        self.assertIn("It has 'one'.", said)
        self.sep(*START, "--", SPLIT, "20")
        said = self.sep("-report", "hotspots", "-task", "one", status=1).stderr
        self.assertIn("has no ITT tasks. Collect with 'sep -start -itt", said)
        self.assertIn("there are no ITT tasks", self.sep("-report", "tasks").stderr)

    def test_a_merge_adds_up(self):
        first = tasks(self.collect("-itt", "named_threads"))["job"]
        shutil.copy(self.folder / "r.tb7", self.folder / "job.tb7")
        second = self.collect("-itt", "names", "20", "before", "job")
        both = (str(self.folder / "job.tb7"),)
        merged = tasks(second, *both)["job"]
        for key in ("count", "total", "elapsed"):
            self.assertAlmostEqual(merged[key], first[key] + tasks(second)["job"][key], msg=key)
        self.assertEqual(names(second, "processes", "comm", *both), {"annotated"})

    def test_time_filters(self):
        process = self.launch("-itt", "long_run", "600")
        recording = self.finish(process)
        since = recording.report("samples", "-task", "late")["rows"][0]["time"] - 0.3
        within = ("-from", f"{since:.6f}", "-to", f"{since + 0.1:.6f}")
        self.assertEqual(counts(recording, *within), {"whole": (0, 0)})
        self.assertAlmostEqual(tasks(recording, *within)["whole"]["elapsed"], 0.1, delta=1e-6)
        self.assertEqual(counts(recording, *within[:2]), {"whole": (1, 0), "late": (1, 0)})

    def test_a_flight_recorder(self):
        process = self.launch("-itt -ring-buffer 0.5", "long_run", "1700")
        self.sep("-snapshot", "s", "-out", "r")
        self.assertEqual(counts(self.recording("s"))["whole"], (1, 1))
        recording = self.finish(process)
        self.assertEqual(counts(recording)["whole"], (1, 0))
        self.assertNotIn("early", counts(recording))
        window = self.recording("s")
        self.assertAlmostEqual(tasks(window)["whole"]["elapsed"], 0.5, delta=1e-3)
        self.assertEqual(work(window, "-task", "whole"), work(window))
        self.assertEqual(names(window, "threads", "comm"), {"runner"})

    def test_a_killed_collector_leaves_its_open_tasks(self):
        for options in ("-itt", "-itt -ring-buffer 60"):
            (self.folder / "r.tb7").unlink(missing_ok=True)
            process = self.launch(options, "long_run", "0")
            self.wait_for(lambda: "late" in counts(self.recording()))
            process.kill()
            process.communicate(timeout=120)
            self.assertEqual(counts(self.recording())["whole"], (0, 0))
            inside = set(work(self.recording(), "-task", "whole"))
            self.assertLessEqual({"wanted", "unwanted"}, inside)

    @ktap.thorough
    def test_on_another_machine(self):
        keys = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(sshd.running(keys, f"{ktap.SEP.parent}:/usr/bin:/bin"))
        self.enterContext(mock.patch.dict(os.environ, PATH=f"{keys}:{os.environ['PATH']}"))
        recording = self.collect("-itt -target-system ssh:target", "across_a_pause")
        self.assertEqual(counts(recording), {"around": (1, 0)})
        self.assertEqual(len(recording.summary["pauses"]), 1)


SCRIPT = """
import threading, time, ittapi

def spin():
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        sum(range(2000))

def unwanted(): spin()
def in_outer(): spin()

@ittapi.task
def in_inner(): spin()

def worker():
    ittapi.thread_set_name("the worker")
    with ittapi.task("outer", domain="script"):
        in_outer()
        for _ in range(3):
            in_inner()

unwanted()
with ittapi.active_region():
    thread = threading.Thread(target=worker)
    thread.start()
    thread.join()
unwanted()
"""


@ktap.thorough
class Python(Case):
    def test_the_binding_of_ittapi(self):
        self.sep(*START, "-g", "-start-paused", "--", str(ittapi.python()), "-c", SCRIPT)
        recording = self.recording()
        self.assertEqual(counts(recording), {"outer": (1, 0), "in_inner": (3, 0)})
        self.assertEqual(tasks(recording)["outer"]["domain"], "script")
        self.assertEqual(set(work(recording)), {"in_outer", "in_inner"})
        self.assertEqual(set(work(recording, "-task", "in_inner")), {"in_inner"})
        self.assertEqual(names(recording, "threads", "comm", "-task", "outer"), {"the worker"})


if __name__ == "__main__":
    ktap.main()
