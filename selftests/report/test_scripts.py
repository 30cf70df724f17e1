#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Script functions in reports, from files of known shape."""

import csv
import os
import tempfile
import unittest
from pathlib import Path

from lib import ktap
from report.terminal import ODD, on_terminal, unsafe
from tb7.crafted import FORMATS, KINDS, output, report, run_report
from tb7.scripted import START, Scripted, job

F, G = "f@/s.py#3", "g@/s.py#5-6"


def shown(stack, *words, **run):
    """The stack of one sample, the outermost first."""
    file = Scripted(**run)
    file.location(F)
    file.sample(stack)
    (row,) = report(file.data(), "samples", *words)["rows"]
    return " ".join(frame["function"] for frame in reversed(row["stack"] or [row]))


def hotspots(data, *words):
    rows = report(data, "hotspots", *words)["rows"]
    return {(row["module"], row["function"]): row["samples"] for row in rows if row["samples"]}


def leaves(*locations):
    """The Nth has N samples."""
    file = Scripted()
    for count, where in enumerate(locations, 1):
        file.sample([where, "eval@vm"], count)
    return file.data()


class Stacks(unittest.TestCase):
    def test_the_default_view(self):
        for stack, wanted in (
            (f"{START} init@vm malloc@c", "_start __libc_start_main Py_RunMain init malloc"),
            (f"{START} {F} eval@vm {G} eval@vm add@vm", "f g"),
            (f"{START} {F} eval@vm sort@lib call@vm {G} eval@vm dot@lib", "f sort g dot"),
            (f"{START} {F} eval@vm sort@lib new_float@vm", "f"),
            (f"{START} {F} eval@vm read@c sys_read@k", "f read sys_read"),
            (f"clone3@c start_thread@c call@jvm {F} stub@stubs *{G}", "f g"),
            (f"call@jvm *{F} *{G} allocate@jvm", "f g"),
            (f"clone3@c start_thread@c call@jvm *{G}", "g"),
            (f"_start@launcher __libc_start_main@c run@vm {F} eval@vm", "f"),
            (f"_start@node start@c main@node uv_run@libuv.so.1 call@vm {F} eval@vm", "f"),
        ):
            with self.subTest(stack):
                self.assertEqual(shown(stack), wanted)

    def test_a_program_that_embeds_the_runtime_keeps_its_frames(self):
        self.assertEqual(
            shown(f"_start@app start@c main@app run@vm {F} eval@vm"), "_start start main f"
        )
        self.assertEqual(
            shown(f"_start@host start@c main@host {F} eval@host {G} eval@host"),
            "_start start main f g",
        )

    def test_native_hides_only_what_is_interpreted(self):
        self.assertEqual(shown(f"run@vm {F} eval@vm {G} eval@vm", "-native"), "run eval eval")
        self.assertEqual(shown(f"call@jvm {F} stub@stubs *{G}", "-native"), "call stub g")
        self.assertEqual(shown(f"call@jvm *{F} allocate@jvm", "-native"), "call f allocate")

    def test_without_stacks_a_frame_only_names_the_function(self):
        for stack, words, wanted in (
            (f"{F} eval@vm", [], "f"),
            (f"{F} eval@vm", ["-native"], "eval"),
            (f"*{F} *{G} allocate@jvm", [], "g"),
            (f"*{F} *{G}", ["-native"], "g"),
        ):
            self.assertEqual(shown(stack, *words, stacks=b"none"), wanted)
        file = Scripted(stacks=b"none")
        file.sample(f"*{F} *{G}")
        self.assertIn(b"have no stacks", run_report(file.data(), "top-down").stderr)
        self.assertNotIn("Total", output(file.data(), "hotspots", "text"))

    def test_a_script_function_has_no_address(self):
        row = report(job().data(), "samples", "-module", "libz.so")["rows"][0]
        self.assertEqual([frame["address"] == "0x0" for frame in row["stack"]], [False, True])


class Names(unittest.TestCase):
    def test_functions_modules_and_lines(self):
        data = job().data()
        self.assertEqual(
            hotspots(data),
            {
                ("job.py", "K.hot"): 50,
                ("libz.so", "deflate"): 20,
                ("a/__init__.py", "work"): 12,
                ("b/__init__.py", "work"): 8,
                ("job.py", "<lambda> (job.py:6)"): 6,
                ("job.py", "<lambda> (job.py:7)"): 4,
            },
        )
        first = report(data, "lines")["rows"][0]
        self.assertEqual([first[key] for key in ("line", "samples")], [3, 30])
        modules = {row["module"]: row["total"] for row in report(data, "modules")["rows"]}
        self.assertEqual(
            modules, {"job.py": 100, "libz.so": 20, "a/__init__.py": 12, "b/__init__.py": 8}
        )

    def test_scripts_of_one_name_get_the_folders_that_differ(self):
        paths = "/x/a/lib/u.py /x/b/lib/u.py /x/c/u.py /u.py /x/v.py /x/d/index.js"
        self.assertCountEqual(
            [module for module, _ in hotspots(leaves(*(f"f@{path}" for path in paths.split())))],
            ["a/lib/u.py", "b/lib/u.py", "c/u.py", "/u.py", "v.py", "d/index.js"],
        )

    def test_a_name_is_never_demangled(self):
        names = ("_ZN3foo3barEv", "_RNvC3foo3bar", "_ZN3foo17h0123456789abcdefE")
        data = leaves(*(f"{name}@/s.py#{line}-9" for name in names for line in (1, 2)))
        self.assertCountEqual(
            [function for _, function in hotspots(data)],
            [f"{name} (s.py:{line})" for name in names for line in (1, 2)],
        )

    def test_a_terminal_keeps_the_end_of_a_name(self):
        names = ("com.shop." * 9 + "Cart.add", "x." * 40 + "a | b", "y." * 40 + "f<abcdef>(a::b)")
        text = on_terminal(leaves(*(f"{name}@/s.jar" for name in names)), "hotspots", NO_COLOR="1")
        for ending in ("shop.Cart.add", "x.x.a | b", "y.f<abcdef>(a::b)"):
            self.assertIn(f".{ending}\n", text)
        self.assertEqual(text.count("..."), 3)
        twins = (f"com.shop.Cart.add@/x/{'Long' * 12}.java#{line}-9" for line in (1, 2))
        self.assertIn("Cart.add:2\n", on_terminal(leaves(*twins), "hotspots", NO_COLOR="1"))

    def test_odd_names_stay_text(self):
        names = [name.decode(errors="surrogateescape") for name in ODD]
        file = Scripted()
        for name in filter(str.isascii, names):
            file.sample([f"{name}@/{name}/u.py#2", f"{name}@/{name}/u.py#2-3", "eval@vm"])
        for kind in KINDS:
            for form in FORMATS:
                self.assertEqual(unsafe(run_report(file.data(), kind, form).stdout), set())
        rows = csv.DictReader(output(file.data(), "hotspots", "csv").splitlines())
        self.assertIn("'=1+1 (u.py:2)", [row["function"] for row in rows])

    def test_finding_a_function(self):
        file = job()
        file.sample(["main@<frozen site>", "main@/nowhere/job.py", "eval@vm"])
        file.sample("K.add@/k.py#1-2 K.add@/k.py#3-4 eval@vm", 3)
        for word, total in (
            ("add (k.py:3)", 3),
            ("hot", 50),
            ("work@b/__init__.py", 8),
            ("work@/nowhere/a/__init__.py", 12),
            ("<lambda> (job.py:7)", 4),
        ):
            self.assertEqual(report(file.data(), "callers", word)["total"], total)
        self.assertEqual(report(file.data(), "callers", "main")["module"], "job.py")
        for word in ("work", "work@__init__.py", "<lambda>"):
            self.assertIn(b"can mean 2", run_report(file.data(), "callers", "text", word).stderr)

    def test_the_module_filter_follows_the_view(self):
        for words, samples in (
            (["job.py"], 60),
            (["__init__.py"], 20),
            (["a/__init__.py"], 12),
            (["python3.11"], 0),
            (["python3.11", "-native"], 80),
        ):
            self.assertEqual(sum(hotspots(job().data(), "-module", *words).values()), samples)

    def test_only_what_is_shown_can_lack_symbols(self):
        file = job()
        self.assertEqual(report(file.data(), "summary")["missing_symbols"], [])
        (row,) = report(file.data(), "summary", "-native")["missing_symbols"]
        self.assertEqual((row["path"], row["samples"]), ("/nowhere/python3.11", 20))
        file.sample("@[python] eval@vm", 25)
        summary = report(file.data(), "summary")
        (row,) = summary["missing_symbols"]
        self.assertEqual((row["path"], row["reason"], row["samples"]), ("[python]", "unread", 25))
        self.assertIn("20% of the samples are in functions of [python]", str(summary["notices"]))


class Several(unittest.TestCase):
    def test_a_merge_keeps_both_views(self):
        parts = [job().data(), job(host=b"other", wall_time=10**12).data()]
        for words in ([], ["-native"]):
            rows, merged = (report(data, "top-down", *words)["rows"] for data in (parts[0], parts))
            self.assertEqual(
                [(row["function"], row["depth"], 2 * row["total"]) for row in rows],
                [(row["function"], row["depth"], row["total"]) for row in merged],
            )

    def test_a_merge_goes_by_name_and_first_line_and_not_by_offset(self):
        first, second = Scripted(), Scripted(host=b"other", wall_time=10**12)
        for where in ("f@/s.py#1-2", "h@/s.py#5-5", "g@/s.py#7-8"):
            first.sample(f"{where} eval@vm")
        for where in ("g@/s.py#7-8", "f@/s.py#1-2", "h@/s.py#6-6"):
            second.sample(f"{where} eval@vm", 10)
        self.assertEqual(
            {name: count for (_, name), count in hotspots([first.data(), second.data()]).items()},
            {"f": 11, "g": 11, "h (s.py:5)": 1, "h (s.py:6)": 10},
        )

    def test_diff_follows_a_function_that_has_moved_and_a_script_that_has_gained_a_namesake(self):
        before, after = leaves("f@/x/a/u.py#1-2"), leaves("f@/x/b/u.py", "f@/x/a/u.py#8-9")
        rows = report([before, after], "diff")["rows"]
        self.assertCountEqual(
            [(row["module"], row["function"], row["before"], row["after"]) for row in rows],
            [("a/u.py", "f", 1, 2), ("b/u.py", "f", 0, 1)],
        )


class Sources(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def line_of(self, path):
        rows = report(leaves(f"f@{path}#2"), "annotate", "f", "-source-dir", self.folder)["rows"]
        return next(row["text"] for row in rows if row["samples"])

    def test_annotate_has_lines_and_no_instructions(self):
        path = self.write("job.py", "class K:\n def hot():\n  a()\n  b()\n")
        os.utime(path, (5, 5))
        data = job(str(path), wall_time=6 * 10**9).data()
        self.assertEqual(
            [(row["kind"], row["samples"]) for row in report(data, "annotate", "hot")["rows"]],
            [("source", count) for count in (0, 0, 30, 20)],
        )
        self.assertEqual(run_report(data, "annotate", "text", "hot").stderr, b"")
        os.utime(path, (7, 7))
        self.assertIn(b"newer than the coll", run_report(data, "annotate", "text", "hot").stderr)

    def test_where_a_source_is_found(self):
        for name in ("util.py", "web/api.py", "src/main/java/com/shop/Cart.java", "Map.java"):
            self.write(name, f"\n{name}\n")
        self.write("tool", "#!/usr/bin/env python3\ntool\n")
        self.write("secret", "\nsecret\n")
        for path, text in (
            ("/container/util.py", "util.py"),
            ("/container/site-packages/web/api.py", "web/api.py"),
            ("/container/site-packages/web/util.py", ""),
            ("/container/lib/python3.11/ctypes/util.py", ""),
            ("com/shop/Cart.java", "src/main/java/com/shop/Cart.java"),
            ("java/util/Map.java", ""),
            ("/container/tool", "tool"),
            ("/container/secret", ""),
        ):
            self.assertEqual(self.line_of(path), text, path)


class Waits(unittest.TestCase):
    def test_hidden_frames_give_the_reason_and_the_script_is_the_place(self):
        library = "/usr/lib/python3.11/threading.py"
        acquire = "PyThread_acquire_lock_timed@vm sem_wait@c"
        park = "?park@jvm pthread_cond_wait@c"
        java = "java.util.concurrent.locks"
        for inner, reason in (
            (f"eval@vm {acquire}", "lock"),
            (f"eval@vm Condition.wait@{library}#2 eval@vm {acquire}", "condition"),
            (f"eval@vm Condition.__enter__@{library}#2 eval@vm {acquire}", "lock"),
            ("eval@vm ?take_gil@vm pthread_cond_timedwait@c", "lock"),
            (f"eval@vm sleep@{library}#2 eval@vm syscall@c", "lock"),
            (f"*{java}.ReentrantLock.lock@/base.jar {park}", "lock"),
            (f"*{java}.A$ConditionObject.await@/base.jar {park}", "condition"),
            (f"JVM_Sleep@jvm {park}", "sleep"),
        ):
            file = Scripted({"name": b"wait", "kind": 4, "period": 1})
            file.sample(f"{START} {F} {inner} futex_wait@k schedule@k", weight=10**6)
            (row,) = report(file.data(), "waits")["rows"]
            with self.subTest(inner):
                self.assertEqual((row["reason"], row["function"], row["line"]), (reason, "f", 3))
                self.assertNotIn("eval", row["stack"])


ktap.main()
