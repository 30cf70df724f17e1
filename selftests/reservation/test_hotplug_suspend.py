#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""CPUs come and go, and the machine sleeps, under each engine."""

from lib import ktap
from lib.case import ENGINES, Case

ONLINE = "/sys/devices/system/cpu/cpu1/online"


class Interruptions:
    def across(self, engine, interruption):
        self.start(f"-engine {engine}")
        self.sh(f"taskset 2 ./split 200; {interruption}; sleep 1.2; sep -mark back")
        self.sh("taskset 1 ./split 200; taskset 2 ./split 200; sep -stop")
        recording = self.recording()
        summary = recording.summary
        back = summary["marks"][0]["time"]
        samples = recording.samples_in("seventy")

        self.assertEqual({row["cpu"] for row in samples if row["time"] > back}, {0, 1}, engine)
        self.assertIn(1, {row["cpu"] for row in samples if row["time"] < back}, engine)
        self.assertIn(1, {gap["cpu"] for gap in summary["cpu_gaps"]}, engine)
        self.assertEqual(set(recording.notices) - {"missing_symbols"}, {"cpu_gaps"}, engine)
        for event in summary["events"]:
            self.assertLess(event["count"], 1e11, engine)
            self.assertGreater(event["count"], 6e7, engine)

    def test_hotplug_on_each_engine(self):
        for engine in ENGINES:
            self.across(engine, f"echo 0 >{ONLINE}; sleep 0.2; echo 1 >{ONLINE}")
        self.assert_watchdog_armed()

    def test_suspend_on_each_engine(self):
        for engine in ENGINES:
            self.across(engine, "rtcwake -m mem -s 3")
        self.assert_watchdog_armed()

    def test_driverless_target_needs_no_gap(self):
        hotplug = f"echo 0 >{ONLINE}; echo 1 >{ONLINE}"
        script = f"{hotplug}; rtcwake -m mem -s 3; taskset 1 ./split 200; taskset 2 ./split 200"
        samples = self.collect(f"-engine driverless -- sh -c '{script}'").samples_in("seventy")
        self.assertEqual({row["cpu"] for row in samples}, {0, 1})

    def test_cpu_that_is_offline_at_the_start(self):
        self.addCleanup(self.sh, f"echo 1 >{ONLINE}")
        for engine in ENGINES:
            self.sh(f"echo 0 >{ONLINE}")
            self.assertIn("offline", self.sh("sep -start -cpu-mask 1", 2).stderr)
            self.start(f"-engine {engine}")
            self.sh(f"echo 1 >{ONLINE}; sleep 1.2; taskset 4 ./split 200; taskset 2 ./split 200")
            self.sh("sep -stop")
            cpus = {row["cpu"] for row in self.recording().samples_in("seventy")}
            self.assertEqual(cpus, {1, 2}, engine)


class Intel(Interruptions, Case):
    options = {"cpu": "intel", "smp": 3}


@ktap.thorough
class Amd(Interruptions, Case):
    options = {"cpu": "amd", "pmu": "v2", "smp": 3}


ktap.main()
