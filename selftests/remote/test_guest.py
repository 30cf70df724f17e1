#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-target-system and the open-ended runs where there is a driver. Both ends are in one guest."""

import tempfile
from pathlib import Path

from lib import ktap
from lib.case import BESIDE_SEP, Case, until
from lib.chance import Periodic
from remote import sshd

SEP = "PATH=/work/keys:$PATH sep -target-system ssh:target"
DIRECT = "-start -engine direct -ec cycles:sa=100000"


class Guest(Case):
    @classmethod
    def setUpClass(cls):
        keys = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "keys"
        keys.mkdir()
        sshd.configure(keys, "/work/keys", 22022, "/work/ssh", "/bin:/lab/bin")
        # A login is slow under emulation, so the cases share one, as users' sessions can.
        with open(keys / "ssh_config", "a", encoding="ascii") as config:
            config.write("ControlMaster auto\nControlPersist yes\nControlPath /work/keys/master\n")
        server, library = sshd.server_files()
        cls.options = {"add": [keys, sshd.SSH, server, library.resolve()]}
        super().setUpClass()
        result = cls.guest.run(
            f"mkdir lib /run/sshd; ln -s ../{library.resolve().name} lib/{library.name}; "
            f"printf '{sshd.ACCOUNT}' >>/etc/passwd; chmod 600 keys/host keys/user; "
            "ip link set lo up; "
            "LD_LIBRARY_PATH=/work/lib /work/sshd -Der -f keys/sshd_config >keys/log 2>&1 & "
            + until("grep -q listening keys/log || ! kill -0 $!")
            + "; cat keys/log >&2; kill -0 $!",
            timeout=300,
        )
        assert result.status == 0, result.stderr

    def test_direct_engine(self):
        self.sh(f"{SEP} {DIRECT} -out r -- /work/split 300")
        recording = self.recording()
        self.assertEqual(recording.summary["engine"], "direct")
        self.assertTrue(recording.summary["complete"])
        self.assert_count(recording.in_split, Periodic(300, BESIDE_SEP), delta=15, bias=1)

    def test_busy_pmu(self):
        pid = self.start("-engine direct -ec cycles:sa=10000000", name="first")
        said = self.sh(f"{SEP} {DIRECT} -out r", status=3).stderr
        self.assertRegex(said, f"(?s)on target: .*pid {pid}")
        self.sh("[ ! -e r.tb7 ]")

    @ktap.thorough
    def test_flight_recorder_leaves_the_pmu_open(self):
        self.spawn("./chain kernel 100000000")
        self.sh(f"{SEP} -start -nb -ring-buffer 1 -ec cycles:sa=1000000 -out r; sleep 3")
        self.sh("perf stat -e cycles true")
        self.sh(f"{SEP} -snapshot s -out r && {SEP} -stop -out r")
        for recording in (self.recording("s"), self.recording()):
            self.assertEqual(recording.summary["engine"], "shared")
            self.assertEqual(recording.summary["duration"], 1)
            self.assertIn("chain", [row["comm"] for row in recording.rows("threads")])
            kernel = [row for row in recording.rows("hotspots") if row["module"] == "[kernel]"]
            self.assertNotEqual(kernel[0]["function"], "[unknown]")
        shown = self.sh("sep -top -d 1 -ec cycles:sa=1000000")
        self.assertIn("shared engine", shown.stderr)
        self.assertRegex(shown.stdout, r"\[kernel\] +\w+")

    def test_no_driver(self):
        self.sh("sepreg -u")
        self.addCleanup(self.sh, "sepreg -i -g sep")
        said = self.sh(f"{SEP} {DIRECT} -out r", status=4).stderr
        self.assertRegex(said, "on target: .*driver is not loaded")

    def test_pmu_is_freed_when_the_link_drops(self):
        self.sh(f"({SEP} {DIRECT}0 -out r 2>r.log; echo $? >r.status.log) >/dev/null 2>&1 &")
        self.sh(until("[ -e r.tb7 ] && [ $(stat -c %s r.tb7) -gt 1500 ]"))
        self.assertEqual(len(self.pmu_users("collection")), 1)
        self.sh("kill -9 $(pidof ssh)")
        status, said = self.finish()
        self.sh(until("! pidof sep"))

        self.assertEqual(status, 1)
        self.assertIn("link to target dropped", said)
        self.assertFalse(self.recording().summary["complete"])
        self.assertGreater(self.recording().produced, 0)
        self.assert_watchdog_armed()
        self.assert_direct_works()


ktap.main()
