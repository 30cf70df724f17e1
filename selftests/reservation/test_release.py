#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A reservation is always released, and leaves no stray NMI behind."""

import random
import time

from lib import ktap
from lib.case import AS_ALICE, AS_BOB, WATCHDOG, Case, until
from lib.chance import Binomial

KILLS = 100 if ktap.THOROUGH else 20
# It goes on past KILLS only while too few of them have met a collector that had the PMU.
MAX_KILLS = 10 * KILLS
LVTPC = 0xFEE00340


class Kills:
    def test_sigkill_at_random_times(self):
        victim = "sep -start -quiet -out victim -engine direct -ec cycles:sa=100000 -- ./split 30"
        check = "sep -start -quiet -out r -engine direct -ec cycles:sa=61803 -- ./split 10"
        clock = "$(cut -d' ' -f1 /proc/uptime)"
        began, ended = map(
            float, self.sh(f"{victim}; echo {clock}; {victim}; echo {clock}")[1].split()
        )
        delays = random.Random(1)
        killed_holding = 0

        for kills in range(MAX_KILLS):
            if kills >= KILLS and killed_holding > KILLS / 10:
                break
            delay = delays.uniform(0, ended - began)
            self.guest.kernel_log()
            self.sh(
                f"{victim} & sleep {delay:.4f}; kill -KILL $!; wait $!; echo $? >rc.log; {check}"
            )
            reserved = self.guest.kernel_log().count("PMU reserved")
            killed_holding += reserved == 2 and self.guest.read("rc.log") == b"137\n"
            self.assertGreater(self.recording().summary["samples"], 5)
        self.assert_more(killed_holding, KILLS / 10, Binomial(MAX_KILLS, 0.1))

        self.sh("sepreg -u && sepreg -i")
        self.assert_watchdog_armed()
        # Its period is watchdog_thresh seconds of cycles.
        self.set_sysctl("watchdog_thresh", 1)
        nmis = "$(awk '/^ *NMI:/ { print $2 }' /proc/interrupts)"
        self.sh(f"before={nmis}; until [ {nmis} -gt $before ]; do taskset 1 ./split 2000; done")


class Release:
    def test_program_outlives_a_killed_collector(self):
        pid = self.start("-engine direct -- ./split 9999s")
        self.assertEqual(self.guest.read("/proc/sys/kernel/nmi_watchdog"), b"0\n")
        self.sh(f"kill -KILL {pid}")
        self.finish()
        self.assert_watchdog_armed()
        self.assert_direct_works()
        self.sh("pidof split && sepreg -u && sepreg -i -g sep")

    def test_crash(self):
        self.sh(f"kill -SEGV {self.start()}")
        self.assertEqual(self.finish()[0], 139)
        self.assert_watchdog_armed()

    def test_release_of_a_stopped_collector(self):
        self.spawn("./split 9999s")
        pid = self.start(prefix=AS_ALICE)
        self.sh(f"sleep 0.5; kill -STOP {pid}")
        self.assertIn("sep -release", self.sh("sep -stop", 1).stderr)
        member = "setpriv --reuid bob --regid bob --groups sep"
        self.assertIn(f"pid {pid}", self.sh(f"{member} sep -release", 5).stderr)
        self.sh(f"{AS_BOB} sep -release", 5)

        releaser = self.sh(f"{AS_ALICE} sep -release & echo $!; wait $!").stdout.strip()
        self.assert_watchdog_armed()
        self.sh("sep -start -d 0.1 -out other -engine direct")
        self.sh(f"kill -CONT {pid}")
        status, said = self.finish()
        recording = self.recording()
        self.assertEqual((status, recording.summary["complete"]), (0, True))
        self.assertEqual(recording.summary["end_cause"], "released")
        self.assertIn("seventy", recording.functions)
        for text in (said, recording.notices["released"]):
            self.assertIn(f"pid {releaser} ('sep', user alice) released it", text)

    def test_a_stopped_collector_keeps_nothing_past_its_duration(self):
        self.spawn("./split 9999s")
        pid = self.start("-d 3")
        self.sh(f"kill -STOP {pid}; {until(f'grep -q 1 {WATCHDOG}')}; sleep 1")
        self.assert_watchdog_armed()
        self.sh("sep -start -d 0.1 -out other -engine direct")
        self.sh(f"kill -CONT {pid}")
        self.assertEqual(self.finish()[0], 0)
        summary = self.recording().summary
        self.assertEqual((summary["engine"], summary["end_cause"]), ("direct", "duration"))
        self.assertAlmostEqual(summary["duration"], 3, delta=0.9)

    def test_unload_during_a_collection(self):
        self.addCleanup(self.sh, "sepreg -i -g sep")
        pid = self.start()
        self.assertIn(f"pid {pid}", self.sh("sepreg -u", 3).stderr)
        self.sh("sepreg -u -f && [ ! -e /dev/sepdrv ]")
        self.assertEqual(self.finish()[0], 0)
        self.assertEqual(self.recording().summary["end_cause"], "released")

        self.sh("sepreg -i")
        pid = self.start()
        self.sh(f"kill -STOP {pid}")
        result = self.guest.run("sepreg -u -f")
        self.assertNotEqual(result.status, 0)
        self.assertIn(f"pid {pid}", result.stderr)
        self.assertEqual(self.pmu_users("collection"), [])
        self.assert_watchdog_armed()

    def test_rapid_start_and_stop_at_the_top_rate(self):
        self.spawn("./split 9999s")
        before = self.overflows("branches") + self.overflows("instructions")
        events = "-ec instructions:sa=200,branches:sa=200"
        self.sh(f"for i in $(seq 8); do sep -start -quiet -d 0.02 -out r$i {events} || exit; done")
        produced = sum(self.recording(f"r{i}").produced for i in range(1, 9))
        self.assertGreater(produced, 100)
        self.assertEqual(
            self.overflows("branches") + self.overflows("instructions") - before, produced
        )

    def test_counter_whose_interrupt_was_lost_is_restarted(self):
        self.spawn("./split 9999s")
        self.start("-engine direct -ec cycles:sa=20000000")
        mask = f"devmem {LVTPC:#x} 32 0x10400"
        self.sh(f"{mask}; {until('grep -q restarted r.log')}")
        self.sh("killall split; ./chain tasks 2; sep -stop")
        recording = self.recording()
        self.assertIn("stalled", recording.notices)
        self.assertIn("leaf", recording.functions)

    def test_foreign_nmi_is_reported(self):
        self.spawn("./split 9999s")
        self.start("-engine direct")
        self.guest.check_kernel()
        self.guest.kernel_log()
        # One that lands on an overflow merges with its NMI, as on silicon.
        for _ in range(3):
            self.guest.monitor("nmi")
            time.sleep(0.2)
        self.assertIn("NMI received for unknown reason", self.guest.kernel_log())
        self.guest.check_kernel(allow="NMI received for unknown reason")


class IntelKills(Kills, Case):
    options = {"cpu": "intel"}


@ktap.thorough
class AmdKills(Kills, Case):
    options = {"cpu": "amd"}


class Intel(Release, Case):
    options = {"cpu": "intel", "pmu": "late=100", "append": "iomem=relaxed"}


class Amd(Release, Case):
    options = {"cpu": "amd", "pmu": "late=2000", "append": "iomem=relaxed"}


ktap.main()
