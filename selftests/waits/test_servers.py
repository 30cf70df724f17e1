#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Debian's PostgreSQL against its own wait events, and Redis. Each has only a Unix socket."""

import signal
import subprocess
from collections import Counter
from pathlib import Path

from lib import ktap
from waits.sleepers import Case

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# One client holds the row, asleep, and the others queue for it.
ONE_ROW = "BEGIN; UPDATE counter SET n = n + 1; SELECT pg_sleep(0.01); COMMIT;"
SAMPLE = """
SELECT pid, application_name, wait_event_type, wait_event FROM pg_stat_activity
WHERE pid <> pg_backend_pid();
SELECT pg_sleep(0.003);
"""
BY_TYPE = {"Lock": "lock", "LWLock": "lock", "BufferPin": "lock", "IO": "io", "IPC": "condition"}
BY_TYPE |= {"Timeout": "sleep", "Activity": "idle", "Client": "idle", "": "running"}


def no_stack(recording):
    (run,) = recording.report("threading")["run"]
    return 100 * run["no_stack"] / run["lifetime"]


class PostgreSQL(Case):
    def setUp(self):
        super().setUp()
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.folder.chmod(0o777)
        init = (self.bin / "initdb", "-N", "-A", "trust", "-U", "tester", "--no-locale", "data")
        subprocess.run(init, cwd=self.folder, check=True, capture_output=True, **NOBODY)
        argv = (self.bin / "postgres", "-D", "data", "-k", self.folder, "-h", "")
        self.server = self.spawn(*argv, **QUIET, **NOBODY)
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.send_signal, signal.SIGQUIT)
        self.wait_for(lambda: not self.client("pg_isready", check=False).returncode)

    def argv(self, name, *words):
        database = () if name == "pg_isready" else ("postgres",)
        return (self.bin / name, "-h", self.folder, "-U", "tester", *words, *database)

    def client(self, name, *words, check=True, **more):
        argv = self.argv(name, *words)
        return subprocess.run(argv, capture_output=True, text=True, check=check, **more)

    def sample(self, times):
        lines = self.client("psql", "-XAt", input=SAMPLE * times).stdout.split()
        return [line.split("|") for line in lines]

    def compare(self, clients, times, tolerance, *words):
        """Percentages of the backends' time. A wait event lasts until its process runs again."""
        self.spawn(*self.argv("pgbench", "-n", "-T", "600", "-c", str(clients), *words), **QUIET)
        self.wait_for(lambda: [row[1] for row in self.sample(1)].count("pgbench") == clients)
        self.collect("-target-pid", str(self.server.pid))
        self.control("-mark", "sampled")
        samples = self.sample(times)
        self.control("-mark", "done")
        recording = self.stop()

        theirs = Counter(BY_TYPE[kind] for _, name, kind, _ in samples if name == "pgbench")
        backends = {pid for pid, name, *_ in samples if name == "pgbench"}
        options = ("-mark", "sampled", *(word for pid in backends for word in ("-process", pid)))
        ours = Counter()
        for row in recording.report("waits", *options)["rows"]:
            ours[row["reason"]] += row["percent"]
        for reason in "lock", "sleep", "io", "condition", "idle":
            share = 100 * theirs[reason] / theirs.total()
            print(f"# {reason}: {ours[reason]:.1f}%; by its own wait events {share:.1f}%")
            self.assertAlmostEqual(ours[reason], share, delta=tolerance, msg=reason)

        helpers = {int(pid) for pid, _, kind, _ in samples if kind == "Activity"}
        self.assertGreaterEqual(len(helpers), 4)
        for row in recording.report("threading")["threads"]:
            if row["pid"] in {*helpers, self.server.pid}:
                self.assertGreater(row["idle"], 0, row)
                self.assertEqual(row["guessed"], 0, row)
        first = recording.report("waits", "-mark", "sampled")["rows"][0]
        self.assertEqual((first["reason"], first["function"]), ("lock", "ProcSleep"))
        self.assertGreater(first["processes"], 1)
        print(f"# no stack: {no_stack(recording):.2f}%")
        return recording

    def test_four_clients_queue_for_one_row(self):
        self.client("psql", "-Xc", "CREATE TABLE counter AS SELECT 0 AS n")
        (self.folder / "one.sql").write_text(ONE_ROW.replace("; ", ";\n"))
        # Load turns the holder's sleep into waiting for its client, and either is at most 25%.
        recording = self.compare(4, 200, 20, "-f", "one.sql")
        findings = recording.report("summary", "-mark", "sampled")["analysis"]["findings"]
        self.assertEqual([item["code"] for item in findings[:2]], ["time", "lock"])

    @ktap.thorough
    def test_pgbench(self):
        self.client("pgbench", "-i", "-q")
        self.compare(8, 2000, 6)


@ktap.thorough
class Redis(Case):
    def test_its_own_threads_are_idle(self):
        socket = self.folder / "socket"
        argv = ("redis-server", "--port", "0", "--unixsocket", socket, "--save", "")
        server = self.spawn(*argv, "--io-threads", "2", **QUIET)
        self.wait_for(socket.exists)
        self.settle(server.pid)
        self.collect("-target-pid", str(server.pid))
        load = ("redis-benchmark", "-s", socket, "-c", "1", "-t", "set", "-n", "50000")
        subprocess.run(load, check=True, capture_output=True)
        recording = self.stop()
        main, *others = recording.report("threading")["threads"]
        self.assertEqual((main["tid"], main["is_idle"]), (server.pid, False))
        self.assertGreater(main["idle"], 10 * main["io"])
        self.assertGreaterEqual(len(others), 4)
        for row in others:
            self.assertGreater(row["idle"], 0.95 * row["lifetime"], row)
        print(f"# no stack: {no_stack(recording):.2f}%")
        self.assertLess(no_stack(recording), 1)


ktap.main()
