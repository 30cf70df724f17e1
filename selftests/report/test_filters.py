#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Filters, the timeline, kinds of event and of core, and several files."""

import random
import unittest
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from lib import ktap
from tb7.crafted import Shape, output, report, run_report

CLOCK = {"name": b"cpu-clock", "kind": 1, "period": 10**6}
CYCLES = {"name": b"cycles:USR=YES", "kind": 2, "period": 1000}
COUNTED = {"name": b"misses", "kind": 2}
WAITS = {"name": b"waits", "kind": 4, "period": 1}
THREADS = (
    (10, "db", 10, "/a"),
    (10, "worker-1", 11, "/a/b"),
    (10, "worker-2", 12, "/ab"),
    (20, "web", 20, "/"),
)


class Sample(NamedTuple):
    tid: int
    module: str
    cpu: int
    event: int
    at: float


def notices(data: bytes, *words: str) -> dict[str, str]:
    return {row["code"]: row["text"] for row in report(data, "summary", *words)["notices"]}


def column(result: Any, key: str = "samples") -> list[Any]:
    return [row[key] for row in result["rows"]]


class Filters(unittest.TestCase):
    def setUp(self) -> None:
        rng = random.Random(3)
        shape = Shape(CLOCK, CYCLES, COUNTED)
        threads = {thread[2]: shape.thread(*thread) for thread in THREADS}
        for cpu in range(4):
            shape.add("cpus", cpu=cpu, core=b"cpu_core" if cpu < 2 else b"cpu_atom")
            for event in range(3):
                shape.add("counts", cpu=cpu, event=event, count=10**cpu)
        for second, text in ((2, b"load"), (4, b"query"), (7, b"load"), (8, b"end")):
            shape.add("markers", kind=1, time=second * 10**9, text=text)
        choices: Any = (list(threads), ("app", "libc.so", "libm.so"), range(4), range(2))
        self.samples = [Sample._make([*map(rng.choice, choices), n / 100]) for n in range(1000)]
        for tid, module, cpu, event, at in self.samples:
            shape.sample(f"main f@{module}", at=at, thread=threads[tid], cpu=cpu, event=event)
        self.data = shape.data()

    def check(self, words: str, wanted: Callable[[Sample], bool]) -> None:
        times = [sample.at for sample in self.samples if wanted(sample)]
        self.assertTrue(0 < len(times) < len(self.samples), words)
        self.assertEqual(column(report(self.data, "samples", *words.split()), "time"), times, words)

    def test_each_chooses_its_samples(self) -> None:
        self.check("-process db", lambda f: f.tid < 20)
        self.check("-process 20", lambda f: f.tid == 20)
        self.check("-thread worker-*", lambda f: f.tid in (11, 12))
        self.check("-thread 11 -thread web", lambda f: f.tid in (11, 20))
        self.check("-module libc.so -module /nowhere/app", lambda f: f.module != "libm.so")
        self.check("-module lib?.so", lambda f: f.module != "app")
        self.check("-cgroup /a", lambda f: f.tid in (10, 11))
        self.check("-cgroup /sys/fs/cgroup/a/b/", lambda f: f.tid == 11)
        self.check("-cpu 0,2-3", lambda f: f.cpu != 1)
        self.check("-core atom", lambda f: f.cpu >= 2)
        self.check("-event CYCLES", lambda f: f.event == 1)
        self.check("-from 1.5 -to 2.25", lambda f: 1.5 <= f.at < 2.25)
        self.check("-mark load", lambda f: 2 <= f.at < 4 or 7 <= f.at < 8)
        self.check("-mark end", lambda f: f.at >= 8)

    def test_together_they_intersect(self) -> None:
        self.check(
            "-process db -thread *1 -core cpu_core -cpu 1-2 -mark load -from 3",
            lambda f: f.tid == 11 and f.cpu == 1 and (3 <= f.at < 4 or 7 <= f.at < 8),
        )

    def test_every_report_has_the_same_samples(self) -> None:
        words = ("-process", "web", "-event", "cycles", "-to", "5")
        total = sum(f.tid == 20 and f.event == 1 and f.at < 5 for f in self.samples)
        for kind in ("hotspots", "top-down", "lines", "modules", "threads", "timeline"):
            self.assertEqual(sum(column(report(self.data, kind, *words))), total, kind)
        self.assertEqual(report(self.data, "callees", "main", *words)["total"], total)
        summary = report(self.data, "summary", *words)
        self.assertEqual((summary["samples"], summary["filter"]), (total, " ".join(words)))

    def test_a_name_that_is_not_there_gets_those_that_are(self) -> None:
        for option, there in (
            ("-process", "'db' and 'web'"),
            ("-thread", "'worker-1'"),
            ("-module", "'libm.so'"),
            ("-cgroup", "'/a/b'"),
            ("-core", "'cpu_atom'"),
            ("-event", "'misses'"),
            ("-mark", "'load', 'query' and 'end'"),
        ):
            result = run_report(self.data, "hotspots", "json", option, "zz")
            self.assertEqual((result.returncode, result.stdout), (1, b""))
            self.assertIn("'zz'", result.stderr.decode())
            self.assertIn(there, result.stderr.decode())

    def test_matching_no_sample_is_said(self) -> None:
        for words in ("-cpu 9", "-from 11", "-process web -thread 11", "-mark end -to 3"):
            empty = notices(self.data, *words.split())["empty"]
            self.assertRegex(empty, f"no samples match .*{words.split()[-1]}")
            self.assertEqual(sum(column(report(self.data, "timeline", *words.split()))), 0)

    def test_counts_are_kept_only_while_they_apply(self) -> None:
        summary = report(self.data, "summary", "-cpu", "1,3")
        self.assertEqual([event["count"] for event in summary["events"]], [1010] * 3)
        self.assertEqual([cpu["cpu"] for cpu in summary["cpus"]], [1, 3])
        self.assertFalse(summary["counts_estimated"])
        summary = report(self.data, "summary", "-process", "web")
        _, cycles, counted = summary["events"]
        self.assertTrue(summary["counts_estimated"])
        self.assertEqual((cycles["count"], counted["count"]), (cycles["samples"] * 1000, None))

    def test_types_of_core_are_told_apart(self) -> None:
        wanted = Counter((f.module, f.cpu // 2) for f in self.samples if f.event == 0)
        result = report(self.data, "modules")
        self.assertEqual(result["cores"], ["cpu_core", "cpu_atom"])
        for row in result["rows"]:
            self.assertEqual(row["by_core"], [wanted[row["module"], core] for core in (0, 1)])
        big, small = report(self.data, "summary")["cores"]
        self.assertEqual(small["samples"], sum(f.cpu >= 2 for f in self.samples))
        self.assertEqual([big["events"][2]["count"], small["events"][2]["count"]], [11, 1100])
        for kind in ("summary", "hotspots"):
            self.assertIn("cpu_atom", output(self.data, kind, "text"))

    def test_bad_values(self) -> None:
        for kind, *words in (
            ("hotspots", "-from", "soon"),
            ("hotspots", "-from", "2", "-to", "2"),
            ("hotspots", "-cpu", "one"),
            ("hotspots", "-limit", "-1"),
            ("hotspots", "-sort", "name"),
            ("hotspots", "-interval", "1"),
            ("timeline", "-interval", "0"),
            ("timeline", "-interval", "0.000001"),
            ("annotate", "f", "-source-dir", "/nowhere"),
            ("annotate", "f", "-search-dir", "/nowhere"),
            ("callers",),
            ("diff",),
        ):
            result = run_report(self.data, kind, "text", *words)
            self.assertEqual((result.returncode, result.stdout), (2, b""), words)
            self.assertIn((words or [kind])[-2:][0].strip("-"), result.stderr.decode())


class Timeline(unittest.TestCase):
    def setUp(self) -> None:
        shape = Shape()
        shape.sample("early", 500, at=0.5)
        shape.sample("late", 1500, at=3.9)
        shape.sample("early", 500, at=2)
        shape.sample("late", 1, at=10.001)
        shape.sample("idle", 7, at=4, flags=1)
        shape.add("markers", kind=1, time=25 * 10**8, text=b"phase two")
        shape.add("markers", kind=2, time=5 * 10**9)
        shape.add("markers", kind=3, time=8 * 10**9)
        self.data = shape.data()

    def test_intervals(self) -> None:
        result = report(self.data, "timeline", "-interval", "2")
        self.assertEqual(column(result, "start"), [0, 2, 4, 6, 8])
        self.assertEqual(column(result), [500, 2000, 0, 0, 1])
        self.assertEqual(column(result, "busy")[:2], [0.25, 1])
        self.assertEqual(column(result, "idle"), [0, 0, 7, 0, 0])
        self.assertEqual(column(result, "paused"), [0, 0, 1, 2, 0])
        self.assertEqual(column(result, "function"), ["early", "late", "", "", "late"])
        self.assertEqual(column(result, "share"), [100, 75, None, None, 100])
        self.assertEqual(column(result, "marks"), [[], ["phase two"], [], [], []])
        self.assertIn("phase two", output(self.data, "timeline", "text"))

    def test_the_interval_suits_the_range(self) -> None:
        self.assertEqual(report(self.data, "timeline")["interval"], 0.5)
        result = report(self.data, "timeline", "-from", "3", "-to", "4")
        self.assertEqual((result["interval"], result["marks"]), (0.05, []))
        self.assertEqual((result["rows"][0]["start"], result["rows"][-1]["end"]), (3, 4))


class Events(unittest.TestCase):
    def setUp(self) -> None:
        shape = Shape(WAITS, COUNTED, CLOCK, CYCLES)
        shape.sample("main work", 30, event=2)
        shape.sample("main work", 8, event=3)
        shape.sample("main tidy", 2, event=3)
        shape.sample("main lock", at=4, weight=3 * 10**9)
        shape.sample("main read", 2, at=6, weight=5 * 10**8)
        shape.add("counts", cpu=0, event=1, count=100, enabled_ns=80, running_ns=40)
        shape.add("counts", cpu=1, event=1, count=100, enabled_ns=80, running_ns=20)
        shape.add("counts", cpu=0, event=3, count=10000, enabled_ns=80, running_ns=20)
        self.data = shape.data()

    def test_waits_and_counted_events_are_not_samples(self) -> None:
        result = report(self.data, "hotspots")
        self.assertEqual(result["events"], ["cpu-clock", "cycles:USR=YES"])
        self.assertEqual(column(result, "function"), ["work", "tidy", "main"])
        self.assertEqual(column(result, "total"), [30, 0, 30])
        self.assertEqual(report(self.data, "summary")["samples"], 40)
        self.assertEqual(len(report(self.data, "samples")["rows"]), 40)

    def test_waits_weigh_their_time_when_named(self) -> None:
        result = report(self.data, "hotspots", "-event", "waits")
        self.assertEqual((result["unit"], column(result, "percent")), ("ns", [75, 25, 0]))
        self.assertEqual(column(result, "total"), [3 * 10**9, 10**9, 4 * 10**9])
        self.assertIn("3.000000 s", output(self.data, "hotspots", "text", "-event", "waits"))
        rows = report(self.data, "timeline", "-event", "waits", "-interval", "2")
        self.assertEqual(column(rows), [10**9, 2 * 10**9, 10**9, 0, 0])

    def test_a_range_trims_a_wait(self) -> None:
        words = ("-event", "waits", "-from", "2", "-to", "5.75")
        self.assertEqual(column(report(self.data, "hotspots", *words)), [2 * 10**9, 5 * 10**8, 0])

    def test_multiplexed_events_are_scaled(self) -> None:
        events = report(self.data, "summary")["events"]
        self.assertEqual([event["count"] for event in events], [4 * 10**9, 600, 0, 40000])
        self.assertEqual([event["running_percent"] for event in events], [100, 37.5, 100, 25])
        self.assertIn("37.50%", output(self.data, "summary", "text"))
        self.assertIn("2 events took turns", notices(self.data)["multiplexed"])
        counts = column(report(self.data, "hw-events"), "counts")
        self.assertEqual(counts, [[30 * 10**6, 32000], [0, 8000]])

    def test_the_listing_has_data_and_branches(self) -> None:
        shape = Shape(CYCLES | {"flags": 8})
        region = shape.add("regions", name=b"[heap]")
        old = shape.add("branches", **{"from": shape.location("a+1"), "to": shape.location("b")})
        new = {"from": shape.location("b+2"), "to": shape.location("a+6"), "flags": 1, "cycles": 9}
        branch = shape.add("branches", older=old, **new)
        shape.sample("a+7", address=0xBEEF, weight=200, link=region, branch=branch)
        (row,) = report(shape.data(), "samples")["rows"]
        self.assertEqual(
            (row["data_address"], row["data_mapping"], row["latency"]), ("0xbeef", "[heap]", 200)
        )
        self.assertEqual(
            [(b["from"]["address"], b["to"]["function"], b["cycles"]) for b in row["branches"]],
            [("0x202", "a", 9), ("0x101", "b", 0)],
        )
        text = output(shape.data(), "samples", "text")
        self.assertIn("0xbeef in [heap], 200 cycles", text)
        self.assertIn("missed", text)
        titles, cells = output(shape.data(), "samples", "csv").splitlines()
        self.assertTrue(titles.endswith(",latency,branches"), titles)
        self.assertTrue(cells.endswith(',200,"0x202>0x106;0x101>0x200"'), cells)


class Advice(unittest.TestCase):
    def test_cut_stacks(self) -> None:
        for stacks, cut, advice in (
            (b"fp", 60, "Collect with -g"),
            (b"fp", 40, None),
            (b"dwarf", 10, "cut short"),
            (b"dwarf", 1, None),
        ):
            shape = Shape(stacks=stacks)
            shape.sample("a b", cut, flags=2)
            shape.sample("a b", 100 - cut)
            self.assertEqual(report(shape.data(), "summary")["cut_percent"], cut)
            said = notices(shape.data()).get("cut_stacks")
            self.assertTrue(advice in said if advice and said else advice == said, (cut, said))

    def test_remedy_fits_the_engine_and_the_cause(self) -> None:
        remedies = ("-stack-size", "ulimit", "-g instead", "the driver", "longer", "-fasync", "JVM")
        for engine, method, reason, cause, wanted in (
            (b"driverless", b"copy", b"no BPF", 1, ["-stack-size"]),
            (b"driverless", b"copy", b"no BPF", 2, ["the driver"]),
            (b"driverless", b"copy", b"no BPF", 3, ["the driver"]),
            (b"driverless", b"copy", b"", 3, ["-g instead", "the driver"]),
            (b"driverless", b"bpf", b"", 2, ["longer"]),
            (b"direct", b"copy", b"", 2, ["-stack-size"]),
            (b"direct", b"copy", b"", 3, ["-g instead"]),
            (b"direct", b"copy", b"no walker", 3, []),
            (b"direct", b"driver", b"", 3, ["longer"]),
            (b"direct", b"driver", b"", 5, ["-fasync"]),
            (b"direct", b"driver", b"", 0, []),
            (b"direct", b"driver", b"", 4, []),
            (b"direct", b"driver", b"", 7, []),
        ):
            shape = Shape(stacks=b"dwarf", engine=engine, stack_method=method, copy_reason=reason)
            shape.sample("a b", 9, flags=2 | cause << 3)
            shape.sample("a b", 3, flags=2 | 6 << 3)
            said = notices(shape.data())["cut_stacks"]
            self.assertEqual([word for word in remedies if word in said], wanted, said)

    def test_modules_without_symbols(self) -> None:
        shape = Shape()
        shape.sample("named", 6)
        for inode, count in ((1, 3), (2, 1)):
            module = shape.add(
                "modules", kind=1, path=b"/usr/lib/libz.so", build_id=b"ab", size=9, inode=inode
            )
            shape.add("symbolizations", module=module, result=2)
            shape.samples += [{"location": shape.add("locations", module=module)}] * count
        (row,) = report(shape.data(), "summary")["missing_symbols"]
        self.assertEqual((row["path"], row["samples"], row["percent"]), ("/usr/lib/libz.so", 4, 40))
        self.assertIn("-dbgsym", output(shape.data(), "summary", "text"))
        self.assertIn("libz.so lacks symbols", notices(shape.data())["missing_symbols"])
        self.assertEqual(notices(shape.data(), "-module", "app"), {})

    def test_every_unnamed_sample_is_listed_with_its_reason(self) -> None:
        cases = (
            (1, b"/a", 0, 0, "unidentified"),
            (1, b"/a", 9, 0, "missing"),
            (1, b"/a", 9, 1, "unreadable"),
            (1, b"/a", 9, 2, "stripped"),
            (1, b"/a", 9, 4, "partial"),
            (1, b"/a", 9, None, "untried"),
            (2, b"[kernel]", 0, 0, "hidden"),
            (3, b"[vdso]", 0, 2, "stripped"),
            (3, b"[vdso32]", 0, 0, "missing"),
            (4, b"[anon]", 0, None, "generated"),
            (4, b"[path too long]", 0, None, "unidentified"),
            (4, b"[uprobes]", 0, None, "unlisted"),
            (6, b"[jit]", 0, None, "generated"),
            (0, b"[unknown]", 0, None, "unmapped"),
        )
        shape = Shape()
        shape.sample("named", 6)
        wanted = []
        for count, (kind, path, size, result, reason) in enumerate(cases, 1):
            row = {"kind": kind, "path": path, "size": size, "inode": count}
            module = shape.add("modules", **row) if kind else 0
            if result is not None:
                shape.add("symbolizations", module=module, result=result)
            shape.samples += [{"location": shape.add("locations", module=module, offset=1)}] * count
            wanted.insert(0, (path.decode(), count, reason))
        rows = report(shape.data(), "summary")["missing_symbols"]
        self.assertEqual([(row["path"], row["samples"], row["reason"]) for row in rows], wanted)


class Several(unittest.TestCase):
    def test_they_add_up_and_keep_their_hosts(self) -> None:
        files = []
        for host, count in ((b"node1", 3), (b"node2", 5)):
            shape = Shape(host=host)
            shape.sample("main solve", count)
            files.append(shape.data())
        self.assertEqual(column(report(files, "hotspots"), "total"), [8, 8])
        self.assertEqual(column(report(files, "processes"), "host"), ["node2", "node1"])
        self.assertEqual(
            report(files, "summary")["hosts"],
            [{"host": "node1", "samples": 3}, {"host": "node2", "samples": 5}],
        )
        for kind in ("summary", "processes", "threads", "samples"):
            self.assertRegex(output(files, kind, "text"), r"(?s)Host.*node2")
        self.assertEqual(report(files, "callers", "solve", "-process", "app")["total"], 8)

    def test_the_vendors_file_is_refused(self) -> None:
        for files in ([bytes(range(256))], [Shape().data(), bytes(range(256))]):
            result = run_report(files, "hotspots")
            self.assertEqual((result.returncode, result.stdout), (1, b""))
            self.assertIn(b"Intel's SEP and VTune is a different one", result.stderr)


ktap.main()
