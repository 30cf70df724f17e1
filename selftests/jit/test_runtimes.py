#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-jit, and the perf maps and jitdumps that a user has CPython, Node.js or a JVM write."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from jit import case
from lib import ktap
from lib.chance import Binomial
from lib.local import START
from runtimes import usual
from tb7 import spec

PYTHON = """\
import time
def hot():
    while time.thread_time() < 0.25:
        sum(range(2000))
hot()
"""

NODE = """\
function hot(n) {
    let sum = 0;
    for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
    return sum;
}
const start = process.cpuUsage();
while (process.cpuUsage(start).user < 250000) hot(200000);
"""

JAVA = """
public class Work {
    static int hot(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum = sum * sum + i;
        return sum;
    }
    public static void main(String[] words) {
        int sum = 0;
        for (int i = 0; i < 2000; i++) sum += hot(100000);
        System.out.println(sum);
    }
}
"""


def objdump_of_kept(file):
    """The instructions of all kept code, by address"""
    listing = {}
    kept = {file.code_at(row["location"]) for row in file.tables["placements"]} - {None}
    for address, code in {(address, code) for address, code, _ in kept}:
        with tempfile.NamedTemporaryFile() as raw:
            Path(raw.name).write_bytes(code)
            argv = ("objdump", "-Dbbinary", "-mi386:x86-64", "-Mintel", "--no-show-raw-insn")
            text = subprocess.check_output((*argv, f"--adjust-vma={address}", raw.name), text=True)
        for at, words in re.findall(r"(?m)^ *(\w+):\t(.*)", text):
            listing[int(at, 16)] = " ".join(words.split())
    return listing


class Runtimes(case.Case):
    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def java(self, *switches):
        javac = (usual.java("javac"), "-J-XX:TieredStopAtLevel=1", self.write("Work.java", JAVA))
        subprocess.run(javac, cwd=self.folder, check=True)
        return usual.java(), *switches, "Work"

    def assert_hot_once(self, recording):
        """Returns the modules that have it."""
        stacks = [
            [frame for frame in row["stack"] if re.search(r"\bhot\b", frame["function"])]
            for row in recording.rows("samples")
        ]
        self.assertEqual(max(map(len, stacks)), 1)
        self.assertGreater(sum(map(len, stacks)), 40)
        return {frame["module"] for stack in stacks for frame in stack}

    def assert_hot_loop(self, recording, multiplies):
        """Nearly all samples of hot() are at instructions, in a loop that multiplies."""
        result = json.loads(self.sep("-report", "annotate", "hot", "r", "-format", "json").stdout)
        rows = {int(row["address"], 16): row for row in result["rows"] if row["address"]}
        listing = objdump_of_kept(spec.File((self.folder / "r.tb7").read_bytes()))
        hot = {address: row["samples"] for address, row in rows.items() if row["samples"]}
        self.assertEqual(result["samples"], recording.functions[result["function"]])
        self.assertGreater(sum(hot.values()), result["samples"] / 2)
        self.assertLessEqual(set(hot), set(listing))
        address = max(hot, key=hot.get)
        near = [at for at in rows if abs(at - address) < 64]
        self.assertRegex(" ".join(rows[at]["text"] for at in near), multiplies)
        self.assertRegex(" ".join(listing.get(at, "") for at in near), multiplies)

    def test_the_instructions_of_java(self):
        self.assert_hot_loop(self.record("--", *self.java()), r"imul (\w+), ?\1")

    def test_the_instructions_of_javascript(self):
        argv = (usual.node(), self.write("work.js", NODE.replace("250000", "500000")))
        self.assert_hot_loop(self.record("--", *argv), r"imul [^,]+,[^,]+, ?0x1f|mulsd")

    def test_pythons_trampolines(self):
        for switch in "perf", "perf_jit":
            recording = self.record("-g", "--", usual.python(), "-X", switch, "-c", PYTHON)
            for process in recording.rows("processes"):
                Path(f"/tmp/jit-{process['pid']}.dump").unlink(missing_ok=True)
            self.assertIn("<string>", self.assert_hot_once(recording))
            cut = [row["cut"] for row in recording.samples_in("hot")]
            self.assert_fewer(sum(cut), 0.1 * len(cut), Binomial(len(cut), 0.01))

    def test_trampolines_name_a_python_that_cannot_be_read(self):
        python, copy = usual.python(), self.folder / "python3"
        copy.write_bytes(python.read_bytes().replace(b"xdebugpy", b"whatever"))
        copy.chmod(0o755)
        argv = ("env", f"PYTHONHOME={python.parents[1]}", copy, "-X", "perf", "-c", PYTHON)
        self.assertEqual(self.assert_hot_once(self.record("-g", "--", *argv)), {"[jit]"})

    def test_nodes_perf_map(self):
        argv = (usual.node(), "--perf-basic-prof", self.write("work.js", NODE))
        self.assert_hot_once(self.record("-g", "--", *argv))

    def test_nodes_jitdump_and_its_lines(self):
        switches = ("--perf-prof", "--no-sparkplug", "--no-concurrent-recompilation")
        # Node.js 20 garbles the name of a script unless it is a flat string, as a literal is.
        script = f"vm.runInThisContext({NODE!r}, 'work.js')"
        recording = self.record("-g", "--", usual.node(), *switches, "-e", script)
        self.assert_hot_once(recording)
        self.assert_hot_loop(recording, r"imul [^,]+,[^,]+, ?0x1f|mulsd")
        row = next(row for row in recording.rows("lines") if "hot" in row["function"])
        self.assertEqual((os.path.basename(row["file"]), row["line"]), ("work.js", 3))

    def test_the_jvms_perf_map(self):
        argv = self.java("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
        self.assert_hot_once(self.record("-g", "--", *argv))

    def test_jit_sets_no_variable(self):
        plain, jit = (self.sep(*START, *more, "--", "env").stdout for more in ((), ("-jit",)))
        self.assertEqual(jit, plain)

    def test_jit_leaves_no_map_or_log(self):
        programs = (usual.python(), "-c", PYTHON), (usual.node(), "-e", NODE), self.java()
        for argv in programs:
            started = time.time() - 1
            self.sep(*START, "-jit", "-out", "r", "--", *map(str, argv))
            for process in self.recording().rows("processes"):
                path = Path(f"/tmp/perf-{process['pid']}.map")
                self.assertFalse(path.exists() and path.stat().st_mtime > started, path)
            self.assertEqual(self.files(), ["Work.class", "Work.java", "r.tb7"])
            (self.folder / "r.tb7").unlink()


if __name__ == "__main__":
    ktap.main()
