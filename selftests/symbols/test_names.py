#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The names that sep finds in ELF files, against binutils."""

import random
import re
import tempfile
import unittest
from pathlib import Path

from lib import ktap
from symbols import lookup
from symbols.lookup import (
    PROGRAM,
    finalize,
    functions,
    module_of,
    offsets_of,
    query,
    symbolize,
    tool,
)
from tb7 import spec
from tb7.crafted import BEGINNING, END, metadata, report, samples

UNKNOWN = "[unknown]"
LINKERS = ("bfd", "gold", "lld", "mold")
LIBC = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()

# Taking a function's address as well moves its stub to .plt.got.
CALLER = """
int first(void), second(void), third(void), taken(void);
void *address(void) { return taken; }
int main(void) { return first() + second() + third() + taken(); }
"""
CALLEES = "".join(f"int {name}(void) {{ return 0; }}" for name in re.findall(r"(\w+)\(\)", CALLER))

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


def names(path: Path, addresses: list[int]) -> list[str | None]:
    return symbolize(path, addresses).names


class Names(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, source: str, *options: str, suffix: str = ".c") -> Path:
        return lookup.build(self.directory / "program", source, *options, suffix=suffix)

    def check_program(self, path: Path) -> None:
        found = functions(path)
        wanted = [(at, name) for name in ("hidden", "shown", "main") for at in found[name]]
        self.assertEqual(names(path, [at for at, _ in wanted]), [name for _, name in wanted])

    def test_every_linker_and_layout(self) -> None:
        for linker in LINKERS:
            for layout in ("-pie", "-no-pie", "-shared"):
                with self.subTest(linker=linker, layout=layout):
                    self.check_program(self.build(PROGRAM, "-fPIC", f"-fuse-ld={linker}", layout))

    def test_a_32_bit_program(self) -> None:
        self.check_program(self.build(PROGRAM, "-m32", "-nostdlib", "-static", "-Wl,-e,main"))

    def test_without_a_build_id_the_file_must_be_untouched(self) -> None:
        path = self.build(PROGRAM, "-Wl,--build-id=none")
        self.check_program(path)
        module, offsets = module_of(path), offsets_of(path, [functions(path)["main"][0]])
        self.assertEqual(finalize(query([module | {"mtime": 1}], offsets)).names, [None])

    def test_labels_nesting_and_padding_with_and_without_local_symbols(self) -> None:
        path = self.build(ASSEMBLY, "-shared", "-nostdlib", suffix=".s")
        start = functions(path)["label"].start
        addresses = [start, *range(start + 4, start + 56, 8)]
        self.assertEqual(
            names(path, addresses),
            ["label", "label", "secret", None, "outer", "inner", "outer", "last"],
        )
        tool("strip", path)
        self.assertEqual(
            names(path, addresses),
            ["label", None, None, None, "outer", "outer", "outer", None],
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
        build_id = re.findall(r"Build ID: (\w\w)(\w+)", tool("readelf", "-n", LIBC))[0]
        found = functions(Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id)))
        wanted = ["_int_malloc", "malloc", "free", "write"]
        self.assertEqual(names(LIBC, [found[name][-1] for name in wanted]), wanted)

    def test_a_label_names_its_own_function_and_no_other(self) -> None:
        function = ".cfi_startproc; .skip 8, 0x90; .cfi_endproc\n"
        source = f".globl label\nlabel: {function}{function}"
        path = self.build(source, "-shared", "-nostdlib", suffix=".s")
        start = functions(path)["label"].start
        self.assertEqual(names(path, [start + 4, start + 12]), ["label", ""])
        tool("strip", path)
        self.assertEqual(names(path, [start + 4, start + 12]), ["label", ""])

    def test_stripped_code_is_grouped_by_its_unwind_table(self) -> None:
        for linker in LINKERS:
            with self.subTest(linker=linker):
                path = self.build(PROGRAM, f"-fuse-ld={linker}")
                spans = [functions(path)[name] for name in ("hidden", "shown", "main")]
                tool("strip", path)
                named = symbolize(path, [at for span in spans for at in span])
                starts = offsets_of(path, [span.start for span in spans for _ in span])
                self.assertEqual([a[:2] for a in named.answers], [("", at) for at in starts])
                self.assertEqual(named.results, {1: lookup.STRIPPED})

    def test_mini_debug_info(self) -> None:
        path = self.build(PROGRAM, "-shared", "-fPIC")
        found, mini = functions(path), self.directory / "mini"
        tool("objcopy", "--only-keep-debug", path, mini)
        tool("objcopy", "--strip-all", "--keep-symbol=hidden", mini)
        tool("xz", mini)
        tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz", path)
        named = symbolize(path, [found["hidden"][-1], found["shown"][-1]])
        self.assertEqual((named.names, named.results), (["hidden", "shown"], {1: lookup.SYMBOLS}))

    def check_stubs(self, path: Path, function: str, wanted: list[str], size: int) -> None:
        """The calls in @function tell which stub is whose."""
        code = tool("objdump", f"--disassemble={function}", path)
        calls = re.findall(r"call +(\w+) <(?!__x86)", code)
        tool("strip", path)
        got = names(path, [int(stub, 16) + at for stub in calls for at in range(size)])
        self.assertEqual(got, [f"{name}@plt" for name in wanted for _ in range(size)])

    def test_plt_stubs(self) -> None:
        wanted = ["first", "second", "third", "taken"]
        for bits in ("-m64", "-m32"):
            bare = (bits, "-nostdlib")
            library = lookup.build(self.directory / "lib.so", CALLEES, *bare, "-shared")
            for options in (
                *((f"-fuse-ld={linker}", "-shared", "-fPIC") for linker in LINKERS),
                ("-fno-pie", "-no-pie", "-Wl,-e,main"),
                ("-shared", "-fPIC", "-fcf-protection", "-Wl,-z,ibtplt"),
                ("-shared", "-fPIC", "-fcf-protection", "-Wl,-z,force-ibt", "-fuse-ld=lld"),
            ):
                with self.subTest(bits=bits, options=options):
                    path = self.build(CALLER, *bare, *options, str(library))
                    self.check_stubs(path, "main", wanted, 8)

    def test_every_stub_of_libc_has_its_name(self) -> None:
        listing = tool("objdump", "-d", "-j", ".plt", "-j", ".plt.got", LIBC)
        stubs = re.findall(r"^(\w+) <(.*)@plt>:", listing, re.M)
        exported = functions(LIBC, "-D", "--without-symbol-versions")
        self.assertGreater(len(stubs), 20)
        ours = names(LIBC, [int(start, 16) + 5 for start, _ in stubs])
        for name, (_, theirs) in zip(ours, stubs, strict=True):
            self.assertRegex(name, "@plt$")
            if not theirs.startswith("*ABS*"):
                self.assertEqual(name, f"{theirs}@plt")
            elif span := exported.get(name.removesuffix("@plt")):
                self.assertEqual(f"*ABS*+{span.start:#x}", theirs)
        self.assertIn("strlen@plt", ours)

    def test_malformed_files_do_no_harm(self) -> None:
        path = self.build(PROGRAM)
        module, sound = module_of(path), path.read_bytes()
        offsets = offsets_of(path, [span.start for span in functions(path).values() if span])
        generator, modules = random.Random(2), []
        for number in range(300):
            data = bytearray(sound)
            for _ in range(generator.randint(1, 30)):
                # The headers and notes are at the front, the symbols and sections at the back.
                data[generator.randrange(-4000, 1000)] = generator.choice(b"\0\1\2\x7f\x80\xff")
            copy = self.directory / str(number)
            copy.write_bytes(data if number % 10 else data[: generator.randrange(len(data))])
            modules.append(module | {"path": bytes(copy)})
        modules += [module | {"path": name} for name in (b"/dev/zero", bytes(self.directory))]
        self.assertLessEqual({"main", None}, set(finalize(query(modules, offsets)).names))


class Kernel(unittest.TestCase):
    def test_an_unfinished_file_is_named_only_in_its_own_boot(self) -> None:
        listed = re.search(r"^(\w+) T schedule$", Path("/proc/kallsyms").read_text(), re.M)
        assert listed
        address = int(listed[1], 16)  # 0 if it is hidden from this user
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
        for boot, name in ((boot_id, "schedule" if address else UNKNOWN), (b"other", UNKNOWN)):
            data = (
                spec.HEAD
                + metadata("run", {"boot_id": boot})
                + metadata("events", {})
                + metadata("modules", {"kind": 2, "base": address})
                + metadata("locations", {"module": 1, "offset": 1})
                + samples({"location": 1})
            )
            self.assertEqual(report(data, "hotspots")["rows"][0]["function"], name)


class Demangling(unittest.TestCase):
    def shown_as(self, symbol: str) -> str:
        data = (
            BEGINNING
            + metadata("locations", {})
            + metadata("symbols", {"size": 1, "name": symbol.encode()})
            + samples({"location": 1})
            + END
        )
        return str(report(data, "hotspots")["rows"][0]["function"])

    def test_cxx_agrees_with_cxxfilt(self) -> None:
        for symbol in ("_ZN2ns3Box3getEi", "_Z3maxIiET_S0_S0_.cold", "_Znot", "main"):
            self.assertEqual(self.shown_as(symbol), tool("c++filt", symbol).strip())

    def test_a_stub_keeps_its_suffix(self) -> None:
        self.assertEqual(self.shown_as("_ZN2ns3Box3getEi@plt"), "ns::Box::get(int)@plt")

    def test_long_names(self) -> None:
        types = [f"Type{number:012}" for number in range(900)]
        symbol = "_Z1fI" + "".join(f"16{name}" for name in types) + "Evv"
        self.assertEqual(self.shown_as(symbol), f"void f<{', '.join(types)}>()")

    def test_a_name_too_deep_for_the_stack_stays_mangled(self) -> None:
        for symbol in ("_Z1f" + "P" * 65000 + "i", "_Z1f" + "1AI" * 21000, "_R" + "Nv" * 30000):
            self.assertEqual(self.shown_as(symbol), symbol)

    def test_rust_loses_its_hash(self) -> None:
        self.assertEqual(self.shown_as("_ZN4core3fmt3pad17h0123456789abcdefE"), "core::fmt::pad")
        self.assertEqual(self.shown_as("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar")

    def test_a_name_that_doubles_thirty_times_stays_mangled(self) -> None:
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        symbol = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:30])
        self.assertTrue(self.shown_as(symbol[:32]).startswith("f(A<int, int>, A<A<int"))
        self.assertEqual(self.shown_as(symbol), symbol)

    def test_a_name_that_takes_for_ever_and_prints_nothing_stays_mangled(self) -> None:
        digits = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        pack = "_Z1fDp1aI1bIiiE" + "".join(f"S0_IS{d}_S{d}_S{d}_E" for d in digits) + "E"
        for symbol in (pack, "_RNvMINtC1a1bFGzzzzzzzzz_EuEu1f"):
            self.assertEqual(self.shown_as(symbol), symbol)

    def test_harmless_names_of_that_shape_are_demangled(self) -> None:
        for symbol in ("_Z1fIJiEEv1A" + "S0_" * 30 + "DpT_", "_RNvC1a6FGab_c"):
            self.assertEqual(self.shown_as(symbol), tool("c++filt", "-i", symbol).strip())
            self.assertNotEqual(self.shown_as(symbol), symbol)


ktap.main()
