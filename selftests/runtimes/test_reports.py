#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The ways from a running interpreter to a report, each in both views."""

import json
import re
from collections import Counter

from jit.case import CONTAINER
from lib import ktap, local
from tb7 import spec

PYTHON = "/usr/bin/python3"
EVALUATOR = "_PyEval_EvalFrameDefault"

BUSY = """\
import sys, time
def hot():
    for i in range(100_000):
        pass
while time.process_time() < float(sys.argv[1]):
    hot()
"""

WAITING = """\
import threading, time
lock, event = threading.Lock(), threading.Event()
def contend():
    lock.acquire()
def listen():
    event.wait()
def is_blocked(thread):
    with open(f"/proc/self/task/{thread.native_id}/stat") as file:
        return file.read().rpartition(") ")[2][0] == "S"
lock.acquire()
threads = [threading.Thread(target=target) for target in (contend, listen)]
for thread in threads:
    thread.start()
for _ in range(10):
    time.sleep(0.02)
    while not all(map(is_blocked, threads)):
        time.sleep(0.02)
lock.release()
event.set()
"""


class Views(local.Case):
    def busy(self, seconds):
        (self.folder / "job.py").write_text(BUSY)
        return ("--", PYTHON, "job.py", str(seconds))

    def rows(self, kind, *words):
        return json.loads(self.sep("-report", kind, *words, "-format", "json").stdout)["rows"]

    def check_both_views(self, *files):
        first = self.rows("hotspots", *files)[0]
        self.assertEqual((first["module"], first["function"]), ("job.py", "hot"))
        native = {row["function"] for row in self.rows("hotspots", "-native", *files)}
        self.assertIn(EVALUATOR, native)
        self.assertFalse(native & {"hot", "<module>"})

    def test_native_changes_the_closing_report_and_not_the_file(self):
        words = ("-native", "-perf-script", "ip,sym", "-out", "r")
        closing = self.sep(*local.START, *words, *self.busy(0.3)).stderr
        for text in (closing, (self.folder / "r.perf.data.script").read_text()):
            self.assertIn(EVALUATOR, text)
            self.assertNotRegex(text, r" hot\n")
        self.check_both_views("r")

    def test_self_time_is_that_of_the_frames_in_the_file(self):
        closing = self.sep(*local.START, "-g", "-out", "r", *self.busy(0.3)).stderr
        self.assertRegex(closing, r"job\.py +hot\n")
        file = spec.File((self.folder / "r.tb7").read_bytes())
        wanted = Counter()
        for sample in file.tables["samples"]:
            module = file.row("modules", file.row("locations", sample["location"])["module"])
            frame = file.row("frames", sample["frame"])
            while frame["location"] and not file.is_script(frame["location"]):
                frame = file.row("frames", frame["caller"])
            if module["flags"] & spec.MODULE_RUNTIME and frame["flags"] & spec.FRAME_INTERPRETED:
                wanted[file.resolve(0, frame["location"])[1]] += 1
        self.assertEqual(self.recording().functions["hot"], wanted[b"hot"])
        self.assertEqual(self.rows("callers", "hot", "r")[0]["function"], "<module>")
        lines = {row["text"]: row["samples"] for row in self.rows("annotate", "hot", "r")}
        self.assertGreater(lines["    for i in range(100_000):"], 0)

    def test_a_containers_script_is_not_shown_from_our_file_of_that_path(self):
        for folder, comment in (("app", "ours"), ("image", "theirs")):
            (self.folder / folder).mkdir()
            (self.folder / folder / "job.py").write_text(BUSY.replace("pass", f"pass  # {comment}"))

        def shown(mount, *words):
            script = f"{mount} && exec {PYTHON} $PWD/app/job.py 0.3"
            self.sep(*local.START, "-out", "r", "--", *CONTAINER, "sh", "-c", script)
            annotated = self.sep("-report", "annotate", "hot", "r", *words)
            source = annotated.stdout.rpartition("\nSource:")[2]
            return re.findall("# (ours|theirs)", source), annotated.stderr

        self.assertEqual(shown("true")[0], ["ours"])
        found, said = shown("mount --bind image app")
        self.assertEqual(found, [])
        self.assertIn("app/job.py is a path in a container", said)
        self.assertEqual(shown("mount --bind image app", "-source-dir", "image")[0], ["theirs"])

    def test_top(self):
        words = ("-top", *local.START[1:], "-interval", "600")
        table = self.sep(*words, *self.busy(0.3)).stdout
        self.assertEqual(re.findall(r"%  +[\d,]+  (\S+) +(\S+)", table)[0], ("job.py", "hot"))
        table = self.sep(*words, "-native", *self.busy(0.3)).stdout
        self.assertIn(EVALUATOR, table)
        self.assertNotIn("job.py", table)

    def test_finalize_and_merge(self):
        self.sep(*local.START, "-g", "-no-auto-finalize", "-out", "a", *self.busy(0.3))
        self.sep("-finalize", "a")
        self.check_both_views("a")
        self.sep(*local.START, "-out", "b", *self.busy(0.3))
        self.check_both_views("a", "b")
        apart = sum(self.recording(name).functions["hot"] for name in "ab")
        self.assertEqual(self.rows("hotspots", "a", "b")[0]["samples"], apart)

    def test_the_flight_recorder_joins_its_segments(self):
        program = self.spawn(*self.busy(60)[1:])
        self.start("-g", "-ring-buffer", "1", "-target-pid", str(program.pid))
        self.addCleanup(self.sep, "-cancel", "-out", "r")

        def has_two_segments():
            (self.folder / "s.tb7").unlink(missing_ok=True)
            self.sep("-snapshot", "s", "-out", "r")
            modules = spec.File((self.folder / "s.tb7").read_bytes()).tables["modules"]
            return sum(row["path"].endswith(b"/job.py") for row in modules) > 1

        self.wait_for(has_two_segments)
        self.check_both_views("s")
        self.assertEqual([row["function"] for row in self.rows("hotspots", "s")].count("hot"), 1)

    def test_waits(self):
        (self.folder / "job.py").write_text(WAITING)
        self.sep(*local.START[:3], "-atype", "threading", "-out", "r", "--", PYTHON, "job.py")
        longest = {}
        for row in self.rows("waits", "r"):
            if row["reason"] != "run_queue":
                longest.setdefault(row["function"], (row["reason"], row["line"]))
        self.assertEqual(longest["contend"], ("lock", 4))
        self.assertEqual(longest["listen"], ("condition", 6))


ktap.main()
