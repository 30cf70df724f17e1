#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The bytes that a result keeps of generated code. Each piece of code has its own name in it."""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path

from jit import case
from lib import ktap
from tb7 import spec

GENERATOR = ktap.WORKLOADS / "generator"
ARENA, ARENA_SIZE = 0x10000000, 4096


def code_of(name):
    return bytes.fromhex("48ffcf75fbb8") + name.ljust(4, b"\0") + b"\xc3"


class Kept(case.Case):
    def file(self, name="r"):
        return spec.File((self.folder / f"{name}.tb7").read_bytes())

    def kept(self, name="r"):
        """The samples whose code is kept, by name. None may have another's bytes."""
        file, counts = self.file(name), Counter()
        for sample in file.tables["samples"]:
            if found := file.code_at(sample["location"]):
                start, code, offset = found
                right = file.row("threads", sample["thread"])["name"]
                self.assertEqual(code[:11], code_of(right))
                self.assertEqual(start + offset, file.stack(sample)[0][0])
                counts[right.decode()] += 1
        return counts

    def annotate(self, function, *names):
        done = self.sep("-report", "annotate", function, *(names or ["r"]), "-format", "json")
        return [row for row in json.loads(done.stdout)["rows"] if row["address"]], done.stderr

    def assert_listed(self, function, *names, start=ARENA):
        rows, _ = self.annotate(function, *names)
        constant = int.from_bytes(function.encode(), "little")
        texts = ["dec rdi", f"jnz {start:#x}", f"mov eax, {constant:#x}", "ret"]
        self.assertEqual([row["text"] for row in rows], texts * max(len(rows) // 4, 1))
        self.assertEqual(int(rows[0]["address"], 16), start)
        return sum(row["samples"] for row in rows)

    def until_kept(self, steps, *options):
        """Collects from a generator that runs its last code until the file has that."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.spawn(GENERATOR, "wait", *steps.split(), "run=100000", **pipes)
        self.addCleanup(Path(f"/tmp/perf-{int(process.stdout.readline())}.map").unlink, True)
        collector = self.start("-jit", "-target-pid", str(process.pid), *options)
        process.stdin.close()
        last = code_of(steps.rpartition("=")[2].encode()).hex().encode()
        self.wait_for(lambda: any(last in row["bytes"] for row in self.file().tables["code"]))
        process.kill()
        self.assertEqual(collector.wait(), 0)

    def test_a_jitdump_has_each_piece_that_had_the_address(self):
        steps = "dump load=one run=60 load=two run=60 next load=tri run=60"
        functions = self.record("--", GENERATOR, *steps.split()).functions
        self.assertEqual(self.kept(), {name: functions[name] for name in ("one", "two", "tri")})
        for name, start in (("one", ARENA), ("two", ARENA), ("tri", ARENA + 64)):
            self.assertEqual(self.assert_listed(name, start=start), functions[name])
        self.assertEqual({row["line"] for row in self.annotate("two")[0]}, {102})

    def test_a_map_gets_what_was_in_memory_and_never_its_successor(self):
        early = " ".join(f"load=n{number} run=15" for number in range(12))
        self.until_kept(f"map {early} load=last")
        self.assertEqual(self.assert_listed("last"), self.kept()["last"])

    def test_a_map_cannot_bring_data_into_the_file(self):
        self.until_kept("greedy map load=one")
        (row,) = self.file().tables["code"]
        self.assertEqual(row["bytes"].decode(), code_of(b"one").ljust(ARENA_SIZE, b"\0").hex())

    def test_code_that_is_hardly_sampled_or_not_announced_is_left_out(self):
        steps = "dump load=one run=30 next secret=two run=100"
        self.record("-freq", "200", "--", GENERATOR, *steps.split())
        self.assertEqual(self.file().tables["code"], [])
        self.assertIn("takes 10 samples", self.annotate("one")[1])
        self.assertIn("no perf map or jitdump", self.annotate("[unknown]@jit")[1])

    def test_a_merge_keeps_each_files_own(self):
        counts = Counter()
        for name, steps in (("a", "load=one"), ("b", "load=two run=40 load=one")):
            self.record("--", GENERATOR, "dump", *steps.split(), "run=40")
            counts += self.kept()
            (self.folder / "r.tb7").rename(self.folder / f"{name}.tb7")
        for function in ("one", "two"):
            self.assertEqual(self.assert_listed(function, "a", "b"), counts[function])

    def test_a_flight_recorder_keeps_it_in_each_segment(self):
        steps = "dump load=old run=100 next load=one run=100000"
        process = self.spawn(GENERATOR, *steps.split())
        self.wait_for(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "one\n")
        collector = self.start("-ring-buffer", "0.5", "-target-pid", str(process.pid))
        time.sleep(1.7)
        process.kill()
        self.assertEqual(collector.wait(), 0)
        self.assertEqual(set(self.kept()), {"one"})
        self.assertGreater(self.kept()["one"], self.recording().functions["one"] - 20)


if __name__ == "__main__":
    ktap.main()
