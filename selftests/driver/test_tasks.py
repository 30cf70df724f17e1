#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Stacks, processes and mappings, on each engine."""

from lib import ktap
from lib.case import ENGINES, Case, until


class Tasks(Case):
    options = {"randomize": ktap.THOROUGH}  # emulation is three times as slow with it

    def on_each_engine(self, arguments, prefix=""):
        for engine in ENGINES:
            rate = "-freq 2000" if engine == "timer" else "-ec cycles:sa=170003"
            yield engine, self.collect(f"-engine {engine} {rate} {arguments}", prefix)

    def test_user_stacks(self):
        for engine, recording in self.on_each_engine("-stacks fp -- ./chain depth 5"):
            stacks = recording.stacks_of("leaf")
            right = [stack[:7] == ["leaf", *["descend"] * 5, "main"] for stack in stacks]
            self.assertGreater(len(stacks), 10, engine)
            self.assertGreater(sum(right), 0.95 * len(stacks), (engine, stacks[:3]))

    def test_stacks_of_a_32_bit_program(self):
        for engine, recording in self.on_each_engine("-stacks fp -- ./chain32"):
            self.assertIn(["leaf", "middle", "_start"], recording.stacks_of("leaf"), engine)

    def test_stacks_cross_into_the_kernel(self):
        for engine, recording in self.on_each_engine("-stacks fp -- ./chain kernel 3000"):
            stacks = [[f["function"] for f in row["stack"]] for row in recording.rows("samples")]
            reads = [stack for stack in stacks if "read_zero" in stack]
            self.assertGreater(len(reads), 10, engine)
            for stack in reads:
                known = [name for name in stack if name in ("vfs_read", "leaf_read", "main")]
                self.assertEqual(known, ["vfs_read", "leaf_read", "main"], (engine, stack))

    def test_deep_stack_is_marked_cut(self):
        for engine, recording in self.on_each_engine("-stacks fp -- ./chain depth 2000"):
            samples = recording.samples_in("leaf")
            self.assertGreater(len(samples), 10, engine)
            self.assertTrue(all(row["cut"] and len(row["stack"]) > 100 for row in samples), engine)

    def test_forged_frame_pointers_read_nothing(self):
        kernel = self.sh("grep -m1 ' _stext$' /proc/kallsyms").stdout.split()[0]
        for address in (f"0x{kernel}", "0x7ffffffffff8", "0x8000000000000000", "0x10000"):
            arguments = f"-engine direct -ec cycles -stacks fp -- ./chain forged {address}"
            samples = self.collect(arguments).samples_in("leaf")
            self.assertGreater(len(samples), 10)
            self.assertEqual({(len(row["stack"]), row["cut"]) for row in samples}, {(1, True)})

    def test_target_is_its_threads_and_children_alone(self):
        self.spawn("./split 9999s")
        for engine, recording in self.on_each_engine("-- ./chain tasks 2"):
            threads = [row for row in recording.rows("threads") if row["samples"] > 5]
            names = sorted(row["comm"] for row in threads if row["comm"] != "chain")
            self.assertEqual(names, ["child", "worker", "worker"], engine)
            self.assertEqual(len({row["pid"] for row in threads}), 2, engine)
            self.assertEqual(next(iter(recording.functions)), "leaf", engine)
            self.assertNotIn("seventy", recording.functions, engine)

    def test_running_program_is_named_from_the_snapshot(self):
        pid = self.spawn("./split 9999s")
        self.sh(until(f"grep -q libc /proc/{pid}/maps && grep -q split /proc/{pid}/comm"))
        for target in ("", f"-target-pid {pid}"):
            for engine, recording in self.on_each_engine(f"-d 0.5 {target}"):
                owners = {(row["pid"], row["comm"]) for row in recording.samples_in("seventy")}
                self.assertEqual(owners, {(pid, "split")}, engine)

    def test_short_lived_programs_are_named(self):
        loop = "sh -c 'for i in 1 2 3 4 5 6 7 8; do ./split 40; done'"
        for engine, recording in self.on_each_engine(f"-a -- {loop}"):
            modules = {row["module"]: row["samples"] for row in recording.rows("modules")}
            self.assertGreaterEqual(len({row["pid"] for row in recording.samples_in("seventy")}), 7)
            self.assertNotIn("[unknown]", modules, engine)

    def test_pid_namespace(self):
        self.spawn("./split 9999s")
        inside = "unshare --pid --fork --mount-proc"
        for engine, recording in self.on_each_engine("-a -- ./chain depth 1", inside):
            self.assertEqual({row["pid"] for row in recording.samples_in("leaf")}, {2}, engine)
            self.assertNotIn("seventy", recording.functions, engine)
            self.assertGreater(recording.summary["foreign"], 0, engine)

    def test_time_namespace(self):
        inside = "unshare --time --fork --monotonic -2"
        for engine, recording in self.on_each_engine("-- ./split 300", inside):
            times = [row["time"] for row in recording.samples_in("seventy")]
            self.assertGreater(len(times), 5, engine)
            self.assertLessEqual(times[-1], recording.summary["duration"], engine)

    def test_killed_collector_leaves_its_samples(self):
        self.spawn("./split 9999s")
        pid = self.start()
        self.sh(f"sleep 3; kill -KILL {pid}")
        recording = self.recording()
        self.assertFalse(recording.summary["complete"])
        self.assertGreater(recording.rows("samples")[-1]["time"], 2)
        self.assertIn("seventy", self.sh("sep -report hotspots r").stdout)

    def test_full_disk(self):
        self.sh("mkdir small && mount -t tmpfs -o size=64k tmpfs small")
        self.addCleanup(self.sh, "umount small && rmdir small")
        self.spawn("./split 9999s")
        self.sh("dd if=/dev/zero of=small/ballast bs=4k count=14")
        self.sh(
            "sep -start -out small/r -stacks fp -ec cycles:sa=50000 >r.log 2>&1 & "
            + until("grep -q 'No space left' r.log")
        )
        self.assertIn("No space left", self.sh("sep -stop", 1).stderr)
        self.assertFalse(self.recording("small/r").summary["complete"])
        self.assertEqual(self.status()["pmu"], "free")
        self.sh("sep -snapshot saved; sep -cancel")
        self.assertIn("seventy", self.recording("saved").functions)

        self.guest.kernel_log()
        self.sh("cat /dev/zero >>small/ballast; true")
        self.assertIn("'small/s.tb7'", self.sh("sep -start -out small/s", 1).stderr)
        self.sh("mount -o remount,ro small")
        self.assertIn("Read-only", self.sh("sep -start -out small/s", 2).stderr)
        self.assertNotIn("reserved", self.guest.kernel_log())

    def test_nothing_is_reserved_for_a_bad_command(self):
        self.guest.kernel_log()
        for bad in ("-d x", "-ec nope", "-cpu-mask 7", "-out no/such/r", "-- ./absent", "-bad"):
            self.sh(f"sep -start {bad}", 2)
        self.assertEqual(self.guest.kernel_log(), "")


ktap.main()
