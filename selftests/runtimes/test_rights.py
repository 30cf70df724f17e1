#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A runtime that the user may not read shows its native frames, and one line says why."""

import shutil
import subprocess

from lib import ktap, local
from lib.ktap import SEP

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
WITH_BPF = ("--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon")
SPIN = ("/usr/bin/python3", "-c", "import time\nwhile time.process_time() < 0.2: sum(range(999))")


class Rights(local.Case):
    def check(self, prefix, target, reason):
        self.folder.chmod(0o777)
        sep = shutil.copy(SEP, self.folder)
        argv = [*prefix, sep, *local.START, "-out", "r", *target]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, check=True)
        lines = [line for line in (done.stdout + done.stderr).splitlines() if "Python " in line]
        self.assertEqual(len(lines), 1, done)
        self.assertIn(reason, lines[0])
        recording = self.recording()
        self.assertIn(reason, recording.notices["script_names"])
        self.assertNotIn("<module>", recording.functions)
        self.assertIn("python3", recording.rows("modules")[0]["module"])

    def test_without_bpf(self):
        self.check(NOBODY, ("--", *SPIN), "it needs root, or CAP_BPF and CAP_PERFMON")

    def test_without_the_right_to_its_memory(self):
        """These capabilities let a user sample root's process, but not look into it."""
        program = "print(flush=True)\nwhile True: pass"
        target = self.spawn("/usr/bin/python3", "-c", program, stdout=subprocess.PIPE)
        target.stdout.readline()
        words = ("-d", "0.5", "-target-pid", str(target.pid))
        self.check((*NOBODY, *WITH_BPF), words, "you may not read its memory")

    def test_with_copies_and_no_driver(self):
        self.check((), ("-stacks", "copy", "--", *SPIN), "uses no BPF")


if __name__ == "__main__":
    ktap.main()
