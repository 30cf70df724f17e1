# SPDX-License-Identifier: GPL-2.0
"""Builds perf.data files, for what perf cannot record without a PMU, and for damage."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

import zstandard

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, _, RAW, BRANCHES = (
    1 << n for n in range(12)
)
REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << n for n in range(12, 17))
CGROUP, WEIGHT_STRUCT = 1 << 21, 1 << 24
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = ((1 << 64) - n for n in (128, 512, 640))
CALL_STACK, HW_INDEX, COUNTERS = 1 << 11, 1 << 17, 1 << 19
BUILD_IDS, HOST, MACHINE, EVENTS, CORE_TYPES = 2, 3, 6, 12, 30
HEADER_SIZE, ATTR_SIZE = 104, 128
PID, START, TEXT = 7, 5_000_000_000, 0x400000
KERNEL_TEXT = 0xFFFFFFFF81000000


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def counted(*values: int) -> bytes:
    return words(len(values), *values)


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text: str) -> bytes:
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


@dataclass
class Event:
    name: str
    more: int = 0  # fields beyond USUAL, all of which follow the period but for ADDR
    type: int = 0
    config: int = 0
    read_format: int = 0
    branches: int = 0
    regs: int = 0

    def attr(self) -> bytes:
        flags = 1 << 18 | 1 << 10 | 1 << 38  # sample_id_all, freq, defer_callchain
        head = struct.pack("<II", self.type, ATTR_SIZE)
        head += words(self.config, 4000, USUAL | self.more, self.read_format, flags, 0, 0, 0)
        return (head + words(self.branches, self.regs)).ljust(ATTR_SIZE, b"\0")


@dataclass
class File:
    """An event's ID is its index plus 1. Each record is a microsecond after the one before."""

    events: list[Event] = field(default_factory=lambda: [Event("cycles")])
    records: list[bytes] = field(default_factory=list)
    features: dict[int, bytes] = field(default_factory=lambda: {MACHINE: string("x86_64")})
    time: int = START

    def add(self, kind: int, body: bytes, misc: int = 0, pid: int = PID, cpu: int = 0) -> None:
        self.time += 1000
        trailer = struct.pack("<II", pid, pid) + words(self.time, cpu, 1)
        self.records.append(record(kind, body + trailer, misc))

    def exec(self, name: str, pid: int = PID) -> None:
        self.add(3, struct.pack("<II", pid, pid) + padded(name), 1 << 13, pid)

    def map(self, path: str, start: int = TEXT, build_id: str = "", pid: int = PID) -> None:
        """A megabyte of the file, from its first byte."""
        identity = struct.pack("<I20s", len(build_id) // 2, bytes.fromhex(build_id))
        body = struct.pack("<II", pid, pid) + words(start, 1 << 20, 0) + identity
        body += struct.pack("<II", 5, 2) + padded(path)
        self.add(10, body, USER | bool(build_id) << 14, pid)

    def map_kernel(self, path: str, start: int, length: int) -> None:
        self.add(1, struct.pack("<iI", -1, 0) + words(start, length, start) + padded(path), KERNEL)

    def list_build_id(self, path: str, build_id: str, misc: int = USER | 1 << 15) -> None:
        size = len(build_id) // 2 if misc >> 15 else 0
        body = struct.pack("<i20sI", -1, bytes.fromhex(build_id), size) + padded(path)
        self.features[BUILD_IDS] = self.features.get(BUILD_IDS, b"") + record(0, body, misc)

    def sample(self, ip: int, period: int = 1000, rest: bytes = b"", **more: int) -> None:
        """MORE may have the event, pid, cpu and address."""
        self.time += 1000
        pid, event = more.get("pid", PID), more.get("event", 0)
        body = words(event + 1, ip, pid << 32 | pid, self.time)
        body += words(more["address"]) if "address" in more else b""
        body += words(more.get("cpu", 0), period) + rest
        self.records.append(record(9, body, KERNEL if ip >> 63 else USER))

    def compress(self, piece: int, second: bool = False) -> None:
        """As one stream that is cut every PIECE bytes, as perf record -z does."""
        packer = zstandard.ZstdCompressor().compressobj()
        packed = packer.compress(b"".join(self.records))
        packed += packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        pieces = [packed[at : at + piece] for at in range(0, len(packed), piece)]
        self.records = [
            record(83, words(len(data)) + data + bytes(-len(data) % 8))
            if second
            else record(81, data)
            for data in pieces
        ]

    def _all_features(self) -> list[tuple[int, bytes]]:
        names = struct.pack("<II", len(self.events), ATTR_SIZE)
        for number, event in enumerate(self.events, 1):
            names += event.attr() + struct.pack("<I", 1) + string(event.name) + words(number)
        return sorted((self.features | {EVENTS: names}).items())

    def piped(self) -> bytes:
        parts = [record(64, event.attr() + words(n)) for n, event in enumerate(self.events, 1)]
        parts += [record(80, words(number) + data) for number, data in self._all_features()]
        return b"PERFILE2" + words(16) + b"".join(parts + self.records)

    def data(self) -> bytes:
        count, features = len(self.events), self._all_features()
        ids = words(*range(1, count + 1))
        attrs = b"".join(
            e.attr() + words(HEADER_SIZE + 8 * n, 8) for n, e in enumerate(self.events)
        )
        records, start = b"".join(self.records), HEADER_SIZE + len(ids) + len(attrs)
        at, table = start + len(records) + 16 * len(features), b""
        for _, data in features:
            table += words(at, len(data))
            at += len(data)
        head = b"PERFILE2" + words(HEADER_SIZE, ATTR_SIZE + 16, HEADER_SIZE + len(ids), len(attrs))
        head += words(
            start, len(records), 0, 0, sum(1 << number for number, _ in features), 0, 0, 0
        )
        return head + ids + attrs + records + table + b"".join(data for _, data in features)


def branches(
    calls: Sequence[tuple[int, int]], index: bool = False, counters: bool = False
) -> bytes:
    entries = b"".join(words(origin, target, 2) for origin, target in calls)
    return words(len(calls)) + words(0) * index + entries + words(9) * len(calls) * counters


def assorted() -> File:
    """Something of every kind that the reader takes."""
    file = File(
        [
            Event("cycles", CALLCHAIN),
            Event("dwarf", REGS_USER | STACK_USER | CGROUP, type=1, regs=0xFF0FFF),
            Event("lbr", CALLCHAIN | BRANCHES, config=1, branches=CALL_STACK | HW_INDEX | 1),
            Event("loads", ADDR | BRANCHES | WEIGHT_STRUCT | DATA_SRC, type=4, branches=8),
            Event("leader", READ, config=2, read_format=12),
            Event("offcpu-time", RAW, type=1, config=10),
        ]
    )
    file.features[CORE_TYPES] = struct.pack("<I", 1) + string("cpu_core") + string("0-1")
    file.list_build_id("/a", "ab" * 20)
    file.map_kernel("[kernel.kallsyms]_text", KERNEL_TEXT, 1 << 20)
    file.map_kernel("/m.ko", 0xFFFFFFFFC0000000, 4096)
    file.add(17, words(0xFFFFFFFFC0002000, 1 << 32 | 64) + padded("bpf_prog_a"))
    file.add(19, words(5) + padded("/group"))
    file.exec("a")
    file.map("/a")
    file.map("/b", 2 * TEXT, "cd" * 16)
    file.add(7, struct.pack("<4I", 8, PID, 8, PID) + words(0))
    kernel = (KERNEL_TEXT + 9, 0xFFFFFFFFC0000010, 0xFFFFFFFFC0002010)
    file.sample(kernel[0], 5, counted(IN_KERNEL, *kernel, DEFERRED, 77))
    file.add(22, words(77) + counted(TEXT + 1, 2 * TEXT + 1))
    file.sample(TEXT, 6, words(2, *[TEXT] * 20, 16, TEXT + 5, 0, 16, 5), event=1, pid=8)
    file.sample(TEXT, 7, counted(IN_USER, TEXT) + branches([(TEXT + 9, TEXT)], index=True), event=2)
    file.sample(TEXT, 8, branches([(TEXT, TEXT + 8)]) + words(30, 0x142), event=3, address=64)
    file.sample(TEXT, 9, words(2, 10, 5, 20, 1), event=4, cpu=1)
    raw = words(PID << 32 | PID, 99) + counted(IN_USER, TEXT) + words(0) + bytes(4)
    file.sample(0, 1, struct.pack("<I", len(raw)) + raw, event=5)
    file.add(2, words(1, 3))
    file.add(5, words(file.time, 1, 1))
    file.add(4, struct.pack("<4I", 8, PID, 8, PID) + words(0), pid=8)
    return file
