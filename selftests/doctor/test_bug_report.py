#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep -bug-report: what it holds, what it does not, and where it goes."""

import os
import re

from doctor.case import AS_STRANGER, STRANGER, Case
from lib import ktap

SUDO = f"SUDO_UID={STRANGER} SUDO_GID={STRANGER}"
VERSION = (ktap.ROOT / "VERSION").read_text().strip()
CMDLINE = 'rd.luks.key=SECRET nmi_watchdog=0 x="a lockdown=SECRET" lsm=bpf -- lsm=SECRET'
# A container, whose /proc shows only what the script starts
ALONE = "unshare --net --pid --fork --mount-proc sh -ec"


def parts(report):
    found = re.split(r"^\n==== (.*) ====\n", report, flags=re.MULTILINE)
    return dict(zip(found[1::2], found[2::2], strict=True))


class BugReport(Case):
    def test_holds_what_it_lists_and_no_secret(self):
        (self.folder / "cmdline").write_text(CMDLINE)
        (self.folder / "make.log").write_text("first\x1b[2J\n" + "noise\n" * 100_000 + "last\n")
        (self.folder / "script").write_text(f"""
            mount --bind cmdline /proc/cmdline
            mount -t tmpfs none /var/lib
            install -D make.log /var/lib/dkms/sep/{VERSION}/build/make.log
            {AS_STRANGER} sep -start -quiet -nb -ec cpu-clock -out SECRET -d 100 2>&- ||
                sep -start -quiet -nb -ec cpu-clock -out SECRET -d 100
            sep -doctor >doctor
            TOKEN=SECRET DEBUGINFOD_URLS=file:///SECRET sep -bug-report
        """)
        said = self.sh(f"{ALONE} '. ./script'").stdout
        report = (self.folder / "sep-bug-report-001.txt").read_text()
        packed = parts(report)

        self.assertIn("-out SECRET", (self.folder / "doctor").read_text())
        self.assertRegex(packed["sep -doctor"], r"holders +pid \d+ \('sep', user")
        self.assertNotIn("SECRET", report)
        self.assertNotRegex(report, r"%.*sep_trial_spin|\x1b")
        listed = re.findall(r"^  packed +(.*) \((\d+) lines?\)$", said, re.MULTILINE)
        self.assertEqual(listed, [(name, str(text.count("\n"))) for name, text in packed.items()])
        self.assertEqual(len(re.findall("^  (not )?packed", said, re.MULTILINE)), 10)

        self.assertIn("'sep-bug-report-001.txt'", said)
        self.assertIn(os.uname().release, packed["versions"])
        self.assertRegex(packed["the verbose log of its trial"], r"(?m)^sep: \[\d")
        self.assertEqual(
            packed["the kernel's parameters that bear on sampling"],
            "nmi_watchdog=0\nlsm=bpf\n(4 others are left out)\n",
        )
        self.assertRegex(packed["DKMS's make.log"], r"(?s)first\\x1b.*middle is left out.*last\n$")
        self.assertLess(len(report), 200_000)

    def test_says_what_it_could_not_pack_even_where_nothing_works(self):
        closed = "touch closed; chmod 0 closed; mount --bind closed /dev/kmsg"
        run = f"{AS_STRANGER} forbid perf_event_open refuse sep -bug-report -out -"
        report = self.sh(f"{closed}; {run}").stdout
        self.assertRegex(report, "not packed +the kernel's messages.*Permission denied.*sudo")
        self.assertRegex(report, "FAIL +seccomp")
        self.assertEqual(self.files(), ["closed"])


class Destination(Case):
    def sh(self, script, status=0):
        """A trial that fails at once takes no time."""
        return super().sh(script.replace("sep -", "forbid perf_event_open refuse sep -"), status)

    def test_sudo_and_earlier_files(self):
        self.sh(f"{AS_STRANGER} sh -c 'echo one >sep-bug-report-001.txt; echo two >r; mkdir d'")
        self.sh(f"{SUDO} sep -bug-report; {SUDO} sep -bug-report -out d")
        self.assertIn("is now 'r.1'", self.sh(f"{SUDO} sep -bug-report -quiet -out r").stderr)
        self.assertEqual(self.sh("cat sep-bug-report-001.txt r.1").stdout, "one\ntwo\n")
        for name in ("sep-bug-report-002.txt", "d/sep-bug-report-001.txt", "r"):
            status = (self.folder / name).stat()
            self.assertEqual((status.st_uid, status.st_mode & 0o777), (STRANGER, 0o600))
            self.assertIn("sep -doctor", parts((self.folder / name).read_text()))

    def test_refusals_lose_nothing(self):
        self.sh("echo precious >roots; ln -s roots link; ln -s made dangling; mkdir full")
        for name in ("link", "dangling"):
            self.assertIn("is a link", self.sh(f"sep -bug-report -out {name}", 2).stderr)
        self.assertIn("'roots'", self.sh(f"{SUDO} sep -bug-report -out roots", 5).stderr)
        self.assertIn("folder", self.sh("sep -bug-report -out no/such", 2).stderr)
        self.assertIn("empty", self.sh("sep -bug-report -out ''", 2).stderr)
        self.assertEqual(self.files(), ["dangling", "full", "link", "roots"])
        self.assertEqual((self.folder / "roots").read_text(), "precious\n")

        full = "mount -t tmpfs -o size=4k none full; cd full; echo old >r"
        done = self.sh(f"{full}; sep -bug-report -out r || echo $?; ls; cat r")
        self.assertEqual(done.stdout, "1\nr\nold\n")
        self.assertIn("No space", done.stderr)


ktap.main()
