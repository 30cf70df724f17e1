#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Each runtime of the table, as Debian ships it, in a program of known shape."""

import os
import re
import subprocess
from pathlib import Path

from lib import ktap
from waits.sleepers import PIPES, REASONS, THREADING, Case

PROGRAMS = Path(__file__).parent / "programs"
MPI = """
#include <mpi.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	prctl(PR_SET_NAME, rank ? "early" : "late");
	if (!rank)
		sleep(2);
	return MPI_Finalize();
}
"""


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Runtimes(Case):
    def build(self, *argv):
        subprocess.run(argv, cwd=self.folder, check=True, capture_output=True)

    def check_named(self, count, *argv, guesses=(), spinners="\0"):
        """Threads are called REASON-WORD. Their stacks are taken as they block, and then asleep."""
        collector = self.collect("--", *argv, **PIPES)
        collector.stdout.readline()
        (pid,) = (
            pid
            for pid in children(collector.pid)
            if not Path(f"/proc/{pid}/comm").read_text().startswith("sep")
        )
        self.settle(pid, spinners)
        self.control("-mark", "switched")
        self.control("-pause")
        self.control("-mark", "paused")
        self.control("-resume")
        self.wait_for_reading(collector)
        self.control("-mark", "read")
        recording = self.stop()
        collector.stdin.close()
        for mark in "switched", "read":
            threads = recording.report("threading", "-mark", mark)["threads"]
            named = [row for row in threads if row["comm"].split("-")[0] in REASONS]
            self.assertEqual(len(named), count, threads)
            for row in named:
                if not row["comm"].startswith(spinners):
                    self.assertEqual(max(REASONS, key=row.get), row["comm"].split("-")[0], row)
                    self.assertEqual(row["guessed"] > 0, row["comm"] in guesses, row)
        return recording

    def test_python(self):
        argv = ("/usr/bin/python3", PROGRAMS / "waiters.py")
        recording = self.check_named(10, *argv, guesses=["idle-loop"])
        (row,) = recording.report("waits", "-mark", "read", "-thread", "condition-queue")["rows"]
        self.assertIn("Queue.get", row["stack"])

    def test_libgomp(self):
        self.build("gcc", "-O1", "-fopenmp", PROGRAMS / "openmp.c")
        self.check_named(7, "./a.out", guesses=["idle-team"])

    @ktap.thorough
    def test_libomp(self):
        self.build("clang", "-O1", "-fopenmp", PROGRAMS / "openmp.c")
        argv = ("taskset", "-c", str(min(os.sched_getaffinity(0))), "./a.out")
        recording = self.check_named(7, *argv, guesses=["idle-team"], spinners="lock")
        # Its locks yield, and on one CPU they do so to each other.
        for row in recording.report("threading", "-thread", "lock-*", "-mark", "*")["threads"]:
            self.assertEqual(max(REASONS, key=row.get), "lock", row)
            self.assertGreater(row["lock"], 0)

    @ktap.thorough
    def test_hotspot(self):
        self.build("javac", "-d", ".", PROGRAMS / "Waiters.java")
        recording = self.check_named(12, "java", "Waiters")
        threads = recording.report("threading", "-mark", "read")["threads"]
        service = [row for row in threads if re.match(r"G[1C] |C[12] |VM |Finalizer", row["comm"])]
        self.assertGreater(len(service), 3)
        self.assertEqual({max(REASONS, key=row.get) for row in service}, {"idle"})
        (row,) = recording.report("waits", "-mark", "read", "-thread", "condition-wait")["rows"]
        self.assertEqual(row["function"], "Waiters.listen")

    @ktap.thorough
    def test_rust(self):
        self.build("rustc", "-O", PROGRAMS / "waiters.rs")
        self.check_named(8, "./waiters")

    @ktap.thorough
    def test_a_stripped_rust_program_has_only_guesses_for_its_futexes(self):
        self.build("rustc", "-O", "-C", "strip=symbols", PROGRAMS / "waiters.rs")
        process = self.spawn("./waiters", **PIPES)
        process.stdout.readline()
        self.settle(process.pid)
        self.collect("-target-pid", str(process.pid))
        rows = {row["comm"]: (row["reason"], row["guess"]) for row in self.stop().rows("waits")}
        self.assertEqual(rows["condition-var"], ("lock", True))
        self.assertEqual(rows["condition-join"], ("condition", False))

    def check_mpi(self, flavour, *options, **variables):
        (self.folder / "late.c").write_text(MPI)
        self.build(f"mpicc.{flavour}", "late.c")
        argv = (f"mpirun.{flavour}", *options, "-n", "2", "./a.out")
        self.sep(*THREADING, "--", *argv, env=os.environ | variables)
        recording = self.recording()
        threads = recording.report("threading")["threads"]
        reasons = [
            (row["comm"], max(REASONS, key=row.get)) for row in threads if row["lifetime"] > 1
        ]
        busy = {name: reason for name, reason in reasons if reason != "idle"}
        self.assertEqual(busy, {"early": "condition", "late": "sleep"})
        self.assertGreater(len(reasons), 3)
        row = recording.report("waits", "-thread", "early", "-reason", "condition")["rows"][0]
        self.assertEqual(row["function"], "main")
        self.assertRegex(row["decided_by"], "(?i)mpi_finalize")

    @ktap.thorough
    def test_open_mpi(self):
        options = (
            "--allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo"
        )
        self.check_mpi("openmpi", *options.split())

    @ktap.thorough
    def test_mpich(self):
        self.check_mpi("mpich", "-host", "localhost", UCX_TLS="self,sm")


ktap.main()
