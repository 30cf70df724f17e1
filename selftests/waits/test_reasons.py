#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Reasons, guesses, idle threads and -reason, in files made without sep."""

import unittest

from lib import ktap
from tb7.crafted import Shape, output, report, run_report

SECOND = 10**9
WAIT, RUN = 1, 2
EVENTS = (
    {"name": b"cpu-clock", "kind": 1, "period": 10**6},
    {"name": b"wait", "kind": 4, "period": 1},
    {"name": b"run", "kind": 5, "period": 1},
)
LATCH = "WaitLatch@postgres WaitEventSetWait@postgres epoll_wait@libc.so.6 ep_poll@k"
ROW_LOCK = f"heap_update@postgres ProcSleep@postgres {LATCH}"
COND = "pthread_cond_wait@libc.so.6 futex_wait@k"


class File(Shape):
    """Its threads live for all of its 10 s. The module "k" is the kernel."""

    def __init__(self, target_pid=1):
        super().__init__(*EVENTS, analysis=b"threading", target_pid=target_pid)

    def add(self, table, **row):
        if table == "modules" and row["path"] == b"/nowhere/k":
            row = {"kind": 2, "path": b"[kernel]"}
        return super().add(table, **row)

    def spend(self, pid, *parts, **more):
        """PARTS are seconds and a stack, or "" for time on the CPU."""
        thread, now = self.thread(pid, f"p{pid}"), 0
        self.add("lifetimes", thread=thread, start=0, end=10 * SECOND)
        for seconds, stack in parts:
            now += seconds
            row = {"event": WAIT if stack else RUN, "weight": seconds * SECOND}
            self.sample(stack or "f", at=now, thread=thread, **row | more)
        return self


def database():
    file = File()
    file.spend(1, (6, ROW_LOCK), (3, ""), (1, "XLogFlush@postgres fdatasync@libc.so.6"))
    file.spend(2, (2, ROW_LOCK), (6, ""), (2, "spin futex_wait@k"))
    for pid in 3, 4, 5:
        file.spend(pid, (10, f"CheckpointerMain@postgres {LATCH}"))
    return file.data()


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def said(data, *words):
    analysis = report(data, "summary", *words)["analysis"]
    return {item["code"]: item["text"] for item in analysis["findings"] + analysis["missing"]}


class Reasons(unittest.TestCase):
    def test_the_nearest_frame_that_knows_decides(self):
        semaphore = "PGSemaphoreLock@postgres sem_wait@libc.so.6 futex_wait@k"
        loop = "event_base_loop@libevent.so"
        cases = (
            ("lock", ROW_LOCK),
            ("lock", f"CheckpointerMain@postgres LWLockAcquire@postgres {semaphore}"),
            ("condition", f"ProcArrayEndTransaction@postgres {semaphore}"),
            ("condition?", f"my_worker@extension.so {LATCH}"),
            ("io", "ProcSleep@postgres fsync@libc.so.6 io_schedule@k"),
            ("io", "CheckpointerMain@postgres pwrite@libc.so.6 vfs_write@k"),
            ("sleep", f"CheckpointerMain@postgres CheckpointWriteDelay@postgres {LATCH}"),
            ("io", "ProcSleep@other WaitLatch@other epoll_wait@libc.so.6"),
            ("idle?", f"{loop} epoll_wait@libc.so.6 ep_poll@k"),
            # What a loop or a once calls back waits on its own account.
            ("io", f"{loop} handler poll@libc.so.6 do_poll@k"),
            ("sleep", "pthread_once@libc.so.6 init nanosleep@libc.so.6 do_nanosleep@k"),
            ("condition", "PMPI_Finalize@libmpi.so read@libc.so.6 pipe_read@k"),
            ("io", "PMPI_File_write@libmpi.so write@libc.so.6 vfs_write@k"),
            ("lock", f"_ZN13ObjectMonitor5enterEP10JavaThread@libjvm.so {COND}"),
            ("condition?", f"_ZN6Parker4parkEbl@libjvm.so {COND}"),
            ("idle", f"_ZN12CompileQueue3getEv@libjvm.so {COND}"),
            ("idle", f"_ZN4node12_GLOBAL__N_120PlatformWorkerThreadEPv@node {COND}"),
            ("lock?", "syscall@libc.so.6 futex_wait@k"),
        )
        file = File()
        for pid, (_, stack) in enumerate(cases, 1):
            file.spend(pid, (1, f"main{pid} {stack}"))
        rows = sorted(report(file.data(), "waits")["rows"], key=lambda row: row["pid"])
        found = [row["reason"] + "?" * row["guess"] for row in rows]
        self.assertEqual([*zip(found, (stack for _, stack in cases), strict=True)], [*cases])

    def test_yielding_in_a_lock_is_waiting_for_it(self):
        file = File()
        for pid, caller in enumerate(("omp_set_lock", "f"), 1):
            file.spend(pid, (pid, f"{caller} sched_yield@libc.so.6"), detail=pid * SECOND)
        file.spend(3, (4, "omp_set_lock"), detail=4 * SECOND)
        (run,) = report(file.data(), "threading")["run"]
        self.assertEqual((run["lock"], run["run_queue"]), (1, 6))

    def test_equal_stacks_merge_and_idle_ones_come_last(self):
        keys = ("reason", "function", "seconds", "processes", "pid", "percent", "active_percent")
        self.assertEqual(
            pick(report(database(), "waits")["rows"], *keys),
            [
                ("lock", "ProcSleep", 8, 2, 1, 16, 40),
                ("lock", "spin", 2, 1, 2, 4, 10),
                ("io", "XLogFlush", 1, 1, 1, 2, 5),
                ("idle", "CheckpointerMain", 30, 3, 5, 60, None),
            ],
        )

    def test_idle_time_does_not_dilute_the_findings(self):
        findings = said(database())
        self.assertIn("not idle, 45.0% is on a CPU, 50.0% on locks, 5.0% on I/O.", findings["time"])
        self.assertEqual(list(findings)[:3], ["time", "lock", "idle"])
        self.assertIn("30.000 s of waiting for work. 3 threads", findings["idle"])
        threading = report(database(), "threading")
        self.assertEqual(pick(threading["run"], "lifetime", "idle", "active"), [(50, 30, 20)])
        self.assertEqual([row["is_idle"] for row in threading["threads"]], [False] * 2 + [True] * 3)
        self.assertRegex(output(database(), "threading", "text"), r"(?s)p1\n\nIdle threads\n.*p3")

    def test_a_guess_says_so(self):
        self.assertRegex(output(database(), "waits", "text"), r"(?s)lock\? .*spin.*is a guess")
        self.assertEqual(report(database(), "threading")["run"][0]["guessed"], 2)
        self.assertIn("10.0%", said(database())["guessed"])
        self.assertIn(
            "That reason is a guess", said(database(), "-thread", "p2", "-from", "3")["lock"]
        )

    def test_an_unknown_pool_is_set_apart_only_if_it_never_works_and_others_do(self):
        def idle(file):
            return {row["function"] for row in report(file.data(), "waits")["rows"] if row["idle"]}

        def pools(target_pid=1):
            file = File(target_pid).spend(1, (10, f"pool {COND}"))
            file.spend(2, (5, f"consumer {COND}"), (5, f"consumer {COND}"))
            file.spend(3, (10, "stuck pthread_mutex_lock@libc.so.6"))
            return file.spend(4, (10, "shell read@libc.so.6"))

        self.assertEqual(idle(pools()), {"pool"})
        self.assertEqual(idle(pools(0)), {"pool", "shell"})
        self.assertEqual(idle(File().spend(1, (10, f"pool {COND}"))), set())
        self.assertIn("condition, idle?", output(pools().data(), "waits", "text"))


class Filter(unittest.TestCase):
    def test_any_spelling_of_a_list(self):
        for words in ("lock,io",), (" LOCK , I/O,",), ("io", "-reason", "Lock,run-queue"):
            rows = report(database(), "waits", "-reason", *words)["rows"]
            self.assertEqual(pick(rows, "active_percent"), [(40,), (10,), (5,)], words)

    def test_other_reports(self):
        threads = report(database(), "threading", "-reason", "lock")["threads"]
        self.assertEqual(pick(threads, "pid", "lock", "on_cpu"), [(1, 6, 3), (2, 4, 6)])
        rows = report(database(), "hotspots", "-reason", "lock", "-from", "1")["rows"]
        totals = dict(pick(rows, "function", "total"))
        self.assertEqual((totals["ProcSleep"], totals["spin"]), (6 * SECOND, 2 * SECOND))
        self.assertNotIn("CheckpointerMain", totals)

    def test_slips(self):
        plain = Shape()
        plain.sample("f")
        for data, words, status, text in (
            (database(), ["lcok"], 2, "Did you mean lock?"),
            (database(), [","], 2, "Choose lock, condition"),
            (database(), ["lock", "-event", "run"], 2, "leaves them out"),
            (plain.data(), ["lock"], 1, "-atype threading"),
        ):
            done = run_report(data, "hotspots", "text", "-reason", *words)
            self.assertEqual(done.returncode, status, words)
            self.assertIn(text, done.stderr.decode())


ktap.main()
