#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""A report that is held up, by a FIFO that nobody reads yet, shows its progress."""

import fcntl
import os
import pty
import termios
import time
from pathlib import Path

from lib import ktap, local
from tb7.crafted import Shape


class Progress(local.Case):
    def sent_to_terminal(self, *words: str) -> bytes:
        shape = Shape()
        shape.sample("f", at=2.5)
        (self.folder / "r.tb7").write_bytes(shape.data())
        os.mkfifo(self.folder / "fifo")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        process = self.spawn(
            *(ktap.SEP, "-report", "hotspots", "-out", "fifo", *words),
            stderr=theirs,
            env={"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
        )
        self.wait_for(lambda: b") S " in Path(f"/proc/{process.pid}/stat").read_bytes())
        time.sleep(0.6)
        self.assertIn("100.00%", (self.folder / "fifo").read_text(encoding="utf-8"))
        self.assertEqual(process.wait(), 0)
        os.write(theirs, b"$")
        sent = b""
        while not sent.endswith(b"$"):
            sent += os.read(ours, 4096)
        return sent

    def test_it_is_shown_and_then_erased(self) -> None:
        self.assertEqual(self.sent_to_terminal(), b"\rsep: reading samples: 25%\x1b[K\r\x1b[K$")

    def test_quiet(self) -> None:
        self.assertEqual(self.sent_to_terminal("-quiet"), b"$")


ktap.main()
