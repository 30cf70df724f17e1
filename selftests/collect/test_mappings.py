#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Samples get the module and the process that really ran, or none, whatever records were lost."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import ClassVar

from jit import case
from lab import product
from lib import case as lab
from lib import ktap, local

MAPPER = ktap.WORKLOADS / "mapper"
PLUGIN = 0x10000000


def at_plugin(recording, *keys):
    rows = [row for row in recording.rows("samples") if 0 <= int(row["address"], 16) - PLUGIN < 16]
    return Counter(tuple(row[key] for key in keys) for row in rows)


class Losses(local.Case):
    def lose(self, steps, *options):
        """Runs STEPS while the ring is full, so their records are lost, and then drains it."""
        burst = f"load=alpha wait down=20000 {steps} wait run=300"
        argv = [ktap.SEP, *local.START, "-out", "r", "-buffer-size", "64K", *options, "--"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        collector = self.spawn(*argv, MAPPER, *burst.split(), **pipes)
        for number in (signal.SIGSTOP, signal.SIGCONT):
            self.assertEqual(collector.stdout.readline(), "waiting\n")
            collector.send_signal(number)
            print(file=collector.stdin, flush=True)
        self.assertEqual(collector.wait(), 0, collector.stderr.read())
        recording = self.recording()
        self.assertGreater(recording.summary["lost_tasks"] + recording.summary["lost"], 0)
        return at_plugin(recording, "comm", "module")

    def setUp(self):
        """On one CPU, the ring that is full is the one that every record goes to."""
        super().setUp()
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})

    def assert_only(self, found, comm, module):
        self.assertGreater(found[comm, module], found.total() / 2, found)
        self.assertLessEqual({name for name, _ in found}, {comm, "[unknown]"}, found)
        self.assertLessEqual({name for _, name in found}, {module, "[unknown]"}, found)

    def test_a_mapping(self):
        self.assert_only(self.lose("load=bravo"), "mapper", "bravo")

    def test_a_mapping_in_a_flight_recorder(self):
        self.assert_only(self.lose("load=bravo", "-ring-buffer", "60"), "mapper", "bravo")

    def test_an_exec(self):
        shutil.copy(MAPPER, self.folder / "other")
        self.assert_only(self.lose("exec=./other load=bravo"), "other", "bravo")


class Names(case.Case):
    def test_shared_anonymous_memory(self):
        for kind in ("shared", "sysv"):
            plain = self.record("--", MAPPER, f"memory={kind}", "run=40")
            self.assertEqual(set(at_plugin(plain, "module")), {("[anon]",)})
            named = self.record("--", MAPPER, f"memory={kind}", "announce=hot", "run=40")
            self.assertEqual(set(at_plugin(named, "module", "function")), {("[jit]", "hot")})

    def test_a_set_id_program_on_the_whole_system(self):
        program = shutil.copy(MAPPER, self.folder / "privileged")
        os.chown(program, 0, 12345)
        os.chmod(program, 0o2755)
        self.sep(*local.START, "-a", "-out", "r", "--", program, "load=setid", "run=50")
        found = at_plugin(self.recording(), "module", "comm")
        self.assertEqual({comm for module, comm in found if module == "setid"}, {"privileged"})


@ktap.thorough
class Driver(lab.Case):
    options: ClassVar = {"add": [MAPPER]}

    def test_a_lost_mapping(self):
        self.sh("""
            mkfifo to from
            sep -start -engine timer -buffer-size 64K -out r -- \\
                ./mapper load=alpha wait down=3000 load=bravo wait run=1000 <to >from &
            exec 3>to 4<from
            for signal in STOP CONT; do read line <&4; kill -$signal $!; echo >&3; done
            wait $!
        """)
        recording = self.recording()
        self.assertGreater(recording.summary["lost_tasks"], 0)
        self.assertEqual(set(at_plugin(recording, "module")) - {("[unknown]",)}, {("bravo",)})


@ktap.thorough
class NoProbes(lab.Case):
    """The driver, made to ask for a kprobe and a tracepoint that the kernel lacks."""

    @classmethod
    def setUpClass(cls):
        module = product.module("6.12").read_bytes()
        for name in b"perf_event_mmap\0", b"sched_process_fork\0":
            module = module.replace(name, name.upper())
        path = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "sepdrv.ko")
        path.write_bytes(module)
        cls.options = {"kernel": "6.12", "module": path, "add": [MAPPER]}
        super().setUpClass()

    def test_a_replaced_mapping_and_an_exec(self):
        self.sh("cp mapper other")
        steps = "load=alpha load=bravo run=2000 load=charlie exec=./other load=delta run=2000"
        recording = self.collect(f"-engine timer -- ./mapper {steps}")
        self.assertIn("no_probes", recording.notices)
        found = at_plugin(recording, "comm", "module")
        right = {("mapper", "bravo"), ("other", "delta")}
        self.assertEqual({key for key in found if key[1] != "[unknown]"}, right, found)


if __name__ == "__main__":
    ktap.main()
