#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""More files than can be open at once. What they share must not change what any of them says."""

import gzip
import json
import random
import re
import resource
import subprocess
from collections import Counter

from lib import ktap
from lib.local import Case
from tb7 import scripted, spec
from tb7.crafted import BEGINNING, END, Shape, metadata, samples

FILES, OPEN_FILES, MANY = 60, 16, 60000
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


def long_table(name, **columns):
    """Of MANY rows. A column is one number for all, or the first and the step, both below 64."""
    kind, known = spec.TABLES[name]
    table = spec.varint(kind) + spec.varint(MANY)
    for number, (key, _) in enumerate(known, 1):
        if isinstance(columns.get(key), int):
            table += spec.column(number, spec.RUNS, spec.varint(columns[key]) + spec.varint(MANY))
        elif key in columns:
            first, step = columns[key]
            table += spec.column(number, spec.DELTA, bytes([2 * first, *[2 * step] * (MANY - 1)]))
    return spec.chunk(spec.SAMPLES if name == "samples" else spec.METADATA, table + b"\0")


def regular(number, *chunks, wall_time=0):
    """A host with one CPU and one thread."""
    run = {"tick": 1000, "host": b"%d" % number, "stacks": b"none", "wall_time": wall_time}
    events = [{"name": b"e%d" % kind, "kind": kind, "period": 1} for kind in (1, 4, 5)]
    events.append({"name": b"loads", "kind": 3, "period": 1, "flags": 8})
    head = (
        *(metadata("run", run), metadata("cpus", {}), metadata("events", *events)),
        *(metadata("processes", {"pid": 1}), metadata("threads", {"process": 1, "tid": 1})),
    )
    end = metadata("end", {"time": 10**9, "cause": b"duration"})
    return b"".join((spec.HEAD, *head, *chunks, end))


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
        names = self.write([regular(n, long_table("samples", time=(n, 4))) for n in range(10)])
        text = self.run_sep("-export", "script", "-perf-script", "time", "-out", "-", *names)[0]
        times = [round(float(time) * 1e6) for time in re.findall(r"([\d.]+):", text)]
        wanted = sorted(number + 4 * step for number in range(10) for step in range(MANY))
        self.assertTrue(times == wanted)

    def check_busy_cpus(self, count):
        """Pairs of hosts, one after another. Each is busy for 30 of 50 us, and both for 10."""
        files = [
            regular(
                number,
                long_table(
                    "samples", event=2, thread=1, time=(30 + number % 2 * 20, 50), weight=30000
                ),
                wall_time=number // 2 * MANY * 50000,
            )
            for number in range(count)
        ]
        rows = self.report("threading", *self.write(files))["concurrency"]
        seconds = [row["seconds"] / (count // 2) for row in rows]
        self.assertEqual(len(seconds), 3)
        self.assertAlmostEqual(seconds[1], MANY * 40e-6, delta=0.01)
        self.assertAlmostEqual(seconds[2], MANY * 10e-6, delta=0.01)

    def test_each_host_has_its_own_cpus(self):
        self.check_busy_cpus(2)

    @ktap.thorough
    def test_more_runs_than_threading_holds(self):
        self.check_busy_cpus(80)

    @ktap.thorough
    def test_more_stacks_than_pprof_holds(self):
        chunks = (
            long_table("locations", offset=(0, 1)),
            long_table("samples", thread=1, location=(1, 1)),
        )
        self.run_sep(
            "-export", "pprof", "-out", "p", *self.write([regular(n, *chunks) for n in range(20)])
        )
        data, count = spec.Bytes(gzip.decompress((self.folder / "p").read_bytes())), 0
        while data.more():
            tag, value = data.varint(), data.varint()
            data.take(value if tag & 7 == 2 else 0)
            count += tag >> 3 == 2
        self.assertEqual(count, 20 * MANY)

    def test_the_heaviest_cache_lines_are_exact(self):
        """Each file has 60,000 lines, and comes back to its first at its end."""
        light = long_table("samples", thread=1, event=3, address=(0, 63), weight=1)
        names = []
        for number in range(9):
            heavy = samples({"thread": 1, "event": 3, "weight": 1000 + number})
            names.append(regular(number, heavy, light, heavy))
        words = ("-report", "memory", "-format=json", "-limit=9", *self.write(names))
        text, said = self.run_sep(*words)
        rows = [(row["accesses"], row["mean_latency"]) for row in json.loads(text)["lines"]]

        self.assertEqual(rows, [(4, (2 * (1000 + number) + 2) / 4) for number in range(8, -1, -1)])
        self.assertIn("100,000 cache lines", said)

    def test_generated_code_is_bounded(self):
        files = []
        for number in range(6):
            shape = scripted.Scripted(host=b"%d" % number)
            shape.sample("hot@/nowhere/Job.java#3", 10)
            shape.add("code", address=0x1000, bytes=b"90c3")
            shape.add("placements", location=1, code=1)
            shape.tables["code"] += [{"bytes": b"90" * 30000}] * 100
            files.append(shape.data())
        names = self.write(files)
        result = self.report("annotate", "hot", *names)

        self.assertEqual(result["samples"], 60)
        self.assertEqual(sum(row["samples"] for row in result["rows"] if row["text"] == "nop"), 50)
        self.assertIn("code of 1 of the 6 files", self.run_sep("-report", "summary", *names)[1])

    def test_a_damaged_file_is_named(self):
        rng = random.Random(5)
        bad = BEGINNING + spec.chunk(spec.SAMPLES, spec.table("samples", {"frame": 9})) + END
        names = self.write([rank(0, rng), bad, rank(1, rng)])
        self.assertIn(
            "'1.tb7' is damaged", self.sep("-report", "hotspots", *names, status=1).stderr
        )


ktap.main()
