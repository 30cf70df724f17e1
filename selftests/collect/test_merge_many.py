#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""More files than can be open at once. What they share must not change what any of them says."""

import json
import random
import re
import resource
import subprocess
from collections import Counter

from lib import ktap
from lib.local import Case
from tb7 import scripted, spec
from tb7.crafted import BEGINNING, END, Shape, metadata

FILES, OPEN_FILES = 60, 16
KERNEL_BASE = 0xFFFFFFFF80000000


def rank(number, rng, unruly=False):
    """Some functions of a program and of a kernel, each at this rank's own address.

    If `unruly`, its symbols can contradict those of other ranks, though the build is the same.
    """
    host = f"node{number // 4}".encode()
    shape = Shape(host=host, boot_id=host, target_pid=100 + number)
    thread = shape.thread(100 + number, "job")
    slide = number // 4 << 21
    kernel = shape.add("modules", kind=2, base=KERNEL_BASE, path=b"[kernel]", build_id=b"aa")
    programs = []
    for copy in range(2):  # it is mapped twice
        row = {"kind": 1, "path": b"/nowhere/job", "build_id": b"bb", "inode": 2 * number + copy}
        programs.append(shape.add("modules", **row))
        start = (2 * number + copy + 1) << 32
        shape.add("mappings", process=1, module=programs[-1], start=start, length=1 << 20)

    def location(module, shift=0):
        index = rng.randrange(8)
        start, size, name = 0x100 * index, 0x100, f"f{module == kernel:d}{index}"
        if unruly and rng.random() < 0.15:
            start += rng.choice((0, 0x40, 0x80))
            size, name = rng.choice((0, 0x40, 0x200)), f"g{start}{rng.randrange(2)}"
        if not unruly or rng.random() < 0.9:
            shape.add("symbols", module=module, start=start + shift, size=size, name=name.encode())
        offset = 0x100 * index + 0x40 * rng.randrange(4)
        found = shape.add("locations", module=module, offset=offset + shift)
        line = offset + unruly * number % 2
        shape.add("lines", location=found, file=shape.add("texts", text=b"job.c"), line=line)
        return found

    for step in range(4 if unruly else 40):
        frame = 0
        for _ in range(rng.randrange(3)):
            row = {"location": location(rng.choice(programs)), "flags": rng.randrange(2)}
            frame = shape.add("frames", caller=frame, **row)
        own = location(kernel, slide) if step % 2 else location(programs[0])
        time = 1000 * step + number
        shape.samples.append({"thread": thread, "location": own, "frame": frame, "time": time})
    shape.add("notices", code=b"own", text=f"rank {number} has a notice".encode())
    return shape.data()


def script_rank(number, rng):
    """Each numbers the functions in the order in which it meets them."""
    shape = scripted.Scripted(host=f"node{number}".encode())
    shape.sample(f"{scripted.START} eval@vm")  # the interpreter is one build
    names = [f"f{index}@/nowhere/job.py#{index}-{index + 1}" for index in range(1, 7)]
    for _ in range(10):
        stack = " eval@vm ".join(rng.choices([*names, "@[python]"], k=2))
        shape.sample(f"{scripted.START} {stack} eval@vm", rng.randrange(1, 5))
    return shape.data()


def regular(host, count, first):
    """`count` samples, 4 microseconds apart."""
    run = metadata("run", {"tick": 1000, "host": host, "stacks": b"none"})
    events = metadata("events", {"name": b"cpu-clock", "kind": 1, "period": 1000})
    times = spec.column(5, spec.DELTA, bytes([2 * first]) + bytes([8]) * (count - 1))
    table = spec.varint(spec.TABLES["samples"][0]) + spec.varint(count) + times + b"\0"
    return spec.HEAD + run + events + spec.chunk(spec.SAMPLES, table) + END


class Many(Case):
    def write(self, files):
        for number, data in enumerate(files):
            (self.folder / f"{number}.tb7").write_bytes(data)
        return [f"{number}.tb7" for number in range(len(files))]

    def run_sep(self, *words, **more):
        done = subprocess.run(
            [ktap.SEP, *words],
            cwd=self.folder,
            capture_output=True,
            check=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES,) * 2),
            **more,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode(), done.stderr.decode()

    def report(self, kind, *words, **more):
        return json.loads(self.run_sep("-report", kind, *words, "-format=json", **more)[0])

    def sums(self, kind, keys, *words):
        total = Counter()
        for row in self.report(kind, *words)["rows"]:
            total[tuple(str(row[key]) for key in keys.split())] += row["samples"]
        return +total

    def check_each_sample(self, files):
        """Against the second reader, which sees one file at a time."""
        names, wanted, lines = self.write(files), [], Counter()
        for file in map(spec.File, files):
            numbers = {row["location"]: row["line"] for row in file.tables["lines"]}
            for sample in file.tables["samples"]:
                stack = [(at, (name or b"[unknown]").decode()) for at, name in file.stack(sample)]
                wanted.append((sample["time"], file.tables["run"][0]["host"].decode(), stack))
                lines[str(numbers[sample["location"]]),] += 1
        rows = [
            (
                round(row["time"] * 1e6),
                row["host"],
                [(int(at["address"], 16), at["function"].split()[0]) for at in row["stack"]],
            )
            for row in self.report("samples", *names)["rows"]
        ]
        self.assertEqual(len(rows), len(wanted))
        for row, own in zip(rows, sorted(wanted), strict=True):
            self.assertEqual(row, own)
        self.assertEqual(self.sums("lines", "line", *names), lines)
        return names

    def test_ranks_keep_their_addresses_and_share_their_rows(self):
        rng = random.Random(1)
        names = self.check_each_sample([rank(number, rng) for number in range(FILES)])
        said = self.run_sep("-report", "hotspots", "-verbose", *names)[1]
        # Each has a blank row, and then three modules of 32 locations.
        self.assertIn(": 4 modules, 97 locations", said)
        self.assertEqual(len(re.findall("has a notice", said)), 4)
        self.assertIn(f"{FILES} notices like that", said)

    def test_symbols_that_contradict_each_other(self):
        for seed in range(12):
            rng = random.Random(seed)
            self.check_each_sample([rank(number, rng, unruly=True) for number in range(FILES // 2)])

    def test_totals_are_the_sums_of_each_files(self):
        rng = random.Random(2)
        names = self.write([script_rank(number, rng) for number in range(OPEN_FILES + 4)])
        for question in (
            ("callstacks", "module stack"),
            ("lines", "module function file line"),
            ("callstacks", "stack", "-native"),
        ):
            apart = sum((self.sums(*question, name) for name in names), Counter())
            self.assertEqual(self.sums(*question, *names), apart)
        said = self.run_sep("-report", "hotspots", "-verbose", *names)[1]
        self.assertIn(": 5 modules, 12 locations", said)

    def test_repeats_are_said_only_a_few_times(self):
        rng = random.Random(3)
        names = self.write([rank(number, rng) for number in range(10)])
        text, said = self.run_sep("-report", "summary", "-format=json", *names * 30)

        self.assertEqual(json.loads(text)["samples"], 400)
        self.assertEqual(said.count("is left out"), 4)
        self.assertIn("290 of the 300 files", said)

    def test_a_pipe_is_read_once(self):
        rng = random.Random(4)
        piped, *files = (rank(number, rng) for number in range(3))
        names = self.write(files)
        self.assertEqual(self.report("summary", "-", *names, input=piped)["samples"], 120)
        self.assertEqual(self.report("summary", "-", "0", input=files[0])["samples"], 40)

    def test_more_samples_than_are_sorted_in_memory(self):
        names = self.write([regular(b"%d" % number, 60000, number) for number in range(10)])
        text = self.run_sep("-export", "script", "-perf-script", "time", "-out", "-", *names)[0]
        times = [round(float(time) * 1e6) for time in re.findall(r"([\d.]+):", text)]
        wanted = sorted(number + 4 * step for number in range(10) for step in range(60000))
        self.assertTrue(times == wanted)

    def test_a_damaged_file_is_named(self):
        rng = random.Random(5)
        bad = BEGINNING + spec.chunk(spec.SAMPLES, spec.table("samples", {"frame": 9})) + END
        names = self.write([rank(0, rng), bad, rank(1, rng)])
        self.assertIn(
            "'1.tb7' is damaged", self.sep("-report", "hotspots", *names, status=1).stderr
        )


ktap.main()
