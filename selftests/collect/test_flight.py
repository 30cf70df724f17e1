#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The flight recorder, snapshots, -data-limit and the name of the file."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

from lib import ktap
from lib.local import SPLIT, START, Case
from lib.reports import check_split

NOBODY = 65534
# Runs each line that it reads, and says when that is done.
SHELL = ("--", "sh", "-c", 'while read line; do eval "$line"; echo; done')
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def run_in_shell(process, line):
    print(line, file=process.stdin, flush=True)
    process.stdout.readline()


def open_files(pid):
    """The name and status of each, beyond the standard streams."""
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int(link.name) > 2:
                yield os.readlink(link), link.stat()


def segments(pid):
    """The size of each segment that a collector keeps, by its inode."""
    kept = (status for name, status in open_files(pid) if name.startswith("/memfd:sep "))
    return {status.st_ino: status.st_size for status in kept}


def pathless(pid):
    """The number of its events, maps, pipes and sockets."""
    return sum(not name.startswith("/") for name, _ in open_files(pid))


def open_more_than_twice(pid):
    """Each of the two segments may hold a file. All copies of binaries have one name."""
    times = Counter(
        (name, status.st_ino if name.startswith("/memfd:binary ") else 0)
        for name, status in open_files(pid)
        if name.startswith("/")
    )
    return [name for (name, _), count in times.items() if count > 2]


class Flight(Case):
    def rotations(self, process, count):
        """Waits for COUNT new segments. Returns the most that the segments ever held."""
        seen, most = set(segments(process.pid)), 0
        count += len(seen)

        def enough():
            nonlocal most
            now = segments(process.pid)
            seen.update(now)
            most = max(most, sum(now.values()))
            return len(seen) >= count

        self.wait_for(enough)
        return most

    def snapshot(self, name="s"):
        self.assertIn(f"wrote {name}.tb7", self.sep("-snapshot", name, "-out", "r").stderr)
        return self.recording(name)

    def test_keeps_the_latest_window_and_goes_on(self):
        shutil.copy(SPLIT, self.folder / "early")
        process = self.start("-freq", "4000", "-ring-buffer", "1", *SHELL, **PIPES)
        run_in_shell(process, "./early 2000")
        self.sep("-mark", "old", "-out", "r")
        run_in_shell(process, f"{SPLIT} 100s </dev/null >/dev/null 2>&1 &")
        self.rotations(process, 2)
        time.sleep(0.4)
        first = self.snapshot()
        self.sep("-pause", "-out", "r")
        run_in_shell(process, "kill $!")
        self.rotations(process, 2)
        paused = self.snapshot("paused").summary
        process.communicate("exit 3\n")

        self.assertEqual((first.summary["duration"], first.summary["end_cause"]), (1, "snapshot"))
        self.assertEqual((first.summary["complete"], first.summary["marks"]), (True, []))
        self.assertEqual([row["comm"] for row in first.rows("threads")], ["split"])
        self.assertEqual(len(first.rows("processes")), 1)
        check_split(self, first)
        times = [row["time"] for row in first.rows("samples")]
        self.assertTrue(times[0] >= 0 and times == sorted(set(times)) and times[-1] <= 1)
        self.assertEqual((paused["paused"], paused["samples"]), (1, 0))
        self.assertEqual(
            (process.returncode, self.recording().summary["program"]["status"]), (6, 3)
        )
        self.assertTrue(self.recording().summary["complete"])

    def test_short_run_is_whole_and_counted(self):
        self.sep(*START, "-ring-buffer", "100", "-out", "r", "--", SPLIT, "6000")
        summary = self.recording().summary
        self.assertEqual((summary["counts_estimated"], summary["notices"]), (False, []))
        self.assertGreater(summary["samples"], 20)

    def test_memory_is_bounded_and_a_short_window_is_reported(self):
        load = self.spawn(SPLIT, "100s")
        limits = ("-ring-buffer", "1000", "-data-limit", "16K", "-freq", "10000")
        process = self.start(*limits, "-target-pid", str(load.pid))
        self.rotations(process, 1)
        before = pathless(process.pid)
        # Each segment can be over its half by one flush, which a busy machine makes late.
        self.assertLess(self.rotations(process, 2), 64 << 10)
        # A rotation opens and closes several files, so one look can mislead. A leak stays.
        self.wait_for(lambda: not open_more_than_twice(process.pid))
        self.wait_for(lambda: pathless(process.pid) <= before)
        load.kill()
        process.wait()
        self.assertIn("-data-limit", self.recording().notices["ring_full"])

    def test_deleted_library_keeps_its_names(self):
        """Without these rights, only the descriptor that an earlier segment opened leads to it."""
        sep = ("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore", ktap.SEP)
        library = shutil.copy(SPLIT, self.folder / "library")
        options = ("-freq", "8000", "-ring-buffer", "0.5", "-out", "r")
        words = (*options, "--", "/lib64/ld-linux-x86-64.so.2", library)
        process = self.spawn(*sep, *START, *words, "100s", start_new_session=True)
        self.addCleanup(os.killpg, process.pid, signal.SIGKILL)
        self.rotations(process, 3)
        os.unlink(library)
        self.rotations(process, 2)
        check_split(self, self.snapshot())

    def test_wait_outlasts_the_ring(self):
        words = ("-start", "-engine", "driverless", "-atype", "threading", "-ring-buffer", "0.7")
        process = self.spawn(ktap.SEP, *words, "-out", "r", "--", "cat", **PIPES)
        self.rotations(process, 4)
        waits = self.snapshot().rows("waits")
        self.assertAlmostEqual(sum(wait["seconds"] for wait in waits), 0.7, delta=0.001)
        for wait in waits:
            self.assertEqual((wait["reason"], wait["comm"]), ("io", "cat"))
            self.assertIn("read", wait["stack"])

    def test_unfinished_file_is_bounded_and_keeps_tasks_apart(self):
        words = ("-start", "-engine", "driverless", "-atype", "threading", "-ring-buffer", "0.6")
        loop = f"while :; do {SPLIT} 300; sleep 0.05; done"
        process = self.spawn(ktap.SEP, *words, "-out", "r", "--", "sh", "-c", loop, process_group=0)
        self.addCleanup(os.killpg, process.pid, signal.SIGKILL)
        started = time.monotonic()
        self.rotations(process, 6)
        process.kill()
        elapsed = time.monotonic() - started
        killed = self.recording()

        self.assertLess(killed.summary["duration"], elapsed * 0.7)
        self.assertEqual(killed.summary["paused"], 0)
        self.assertEqual({row["comm"] for row in killed.samples_in("seventy")}, {"split"})
        sleeps = {row["comm"] for row in killed.rows("waits") if row["reason"] == "sleep"}
        self.assertEqual(sleeps, {"sleep"})

    def test_unfinished_file_has_the_samples_of_a_snapshot(self):
        load = self.spawn(SPLIT, "100s")
        process = self.start("-g", "-ring-buffer", "3", "-target-pid", str(load.pid))
        self.rotations(process, 1)
        time.sleep(0.3)
        self.sep("-pause", "-out", "r")
        self.sep("-snapshot", "s", "-quiet", "-out", "r")
        self.sep("-mark", "the snapshot's flush has been written", "-out", "r")
        process.kill()
        kept, saved = (self.recording(name).rows("samples") for name in "rs")

        def latest(rows):
            count, end = min(len(saved), len(kept)), rows[-1]["time"]
            return [row | {"time": round(end - row["time"], 6)} for row in rows[-count:]]

        self.assertGreater(len(latest(kept)), 20)
        self.assertEqual(latest(kept), latest(saved))

    def test_snapshot_of_an_ordinary_collection(self):
        process = self.start(*SHELL, **PIPES)
        run_in_shell(process, f"{SPLIT} 6000")
        self.sep("-snapshot", "-out", "r", "-quiet")
        run_in_shell(process, f"{SPLIT} 6000")
        process.communicate()
        early, whole = self.recording("sep001"), self.recording()

        self.assertTrue(early.summary["complete"] and whole.summary["complete"])
        before = early.samples_in("seventy")
        self.assertTrue(10 < len(before) < whole.functions["seventy"])
        self.assertEqual(before, whole.samples_in("seventy")[: len(before)])

    def test_snapshot_has_the_clients_rights(self):
        self.start("-ring-buffer", "5", "-freq", "10")
        self.folder.chmod(0o755)
        (self.folder / "open").mkdir()
        (self.folder / "open").chmod(0o777)
        sudo = {"env": {"SUDO_UID": str(NOBODY)}}
        self.sep("-snapshot", "s", "-out", "r", status=5, **sudo)
        self.sep("-snapshot", "open/s", "-out", "r", **sudo)
        self.assertIn("is writing", self.sep("-snapshot", "r", "-out", "r", status=2).stderr)
        status = (self.folder / "open/s.tb7").stat()
        self.assertEqual((status.st_uid, status.st_mode & 0o777), (NOBODY, 0o600))
        self.assertEqual(self.files(), ["open", "r.tb7"])

    def test_data_limit_ends_the_collection(self):
        load = self.spawn(SPLIT, "100s")
        words = ("-data-limit", "16K", "-freq", "20000", "-target-pid", str(load.pid))
        self.assertIn("-data-limit", self.sep(*START, *words, "-out", "r").stderr)
        summary = self.recording().summary
        self.assertEqual((summary["complete"], summary["end_cause"]), (True, "limit"))
        self.assertIn((self.folder / "r.tb7").stat().st_size, range(16 << 10, 128 << 10))

    def test_bad_values(self):
        for option, value in (
            ("-ring-buffer", "0"),
            ("-ring-buffer", "soon"),
            ("-data-limit", "1"),
            ("-data-limit", "5X"),
            ("-perf-script", "nonsense"),
        ):
            self.assertIn(value, self.sep(*START, option, value, "-d", "1", status=2).stderr)
        self.assertEqual(self.files(), [])

    def test_out_expands_host_and_pid(self):
        pattern = "%h.%p.%%p.5%"
        said = self.sep(*START, "-freq", "10", "-nb", "-d", "60", "-out", pattern).stderr
        self.sep("-snapshot", "s%p", "-out", pattern)
        self.sep("-stop", "-out", pattern)
        pid = said.partition("as pid ")[2].partition(".")[0]
        names = f"{socket.gethostname()}.{pid}.%p.5%.tb7", f"s{pid}.tb7"
        self.assertCountEqual(self.files(), names)


ktap.main()
