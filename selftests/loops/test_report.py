#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-report loops, on results that put samples at chosen instructions of code that is never run."""

import csv
import io
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from lib import ktap
from tb7 import crafted

HERE = Path(__file__).resolve().parent
END_UNNAMED = 2  # the report looks up the symbols
BRANCH_ANY, BRANCH_CALL = 8, 16
FOLDER = tempfile.TemporaryDirectory()


def run(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def build(name, source, *options, compiler="gcc"):
    path = Path(FOLDER.name, name)
    run(compiler, "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id", *options, "-o", path, source)
    return path


def labels_of(binary):
    found = re.findall(r"^(\w+) [tT] (\S+)$", run("nm", binary), re.MULTILINE)
    return {name.removeprefix(".L"): int(address, 16) for address, name in found}


def instructions_of(binary):
    listing = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary)
    return [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]


SHAPES = build("shapes.so", HERE / "shapes.S")
LABELS = labels_of(build("labels.so", HERE / "shapes.S", "-Wa,-L", "-Wl,--discard-none"))


class Result(crafted.Shape):
    """Its locations are labels of shapes.S, or addresses, which here are offsets too."""

    def __init__(self, binary=SHAPES, *events, **run_row):
        super().__init__(*events, **{"vector_isa": b"AVX-512"} | run_row)
        self.tables["end"][0]["flags"] = END_UNNAMED
        self.binary = binary
        self.module = self.map(binary)

    def map(self, binary, base=0):
        status = binary.stat()
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1].encode()
        stamp = {"inode": status.st_ino, "size": status.st_size, "mtime": status.st_mtime_ns}
        return self.add(
            "modules", kind=1, base=base, path=bytes(binary), build_id=build_id, **stamp
        )

    def location(self, where):
        """A caller's is written as "nest.return-1"."""
        name, _, less = where.partition("-")
        offset = int(name) if name.isdigit() else LABELS[name] - int(less or 0)
        return self.add("locations", module=self.module, offset=offset)

    def everywhere(self):
        for address in instructions_of(self.binary):
            self.sample(str(address))
        return self

    def record(self, *branches):
        """A sample after these, the oldest first. Each is "FROM TO"."""
        older = 0
        for branch in branches:
            ends = dict(zip(("from", "to"), map(self.location, branch.split()), strict=True))
            older = self.add("branches", older=older, **ends)
        self.sample(branches[-1].split()[1], branch=older)

    def report(self, *words):
        return crafted.report(self.data(), "loops", *words)


def result_at(*places, binary=SHAPES, **more):
    result = Result(binary, **more)
    for place in places:
        result.sample(place)
    return result


def by_label(rows):
    names = {hex(address): name for name, address in LABELS.items() if "." in name}
    return {names.get(row["address"], row["address"]): row for row in rows}


def values(row, *keys):
    return tuple(row[key] for key in keys)


class ControlFlow(unittest.TestCase):
    def self_of(self, *places, **more):
        rows = result_at(*places, **more).report()["rows"]
        return {name: row["samples"] for name, row in by_label(rows).items()}

    def test_jump_tables(self):
        (row,) = result_at("switch.case", "switch.out", "switch.handler").report()["rows"]
        self.assertEqual(values(row, "samples", "instructions"), (1, 7))

    def test_jumps_without_a_table(self):
        found = self.self_of("threaded.first", "threaded.add", "threaded.stop")
        self.assertEqual(list(found.values()), [1])

    def test_an_interpreter(self):
        (row,) = result_at("interpreter.loop").report()["rows"]
        self.assertEqual(values(row, "instructions", "causes"), (130, ["dispatch"]))

    def test_cold_parts_are_in_their_loop(self):
        stripped = Path(FOLDER.name, "cold.so")
        run("objcopy", "--strip-all", "-N", "split.cold", SHAPES, stripped)
        for binary in (SHAPES, stripped):
            for places in (("split.rare",), ("split.back",), ("split.rare", "split.back")):
                rows = by_label(result_at(*places, binary=binary).report()["rows"])
                self.assertEqual(list(rows), ["split.loop"])
                self.assertEqual(
                    values(rows["split.loop"], "samples", "divisions"), (len(places), 1)
                )

    def test_calls_that_do_not_return(self):
        self.assertEqual(self.self_of("checked.first", "checked_locally.first"), {})

    def test_a_loop_with_two_entries(self):
        found = self.self_of("two_entries.first", "two_entries.second")
        self.assertEqual(found, {"two_entries.first": 2})

    def test_data_among_the_instructions(self):
        self.assertEqual(self.self_of("after_data.inside"), {"after_data.loop": 1})

    def test_stripped_functions(self):
        script = Path(FOLDER.name, "none.map")
        script.write_text("{ local: *; };")
        binary = build("stripped.so", HERE / "shapes.S", "-s", f"-Wl,--version-script={script}")
        plain = Result().everywhere().report()["rows"]
        rows = Result(binary).everywhere().report()["rows"]
        self.assertFalse({row["function"] for row in rows} & set(LABELS))
        shapes = [
            sorted(values(row, "vector_bits", "instructions", "depth") for row in each)
            for each in (plain, rows)
        ]
        self.assertEqual(*shapes)

    def test_code_without_bounds(self):
        rows = by_label(result_at("bare.inside").report()["rows"])
        self.assertEqual(values(rows["bare.loop"], "samples", "vector_bits"), (1, 256))


class Time(unittest.TestCase):
    def setUp(self):
        self.result = Result()
        for stack, count in {
            "nest.before": 1,
            "nest.outer": 2,
            "nest.middle": 4,
            "nest.inner": 8,
            "nest.return-1 leaf.start": 16,
            "nest.return-1 nest.return-1 nest.inner": 32,
            "leaf.start": 37,
        }.items():
            self.result.sample(stack, count, at=count / 10)

    def test_self_and_total(self):
        report = self.result.report()
        keys = ("id", "parent", "depth", "percent", "total_percent", "seconds", "total_seconds")
        self.assertEqual(
            {name: values(row, *keys) for name, row in by_label(report["rows"]).items()},
            {
                "nest.inner": (1, 2, 3, 40, 40, 0.04, 0.04),
                "nest.middle": (2, 3, 2, 4, 60, 0.004, 0.06),
                "nest.outer": (3, 0, 1, 2, 62, 0.002, 0.062),
            },
        )
        self.assertEqual(values(report, "loop_percent", "scalar_percent"), (46, 46))

    def test_filters_and_order(self):
        rows = self.result.report("-from", "0.3", "-to", "1", "-sort", "total")["rows"]
        self.assertEqual(
            [values(row, "samples", "total") for row in rows], [(0, 12), (4, 12), (8, 8)]
        )

    def test_one_file_at_two_addresses(self):
        self.result.module = self.result.map(SHAPES, base=1 << 30)
        self.result.sample("nest.inner", 100)
        self.assertEqual([row["samples"] for row in self.result.report()["rows"]], [140, 4, 2])

    def test_each_name_and_format(self):
        data, rows = self.result.data(), self.result.report()["rows"]
        self.assertEqual(crafted.report(data, "survey")["rows"], rows)
        table = list(csv.DictReader(io.StringIO(crafted.output(data, "loops", "csv"))))
        self.assertEqual([list(row) for row in table], [list(row) for row in rows])
        text = crafted.output(data, "loops", "text", "-limit", "1").splitlines()
        self.assertRegex(text[-1], r"^ +1 +2 +40.00% +40.00% +0.040 s +scalar +x86 +int32 .* nest$")

    def test_a_file_that_is_gone_or_changed(self):
        for other in (None, HERE / "obstacles.c"):
            binary = Path(shutil.copy(SHAPES, Path(FOLDER.name, "lost.so")))
            result = result_at("nest.inner", binary=binary)
            result.module = result.map(SHAPES)
            result.sample("copy.loop")
            binary.unlink()
            if other:
                build("lost.so", other)
            with tempfile.TemporaryDirectory() as nowhere:
                done = crafted.run_report(result.data(), "loops", "text", cwd=nowhere)
            self.assertRegex(
                done.stderr.decode(), r"loops of \S+lost.so: the build that ran is gone"
            )
            self.assertRegex(done.stdout.decode(), r"(?s)50.0% of the time .* not be read.* copy\n")


class Shapes(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.report = Result().everywhere().report()
        cls.rows = {row["function"]: row for row in cls.report["rows"]}

    def test_widths_and_types(self):
        for name, expected in {
            "sse_f32": (128, "SSE", "float32"),
            "avx_f64": (256, "AVX", "float64"),
            "avx_i16": (128, "AVX", "int16"),
            "avx2_gather": (256, "AVX2", "float32"),
            "avx512_i8": (512, "AVX-512", "int8"),
            "avx512_half": (256, "AVX-512", "float64"),
            "pairs": (64, "SSE2", "float32"),
            "copy": (128, "SSE", ""),
            "libmvec": (256, "AVX", "float64"),
            "scalar_tricks": (0, "SSE2", "float64"),
            "scalar_convert": (0, "SSE2", "float64"),
            "scalar_maximum": (0, "SSE4", "int32"),
        }.items():
            with self.subTest(name):
                self.assertEqual(values(self.rows[name], "vector_bits", "isa", "element"), expected)

    def test_mix(self):
        keys = ("instructions", "loads", "stores", "arithmetic", "divisions", "gathers", "calls")
        self.assertEqual(values(self.rows["avx_f64"], *keys), (7, 2, 1, 3, 2, 0, 0))
        self.assertEqual(values(self.rows["avx2_gather"], *keys), (7, 2, 0, 2, 0, 1, 0))
        self.assertEqual(values(self.rows["zero_counts"], *keys), (7, 1, 1, 4, 0, 0, 0))
        middle = by_label(self.report["rows"])["nest.middle"]
        self.assertEqual(values(middle, *keys), (5, 0, 0, 1, 0, 0, 1))

    def test_parts_without_lines(self):
        result = Result()
        for count, name in enumerate(("body", "peel", "remainder", "version", "another"), 1):
            result.sample(f"parts.{name}", count)
        report = result.report()
        whole, another = report["rows"]
        self.assertEqual(values(whole, "samples", "vector_bits", "element"), (10, 256, "float32"))
        self.assertEqual(
            {
                name: values(part, "part", "samples")
                for name, part in by_label(whole["parts"]).items()
            },
            {
                "parts.body": ("body", 1),
                "parts.peel": ("peel", 2),
                "parts.remainder": ("remainder", 3),
                "parts.version": ("scalar version", 4),
            },
        )
        self.assertEqual(values(another, "samples", "causes"), (5, ["reduction"]))
        self.assertEqual(values(report, "vector_percent", "mean_vector_bits"), (6.67, 256))
        self.assertIn("90% of its time in scalar code", report["findings"][1]["text"])

    def test_narrow_is_by_the_recorded_cpu(self):
        names = ("sse_f32", "avx_i16", "avx_f64", "avx512_half", "avx512_i8")
        march, preferred = ["march"], ["preferred_width"]
        for isa, expected in {
            b"SSE4": [[], [], [], [], []],
            b"AVX": [march, [], [], [], []],
            b"AVX-512, AVX2": [march, march, [], [], []],
            b"AVX-512": [march, march, march, preferred, []],
            b"": [[], [], [], [], []],
        }.items():
            report = result_at(*(f"{name}.loop" for name in names), vector_isa=isa).report()
            rows = {row["function"]: row for row in report["rows"]}
            self.assertEqual([rows[name]["causes"] for name in names], expected, isa)
            codes = [each["code"] for each in report["findings"] + report["missing"]]
            self.assertEqual(codes.count("narrow_loop"), sum(map(bool, expected)))
            self.assertEqual("no_cpu_isa" in codes, not isa)


class Causes(unittest.TestCase):
    def rows_of(self, compiler, *options):
        binary = build("obstacles.so", HERE / "obstacles.c", "-g", *options, compiler=compiler)
        rows = Result(binary, vector_isa=b"SSE4").everywhere().report()["rows"]
        source = (HERE / "obstacles.c").read_text()
        self.assertEqual(
            sorted(row["line"] for row in rows),
            [n for n, line in enumerate(source.splitlines(), 1) if line.startswith("\tfor")],
        )
        return rows

    def test_each_obstacle_is_named_first(self):
        for command in ("gcc -O2", "clang -O2 -fno-vectorize -fno-slp-vectorize"):
            for row in self.rows_of(*command.split()):
                with self.subTest(command, function=row["function"]):
                    self.assertRegex(row["function"], f"^{row['causes'][0]}", row["causes"])

    def test_unoptimized_code(self):
        for compiler in ("gcc", "clang"):
            firsts = {row["causes"][0] for row in self.rows_of(compiler, "-O0")}
            self.assertEqual(firsts, {"unoptimized"})

    def test_a_loop_is_hot_by_its_callee(self):
        binary = build("obstacles.so", HERE / "obstacles.c", "-g", "-O2")
        code = run("objdump", "-d", "--disassemble=call", binary)
        after = int(re.search(r"\tcall .*\n +(\w+):", code)[1], 16)
        result = Result(binary)
        result.sample(f"{after - 1} {labels_of(binary)['x87']}")
        self.assertRegex(
            result.report()["findings"][1]["text"],
            r"obstacles.c:12 in call takes 100.0% .* is scalar.* a call, of sin\.",
        )


class Lines(unittest.TestCase):
    def lines_of(self, source, text, compiler, *, age=0):
        path = Path(FOLDER.name, source)
        path.write_text(text)
        binary = build("lines.so", path, "-g", "-O3", compiler=compiler)
        os.utime(path, (0, binary.stat().st_mtime - 10 + age))
        rows = Result(binary).everywhere().report()["rows"]
        return sorted(values(row, "line", "depth", "inlined_from", "call_line") for row in rows)

    def test_inlined_copies_and_a_nest_on_one_line(self):
        text = """static inline void fill(volatile int *a, int n) {
            for (int i = 0; i < n; i++)
                a[i] = i;
        }
        void f(volatile int *a, int n, int m) {
            fill(a, n);
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[j] = i;
            fill(a, m);
        }"""
        for compiler in ("gcc", "clang"):
            self.assertEqual(
                self.lines_of("nest.c", text, compiler),
                [(2, 1, "fill", 6), (2, 1, "fill", 8), (7, 1, "", 0), (7, 2, "", 0)],
            )

    def test_a_borrowed_line_with_and_without_the_source(self):
        text = "subroutine f(a, n)\n real a(n)\n do i = 1, %s\n  a(i) = a(i) * 3\n end do\nend\n"
        for bound, age, line in (("n", 0, 3), ("n", 20, 3), ("512", 0, 3), ("512", 20, 4)):
            found = self.lines_of("do.f90", text % bound, "gfortran", age=age)
            self.assertEqual(found, [(line, 1, "", 0)], (bound, age))


class Trips(unittest.TestCase):
    INNER, MIDDLE = "nest.inner_end nest.inner", "nest.middle_end nest.middle"
    CALL = ("nest.call leaf.start", "leaf.start nest.return")

    def trips(self, path, branches=BRANCH_ANY, length=32):
        """Records begin at each branch of `path`, which repeats."""
        result = Result(SHAPES, {"name": b"cycles", "kind": 2, "period": 9, "branches": branches})
        for start in range(len(path)):
            result.record(*(path[(start + i) % len(path)] for i in range(length)))
        rows = by_label(result.report()["rows"])
        return {name: values(row, "trips", "longest_run_seen") for name, row in rows.items()}

    def middle_loop(self, *counts):
        return [each for n in counts for each in (*[self.INNER] * (n - 1), *self.CALL, self.MIDDLE)]

    def test_short_runs_are_exact(self):
        found = self.trips([*self.middle_loop(4, 4, 4)[:-1], "nest.outer_end nest.outer"])
        self.assertEqual(found["nest.inner"], (4, 4))
        self.assertEqual(found["nest.middle"], (3, 3))
        self.assertIsNone(found["nest.outer"][0])

    def test_long_and_unequal_runs(self):
        for counts in ((100,), (2, 10), (3, 61)):
            trips, _ = self.trips(self.middle_loop(*counts))["nest.inner"]
            self.assertEqual(trips, sum(counts) / len(counts))

    def test_a_test_at_the_top_is_no_iteration(self):
        path = ["tests_first.start tests_first.test", *["tests_first.end tests_first.body"] * 10]
        found = self.trips([*path, "tests_first.return tests_first.start"])
        self.assertEqual(found["tests_first.test"], (10, 10))

    def test_without_exits_or_every_branch(self):
        self.assertEqual(self.trips([self.INNER])["nest.inner"], (None, 31))
        found = self.trips(self.middle_loop(4, 4), BRANCH_CALL)
        self.assertEqual(found["nest.inner"], (None, None))


if __name__ == "__main__":
    ktap.main()
