#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-report ranks and -rank, on files of known shape."""

import csv
import io
import random
import unittest
from collections import Counter

from lib import ktap
from report.terminal import on_terminal
from tb7.crafted import Shape, output, report, run_report

PROGRESS = "opal_progress@libopen-pal.so.40"
BARRIER = "PMPI_Barrier@libmpi.so.40"
YIELD, MEMSET = "sched_yield@libc.so.6", "memset@libc.so.6"


class Rank(Shape):
    """One rank's file, whose samples follow each other. Every host has the same pid."""

    def __init__(self, rank, size=4, job="7.0", start=0, **run):
        super().__init__(**{"stacks": b"none", "host": b"node%d" % rank} | run)
        self.time = start
        self.join(rank, size, job)

    def join(self, rank, size, job="7.0"):
        process = self.add("processes", pid=50, rank=rank + 1, job_size=size, job=job.encode())
        self.own = self.add("threads", process=process, tid=50, name=b"app")

    def location(self, where):
        name, _, path = where.partition("@")
        if path != "kernel":
            return super().location(where)
        module = self.add("modules", kind=2, path=b"[kernel]")
        start = 0x100 * self.add("texts", text=name.encode())
        self.add("symbols", module=module, start=start, size=0x100, name=name.encode())
        return self.add("locations", module=module, offset=start)

    def run(self, *steps):
        """Each is a stack, or a stack and a count. The CPUs take turns, as in a migration."""
        for step in steps:
            stack, count = (step, 1) if isinstance(step, str) else step
            for _ in range(count):
                self.time += 1
                self.sample(stack, at=self.time / 1000, thread=self.own, cpu=self.time % 2)
        self.samples.sort(key=lambda row: row["cpu"])
        return self


def imbalanced(ranks=range(4), **more):
    return [
        Rank(rank, **more)
        .run(("common", 100 + rank), ("extra", 200) if rank == 2 else (PROGRESS, 200))
        .data()
        for rank in ranks
    ]


def split(rank, *words):
    """In samples"""
    (row,) = report(rank.data(), "ranks", *words)["ranks"]
    return round(1000 * row["own"]), round(1000 * row["mpi"])


def cells(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


class Job(unittest.TestCase):
    def test_the_straggler_and_its_function_are_named(self):
        found = report(imbalanced(), "ranks")
        self.assertEqual(
            cells(found["ranks"], "rank", "host", "own", "mpi"),
            [
                (0, "node0", 0.1, 0.2),
                (1, "node1", 0.101, 0.2),
                (2, "node2", 0.302, 0),
                (3, "node3", 0.103, 0.2),
            ],
        )
        keys = ("straggler", "function", "balanced", "size", "missing", "excess")
        self.assertEqual(cells(found["job"], *keys), [(2, "extra", False, 4, "", 0.1505)])
        keys = ("function", "side", "min", "mean", "max", "min_rank", "max_rank")
        self.assertEqual(
            cells(found["functions"], *keys),
            [
                ("opal_progress", "MPI", 0, 0.15, 0.2, None, 0),
                ("extra", "own", 0, 0.05, 0.2, None, 2),
                ("common", "own", 0.1, 0.1015, 0.103, 0, 3),
            ],
        )
        text = output(imbalanced(), "ranks", "text")
        self.assertRegex(text, r"straggler is rank 2, on node2: .* 0\.150 s above .* in extra")
        rows = list(csv.DictReader(io.StringIO(output(imbalanced(), "ranks", "csv"))))
        self.assertEqual([row["own"] for row in rows if row["rank"] == "2"], ["0.302"])

    def test_chance_makes_no_straggler(self):
        files = [Rank(rank).run(("work", 100 + 5 * rank)).data() for rank in range(4)]
        self.assertTrue(report(files, "ranks")["job"][0]["balanced"])
        self.assertIn("no clear straggler", output(files, "ranks", "text"))

    def test_missing_ranks_are_named_and_an_idle_one_is_not(self):
        files = [*imbalanced((1, 2, 5), size=9), Rank(6, 9).data()]
        self.assertIn(b"missing: 0,3-4,7-8.", run_report(files, "ranks").stderr)
        found = report(files, "ranks")
        self.assertEqual(found["job"][0]["missing"], "0,3-4,7-8")
        self.assertEqual(cells(found["ranks"], "rank", "samples")[-1], (6, 0))
        vast = report(imbalanced([1], size=2**31 - 1), "ranks")
        self.assertEqual(vast["job"][0]["missing"], "0,2-2147483646")

    def test_two_jobs_are_not_added_up(self):
        files = imbalanced() + [Rank(0, 1, "7.1", start=900, target_pid=9).run(("later", 5)).data()]
        self.assertIn(b"job=7.0", run_report(files, "ranks").stderr)
        self.assertEqual(cells(report(files, "ranks")["ranks"], "samples"), [(5,)])
        first = report(files, "ranks", "-filter", "job=7.0")
        self.assertEqual(first, report(imbalanced(), "ranks"))

    def test_any_job_equals_a_plain_count(self):
        generator = random.Random(4)
        shape, counts, size = Rank(0, 300), Counter(), 300
        for rank in generator.sample(range(size), size):
            shape.join(rank, size)
            for name in generator.choices("abcdefgh", (64, 32, 16, 8, 4, 2, 1, 1), k=20):
                shape.time += 1
                shape.sample(name, at=shape.time / 1000, thread=shape.own)
                counts[name, rank] += 1
        rows = report(shape.data(), "ranks")["functions"]
        self.assertEqual(len(rows), 8)
        for row in rows:
            own = [counts[row["function"], rank] / 1000 for rank in range(size)]
            self.assertEqual((row["min"], row["max"]), (min(own), max(own)))
            self.assertEqual(row["max_rank"], own.index(max(own)))
            self.assertAlmostEqual(row["mean"], sum(own) / size, places=5)

    def test_a_limit_keeps_the_straggler(self):
        found = report(imbalanced(), "ranks", "-limit", "2")
        self.assertEqual(cells(found["ranks"], "rank"), [(2,), (3,)])

    def test_many_ranks_are_one_screenful(self):
        shape = Rank(0, 500)
        for rank in range(500):
            shape.join(rank, 500)
            shape.sample(f"f{rank % 50}", 90 if rank == 321 else 2, thread=shape.own)
        text = on_terminal(shape.data(), "ranks")
        self.assertLessEqual(len(text.splitlines()), 30)
        self.assertRegex(text, r"In MPI\S*\s+321 ")

    def test_other_events_are_counted(self):
        shape = Rank(0)
        shape.tables["events"] = [{"name": b"cycles", "kind": 2, "period": 5000}]
        found = report(shape.run(("work", 3), PROGRESS).data(), "ranks")
        self.assertEqual(cells(found["ranks"], "own", "mpi"), [(15000, 5000)])
        self.assertEqual(found["job"][0]["unit"], "events")

    def test_user_mode_is_named_and_waits_are_refused(self):
        shape = Rank(0).run("work")
        shape.tables["events"][0]["flags"] = 1
        shape.add("events", name=b"wait", kind=4)
        self.assertIn("user-mode CPU time", output(shape.data(), "ranks", "text"))
        self.assertEqual(run_report(shape.data(), "ranks", "text", "-event", "wait").returncode, 2)

    def test_a_hosts_name_stays_text(self):
        files = [*imbalanced([0]), *imbalanced([2], host=b"a\x1b[2J")]
        self.assertNotIn("\x1b", output(files, "ranks", "text"))

    def test_a_file_without_ranks_says_how_to_get_them(self):
        shape = Shape()
        shape.sample("main")
        for words in (("ranks", "text"), ("hotspots", "text", "-rank", "0")):
            done = run_report(shape.data(), *words)
            self.assertEqual(done.returncode, 1)
            self.assertIn(b"mpirun sep -start", done.stderr)


class Sides(unittest.TestCase):
    def test_modules_and_names_of_mpi(self):
        theirs = ("x@libmpich.so.12", "x@mca_btl_vader.so", "x@libucp.so.0", "MPIR_Wait")
        own = ("x@libmpir.so.23", "mpi_main@mpi_test", "sin@libm.so.6")
        self.assertEqual(split(Rank(0).run(*own, *theirs)), (3, 4))

    def test_polling_in_libc_and_the_kernel_is_not_work(self):
        poll = (YIELD, "do_syscall_64@kernel", "__schedule@kernel", "do_syscall_64@kernel")
        rank = Rank(0).run(("work", 10), *poll * 20, PROGRESS, *poll * 20, ("work", 10))
        self.assertEqual(split(rank), (20, 161))
        self.assertIn(b"-g to be exact", run_report(rank.data(), "ranks").stderr)

    def test_the_kernel_goes_with_its_neighbours(self):
        copy = ("rep_movs@kernel", 30)
        self.assertEqual(split(Rank(0).run("work", copy, "work", BARRIER, copy, BARRIER)), (32, 32))

    def test_work_in_libc_between_two_calls_is_work(self):
        self.assertEqual(split(Rank(0).run(BARRIER, (MEMSET, 20), BARRIER)), (20, 2))
        self.assertEqual(split(Rank(0).run(BARRIER, (MEMSET, 2), BARRIER)), (0, 4))

    def test_a_thread_without_mpi_yields_for_itself(self):
        self.assertEqual(split(Rank(0).run("work", (YIELD, 9), "work")), (11, 0))

    def test_stacks_decide_alone(self):
        rank = Rank(0, stacks=b"dwarf").run(
            f"main {BARRIER} {PROGRESS}",
            (f"main {YIELD}", 2),
            (f"main {BARRIER} {MEMSET}", 20),
            ("main PMPI_Wtime@libmpi.so.40 x@libmpi.so.40", 4),
            ("main PMPI_Reduce@libmpi.so.40 my_sum", 8),
        )
        self.assertEqual(split(rank), (6, 29))
        found = report(rank.data(), "ranks")
        self.assertEqual(found["ranks"][0]["inferred"], 0)
        calls = cells(found["calls"], "function", "max")
        self.assertEqual(calls, [("PMPI_Barrier", 0.021), ("PMPI_Reduce", 0.008)])

    def test_frame_pointers_may_have_skipped_mpi(self):
        rank = Rank(0, stacks=b"fp").run(f"main {PROGRESS}", f"main {YIELD}", "main work")
        self.assertEqual(split(rank), (1, 2))


class Filter(unittest.TestCase):
    def chosen(self, *words):
        rows = report(imbalanced(), "hotspots", "-group-by", "rank", *words)["rows"]
        return sorted(row["rank"] for row in rows)

    def test_lists_of_ranks(self):
        self.assertEqual(self.chosen(), [0, 1, 2, 3])
        self.assertEqual(self.chosen("-rank", " 3, 0-1,90000"), [0, 1, 3])
        self.assertEqual(self.chosen("-rank", "0", "-rank", "2"), [0, 2])
        self.assertEqual(self.chosen("-filter", "Rank!=1-2"), [0, 3])

    def test_other_reports_take_it(self):
        self.assertEqual(report(imbalanced(), "summary", "-rank", "2")["samples"], 302)
        rows = report(imbalanced(), "processes", "-rank", "1")["rows"]
        self.assertEqual(cells(rows, "rank", "host", "pid"), [(1, "node1", 50)])
        found = report(imbalanced(), "ranks", "-rank", "0,3")
        self.assertEqual(cells(found["job"], "ranks", "missing", "straggler"), [(2, "", 3)])

    def test_bad_lists_are_refused(self):
        for text in ("", "x", "3-1", "1,", "-1", "1-", "4294967296"):
            done = run_report(imbalanced([0]), "hotspots", "text", "-rank", text)
            self.assertEqual(done.returncode, 2, text)
        done = run_report(imbalanced(), "hotspots", "text", "-rank", "7")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"It has 0-3.", done.stderr)


if __name__ == "__main__":
    ktap.main()
