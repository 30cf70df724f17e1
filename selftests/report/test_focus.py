#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-focus and -ignore. A filtered report must equal that of a file with only the chosen samples."""

import functools
import gzip
import json
import random
import re
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from lib import ktap, local
from tb7 import scripted, spec
from tb7.crafted import Shape, report, run_report

CLOCK = {"name": b"cpu-clock", "kind": 1, "period": 10**6}
WAIT = {"name": b"wait", "kind": 4, "period": 1}
RUN = {"name": b"run", "kind": 5, "period": 1}
NO_STACK, HAS_ADDRESS, CUT = 16, 8, 2
HARDWARE = (
    *("cycles", "instructions", "UOPS_RETIRED.RETIRE_SLOTS", "IDQ_UOPS_NOT_DELIVERED.CORE"),
    *("UOPS_ISSUED.ANY", "INT_MISC.RECOVERY_CYCLES", "MEM_INST_RETIRED.ALL_LOADS"),
    *("MEM_INST_RETIRED.ALL_STORES", "MEM_LOAD_RETIRED.L1_MISS", "MEM_LOAD_RETIRED.L3_MISS"),
)
FUNCTIONS = ("solve", "step", "MPI_Send@libmpi.so", "MPI_Wait@libmpi.so", "emit", "copy@libc.so")
ROWS = re.findall(
    r'^REPORT_ROW\("([\w-]+)",([^)]*)\)',
    (ktap.ROOT / "user/report/kind_rows.h").read_text(encoding="utf-8"),
    re.MULTILINE,
)
# The words, and whether they keep a stack that has these functions.
CHOICES: dict[str, Callable[[set[str]], bool]] = {
    "-focus solve": lambda names: "solve" in names,
    "-ignore MPI_*": lambda names: not names & {"MPI_Send", "MPI_Wait"},
    "-focus solve -ignore copy@libc.so -focus EMIT -ignore step": lambda names: (
        bool(names & {"solve", "emit"}) and not names & {"copy", "step"}
    ),
}


@functools.cache
def job(choice: str = "", seed: int = 1) -> bytes:
    """With only the samples of that choice, but the same tables."""
    keeps = CHOICES[choice] if choice else bool
    events = [{"name": name.encode(), "kind": 3, "period": 1000} for name in HARDWARE]
    events.append({"name": b"loads", "kind": 3, "period": 10, "flags": HAS_ADDRESS})
    rng, shape = random.Random(seed), Shape(CLOCK, WAIT, *events, analysis=b"memory-access")
    threads = [shape.thread(pid, f"job{pid}", pid + n) for pid in (10, 20) for n in range(2)]
    for number, process in enumerate(shape.tables["processes"]):
        process |= {"rank": number + 1, "job_size": 2}
    tasks = [0, shape.add("tasks", name=b"phase")]
    for number, name in enumerate(FUNCTIONS):
        shape.line(name, ("", "job.c", 10 + number))
    for number in range(3000):
        stack = ["main", *rng.choices(FUNCTIONS, k=rng.randrange(4))]
        event = rng.choice([0, 0, 1, *range(2 + len(events))])
        row = {"event": event, "thread": rng.choice(threads), "task": rng.choice(tasks)}
        if event in (1, 1 + len(events)):
            row |= {"weight": rng.randrange(1, 10**6), "address": 64 * rng.randrange(9)}
        count = int(keeps({name.partition("@")[0] for name in stack}))
        shape.sample(" ".join(stack), count, at=1 + number / 400, **row)
    return shape.data()


def fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Of a protocol buffer."""
    data = spec.Bytes(message)
    while data.more():
        tag, value = data.varint(), data.varint()
        yield tag >> 3, data.take(value) if tag & 7 == 2 else value


def pprof_samples(packed: bytes) -> list[Any]:
    """Their locations and values. Labels are numbers of strings, which a notice moves."""
    rows = [row for number, row in fields(gzip.decompress(packed)) if number == 2]
    return [[part for part in fields(row) if part[0] < 3] for row in rows if isinstance(row, bytes)]


def without_remarks(result: Any) -> Any:
    return {key: value for key, value in result.items() if key not in ("filter", "notices")}


def notices(data: bytes, *words: str) -> dict[str, str]:
    return {row["code"]: row["text"] for row in report(data, "summary", *words)["notices"]}


def total(data: bytes, *words: str) -> int:
    return int(report(data, "summary", *words)["samples"])


class Everywhere(local.Case):
    def both(self, words: str, *command: str, files: str = "r") -> list[Any]:
        """What the command gives with the filter, and without it on what the filter should keep."""
        results = []
        # Any filter makes counts estimates, so the second has one that keeps everything.
        for folder, more in (("all", words.split()), ("kept", ["-process", "job*"])):
            (self.folder / folder).mkdir(exist_ok=True)
            paths = [f"{folder}/{name}.tb7" for name in files]
            for seed, path in enumerate(paths):
                (self.folder / path).write_bytes(job(words if folder == "kept" else "", seed))
            self.sep(*command, *paths, *more, "-out", "out")
            results.append((self.folder / "out").read_bytes().replace(f"{folder}/".encode(), b""))
        return results

    def test_every_report(self) -> None:
        self.assertGreaterEqual(len(ROWS), 21)
        for number, (kind, flags) in enumerate(ROWS):
            if kind in ("counts", "loops", "survey"):  # they have cases of their own
                continue
            words = list(CHOICES)[number % len(CHOICES)]
            command = ["-report", kind, *["emit"] * ("REPORT_FUNCTION" in flags), "-format=json"]
            files = "ab" if "REPORT_PAIR" in flags else "r"
            ours, theirs = map(json.loads, self.both(words, *command, files=files))
            self.assertEqual(without_remarks(ours), without_remarks(theirs), kind)
            whole = self.sep(*command, *(f"all/{name}" for name in files)).stdout
            self.assertNotEqual(json.loads(whole.replace("all/", "")), ours, kind)

    def test_loops_of_a_real_program(self) -> None:
        self.sep(*local.START, "-stacks", "fp", "-out", "r", "--", local.SPLIT, "0.3s")
        file = spec.File((self.folder / "r.tb7").read_bytes())
        stacks = [[name for _, name in file.stack(row)] for row in file.tables["samples"]]
        inside = sum(b"seventy" in stack for stack in stacks)

        def loops(kind: str, *words: str) -> dict[str, Any]:
            rows = json.loads(self.sep("-report", kind, "r", "-format=json", *words).stdout)["rows"]
            return {row["function"]: row for row in reversed(rows) if row["samples"]}

        whole = loops("loops")
        for kind, option, kept, dropped, left in (
            ("loops", "-focus", "seventy", "thirty", inside),
            ("survey", "-ignore", "thirty", "seventy", len(stacks) - inside),
        ):
            rows = loops(kind, option, "seventy")
            self.assertNotIn(dropped, rows)
            self.assertEqual(rows[kept]["samples"], whole[kept]["samples"])
            self.assertAlmostEqual(rows[kept]["percent"], 100 * whole[kept]["samples"] / left, 1)

    def test_every_export(self) -> None:
        words = list(CHOICES)[-1]
        for form in ("folded", "script", "perf"):
            ours, theirs = self.both(words, "-export", form)
            self.assertTrue(ours and ours == theirs, form)
        ours, theirs = map(pprof_samples, self.both(words, "-export", "pprof"))
        self.assertTrue(ours and ours == theirs)
        columns = rb'"(?:steps|threads|nodes|weights)": ?"([^"]*)"'
        ours, theirs = (re.findall(columns, page) for page in self.both(words, "-export", "html"))
        self.assertTrue(len(ours[0]) > 100 and ours == theirs)


class Names(unittest.TestCase):
    def refused(self, data: bytes | list[bytes], kind: str, *words: str, status: int = 1) -> str:
        result = run_report(data, kind, "json", *words)
        self.assertEqual((result.returncode, result.stdout), (status, b""))
        return result.stderr.decode()

    def test_with_other_filters(self) -> None:
        words = ("-thread", "11", "-from", "3", "-module", "app", "-event", "cpu-clock")
        kept = job("-focus solve")
        part, whole = total(kept, *words), total(job(), *words)

        self.assertTrue(0 < part < whole)
        self.assertEqual(total(job(), "-focus", "solve", *words), part)
        self.assertIn(
            f" {part} of {whole} samples", notices(job(), "-focus=solve", *words)["focus"]
        )
        self.assertIn("no samples match", notices(job(), "-focus=step", "-ignore=step")["empty"])

    def test_a_name_with_commas(self) -> None:
        shape = Shape()
        shape.sample("main _Z4scanIilEvT_T0_ leaf", 3)
        shape.sample("main _Z4scanIidEvT_T0_ leaf", 5)
        shape.sample("main leaf", 7)
        for name, count in (("scan<int, long>", 3), ("scan<int,double>", 5), ("scan", 8)):
            self.assertEqual(total(shape.data(), "-focus", name), count)
            self.assertEqual(total(shape.data(), "-ignore", name), 15 - count)

    def test_scripts(self) -> None:
        data = scripted.job().data()
        for words, count in (
            ("-focus hot", 50),
            ("-focus <module> -ignore work", 80),
            ("-focus work@b/__init__.py", 8),
            ("-focus deflate", 20),
            ("-focus call -native", 20),
        ):
            self.assertEqual(total(data, *words.split()), count, words)
        self.assertIn("-native", notices(data, "-focus", "call")["empty"])
        self.assertEqual(total(scripted.job(stacks=b"none").data(), "-focus", "hot"), 50)

    def test_inlined_functions(self) -> None:
        shape = Shape()
        shape.line("run+1", ("", "a.c", 1), ("outer", "a.h", 2), ("inner", "a.h", 3))
        shape.sample("main run+1", 2)
        shape.sample("main run+1 leaf", 3)
        shape.sample("main run+2 leaf", 7)
        for name, count in (("inner", 5), ("outer", 5), ("run", 12)):
            self.assertEqual(total(shape.data(), "-focus", name, "-inline"), count)
        self.assertIn("Add -inline", self.refused(shape.data(), "threads", "-ignore", "outer"))

    def test_a_name_that_is_not_there(self) -> None:
        for option in ("-focus", "-ignore"):
            said = self.refused(job(), "waits", "-focus", "step", option, "slove")
            self.assertRegex(said, r"no sampled function is named 'slove'. Like it:\s+'solve'")
        self.assertIn("named ''", self.refused(job(), "hotspots", "-focus", ""))
        self.assertIn("256", self.refused(job(), "hotspots", *["-focus=step"] * 257, status=2))

    def test_in_diff_one_run_must_have_it(self) -> None:
        before, after = Shape(), Shape()
        before.sample("main work", 100)
        after.sample("main work", 100)
        after.sample("main trace work", 900)
        runs = [before.data(), after.data()]
        for words, status in ((["-ignore", "trace"], 0), ([], 7)):
            result = run_report(runs, "diff", "json", "-fail-above", "5", *words)
            self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn("trace", self.refused(runs, "diff", "-ignore", "trice"))

    def test_counts_have_no_samples(self) -> None:
        counted = Shape({"name": b"cycles", "kind": 2}).data()
        for kind in ("counts", "summary"):
            self.assertIn("no samples for -focus", self.refused(counted, kind, "-focus", "main"))
        self.assertIn("only -cpu", self.refused(job(), "counts", "-focus", "main", status=2))


class MissingStacks(unittest.TestCase):
    def test_none_at_all(self) -> None:
        shape = Shape(stacks=b"none")
        shape.sample("solve", 3)
        shape.sample("emit", 4)
        self.assertEqual(total(shape.data(), "-focus", "solve"), 3)
        self.assertIn("Collect with -g", notices(shape.data(), "-focus", "solve")["focus_stacks"])

    def test_cut_ones(self) -> None:
        shape = Shape()
        shape.sample("main solve", 6)
        shape.sample("solve step", 2, flags=CUT)
        self.assertNotIn("focus_stacks", notices(shape.data(), "-focus", "solve"))
        shape.sample("step", 2, flags=CUT)
        self.assertIn("20% of", notices(shape.data(), "-focus", "solve")["focus_stacks"])

    def test_an_event_without_them_gives_no_false_ratio(self) -> None:
        cycles = {"name": b"cycles", "kind": 2, "period": 1000}
        instructions = cycles | {"name": b"instructions", "flags": NO_STACK}
        shape = Shape(cycles, instructions, analysis=b"hotspots")
        for stack in ("solve", "solve step"):
            shape.sample(f"main {stack}", 500)
            shape.sample(stack.split()[-1], 500, event=1)
        summary = report(shape.data(), "summary", "-focus", "solve")

        self.assertEqual([event["count"] for event in summary["events"]], [10**6, None])
        self.assertIsNone(summary["analysis"]["run"][0]["cpi"])
        self.assertIn("instructions", notices(shape.data(), "-focus", "solve")["focus_stacks"])

    def test_time_on_a_cpu_is_divided_among_the_samples(self) -> None:
        shape = Shape(CLOCK, WAIT, RUN, analysis=b"threading")
        busy, brief = shape.thread(7, "busy"), shape.thread(7, "brief", 8)
        for thread, seconds in ((busy, 4), (brief, 1)):
            shape.add("lifetimes", thread=thread, end=10**10)
            run = {"event": 2, "thread": thread, "time": 5 * 10**6, "weight": seconds * 10**9}
            shape.samples.append(run)
        for number in range(4):
            shape.sample("main emit" if number else "main solve step", at=2 + number, thread=busy)
        shape.sample("main solve read", at=7, thread=busy, event=1, weight=2 * 10**9)
        shape.sample("main read", at=10, thread=busy, event=1, weight=4 * 10**9)

        def times(*words: str) -> dict[str, tuple[float, ...]]:
            rows = report(shape.data(), "threading", *words)["threads"]
            return {row["comm"]: (row["on_cpu"], row["off_cpu"], row["lifetime"]) for row in rows}

        self.assertEqual(times("-focus", "solve"), {"busy": (1, 2, 3)})
        self.assertEqual(times("-ignore", "solve"), {"busy": (3, 4, 7), "brief": (1, 0, 1)})
        self.assertEqual(
            times("-focus", "solve", "-from", "1.5", "-to", "6"), {"busy": (0.5, 1, 1.5)}
        )
        run = report(shape.data(), "threading", "-focus", "solve")["run"][0]
        self.assertEqual(run["busy_cpus"], 0.1)  # of the whole time
        self.assertIn("2.000 of 6.000 s", notices(shape.data(), "-focus", "solve")["focus"])


ktap.main()
