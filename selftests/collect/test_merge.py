#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Several files as one: made-up nodes of a job, and real collections."""

import json
from collections import Counter

from lib import ktap
from lib.local import SPLIT, START, Case
from tb7 import spec
from tb7.crafted import metadata, samples

SECOND = 10**9


def node(name, boot, wall, times, events=((b"cycles", 1000),), **more):
    """Samples of the last event in NAME's own function, at TIMES in seconds from its start."""
    start, event = boot * SECOND, len(events) - 1
    run = {"start_time": start, "wall_time": int(wall * SECOND), "tick": 100, "host": name}
    rows = [
        {
            "event": event,
            "thread": 1,
            "location": 1,
            "frame": 1,
            "time": (start + t * SECOND) // 100,
        }
        for t in times
    ]
    count = {"event": event, "count": 5000, "enabled_ns": 40 * SECOND, "running_ns": 40 * SECOND}
    end = {"time": start + 10 * SECOND, "cause": b"duration"}
    parts = [
        metadata("run", run | {"engine": b"direct", "stacks": b"fp"}),
        metadata("cpus", {"cpu": 0}),
        metadata("events", *({"name": n, "kind": 2, "period": period} for n, period in events)),
        metadata("modules", {"kind": 1, "path": b"/bin/job"}),
        metadata("processes", {"pid": 7, "name": b"job"}),
        metadata("threads", {"process": 1, "tid": 7, "name": b"job"}),
        metadata("locations", {"module": 1, "offset": 0}, {"module": 1, "offset": 16}),
        metadata("frames", {"location": 2}),
        metadata("symbols", {"module": 1, "size": 8, "name": name}),
        metadata("symbols", {"module": 1, "start": 16, "size": 8, "name": b"calls_" + name}),
        metadata("texts", {"text": name + b".c"}),
        metadata("lines", {"location": 1, "file": 1, "line": boot}),
        metadata("totals", {"lost_samples": boot}),
        metadata("counts", count | more.get("count", {})),
        metadata("markers", {"kind": 1, "time": start + SECOND, "text": name}),
        metadata("notices", {"code": b"all", "text": b"the same"}, {"code": name, "text": b"own"}),
        *(samples(*rows[at : at + 2]) for at in range(0, len(rows), 2)),
    ]
    if more.get("ends", True):
        parts += [metadata("end", end), metadata("program", {"wait_status": more.get("status", 0)})]
    return spec.HEAD + b"".join(parts)


class Merge(Case):
    def write(self, *files):
        for number, data in enumerate(files):
            (self.folder / f"{number}.tb7").write_bytes(data)

    def report(self, kind, *names):
        return json.loads(
            self.sep("-report", kind, *(names or self.files()), "-format=json").stdout
        )

    def notices(self):
        return [notice["code"] for notice in self.report("summary")["notices"]]

    def test_nodes_of_a_job(self):
        self.write(
            node(b"a", 500, 1000.5, [0, 2, 4, 6], count={"running_ns": 10 * SECOND}),
            node(b"b", 3, 1000, [1, 2, 3, 9], ((b"other", 5), (b"cycles", 1000)), status=3 << 8),
            node(b"c", 90, 1020, [1]),
        )
        summary, rows = self.report("summary"), self.report("samples")["rows"]

        self.assertEqual([row["time"] for row in rows], [0.5, 1, 2, 2.5, 3, 4.5, 6.5, 9, 21])
        self.assertEqual("".join(row["function"] for row in rows), "abbabaabc")
        for row in rows:
            self.assertEqual(row["stack"][1]["function"], f"calls_{row['function']}")
        lines = {row["file"]: row["line"] for row in self.report("lines")["rows"] if row["samples"]}
        self.assertEqual(lines, {"a.c": 500, "b.c": 3, "c.c": 90})
        hosts = {row["host"]: row["samples"] for row in self.report("processes")["rows"]}
        self.assertEqual(hosts, {"a": 4, "b": 4, "c": 1})
        self.assertEqual((summary["lost"], summary["duration"], summary["paused"]), (593, 30, 9.5))
        self.assertEqual([event["count"] for event in summary["events"]], [30000, 0])
        self.assertEqual([mark["time"] for mark in summary["marks"]], [1, 1.5, 21])
        self.assertEqual(summary["program"]["status"], 3)
        codes = Counter(self.notices())
        self.assertEqual([codes[code] for code in ("all", "a", "b", "c", "merged_events")], [1] * 5)

    def test_periods(self):
        def merge(period):
            self.write(node(b"a", 1, 1, [1, 2, 3]), node(b"b", 1, 1, [1], ((b"cycles", period),)))

        merge(1004)
        self.assertNotIn("merged_periods", self.notices())
        merge(1400)
        self.assertIn("merged_periods", self.notices())
        self.assertEqual(self.report("summary")["events"][0]["period"], 1100)
        for period, words in ((2001, "1000 and 2001"), (0, "only counted")):
            merge(period)
            self.assertIn(words, self.sep("-report", "hotspots", "0", "1", status=1).stderr)

    def test_incomplete_files(self):
        self.write(node(b"a", 1, 1, [1]), node(b"b", 1, 1, [1, 2], ends=False))
        self.assertLessEqual({"incomplete", "merged_counts"}, set(self.notices()))
        self.assertEqual(self.report("summary")["events"][0]["count"], 5000 + 2 * 1000)
        self.write(spec.HEAD)
        self.assertIn("file 1 of 2", self.sep("-report", "hotspots", "0", "1", status=1).stderr)

    def test_totals_of_real_collections_add_up(self):
        analysis = ("-start", "-engine", "driverless", "-atype", "threading")
        self.sep(*START, "-stacks", "fp", "-out", "a", "--", SPLIT, "2000")
        for name in "bc":
            self.sep(*analysis, "-out", name, "--", str(ktap.WORKLOADS / "waiter"), "100")

        def sums(kind, keys, value, *names):
            total = Counter()
            for row in self.report(kind, *names)["rows"]:
                total[tuple(str(row[key]) for key in keys)] += round(row[value] * 1e6)
            return +total

        for question in (
            ("hotspots", ("function", "module"), "total"),
            ("lines", ("function", "file", "line"), "samples"),
            ("threads", ("pid", "tid", "comm"), "samples"),
        ):
            apart = sum((sums(*question, name) for name in "abc"), Counter())
            self.assertEqual(sums(*question, "a", "b", "c"), apart)
        waits = ("waits", ("reason",), "waits")
        self.assertEqual(sums(*waits, "a", "b", "c"), sums(*waits, "b") + sums(*waits, "c"))

    def test_a_collection_counts_once(self):
        load = self.spawn(SPLIT, "100s")
        process = self.start("-target-pid", str(load.pid))
        self.wait_for(lambda: self.recording().summary["samples"])
        self.sep("-snapshot", "early", "-out", "r")
        (self.folder / "unfinished.tb7").write_bytes((self.folder / "r.tb7").read_bytes())
        self.sep("-stop", "-out", "r")
        process.wait()
        self.sep(*START, "-out", "other", "--", SPLIT, "500")
        (self.folder / "link.tb7").symlink_to("r.tb7")
        (self.folder / "copy.tb7").write_bytes((self.folder / "r.tb7").read_bytes())
        alone = self.report("summary", "r")

        self.assertEqual(self.report("summary", "r", "./r.tb7"), alone)
        self.assertEqual(self.report("summary", "early", "unfinished", "r", "link", "copy"), alone)
        self.assertEqual(
            self.report("summary", "early", "other", "r", "other")["samples"],
            alone["samples"] + self.report("summary", "other")["samples"],
        )
        self.assertIn("'early.tb7' is left out", self.sep("-export", "folded", "r", "early").stderr)

    def test_windows_of_a_flight_recorder(self):
        def window(name, start, end, tid=7):
            run = {"start_time": start * SECOND, "wall_time": start * SECOND, "tick": SECOND}
            parts = (
                metadata("run", run | {"host": b"h", "engine": b"timer", "stacks": b"none"}),
                metadata("events", {"name": b"cpu-clock", "kind": 1, "period": 1000}),
                metadata("processes", {"pid": tid}),
                metadata("threads", {"process": 1, "tid": tid}),
                samples(*({"thread": 1, "time": time} for time in range(start, end))),
                metadata("end", {"time": end * SECOND, "cause": b"snapshot"}),
            )
            (self.folder / f"{name}.tb7").write_bytes(spec.HEAD + b"".join(parts))

        for words in (("a", 10, 20), ("b", 15, 25), ("c", 20, 30), ("all", 5, 30)):
            window(*words)
        window("rank", 15, 25, tid=8)
        for names, total in (("a c", 20), ("a rank", 20), ("a b all c", 25)):
            self.assertEqual(self.report("summary", *names.split())["samples"], total, names)
        self.assertIn("overlapping", self.sep("-report", "summary", "a", "b", status=1).stderr)

    def test_readings_of_counts_add_up(self):
        for name in "ab":
            words = ("-count", *START[1:], "-interval", "0.1", "-out", name)
            said = self.sep(*words, "--", "sh", "-c", f"{SPLIT} 500; sleep 1; {SPLIT} 500").stderr
            self.assertIn("counting cpu-clock", said)
        a, b, both = (self.report("counts", *names) for names in ("a", "b", "ab"))
        total = a["events"][0]["count"] + b["events"][0]["count"]

        self.assertGreater(len(a["intervals"]), 1)
        self.assertEqual(both["events"][0]["count"], total)
        self.assertEqual(sum(row["count"] for row in both["intervals"]), total)


ktap.main()
