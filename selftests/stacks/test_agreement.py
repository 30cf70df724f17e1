#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The walker and the collector's unwinder see the same context switches of real programs."""

import bisect
import os
import subprocess
from collections import Counter, defaultdict

from lib import case, ktap, local
from lib.ktap import ROOT, SEP, WORKLOADS
from tb7 import spec

SAME_SWITCH = 100e-6  # seconds; less than the time between two nudges
PLUGINS = [WORKLOADS / f"plugin-{frame}.so" for frame in (24, 8)]
SCRIPT = 8  # a kind of module
SHAPES = "calls signalled trapped threaded assembly generated"


def both_ways(engine, script):
    """Shell text for two collections, `walked` and `copied`."""
    start = f"sep -start -quiet -engine {engine} -atype threading -no-auto-finalize"
    return (
        f"{start} -stacks copy -out copied -- {start} -out walked -- taskset -c 0 sh -c '{script}'"
    )


def native_user_stack(file, sample):
    """Without Python's own frames, which a driverless copy does not have."""
    locations, number = [sample["location"]], sample["frame"]
    while number:
        locations.append(file.row("frames", number)["location"])
        number = file.row("frames", number)["caller"]
    kinds = [file.row("modules", file.row("locations", n)["module"])["kind"] for n in locations]
    frames = zip(file.stack(sample), kinds, strict=True)
    return [address for (address, _), kind in frames if kind != SCRIPT and not address >> 63]


def switches(recording):
    """Each thread's user stacks as it left a CPU, with the times at which it came back."""
    file = spec.File(recording.data)
    tick, found = file.row("run", 1)["tick"], defaultdict(list)
    wait = [event["name"] for event in file.tables["events"]].index(b"wait")
    for sample in file.tables["samples"]:
        if sample["event"] == wait and sample["frame"]:
            thread = file.row("threads", sample["thread"])
            stack = native_user_stack(file, sample)
            found[thread["tid"], thread["name"].decode()].append(
                (sample["time"] * tick / 1e9, stack, sample["flags"])
            )
    return {thread: sorted(rows) for thread, rows in found.items()}


def check_agreement(test, programs, least):
    """A stack that is cut, as one that is too large to copy, must agree as far as it goes."""
    cut, copied = 1 << 1, 1 << 6
    theirs = switches(test.recording("copied"))
    compared = Counter()
    for thread, ours in switches(test.recording("walked")).items():
        others = theirs.get(thread, [])
        times = [time for time, _, _ in others]
        for time, stack, flags in ours:
            first, last = (bisect.bisect(times, time + by) for by in (-SAME_SWITCH, SAME_SWITCH))
            near = [
                (other, other_flags & cut) for _, other, other_flags in others[first:last] if other
            ]
            if flags & (copied | cut) or not stack or not near:
                continue
            matches = [o for o, is_cut in near if o == (stack[: len(o)] if is_cut else stack)]
            test.assertTrue(matches, (thread, [*map(hex, stack)], [*map(hex, near[0][0])]))
            compared[thread[1]] += stack in matches
    print(f"# stacks that agree: {dict(compared)}", flush=True)
    for program in programs:
        test.assertGreaterEqual(compared[program], least, program)


class Bpf(local.Case):
    def test_real_programs_and_dlclose(self):
        plugins = " ".join(map(str, PLUGINS * 4))
        source = ROOT / "user/symbols/dwarf_lines.c"
        script = (
            f"gcc -O2 -c -D_GNU_SOURCE -I{ROOT}/user -I{ROOT}/kernel {source}; "
            f"xz -c /usr/bin/sed /usr/bin/grep >/dev/null; "
            '/usr/bin/python3 -c "import argparse, decimal, email.message, json, unittest"; '
            f"{WORKLOADS}/unframed 30000000 {SHAPES}; {WORKLOADS}/plugin_host 20000000 {plugins}"
        )
        done = subprocess.run(
            [WORKLOADS / "nudge", "500", "sh", "-c", both_ways("driverless", script)],
            cwd=self.folder,
            env=os.environ | {"PATH": f"{SEP.parent}:{os.environ['PATH']}"},
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.recording("walked").summary["stack_method"], "bpf")
        check_agreement(self, ("cc1", "xz", "python3", "unframed", "plugin_host"), 10)


@ktap.thorough
class Driver(case.Case):
    options = {
        "add": [*(WORKLOADS / name for name in ("nudge", "unframed", "plugin_host")), *PLUGINS]
    }

    def test_real_programs_and_dlclose(self):
        plugins = "./plugin-24.so ./plugin-8.so " * 4
        script = (
            f"./unframed 20000000 {SHAPES}; ./plugin_host 10000000 {plugins}; "
            "for i in 1 2 3 4 5 6; do perf list; done >/dev/null"
        )
        self.guest.write("both.sh", both_ways("timer", script).encode())
        self.sh("./nudge 5000 sh both.sh", timeout=600)
        self.assertEqual(self.recording("walked").summary["stack_method"], "driver")
        check_agreement(self, ("perf", "unframed", "plugin_host"), 10)


ktap.main()
