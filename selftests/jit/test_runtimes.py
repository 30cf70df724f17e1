#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""-jit and the real CPython, Node.js and JVM."""

import os
import subprocess
import sys
from collections import Counter

from jit import case, runtimes
from lib import ktap
from lib.chance import Binomial
from lib.local import START

# Each thread is named after the function that it spends its time in.
PYTHON = """
import os, threading, time

def spin(name, seconds):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))

def named(name):
    exec(f"def {name}(seconds): spin('{name}', seconds)", globals())
    return globals()[name]

def forks():
    child = os.fork()
    named("in_parent" if child else "in_child")(0.08)
    os.waitpid(child, 0) if child else os._exit(0)

threads = [threading.Thread(target=named(f"in_{n}"), args=(0.012,)) for n in range(32)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
forks()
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


class Runtimes(case.Case):
    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def assert_most(self, hits, total, msg=None):
        self.assert_more(hits, 0.8 * total, Binomial(total, 0.97), msg)

    def assert_mostly(self, recording, word):
        rows = [row for row in recording.rows("hotspots") if row["module"] == "[jit]"]
        samples = sum(row["samples"] for row in rows if word in row["function"])
        self.assertGreater(samples, 40, rows[:5])
        self.assert_most(samples, sum(row["samples"] for row in rows), rows[:5])

    def assert_python_named(self, recording):
        right, total = Counter(), Counter()
        for row in recording.rows("samples"):
            stack = [frame["function"].split(":") for frame in row["stack"]]
            names = {parts[2] for parts in stack if parts[0] == "py"}
            if row["comm"].startswith("in_"):
                self.assertLessEqual({name for name in names if name[:3] == "in_"}, {row["comm"]})
                total[row["comm"]] += 1
                right[row["comm"]] += row["comm"] in names
                right["inherited"] += row["comm"] == "in_child" and "forks" in names
        self.assertGreater(len(total), 30)
        self.assert_most(right.pop("inherited"), total["in_child"])
        self.assert_most(right.total(), total.total())

    def test_python_threads_and_fork(self):
        recording = self.record("-jit", "-g", "--", runtimes.python(), "-c", PYTHON)
        self.assert_python_named(recording)
        self.assertNotIn("script_names", recording.notices)

    def test_python_in_a_container(self):
        argv = case.contained(runtimes.python(), "-c", PYTHON)
        self.assert_python_named(self.record("-jit", "-g", "--", *argv))

    def test_node(self):
        recording = self.record("-jit", "--", runtimes.node(), self.write("work.js", NODE))
        self.assert_mostly(recording, "hot ")
        self.assertEqual(self.files(), ["r.tb7", "work.js"])

    def test_nodes_jitdump_and_its_lines(self):
        switches = ("--perf-prof", "--no-sparkplug", "--no-concurrent-recompilation")
        # Node.js 20 garbles the name of a script unless it is a flat string, as a literal is.
        script = f"vm.runInThisContext({NODE!r}, 'work.js')"
        recording = self.record("--", runtimes.node(), *switches, "-e", script)
        self.assert_mostly(recording, "hot ")
        row = next(row for row in recording.rows("lines") if "hot " in row["function"])
        self.assertEqual((os.path.basename(row["file"]), row["line"]), ("work.js", 3))

    def test_a_log_that_the_user_asked_for_stays(self):
        self.record("-jit", "--", runtimes.node(), "--prof", "-e", "1")
        self.assertEqual([name[-6:] for name in self.files()], ["v8.log", "r.tb7"])

    def test_java(self):
        javac = (runtimes.java("javac"), "-J-XX:TieredStopAtLevel=1", self.write("Work.java", JAVA))
        subprocess.run(javac, cwd=self.folder, check=True)
        recording = self.record("-jit", "-stacks", "fp", "--", runtimes.java(), "Work")
        self.assert_mostly(recording, "Work.")
        stacks = recording.stacks_of("int Work.hot(int)")
        whole = [stack for stack in stacks if any("JavaCalls::call" in name for name in stack)]
        self.assert_most(len(whole), len(stacks))
        self.assertEqual(self.files(), ["Work.class", "Work.java", "r.tb7"])
        self.assertIn("JVM wrote no", self.advice("--", runtimes.java(), "Work"))

    def advice(self, *words):
        return self.record(*words).notices["script_names"]

    def test_missing_names_are_explained(self):
        loop = ("-c", "sum(range(3000000))")
        self.assertIn("--perf-basic-prof", self.advice("--", runtimes.node(), "-e", "1"))
        self.assertIn("only in stacks", self.advice("-jit", "--", runtimes.python(), *loop))
        self.assertIn("PYTHONPERFSUPPORT", self.advice("-g", "--", runtimes.python(), *loop))
        old = "before 3.12" if sys.version_info < (3, 12) else "only in stacks"
        self.assertIn(old, self.advice("-jit", "--", sys.executable, *loop))

    def test_the_users_switches_stay_and_come_last(self):
        own = {
            "NODE_OPTIONS": "--no-warnings",
            "JAVA_TOOL_OPTIONS": "-Xss2m",
            "PYTHONPERFSUPPORT": "2",
        }
        lines = self.sep(*START, "-jit", "--", "printenv", *own, env=os.environ | own).stdout
        self.assertRegex(lines, "^--perf-basic-prof .* --no-warnings\n-XX:.* -Xss2m\n2\n$")
        self.assertNotIn("PYTHONPERFSUPPORT", self.sep(*START, "--", "env").stdout)

    def test_needs_a_program(self):
        for words in ((), ("-target-pid", str(os.getpid()))):
            said = self.sep(*START, "-jit", *words, status=2).stderr
            for switch in ("PYTHONPERFSUPPORT=1", "--perf-basic-prof", "DumpPerfMapAtExit"):
                self.assertIn(switch, said)
        self.assertEqual(self.files(), [])


if __name__ == "__main__":
    ktap.main()
