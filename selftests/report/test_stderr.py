#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What a terminal on stderr is sent: the progress of a report, and the end of a collection."""

import fcntl
import os
import pty
import shutil
import termios
import time
from pathlib import Path

from lib import ktap, local
from tb7.crafted import Shape


def drain(ours: int, theirs: int) -> bytes:
    os.write(theirs, b"$")
    sent = b""
    while not sent.endswith(b"$"):
        sent += os.read(ours, 4096)
    return sent


class Progress(local.Case):
    """The report is held up by a FIFO that nobody reads yet."""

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
        return drain(ours, theirs)

    def test_it_is_shown_and_then_erased(self) -> None:
        self.assertEqual(self.sent_to_terminal(), b"\rsep: reading samples: 25%\x1b[K\r\x1b[K$")

    def test_quiet(self) -> None:
        self.assertEqual(self.sent_to_terminal("-quiet"), b"$")


class Closing(local.Case):
    def test_its_table_fits(self) -> None:
        program = shutil.copy(local.SPLIT, self.folder / ("long" * 20))
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        termios.tcsetwinsize(theirs, (24, 50))
        process = self.spawn(ktap.SEP, *local.START, "--", program, "3000", stderr=theirs)
        self.assertEqual(process.wait(), 0)
        (row,) = (line for line in drain(ours, theirs).splitlines() if b"seventy" in line)
        self.assertLessEqual(len(row), 50)


ktap.main()
