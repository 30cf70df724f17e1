#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Software events and tracepoints on this machine, against perf and a workload of known shape."""

import csv
import json
import resource
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from lib import ktap
from lib.local import Case

KNOWN = str(ktap.WORKLOADS / "known_events")
WRITE = "syscalls:sys_enter_write"
TRACEFS = "/sys/kernel/tracing"
HIDE = f"mount -t tmpfs -o mode=755 none {TRACEFS}"
MOUNT = f"{HIDE}; mount -t tracefs none {TRACEFS}"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
# Without address randomization, a program's start takes the same faults each time.
FIXED = ("setarch", "-R")
SCRIPT = """
import mmap, os
def writer():
    fd = os.open("/dev/null", os.O_WRONLY)
    for _ in range(500):
        os.write(fd, b"x")
def toucher():
    pages = mmap.mmap(-1, 300 << 12)
    for at in range(0, len(pages), 4096):
        pages[at] = 1
os.read(0, 1)
writer()
toucher()
os.write(1, b"\\n")
os.read(0, 1)
"""


def rows_of(recording, event):
    return [row for row in recording.rows("samples") if row["event"] == event]


def callers(recording, event, function):
    """Of the samples in or below the workload's function, how many each of its callers has."""
    stacks = [
        [row["function"], *(frame["function"] for frame in row["stack"])]
        for row in rows_of(recording, event)
    ]
    return Counter(
        stack[-stack[::-1].index(function)] if "main" in stack else "[cut]"
        for stack in stacks
        if function in stack
    )


def events_of(recording):
    return {event["name"]: event for event in recording.summary["events"]}


class Software(Case):
    def collect(self, *words, out="r"):
        self.sep("-start", "-out", out, *words)
        return self.recording(out)

    def count(self, *words):
        said = self.sep("-count", "-out", "r", *words).stderr
        report = self.recording().report("counts")
        return {row["event"]: row["count"] for row in report["events"]}, report, said

    def shell(self, text, status=0):
        """In a mount namespace of its own."""
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-ec", text],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def perf_stat(self, words):
        text = self.shell(f"{MOUNT}; perf stat -x, {words}")
        rows = [line.split(",") for line in text.splitlines()]
        return {row[2]: float(row[0]) for row in rows if len(row) > 2 and row[0][:1].isdigit()}


class Counted(Software):
    def test_bare_count_is_perf_stat(self):
        work = (*FIXED, KNOWN, "faults", "4000", "sleeps", "40", "moves", "20")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        counts, report, said = self.count("--", *work)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        theirs = self.perf_stat(" ".join(work))

        names = ["task-clock", "context-switches", "cpu-migrations", "page-faults"]
        self.assertEqual(list(counts)[:4], names)
        self.assertEqual("cycles" in counts, "cycles" in theirs)
        self.assertAlmostEqual(counts["page-faults"], theirs["page-faults"], delta=12)
        self.assertGreaterEqual(counts["context-switches"], 55)
        self.assertGreaterEqual(counts["cpu-migrations"], 20)

        (times,) = report["times"]
        clock, whole = counts["task-clock"] / 1e9, times["user"] + times["sys"]
        self.assertGreater(times["elapsed"], 0.04)
        self.assertTrue(0 < whole < sum(after[:2]) - sum(before[:2]), times)
        self.assertTrue(0 < clock < times["elapsed"] - 0.03, (clock, times))
        metrics = {(row["event"], row["metric"]): row["value"] for row in report["metrics"]}
        utilized = metrics["task-clock", "cpus_utilized"]
        self.assertAlmostEqual(utilized, clock / times["elapsed"], 3)
        rate = metrics["page-faults", "per_cpu_second"]
        self.assertAlmostEqual(rate, counts["page-faults"] / clock, 2)
        self.assertEqual([row["unit"] for row in report["events"][:2]], ["ns", "events"])
        self.assertRegex(said, r"(?s)\d ms +task-clock +[\d.]+ CPUs utilized.*Elapsed +User +Sys")

        lines = self.sep("-report", "counts", "r", "-format", "csv").stdout.splitlines()
        released = "table count raw_count running_percent per_second per_instruction core event"
        self.assertEqual(next(csv.reader(lines))[:11], f"{released} cpu start time".split())

    def test_counting_begins_at_the_exec(self):
        """The search of PATH is sep's, and its calls of execve are not the program's."""
        events = f"{WRITE},syscalls:sys_enter_execve,raw_syscalls:sys_enter"
        counts = self.count("-ec", events, "--", "true")[0]
        self.assertEqual(counts, self.perf_stat(f"-e {events} true"))
        self.assertEqual(counts["syscalls:sys_enter_execve"], 0)

    def test_names_as_people_type_them(self):
        typed = "{FAULTS, Minor-Faults}:u,faults:k;major-faults CS,migrations,cpu-clock,task-clock"
        work = (KNOWN, "majors", "40", "faults", "400", "writes", "77")
        counts = self.count("-e", typed, "-e", "SysCalls:sys_*_WRITE", "--", *work)[0]
        self.assertEqual(
            list(counts),
            ["page-faults:u", "minor-faults", "page-faults:k", "major-faults"]
            + ["context-switches", "cpu-migrations", "cpu-clock", "task-clock"]
            + [WRITE, "syscalls:sys_exit_write"],
        )
        self.assertEqual((counts[WRITE], counts["syscalls:sys_exit_write"]), (77, 77))
        self.assertGreaterEqual(counts["major-faults"], 40)
        self.assertGreater(counts["minor-faults"], 400)
        self.assertGreaterEqual(counts["page-faults:u"], counts["minor-faults"] + 40)
        self.assertLess(counts["page-faults:k"], 40)

    def test_the_banner_is_brief_where_no_driver_would_help(self):
        words = ("-count", "-out", "r", "-ec", "faults", "--", "true")
        banner = self.sep(*words).stderr.splitlines()[0]
        self.assertEqual(banner, "sep: counting page-faults with the driverless engine.")
        self.assertIn("because the driver counts", self.sep("-verbose", *words).stderr)
        if "has no PMU" in self.sep("-atypelist").stdout:
            banner = self.sep("-start", "-out", "r", "--", "true").stderr.splitlines()[0]
            self.assertRegex(banner, r"^sep: sampling cpu-clock with the \w+ engine \(no PMU\).$")
            said = self.sep("-collect", "hotspots", "-out", "r", "-d", "0.1").stderr
            self.assertIn("There is no CPI. That takes a PMU.\n", said)


class Sampled(Software):
    def test_every_occurrence_has_its_stack(self):
        shape = {"faults": 400, "majors": 40, "writes": 200, "sleeps": 20, "moves": 8}
        work = [word for kind, count in shape.items() for word in (kind, str(count))]
        events = f"faults,major-faults,{WRITE},cs,migrations,sched:sched_switch,task-clock"
        # The buffer has room for all of these small copies, however late the collector runs.
        for stacks in ("-g",), ("-stacks", "copy", "-stack-size", "8K"):
            recording = self.collect(*stacks, "-ec", events, "--", KNOWN, *work)
            for event, function in (
                ("page-faults", "faults"),
                ("major-faults", "majors"),
                (WRITE, "writes"),
                ("context-switches", "sleeps"),
                ("sched:sched_switch", "sleeps"),
                ("cpu-migrations", "moves"),
            ):
                with self.subTest(stacks=stacks, event=event):
                    row, found = events_of(recording)[event], callers(recording, event, function)
                    self.assertEqual((row["samples"], row["unit"]), (row["count"], "events"))
                    quarter = shape[function] // 4
                    if function in ("faults", "majors", "writes"):
                        self.assertEqual(found, {"mostly": 3 * quarter, "seldom": quarter})
                    else:
                        self.assertGreaterEqual(found["mostly"], 3 * quarter - 2, found)
                        self.assertGreaterEqual(found["seldom"], quarter - 1, found)
            self.assertEqual(events_of(recording)["task-clock"]["unit"], "ns")
        self.assertEqual(recording.report("hotspots", "-event", "CS")["event"], "context-switches")

    def test_a_clock_that_interrupts_the_walker_leaves_the_tracepoint_its_stack(self):
        words = ("-g", "-buffer-size", "32M", "-freq", "10000", "-ec", f"{WRITE},task-clock")
        recording = self.collect(*words, "--", KNOWN, "writes", "4000")
        self.assertEqual(callers(recording, WRITE, "writes"), {"mostly": 3000, "seldom": 1000})

    def test_what_is_counted_during_the_exec_has_its_sample(self):
        """The exec renames the task after perf starts the counters, and before it reports it."""
        event = "task:task_rename"
        theirs = self.perf_stat(f"-e {event} true")[event]
        for stacks in (), ("-g",), ("-stacks", "copy"):
            recording = self.collect(*stacks, "-ec", event, "--", "true")
            row = events_of(recording)[event]
            self.assertEqual((row["count"], row["samples"], theirs), (1, 1, 1), stacks)
            self.assertEqual([row["comm"] for row in recording.rows("processes")], ["true"])

    def test_script_frames(self):
        words = ("-start", "-g", "-ec", f"{WRITE},page-faults", "-out", "r", "--")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1}
        process = self.spawn(ktap.SEP, *words, "/usr/bin/python3", "-Sc", SCRIPT, **pipes)

        def knows_python():
            argv = [ktap.SEP, "-report", "summary", "r", "-format", "json"]
            done = subprocess.run(argv, cwd=self.folder, capture_output=True, check=False)
            return json.loads(done.stdout or "{}").get("samples")

        self.wait_for(knows_python)
        process.stdin.write("\n")
        process.stdout.readline()
        self.sep("-stop", "-out", "r")  # names are read from the process, so it must still live
        process.communicate("\n")
        for event, function, least in (WRITE, "writer", 500), ("page-faults", "toucher", 300):
            rows = self.recording().report("hotspots", "-event", event)["rows"]
            (total,) = (row["total"] for row in rows if row["function"] == function)
            self.assertTrue(least <= total < least + 10, (event, total))

    def test_a_longer_period(self):
        events = f"{WRITE}:sa=100,page-faults:sa=10"
        work = ("taskset", "1", KNOWN, "writes", "4000", "faults", "400")
        recording = self.collect("-g", "-ec", events, "--", *work)
        self.assertEqual(events_of(recording)[WRITE]["count"], 4000)
        self.assertEqual(callers(recording, WRITE, "writes"), {"mostly": 30, "seldom": 10})
        self.assertEqual(callers(recording, "page-faults", "faults"), {"mostly": 30, "seldom": 10})

    def test_a_tracepoint_that_counts_time(self):
        name = "sched:sched_stat_runtime"
        recording = self.collect("-ec", name, "--", KNOWN, "sleeps", "20")
        row = events_of(recording)[name]
        self.assertEqual((row["unit"], recording.summary["throttles"]), ("ns", 0))
        self.assertTrue(20 <= row["samples"] < row["count"] / 100, row)

    def test_more_events_than_the_driver_takes(self):
        words = ("-g", "-ec", f"syscalls:sys_enter_[a-e]*,{WRITE}", "--", KNOWN, "writes", "40")
        recording = self.collect(*words)
        self.assertGreater(list(events_of(recording)).index(WRITE), 32)
        self.assertEqual(callers(recording, WRITE, "writes"), {"mostly": 30, "seldom": 10})

    def test_a_pause(self):
        sep = f"{ktap.SEP} -quiet -out r"
        script = (
            f"until {sep} -resume; do sleep 0.01; done 2>&-; {KNOWN} writes 40; {sep} -pause; "
            f"{KNOWN} writes 400; {sep} -resume; {KNOWN} writes 4"
        )
        for stacks in ("-g",), ("-stacks", "copy"):
            words = (*stacks, "-start-paused", "-ec", WRITE, "--", "sh", "-c", script)
            found = callers(self.collect(*words), WRITE, "writes")
            self.assertEqual(found, {"mostly": 33, "seldom": 11}, stacks)

    def test_a_storm_is_all_accounted_for(self):
        words = ("-buffer-size", "16K", "-ec", WRITE, "--", "sh", "-c")
        script = f"kill -STOP $PPID; {KNOWN} writes 20000; kill -CONT $PPID"
        recording = self.collect(*words, script)
        self.assertIn("lost", recording.notices)
        self.assertEqual((events_of(recording)[WRITE]["count"], recording.produced), (20000, 20000))

    def test_a_burst_costs_copies_and_no_samples(self):
        """On one CPU, since a move to another finds a buffer that is still empty."""
        script = f"kill -STOP $PPID; taskset 1 {KNOWN} faults 8000; kill -CONT $PPID"
        recording = self.collect("-stacks", "copy", "-ec", "faults", "--", "sh", "-c", script)
        self.assertEqual((recording.functions["faults"], recording.summary["lost"]), (8000, 0))
        self.assertIn("lost_stacks", recording.notices)
        self.assertEqual(set(callers(recording, "page-faults", "faults")), {"mostly", "[cut]"})

    def test_only_the_target_is_walked(self):
        """The tracepoint's program also runs for tasks that have another profiler's events."""
        shell = ("taskset", "1", "sh", "-c", f"read _; {KNOWN} writes $0")
        other = self.spawn("perf", "stat", "-e", "cs", *shell, "50000", stdin=subprocess.PIPE)
        target = self.spawn(*shell, "4", stdin=subprocess.PIPE)
        words = ("-g", "-buffer-size", "256K", "-ec", WRITE, "-target-pid", str(target.pid))
        collector = self.spawn(ktap.SEP, "-start", "-out", "r", *words)
        self.wait_for_control(self.folder / "r.tb7")
        subprocess.run(["kill", "-STOP", str(collector.pid)], check=True)
        other.communicate("\n")
        target.communicate("\n")
        subprocess.run(["kill", "-CONT", str(collector.pid)], check=True)
        collector.communicate()
        self.assertEqual(callers(self.recording(), WRITE, "writes"), {"mostly": 3, "seldom": 1})

    def test_sep_is_no_part_of_the_system(self):
        events = "syscalls:sys_enter_ppoll,syscalls:sys_enter_sched_setaffinity,migrations"
        words = ("-start", "-out", "r", "-g", "-system-wide", "-ec", events)
        process = self.spawn(ktap.SEP, *words, "--", KNOWN, "moves", "8")
        process.communicate()
        pids = {row["pid"] for row in self.recording().rows("processes")}
        self.assertNotIn(process.pid, pids)
        found = callers(self.recording(), "syscalls:sys_enter_sched_setaffinity", "moves")
        self.assertGreaterEqual(found["mostly"], 6)

    def test_diff_and_export(self):
        for name, count in ("a", "1000"), ("b", "3000"):
            events = f"faults,{WRITE},syscalls:sys_exit_write"
            self.collect("-ec", events, "--", KNOWN, "faults", count, "writes", count, out=name)
        for event, function in ("page-faults", "faults"), (WRITE, "write"):
            words = ("-report", "diff", "a", "b", "-event", event, "-format", "json")
            row = json.loads(self.sep(*words, "-fail-above", "50", status=7).stdout)["rows"][0]
            self.assertEqual(
                (row["function"], row["before_cost"], row["after_cost"]), (function, 1000, 3000)
            )
        self.collect("-ec", "syscalls:sys_exit_write", "--", KNOWN, "writes", "8", out="exits")
        self.collect("-ec", WRITE, "--", KNOWN, "writes", "8", out="entries")
        self.assertIn("compares shares", self.sep("-report", "diff", "exits", "entries").stderr)

        self.sep("-export", "perf", "a", "-out", "a.data")
        names = Counter(self.shell("perf script -i a.data -F event").split())
        self.assertEqual(names[f"{WRITE}:"], 1000)
        faults = events_of(self.recording("a"))["page-faults"]["count"]
        self.assertEqual(names["page-faults:"], faults)

    def test_the_two_clocks_are_one_to_diff(self):
        for clock in "task-clock", "cpu-clock":
            self.collect("-ec", f"{clock}:sa=50000", "--", KNOWN, "faults", "4000", out=clock)
        done = self.sep("-report", "diff", "task-clock", "cpu-clock")
        self.assertNotIn("compares shares", done.stderr)
        self.assertRegex(done.stdout, r"\d\.\d{3} s")


class Refused(Software):
    def test_causes_and_remedies(self):
        for words, status, expected in (
            (("-ec", "syscalls:sys_entr_write"), 2, f"Did you mean {WRITE}"),
            (("-ec", "sys_enter_openat2"), 2, "Did you mean syscalls:sys_enter_openat2"),
            (("-ec", "page-fault"), 2, "Did you mean page-faults"),
            (("-ec", "syscalls:*"), 2, "at most 255"),
            (("-ec", "..:events"), 2, "unknown event"),
            (("-ec", "cs,context-switches"), 2, "twice"),
            (("-ec", f"{WRITE}:lbr"), 2, "for hardware events"),
            (("-ec", "irq_vectors:irq_work_exit"), 1, "Count it"),
            (("-ec", "cs", "-engine", "shared"), 2, "Use '-engine driverless'"),
            (("-ec", WRITE, "-engine", "timer"), 2, "Use '-engine driverless'"),
        ):
            self.assertIn(expected, self.sep("-start", *words, "--", "true", status=status).stderr)
        self.assertEqual(self.files(), [])

    def test_listing(self):
        kernels = self.shell(f"{MOUNT}; cat {TRACEFS}/available_events")
        listed = self.sep("-el").stdout.split()
        self.assertLess({*kernels.split(), "page-faults", "cs", "task-clock"}, set(listed))

    def test_an_ordinary_user(self):
        self.folder.chmod(0o777)
        for program in ktap.SEP, KNOWN:
            shutil.copy(program, self.folder)
        sep = f"{AS_NOBODY} ./sep"
        writes = f"{sep} -start -g -out r -ec {WRITE} -- ./known_events writes 8"
        self.assertIn("mount -t tracefs", self.shell(f"{HIDE}; {writes}", 5))
        self.assertIn("remount", self.shell(f"{HIDE}; chmod 700 {TRACEFS}; {writes}", 5))
        if PARANOID > 2:
            self.assertIn("paranoid", self.shell(f"{sep} -count -- true", 5))
            return

        # tracefs has one set of permissions for all its mounts, so a copy stands in for it.
        path = f"events/{WRITE.replace(':', '/')}"
        copy = f"mkdir -p real {TRACEFS}/{path}; mount -t tracefs none real"
        self.shell(f"{HIDE}; {copy}; cat real/{path}/id >{TRACEFS}/{path}/id; {writes}")
        self.assertEqual(callers(self.recording(), WRITE, "writes"), {"mostly": 6, "seldom": 2})

        self.shell(f"{sep} -count -out r -- ./known_events faults 400")
        counts = events_of(self.recording())
        self.assertGreater(counts["page-faults"]["count"], 400)
        self.assertEqual("context-switches" in counts, PARANOID < 2)
        if PARANOID == 2:
            self.assertIn("context-switches", self.recording().notices["no_kernel"])
            self.assertIn("to 1 or less", self.shell(f"{sep} -count -ec cs -- true", 5))


ktap.main()
