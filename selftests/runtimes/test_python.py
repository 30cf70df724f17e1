#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Python's functions and lines, read from each version as it runs."""

import json
import shlex
import signal
import subprocess
from collections import Counter

from jit.case import contained
from lib import ktap
from lib.chance import Binomial, poisson
from lib.local import cpu_time_of
from runtimes import pythons
from runtimes.pythons import FREQUENCY, ask, is_script, lines_of, program, scripts_of, stack_of

SHAPE_CALLERS = {
    "Shape.method": ["main", "<module>"],
    "generator": ["<lambda>", "main", "<module>"],
    "coroutine": ["awaits", "<lambda>", "main", "<module>"],
    "callback": ["<lambda>", "main", "<module>"],
    "größe": ["main", "<module>"],
}

# Two threads spin in the C library for ever. Theirs are the last states in a long list.
SPINNERS = """
import ctypes, json, threading, time
libc, lock = ctypes.CDLL(None), ctypes.pointer(ctypes.c_int())
libc.pthread_spin_init(lock, 0)
spin = libc.pthread_spin_lock
spin(lock)
def one(): go.wait(); spin(lock)
def two(): go.wait(); spin(lock)
go = threading.Event()
spinners = {target.__name__: threading.Thread(target=target) for target in (one, two)}
for thread in spinners.values(): thread.start()
for _ in range(250): threading.Thread(target=time.sleep, args=(999,)).start()
go.set()
for thread in spinners.values():
    while time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) < 0.02: time.sleep(0.01)
print(json.dumps({name: thread.native_id for name, thread in spinners.items()}), flush=True)
"""


def short(name):
    return name.rpartition(".")[2]


def names_of(sample):
    return [short(frame.function) for frame in scripts_of(sample)]


class Checks(pythons.Case):
    def assert_nearly_all(self, hits, total, percent, msg=None):
        self.assert_more(hits, total * percent / 100, Binomial(total, 0.998), msg)

    def assert_shape(self, recording, printed, pid=None):
        """It counts from the first sample in the program's five functions to the last."""
        seconds = {short(name): value for name, value in json.loads(printed).items()}
        callers = {short(name): stack for name, stack in SHAPE_CALLERS.items()}
        rows = recording.report("samples", *(("-process", str(pid)) if pid else ()))["rows"]
        inside = [index for index, row in enumerate(rows) if short(row["function"]) in seconds]
        self.assertTrue(inside, recording.functions)
        pid = rows[inside[0]]["pid"]
        rows = [row for row in rows[inside[0] : inside[-1]] if row["pid"] == pid]
        self.assertGreater(len(rows), 0.8 * FREQUENCY * sum(seconds.values()))
        # The kernel and the C library keep their own functions.
        own = [row for row in rows if is_script(row["module"]) or "python" in row["module"]]
        counts = Counter(short(row["function"]) for row in own)
        named = sum(row["module"] in ("python_shape.py", "<string>") for row in own)
        self.assert_nearly_all(named, len(own), 98, counts)
        for name, value in seconds.items():
            percent = 100 * value / sum(seconds.values())
            self.assert_share(counts[name], len(own), percent, 3, bias=1.5, edges=20, msg=counts)
        whole = 0
        if recording.summary["events"][0]["stacks"]:
            for row in rows:
                leaf, *rest = names_of(row) or [""]
                whole += not row["cut"] and rest == callers.get(leaf)
            self.assert_nearly_all(whole, len(rows), 95)
        print(f"# {len(rows)} samples, {named} of {len(own)} named, {whole} whole")
        self.assertNotIn("script_names", recording.notices)

    def attach(self, argv, *options, to_all=False):
        process = self.spawn(*argv, "wait", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        target = () if to_all else ("-target-pid", str(process.pid))
        sep = self.start("-freq", str(FREQUENCY), *target, *options)
        printed, _ = process.communicate("\n")
        if to_all:
            sep.send_signal(signal.SIGINT)
        self.assertEqual(sep.wait(), 0)
        return self.recording(), printed, process.pid


class Version:
    """What holds for every build."""

    def test_shape_launched(self):
        recording = self.sample("-g", "--", self.python(), program("shape"))
        self.assert_shape(recording, self.printed)

    def test_shape_launched_without_stacks(self):
        recording = self.sample("--", self.python(), program("shape"))
        self.assert_shape(recording, self.printed)
        row = next(row for row in recording.rows("lines") if row["function"] == "größe")
        text = program("shape").read_text().splitlines()[row["line"] - 1]
        self.assertEqual((row["file"], text.strip()), (str(program("shape")), "sum(range(3000))"))

    def test_shape_attached(self):
        self.assert_shape(*self.attach((self.python(), program("shape")), "-g"))

    def test_stacks_are_those_that_python_sees(self):
        recording = self.sample("-g", "--", self.python(), program("witness"))
        expected = dict(map(json.loads, self.printed.splitlines()))
        seen = set()
        for _, stack in lines_of(recording):
            if stack and stack[0].function in expected:
                self.assertEqual(list(map(list, stack[2:])), expected[stack[0].function])
                seen.add(stack[0].function)
        self.assertGreater(len(expected), 60)
        self.assertEqual(seen, set(expected))

    def test_threads_without_the_gil(self):
        recording = self.sample("-g", "--", self.python(), program("threads"))
        rows = [row for row in recording.rows("samples") if row["module"].startswith("libz")]
        right = 0
        for row in rows:
            functions = [name for name in names_of(row) if name.startswith("in_")]
            self.assertIn(functions, ([], [row["comm"]]))
            right += bool(functions)
        self.assertGreater(len({row["comm"] for row in rows}), 300)
        self.assert_nearly_all(right, len(rows), 98)

    def test_threads_that_gave_up_the_gil_before_the_attach(self):
        process = self.spawn(self.python(), "-c", SPINNERS, stdout=subprocess.PIPE)
        spinners = json.loads(process.stdout.readline())
        sep = self.start("-g", "-target-pid", str(process.pid))
        for tid in spinners.values():
            enough = cpu_time_of(tid) + 0.1
            self.wait_for(lambda tid=tid, enough=enough: cpu_time_of(tid) > enough)
        sep.send_signal(signal.SIGINT)
        self.assertEqual(sep.wait(), 0)
        process.kill()
        rows = self.recording().rows("samples")
        for name, tid in spinners.items():
            names = [names_of(row)[:1] for row in rows if row["tid"] == tid]
            # Sampling begins just before sep has looked at the process.
            self.assertEqual(names[-50:], [[name]] * 50)

    def test_callbacks_keep_their_order(self):
        """Exactly one stretch of qsort() lies between a callback and its caller."""
        recording = self.sample("-g", "--", self.python(), program("callbacks"))
        order = ("<module>", "main", "C", "outer", "__matmul__", "C", "inner")
        stacks = Counter()
        for row in recording.rows("samples"):
            found = []
            for frame in reversed(stack_of(row)):
                if frame.module == "python_callbacks.py" and short(frame.function) in order:
                    found.append(short(frame.function))
                elif "qsort" in frame.function and found[-1:] != ["C"]:
                    found.append("C")
            # libffi's trampoline has no unwind rules, and 3.9 loses the callers of a throw().
            if {"main", "catches"} & set(names_of(row)) and not row["cut"]:
                stacks[tuple(found)] += 1
        self.assert_more(stacks[order], 5, poisson(100), stacks)
        # For two or three instructions, an evaluator's links are only half set.
        wrong = {stack: count for stack, count in stacks.items() if stack != order[: len(stack)]}
        self.assert_fewer(sum(wrong.values()), 5, poisson(0.15), wrong)

    def test_replaced_code_never_has_anothers_name(self):
        recording = self.sample("-g", "--", self.python(), program("replaced"))
        named, callers = set(), set()
        for _, stack in lines_of(recording):
            if len(stack) < 2 or not stack[1].function.startswith("caller_"):
                continue
            callers.add(number := int(stack[1].function.removeprefix("caller_")))
            if stack[0].file == "[python]":
                continue
            name, file = f"f{(number + 2) // 3:04}", f"m{(number + 1) // 3:04}.py"
            lines = (0, 1, 2 + number // 3 % 20)
            self.assertIn(stack[0], [(name, file, line) for line in lines])
            named.add(number)
        print(f"# {len(named)} of {len(callers)} named, at {self.printed.strip()} addresses")
        self.assertLess(int(self.printed), 500)
        self.assertGreater(len(callers), 900)
        self.assertTrue(named)


class Garbled:
    def test_a_garbled_interpreter_costs_only_its_own_names(self):
        garbled, shape = (
            shlex.join(map(str, (self.python(), program(name)))) for name in ("garbled", "shape")
        )
        recording = self.sample("-g", "--", "sh", "-c", f"{shape} & {garbled} && wait $!")
        self.assert_shape(recording, self.printed)
        rows = [row for row in recording.rows("samples") if row["comm"] == "garbled"]
        spinning = [stack_of(row) for row in rows if names_of(row)[:2] == ["spin", "spoil"]]
        frames = {frame for stack in spinning for frame in stack if is_script(frame.module)}
        source = program("garbled").read_text()
        self.assertIn("[python]", {frame.module for frame in frames})
        for name, module in frames:
            self.assertIn(module, ("python_garbled.py", "v.py", "[python]"))
            self.assertTrue(name in ("<module>", "[unknown]") or f"def {name}(" in source, name)
        self.assertNotIn("secret", str(rows))


class Embedded:
    def test_embedded(self):
        folder, version = ask(
            self.python(), "*sysconfig.get_config_vars('LIBDIR', 'LDVERSION')"
        ).split()
        source = pythons.HERE / "python_embedder.c"
        libraries = (f"-L{folder}", f"-Wl,-rpath,{folder}", f"-lpython{version}", "-pthread")
        argv = ("gcc", "-O1", "-rdynamic", "-o", "embedder", source, *libraries)
        subprocess.run(argv, cwd=self.folder, check=True)
        home = f"PYTHONHOME={self.python().parents[1]}"
        recording = self.sample("-g", "--", "env", home, "./embedder")
        ours = ("main", "guest", "enter_subinterpreter", "in_main", "in_sub", "in_guest", "spin")
        stacks = Counter(
            " ".join(frame.function for frame in reversed(stack_of(row)) if frame.function in ours)
            for row in recording.rows("samples")
            if row["module"].startswith("libz") or row["function"] == "native_work"
        )
        expected = {
            "main in_main enter_subinterpreter in_sub spin",
            "main in_main spin",
            "guest in_guest spin",
            "guest",
        }
        self.assertEqual({stack for stack in stacks if stacks[stack] > 20}, expected, stacks)
        self.assertEqual(stacks["guest"], len(recording.samples_in("native_work")))
        self.assertFalse([row for row in recording.samples_in("native_work") if scripts_of(row)])


class Bullseye(Version, Checks):
    python = staticmethod(pythons.bullseye)


class Trixie(Version, Checks):
    python = staticmethod(pythons.trixie)


class Bookworm(Version, Garbled, Embedded, Checks):
    python = staticmethod(pythons.bookworm)

    def test_attached_without_stacks_in_a_venv(self):
        subprocess.run(
            (self.python(), "-m", "venv", "--copies", "--without-pip", self.folder / "v"),
            check=True,
        )
        self.assert_shape(*self.attach((self.folder / "v/bin/python", program("shape"))))

    def test_system_wide(self):
        self.assert_shape(
            *self.attach((self.python(), program("shape")), "-g", "-no-auto-finalize", to_all=True)
        )

    def test_in_a_container(self):
        argv = contained(self.python(), "-c", program("shape").read_text())
        self.assert_shape(self.sample("-g", "--", *argv), self.printed)

    def test_numpy_hangs_below_its_line(self):
        source = (
            "import numpy, time\n"
            "def work(numbers, end):\n"
            "    while time.thread_time() < end:\n"
            "        numpy.sqrt(numbers)\n"
            "work(numpy.ones(100000), time.thread_time() + 0.15)\n"
        )
        recording = self.sample("-g", "--", self.python(), "-c", source)
        stacks = Counter(
            tuple(stack)
            for module, stack in lines_of(recording)
            if "multiarray" in module and stack and stack[0].function == "work"
        )
        self.assertEqual(list(stacks), [(("work", "<string>", 4), ("<module>", "<string>", 5))])
        self.assertGreater(stacks.total(), 200)
        for row in recording.rows("samples"):
            if "multiarray" in row["module"] and "work" in names_of(row):
                self.assertEqual([name for name, _ in stack_of(row)[-2:]], ["work", "<module>"])

    def test_waits(self):
        source = (
            "import threading, time\n"
            "def nap(): time.sleep(0.2)\n"
            "def blocked(): lock.acquire()\n"
            "(lock := threading.Lock()).acquire()\n"
            "time.sleep(0.1); threading.Thread(target=blocked).start(); nap(); lock.release()\n"
            "time.sleep(0.1)\n"
        )
        start = ("-start", "-engine", "driverless", "-atype", "threading", "-out", "r")
        self.sep(*start, "--", str(self.python()), "-c", source)
        waits = {(row["function"], row["line"]) for row in self.recording().rows("waits")}
        self.assertLessEqual({("nap", 2), ("blocked", 3)}, waits)


def conda_case(version, *bases):
    name = "Conda" + version.replace(".", "_")
    members = {"python": staticmethod(lambda: pythons.conda(version)), "__module__": __name__}
    globals()[name] = ktap.thorough(type(name, (Version, *bases, Checks), members))


for release in "3.9", "3.10", "3.11", "3.12", "3.13", "3.14":
    conda_case(release, Garbled, Embedded)
for release in "3.13t", "3.14t":
    conda_case(release, Embedded)

if __name__ == "__main__":
    ktap.main()
