#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The main job on each PMU, and whether its answers are right."""

import itertools

from lib import ktap
from lib.case import BESIDE_SEP, Case
from lib.chance import Periodic
from lib.reports import check_split

BUSY = "for cpu in 0 1 2 3; do taskset -c $cpu ./split 9999s & done"
ROUND = 100_000


class MainJob:
    engine = "direct"
    rate = "-freq 4000"  # a busy host gives each virtual CPU only 10 million cycles a second

    def test_install_collect_uninstall(self):
        self.sh(f"sepreg -u; {BUSY}")
        self.guest.kernel_log()
        said = self.sh(f"sepreg -i && sep -start -d 3 {self.rate} -out r && sepreg -u").stderr
        log = self.guest.kernel_log().splitlines()
        self.sh("killall split; sepreg -i -g sep")
        recording = self.recording()
        summary = recording.summary

        self.assertEqual((summary["engine"], summary["complete"]), (self.engine, True))
        self.assertEqual(summary["lost"], 0)
        self.assertEqual(len(recording.by_cpu), 4)
        self.assertGreater(min(recording.by_cpu), 10)
        self.assertAlmostEqual(summary["duration"], 3, delta=1)
        check_split(self, recording)
        self.assertRegex(said, f"(?s)with the {self.engine} engine.*r.tb7.*seventy")
        expected = r"^(sepdrv: PMU (reserved|released) by pid \d+ \(sep\)|NMI watchdog: Enabled)"
        for line in log:
            # The timer's complaint is about this machine keeping a virtual CPU waiting.
            self.assertRegex(line, f"{expected}|^hrtimer: interrupt took")
        if self.engine == "direct":
            self.assertEqual([e["name"] for e in summary["events"]], ["cycles", "instructions"])
            self.assertEqual(len([line for line in log if line.startswith("sepdrv")]), 2)
        else:
            self.assertIn("no working PMU", summary["engine_reason"])

    def test_cpu_mask(self):
        """The program is mapped on a CPU that is not sampled."""
        self.start("-cpu-mask 1,3")
        self.sh("taskset -c 0 ./split 9999s & sleep 1; taskset -p 2 $!; sleep 1; sep -stop")
        recording = self.recording()
        self.assertEqual([cpu["cpu"] for cpu in recording.summary["cpus"]], [1, 3])
        self.assertLessEqual({row["cpu"] for row in recording.rows("samples")}, {1, 3})
        self.assertIn("seventy", recording.functions)


class Counters:
    """Without icount, a busy host makes the handler slow enough to be throttled."""

    def test_loop_as_long_as_the_period(self):
        """A sampler in step with the loop reads 0 or 100."""
        periods = (ROUND, 2 * ROUND, ROUND // 2)
        for engine, period in (*(("direct", period) for period in periods), ("shared", ROUND)):
            options = f"-engine {engine} -ec cycles:sa={period}:USR=YES"
            recording = self.collect(f"{options} -- ./split {3000 * period // ROUND}")
            functions = recording.functions
            seventy, total = functions.get("seventy", 0), sum(functions.values())
            self.assert_share(seventy, total, 70, delta=4, bias=0.1)

    def test_samples_times_period_is_the_count(self):
        perf = self.sh("perf stat -x, --log-fd 1 -e instructions:u,branches:u ./split 1000").stdout
        counts = [int(row.partition(",")[0]) for row in perf.splitlines()]
        events = "instructions:sa=100003:OS=NO,branches:sa=70001:OS=NO"
        summary = self.collect(f"-engine direct -ec {events} -- ./split 1000").summary
        self.assertEqual(summary["throttles"], 0)
        for event, count in zip(summary["events"], counts, strict=True):
            periods = count / event["period"]
            self.assert_count(event["samples"], Periodic(periods), delta=periods / 100, bias=2)

    def test_kept_and_lost_are_what_was_produced(self):
        before = self.overflows("branches")
        pid = self.start("-engine direct -ec branches:sa=40000 -buffer-size 16K")
        self.sh(f"kill -STOP {pid}; taskset -c 0 ./split 600; kill -CONT {pid}; sep -stop")
        _, said = self.finish()
        recording = self.recording()

        self.assertGreater(recording.summary["lost"], 100)
        self.assertEqual(recording.produced, self.overflows("branches") - before)
        self.assertIn("lost", recording.notices)
        self.assertIn("lost", said)

    def test_absurd_rate(self):
        before = self.overflows("branches") + self.overflows("instructions")
        recording = self.collect("-a -ec instructions:sa=200,branches:sa=200 -- ./split 20")
        after = self.overflows("branches") + self.overflows("instructions")

        self.assertEqual(recording.summary["program"]["status"], 0)
        self.assertGreater(recording.summary["throttles"], 0)
        self.assertIn("throttled", recording.notices)
        self.assertEqual(recording.produced, after - before)

    def test_registers_are_restored(self):
        self.set_sysctl("nmi_watchdog", 0)
        before = self.guest.pmu_registers()
        recording = self.collect("-engine direct -ec cycles,instructions,branches -- ./split 100")
        self.assertGreater(recording.summary["samples"], 10)
        self.assertEqual(self.guest.pmu_registers(), before)
        self.assertEqual(self.sh("cat /proc/sys/kernel/nmi_watchdog").stdout, "0\n")


class Options:
    def test_fixed_period_falls_in_step(self):
        recording = self.collect(f"-ec cycles:sa={ROUND}:USR=YES:jitter=0 -- taskset 1 ./split 500")
        # Only other tasks shift the phase. A varied period crosses the loop in 16 samples.
        functions = [row["function"] for row in recording.rows("samples")]
        self.assertGreater(max(len(list(run)) for _, run in itertools.groupby(functions)), 50)

    def test_default_rate(self):
        """The lab's nominal speed is 1 GHz, and it does an instruction a cycle."""
        for option, period in (("", 1_000_000), ("-freq 4000", 250_000)):
            events = self.collect(f"{option} -- ./split 1000").summary["events"]
            for event in events:
                self.assertAlmostEqual(event["period"], period, delta=period / 100)
            periods = 1e8 / period
            self.assert_count(events[0]["samples"], Periodic(periods), periods / 5, periods / 20)

    def test_counts_of_the_whole_system(self):
        summary = self.collect("-a -ec instructions:OS=NO:sa=100000 -- ./split 1000").summary
        (event,) = summary["events"]
        self.assertFalse(summary["counts_estimated"])
        self.assertAlmostEqual(event["count"], 1.02e8, delta=2e6)
        self.assert_count(event["samples"] + event["idle"], Periodic(event["count"] / 1e5), delta=5)

    def test_modes_raw_codes_and_the_clock_at_once(self):
        raw = "r00c2" if self.options["cpu"] == "amd" else "r00c4"
        events = f"cycles:USR=YES:sa=100000,cycles:OS=YES:sa=100000,{raw}:OS=NO,cpu-clock"
        work = "./split 300; ./chain kernel 1500"
        recording = self.collect(f"-engine direct -ec {events} -- sh -c '{work}'")
        names = [event["name"] for event in recording.summary["events"]]
        by_function = {row["function"]: row["by_event"] for row in recording.rows("hotspots")}
        (kernel,) = [row for row in recording.rows("modules") if row["module"] == "[kernel]"]

        self.assertEqual(names, ["cycles", "cycles:OS", raw, "cpu-clock"])
        user, system, branches, clock = by_function["seventy"]
        more_user, _, more_branches, _ = by_function["thirty"]
        self.assert_count(user + more_user, Periodic(300), delta=15, bias=1)
        self.assert_count(branches + more_branches, Periodic(300 * 50000 / 200003), 10, bias=1)
        self.assertLess(system, kernel["by_event"][1] / 4)
        self.assertGreater(clock, 0)
        self.assertGreater(kernel["by_event"][1], 100)

    def test_more_events_than_counters(self):
        self.set_sysctl("nmi_watchdog", 0)
        before = self.guest.pmu_registers()
        others = ",".join(f"r{code:02x}11" for code in range(1, 12))
        recording = self.collect(f"-ec branches:USR:sa=20011,{others} -a -- ./split 1s")
        self.assertEqual(recording.summary["engine"], "direct")
        self.assertIn("multiplexed", recording.notices)
        self.assertGreater(recording.functions["seventy"], 5)
        self.assertEqual(self.guest.pmu_registers(), before)


class IntelFourCpus(MainJob, Case):
    options = {"cpu": "intel", "smp": 4}


@ktap.thorough
class AmdFourCpus(MainJob, Case):
    options = {"cpu": "amd", "smp": 4}


class Intel(Counters, Options, Case):
    options = {"cpu": "intel", "icount": True}


class Amd(Counters, Options, Case):
    options = {"cpu": "amd", "icount": True}


@ktap.thorough
class Intel32BitWrites(Counters, Case):
    options = {"cpu": "intel", "pmu": "no-full-width,late=30", "icount": True}

    def test_period_too_long_for_a_write(self):
        refused = self.sh("sep -start -d 0.1 -engine direct -ec branches:sa=3000000000", 1)
        self.assertIn("period of 'branches' is above", refused.stderr)


@ktap.thorough
class AmdLegacy(Counters, Case):
    options = {"cpu": "amd", "pmu": "legacy", "icount": True}


class AmdV2(Counters, Case):
    options = {"cpu": "amd", "pmu": "v2,late=30", "icount": True}


class NoPmu(MainJob, Case):
    options = {"cpu": "none", "smp": 4}
    engine = "timer"
    rate = ""

    def test_named_event_or_engine_is_not_swapped(self):
        self.assertIn("'cycles'", self.sh("sep -start -d 0.1 -out r -ec cycles", 1).stderr)
        self.assertIn("no working PMU", self.sh("sep -start -d 0.1 -engine direct", 1).stderr)
        self.sh("! ls *.tb7")
        self.assertEqual(self.status()["pmu"], "absent")

    def test_idle_is_apart(self):
        recording = self.collect("-d 1")
        self.assertGreater(recording.summary["idle"], 200)
        self.assertEqual(sum(recording.functions.values()), recording.summary["samples"])


class Clock(Case):
    """With icount a nanosecond is an instruction, so the timer has a known answer too."""

    options = {"cpu": "none", "icount": True}

    def test_shares_and_number_of_samples(self):
        recording = self.collect(f"-ec cpu-clock:sa={ROUND} -- ./split 5000")
        both = recording.in_split
        self.assert_share(recording.functions["seventy"], both, 70, delta=3, bias=0.1)
        # The kernel's own tick interrupts the loop about 125 times.
        self.assert_count(both, Periodic(5100, edges=250 + BESIDE_SEP), delta=125, bias=60)

    def test_counts_by_short_intervals(self):
        self.sh("sep -count -out r -engine timer -ec cpu-clock -interval 0.003 -d 0.06")
        rows = self.recording().report("counts")["intervals"][1:-1]
        self.assertGreater(len(rows), 5)
        for row in rows:
            self.assertAlmostEqual(row["count"] / 1e9, row["time"] - row["start"], delta=0.001)

    def test_absurd_rate(self):
        recording = self.collect("-a -stacks fp -ec cpu-clock:sa=10000 -- ./chain depth 400")
        self.assertEqual(recording.summary["program"]["status"], 0)
        self.assertIn("throttled", recording.notices)


ktap.main()
