# SPDX-License-Identifier: GPL-2.0
"""The host's end of the connection to inside/agent.c.

A frame is a kind, a size and that many bytes. The agent says DONE when it is ready. It answers
RUN (words, each ended by a NUL) and LOG with any number of STDOUT and STDERR and then DONE, whose
one byte is the status. INPUT is the next command's stdin, and KILL ends the current command.

Every call raises TimeoutError past its deadline, and EOFError or ConnectionError if QEMU is gone.
"""

import enum
import socket
import struct
import time
from collections.abc import Callable

Sink = Callable[[bytes], object]

_HEADER = struct.Struct("<II")


class Kind(enum.IntEnum):
    DONE = 0
    STDOUT = 1
    STDERR = 2
    INPUT = 3
    RUN = 4
    KILL = 5
    LOG = 6


def discard(_data: bytes) -> None:
    """The sink for output that nobody wants."""


class Agent:
    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._received = bytearray()

    def send(self, kind: Kind, data: bytes, timeout: float) -> None:
        self._line.settimeout(timeout)
        self._line.sendall(_HEADER.pack(kind, len(data)) + data)

    def wait(self, timeout: float, stdout: Sink = discard, stderr: Sink = discard) -> int:
        deadline = time.monotonic() + timeout
        while True:
            self._fill(_HEADER.size, deadline)
            kind, size = _HEADER.unpack_from(self._received)
            end = _HEADER.size + size
            self._fill(end, deadline)
            data = bytes(self._received[_HEADER.size : end])
            del self._received[:end]
            if kind == Kind.DONE:
                return data[0]
            (stdout if kind == Kind.STDOUT else stderr)(data)

    def _fill(self, size: int, deadline: float) -> None:
        while len(self._received) < size:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError
            self._line.settimeout(left)
            data = self._line.recv(1 << 18)
            if not data:
                raise EOFError
            self._received += data
