#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Source lines and inlined calls, address by address against addr2line.

GO names another Go toolchain than Debian's.
"""

import os
import random
import re
import tempfile
import unittest
from pathlib import Path

from lab.host import CACHE
from lib import ktap
from symbols import lookup
from symbols.lookup import Line, addr2line, finalize, functions, query, symbolize, tool

GO = os.environ.get("GO", "/usr/lib/go-1.19/bin/go")

HEADER = """
namespace shapes {
template <typename T> struct Sum {
    T total = 0;
    void add(T x) {
        total += x * x;
        sink = total;
    }
    volatile T sink;
};
}
"""

INLINING = """
#include "inner/sum.h"
template <typename F> static inline void each(int n, F f) {
    for (int i = 0; i < n; i++)
        f(i);
}
namespace outer {
__attribute__((noinline)) long fold(int n) {
    shapes::Sum<long> sum;
    each(n, [&](int i) {
        each(i, [&](int j) { sum.add(j ^ i); });
    });
    return sum.total;
}
}
static inline int local(int n) {
    auto apart = [](int k) __attribute__((noinline)) {
        shapes::Sum<int> sum;
        each(k, [&](int j) { sum.add(j); });
        return sum.total;
    };
    return apart(n) + apart(n + 1);
}
int main(int argc, char **) {
    if (__builtin_expect(argc > 99, 0))
        __builtin_abort();
    return outer::fold(argc) + local(argc);
}
"""

GO_PROGRAM = """package main

var sink int

func square(x int) int { return x * x }
func twice(x int) int  { return square(x) + square(x+sink) }

//go:noinline
func spin(n int) {
	for i := 0; i < n; i++ {
		sink += twice(i)
	}
}

func main() { spin(9) }
"""


def plain(lines: list[Line]) -> list[Line]:
    """The outermost function is the symbol's, and is compared apart."""
    return [
        Line(line.function if depth else "", os.path.normpath(line.file), line.number)
        for depth, line in enumerate(lines)
    ]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check_damage(self, path: Path, pattern: str, addresses: list[int], copies: int) -> None:
        """Damages the sections that match. The symbols must stand."""
        listing = re.findall(
            rf"\] (?:{pattern}) +\w+ +\w+ (\w+) (\w+)", tool("readelf", "-SW", path)
        )
        spans = [(int(at, 16), int(size, 16)) for at, size in listing]
        module, sound, generator = lookup.module_of(path), path.read_bytes(), random.Random(3)
        modules = [module]
        for number in range(copies):
            data = bytearray(sound)
            for _ in range(generator.randint(1, 12)):
                at, size = generator.choice(spans)
                data[at + int(size * generator.random() ** 3)] = generator.choice(
                    b"\0\1\x7f\x80\xff"
                )
            copy = self.directory / f"damaged{number}"
            copy.write_bytes(data)
            modules.append(module | {"path": bytes(copy)})
        named = finalize(query(modules, lookup.offsets_of(path, addresses)))
        self.assertEqual(named.names, named.names[: len(addresses)] * len(modules))
        self.assertNotEqual(named.answers, named.answers[: len(addresses)] * len(modules))


class Dwarf(Case):
    def build(self, *options: str, cc: str = "gcc") -> Path:
        (self.directory / "inner").mkdir(exist_ok=True)
        (self.directory / "inner/sum.h").write_text(HEADER)
        options = ("-O2", "-g", "-fno-exceptions", *options)
        return lookup.build(self.directory / "program", INLINING, *options, suffix=".cc", cc=cc)

    def check(self, path: Path, addresses: list[int], referee: str = "addr2line") -> int:
        named, spans = symbolize(path, addresses), functions(path)
        self.assertEqual(named.results, {1: lookup.LINES})
        theirs = addr2line(referee, path, addresses)
        for address, answer, lines in zip(addresses, named.answers, theirs, strict=True):
            self.assertIn(address, spans[answer.name])
            wanted = plain(lines) if "/" in lines[-1].file else []
            # binutils puts the symbol's name on an inlined C++ function that has no mangled one.
            for depth, (our, their) in enumerate(zip(answer.lines, wanted, strict=True)):
                if referee == "addr2line" and their.function == answer.name:
                    self.assertRegex(our.function, r"^(each<|operator|local$)")
                    wanted[depth] = their._replace(function=our.function)
            self.assertEqual(plain(answer.lines), wanted, hex(address))
        return max(len(answer.lines) for answer in named.answers)

    def own_code(self, path: Path) -> list[int]:
        spans = functions(path).items()
        return [at for name, span in spans if name.startswith(("_Z", "main")) for at in span]

    def test_every_byte_of_a_program_that_inlines(self) -> None:
        for options in (
            ("-gdwarf-5",),
            ("-gdwarf-2", "-no-pie", "-fuse-ld=gold"),
            ("-gdwarf-4", "-gz", "-fuse-ld=mold"),
            ("-gdwarf-4", "-gz=zlib-gnu"),
        ):
            with self.subTest(options=options):
                path = self.build(*options)
                self.assertGreaterEqual(self.check(path, self.own_code(path)), 5)

    def test_more_ways_to_build_against_llvm(self) -> None:
        for cc, *options in (
            ("gcc",),
            ("gcc", "-gdwarf64"),
            ("gcc", "-flto"),
            ("clang", "-fuse-ld=lld", "-ffunction-sections"),
        ):
            with self.subTest(cc=cc, options=options):
                path = self.build(*options, cc=cc)
                self.assertGreaterEqual(self.check(path, self.own_code(path), "llvm-addr2line"), 5)

    def test_sep_itself(self) -> None:
        every = [at for name, span in functions(ktap.SEP).items() if "_" in name[1:] for at in span]
        addresses = sorted(random.Random(4).sample(every, 3000))
        self.assertGreater(self.check(ktap.SEP, addresses, "llvm-addr2line"), 2)

    def test_a_function_that_the_linker_dropped_lends_no_lines(self) -> None:
        dropped = "volatile int v; void dropped(void) {\n" + "v = 1;\n" * 1000 + "}\n"
        source = "int main(int argc, char **argv) { return argc * 9; }\n" + dropped
        for linker in ("bfd", "gold", "lld", "mold"):
            options = ("-g", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}")
            path = lookup.build(self.directory / "program", source, *options)
            spans = functions(path)
            answers = symbolize(path, [spans["_start"].start, *spans["main"]]).answers
            wanted = [[]] + [[Line("", f"{path}.c", 1)]] * len(spans["main"])
            self.assertEqual([answer.lines for answer in answers], wanted, linker)

    def test_zstd(self) -> None:
        path = self.build()
        addresses = self.own_code(path)
        self.check(path, addresses)
        wanted = symbolize(path, addresses).answers
        tool("objcopy", "--compress-debug-sections=zstd", path)
        self.assertIn("ZSTD", tool("readelf", "-t", path))
        self.assertEqual(symbolize(path, addresses).answers, wanted)

    def check_split(self, cc: str, packer: str, *options: str) -> None:
        """Splitting leaves the code as it is, so the lines of the whole build are the answer."""
        # With a unit before it, none of the program's own offsets is 0.
        first = self.directory / "first.cc"
        first.write_text(INLINING.replace("main", "other").replace("outer", "before"))
        path = self.build(first.name, *options, cc=cc)
        addresses = self.own_code(path)
        self.assertGreaterEqual(self.check(path, addresses, "llvm-addr2line"), 5)

        def found() -> list[tuple[str | None, list[Line]]]:
            named = symbolize(path, addresses)
            self.assertEqual(named.results, {1: lookup.LINES})
            return [(answer.name, plain(answer.lines)) for answer in named.answers]

        wanted = found()
        self.build(first.name, "-gsplit-dwarf", *options, cc=cc)
        units = list(self.directory.glob("*.dwo"))
        self.assertEqual(len(units), 2)
        self.assertEqual(found(), wanted)
        if packer:
            tool(packer, "-o", f"{path}.dwp", *units)
        for unit in units:
            unit.unlink()
        if packer:
            self.assertEqual(found(), wanted)
            Path(f"{path}.dwp").unlink()

    def test_split_dwarf(self) -> None:
        self.check_split("gcc", "dwp", "-gdwarf-4")
        self.check_split("clang", "llvm-dwp", "-gdwarf-5")

    @ktap.thorough
    def test_more_ways_to_split(self) -> None:
        for case in (
            ("gcc", "", "-gdwarf-5"),
            ("gcc", "", "-gdwarf-5", "-gdwarf64"),
            ("gcc", "", "-gdwarf-5", "-fdebug-types-section", "-gz"),
            ("gcc", "", "-gdwarf-5", "-fno-reorder-functions", "-fno-reorder-blocks-and-partition"),
            ("gcc", "llvm-dwp", "-gdwarf-4", "-gz=zlib-gnu"),
            ("clang", "llvm-dwp", "-gdwarf-4"),
            ("clang", "llvm-dwp", "-gdwarf-5", "-ffunction-sections", "-fsplit-dwarf-inlining"),
        ):
            with self.subTest(case):
                self.check_split(*case)

    def test_a_split_unit_is_found_later_and_only_by_its_id(self) -> None:
        self.build("-gsplit-dwarf", "-Dadd=put")
        (unit,) = self.directory.glob("*.dwo")
        stale = unit.read_bytes()
        path = self.build("-gsplit-dwarf")
        addresses = self.own_code(path)
        wanted = symbolize(path, addresses).answers
        self.assertGreaterEqual(max(len(answer.lines) for answer in wanted), 5)
        kept = Path(self.enterContext(tempfile.TemporaryDirectory()))
        tool("objcopy", "--compress-debug-sections=zstd", unit, kept / unit.name)
        unit.write_bytes(stale)
        before = symbolize(path, addresses)
        self.assertEqual(max(len(answer.lines) for answer in before.answers), 1)
        self.assertEqual(finalize(before.data, "-search-dir", kept).answers, wanted)

    def test_a_split_unit_that_is_a_fifo_is_not_opened(self) -> None:
        path = self.build("-gsplit-dwarf")
        (unit,) = self.directory.glob("*.dwo")
        unit.unlink()
        os.mkfifo(unit)
        self.directory.chmod(0o755)
        named = symbolize(path, [functions(path)["main"].start])
        self.assertEqual(named.answers[0].lines, [Line("", f"{path}.cc", 24)])

    def test_damaged_dwarf_costs_only_lines(self) -> None:
        path = self.build()
        self.check_damage(path, r"\.debug_\w+", self.own_code(path)[::16], 200)


class Go(Case):
    def build(self, name: str, *options: str) -> Path:
        (self.directory / "main.go").write_text(GO_PROGRAM)
        environment = {
            "GOCACHE": str(CACHE / "go"),
            "CGO_ENABLED": "0",
            "HOME": str(self.directory),
        }
        tool(GO, "build", "-o", name, *options, "main.go", cwd=self.directory, env=environment)
        return self.directory / name

    def check(self, *options: str) -> None:
        full = self.build("full", "-ldflags=-compressdwarf=false", *options)
        bare = self.directory / "bare"
        tool("strip", "-o", bare, full)
        spans = {
            name: span
            for name, span in functions(full).items()
            if name.startswith(("main.", "runtime."))
        }
        every = [(at, name) for name, span in spans.items() for at in span]
        wanted = [(at, "main.spin") for at in spans["main.spin"]] + random.Random(5).sample(
            every, 500
        )
        addresses = [at for at, _ in wanted]
        named = symbolize(bare, addresses)
        self.assertEqual(named.results, {1: lookup.LINES})
        self.assertEqual(named.names, [name.removesuffix(".abi0") for _, name in wanted])
        theirs = addr2line("llvm-addr2line", full, addresses)
        for address, answer, lines in zip(addresses, named.answers, theirs, strict=True):
            if lines[-1].file != "??" or answer.lines[-1].file != "<autogenerated>":
                self.assertEqual(plain(answer.lines), plain(lines), hex(address))
        calls = {tuple(line.function for line in answer.lines) for answer in named.answers}
        self.assertIn(("", "main.twice", "main.square"), calls)

    def test_a_stripped_program_has_names_lines_and_inlined_calls(self) -> None:
        self.check()

    def test_a_damaged_table_does_no_harm(self) -> None:
        path = self.build("program", "-ldflags=-w -B 0x0123456789abcdef")
        self.check_damage(path, r"\.gopclntab", list(functions(path)["main.spin"]), 25)


ktap.main()
