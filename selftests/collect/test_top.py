#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep -top, on a terminal and off one."""

import fcntl
import os
import re
import select
import shutil
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

from lib import ktap
from lib.local import SPLIT, START, Case

TOP = ("-top", *START[1:])
ENTER, LEAVE = "\x1b[?1049h", "\x1b[?1049l"
ROW = r"^ *([\d.]+)% +([\d,]+)  (\S+) +(\S+)$"


class Top(Case):
    def on_terminal(self, *words, **env):
        self.terminal, self.far_side = os.openpty()
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(os.close, self.far_side)
        self.modes = termios.tcgetattr(self.far_side)
        self.resize(24, 80)
        load = self.spawn(SPLIT, "100s")
        return self.spawn(
            *(ktap.SEP, *TOP, "-interval", "0.2", "-target-pid", str(load.pid), *words),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.far_side),
            env={"TERM": "xterm"} | env,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read_until(self, pattern):
        shown, deadline = "", time.monotonic() + 30
        while not re.search(pattern, shown, re.DOTALL):
            self.assertLess(time.monotonic(), deadline, repr(shown[-1000:]))
            self.assertTrue(select.select([self.terminal], [], [], 30)[0], repr(shown[-1000:]))
            shown += os.read(self.terminal, 10000).decode()
        return shown

    def test_tables_off_a_terminal(self):
        odd = shutil.copy(SPLIT, self.folder / "a\x1b[2J\nb")
        done = self.sep(*TOP, "-freq", "8000", "-interval", "0.3", "-limit", "2", "--", odd, "1s")
        tables = done.stdout.strip().split("\n\n")
        rows = [row for table in tables for row in re.findall(ROW, table, re.MULTILINE)]
        samples = {"seventy": 0, "thirty": 0}
        for _, count, _, function in rows:
            samples[function] = samples.get(function, 0) + int(count.replace(",", ""))

        self.assertGreater(len(tables), 1)
        self.assertLessEqual(max(len(table.splitlines()) for table in tables), 4)
        self.assertNotIn("\x1b", done.stdout)
        self.assertIn(r"a\x1b[2J\x0ab", [row[2] for row in rows])
        self.assert_share(samples["seventy"], sum(samples.values()), 70, delta=15, bias=3)
        self.assertEqual(len(self.files()), 1)

    def test_q_resize_and_suspension(self):
        process = self.on_terminal()
        shown = self.read_until(r"\x1b\[1mPercent.*seventy")
        self.assertIn(ENTER, shown)
        self.assertFalse(termios.tcgetattr(self.far_side)[3] & termios.ECHO)
        self.resize(4, 40)
        line = r"\x1b\[2K(\x1b\[1m)?[^\x1b\r]{0,40}(\x1b\[0m)?"
        self.read_until(rf"\x1b\[H({line}\r+\n){{3}}{line}seventy\x1b\[H")

        process.send_signal(signal.SIGTSTP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.read_until(re.escape(LEAVE))
        self.assertEqual(termios.tcgetattr(self.far_side), self.modes)
        self.resize(24, 80)
        process.send_signal(signal.SIGCONT)
        self.read_until(re.escape(ENTER))

        os.write(self.terminal, b"q")
        self.read_until(re.escape(LEAVE) + ".*Percent")
        self.assertEqual(process.wait(), 0)
        self.assertEqual(termios.tcgetattr(self.far_side), self.modes)
        self.assertEqual(self.files(), [])

    def test_ctrl_c_and_no_color(self):
        process = self.on_terminal(NO_COLOR="1")
        shown = self.read_until("seventy")
        os.write(self.terminal, b"\x03")
        shown += self.read_until(re.escape(LEAVE))
        self.assertEqual(process.wait(), 0)
        self.assertNotRegex(shown, r"\x1b\[\d*m")
        self.assertEqual(termios.tcgetattr(self.far_side), self.modes)

    def test_memory_is_flat_and_a_closed_pipe_ends_it(self):
        script = "while sleep 0.02; do :; done"
        load = self.spawn("sh", "-c", script)
        words = ("-interval", "0.1", "-freq", "5000", "-target-pid", str(load.pid))
        process = self.spawn(ktap.SEP, *TOP, *words, stdout=subprocess.PIPE)

        def usage_after(tables):
            for _ in range(tables):
                while process.stdout.readline() != "\n":
                    self.assertIsNone(process.poll())
            status = Path(f"/proc/{process.pid}/status").read_text()
            memory = int(re.search(r"RssAnon:\s*(\d+)", status)[1])
            return memory, len(os.listdir(f"/proc/{process.pid}/fd"))

        # Memory takes one step of some 5 MB, at any time. A leak grows in both intervals.
        early, middle, late = usage_after(10), usage_after(20), usage_after(20)
        self.assertLess(min(middle[0] - early[0], late[0] - middle[0]), 3000, (early, middle, late))
        # Some descriptors are open only for a moment. Leaked ones are there at every look.
        self.assertLess(min(usage_after(1)[1] for _ in range(5)), early[1] + 12)
        process.stdout.close()
        self.assertEqual(process.wait(), 0)

    def test_code_that_becomes_hot_later_is_named(self):
        """The second phase runs a new function of a binary whose symbols are cached already."""
        chain = ktap.WORKLOADS / "chain"
        script = f"timeout 0.7 {chain} kernel 99999999; while :; do {chain} depth 1; done"
        words = ("-interval", "0.3", "-limit", "3", "--", "sh", "-c", script)
        process = self.spawn(ktap.SEP, *TOP, *words, stdout=subprocess.PIPE, start_new_session=True)
        self.addCleanup(os.killpg, process.pid, signal.SIGKILL)
        seen = 0
        for line, _ in zip(process.stdout, range(200), strict=False):
            self.assertNotIn("x01", line)
            seen += bool(re.search("chain +leaf$", line))
            if seen == 3:
                break
        self.assertEqual(seen, 3)

    def test_bad_values(self):
        self.assertIn("0.1", self.sep(*TOP, "-interval", "0.01", status=2).stderr)
        self.assertIn("'few'", self.sep(*TOP, "-limit", "few", status=2).stderr)


ktap.main()
