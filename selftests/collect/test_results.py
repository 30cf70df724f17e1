#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""No result is lost on this machine. remote/test_ssh.py runs the same cases through ssh."""

import fcntl
import os
import re
import shutil

from collect.results import Results
from lib import ktap
from lib.local import SPLIT, START

NOBODY = 65534
SUDO = {"env": {"SUDO_UID": str(NOBODY), "PATH": os.environ["PATH"]}}


class Local(Results):
    def test_a_planted_link_is_not_followed_under_sudo(self):
        self.folder.chmod(0o777)
        (self.folder / "roots").mkdir(0o755)
        (self.folder / "roots/r.tb7").write_text("precious")
        shutil.copy(SPLIT, self.folder)

        def run(name, script, status=0):
            words = ("-out", name, "--", "sh", "-c", f"./split 3000; {script}")
            return self.sep(*START, *words, status=status, **SUDO).stderr

        run("r", "rm r.tb7; ln -s roots/r.tb7 r.tb7")
        status = (self.folder / "r.tb7").lstat()
        self.assertEqual((status.st_uid, status.st_mode), (NOBODY, 0o100600))
        self.assertIn("seventy", self.recording().functions)

        (self.folder / "out").mkdir()
        os.chown(self.folder / "out", NOBODY, NOBODY)
        words = ("-out", "out/r", "--", "sh", "-c", "./split 500; rm -r out; ln -s roots out")
        process = self.spawn(ktap.SEP, *START, *words, env=SUDO["env"] | {"TMPDIR": self.folder})
        self.assertIn("Permission denied", self.read_until(process, "Sampling has ended"))
        process.terminate()
        rescued = re.search(r"is in '(.*)\.tb7'", process.communicate()[1])[1]
        self.assertEqual(os.stat(f"{rescued}.tb7").st_uid, NOBODY)
        self.assertEqual(os.listdir(self.folder / "roots"), ["r.tb7"])
        self.assertEqual((self.folder / "roots/r.tb7").read_text(), "precious")

    def test_the_working_directory_is_removed(self):
        (self.folder / "build").mkdir()
        script = f'cd build; exec "$@" -out r -- sh -c "{SPLIT} 3000; cd ..; rm -r build"'
        self.assertEqual(self.spawn("sh", "-c", script, "sh", ktap.SEP, *START).wait(60), 0)
        self.assertIn("seventy", self.recording("build/r").functions)

    def test_another_collection_takes_the_name(self):
        process = self.begin_on_load("r")
        with open(self.folder / "other", "w", encoding="utf-8") as other:
            fcntl.flock(other, fcntl.LOCK_EX)
            (self.folder / "other").rename(self.folder / "r.tb7")
            self.assertIn("wrote r-1.tb7", self.run_sep("-stop", "-out", "r"))
        self.assertIn("'r.tb7' has been taken", process.communicate()[1])
        self.assert_whole("r-1")
        self.assertEqual((self.folder / "r.tb7").read_text(), "")

    def test_counts_snapshots_and_exports_say_what_they_replace(self):
        def content(name):
            return (self.folder / name).read_bytes()

        count = ("-count", *START[1:], "-r", "dir", "--", SPLIT, "200")
        for _ in range(3):
            said = self.sep(*count).stderr
        self.assertIn("is now 'dir/result.tb7.old'", said)
        self.assertCountEqual(os.listdir(self.folder / "dir"), ["result.tb7", "result.tb7.old"])

        for name in ("s.tb7", "s.tb7.old"):
            (self.folder / name).write_text(name)
        self.start("-start-paused")
        self.assertIn("no samples", self.sep("-snapshot", "s", "-out", "r").stderr)
        self.assertEqual((content("s.tb7.old"), content("s.tb7.old.1")), (b"s.tb7", b"s.tb7.old"))
        for words in (("-export", "folded"), ("-report", "summary")):
            (self.folder / "out").write_text("earlier")
            self.sep(*words, "absent", "-out", "out", status=1)
            self.assertEqual(content("out"), b"earlier")
            self.assertIn("in place of the earlier", self.sep(*words, "s", "-out", "out").stderr)


del Results
ktap.main()
