#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""PMUs that do not work, that firmware holds, or that the direct engine does not know."""

from lib import ktap
from lib.case import Case


class Broken:
    def test_falls_back_to_the_clock_and_says_why(self):
        for option, engine in (("", "timer"), ("-engine driverless", "driverless")):
            said = self.sh(f"sep -start -out r {option} -- ./split 0.3s").stderr
            recording = self.recording()
            self.assertEqual(recording.summary["engine"], engine)
            self.assertEqual(
                [event["name"] for event in recording.summary["events"]], ["cpu-clock"]
            )
            self.assertIn("seventy", recording.functions)
            self.assertRegex(said, self.why)
            self.assertRegex(recording.summary["engine_reason"], self.why)

        for named in ("-engine direct", "-engine shared", "-ec cycles"):
            self.assertRegex(self.sh(f"sep -start -d 0.1 -out never {named}", 1).stderr, self.why)
        self.sh("[ ! -e never.tb7 ]")


class Firmware:
    def test_shared_beside_it(self):
        users = self.pmu_users("counter")
        self.assertEqual([(user["cpu"], user["register"]) for user in users], [(0, self.register)])
        self.assertIn(self.register, self.sh("sep -start -d 0.1 -engine direct", 3).stderr)
        recording = self.collect("-a -- ./split 300")
        self.assertEqual(recording.summary["engine"], "shared")
        self.assertIn(self.register, recording.summary["engine_reason"])
        self.assertIn("seventy", recording.functions)
        self.assertEqual([cpu.firmware_writes for cpu in self.guest.pmu_stats()], [0])
        self.assert_watchdog_armed()


class IntelDead(Broken, Case):
    options = {"cpu": "intel", "pmu": "dead"}
    why = "do not count"

    def test_doctor_says_why(self):
        found = self.doctor()
        found.expect("pmu", "note", self.why)
        found.expect("hypervisor", "warn", "QEMU.*no working PMU", "-cpu host")
        self.assertEqual(found.trial["engine"], "timer")


@ktap.thorough
class AmdDead(IntelDead):
    options = {"cpu": "amd", "pmu": "dead"}


class IntelNoInterrupt(Broken, Case):
    options = {"cpu": "intel", "pmu": "no-interrupt"}
    why = "never interrupt"


@ktap.thorough
class AmdNoInterrupt(IntelNoInterrupt):
    options = {"cpu": "amd", "pmu": "no-interrupt"}


class IntelFaulting(Broken, Case):
    options = {"cpu": "intel", "pmu": "faulting"}
    why = "register 0x[0-9a-f]+ faults|no (working )?PMU"


class AmdFaulting(IntelFaulting):
    options = {"cpu": "amd", "pmu": "faulting"}


class IntelFirmware(Firmware, Case):
    options = {"cpu": "intel", "pmu": "firmware"}
    register = "0x189"


class AmdFirmware(Firmware, Case):
    options = {"cpu": "amd", "pmu": "firmware"}
    register = "0xc001020a"


class Version6(Case):
    options = {"cpu": "intel", "pmu": "v6"}

    def test_direct_steps_aside(self):
        self.assertIn("PMU version 6", self.sh("sep -start -d 0.1 -engine direct", 1).stderr)
        recording = self.collect("-a -- ./split 300")
        self.assertEqual(recording.summary["engine"], "shared")
        self.assertIn("seventy", recording.functions)

    def test_an_event_that_perf_would_alter_is_refused(self):
        """This kernel takes a second unit mask only on hybrid CPUs, and elsewhere drops it."""
        said = self.sh("sep -start -engine shared -ec r100000000c4 -- true", 1)
        self.assertIn("second unit mask", said.stderr)


ktap.main()
