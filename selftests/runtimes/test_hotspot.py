#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Java's methods, lines and stacks, against each program's own clock and its own stack traces."""

import itertools
import re
import signal
import subprocess
import time
from collections import Counter

from jit.case import contained
from lib import ktap, local
from lib.chance import Binomial, poisson
from runtimes import hotspot

FAST = ("-freq", "5000", "-buffer-size", "32M")
PARTS = {"large": "work.Shape.large", "medium": "work.Shape.medium"}
PARTS["small"] = "work.Shape$Inner.small"
# Its stack traces then leave nothing out.
TRACING = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames")
TRACING += ("-XX:MaxJavaStackTraceDepth=2000",)
# Reflection then goes through the JVM, in every version.
TRACING += ("-Djdk.reflect.useNativeAccessorOnly=true",)
INTERPRETED = ("-Xint",)
C1 = ("-Xbatch", "-XX:TieredStopAtLevel=1")
C2 = ("-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=200")
G1, SERIAL = ("-XX:+UseG1GC",), ("-XX:+UseSerialGC",)
EXACT = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
ZGC = ("-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC")


def parse_trace(text):
    frames = []
    for word in text.split():
        name, line = word.split(":")
        name = re.sub(r"(?<=\$\$Lambda)\$\d+|/\w+", "", name)
        # Java 8 gives a hidden frame a million and the index of its bytecode.
        frames.append((name, int(line) if int(line) < 10**6 else 0))
    return frames


class Case(local.Case):
    version = 17
    fetch = staticmethod(hotspot.debian)
    loops = G1  # with which compiled loops have safepoints, and so lines

    def java(self, *words):
        argv = (self.fetch(self.version), "-Xmx64m", "-cp", hotspot.classes(), *words)
        return tuple(map(str, argv))

    def launch(self, options, argv):
        words = (*local.START, *FAST, *options, "-out", "r", "--", *argv)
        return self.sep(*words, stdin=subprocess.DEVNULL).stdout.splitlines()

    def assert_most(self, hits, total, percent, msg=None):
        """The model allows for a quarter of the misses."""
        model = Binomial(total, 1 - (100 - percent) / 400)
        self.assert_more(hits, total * percent / 100, model, msg)

    def assert_named_and_whole(self, samples, root):
        unnamed = [one for one in samples if not one.is_named]
        self.assert_most(len(samples) - len(unnamed), len(samples), 98, unnamed[:1])
        broken = [one for one in samples if one.is_cut or one.methods[-1:] != [root]]
        self.assert_most(len(samples) - len(broken), len(samples), 95, broken[:1])

    def samples_during(self, *methods):
        """Those of one thread, from the first in any of these methods to the last."""
        samples = hotspot.samples_of(self.recording())
        inside = [one for one in samples if not set(methods).isdisjoint(one.methods)]
        first, last = inside[0], inside[-1]
        return [one for one in samples if one.tid == first.tid and first <= one <= last]

    def check_shape(self, output, has_stacks):
        used = dict(zip(PARTS, map(int, output.split()), strict=True))
        recording = self.recording()
        lines = {
            (row["function"], row["module"], row["file"], row["line"]): row["samples"]
            for row in recording.rows("lines")
        }
        total = sum(recording.functions[method] for method in PARTS.values())
        # The program reads its clock in the kernel and the JVM, which can be slow.
        self.assertGreater(total, sum(used.values()) / 1e9 * 5000 / 2)
        for part, method in PARTS.items():
            hits = lines[method, "work", "work/Shape.java", hotspot.line_of("Shape.java", part)]
            percent = 100 * used[part] / sum(used.values())
            self.assert_share(hits, total, percent, 3, bias=1, edges=100, msg=part)
        if has_stacks:
            self.assert_named_and_whole(self.samples_during("work.Shape.spend"), "work.Shape.main")

    def shape(self, options, *switches, wrap=lambda *argv: argv):
        output = self.launch(options, wrap(*self.java(*self.loops, *switches, "work.Shape", "600")))
        self.check_shape(output[-1], bool(options))

    def started(self, *words):
        jvm = self.spawn(*self.java(*words), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertEqual(jvm.stdout.readline(), "ready\n")
        return jvm

    def attached_shape(self, options, *switches):
        jvm = self.started(*self.loops, *switches, "work.Shape", "600")
        (self.folder / "r.tb7").unlink(missing_ok=True)
        sep = self.start(*FAST, *options, "-target-pid", str(jvm.pid))
        output = jvm.communicate("\n", timeout=120)[0]
        self.assertEqual(sep.wait(60), 0)
        self.check_shape(output, bool(options))

    def check_traces(self, output, count, root, has_carrier=False):
        """Below each method that has printed its stack, a whole stack is that one."""
        traces = {trace[0][0]: trace[1:] for trace in map(parse_trace, output)}
        self.assertEqual(len(traces), count)
        samples = self.samples_during(*traces)
        self.assert_named_and_whole(samples, root)
        found = {method: Counter() for method in traces}
        for frames in (one.frames for one in samples if not one.is_cut):
            for i, (name, _) in enumerate(frames):
                if name in traces:
                    callers = frames[i + 1 :][: len(traces[name]) if has_carrier else None]
                    found[name][tuple(callers)] += 1
        for method, stacks in found.items():
            right = stacks.pop(tuple(traces[method]), 0)
            # Of 400. An inlined method can be taken for its neighbour, at a line of their caller.
            self.assertGreater(right, 200, (method, traces[method], stacks.most_common(1)))
            self.assertLess(stacks.total(), right / 50, (method, stacks.most_common(1)))

    def paths(self, *switches, options=("-g",)):
        output = self.launch(options, self.java(*TRACING, *switches, "work.Paths", "80"))
        self.check_traces(output, 12, "work.Paths.main")

    def virtual_threads(self, *switches):
        one = [f"-Djdk.virtualThreadScheduler.{name}=1" for name in ("parallelism", "maxPoolSize")]
        argv = self.java(*TRACING, *one, *switches, "work.Virtual", "120")
        root = "java.util.concurrent.ForkJoinWorkerThread.run"
        self.check_traces(self.launch(("-g",), argv), 3, root, has_carrier=True)

    def unloading(self):
        """The collector is held up half of the time, and then meets frames of dead classes."""
        switches = (*SERIAL, *C1, "-XX:Tier3BackEdgeThreshold=10000", "-XX:CompileCommand=quiet")
        switches += ("-XX:CompileCommand=dontinline,work.Unloading::*",)
        template = hotspot.classes() / "work/MadeXXXX.class"
        argv = self.java(*switches, "work.Unloading", template, "1010")
        sep = self.start(*FAST, "-g", "--", *argv, stdout=subprocess.PIPE)
        for number in itertools.cycle((signal.SIGSTOP, signal.SIGCONT)):
            if sep.poll() is not None:
                break
            sep.send_signal(number)
            time.sleep(0.05)
        self.assertEqual(sep.returncode, 0)
        self.assertGreaterEqual(int(sep.stdout.read()), 1000)
        named, nameless = set(), 0
        for sample in hotspot.samples_of(self.recording()):
            names = sample.methods
            bits = [name.endswith("one") for name in names if re.search(r"g\.(zero|one)$", name)]
            if "work.Unloading.runOnce" not in names or not bits:
                continue
            n = int("".join(str(int(bit)) for bit in bits), 2)
            made = {name for name in names if name.startswith("work.Made")}
            own = f"work.Made{n // 2:04}"
            self.assertLessEqual(made, {f"{own}.run", f"{own}.make{(n + 1) // 2:04}"})
            named |= {n} if made else set()
            nameless += not sample.is_named
        self.assertGreater(len(named), 50)
        self.assertGreater(nameless, 50)


class EachVersion:
    def test_launched(self):
        self.shape(())

    def test_attached_with_stacks(self):
        self.attached_shape(("-g",), *C2)

    def test_every_kind_of_frame(self):
        self.paths(*G1)

    @ktap.thorough
    def test_shapes_in_each_tier(self):
        for tier, options in itertools.product((INTERPRETED, C1, C2), ((), ("-g",))):
            for method in (self.shape, self.attached_shape):
                with self.subTest(tier=tier, options=options, how=method.__name__):
                    self._false_alarms = 0
                    method(options, *tier)

    @ktap.thorough
    def test_frames_in_each_tier(self):
        for switches in (INTERPRETED, (*C1, *SERIAL), C2, *([ZGC] if self.version > 8 else [])):
            with self.subTest(switches):
                self.paths(*switches)

    @ktap.thorough
    def test_unloading(self):
        self.unloading()


class WithVirtualThreads(EachVersion):
    def test_virtual_threads(self):
        self.virtual_threads()

    @ktap.thorough
    def test_virtual_threads_with_each_kind_of_reference(self):
        generational = (*ZGC, "-XX:+ZGenerational") if self.version < 24 else SERIAL
        for switches in (INTERPRETED, C2, ("-XX:-UseCompressedOops",), ZGC, generational):
            with self.subTest(switches):
                self.virtual_threads(*switches)


class Java11(EachVersion, Case):
    version = 11


class Java17(EachVersion, Case):
    def test_interpreted(self):
        self.shape((), *INTERPRETED)
        self.paths(*INTERPRETED)

    def test_c1_and_serial(self):
        self.paths(*C1, *SERIAL)

    def test_frame_pointers(self):
        self.paths(options=("-stacks", "fp"))

    def test_in_a_container(self):
        self.shape(("-g",), wrap=contained)

    def test_unloading(self):
        self.unloading()

    def test_it_outlives_the_collection(self):
        jvm = self.started(*G1, "work.Shape", "1000000")
        print(file=jvm.stdin, flush=True)
        self.sep(*local.START, *FAST, "-out", "r", "-d", "0.5", "-target-pid", str(jvm.pid))
        self.assertIsNone(jvm.poll())
        self.assertEqual(next(iter(self.recording().functions)), PARTS["large"])

    def test_time_in_the_jvm_is_its_callers(self):
        """It holds without stacks too. A library and the collectors keep their own functions."""
        self.launch((), self.java(*G1, "work.Paths", "80"))
        recording = self.recording()
        rows = recording.rows("samples")
        fill = "java.lang.Throwable.fillInStackTrace"
        # Of 400. Unwinding and reading the clock take the rest, which varies with the machine.
        self.assert_more(recording.functions[fill], 40, poisson(80))
        first, *_, last = (row for row in rows if row["function"] == "work.Paths.fail")
        own = [row for row in rows if row["tid"] == first["tid"]]
        throwing = [row for row in own if first["time"] <= row["time"] <= last["time"]]
        outside = sum(row["module"] != "libjvm.so" for row in throwing)
        self.assert_most(outside, len(throwing), 90)
        self.assertGreater(sum(row["module"].startswith("libz") for row in rows), 100)
        helpers = [row for row in rows if row["comm"].startswith(("C2 Comp", "GC Thread"))]
        self.assertGreater(sum(row["module"] == "libjvm.so" for row in helpers), 10)
        self.assertEqual([row for row in helpers if row["module"].startswith("java")], [])

    def test_javac(self):
        sources = sorted(hotspot.SOURCES.glob("*.java"))
        main = "com.sun.tools.javac.Main"
        self.launch(("-g",), self.java(main, "-d", "classes", *sources))
        samples = self.samples_during("com.sun.tools.javac.main.Main.compile")
        self.assert_named_and_whole(samples, f"{main}.main")

    def test_an_unknown_version_is_explained(self):
        """The copy of the JVM has a field of another name."""
        library = self.fetch(self.version).parents[1] / "lib/server/libjvm.so"
        changed = library.read_bytes().replace(b"_orig_pc_offset\0", b"_orig_pc_offzet\0")
        (self.folder / "libjvm.so").write_bytes(changed)
        script = f'mount --bind libjvm.so {library} && exec "$@"'
        self.launch((), ("unshare", "-m", "sh", "-c", script, "", *self.java("work.Shape", "300")))
        recording = self.recording()
        said = [text for text in recording.notices.values() if "_orig_pc_offset" in text]
        self.assertEqual(len(said), 1, recording.notices)
        self.assertEqual([name for name in recording.functions if "work." in name], [])


class Java21(WithVirtualThreads, Case):
    version = 21


class Java25(WithVirtualThreads, Case):
    version = 25

    def test_zgc(self):
        self.paths(*ZGC)


@ktap.thorough
class Java8(EachVersion, Case):
    version = 8
    loops = EXACT
    fetch = staticmethod(hotspot.conda)

    def test_a_loop_without_safepoints_is_not_the_next_calls(self):
        """Here each loop is inlined, just before the program reads its clock."""
        self.launch((), self.java(*C2, *SERIAL, "work.Shape", "300"))
        functions = self.recording().functions
        ours = sum(count for name, count in functions.items() if name.startswith("work.Shape"))
        self.assertGreater(ours, 1500 / 2, functions)


@ktap.thorough
class Java23(WithVirtualThreads, Case):
    """Its nmethods are laid out as in neither 21 nor 25."""

    version = 23
    fetch = staticmethod(hotspot.conda)


if __name__ == "__main__":
    ktap.main()
