#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The runtimes' walkers in the driver, on each engine, and in the guest kernel's BPF.

The matrix repeats this.
"""

import encodings
import tempfile
from collections import Counter
from pathlib import Path

from lab.host import call
from lib import ktap
from lib.case import AS_ALICE, AS_BOB, Case
from runtimes import usual

PYTHON = "env PYTHONHOME=/work PYTHONPATH=/work ./python3 -S job.py"
JOB = """\
import posix, time
def seventy():
    for _ in range(70000): pass
def thirty():
    for _ in range(30000): pass
def key(_):
    seventy()
    thirty()
    return 0
def nap():
    time.sleep(0.002)
def main():
    child = posix.fork()
    sorted(range(25), key=key)
    for _ in range(20): nap()
    posix.waitpid(child, 0) if child else posix._exit(0)
main()
"""
JAVA = """\
public class Job {
    static int sum;
    static void seventy() { for (int i = 0; i < 700000; i++) sum = sum * 31 + i; }
    static void thirty() { for (int i = 0; i < 300000; i++) sum = sum * 31 + i; }
    static void round() { seventy(); thirty(); }
    public static void main(String[] arguments) { for (int i = 0; i < 64; i++) round(); }
}
"""
NODE = """\
let sum = 0;
function seventy() { for (let i = 0; i < 700000; i++) sum = (sum * 31 + i) | 0; }
function thirty() { for (let i = 0; i < 300000; i++) sum = (sum * 31 + i) | 0; }
function round() { seventy(); thirty(); }
function main() { for (let i = 0; i < 42; i++) round(); }
main();
"""
CYCLES = "-ec cycles:sa=400009"


class Runtime(Case):
    def check_shape(self, recording, names, callers=None):
        """@names have 70% and 30%. With @callers, their stacks are whole and have those."""
        rows = recording.rows("samples")
        found = [row for row in rows if row["function"] in names]
        counts = Counter(row["function"] for row in found)
        self.assertEqual(recording.summary["lost"], 0)
        self.assertNotIn("script_names", recording.notices)
        self.assertGreater(len(found), 200, recording.functions)
        self.assert_share(counts[names[0]], len(found), 70, 5)
        if callers:
            good = [
                row
                for row in found
                if not row["cut"] and callers in " ".join(f["function"] for f in row["stack"])
            ]
            self.assertGreater(len(good), 0.95 * len(found), found[-1])
        return found


class Python(Runtime):
    options = {"icount": True, "add": [Path("/usr/bin/python3"), Path(encodings.__file__).parent]}

    def setUp(self):
        self.sh(f"chmod a+w .; cat >job.py <<'END'\n{JOB}END")

    def check(self, options, prefix=""):
        recording = self.collect(f"{options} -no-auto-finalize -- {PYTHON}", prefix)
        callers = "key main <module>" if "-g" in options or "-stacks" in options else None
        found = self.check_shape(recording, ("seventy", "thirty"), callers)
        self.assertEqual(len({row["pid"] for row in found}), 2)
        self.assertEqual({row["module"] for row in found}, {"job.py"})
        return recording

    def test_direct(self):
        self.check(f"-engine direct {CYCLES}")
        self.check(f"-engine direct {CYCLES} -g")

    def test_shared_for_a_member_of_the_group(self):
        self.check(f"-engine shared {CYCLES}", AS_ALICE)
        self.check(f"-engine shared {CYCLES} -g", AS_ALICE)

    @ktap.thorough
    def test_timer_with_frame_pointers_and_with_copies(self):
        self.check("-engine timer -freq 2500 -stacks fp")
        self.check("-engine timer -freq 2500 -stacks copy")

    def test_driverless(self):
        if self.guest.run("uname -r").stdout.startswith("5."):
            recording = self.collect(f"-engine driverless {CYCLES} -- {PYTHON}")
            self.assertIn("needs Linux 6.1", recording.notices["script_names"])
            return
        self.check(f"-engine driverless {CYCLES}")
        self.check(f"-engine driverless {CYCLES} -g")

    def test_waits_have_the_line_that_waits(self):
        recording = self.collect(f"-engine timer -atype threading -- {PYTHON}")
        waits = recording.report("samples", "-event", "wait")["rows"]
        stacks = [" ".join(frame["function"] for frame in row["stack"]) for row in waits]
        self.assertGreaterEqual(sum(" nap main <module>" in stack for stack in stacks), 38)

    def test_a_member_of_the_group_gets_nothing_of_another_user(self):
        self.start(f"-a -d 0 -engine direct {CYCLES}", prefix=AS_ALICE)
        self.sh(f"{AS_BOB} {PYTHON}; sep -stop")
        self.finish()
        functions = self.recording().functions
        self.assertGreater(sum(functions.values()), 200)
        self.assertFalse({"seventy", "thirty"} & set(functions))


@ktap.thorough
class JavaAndNode(Runtime):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (folder / "Job.java").write_text(JAVA)
        (folder / "job.js").write_text(NODE)
        call(usual.java("javac"), folder / "Job.java")
        call(usual.java("jlink"), "--add-modules", "java.base", "--output", folder / "jre")
        cls.options = {"icount": True, "add": [usual.node(), *folder.iterdir()]}
        super().setUpClass()

    def check(self, command, names, callers):
        engines = ["direct", "shared"]
        if not self.guest.run("uname -r").stdout.startswith("5."):
            engines.append("driverless")
        for engine in engines:
            for stacks in ("", "-g"):
                with self.subTest(engine=engine, stacks=stacks):
                    options = f"-engine {engine} {CYCLES} {stacks} -no-auto-finalize"
                    recording = self.collect(f"{options} -- {command}")
                    self.check_shape(recording, names, stacks and callers)

    def test_java(self):
        command = "jre/bin/java -Xshare:off -XX:TieredStopAtLevel=1 Job"
        self.check(command, ("Job.seventy", "Job.thirty"), "Job.round Job.main")

    def test_node(self):
        self.check("./node job.js", ("seventy", "thirty"), "round main")


if __name__ == "__main__":
    ktap.main()
