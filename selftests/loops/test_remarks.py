#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The compiler's reason is quoted from real builds, and never from a record of other code."""

import csv
import gzip
import io
import json
import os
import re

from lib import ktap, local
from loops import binaries
from tb7 import crafted

SAVE = "-g -fsave-optimization-record"
SOURCE = """
int a[4096], b[4096];
__attribute__((noinline)) void work(int n)
{
	for (int i = 0; i < n; i++)
		%s;
}
int main(int count, char **words)
{
	for (int i = 0; i < 50000; i++)
		work(count * 4000);
}
"""
# Each with what gcc 12 and clang 14 say about it
SCATTER = SOURCE % "a[b[i]] += i"
DIVIDE = SOURCE % "a[i] /= n"
ADD = SOURCE % "a[i] += b[i]"
DEPENDENCE = {
    "gcc": "alias involving gather/scatter",
    "clang": "unsafe dependent memory operations",
}
DIVISION = {"gcc": "op not supported by target", "clang": "vectorization is not beneficial"}
SUFFIXES = {"gcc": ".opt-record.json.gz", "clang": ".opt.yaml"}
HOUR = 3600


class Builds(local.Case):
    def setUp(self):
        super().setUp()
        # sep searches the parent too, which must not hold other tests' files.
        self.folder /= "project"
        self.folder.mkdir()

    def write(self, name, text=SCATTER):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def sh(self, script):
        return binaries.run("sh", "-ec", script, cwd=self.folder)

    def age(self):
        """As if all that is there had been made an hour ago, so that no test hangs on a tick."""
        for path in self.folder.rglob("*"):
            time = path.lstat().st_mtime_ns - HOUR * 10**9
            os.utime(path, ns=(time, time), follow_symlinks=False)

    def remark(self, result, *words, function="work"):
        if isinstance(result, str):
            result = binaries.result_all_over(self.folder / result)
        rows = crafted.report(result, "loops", *words)["rows"]
        (row,) = (row for row in rows if row["function"] == function)
        return row["remark"] or None

    def record(self, compiler):
        (path,) = self.folder.rglob(f"*{SUFFIXES[compiler]}")
        return path

    def each_compiler(self, check):
        for compiler in SUFFIXES:
            with self.subTest(compiler):
                self.setUp()
                self.write("x.c")
                check(compiler)


class Found(Builds):
    def check(self, script, program, *words):
        def check(cc):
            self.sh(f"cc={cc} flags='-O3 {SAVE}'\n{script}")
            self.assertIn(DEPENDENCE[cc], self.remark(program, *words) or "")

        self.each_compiler(check)

    def test_a_real_run(self):
        def check(cc):
            self.sh(f"{cc} -O3 {SAVE} -o prog x.c")
            self.sep(*local.START, "-out", "r", "--", "./prog")
            self.assertIn(DEPENDENCE[cc], self.sep("-report", "loops", "r.tb7").stdout)

        self.each_compiler(check)

    @ktap.thorough
    def test_one_step(self):
        self.check("$cc $flags x.c", "a.out")
        self.check("$cc $flags -o x x.c", "x")
        self.check("mkdir bin; $cc $flags -shared -fPIC -o bin/lib-x.so.1 x.c", "bin/lib-x.so.1")

    def test_objects(self):
        self.check("$cc $flags -c x.c; $cc -o prog x.o", "prog")
        self.check("$cc $flags -c x.c; $cc -o prog x.o; rm x.o", "prog")
        self.check("$cc $flags -gsplit-dwarf -c x.c -o other.o; $cc -o prog other.o", "prog")

    @ktap.thorough
    def test_folders_side_by_side(self):
        script = """
            mkdir src obj bin; mv x.c src; cd src
            $cc $flags -c x.c -o ../obj/x.o; $cc -o ../bin/prog ../obj/x.o
        """
        self.check(script, "bin/prog")

    @ktap.thorough
    def test_a_loop_from_a_header(self):
        script = """mv x.c x.h; echo '#include "x.h"' >y.c; $cc $flags -c y.c; $cc -o prog y.o"""
        self.check(script, "prog")

    @ktap.thorough
    def test_a_tree_that_was_moved(self):
        def check(cc):
            self.sh(f"mkdir old; mv x.c old; cd old; {cc} -O3 {SAVE} -c x.c; {cc} -o prog x.o")
            result = binaries.result_all_over(self.folder / "old/prog")
            self.sh("cp -r old new; rm -r old")
            self.assertIn(DEPENDENCE[cc], self.remark(result, "-search-dir", self.folder / "new"))

        self.each_compiler(check)

    @ktap.thorough
    def test_cmake_with_two_targets_from_one_file(self):
        def check(cc):
            self.write("x.c", SOURCE % "STEP")
            self.write(
                "CMakeLists.txt",
                """
                set(CMAKE_C_COMPILER_WORKS 1)
                project(two C)
                add_executable(one x.c)
                add_executable(two x.c)
                target_compile_definitions(one PRIVATE "STEP=a[b[i]]+=i")
                target_compile_definitions(two PRIVATE "STEP=a[i]/=n")
                """,
            )
            self.sh(f"CC={cc} CFLAGS='-O3 {SAVE}' cmake -B build; make -C build")
            self.assertIn(DEPENDENCE[cc], self.remark("build/one"))
            self.assertIn(DIVISION[cc], self.remark("build/two"))

        self.each_compiler(check)

    @ktap.thorough
    def test_meson_and_installed(self):
        script = """
            mkdir src; mv x.c src
            echo "project('p', 'c')\nexecutable('prog', 'src/x.c', install: true)" >meson.build
            CC=$cc CFLAGS=$flags meson setup --buildtype plain --prefix $PWD/a/b/c build
            meson install -C build
        """
        self.check(script, "a/b/c/bin/prog")

    @ktap.thorough
    def test_link_time_optimization(self):
        def check(cc):
            self.write("x.c", DIVIDE)
            self.sh(f"{cc} -O3 {SAVE} -flto -rdynamic -o prog x.c")
            self.assertIn(DIVISION[cc], self.remark("prog"))

        self.each_compiler(check)

    @ktap.thorough
    def test_other_debug_information(self):
        self.check("$cc $flags -ffile-prefix-map=$PWD=. -c $PWD/x.c; $cc -o prog x.o", "prog")
        self.check("$cc $flags -gdwarf-4 -gz -no-pie -fno-pie -o prog x.c", "prog")
        script = """
            $cc $flags -o prog x.c
            objcopy --only-keep-debug prog prog.debug
            objcopy -S --add-gnu-debuglink=prog.debug prog
        """
        self.check(script, "prog")

    def test_the_words_are_those_that_the_compiler_prints(self):
        self.write("x.c", ADD)
        said = self.sh(f"gcc -O3 {SAVE} -fopt-info-vec -o one x.c")
        self.assertEqual(self.remark("one"), re.search(r"x.c:5:.*optimized: (.*)", said)[1])
        self.write("x.c", SCATTER)
        said = self.sh(f"clang -O3 {SAVE} -Rpass-analysis=loop-vec -o two x.c")
        self.assertEqual(self.remark("two"), re.search(r"remark: (.*) \[-R", said)[1])

    def test_fortran(self):
        source = "subroutine work(a, n)\nreal a(n)\ndo i = 1, n\ncall other(a(i))\nend do\nend\n"
        self.write("x.f90", source)
        said = self.sh(f"gfortran -O3 {SAVE} -fopt-info-vec-missed -shared -fPIC -o x.so x.f90")
        remark = self.remark("x.so", function="work_")
        self.assertIn("statement clobbers memory: other", remark)
        self.assertIn(remark, said)

    def test_gcc_s_first_attempt_counts(self):
        """Its last, with room for one float, is all that -fopt-info tells of."""
        self.write("x.c", (SOURCE % "a[i + 1] = 3 * a[i]").replace("int a", "float a"))
        said = self.sh(f"gcc -O3 {SAVE} -fopt-info-vec-missed -o prog x.c")
        self.assertIn("no vectype", said)
        self.assertEqual(self.remark("prog"), "bad data dependence")


class Refused(Builds):
    def test_compiled_again_without_a_record(self):
        def check(cc):
            for link in (f"{cc} -O3 %s -o prog x.c", f"{cc} -O3 %s -c x.c; {cc} -o prog x.o"):
                self.write("x.c")
                self.sh(link % SAVE)
                self.age()
                self.write("x.c", DIVIDE)
                self.sh(link % "-g")
                self.assertIsNone(self.remark("prog"))

        self.each_compiler(check)

    @ktap.thorough
    def test_other_options_and_no_new_record(self):
        def check(cc):
            self.write("x.c", ADD)
            self.sh(f"{cc} -O3 {SAVE} -o prog x.c")
            self.age()
            self.sh(f"{cc} -O1 -g -o prog x.c")
            self.assertIsNone(self.remark("prog"))

        self.each_compiler(check)

    def test_the_same_code_from_other_lines(self):
        two = "void work(int *a, int n) {\n%s\n%s\n}\n"
        loop = "for (int i = 0; i < n; i++) a[i] /= n;"
        self.write("x.c", two % (loop, ""))
        self.sh(f"clang -O3 {SAVE} -shared -fPIC -o x.so x.c")
        self.assertIn(DIVISION["clang"], self.remark("x.so"))
        self.age()
        self.write("x.c", two % (loop, "/* edited */"))
        self.sh("clang -O3 -g -shared -fPIC -o x.so x.c")
        self.assertIsNone(self.remark("x.so"))

    @ktap.thorough
    def test_the_record_of_a_later_build(self):
        def check(cc):
            for link in (
                f"{cc} -O3 {SAVE} -o prog x.c",
                f"{cc} -O3 {SAVE} -c x.c; {cc} -o prog x.o",
            ):
                self.write("x.c")
                self.sh(f"{link}; mv prog old")
                self.age()
                self.write("x.c", DIVIDE)
                self.sh(link)
                self.assertIsNone(self.remark("old"))
                self.assertIn(DIVISION[cc], self.remark("prog"))

        self.each_compiler(check)

    def test_only_the_record_is_newer(self):
        def check(cc):
            self.sh(f"{cc} -O3 {SAVE} -c x.c; {cc} -o prog x.o")
            self.age()
            self.write("x.c", DIVIDE)
            self.sh(f"{cc} -O3 {SAVE} -S x.c")
            self.assertIsNone(self.remark("prog"))

        self.each_compiler(check)

    @ktap.thorough
    def test_the_same_code_from_another_folder(self):
        def check(cc):
            self.write("sub/x.c")
            self.sh(f"cd sub; {cc} -O3 {SAVE} -c x.c")
            self.sh(f"{cc} -O3 {SAVE} -c x.c; {cc} -o prog x.o; rm x*{SUFFIXES[cc]}")
            self.assertIsNone(self.remark("prog"))

        self.each_compiler(check)

    def test_another_file_of_the_same_name(self):
        def check(cc):
            self.write("sub/x.c", DIVIDE)
            self.sh(f"cd sub; {cc} -O3 {SAVE} -c x.c")
            self.sh(f"{cc} -O3 {SAVE} -c x.c; {cc} -o prog x.o")
            self.assertIn(DEPENDENCE[cc], self.remark("prog"))
            self.sh(f"rm x*{SUFFIXES[cc]}")
            self.assertIsNone(self.remark("prog"))
            self.sh("rm sub/x.o")
            self.assertIsNone(self.remark("prog"))

        self.each_compiler(check)


class Damaged(Builds):
    def build(self, cc):
        self.sh(f"{cc} -O3 {SAVE} -c x.c; {cc} -o prog x.o")
        path = self.record(cc)
        return path, gzip.decompress(path.read_bytes()) if cc == "gcc" else path.read_bytes()

    def replace(self, path, data, pack=True):
        before = path.stat()
        path.write_bytes(gzip.compress(data, 1) if pack and path.suffix == ".gz" else data)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def test_the_report_goes_on_without_it(self):
        def check(cc):
            path, text = self.build(cc)
            result = binaries.result_all_over(self.folder / "prog")
            self.replace(path, text)
            self.assertIn(DEPENDENCE[cc], self.remark(result))
            self.replace(path, path.read_bytes()[:-5], pack=False)
            self.assertIsNone(self.remark(result))
            for data in (b"", text[:-9], b"[" * 100000, b"\xff\0" * 99, b"a: &a [*a]\n...\n"):
                self.replace(path, data)
                self.assertIsNone(self.remark(result), data[:20])
            path.unlink()
            os.mkfifo(path)
            self.assertIsNone(self.remark(result))

        self.each_compiler(check)

    @ktap.thorough
    def test_another_version_of_gcc(self):
        self.write("x.c")
        path, text = self.build("gcc")
        record = json.loads(text)
        record[0]["generator"]["version"] = "9.1.0"
        self.replace(path, json.dumps(record).encode())
        self.assertIsNone(self.remark("prog"))

    def test_its_text_stays_text(self):
        self.write("x.c")
        path, text = self.build("gcc")
        words = '=1+1 \x1b[2J <b>"q",' + "é" * 5000
        self.replace(path, text.replace(b"possible alias inv", json.dumps(words)[1:-1].encode()))
        result = binaries.result_all_over(self.folder / "prog")
        self.assertRegex(self.remark(result), r'^=1\+1 .*\[2J <b>"q",é{150,200}\.\.\.$')
        self.assertIn(r"\x1b[2J", crafted.output(result, "loops", "text"))
        table = crafted.output(result, "loops", "csv")
        self.assertNotIn("\x1b", table)
        cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row if "1+1" in cell]
        self.assertTrue(cells)
        self.assertFalse([cell for cell in cells if cell.startswith("=")])

    @ktap.thorough
    def test_a_record_that_unpacks_to_too_much(self):
        self.write("x.c")
        path, text = self.build("gcc")
        self.replace(path, text[:-2] + b" " * (300 << 20) + text[-2:])
        self.assertIsNone(self.remark("prog"))


if __name__ == "__main__":
    ktap.main()
