#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Command lines written for VTune: -collect, -command and -result-dir."""

import json
import os
import pwd

from lib import ktap, local
from lib.local import SPLIT, START

DRIVERLESS = ("-engine", "driverless")


class VtuneCompat(local.Case):
    def summary(self, *words):
        return json.loads(self.sep("-report", "summary", *words, "-format", "json").stdout)

    def test_attach_control_and_report(self):
        target = self.spawn(SPLIT, "600s")
        words = ("-collect", "hotspots", "-target-pid", str(target.pid), "-r", "run", *DRIVERLESS)
        collector = self.spawn(ktap.SEP, *words)
        self.wait_for_control(self.folder / "run/result.tb7")
        self.assertIn(f"{collector.pid}", self.sep("-r", "run", "-command", "status").stdout)
        self.wait_for(lambda: self.summary("-r", "run")["samples"])
        for verb in ("pause", "resume"):
            self.sep("-r", "run", "-command", verb)
        self.sep("--command=mark", "half way", "--result-dir=run/")
        self.assertIn("no collection", self.sep("-r", "other", "-command", "stop", status=1).stderr)
        self.sep("-r", "run", "-command", "stop")
        self.assertEqual(collector.wait(), 0)

        self.assertEqual(self.files(), ["run"])
        self.assertEqual(os.listdir(self.folder / "run"), ["result.tb7"])
        text = self.sep("-report", "summary", "-r", "run").stdout
        self.assertEqual(text, self.sep("-report", "summary", "run/result.tb7").stdout)
        self.assertIn("half way", text)
        self.assertIn("seventy", self.sep("-report", "hotspots", "-result-dir", "run").stdout)
        self.assertIn("seventy", self.sep("-export", "folded", "-r", "run", "-out", "-").stdout)
        self.sep("-report", "callers", "seventy", "-r", "run")

    def test_cancel_leaves_nothing(self):
        target = self.spawn("sleep", "600")
        collector = self.spawn(ktap.SEP, *START, "-target-pid", str(target.pid), "-r", "run%h")
        self.wait_for_control(self.folder / "run%h/result.tb7")
        self.sep("-command", "cancel", "-r", "run%h")
        self.assertEqual((collector.wait(), self.files()), (0, []))

    def test_a_program_needs_no_dashes_and_keeps_its_words(self):
        words = ["-r", "x", "-collect", "--", "-command", "-help"]
        done = self.sep("--collect", "hotspots", "-r", "-odd%p", *DRIVERLESS, "echo", *words)
        self.assertEqual(done.stdout.split(), words)
        self.assertEqual(self.files(), ["-odd%p"])
        self.assertTrue(self.summary("-r", "-odd%p")["complete"])

    def test_finalize_later(self):
        words = ("core2_hotspots", "-no-auto-finalize", "-r", "run", *DRIVERLESS, SPLIT, "3000")
        self.sep("--collect", *words)
        self.assertIn("added names", self.sep("-finalize", "-r", "run").stderr)

    def test_collect_is_the_same_as_start(self):
        """With or without a PMU, and so whether or not it can run."""
        rest = ("-no-auto-finalize", "-quiet", *DRIVERLESS)
        theirs = self.spawn(ktap.SEP, "--collect", "core2_memory-access", *rest, "true")
        said = theirs.communicate()[1]
        ours = ("-start", "-atype", "memory-access", *rest, "--", "true")
        self.assertEqual(self.sep(*ours, status=theirs.returncode).stderr, said)
        self.assertNotIn("unknown", said)

    def test_pass_thru(self):
        words = ("-run-pass-thru=--no-altstack", *START, "--", "true")
        self.assertIn("not needed", self.sep(*words).stderr)
        self.assertEqual(self.sep("-quiet", *words).stderr, "")

    def test_our_own_lines_keep_their_meaning(self):
        done = self.sep(*START, "-out", "-r", "-app", "echo", "-args", "-collect")
        self.assertEqual((done.stdout, self.files()), ("-collect\n", ["-r.tb7"]))
        done = self.sep(*START, "-out=-command", "--", "echo", "-r", "x")
        self.assertEqual((done.stdout, self.files()), ("-r x\n", ["-command.tb7", "-r.tb7"]))
        self.assertIn("after '--'", self.sep(*START, "true", status=2).stderr)

    def test_refusals_leave_nothing(self):
        for line, cause in (
            ("-collect", "needs a value"),
            ("-collect gpu-hotspots -r run true", "unknown analysis 'gpu-hotspots'"),
            ("-collect hotspots -collect threading true", "twice"),
            ("-collect hotspots -r run -knob x true", "not a setting"),
            ("-collect hotspots -r run ./missing", "cannot launch"),
            ("-collect hotspots -r run -out name true", "both name"),
            ("-collect hotspots -r a -r b true", "twice"),
            ("-collect hotspots -r /dev/null/b true", "cannot create the folder"),
            ("-collect hotspots -r= true", "not a folder"),
            ("-collect hotspots -command stop", "two commands"),
            ("-collect hotspots -run-pass-thru=-x true", "cannot pass '-x'"),
            ("-command leave", "unknown command 'leave'"),
            ("-r run", "no command"),
            ("-version -r run", "does not go with"),
        ):
            with self.subTest(line):
                self.assertIn(cause, self.sep(*line.split(), status=2).stderr)
                self.assertEqual(self.files(), [])

    def test_the_folder_belongs_to_the_user_behind_sudo(self):
        nobody = pwd.getpwnam("nobody")
        env = os.environ | {"SUDO_UID": str(nobody.pw_uid), "SUDO_GID": str(nobody.pw_gid)}
        words = (*START, "-r", "run", "--", "/bin/true")
        self.folder.chmod(0o755)
        self.assertIn("cannot create the folder", self.sep(*words, env=env, status=5).stderr)
        self.folder.chmod(0o777)
        self.sep(*words, env=env)
        owners = [(self.folder / name).stat().st_uid for name in ("run", "run/result.tb7")]
        self.assertEqual(owners, [nobody.pw_uid] * 2)


if __name__ == "__main__":
    ktap.main()
