#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The analyses' reports, of files made without sep whose answers are known."""

import csv
import io
import json
import random
import re

from lib import ktap
from lib.local import Case
from report.terminal import ODD, on_terminal, unsafe, width
from tb7 import spec
from tb7.crafted import run_report

MS = 1_000_000
CLOCK, GENERIC, RAW, WAIT, RUNNING = range(1, 6)
KINDS = ("memory", "uarch", "threading", "waits", "counts")
APP, LIBC, KERNEL, PYTHON = 1, 2, 3, 4
L1_HIT, L3_HIT, L3_MISS, DRAM = 0x0A << 5, 0x42 << 5, 0x44 << 5, 0xD << 33


class File:
    """One process, whose threads and functions are made as they are named."""

    def __init__(self, analysis="", cores=("", ""), estimated=False):
        self.tables = {
            "run": [{"tick": 1000, "engine": b"shared", "analysis": analysis.encode()}],
            "cpus": [{"cpu": cpu, "core": core.encode()} for cpu, core in enumerate(cores)],
            "modules": [
                {"kind": 1, "path": b"/none/app"},
                {"kind": 1, "path": b"/none/libc.so.6"},
                {"kind": 2, "path": b"[kernel]"},
                {"kind": 1, "path": b"/none/python3.13"},
            ],
            "processes": [{"pid": 100, "name": b"app"}],
            "end": [{"time": 1000 * MS, "flags": int(estimated), "cause": b"target"}],
        }
        self.events, self.samples, self.locations = {}, [], {}

    def add(self, table, **row):
        rows = self.tables.setdefault(table, [])
        rows.append({k: v.encode() if isinstance(v, str) else v for k, v in row.items()})
        return len(rows)

    def event(self, name, kind=RAW, period=1000, flags=3):
        self.events[name] = self.add("events", name=name, kind=kind, period=period, flags=flags) - 1

    def thread(self, name):
        tid = 100 + len(self.tables.get("threads", ()))
        return self.add("threads", process=1, tid=tid, name=name)

    def location(self, function):
        """Prefixes: "k:" the kernel, "c:" libc, "p:" CPython. A bare prefix has no symbol."""
        prefix, name = re.fullmatch(r"([ckp]:|)(.*)", function).groups()
        module = {"": APP, "c:": LIBC, "k:": KERNEL, "p:": PYTHON}[prefix]
        if name and function in self.locations:
            return self.locations[function]
        offset = 16 * (len(self.tables.get("locations", ())) + 1)
        if name:
            self.add("symbols", module=module, start=offset, size=16, name=name)
        self.locations[function] = self.add("locations", module=module, offset=offset)
        return self.locations[function]

    def sample(self, event, stack="", times=1, **more):
        """STACK is functions, innermost first."""
        location, *callers = [self.location(name) for name in stack.split()] or [0]
        frame = 0
        for caller in reversed(callers):
            frame = self.add("frames", caller=frame, location=caller)
        row = {"event": self.events[event], "thread": 1, "location": location, "frame": frame}
        self.samples += [row | more] * times

    def count(self, event, count, **more):
        self.add("counts", event=self.events[event], count=count, **more)

    def data(self):
        order = sorted(self.tables, key=lambda name: spec.TABLES[name][0])
        end = spec.table("end", *self.tables["end"])
        tables = (spec.table(name, *self.tables[name]) for name in order if name != "end")
        body = spec.chunk(spec.METADATA, *tables)
        if self.samples:
            body += spec.chunk(spec.SAMPLES, spec.table("samples", *self.samples))
        return spec.HEAD + body + spec.chunk(spec.METADATA, end)


def with_events(analysis, *names, **more):
    file = File(analysis, **more)
    file.thread("app")
    file.event("cycles", GENERIC)
    file.event("instructions", GENERIC)
    for name in names:
        file.event(name)
    return file


def skylake_top_down():
    names = ("UOPS_RETIRED.RETIRE_SLOTS", "IDQ_UOPS_NOT_DELIVERED.CORE", "UOPS_ISSUED.ANY")
    file = with_events("uarch-exploration", *names, "INT_MISC.RECOVERY_CYCLES", estimated=True)
    for function, amounts in (
        ("stall", (300, 100, 120, 60, 120, 0)),
        ("guess", (100, 200, 200, 40, 280, 10)),
    ):
        for event, times in zip(file.events, amounts, strict=True):
            file.sample(event, function, times)
    return file


def memory():
    misses, latency = "MEM_LOAD_RETIRED.L1_MISS", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4"
    file = with_events("memory-access", "MEM_INST_RETIRED.ALL_LOADS", misses, estimated=True)
    file.event(latency, flags=11)
    other = file.thread("other")
    heap = file.add("regions", process=1, start=0x10000, length=0x1000, name="[heap]")
    grown = file.add("regions", process=1, start=0x10000, length=0x9000, name="[heap]")
    table = file.add("regions", process=1, start=0x80000, length=0x1000, name="/none/table")
    for function, cycles, missed in ("strided", 90, 40), ("cached", 10, 0):
        file.sample("cycles", function, cycles)
        file.sample("MEM_INST_RETIRED.ALL_LOADS", function, 100)
        file.sample(misses, function, missed)
    file.count(misses, 0, enabled_ns=100, running_ns=50)
    file.sample(latency, "strided", 10, address=0x10008, link=heap, weight=200, detail=DRAM)
    file.sample(
        latency, "strided", 10, address=0x1003F, link=grown, weight=100, detail=L3_HIT, thread=other
    )
    file.sample(latency, "strided", 2, address=0x10040, link=grown, weight=300, detail=L3_MISS)
    file.sample(latency, "cached", 100, address=0x80000, link=table, weight=4, detail=L1_HIT)
    return file


def waiting():
    file = File("threading")
    file.event("cpu-clock", CLOCK)
    file.event("wait", WAIT, 1)
    file.event("running", RUNNING, 1)
    return file


def contention():
    """For a second, "holder" runs. "waiter" runs for the first 300 ms and the last 50."""
    file = waiting()
    waiter, holder = file.thread("waiter"), file.thread("holder")
    for thread in waiter, holder:
        file.add("lifetimes", thread=thread, start=0, end=1000 * MS)
    file.sample("running", thread=holder, cpu=1, time=1000_000, weight=1000 * MS)
    file.sample("running", time=300_000, weight=300 * MS)
    stack = "k:__schedule k:futex_wait c: c:pthread_mutex_lock take main"
    file.sample("wait", stack, time=920_000, weight=620 * MS, detail=20 * MS, link=holder)
    file.sample("wait", "k:__schedule spin", time=950_000, weight=30 * MS, detail=30 * MS)
    file.sample("running", time=1000_000, weight=50 * MS)
    return file


def counted():
    file = File()
    file.event("cycles", GENERIC, 0)
    file.event("shared", period=0)
    file.event("starved", period=0)
    for step in 1, 2, 3, 4:
        for cpu in 0, 1:
            times = {"cpu": cpu, "time": step * 250 * MS + 7, "enabled_ns": step * 100}
            file.count("cycles", step * step * 1000 * (cpu + 1), running_ns=step * 100, **times)
            file.count("shared", step * 10, running_ns=step * (25 if cpu else 50), **times)
            file.count("starved", 0, **times)
    return file


def oddly_named(file, odd):
    """Its functions, threads, mappings, modules, types of core and one more event."""
    file.event("last", period=0)
    file.count("last", 1)
    file.tables["events"][-1]["name"] = odd
    for table, key in ("symbols", "name"), ("threads", "name"), ("regions", "name"):
        for row in file.tables.get(table, ()):
            row[key] = odd + row[key]
    file.tables["modules"][0]["path"] = b"/" + odd
    file.tables["cpus"][0]["core"] = odd
    file.tables["cpus"][1]["core"] = b"cpu_atom"
    return file


def every_kind():
    files = (memory(), skylake_top_down(), contention(), contention(), counted())
    return zip(KINDS, files, strict=True)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


class Reports(Case):
    def output(self, file, kind, *words, status=0):
        (self.folder / "r.tb7").write_bytes(file.data())
        return self.sep("-report", kind, "r.tb7", *words, status=status)

    def report(self, file, kind, *words):
        return json.loads(self.output(file, kind, "-format", "json", *words).stdout)

    def said(self, file, which="findings"):
        return {
            item["code"]: item["text"] for item in self.report(file, "summary")["analysis"][which]
        }

    def test_top_down_by_function(self):
        keys = ("cpi", "retiring", "frontend_bound", "bad_speculation", "backend_bound")
        report = self.report(skylake_top_down(), "uarch")
        self.assertEqual(
            pick(report["functions"], "function", *keys),
            [("stall", 3, 10, 5, 0, 85), ("guess", 0.5, 50, 10, 30, 10)],
        )
        self.assertEqual(pick(report["run"], *keys), [(1.33, 20, 6.3, 7.5, 66.3)])
        self.assertRegex(self.said(skylake_top_down())["backend_bound"], r"stall \(app\).* 85%")

    def test_top_down_on_each_type_of_core(self):
        big = {"UOPS_RETIRED.SLOTS": 300, "IDQ_UOPS_NOT_DELIVERED.CORE": 60}
        big |= {"TOPDOWN.BACKEND_BOUND_SLOTS": 120, "TOPDOWN.SLOTS_P": 600}
        names = ("RETIRING", "FE_BOUND", "BAD_SPECULATION", "BE_BOUND")
        small = {f"TOPDOWN_{name}.ALL": 100 * (i + 1) for i, name in enumerate(names)}
        file = with_events("uarch-exploration", *big, *small, cores=("cpu_core", "cpu_atom"))
        for cpu, counts in enumerate((big, small)):
            for event, count in counts.items():
                file.count(event, count, cpu=cpu)
        self.assertEqual(
            pick(self.report(file, "uarch")["run"], "core", "retiring", "bad_speculation"),
            [("cpu_core", 50, 20), ("cpu_atom", 10, 30)],
        )
        self.assertIn("cpu_atom", self.output(file, "uarch").stdout)

    def test_an_event_that_never_ran_gives_no_answer(self):
        file = skylake_top_down()
        file.count("UOPS_ISSUED.ANY", 0, enabled_ns=100)
        self.assertIsNone(self.report(file, "uarch")["run"][0]["backend_bound"])
        self.assertIn("not_counted", self.said(file, "missing"))

    def test_memory(self):
        report = self.report(memory(), "memory")
        self.assertEqual(
            pick(report["functions"], "function", "loads", "stores", "l1_misses", "mean_latency"),
            [("strided", 100_000, None, 80_000, 163.6), ("cached", 100_000, None, 0, 4)],
        )
        self.assertEqual(
            pick(report["mappings"], "mapping", "accesses", "percent", "function"),
            [("[heap]", 22, 90, "strided"), ("/none/table", 100, 10, "cached")],
        )
        self.assertEqual(
            pick(report["lines"], "address", "threads", "from_l1", "from_l3", "from_dram"),
            [("0x10000", 2, 0, 10, 10), ("0x10040", 1, 0, 0, 0), ("0x80000", 1, 100, 0, 0)],
        )
        said = self.said(memory())
        self.assertIn("40.00% of the loads", said["l1_misses"])
        self.assertIn("0x10000", said["shared_line"])
        self.assertEqual(len(self.report(memory(), "memory", "-limit", "1")["lines"]), 1)

    def test_a_threads_lifetime_adds_up(self):
        report = self.report(contention(), "threading", "-interval", "0.4")
        self.assertEqual(
            pick(report["threads"], "comm", "lifetime", "on_cpu", "off_cpu", "lock", "run_queue"),
            [("holder", 1, 1, 0, 0, 0), ("waiter", 1, 0.35, 0.65, 0.6, 0.05)],
        )
        self.assertEqual(
            pick(report["concurrency"], "busy_cpus", "seconds"), [(0, 0), (1, 0.65), (2, 0.35)]
        )
        self.assertEqual(
            pick(report["timeline"], "start", "busy_cpus"), [(0, 1.75), (0.4, 1), (0.8, 1.25)]
        )
        part = self.report(
            contention(), "threading", "-from", "0.2", "-to", "0.4", "-thread", "waiter"
        )
        self.assertEqual(pick(part["threads"], "lifetime", "on_cpu", "lock"), [(0.2, 0.1, 0.1)])

    def test_without_wake_ups_the_run_queue_is_unknown(self):
        for code in b"no_wakers", b"lost_wakes":
            file = contention()
            file.add("notices", code=code, text=b"said")
            report = self.report(file, "threading")
            rows = report["run"] + report["threads"]
            self.assertEqual({row["run_queue"] for row in rows}, {None})
            for row in self.report(file, "waits")["rows"]:
                self.assertEqual(row["run_queue"] is None, row["reason"] != "run_queue", row)
            self.assertIn("no_run_queue", self.said(file, "missing"))

    def test_waits(self):
        rows = self.report(contention(), "waits")["rows"]
        self.assertEqual(
            pick(rows, "reason", "function", "seconds", "run_queue", "comm", "waker"),
            [
                ("lock", "take", 0.62, 0.02, "waiter", "holder"),
                ("run_queue", "spin", 0.03, 0.03, "waiter", ""),
            ],
        )
        self.assertEqual(rows[0]["stack"][-3:], ["pthread_mutex_lock", "take", "main"])
        self.assertRegex(self.output(contention(), "waits").stdout, r"holder \(101\) +take < main")
        self.assertRegex(self.said(contention())["lock"], r"in take: 0.620 s.*woken by holder")
        self.assertIn("CPU, 30.0% on locks, 2.5% on a run queue.", self.said(contention())["time"])

    def test_one_stack_in_several_rows_is_one_wait(self):
        file = contention()
        again = file.add("locations", **file.tables["locations"][4])
        row = next(row for row in file.samples if row.get("link"))
        frames = file.tables["frames"]
        caller = 0
        for frame in frames[: row["frame"]]:
            location = again if frame["location"] == 5 else frame["location"]
            caller = file.add("frames", caller=caller, location=location)
        file.samples.append(row | {"frame": caller})
        self.assertEqual(pick(self.report(file, "waits")["rows"], "waits"), [(2,), (1,)])

    def test_reasons(self):
        for reason, stack in (
            ("lock", "k:schedule k:__mutex_lock.constprop.0 k:vfs_read c:read f"),
            ("lock", "k:futex_wait_queue c:syscall f"),
            ("lock", "c: c:pthread_rwlock_wrlock f"),
            ("condition", "k:futex_wait c: c:pthread_cond_timedwait f"),
            ("condition", "k:futex_wait c: c: f"),
            ("condition", "k:do_wait c:wait4 f"),
            ("io", "k:io_schedule k:handle_mm_fault c:pthread_mutex_lock f"),
            ("io", "k:schedule_hrtimeout_range k:ep_poll f"),
            ("io", "k: k: c:recvmsg f"),
            ("sleep", "k:schedule k:do_nanosleep k:hrtimer_nanosleep f"),
            ("sleep", "c:clock_nanosleep c:usleep f"),
            ("idle", "k:schedule k:worker_thread k:kthread"),
            ("other", ""),
        ):
            file = waiting()
            file.thread("t")
            file.sample("wait", stack, time=1000, weight=MS)
            self.assertEqual(self.report(file, "waits")["rows"][0]["reason"], reason, stack)

    def test_the_waits_of_other_languages(self):
        """Real stacks, shortened."""
        park = "_RNvMs_NtNtCs1_3std6thread6threadNtB4_6Thread4park"
        mutex = "_RNvMNtNtNtNtCs1_3std3sys4sync5mutex5futexNtB2_5Mutex14lock_contended"
        python = "c:sem_wait p:_PySemaphore_Wait p:lock_PyThread_acquire_lock p:_PyEval"
        library = "py::Condition.wait:/lib/threading.py p:_PyEval py::Queue.get:/lib/queue.py"
        for reason, own, stack in (
            ("condition", "f", f"c:syscall {park} f"),
            ("lock", "f", f"c:syscall {mutex} f"),
            ("condition", "f", "c:pthread_cond_wait _ZNSt6futureIiE3getEv f"),
            ("lock", "main.f", "runtime.futex.abi0 runtime.lock2 main.f runtime.main"),
            ("condition", "runtime.futex.abi0", "runtime.futex.abi0 runtime.notesleep"),
            ("lock", "py::f:a.py", f"{python} py::f:a.py"),
            ("condition", "py::f:a.py", f"{python} {library} p:_PyEval py::f:a.py"),
            ("lock", "_PySemaphore_Wait", python),
            ("lock", "py::f:a.py", "c:pthread_cond_timedwait p:take_gil p:_PyEval py::f:a.py"),
        ):
            file = waiting()
            file.thread("t")
            file.sample("wait", "k:futex_wait " + stack, time=1000, weight=MS)
            rows = self.report(file, "waits")["rows"]
            self.assertEqual(pick(rows, "reason", "function"), [(reason, own)], stack)

    def test_a_terminal_keeps_what_matters(self):
        text = on_terminal(contention().data(), "waits", NO_COLOR="1")
        self.assertRegex(
            text, r"lock +take\n +< main\n +thread waiter \(100\)\n +woken by holder \(101\)\n"
        )
        file = waiting()
        file.thread("t")
        file.sample("wait", "k:do_nanosleep c: c:", time=1000, weight=MS)
        self.assertIn("[unknown] in libc.so.6", on_terminal(file.data(), "waits"))
        file = memory()
        file.samples[-1]["address"] = 0x7FFF_1234_5680
        text = on_terminal(file.data(), "memory", NO_COLOR="1")
        self.assertRegex(text, r"0x7fff12345680 +cached\n")
        text = on_terminal(file.data(), "samples", "-event", "*latency*", "-limit", "1")
        self.assertIn("data 0x10008 in [heap], 200 cycles\n", text)

    def test_a_terminal_gets_a_screenful(self):
        file = memory()
        for number in range(300):
            file.sample("cycles", f"f{number}")
        self.assertIn("more: -limit 0 shows all", on_terminal(file.data(), "memory"))
        self.assertIn("f299", on_terminal(file.data(), "memory", "-limit", "0"))

    def test_a_32_bit_wait_is_not_the_vdsos(self):
        file = waiting()
        file.tables["modules"][LIBC - 1] = {"kind": 3, "path": b"[vdso32]"}
        file.thread("t")
        file.sample("wait", "k:futex_wait c:__kernel_vsyscall f", time=1000, weight=MS)
        self.assertEqual(pick(self.report(file, "waits")["rows"], "function"), [("f",)])

    def test_samples_of_overlapping_chunks_are_listed_in_order(self):
        file = with_events("")
        for time in 10, 30:
            file.sample("cycles", "f", time=time)
        late = spec.chunk(spec.SAMPLES, spec.table("samples", file.samples[0] | {"time": 20}))
        rows = json.loads(run_report(file.data() + late, "samples").stdout)["rows"]
        self.assertEqual([round(row["time"] * 1e6) for row in rows], [10, 20, 30])

    def test_few_samples_give_no_rate(self):
        file = with_events("memory-access", "MEM_INST_RETIRED.ALL_LOADS", estimated=True)
        file.event("MEM_LOAD_RETIRED.L1_MISS")
        for event in file.events:
            file.sample(event, "f", 20 if event == "cycles" else 9)
        self.assertEqual(list(self.said(file)), ["next"])
        self.assertIn("few_samples", self.said(file, "missing"))

    def test_a_filter_gives_no_false_answer(self):
        for kind, *words in (
            *((kind, "-event", "cycles") for kind in ("uarch", "threading", "waits")),
            *((kind, "-module", "app") for kind in ("threading", "waits")),
        ):
            self.output(skylake_top_down(), kind, *words, status=2)
        summary = self.report(skylake_top_down(), "summary", "-event", "cycles")
        self.assertIsNone(summary["analysis"]["run"][0]["backend_bound"])
        self.assertIsNone(self.report(memory(), "memory", "-event", "cycles")["run"][0]["loads"])
        self.assertIn("single", self.output(memory(), "lines", "-event", "MEM*", status=1).stderr)

    def test_a_result_folder_stands_for_its_file(self):
        (self.folder / "r000").mkdir()
        (self.folder / "r000/result.tb7").write_bytes(memory().data())
        self.assertIn("strided", self.sep("-report", "memory", "r000").stdout)

    def test_counts_are_not_samples(self):
        self.assertIn("-count took none", self.output(counted(), "hotspots").stderr)
        for words in ("-report", "callers", "f"), ("-export", "html"), ("-export", "pprof"):
            self.assertIn("-count took none", self.sep(*words, "r.tb7", status=1).stderr)
        self.sep("-export", "perf", "r.tb7", "-inline", status=2)
        self.assertEqual(len(self.files()), 1)

    def test_counts(self):
        report = self.report(counted(), "counts")
        self.assertEqual(
            pick(report["events"], "event", "count", "raw_count", "running_percent"),
            [("cycles", 48000, 48000, 100), ("shared", 240, 80, 37.5), ("starved", None, 0, 0)],
        )
        self.assertEqual(pick(report["cpus"], "cpu", "count")[3:5], [(1, 32000), (1, 160)])

        file = with_events("")
        file.tables["events"][1]["config"] = 1
        file.count("cycles", 300)
        file.count("instructions", 200)
        self.assertEqual(
            pick(self.report(file, "counts")["events"], "per_instruction"), [(1.5,), (None,)]
        )

        self.assertIn("no intervals", self.output(file, "counts", "-interval", "1").stderr)

        def cycles(*words):
            rows = self.report(counted(), "counts", *words)["intervals"]
            return pick(rows[::3], "time", "count")

        self.assertEqual(cycles(), [(0.25, 3000), (0.5, 9000), (0.75, 15000), (1, 21000)])
        self.assertEqual(cycles("-interval", "0.5", "-cpu", "0"), [(0.5, 4000), (1, 12000)])
        self.assertRegex(self.output(counted(), "counts").stdout, r"240 +37.50% +240 +shared")
        self.assertIn("-cpu", self.output(counted(), "counts", "-from", "0.1", status=2).stderr)

    def test_what_a_file_lacks_is_said(self):
        for analysis, kind in ("memory-access", "memory"), ("uarch-exploration", "uarch"):
            clock = File(analysis)
            clock.event("cpu-clock", CLOCK)
            for file, why in (clock, "takes a PMU"), (with_events(analysis), "for this CPU"):
                self.assertIn(why, self.output(file, kind, status=1).stderr)
                self.assertIn(why, "".join(self.said(file, "missing").values()))
                self.assertIn(why, self.output(file, "summary").stdout)
        self.assertIn("-atype threading", self.output(memory(), "waits", status=1).stderr)
        self.assertIn("sep -count", self.output(memory(), "counts", status=1).stderr)

    def test_odd_names_stay_text(self):
        for kind, plain in every_kind():
            file = oddly_named(plain, b"=" + b"".join(ODD))
            for shown in kind, "summary":
                for form in "text", "csv", "json":
                    done = run_report(file.data(), shown, form)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    self.assertEqual(unsafe(done.stdout + done.stderr), set(), (shown, form))
                    self.assertIn(b"two words", done.stdout, (shown, form))
                text = on_terminal(file.data(), shown, NO_COLOR="1")
                self.assertEqual(unsafe(text.encode()), set())
                self.assertLessEqual(max(map(width, text.splitlines())), 80, text)
            head, *rows = csv.reader(io.StringIO(self.output(file, kind, "-format", "csv").stdout))
            self.assertEqual({len(row) for row in rows}, {len(head)})
            self.assertFalse([cell for row in rows for cell in row if cell.startswith("=")])
            self.assertEqual(len(rows), sum(map(len, self.report(file, kind).values())))

    def test_absurd_numbers(self):
        chance = random.Random(1)
        extremes = (0, 1, 2**32, 2**63, 2**64 - 1)
        for _ in range(12):
            for kind, file in every_kind():
                rows = [
                    *file.samples,
                    *(r for t in ("counts", "lifetimes", "events") for r in file.tables.get(t, ())),
                ]
                for row in chance.sample(rows, 6):
                    numbers = {
                        "weight",
                        "detail",
                        "time",
                        "start",
                        "end",
                        "count",
                        "enabled_ns",
                        "period",
                    }
                    for key in sorted(numbers & set(row)):
                        row[key] = chance.choice((row[key], *extremes))
                for shown in kind, "summary":
                    done = run_report(file.data(), shown)
                    self.assertIn(done.returncode, (0, 1), (shown, done.stderr))
                    self.assertNotIn(b"out of memory", done.stderr)
                    if not done.returncode:
                        json.loads(done.stdout)


if __name__ == "__main__":
    ktap.main()
