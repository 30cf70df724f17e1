# SPDX-License-Identifier: GPL-2.0
"""Checks of the walker, in the driver and in BPF, against the collector's unwinder."""

import bisect
import unittest
from collections import Counter, defaultdict
from typing import Any

from lib.reports import Recording
from tb7 import spec

from . import shapes

PLUGINS = ("plugins", "plugin-small.so", "plugin-large.so")
SAME_SWITCH = 50e-6  # seconds


def both_ways(engine: str, command: str, nudge: str) -> str:
    """Shell text for two collections of the same context switches, `walked` and `copied`."""
    start = f"sep -start -quiet -engine {engine} -atype threading"
    return (
        f"{nudge} {start} -stacks copy -out copied -- "
        f"{start} -out walked -- taskset -c 0 sh -c '{command}'"
    )


def _switches(recording: Recording) -> dict[int, list[Any]]:
    """Each thread's stacks as it left a CPU, with the times at which it came back."""
    start = spec.File(recording.data).row("run", 1)["start_time"] / 1e9
    found = defaultdict(list)
    for row in recording.rows("samples"):
        user = [(f["module"], f["address"]) for f in row["stack"] if f["module"] != "[kernel]"]
        if row["event"] == "wait" and user:
            found[row["tid"]].append((start + row["time"], user, row))
    return {tid: sorted(rows, key=lambda item: item[0]) for tid, rows in found.items()}


def check_agreement(case: unittest.TestCase, walked: Recording, copied: Recording) -> Counter[str]:
    """Returns how many stacks of each program were made by the walker alone, and compared.

    A stack that is cut, as one that is too large to copy, must agree as far as it goes.
    """
    theirs = _switches(copied)
    compared: Counter[str] = Counter()
    for tid, ours in _switches(walked).items():
        others = theirs[tid]
        times = [time for time, _, _ in others]
        for time, stack, row in ours:
            first, last = (bisect.bisect(times, time + by) for by in (-SAME_SWITCH, SAME_SWITCH))
            near = others[first:last]
            if row["copied"] or len(near) != 1:
                continue
            _, other, other_row = near[0]
            depth = len(other) if other_row["cut"] else len(stack) if row["cut"] else None
            case.assertEqual(stack[:depth], other[:depth], (row, other_row))
            compared[row["comm"]] += not other_row["cut"]
    return compared


def check_plugins(case: unittest.TestCase, recording: Recording) -> None:
    """For workloads/plugins.c. Both libraries must be seen by the walker alone."""
    seen = set()
    for row in recording.samples_in("leaf"):
        stack = " ".join(map(shapes.word, row["stack"]))
        case.assertRegex(stack, f"^leaf (small|large) visit{shapes.MAIN}$")
        if not row["copied"]:
            seen.add(stack.split()[1])
    case.assertEqual(seen, {"small", "large"})
