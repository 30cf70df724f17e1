#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Every report of valid files whose numbers are absurd."""

import json
import random
import unittest

from lib import ktap
from tb7 import spec
from tb7.crafted import FORMATS, KINDS, Shape, run_report

NUMBERS = (0, 0, 1, 2, 1000, 10**9, 5 * 10**9, 2**32 - 1, 2**63 - 1, 2**63, spec.MASK)
REQUESTS = (
    *((kind,) for kind in KINDS),
    *((kind, "f") for kind in ("callers", "callees", "annotate")),
    ("diff",),
)
FILTERS = ((), (), ("-from", "1"), ("-mark", "m"), ("-event", "e1"), ("-event", "e1", "-to", "3"))


def absurd_file(rng: random.Random) -> bytes:
    def numbers(*keys: str) -> spec.Row:
        return {key: rng.choice(NUMBERS) for key in keys}

    events = [
        {"name": b"e%d" % n, "kind": rng.randrange(7)} | numbers("period", "flags")
        for n in range(3)
    ]
    shape = Shape(*events, **numbers("start_time", "tick", "wall_time"))
    shape.add("end", **numbers("time", "flags"))
    for _ in range(12):
        cpu = rng.choice((0, 1, 16384))
        shape.add("cpus", cpu=cpu, core=rng.choice((b"", b"big", b"small")))
        shape.add("markers", kind=rng.randrange(6), cpu=cpu, text=b"m", **numbers("time"))
        shape.add("totals", cpu=cpu, **numbers("lost_samples", "handler_ns", "throttled_ns"))
        counts = numbers("count", "enabled_ns", "running_ns")
        shape.add("counts", cpu=cpu, event=rng.randrange(3), **counts)
        where = f"{rng.choice('fg')}+{rng.randrange(200)}"
        shape.line(where, ("", "/a.c", rng.choice(NUMBERS)), ("g", "", rng.choice(NUMBERS)))
        shape.sample(f"f {where}", cpu=cpu, event=rng.randrange(3), flags=rng.randrange(8))
        shape.samples[-1] |= numbers("time", "weight", "detail")
    return shape.data()


class Extremes(unittest.TestCase):
    def test_each_ends_with_a_report_or_a_reason(self) -> None:
        rng = random.Random(5)
        reported = set()
        for _ in range(12):
            data = absurd_file(rng)
            for kind, *words in REQUESTS:
                form = rng.choice(FORMATS)
                files = [data, absurd_file(rng)] if kind == "diff" else [data]
                result = run_report(files, kind, form, *words, *rng.choice(FILTERS))
                self.assertIn(result.returncode, (0, 1, 2), (kind, result.stderr))
                self.assertNotRegex(result.stderr, rb"out of memory|Sanitizer|runtime error")
                if result.returncode:
                    self.assertEqual((result.stdout, result.stderr[:5]), (b"", b"sep: "))
                    continue
                reported.add(kind)
                if form == "json":
                    json.loads(result.stdout)
        self.assertEqual(len(reported), len(REQUESTS))


ktap.main()
