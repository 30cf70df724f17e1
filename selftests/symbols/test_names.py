#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The names that sep finds in ELF files, against binutils.

An unfinished .tb7 file is named when it is reported, so one that is made here
can ask about any byte of any binary.
"""

import random
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from lib import ktap
from tb7 import spec
from tb7.crafted import BEGINNING, END, facts, report, samples

UNKNOWN = "[unknown]"

PROGRAM = r"""
static __attribute__((noinline)) int hidden(int x) { return x * 77 + 3; }
int shown(int x) { return hidden(x) ^ 5; }
int __shown_alias(int x) __attribute__((alias("shown")));
int main(int argc, char **argv) { return shown(argc); }
"""

ASSEMBLY = """
    .text
    .globl label, outer, last
    .type outer, @function; .type inner, @function; .type secret, @function
label:  .skip 8, 0x90
secret: .skip 8, 0x90; .size secret, 8
        .skip 8, 0xcc
outer:  .skip 8, 0x90
inner:  .skip 8, 0x90; .size inner, 8
        .skip 8, 0x90; .size outer, 24
last:   .skip 8, 0x90
"""


def tool(*command: str | Path, source: str | None = None) -> str:
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def functions(path: Path, *options: str) -> dict[str, range]:
    listed = re.findall(r"^(\w+) (?:(\w+) )?[TtWi] (.*)$", tool("nm", "-S", *options, path), re.M)
    return {
        name: range(int(start, 16), int(start, 16) + int(size or "0", 16))
        for start, size, name in listed
    }


def offsets_of(path: Path, addresses: list[int]) -> list[int]:
    loads = [
        [int(field, 16) for field in found]
        for found in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", tool("readelf", "-lW", path))
    ]
    return [
        next(address - start + at for at, start, size in loads if 0 <= address - start < size)
        for address in addresses
    ]


def module_of(path: Path) -> dict[str, int | bytes]:
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))
    status = path.stat()
    return {
        "kind": 1,
        "path": bytes(path),
        "build_id": build_id[1].encode() if build_id else b"",
        "inode": status.st_ino,
        "size": status.st_size,
        "mtime": status.st_mtime_ns,
    }


def names_in(modules: list[dict[str, int | bytes]], offsets: list[int]) -> list[str]:
    places = [{"module": n + 1, "offset": at} for n in range(len(modules)) for at in offsets]
    data = (
        BEGINNING
        + facts("modules", *modules)
        + facts("locations", *places)
        + samples(*({"time": n, "location": n + 1} for n in range(len(places))))
    )
    return [row["function"] for row in report(data, "samples")["rows"]]


def names(path: Path, addresses: list[int]) -> list[str]:
    return names_in([module_of(path)], offsets_of(path, addresses))


class Names(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, source: str, *options: str, language: str = "c") -> Path:
        path = self.directory / "program"
        tool("gcc", "-O1", "-x", language, "-", "-o", path, *options, source=source)
        return path

    def check_program(self, path: Path) -> None:
        found = functions(path)
        wanted = [(at, name) for name in ("hidden", "shown", "main") for at in found[name]]
        self.assertEqual(names(path, [at for at, _ in wanted]), [name for _, name in wanted])

    def test_every_linker_and_layout(self) -> None:
        for linker in ("bfd", "gold", "lld"):
            for layout in ("-pie", "-no-pie", "-shared"):
                with self.subTest(linker=linker, layout=layout):
                    self.check_program(self.build(PROGRAM, "-fPIC", f"-fuse-ld={linker}", layout))

    def test_a_32_bit_program(self) -> None:
        self.check_program(self.build(PROGRAM, "-m32", "-nostdlib", "-static", "-Wl,-e,main"))

    def test_without_a_build_id_the_file_must_be_untouched(self) -> None:
        path = self.build(PROGRAM, "-Wl,--build-id=none")
        self.check_program(path)
        module, offsets = module_of(path), offsets_of(path, [functions(path)["main"][0]])
        self.assertEqual(names_in([module | {"mtime": 1}], offsets), [UNKNOWN])

    def test_labels_nesting_and_padding_with_and_without_local_symbols(self) -> None:
        path = self.build(ASSEMBLY, "-shared", "-nostdlib", language="assembler")
        start = functions(path)["label"].start
        addresses = [start, *range(start + 4, start + 56, 8)]
        self.assertEqual(
            names(path, addresses),
            ["label", "label", "secret", UNKNOWN, "outer", "inner", "outer", "last"],
        )
        tool("strip", path)
        self.assertEqual(
            names(path, addresses),
            ["label", UNKNOWN, UNKNOWN, UNKNOWN, "outer", "outer", "outer", UNKNOWN],
        )

    def test_sep_itself_agrees_with_addr2line(self) -> None:
        bare = self.directory / "sep"
        tool("strip", "--strip-debug", "-o", bare, ktap.SEP)
        spans = functions(bare)
        every = [at for span in spans.values() for at in span]
        addresses = random.Random(1).sample(every, 2000)
        lines = tool("addr2line", "-f", "-e", bare, source="\n".join(map(hex, addresses)))
        for ours, theirs in zip(names(bare, addresses), lines.splitlines()[::2], strict=True):
            self.assertTrue(ours == theirs or spans[ours] == spans[theirs], (ours, theirs))

    def test_libc_is_named_from_its_separate_debug_file(self) -> None:
        libc = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()
        build_id = re.findall(r"Build ID: (\w\w)(\w+)", tool("readelf", "-n", libc))[0]
        found = functions(Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id)))
        wanted = ["_int_malloc", "malloc", "free", "write"]
        self.assertEqual(names(libc, [found[name][-1] for name in wanted]), wanted)

    def test_malformed_files_do_no_harm(self) -> None:
        path = self.build(PROGRAM)
        module, sound = module_of(path), path.read_bytes()
        offsets = offsets_of(path, [span.start for span in functions(path).values()])
        generator, modules = random.Random(2), []
        for number in range(600):
            data = bytearray(sound)
            for _ in range(generator.randint(1, 30)):
                # The headers and notes are at the front, the symbols and sections at the back.
                data[generator.randrange(-4000, 1000)] = generator.choice(b"\0\1\2\x7f\x80\xff")
            copy = self.directory / str(number)
            copy.write_bytes(data if number % 10 else data[: generator.randrange(len(data))])
            modules.append(module | {"path": bytes(copy)})
        modules += [module | {"path": name} for name in (b"/dev/zero", bytes(self.directory))]
        self.assertLessEqual({"main", UNKNOWN}, set(names_in(modules, offsets)))


class Kernel(unittest.TestCase):
    def test_an_unfinished_file_is_named_only_in_its_own_boot(self) -> None:
        listed = re.search(r"^(\w+) T schedule$", Path("/proc/kallsyms").read_text(), re.M)
        assert listed
        address = int(listed[1], 16)  # 0 if it is hidden from this user
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
        for boot, name in ((boot_id, "schedule" if address else UNKNOWN), (b"other", UNKNOWN)):
            data = (
                spec.HEAD
                + facts("run", {"boot_id": boot})
                + facts("events", {})
                + facts("modules", {"kind": 2, "base": address})
                + facts("locations", {"module": 1, "offset": 1})
                + samples({"location": 1})
            )
            self.assertEqual(report(data, "hotspots")["rows"][0]["function"], name)


class Demangling(unittest.TestCase):
    def shown_as(self, symbol: str) -> str:
        data = (
            BEGINNING
            + facts("locations", {})
            + facts("symbols", {"size": 1, "name": symbol.encode()})
            + samples({"location": 1})
            + END
        )
        return str(report(data, "hotspots")["rows"][0]["function"])

    def test_cxx_agrees_with_cxxfilt(self) -> None:
        for symbol in ("_ZN2ns3Box3getEi", "_Z3maxIiET_S0_S0_.cold", "_Znot", "main"):
            self.assertEqual(self.shown_as(symbol), tool("c++filt", symbol).strip())

    def test_rust_loses_its_hash(self) -> None:
        self.assertEqual(self.shown_as("_ZN4core3fmt3pad17h0123456789abcdefE"), "core::fmt::pad")
        self.assertEqual(self.shown_as("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar")

    def test_a_name_that_doubles_thirty_times_stays_mangled(self) -> None:
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        symbol = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:30])
        self.assertTrue(self.shown_as(symbol[:32]).startswith("f(A<int, int>, A<A<int"))
        self.assertEqual(self.shown_as(symbol), symbol)


ktap.main()
