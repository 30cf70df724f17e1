#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Who may sample what, who may control it, and whether a limit is named truly."""

from lib import ktap
from lib.case import AS_ALICE, AS_BOB, ENGINES, Case, until

SUDO = "SUDO_UID=1000 SUDO_GID=1000 SUDO_USER=alice"


class Access:
    def test_member_samples_everything_but_others_stacks(self):
        self.set_sysctl("perf_event_paranoid", 3)
        self.set_sysctl("kptr_restrict", 1)
        self.sh("cp split private.log && chmod 711 private.log")
        self.start("-stacks fp -ec cycles:sa=400000", prefix=AS_ALICE)
        secret = self.hold("secret", AS_ALICE)
        self.sh(f"sleep 0.3; kill {secret}; {AS_BOB} ./split 200; {AS_BOB} ./chain kernel 600")
        self.sh(f"{AS_ALICE} ./chain depth 3; {AS_BOB} ./private.log 200; {AS_ALICE} sep -stop")
        recording = self.recording()
        samples = recording.rows("samples")

        self.assertEqual(recording.summary["engine"], "direct")
        self.assertEqual(self.sh("stat -c '%U %a' r.tb7").stdout, "alice 600\n")
        self.assertIn(
            ["leaf", *["descend"] * 3, "main"], [s[:5] for s in recording.stacks_of("leaf")]
        )
        for function in ("seventy", "keep_secret"):
            theirs = [row for row in samples if row["function"] == function]
            self.assertEqual({(len(row["stack"]), row["withheld"]) for row in theirs}, {(1, True)})
        reads = [row["stack"] for row in samples if "read_zero" in str(row["stack"])]
        self.assertEqual({frame["module"] for stack in reads for frame in stack}, {"[kernel]"})
        unreadable = {row["function"] for row in samples if row["module"] == "private.log"}
        self.assertEqual(unreadable, {"[unknown]"})
        self.assert_watchdog_armed()

    def test_member_has_every_engine_of_the_driver(self):
        self.set_sysctl("perf_event_paranoid", 3)
        for engine in ("shared", "timer"):
            recording = self.collect(f"-engine {engine} -a -- ./split 200", AS_ALICE)
            self.assertIn("seventy", recording.functions, engine)

    def test_outsider_at_paranoid_2(self):
        self.set_sysctl("perf_event_paranoid", 2)
        theirs = self.spawn("./split 9999s")
        own = self.spawn(f"{AS_BOB} ./split 9999s")
        self.sh(until(f"grep -q split /proc/{own}/comm"))
        # perf's period is fixed, and the default would fall in step with the loop.
        said = self.sh(f"{AS_BOB} sep -start -d 1 -freq 1300 -out r").stderr
        recording = self.recording()

        self.assertEqual(recording.summary["engine"], "driverless")
        self.assertRegex(said, "(?s)group 'sep'.*only your own processes.*paranoid is 2")
        # A user's collector has no priority, so a busy machine can hold it up past -d.
        notices = set(recording.notices) - {"missing_symbols", "overran"}
        self.assertEqual(notices, {"own_processes", "no_kernel"})
        self.assertEqual({row["pid"] for row in recording.samples_in("seventy")}, {own})
        self.assertIn("leaf", self.collect("-- ./chain depth 1", AS_BOB).functions)
        self.assertIn("group 'sep'", self.sh(f"{AS_BOB} sep -start -engine direct", 5).stderr)
        self.assertIn(str(theirs), self.sh(f"{AS_BOB} sep -start -target-pid {theirs}", 5).stderr)

    def test_outsider_at_paranoid_3(self):
        self.set_sysctl("perf_event_paranoid", 3)
        refused = self.sh(f"{AS_BOB} sep -start -d 1 -out r", 5).stderr
        self.assertRegex(refused, "group 'sep'.*perf_event_paranoid is 3")
        self.sh("[ ! -e r.tb7 ]")

    def test_low_limits_are_named(self):
        self.set_sysctl("perf_event_paranoid", 2)
        for files in (4, 6, 9, 20):
            limited = f"prlimit --nofile={files} sep -start -out r -engine driverless -d 0.1"
            self.assertIn("ulimit -n", self.sh(limited, 1).stderr, files)

        self.set_sysctl("perf_event_mlock_kb", 0)
        run = "sep -start -out r -- ./split 100"
        self.assertIn("ulimit -l", self.sh(f"prlimit --memlock=0 {AS_BOB} {run}", 5).stderr)
        self.sh(f"prlimit --memlock=131072 {AS_BOB} {run}; rm r.tb7")
        self.sh(f"prlimit --memlock=0 {AS_ALICE} sep -start -d 0.1 -engine direct")

    def test_only_owner_or_root_controls(self):
        pid = self.start(prefix=AS_ALICE)
        for verb in ("-stop", "-pause", "-resume", "-mark", "-cancel", "-stop -out r"):
            self.assertIn(f"pid {pid}", self.sh(f"{AS_BOB} sep {verb}", 5).stderr)
        self.sh(f"{AS_ALICE} sep -mark mine && sep -mark root && sep -stop")
        marks = self.recording().summary["marks"]
        self.assertEqual([mark["text"] for mark in marks], ["mine", "root"])

    def test_pause_resume_and_cancel(self):
        for engine in ENGINES:
            self.sh(f"sep -start -nb -sp -out r -engine {engine}")
            self.sh("./chain depth 1; sep -resume; ./split 300; sep -pause; ./chain depth 1")
            self.sh("sep -stop")
            recording = self.recording()
            self.assertTrue(recording.summary["complete"])
            self.assertEqual(len(recording.summary["pauses"]), 2)
            self.assertIn("seventy", recording.functions, engine)
            self.assertNotIn("leaf", recording.functions, engine)
        self.sh("cp r.tb7 kept.log; sep -start -nb -out r && sep -cancel && cmp r.tb7 kept.log")
        self.assert_watchdog_armed()

    def test_start_delay(self):
        self.spawn("./split 9999s")
        recording = self.collect("-sd 0.5 -d 0.5")
        self.assertGreaterEqual(recording.summary["duration"], 1)
        self.assertGreaterEqual(recording.rows("samples")[0]["time"], 0.5)

    def test_signals_finish_the_file(self):
        for name in ("INT", "TERM", "HUP"):
            self.sh(f"kill -{name} {self.start()}")
            self.assertEqual(self.finish()[0], 0)
            summary = self.recording().summary
            self.assertEqual((summary["complete"], summary["end_cause"]), (True, "signal"))


class Intel(Access, Case):
    options = {"cpu": "intel"}

    def test_doctor(self):
        self.set_sysctl("perf_event_paranoid", 3)
        before = self.guest.kernel_log()
        found = self.doctor(AS_ALICE)
        self.assertEqual(found.at("warn"), set(), found.text)
        self.assertEqual(
            [found.trial[key] for key in ("engine", "event", "stack_method")],
            ["shared", "cycles", "driver"],
        )
        found = self.doctor(AS_BOB, 5)
        found.expect("device", "warn", "group 'sep'", "usermod")
        found.expect("perf_events", "fail", "is 3", "sudo")
        self.assertNotIn("PMU reserved", self.guest.kernel_log().removeprefix(before))

    def test_doctor_leaves_a_holder_alone_and_keeps_its_secrets(self):
        pid = self.start("-ec cycles", "SECRET", AS_ALICE)
        self.sh("echo 'sepdrv: SECRET from a program' >/dev/kmsg")
        report = self.sh("sep -bug-report -out -").stdout
        self.assertRegex(report, rf"WARN +holders +pid {pid} \('sep', user alice\).*\n.*-stop")
        self.assertRegex(report, "ok +trial +the timer engine.*left the PMU")
        self.assertRegex(report, rf"\] sepdrv: PMU reserved by pid {pid} ")
        self.assertNotIn("SECRET", report)
        self.sh("sep -stop")
        summary = self.recording("SECRET").summary
        self.assertEqual((summary["engine"], summary["end_cause"]), ("direct", "stop"))

    def test_sudo(self):
        self.assertEqual(self.sh(f"{SUDO} sep -start -out r -- id -un").stdout, "alice\n")
        self.assertEqual(self.sh(f"{SUDO} sep -start -out r -- id -Gn").stdout, "alice sep\n")
        self.assertEqual(
            self.sh(f"{SUDO} sep -start -out r -run-as root -- id -un").stdout, "root\n"
        )
        self.assertEqual(self.sh("stat -c '%U %G %a' r.tb7").stdout, "alice alice 600\n")
        self.assertEqual(self.recording().summary["engine"], "shared")

        self.sh("echo precious >roots.tb7; chmod 600 roots.tb7")
        self.assertIn("'/etc/r.tb7'", self.sh(f"{SUDO} sep -start -d 0.1 -out /etc/r", 5).stderr)
        self.assertIn("'roots.tb7'", self.sh(f"{SUDO} sep -start -d 0.1 -out roots", 5).stderr)
        self.sh(f"{AS_ALICE} ln -s /etc/made link.tb7; {SUDO} sep -start -d 0.1 -out link")
        self.sh("[ ! -e /etc/made ] && [ -L link.tb7.old ] && grep -q precious roots.tb7")
        self.assertIn("only root", self.sh(f"{AS_ALICE} sep -start -run-as bob -- id", 5).stderr)


@ktap.thorough
class Amd(Access, Case):
    options = {"cpu": "amd"}


class IntelLockdown(Case):
    options = {"cpu": "intel"}

    def test_lockdown_is_named(self):
        self.sh("echo confidentiality >/sys/kernel/security/lockdown")
        for engine in ("direct", "shared", "timer"):
            refused = self.sh(f"sep -start -d 0.1 -engine {engine}", 5)
            self.assertIn("lockdown=confidentiality", refused.stderr)
        recording = self.collect("-- ./split 300")
        self.assertEqual(recording.summary["engine"], "driverless")
        self.assertIn("lockdown=confidentiality", recording.summary["engine_reason"])
        self.assertIn("seventy", recording.functions)

        found = self.doctor()
        found.expect("lockdown", "warn", "confidentiality", "lockdown=integrity")
        found.expect("bpf", "warn", "locked down", "lockdown=integrity")
        self.assertNotIn("sepreg -i", found.text)


@ktap.thorough
class AmdLockdown(IntelLockdown):
    options = {"cpu": "amd"}


ktap.main()
