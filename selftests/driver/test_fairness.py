#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The driver's engines sample a target fairly, and nothing but the target."""

from lib import ktap
from lib.case import AS_ALICE, Case, until
from lib.chance import Binomial, Periodic

PROGRAMS = [ktap.WORKLOADS / name for name in ("ticker", "brief", "ping_pong", "slow_start")]
ENGINES = ("direct", "shared", "timer")
LOCAL_TIMER = "awk '/LOC:/ { print $3 }' /proc/interrupts"


class Shares(Case):
    """With icount a cycle is a nanosecond, so a period of -freq is exactly as long as a tick."""

    options = {"cpu": "intel", "icount": True, "add": PROGRAMS}

    def check_ticks(self, options, tick, seconds):
        functions = self.collect(f"{options} -- ./ticker {tick} {seconds}").functions
        first, second = (functions.get(f"{half}_half", 0) for half in ("first", "second"))
        self.assert_share(first, first + second, 50, delta=5, bias=0.4)

    def test_ticks(self):
        for options in ("-a -engine shared", "-engine shared -freq 1000", "-engine timer"):
            with self.subTest(options):
                self.check_ticks(options, 1000, seconds=2.6)

    def test_a_collector_that_is_held_up_scales_no_count(self):
        target = self.spawn("./split 9999s")
        options = f"-engine driverless -ec cycles,instructions -d 0.5 -target-pid {target}"
        recording = self.collect(options, "LD_PRELOAD=./slow_start")

        self.assertNotIn("multiplexed", recording.notices)
        self.assertEqual([row["running_percent"] for row in recording.summary["events"]], [100] * 2)

    @ktap.thorough
    def test_longer_ticks(self):
        for engine in ENGINES:
            for options, tick in (("", 4000), ("-a", 4000), ("", 10000), ("-a", 10000)):
                with self.subTest(f"{engine} {options} {tick}"):
                    self.check_ticks(f"-engine {engine} {options}", tick, seconds=3)

    def test_a_task_that_wakes_at_each_tick(self):
        for options in ("-a -engine shared", *(f"-engine {engine}" for engine in ENGINES)):
            with self.subTest(options):
                functions = self.collect(f"{options} -- ./ticker 1000 1.1 sleep").functions
                for function in ("first_half", "second_half"):
                    samples = functions.get(function, 0)
                    self.assert_count(samples, Binomial(1100, 0.2), delta=73, bias=7)

    def test_brief_threads(self):
        """On shared each thread has its own counter, and so one sample or none. The others carry a
        counter from thread to thread, which leaves only the short gaps between them to chance."""
        runs = {"direct": (300, 100), "shared": (900, 900), "timer": (300, 100)}
        for engine, (threads, edges) in runs.items():
            with self.subTest(engine):
                program = f"./brief {threads} 500 {threads * 3 // 2}"
                functions = self.collect(f"-engine {engine} -- {program}").functions
                short, long = functions.get("short_work", 0), functions.get("long_work", 0)
                self.assert_share(short, short + long, 25, delta=5, bias=1.4, edges=edges)

    def test_set_id_child(self):
        self.sh("cp split setid; chgrp bob setid; chmod g+s setid")
        for engine in ENGINES:
            with self.subTest(engine):
                program = "sh -c './split 300; ./setid 1200; true'"
                rows = self.collect(f"-engine {engine} -- {program}").rows("processes")
                samples = {row["comm"]: row["samples"] for row in rows}
                self.assert_count(samples["split"], Periodic(32), delta=4, bias=2)
                self.assert_count(samples["setid"], Periodic(122), delta=6, bias=2)

    def test_counts_are_the_targets(self):
        self.spawn("./split 9999s")
        for engine in ("direct", "shared"):
            options = f"-engine {engine} -ec instructions:OS=NO"
            summary = self.collect(f"{options} -- sh -c './split 200; ./split 300'").summary
            self.assertFalse(summary["counts_estimated"])
            self.assertAlmostEqual(summary["events"][0]["count"], 50.5e6, delta=0.5e6)

    def test_children_are_sampled_after_a_pause(self):
        self.sh("mkfifo go.log done.log")
        step = "read x <go.log; ./split 300; echo >done.log"
        self.start(f"-ec cycles:OS=NO -- sh -c '({step}; {step}; {step}) & wait'")
        step = "echo >go.log; cat done.log"
        self.sh(f"{step}; sep -pause; {step}; sep -resume; {step}")
        self.finish()
        recording = self.recording()
        self.assertEqual(recording.summary["engine"], "shared")
        self.assert_count(recording.in_split, Periodic(60, edges=4), delta=10, bias=1)
        self.assertAlmostEqual(recording.summary["events"][0]["count"], 60.5e6, delta=1e6)

    def test_a_context_switch_to_the_target_is_charged_to_it(self):
        self.spawn("./split 9999s")
        options = "-engine direct -ec cycles:OS=YES:sa=20011"
        rows = self.collect(f"{options} -- ./ticker 100 0.05 sleep").rows("processes")
        self.assertEqual([row["comm"] for row in rows], ["ticker"])

    def test_switches_without_a_stack_leave_its_budget_alone(self):
        """A quarter of the time is for stacks, which here is enough for about half of them."""
        recording = self.collect("-atype threading -no-auto-finalize -- ./ping_pong 150000 150")
        self.assertLess(recording.report("summary", "-event", "wait")["cut_percent"], 75)

    def test_a_neighbour_costs_no_stacks_of_waits(self):
        self.spawn("sh -c 'yes | dd bs=1 | dd bs=1 of=/dev/null'")
        self.addCleanup(self.sh, "killall yes dd")
        script = "for i in $(seq 20); do sleep 0.003; done"
        recording = self.collect(f"-atype threading -- sh -c '{script}'")
        sleeps = [row["waits"] for row in recording.rows("waits") if row["reason"] == "sleep"]
        self.assertEqual(sum(sleeps), 20)
        self.assertEqual(recording.summary["lost"], 0)


class Neighbours(Case):
    options = {"cpu": "intel", "smp": 2, "add": PROGRAMS, "append": "nmi_watchdog=0"}

    def interrupts_on_cpu_1(self, seconds=1):
        before = self.guest.pmu_stats()[1].interrupts, int(self.sh(LOCAL_TIMER).stdout)
        self.sh(f"taskset 1 sleep {seconds}")
        after = self.guest.pmu_stats()[1].interrupts, int(self.sh(LOCAL_TIMER).stdout)
        return after[0] - before[0], after[1] - before[1]

    def check_undisturbed(self, target):
        for engine in ENGINES:
            with self.subTest(engine):
                pid = self.start(f"-engine {engine} -freq 10000 -buffer-size 16K {target}")
                self.sh(f"kill -STOP {pid}")
                began = float(self.sh("cut -d' ' -f1 /proc/uptime").stdout)
                overflows, ticks = self.interrupts_on_cpu_1()
                seconds = float(self.sh("cut -d' ' -f1 /proc/uptime").stdout) - began
                self.sh(f"kill -CONT {pid}; sep -stop")
                self.assertEqual(overflows, 0)
                self.assertLess(ticks / seconds, 500)  # the kernel's own tick has 250
                self.assertEqual(self.recording().summary["lost"], 0)

    def test_other_tasks_take_no_interrupts(self):
        self.spawn("taskset 2 ./split 9999s")
        sleeper = self.spawn("taskset 1 sleep 1000")
        self.addCleanup(self.sh, f"kill {sleeper}")
        self.check_undisturbed(f"-target-pid {sleeper}")

    def test_nor_does_one_that_has_left_the_cgroup(self):
        root = "/sys/fs/cgroup"
        busy, sleeper = self.spawn("taskset 2 ./split 9999s"), self.spawn("taskset 1 sleep 1000")
        self.addCleanup(self.sh, f"kill {sleeper}")
        self.sh(f"mkdir {root}/job; echo {sleeper} >{root}/job/cgroup.procs")
        for engine in ("direct", "shared"):
            self.start(f"-engine {engine} -cgroup /job")
            self.assertEqual(self.interrupts_on_cpu_1(0.3)[0], 0)
            self.sh(f"echo {busy} >{root}/job/cgroup.procs")
            self.assertGreater(self.interrupts_on_cpu_1()[0], 0)
            self.sh(f"echo {busy} >{root}/cgroup.procs")
            self.assertIn(0, (self.interrupts_on_cpu_1(0.3)[0] for _ in range(20)))
            self.sh("sep -stop")
            self.assertIn("seventy", self.recording().functions)

    def test_a_sampled_cpu_alone(self):
        script = "taskset 1 ./split 300; taskset 2 ./split 300"
        recording = self.collect(f"-cpu-mask 1 -ec cycles:OS=NO -- sh -c '{script}'")
        self.assertEqual({row["cpu"] for row in recording.rows("samples")}, {1})
        self.assertAlmostEqual(recording.summary["events"][0]["count"], 30e6, delta=3e6)


class Ranks(Case):
    options = {"cpu": "intel", "icount": True}

    def run_ranks(self, count, options="", prefix=""):
        """All are sampling before any begins its work."""
        rank = "sh -c 'touch ready.$$.log; read x <go.log; exec ./split 300'"
        self.sh(
            f"mkfifo -m 666 go.log; exec 9<>go.log; for n in $(seq {count}); do "
            f"{prefix} sep -start -quiet -out job.$n {options} -- {rank} 9>&- & done; "
            + until(f"[ $(ls ready.*.log 2>/dev/null | wc -l) = {count} ]")
            + "; perf stat -x, -o perf.log -e instructions:u ./split 100; "
            + f"for n in $(seq {count}); do echo >&9; done; wait",
            timeout=1800,
        )
        count_of_perf, _, _, _, percent = self.sh("tail -n 1 perf.log").stdout.split(",")[:5]
        self.assertAlmostEqual(int(count_of_perf), 10e6, delta=0.5e6)
        self.assertEqual(float(percent), 100)
        for number in range(1, count + 1):
            recording = self.recording(f"job.{number}")
            (row,) = [row for row in recording.rows("processes") if row["comm"] == "split"]
            self.assertEqual(recording.summary["engine"], "shared")
            self.assertNotIn("multiplexed", recording.notices)
            self.assert_count(row["samples"], Periodic(32), delta=4, bias=2)

    def test_four(self):
        self.run_ranks(4, prefix=AS_ALICE)

    @ktap.thorough
    def test_a_launchers_brief_ranks_are_known(self):
        script = "#!/bin/sh\\nfor n in 0 1 2; do PMI_RANK=$n PMI_SIZE=3 ./split 300; done\\n"
        self.sh(f"printf '{script}' >mpirun; chmod +x mpirun")
        rows = self.collect("-- ./mpirun").rows("processes")
        self.assertEqual(sorted(row["rank"] for row in rows if row["comm"] == "split"), [0, 1, 2])

    @ktap.thorough
    def test_sixty_four_with_stacks(self):
        self.run_ranks(64, "-g")


ktap.main()
