#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The walker as a BPF program: on this machine, and on the lab's kernels."""

import bisect
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from lib import case, ktap, local
from lib.ktap import SEP, WORKLOADS
from stacks import shapes
from stacks.shapes import MAIN, WHOLE

UNFRAMED = WORKLOADS / "unframed"
PLUGINS = [WORKLOADS / f"plugin-{frame}.so" for frame in (24, 8)]
IN_PLUGIN = {"plugin": "leaf inner outer" + MAIN}
# The shapes whose every frame has a plain rule
WALKED = {name: WHOLE[name] for name in ("calls", "signalled", "trapped", "threaded", "tall")}
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def check_walked(test, recording, function="leaf"):
    """Each stack in `function` was also seen without a copy, so the walker made it."""
    test.assertEqual(recording.summary["stack_method"], "bpf", recording.summary["copy_reason"])
    seen, walked = Counter(), set()
    for row in recording.samples_in(function):
        stack = tuple((frame["module"], frame["function"]) for frame in row["stack"])
        seen[stack] += 1
        if not row["copied"]:
            walked.add(stack)
    test.assertTrue(seen)
    test.assertEqual({stack for stack, count in seen.items() if count > 10} - walked, set())


class Host(local.Case):
    def collect(self, *words, prefix=(), sep=SEP):
        argv = [*prefix, sep, *local.START, "-quiet", "-out", "r", *map(str, words)]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.output = done.stdout
        return self.recording()

    def collect_as_nobody(self, capabilities):
        os.chown(self.folder, 65534, 65534)
        for program in (SEP, UNFRAMED):
            shutil.copy(program, self.folder)
        keep = (f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}")
        words = ("-g", "--", "./unframed", 60000000, "calls", "calls", "calls")
        recording = self.collect(*words, prefix=(*NOBODY, *keep), sep="./sep")
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})
        return recording

    def test_known_shapes_are_walked(self):
        recording = self.collect("-g", "--", UNFRAMED, 30000000, *WALKED, *WALKED, *WALKED)
        shapes.check_shapes(self, recording, WALKED, {})
        check_walked(self, recording)

    def test_whole_system(self):
        recording = self.collect("-g", "-system-wide", "--", UNFRAMED, 30000000, *["calls"] * 9)
        ours = [row for row in recording.samples_in("leaf") if row["comm"] == "unframed"]
        self.assertIn(False, {row["copied"] for row in ours})

    def test_cgroup(self):
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        group = Path(next(at for _, at, kind, *_ in mounts if kind == "cgroup2"), self.folder.name)
        group.mkdir()
        self.addCleanup(group.rmdir)
        inside = self.spawn(UNFRAMED, "30000000", *["calls"] * 10000)
        self.addCleanup(inside.wait)
        self.addCleanup(inside.kill)
        (group / "cgroup.procs").write_text(str(inside.pid))
        collector = self.start("-g", "-cgroup", str(group))
        until = local.cpu_time_of(inside.pid) + 0.3
        self.wait_for(lambda: local.cpu_time_of(inside.pid) > until)
        collector.terminate()
        self.assertEqual(collector.wait(), 0)
        recording = self.recording()
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})
        check_walked(self, recording)

    def test_brief_processes_share_their_rules(self):
        """So many of them are sampled by the CPUs' own events."""
        script = f"for i in $(seq 150); do {UNFRAMED} 3000000 calls; done"
        recording = self.collect("-g", "--", "sh", "-c", script)
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})
        last = recording.samples_in("leaf")[-20:]
        self.assertEqual({row["copied"] for row in last}, {False})

    def test_context_switches(self):
        script = "import time\nfor _ in range(300): time.sleep(0.001)"
        words = ("-start", "-engine", "driverless", "-atype", "threading", "-out", "r")
        self.sep(*words, "--", "/usr/bin/python3", "-c", script)
        waits = [
            row
            for row in self.recording().report("samples", "-event", "wait", "-native")["rows"]
            if any("clock_nanosleep" in frame["function"] for frame in row["stack"])
        ]
        walked = [row for row in waits if not row["copied"] and not row["cut"]]
        self.assertGreater(len(walked), 100)
        self.assertEqual({row["stack"][-1]["function"] for row in walked}, {"_start"})

    def test_another_library_at_the_same_address(self):
        recording = self.collect("-g", "--", WORKLOADS / "plugin_host", 60000000, *PLUGINS * 3)
        self.assertEqual(len(set(self.output.split())), 1)
        shapes.check_shapes(self, recording, IN_PLUGIN, {})
        check_walked(self, recording)

    def test_library_that_is_written_over(self):
        run = f"{WORKLOADS}/plugin_host 200000000 ./p.so; sleep 0.2"
        script = "; ".join(f"cat {plugin} >p.so; {run}" for plugin in PLUGINS)
        recording = self.collect("-g", "--", "sh", "-c", script)
        whole = [row for row in recording.samples_in("leaf") if not row["cut"]]
        self.assertEqual({len(row["stack"]) for row in whole}, {7})
        self.assertEqual(len({row["pid"] for row in whole if not row["copied"]}), 2)

    def test_samples_that_linux_drops_are_unsampled(self):
        """Linux runs no program, and so takes no sample, while it copies into a BPF map."""
        words = ("-freq", 4000, "--", WORKLOADS / "bpf_maps", 20000)
        functions = self.collect("-g", *words).functions
        self.assertGreater(functions["[unsampled]"], 0.05 * sum(functions.values()))
        self.assertNotIn("[unsampled]", self.collect("-stacks", "copy", *words).functions)

    def test_users_do_not_share_rules(self):
        os.chmod(self.folder, 0o755)
        shutil.copy(UNFRAMED, self.folder)
        run = "./unframed 30000000" + " calls" * 9
        recording = self.collect("-g", "--", "sh", "-c", f"{run}; {' '.join(NOBODY)} {run}")
        firsts = {}
        for row in recording.rows("samples"):
            if "main" in [frame["function"] for frame in row["stack"]]:
                firsts.setdefault(row["pid"], row["copied"])
        self.assertEqual(list(firsts.values())[-2:], [True, True])

    def test_copies_shrink_as_the_buffer_fills(self):
        """The collector is stopped, so each stack is a miss. 16 whole copies would fill it."""
        script = f"kill -STOP $PPID; {UNFRAMED} 300000000 wide; kill -CONT $PPID"
        words = ("-g", "-freq", 4000, "-buffer-size", "1M", "--", "sh", "-c", script)
        rows = self.collect(*words).samples_in("leaf")
        self.assertEqual({row["copied"] for row in rows}, {True})
        self.assertGreater(len(rows), 150)

    def test_false_return_address_that_perf_uses_as_a_marker(self):
        kernel_context = 2**64 - 128
        for stacks in ("copy", "fp"):
            words = ("-freq", 10000, "--", WORKLOADS / "chain", "marked", kernel_context)
            rows = self.collect("-stacks", stacks, *words).rows("samples")
            frames = [frame for row in rows for frame in row["stack"]]
            self.assertLessEqual({"read_zero", "leaf_read"}, {f["function"] for f in frames})
            kernel = {int(f["address"], 16) for f in frames if f["module"] == "[kernel]"}
            self.assertGreater(min(kernel), 2**63)

    def test_copy_when_asked(self):
        recording = self.collect("-stacks", "copy", "--", UNFRAMED, 60000000, "calls")
        summary = recording.summary
        self.assertEqual((summary["stack_method"], summary["copy_reason"]), ("copy", None))
        self.assertEqual({row["copied"] for row in recording.samples_in("leaf")}, {True})

    def test_copy_without_the_capabilities(self):
        summary = self.collect_as_nobody("+perfmon").summary
        self.assertEqual(summary["stack_method"], "copy")
        self.assertIn("CAP_BPF", summary["copy_reason"])

    def test_capabilities_are_enough(self):
        check_walked(self, self.collect_as_nobody("+perfmon,+bpf"))

    def test_copy_when_descriptors_are_short(self):
        """Just above the least that a copy needs, the walker's own do not fit."""
        words = (*local.START, "-quiet", "-out", "r", "-cpu-mask", "0", "-stacks")
        least = bisect.bisect(
            range(4096),
            False,
            key=lambda limit: (
                not subprocess.run(
                    ["prlimit", f"--nofile={limit}", SEP, *words, "copy", "--", "true"],
                    cwd=self.folder,
                    capture_output=True,
                ).returncode
            ),
        )
        words = ("-cpu-mask", "0", "-g", "--", "true")
        summary = self.collect(*words, prefix=("prlimit", f"--nofile={least + 1}")).summary
        self.assertEqual(summary["stack_method"], "copy")
        self.assertIn("Too many open files", summary["copy_reason"])

    def test_copy_without_btf(self):
        hide = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && "$@"', "-")
        recording = self.collect("-g", "--", UNFRAMED, 60000000, "calls", prefix=hide)
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})
        self.assertIn("/sys/kernel/btf/vmlinux", recording.summary["copy_reason"])


class Guest(case.Case):
    """Other verifiers and kernel structures, and samples in NMIs."""

    added = [UNFRAMED, WORKLOADS / "unframed32", WORKLOADS / "plugin_host", *PLUGINS]

    def check_walks(self):
        options = "-engine driverless -ec cycles:sa=300007 -g"
        script = (
            f"./unframed 1500000 {' '.join([*WALKED] * 3)}; "
            "./unframed 4000000 vdso vdso vdso kernel; ./unframed32 600; "
            "./plugin_host 3000000 " + "./plugin-24.so ./plugin-8.so " * 3
        )
        recording = self.collect(f"{options} -- sh -c '{script}'")
        shapes.check_shapes(self, recording, WALKED | IN_PLUGIN, {})
        shapes.check_vdso_and_kernel(self, recording)
        shapes.check_32_bits(self, recording)
        check_walked(self, recording)


@ktap.thorough
class Linux5(Guest):
    options = {"kernel": "5.10", "add": Guest.added}

    def test_copies(self):
        recording = self.collect("-engine driverless -g -- ./unframed 6000000 calls")
        shapes.check_shapes(self, recording, {"calls": WHOLE["calls"]}, {})
        self.assertIn("Linux 6.1", recording.summary["copy_reason"])


@ktap.thorough
class Linux61(Guest):
    options = {"kernel": "6.1", "add": Guest.added}
    test_walks = Guest.check_walks


@ktap.thorough
class Linux612(Guest):
    options = {"kernel": "6.12", "add": Guest.added}
    test_walks = Guest.check_walks


@ktap.thorough
class Linux7(Guest):
    options = {"kernel": "7.3", "cpu": "amd", "add": Guest.added}
    test_walks = Guest.check_walks


ktap.main()
