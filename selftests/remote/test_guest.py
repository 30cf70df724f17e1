#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-target-system where there is a driver. Both ends are in one guest."""

import tempfile
from pathlib import Path

from lib import ktap
from lib.case import Case, until
from remote import sshd

SEP = "PATH=/work/keys:$PATH sep -target-system ssh:target"
DIRECT = "-start -engine direct -ec cycles:sa=100000"


class Guest(Case):
    @classmethod
    def setUpClass(cls):
        keys = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "keys"
        keys.mkdir()
        sshd.configure(keys, "/work/keys", 22022, "/work/ssh", "/bin:/lab/bin")
        server, library = sshd.server_files()
        cls.options = {"add": [keys, sshd.SSH, server]}
        super().setUpClass()
        cls.guest.run("mkdir -p /work/lib /run/sshd")
        cls.guest.write(f"/work/lib/{library.name}", library.read_bytes())
        result = cls.guest.run(
            f"printf '{sshd.ACCOUNT}' >>/etc/passwd; chmod 600 keys/host keys/user; "
            "ip link set lo up; LD_LIBRARY_PATH=/work/lib /work/sshd -f keys/sshd_config"
        )
        assert result.status == 0, result.stderr

    def test_direct_engine(self):
        self.sh(f"{SEP} {DIRECT} -out r -- /work/split 300")
        recording = self.recording()
        self.assertEqual(recording.summary["engine"], "direct")
        self.assertTrue(recording.summary["complete"])
        self.assertAlmostEqual(recording.functions["seventy"], 210, delta=30)

    def test_busy_pmu(self):
        pid = self.start("-engine direct -ec cycles:sa=10000000", name="holder")
        said = self.sh(f"{SEP} {DIRECT} -out r", status=3).stderr
        self.assertRegex(said, f"(?s)on target: .*pid {pid}")
        self.sh("[ ! -e r.tb7 ]")

    def test_no_driver(self):
        self.sh("sepreg -u")
        self.addCleanup(self.sh, "sepreg -i -g sep")
        said = self.sh(f"{SEP} {DIRECT} -out r", status=4).stderr
        self.assertRegex(said, "on target: .*driver is not loaded")

    def test_dropped_link_frees_the_pmu(self):
        self.sh(f"({SEP} {DIRECT}0 -out r 2>r.log; echo $? >r.status.log) >/dev/null 2>&1 &")
        self.sh(until("[ -e r.tb7 ] && [ $(stat -c %s r.tb7) -gt 1500 ]"))
        self.assertEqual(len(self.holders("collection")), 1)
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
