#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""JavaScript's functions and lines, read from each version of Node.js as it runs."""

import functools
import gzip
import json
import os
import re
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from jit import case
from lib import ktap, local
from lib.chance import Binomial
from runtimes import nodes
from runtimes.nodes import program
from tb7 import spec

FREQUENCY = 4000
RATE = ("-freq", str(FREQUENCY))
SHAPE_CALLERS = {
    "inlined": ["inliner", "main"],
    "allocates": ["main"],
    "Shape.matches": ["main"],
    "größe": ["main"],
    "awaits": [],
}
# How often each way is taken first, and the switches.
TIERS = {
    "ignition": (0, "--max-optimized-bytecode-size=0", "--no-sparkplug"),
    "sparkplug": (1, "--max-optimized-bytecode-size=0", "--always-sparkplug"),
    "turbofan": (3000, "--no-concurrent-recompilation", "--interrupt-budget=1000"),
}
NEW_TIERS = TIERS | {
    "turbofan": (4000, "--no-concurrent-recompilation", "--no-maglev"),
    "maglev": (1000, "--no-concurrent-recompilation", "--no-turbofan"),
}


class Frame(NamedTuple):
    function: str
    file: str
    line: int


def is_script(module):
    return module.endswith((".js", ".mjs", "[eval]", "[node]")) or module.startswith("node:")


def stacks_in(recording):
    """Each sample's JavaScript frames, from the innermost. One without a name is kept."""
    file = spec.File(recording.data)
    lines = {row["location"]: row["line"] for row in file.tables["lines"]}

    @functools.cache
    def frames_at(location):
        if not file.is_script(location):
            return []
        path = file.row("modules", file.row("locations", location)["module"])["path"].decode()
        name = (file.resolve(0, location)[1] or b"").decode()
        return [] if name and path == "[node]" else [Frame(name, path, lines.get(location, 0))]

    callers = [[]]
    for frame in file.tables["frames"]:
        callers.append(frames_at(frame["location"]) + callers[frame["caller"]])
    return [frames_at(row["location"]) + callers[row["frame"]] for row in file.tables["samples"]]


def names_of(sample):
    """Of a row of the report, from the innermost."""
    stack = sample["stack"]
    return [frame["function"].split(" (")[0] for frame in stack if is_script(frame["module"])]


def is_runtimes(row):
    """The kernel and other libraries keep their own functions."""
    return row["module"] != "[kernel]" and not re.match(r"lib(?!node)|ld-|\[vdso", row["module"])


def is_named(row):
    return is_script(row["module"]) and row["module"] != "[node]"


def main_thread_while(recording, is_inside):
    """The samples of a main thread, from the first that IS_INSIDE to the last."""
    rows = [row for row in recording.rows("samples") if row["pid"] == row["tid"]]
    inside = [index for index, row in enumerate(rows) if is_inside(row)]
    assert inside, recording.functions
    return [row for row in rows[inside[0] : inside[-1]] if row["pid"] == rows[inside[0]]["pid"]]


class Checks(case.Case):
    tiers = TIERS
    printed = ""

    def setUp(self):
        super().setUp()
        for name in "NODE_OPTIONS", "NODE_EXTRA_CA_CERTS":
            os.environ.pop(name, None)

    def sample(self, *words):
        self.printed = self.sep(*local.START, *RATE, "-out", "r", *words).stdout
        return self.recording()

    def attach(self, argv, *options, to_all=False):
        process = self.spawn(*argv, "wait", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        sep = self.start(*RATE, *(() if to_all else ("-target-pid", str(process.pid))), *options)
        self.printed, _ = process.communicate("\n")
        if to_all:
            sep.send_signal(signal.SIGINT)
        self.assertEqual(sep.wait(), 0)
        return self.recording()

    def assert_nearly_all(self, hits, total, percent, msg=None):
        self.assert_more(hits, total * percent / 100, Binomial(total, 0.997), msg)

    def assert_shape(self, recording):
        seconds = json.loads(self.printed)
        rows = main_thread_while(recording, lambda row: row["function"] in seconds)
        self.assertGreater(len(rows), 0.8 * FREQUENCY * sum(seconds.values()))
        own = list(filter(is_runtimes, rows))
        counts = Counter(row["function"] for row in own)
        named = sum(map(is_named, own))
        self.assert_nearly_all(named, len(own), 98, counts)
        # TurboFan gives some instructions of the loop to its caller, in V8's own profiler too.
        self.assertGreater(counts["inlined"], 3 * counts["inliner"])
        counts["inlined"] += counts["inliner"]
        # The program's clock also counts the kernel and the libraries that a function calls.
        last = None
        for row in rows:
            last = row["function"] if is_runtimes(row) else last
            counts[last] += not is_runtimes(row)
        error = 0
        for name, value in seconds.items():
            percent = 100 * value / sum(seconds.values())
            self.assert_share(counts[name], len(rows), percent, 3, bias=1.5, edges=20, msg=counts)
            error = max(error, abs(100 * counts[name] / len(rows) - percent))
        whole = 0
        if recording.summary["events"][0]["stacks"]:
            rows = [row for row in rows if row["function"] in seconds]
            for row in rows:
                callers = SHAPE_CALLERS[row["function"]]
                whole += not row["cut"] and names_of(row)[1 : 1 + len(callers)] == callers
            self.assert_nearly_all(whole, len(rows), 95)
        print(
            f"# {named} of {len(own)} named, {whole} of {len(rows)} whole, {error:.1f} points off"
        )
        self.assertNotIn("script_names", recording.notices)

    def assert_witness(self, tiers, *options):
        node = (*self.node(), "--allow-natives-syntax")
        commands = [
            shlex.join((*node, *switches, program("witness"), tier, str(warm_ups)))
            for tier, (warm_ups, *switches) in tiers.items()
        ]
        recording = self.sample(*options, "--", "sh", "-c", " && ".join(commands))
        expected = {
            leaf: [Frame(*frame) for frame in stack]
            for leaf, stack in map(json.loads, self.printed.splitlines())
        }
        seen = Counter()
        for stack in stacks_in(recording):
            names = [frame.function for frame in stack]
            if "spin" in names and (leaf := names[names.index("spin") + 1]) in expected:
                self.assertEqual(stack[names.index(leaf) + 1 :], expected[leaf], leaf)
                seen[leaf] += 1
        self.assertEqual(len(expected), 24 * len(tiers))
        self.assertEqual(set(seen), set(expected))
        return recording

    def assert_real(self, recording, is_inside, outermost):
        rows = main_thread_while(recording, is_inside)
        own = list(filter(is_runtimes, rows))
        named = sum(map(is_named, own))
        whole = sum(not row["cut"] and outermost in names_of(row) for row in rows)
        print(f"# {named} of {len(own)} named, {whole} of {len(rows)} whole")
        others = Counter((row["module"], row["function"]) for row in own if not is_named(row))
        self.assert_nearly_all(named, len(own), 98, others)
        if recording.summary["events"][0]["stacks"]:
            self.assert_nearly_all(whole, len(rows), 95)

    def assert_process_is_node(self, recording, thread):
        self.assertEqual({row["comm"] for row in recording.rows("processes")} - {"sep"}, {"node"})
        self.assertIn(thread, {row["comm"] for row in recording.rows("threads")})
        folded = self.sep("-export", "folded", "r.tb7", "-out", "-").stdout
        self.assertNotRegex(folded, "(?m)^[^;]*MainThread")
        self.sep("-export", "pprof", "r.tb7", "-out", "r.pb.gz")
        self.assertIn(b"\x04node", gzip.decompress((self.folder / "r.pb.gz").read_bytes()))


class Version:
    """What holds for every build."""

    def test_shape_launched(self):
        self.assert_shape(self.sample("-g", "--", *self.node(), program("shape")))

    def test_shape_attached_without_stacks(self):
        recording = self.attach((*self.node(), program("shape")))
        self.assert_shape(recording)
        row = next(row for row in recording.rows("lines") if row["function"] == "größe")
        text = Path(program("shape")).read_text().splitlines()[row["line"] - 1]
        self.assertEqual(row["file"], program("shape"))
        self.assertIn("numbers.indexOf", text)

    @ktap.thorough
    def test_shape_launched_without_stacks(self):
        self.assert_shape(self.sample("--", *self.node(), program("shape")))

    @ktap.thorough
    def test_shape_attached(self):
        self.assert_shape(self.attach((*self.node(), program("shape")), "-g"))

    @ktap.thorough
    def test_shape_and_lines_in_each_tier(self):
        source = Path(program("shape")).read_text().splitlines()
        for tier in self.tiers.keys() - {"turbofan"}:
            with self.subTest(tier):
                (self.folder / "r.tb7").unlink(missing_ok=True)
                recording = self.sample("--", *self.node(), *self.tiers[tier][1:], program("shape"))
                self.assert_shape(recording)
                lines = Counter()
                for row in recording.rows("lines"):
                    if row["function"] == "inlined":
                        lines[source[row["line"] - 1].split()[0]] += row["samples"]
                self.assertGreater(lines["for"] + lines["x"], 0.9 * lines.total(), lines)
                # Maglev's checks have the line at which a stretch without side effects begins.
                if tier != "maglev":
                    self.assertGreater(lines["x"], 0.2 * lines.total(), lines)

    def test_stacks_are_those_that_v8_sees(self):
        recording = self.assert_witness(self.tiers, "-g")
        # The tiers are what they claim to be: -native leaves out interpreted functions.
        compiled = {
            names[names.index("middle") - 2].split("_")[1]
            for row in recording.report("samples", "-native")["rows"]
            if "middle" in (names := names_of(row))[2:]
            and names[names.index("middle") - 2].startswith("leaf_")
        }
        self.assertEqual(compiled, set(self.tiers) - {"ignition"})


class Heap:
    """Likewise, while its heap changes."""

    def test_a_real_program_whose_heap_is_compacted(self):
        switches = ("--expose-internals", "--expose-gc", "--stress-compaction", "--no-warnings")
        recording = self.sample("-g", "--", *self.node(), *switches, program("real"))
        self.assert_real(recording, lambda row: "main" in names_of(row), "main")

    def test_replaced_code_never_has_anothers_name(self):
        switches = ("--allow-natives-syntax", "--expose-gc", "--no-compilation-cache")
        recording = self.sample("-g", "--", *self.node(), *switches, program("replaced"))
        named, unnamed = set(), set()
        for frames in stacks_in(recording):
            stack = [frame for frame in frames if frame.function != "burn"]
            if len(stack) < 2 or not stack[1].function.startswith("caller_"):
                continue
            number = int(stack[1].function.removeprefix("caller_"))
            if stack[0].file == "[node]":
                unnamed.add(number)
                continue
            self.assertEqual(stack[0], Frame(f"f{number:04}", f"m{number:04}.js", 1 + number % 20))
            named.add(number)
        print(f"# {len(named)} named, and {len(unnamed - named)} dead before they were read")
        self.assertGreater(len(named | unnamed), 800)
        self.assertEqual({number % 2 for number in named}, {0, 1})
        self.assertTrue(unnamed)

    def test_workers(self):
        rows = self.sample("--", *self.node(), program("workers")).rows("samples")
        rows = [row for row in rows if row["module"] == "worker.js" and "in_" in row["function"]]
        self.assertEqual([row for row in rows if row["function"] != f"in_{row['tid']}"], [])
        self.assertEqual(len({row["tid"] for row in rows}), 8)


class Installed(Version, Heap, Checks):
    node = staticmethod(nodes.installed)

    @ktap.thorough
    def test_system_wide(self):
        self.assert_shape(self.attach((*self.node(), program("shape")), "-g", to_all=True))

    def test_in_a_container(self):
        argv = case.contained(*self.node(), "-e", Path(program("shape")).read_text())
        self.assert_shape(self.sample("-g", "--", *argv))

    def test_by_frame_pointers(self):
        self.assert_witness({"turbofan": TIERS["turbofan"]}, "-stacks", "fp")

    def test_webassembly_has_a_name(self):
        # (func (export "run") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
        module = "0061736d0100000001050160017f00030201000707010372756e0000"
        module += "0a10010e000340200041016b22000d000b0b"
        source = f"""const module = new WebAssembly.Module(Buffer.from('{module}', 'hex'));
            (function caller() {{ new WebAssembly.Instance(module).exports.run(4e8); }})();"""
        stacks = self.sample("-g", "--", *self.node(), "-e", source).stacks_of("(WebAssembly)")
        self.assertGreater(len(stacks), 100)
        self.assertEqual([stack for stack in stacks if "caller" not in stack], [])

    def test_jit_sets_no_switch_and_leaves_nothing(self):
        source = "console.log(JSON.stringify([process.env.NODE_OPTIONS, process.pid]))"
        self.sample("-jit", "--", *self.node(), "-e", source)
        options, pid = json.loads(self.printed)
        self.assertIsNone(options)
        self.assertEqual(self.files(), ["r.tb7"])
        self.assertFalse(Path(f"/tmp/perf-{pid}.map").exists())

    def test_the_process_is_not_named_after_its_main_thread(self):
        source = """process.title = 'MainThread';
            if (process.argv[1]) { fs.writeSync(1, '\\n'); fs.readSync(0, Buffer.alloc(1)); }
            while (process.cpuUsage().user < 2e5);"""
        self.assert_process_is_node(self.sample("--", *self.node(), "-e", source), "MainThread")
        (self.folder / "r.tb7").unlink()
        self.assert_process_is_node(self.attach((*self.node(), "-e", source)), "MainThread")


class Bookworm(Version, Heap, Checks):
    node = staticmethod(lambda: nodes.debian("bookworm"))


class Trixie(Version, Checks):
    node = staticmethod(lambda: nodes.debian("trixie"))


@ktap.thorough
class TrixieHeap(Heap, Checks):
    node = staticmethod(Trixie.node)


@ktap.thorough
class Conda18(Version, Heap, Checks):
    node = staticmethod(lambda: nodes.conda(18))


@ktap.thorough
class Conda20(Version, Heap, Checks):
    node = staticmethod(lambda: nodes.conda(20))


@ktap.thorough
class Conda22(Version, Heap, Checks):
    node = staticmethod(lambda: nodes.conda(22))
    tiers = {tier: NEW_TIERS[tier] for tier in TIERS}  # it is built without Maglev


@ktap.thorough
class Conda24(Version, Heap, Checks):
    node = staticmethod(lambda: nodes.conda(24))
    tiers = NEW_TIERS

    def test_the_process_is_node(self):
        argv = (*self.node(), program("shape"))
        self.assert_process_is_node(self.sample("--", *argv), "MainThread")
        (self.folder / "r.tb7").unlink()
        self.assert_process_is_node(self.attach(argv), "MainThread")


class Versions(Checks):
    def assert_refused(self, node, version):
        recording = self.sample("-g", "--", *node, "-e", "while (process.cpuUsage().user < 2e5);")
        self.assertIn(f"sep does not know V8 {version}", recording.notices["script_names"])
        self.assertFalse(any(stacks_in(recording)))

    def test_an_old_one_gets_a_reason(self):
        self.assert_refused(nodes.debian("bullseye"), "7.8")

    @ktap.thorough
    def test_a_new_one_gets_a_reason(self):
        self.assert_refused(nodes.conda(25), "14.1")

    @ktap.thorough
    def test_the_sizes_of_bytecodes_are_v8s(self):
        source = (ktap.ROOT / "user/runtime/nodejs/bytecodes.h").read_text()
        tables = [re.findall(r"0x(\d)(\d)", table) for table in source.split("static")[1:]]
        for version, table in zip((18, 20, 22, 24), tables, strict=True):
            (library,) = Path(nodes.conda(version)[0]).parents[1].glob("lib/libnode.so.*")
            symbols = subprocess.check_output(("nm", "-S", library), text=True)
            found = re.search(r"(?m)^(\w+) (\w+) . \w+14kBytecodeSizesE$", symbols)
            ours = [int(size) + n * int(scaled) for n in (0, 1, 3) for size, scaled in table]
            with library.open("rb") as file:
                file.seek(int(found[1], 16))
                self.assertEqual(list(file.read(int(found[2], 16))), ours, version)


if __name__ == "__main__":
    ktap.main()
