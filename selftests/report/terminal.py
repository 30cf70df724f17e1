# SPDX-License-Identifier: GPL-2.0
"""Reports on a terminal, and names that are meant to break them."""

import contextlib
import fcntl
import os
import pty
import struct
import termios
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from tb7.crafted import run_report

ODD = [
    b"two words",
    b"semi;colon,comma",
    b"new\nline\r",
    b'<&>"\\',
    b"\x1b[31mred\x07\x7f",
    b"=1+1",
    b" +1",
    b"-2",
    b"@SUM(1)",
    b"\t=3",
    b"%s%n",
    b"bad\xff\xc0\xaf\xed\xa0\x80",
    "\u202eright \u009b \u2028".encode(),
    "関数é".encode(),
    b"std::vector<" * 900,
]


def unsafe(data: bytes) -> set[str]:
    return {c for c in set(data.decode()) - {"\n"} if unicodedata.category(c) in ("Cc", "Cf", "Zl")}


def on_terminal(data: bytes | list[bytes], kind: str, *words: str | bytes, **env: str) -> str:
    """What a terminal of 80 columns and 30 lines is sent."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 30, 80, 0, 0))

    def drain() -> bytes:
        sent = b""
        with contextlib.suppress(OSError):
            while part := os.read(ours, 65536):
                sent += part
        return sent

    with ThreadPoolExecutor() as pool:
        drained = pool.submit(drain)
        try:
            done = run_report(
                data, kind, "text", *words, stdout=theirs, env={"TERM": "xterm"} | env
            )
        finally:
            os.close(theirs)
    os.close(ours)
    assert done.returncode == 0, done.stderr
    return drained.result().decode().replace("\r\n", "\n")


def width(line: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)
