#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Code that has several names, and names that several functions have.

The files are made here, with a known number of samples at the addresses that nm gives.
"""

import gzip
import itertools
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from lib import ktap
from report.terminal import on_terminal
from symbols import lookup
from symbols.lookup import tool
from tb7 import spec
from tb7.crafted import BEGINNING, END, EVENTS, Shape, metadata, output, report, run_report, samples

TIMES = itertools.count(1)
KEEP = "__attribute__((noinline))"
BODY = """(long n) { long x = %d;
    for (long i = 0; i < n; i++) { x = x * 7 + i; __asm__ volatile("" : "+r"(x)); }
    return x; }
"""
ICF = ("-O2", "-fno-ipa-icf", "-ffunction-sections", "-Wl,--icf=all")
FOLDERS = (("-O2",), ("-O2", "-flto"), *((*ICF, f"-fuse-ld={ld}") for ld in ("lld", "mold")))
LIBC = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()


def alike(*names: str, kind: str = "static") -> str:
    """Functions with the same code, each on its own lines."""
    calls = " + ".join(f"{name}(n + {number})" for number, name in enumerate(names))
    bodies = "".join(f"{kind} {KEEP} long {name}{BODY % 1}" for name in names)
    return f"{bodies}int main(int n, char **v) {{ return {calls}; }}\n"


def unit(caller: str, seed: int, kind: str = f"static {KEEP}") -> str:
    return f"{kind} long step{BODY % seed}long {caller}(long n) {{ return step(n) + {seed}; }}\n"


def starts(path: Path, name: str, *options: str) -> list[int]:
    found = re.findall(rf"^(\w+) [TtWi] (?:{name})$", tool("nm", "-n", *options, path), re.M)
    return [int(start, 16) for start in found]


def beginning() -> bytes:
    """Of a collection that is like no other, since a merge takes each only once."""
    run = spec.table("run", {"start_time": next(TIMES), "tick": 1000, "stacks": b"none"})
    return spec.HEAD + spec.chunk(spec.METADATA, run, EVENTS)


def recorded(path: Path, counts: dict[int, int]) -> bytes:
    """Finalized, with so many samples at each address."""
    rows = [{"location": n} for n, count in enumerate(counts.values(), 1) for _ in range(count)]
    query = lookup.query_about(path, list(counts)).removeprefix(BEGINNING)
    return lookup.finalize(beginning() + query + samples(*rows) + END).data


def as_released(data: bytes) -> bytes:
    """Without the columns that the first release did not write."""
    tables = spec.File(data).tables
    later = ("flags", "origin", "others", "nr_others")
    kept = [
        metadata(name, *({k: v for k, v in row.items() if k not in later} for row in tables[name]))
        for name in ("modules", "locations", "symbols", "texts", "lines", "symbolizations")
        if tables[name]
    ]
    return beginning() + b"".join(kept) + samples(*tables["samples"]) + END


def shares(data: bytes | list[bytes], *words: str) -> dict[str, int]:
    rows = report(data, "hotspots", *words)["rows"]
    found = {row["function"]: row["samples"] for row in rows if row["samples"]}
    assert len({row["function"] for row in rows}) == len(rows), rows
    return found


def changes(before: bytes, after: bytes, *words: str) -> dict[str, tuple[int, int]]:
    rows = report([before, after], "diff", *words)["rows"]
    return {row["function"]: (row["before"], row["after"]) for row in rows}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def link(self, sources: dict[str, str], *options: str) -> Path:
        for name, text in sources.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        cc = "g++" if any(name.endswith(".cc") for name in sources) else "gcc"
        tool(cc, "-O1", *options, *sources, "-o", "app", cwd=self.folder)
        return self.folder / "app"

    def label(self, path: Path, symbol: str, *options: str) -> str:
        (label,) = shares(recorded(path, {starts(path, symbol, *options)[0] + 1: 1}))
        return label

    def export(self, data: bytes, form: str, *words: str) -> bytes:
        (self.folder / "r.tb7").write_bytes(data)
        command = [str(ktap.SEP), "-export", form, "r.tb7", "-out", "-", *words]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout


class Folded(Case):
    def test_every_name_is_shown_and_no_line(self) -> None:
        for options in FOLDERS:
            for debug in ("-g", "-g0"):
                with self.subTest(options=options, debug=debug):
                    path = self.link({"p.c": alike("one", "two")}, *options, debug)
                    data = recorded(path, {starts(path, "two")[0] + 1: 3})
                    (row,) = report(data, "lines")["rows"]
                    self.assertEqual((row["function"], row["line"]), ("one | two", 0))

    def test_gold_leaves_the_second_name_to_dwarf(self) -> None:
        path = self.link({"p.c": alike("one", "two")}, *ICF, "-fuse-ld=gold", "-g")
        self.assertEqual(len(starts(path, "one|two")), 1)
        self.assertEqual(self.label(path, "one|two"), "one | two")

    def test_a_linker_folds_global_and_weak_functions(self) -> None:
        for linker in ("lld", "gold", "mold"):
            for kind in ("", "__attribute__((weak))"):
                with self.subTest(linker=linker, kind=kind):
                    source = alike("one", "two", kind=kind)
                    path = self.link({"p.c": source}, *ICF, f"-fuse-ld={linker}")
                    self.assertEqual(self.label(path, "two"), "one | two")

    def test_dwarf_tells_folded_functions_whose_names_look_like_aliases(self) -> None:
        for options in (FOLDERS[0], FOLDERS[2]):
            path = self.link({"p.c": alike("sum", "__sum")}, *options, "-g")
            self.assertEqual(self.label(path, "sum"), "__sum | sum")

    def test_statics_of_one_name_that_are_folded_show_both_files(self) -> None:
        main = "long parse(long), render(long); int main(int n) { return parse(n) + render(n); }"
        render = unit("render", 1).replace("+ 1;", "+ 2;")
        for linker in ("lld", "gold"):
            sources = {"m.c": main, "parse.c": unit("parse", 1), "render.c": render}
            path = self.link(sources, *ICF, f"-fuse-ld={linker}", "-g")
            self.assertEqual(self.label(path, "step"), "step (parse.c) | step (render.c)")

    def test_rusts_merged_functions(self) -> None:
        body = "(n: u64) -> u64 { n * n + 77 }"
        (self.folder / "app.rs").write_text(
            f"pub fn one{body} pub fn two{body}".replace("pub", "#[inline(never)] pub")
        )
        tool(
            "rustc", "-g", "-O", "--crate-type=dylib", "-Cprefer-dynamic", "app.rs", cwd=self.folder
        )
        self.assertEqual(
            self.label(self.folder / "libapp.so", ".*3app3two.*"), "app::one | app::two"
        )

    def test_the_cold_part_has_every_name_too(self) -> None:
        body = "(long n) { if (n == 77) abort(); return n * n + 5; }\n"
        source = f"void abort(void); static {KEEP} long one{body}static {KEEP} long two{body}"
        path = self.link({"p.c": source + "int main(int n) { return one(n) + two(n + 1); }"}, "-O2")
        self.assertEqual(self.label(path, r"\w+\.cold"), "one.cold | two.cold")

    def test_aliases_keep_one_name(self) -> None:
        source = alike("shown", kind="") + 'long other(long) __attribute__((alias("shown")));'
        for debug in ("-g", "-g0"):
            self.assertEqual(self.label(self.link({"p.c": source}, debug), "shown"), "other")
        source = alike("own") + 'static long longer(long) __attribute__((used, alias("own")));'
        self.assertEqual(self.label(self.link({"p.c": source}, "-g"), "own"), "own")

    def test_constructors_keep_one_name(self) -> None:
        source = f"struct Box {{ int n; Box(); }}; {KEEP} Box::Box() : n(9) {{}} int main() {{}}"
        path = self.link({"p.cc": source})
        self.assertEqual(len(starts(path, "_ZN3BoxC.Ev")), 2)
        self.assertEqual(self.label(path, "_ZN3BoxC2Ev"), "Box::Box()")

    def test_the_c_library_keeps_its_familiar_names(self) -> None:
        wanted = ["malloc", "free", "write", "open", "fopen", "pthread_cond_wait", "realpath"]
        addresses = [starts(LIBC, f"{name}@@.*", "-D")[0] for name in wanted]
        # With another build ID it has no debug file, and so only its exported names.
        bare = self.folder / "libc.so.6"
        build_id = bytes.fromhex(lookup.build_id(LIBC))
        bare.write_bytes(LIBC.read_bytes().replace(build_id, build_id[::-1]))
        for path in (LIBC, bare):
            self.assertEqual(set(shares(recorded(path, dict.fromkeys(addresses, 1)))), set(wanted))

    def test_many_names_are_counted_and_each_finds_the_function(self) -> None:
        names = [f"f{number:02}" for number in range(20)]
        path = self.link({"p.c": alike(*names)}, "-O2")
        data = recorded(path, {starts(path, "f00")[0]: 5})
        label = " | ".join([*names[:8], "12 more"])
        self.assertEqual(shares(data), {label: 5})
        for kind in ("callers", "callees", "annotate"):
            for name in ("f00", "f07", "f19@app", label):
                self.assertEqual(report(data, kind, name)["function"], label)
        self.assertEqual(self.export(data, "folded").decode(), f"[unknown];{label} 5\n")


class SameName(Case):
    MAIN = "long parse(long), render(long); int main(int n) { return parse(n) + render(n); }"

    def two(self, *options: str, files: str = "parse.c render.c", **more: Any) -> Path:
        first, second = files.split()
        sources = {first: unit("parse", 1, **more), second: unit("render", 2, **more)}
        return self.link(sources | {f"m{Path(first).suffix}": self.MAIN}, "-w", *options)

    def sampled(self, path: Path, *counts: int, name: str = "step") -> bytes:
        """The functions of that name get `counts`, in the order in which they were linked."""
        pairs = zip(starts(path, name), counts, strict=True)
        return recorded(path, {start + 1: count for start, count in pairs if count})

    def test_statics_are_told_apart_in_every_report_and_export(self) -> None:
        wanted = {"step (parse.c)": 3, "step (render.c)": 1}
        for options in (("-g",), (), ("-fuse-ld=lld",), ("-fuse-ld=gold",), ("-fuse-ld=mold",)):
            data = self.sampled(self.two(*options), 3, 1)
            self.assertEqual(shares(data), wanted, options)
        for kind in ("lines", "top-down", "hw-events", "samples"):
            self.assertEqual({row["function"] for row in report(data, kind)["rows"]}, set(wanted))
        folded = re.findall(r";(.*) (\d+)", self.export(data, "folded").decode())
        self.assertEqual({name: int(count) for name, count in folded}, wanted)
        for name in wanted:
            self.assertIn(name.encode(), gzip.decompress(self.export(data, "pprof")))
            self.assertIn(name.encode(), self.export(data, "script"))
            self.assertEqual(report(data, "annotate", name)["samples"], wanted[name])
        refusal = run_report(data, "callers", "json", "step").stderr.decode()
        self.assertIn(":\n  'step (parse.c)'\n  'step (render.c)'\n", refusal)

    def test_the_label_does_not_depend_on_what_else_was_sampled(self) -> None:
        path = self.two()
        first, second = self.sampled(path, 3, 0), self.sampled(path, 0, 2)
        self.assertEqual(report(first, "callers", "step")["function"], "step (parse.c)")
        self.assertEqual(
            shares([first, second, self.sampled(path, 1, 0)]),
            {"step (parse.c)": 4, "step (render.c)": 2},
        )
        self.assertEqual(
            changes(first, second), {"step (parse.c)": (3, 0), "step (render.c)": (0, 2)}
        )

    def test_diff_follows_them_into_another_build(self) -> None:
        before = self.sampled(self.two(), 3, 1)
        sources = {"render.c": unit("render", 2), "parse.c": unit("parse", 1), "m.c": self.MAIN}
        self.assertEqual(
            changes(before, self.sampled(self.link(sources, "-w", "-g"), 5, 7)),
            {"step (parse.c)": (3, 7), "step (render.c)": (1, 5)},
        )
        sources["parse.c"] = unit("parse", 1).replace("step", "other")
        alone = self.sampled(self.link(sources, "-w"), 9)
        self.assertEqual(shares(alone), {"step": 9})
        self.assertEqual(
            changes(before, alone), {"step (parse.c)": (3, 0), "step (render.c)": (1, 9)}
        )

    def test_a_global_keeps_its_name(self) -> None:
        sources = {"parse.c": unit("parse", 1), "render.c": unit("render", 2, KEEP)}
        data = self.sampled(self.link(sources | {"m.c": self.MAIN}, "-w", "-g"), 3, 1)
        self.assertEqual(shares(data), {"step (parse.c)": 3, "step": 1})
        self.assertEqual(report(data, "callers", "step")["samples"], 1)

    def test_files_of_one_name(self) -> None:
        for debug, files in (("-g", ("a/u.c", "b/u.c")), ("-g0", ("u.c #1", "u.c #2"))):
            data = self.sampled(self.two(debug, files="a/u.c b/u.c"), 3, 1)
            self.assertEqual(shares(data), {f"step ({files[0]})": 3, f"step ({files[1]})": 1})

    def test_anonymous_namespaces(self) -> None:
        def hidden(caller: str, seed: int) -> str:
            return "namespace { " + unit(caller, seed, KEEP).replace(
                f"long {caller}", f"}} long {caller}"
            )

        main = self.MAIN.replace("int n", "int n, char **")
        path = self.link({"a.cc": hidden("parse", 1), "b.cc": hidden("render", 2), "m.cc": main})
        name = "(anonymous namespace)::step(long)"
        self.assertEqual(
            shares(self.sampled(path, 3, 1, name=".*4stepEl")),
            {f"{name} (a.cc)": 3, f"{name} (b.cc)": 1},
        )

    def test_the_forms_of_a_destructor(self) -> None:
        source = "int n; struct Box { virtual ~Box(); }; Box::~Box() { n++; } int main() {}"
        path = self.link({"p.cc": source})
        plain, deleting = (starts(path, f"_ZN3BoxD{form}Ev")[0] for form in "10")
        self.assertEqual(
            shares(recorded(path, {plain: 3, deleting: 1})),
            {"Box::~Box()": 3, "Box::~Box() (deleting)": 1},
        )
        self.assertEqual(
            changes(recorded(path, {plain: 3}), recorded(path, {deleting: 1})),
            {"Box::~Box()": (3, 0), "Box::~Box() (deleting)": (0, 1)},
        )

    def test_instances_that_differ_only_in_rusts_hash(self) -> None:
        symbols = [f"_ZN3app3sum17h{digit}123456789abcdefE" for digit in "ab"]
        source = "".join(f"long {name}{BODY % seed}" for seed, name in enumerate(symbols))
        path = self.link({"p.c": source + "int main() {}"})
        data = self.sampled(path, 3, 1, name="_ZN3app.*")
        for file in (data, as_released(data)):
            self.assertEqual(shares(file), {"app::sum (ha1234567)": 3, "app::sum (hb1234567)": 1})
        alone = self.sampled(path, 0, 1, name="_ZN3app.*")
        self.assertEqual(shares(alone), {"app::sum (hb1234567)": 1})

    def test_rusts_instances_show_their_types(self) -> None:
        (self.folder / "app.rs").write_text(
            """#[inline(never)] fn twice<T: std::ops::Add<Output = T> + Copy>(x: T) -> T { x + x }
            fn main() { let n = std::env::args().count();
                println!("{} {}", twice(n as u8), twice(n as f64)); }"""
        )
        tool("rustc", "-g", "-Copt-level=1", "app.rs", cwd=self.folder)
        data = self.sampled(self.folder / "app", 1, 1, name=".*3app5twice.*")
        names = {name.replace("::<", "<") for name in shares(data)}
        self.assertEqual(names, {"app::twice<u8>", "app::twice<f64>"})

    def inlined(self, path: Path, **counts: int) -> bytes:
        """Samples at a byte of each caller that addr2line puts in its step()."""
        chosen = {}
        for caller, count in counts.items():
            span = list(lookup.functions(path)[caller])
            lines = zip(span, lookup.addr2line("addr2line", path, span), strict=True)
            chosen[next(at for at, calls in lines if calls[-1].function == "step")] = count
        return recorded(path, chosen)

    def test_inlined_statics(self) -> None:
        path = self.two("-g", kind="static inline")
        data = self.inlined(path, parse=3, render=1)
        wanted = {"step (parse.c)": 3, "step (render.c)": 1}
        self.assertEqual(shares(data, "-inline"), wanted)
        merged = [self.inlined(path, parse=3), self.inlined(path, render=1)]
        self.assertEqual(shares(merged, "-inline"), wanted)
        self.assertEqual(
            changes(*merged, "-inline"), {"step (parse.c)": (3, 0), "step (render.c)": (0, 1)}
        )
        for name in wanted:
            self.assertIn(name.encode(), gzip.decompress(self.export(data, "pprof")))

    def test_a_function_from_a_header_is_one_wherever_it_is_copied(self) -> None:
        (self.folder / "step.h").write_text(f"static inline long step{BODY % 1}")
        use = '#include "{}step.h"\nlong {}(long n) {{ return step(n) + 1; }}'.format
        sources = {"a/parse.c": use("../", "parse"), "render.c": use("", "render")}
        path = self.link(sources | {"m.c": self.MAIN}, "-w", "-g")
        self.assertEqual(shares(self.inlined(path, parse=3, render=1), "-inline"), {"step": 4})
        path = self.link(sources | {"m.c": self.MAIN}, "-w", "-g", "-O0")
        self.assertEqual(shares(self.sampled(path, 3, 1)), {"step": 4})

    def test_a_function_is_one_with_its_inlined_copies(self) -> None:
        source = unit("parse", 1, "static inline") + "void *kept = step; int main() {}"
        path = self.link({"p.c": source}, "-g")
        files = [self.inlined(path, parse=3), self.sampled(path, 1)]
        self.assertEqual(shares(files, "-inline"), {"step": 4})

    def test_a_released_file_gains_what_its_rows_allow(self) -> None:
        data = self.sampled(self.two("-g"), 3, 1)
        self.assertEqual(shares(as_released(data)), {"step (parse.c)": 3, "step (render.c)": 1})
        self.assertEqual(
            changes(data, as_released(self.sampled(self.folder / "app", 0, 2))),
            {"step (parse.c)": (3, 0), "step (render.c)": (1, 2)},
        )
        path = self.two()
        first, second = lookup.offsets_of(path, starts(path, "step"))
        files = [as_released(self.sampled(path, *counts)) for counts in ((3, 1), (2, 0))]
        self.assertEqual(shares(files), {f"step (at {first:#x})": 5, f"step (at {second:#x})": 1})

    def test_functions_of_one_name_in_two_modules(self) -> None:
        before, after = Shape(), Shape()
        before.sample("main run@a.so", 3)
        before.sample("main run@b.so", 1)
        before.sample("other run@b.so", 2)
        after.sample("main run@c.so", 5)
        self.assertEqual(
            self.export(before.data(), "folded").decode().splitlines(),
            ["app;main;run (a.so) 3", "app;main;run (b.so) 1", "app;other;run 2"],
        )
        rows = report([before.data(), after.data()], "diff")["rows"]
        self.assertEqual(
            {row["module"]: (row["before"], row["after"]) for row in rows},
            {"a.so": (3, 0), "b.so": (3, 0), "c.so": (0, 5)},
        )

    def test_a_terminal_keeps_the_label_and_a_second_name(self) -> None:
        long = "very_" * 30
        shape = Shape()
        shape.sample(f"{long}step", 2)
        shape.sample(f"{long}one")
        shape.tables["symbols"][0] |= {"flags": 1, "origin": b"parse.c"}
        shape.tables["symbols"][1] |= {"nr_others": 1, "others": f"two_{long}\n".encode()}
        first, second = on_terminal(shape.data(), "hotspots", NO_COLOR="1").splitlines()[1:]
        self.assertRegex(first, r"very_.*\.\.\. \(parse\.c\)$")
        self.assertRegex(second, r"very_.*\.\.\. \| two_very_")

    def test_generated_code_is_one_function_at_any_address(self) -> None:
        data = (
            BEGINNING
            + metadata("modules", {"kind": 6, "path": b"[jit]"})
            + metadata("locations", *({"module": 1, "offset": at} for at in (8, 64)))
            + metadata(
                "symbols", *({"module": 1, "start": at, "size": 1, "name": b"f"} for at in (8, 64))
            )
            + samples({"location": 1}, {"location": 2})
            + END
        )
        self.assertEqual(shares(data), {"f": 2})

    def test_the_running_kernels_statics(self) -> None:
        listed = re.findall(r"^(\w+) t ([a-z]\w+)$", Path("/proc/kallsyms").read_text(), re.M)
        name, count = Counter(name for _, name in listed).most_common(1)[0]
        addresses = [int(address, 16) for address, own in listed if own == name]
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
        data = (
            spec.HEAD
            + metadata("run", {"boot_id": boot_id})
            + metadata("events", {})
            + metadata("modules", {"kind": 2})
            + metadata("locations", *({"module": 1, "offset": at} for at in addresses))
            + samples(*({"location": n + 1} for n in range(count)))
        )
        self.assertEqual(len(shares(data)), count)
        self.assertIn(f"{name} (after ", output(data, "hotspots", "text"))


ktap.main()
