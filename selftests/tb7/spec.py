# SPDX-License-Identifier: GPL-2.0
"""A reader and a writer of .tb7 files that follow docs/tb7.md and share no code with sep.

The names of the tables and columns are read from that page, so it cannot drift.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import xxhash
import zstandard

from lib import ktap

Row = dict[str, Any]

HEAD = b"\x89SEPtb7\n" + struct.pack("<I", 1)
METADATA, SAMPLES = 1, 2
PLAIN, DELTA, FRESH, RUNS, TEXT = range(5)
MASK = 2**64 - 1
MODULE_SCRIPT = 8
MODULE_RUNTIME, MODULE_EMBEDS = 1, 2
CODE_CONTINUES = 1
FRAME_EXACT, FRAME_INTERPRETED = 1, 2

# name: (kind, [(column, whether it is text), ...])
TABLES = {
    name: (int(kind), [(word.strip("*→ "), word.startswith("*")) for word in words.split(", ")])
    for kind, name, words in re.findall(
        r"^\| (\d+) \| `(\w+)` \| (.*) \|$",
        (ktap.ROOT / "docs/tb7.md").read_text(encoding="utf-8"),
        re.MULTILINE,
    )
}
NAMES = {kind: name for name, (kind, _) in TABLES.items()}


class Bytes:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def more(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def varint(self) -> int:
        value = shift = 0
        while True:
            byte = self.take(1)[0]
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value


def chunks(data: bytes) -> Iterator[tuple[int, bytes, int]]:
    """The kind, body and end of each whole chunk."""
    assert data.startswith(HEAD)
    at = len(HEAD)
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, at)
        end = at + 8 + size
        if data[end : end + 8] != struct.pack("<Q", xxhash.xxh64_intdigest(data[at:end])):
            return
        yield kind, data[at + 8 : end], end + 8
        at = end + 8


def read_planes(data: Bytes, rows: int) -> list[int]:
    codes = [0] * rows
    unfinished, shift = list(range(rows)), 0
    while unfinished:
        plane = list(zip(unfinished, data.take(len(unfinished)), strict=True))
        for row, byte in plane:
            codes[row] |= (byte & 127) << shift
        unfinished, shift = [row for row, byte in plane if byte > 127], shift + 7
    return codes


def read_column(encoding: int, raw: bytes, rows: int) -> list[Any]:
    if encoding == TEXT:
        return raw.split(b"\0")[:-1]
    data = Bytes(raw)
    values: list[int] = []
    if encoding == RUNS:
        while data.more():
            values += [data.varint()] * data.varint()
        return values
    before = highest = 0
    for code in read_planes(data, rows):
        if encoding == DELTA:
            before = (before + ((code >> 1) ^ -(code & 1))) & MASK
        elif encoding == FRESH:
            before = highest + 1 + code if code < 16 else code - 16
        else:
            before = code
        highest = max(highest, before)
        values.append(before)
    assert not data.more()
    return values


def read_tables(payload: bytes) -> Iterator[tuple[str, list[Row]]]:
    data = Bytes(payload)
    while data.more():
        kind, count = data.varint(), data.varint()
        columns = TABLES[NAMES[kind]][1] if kind in NAMES else []
        rows: list[Row] = [{n: b"" if text else 0 for n, text in columns} for _ in range(count)]
        while number := data.varint():
            encoding = data.varint()
            raw = data.take(data.varint())
            if number <= len(columns):
                for row, value in zip(rows, read_column(encoding, raw, count), strict=True):
                    row[columns[number - 1][0]] = value
        if kind in NAMES:
            yield NAMES[kind], rows


class File:
    """`tables` has every row, so row number N is at index N - 1."""

    def __init__(self, data: bytes) -> None:
        self.tables: dict[str, list[Row]] = defaultdict(list)
        whole = len(HEAD)
        for kind, body, end in chunks(data):
            whole = end
            if kind in (METADATA, SAMPLES):
                for name, rows in read_tables(zstandard.decompress(body)):
                    self.tables[name] += rows
        self.complete = bool(self.tables["end"]) and whole == len(data)
        self.symbols = defaultdict(list)
        for symbol in self.tables["symbols"]:
            self.symbols[symbol["module"]].append(symbol)
        self.shifts = {
            (row["process"], row["module"]): row["start"] - row["offset"]
            for row in self.tables["mappings"]
        }

    def row(self, table: str, number: int) -> Row:
        if not number:
            return {name: b"" if text else 0 for name, text in TABLES[table][1]}
        return self.tables[table][number - 1]

    def resolve(self, process: int, number: int) -> tuple[int, bytes | None]:
        """A location's address and symbol."""
        location = self.row("locations", number)
        module, offset = location["module"], location["offset"]
        shift = self.shifts.get((process, module), self.row("modules", module)["base"])
        below = [symbol for symbol in self.symbols[module] if symbol["start"] <= offset]
        last = max(reversed(below), key=lambda symbol: int(symbol["start"]), default=None)
        name = None
        if last and offset - last["start"] < last["size"]:
            file = self.row("modules", module)["path"].rpartition(b"/")[2]
            name = last["name"] or b"%s+0x%x" % (file, last["start"])
        return (offset + shift) & MASK, name

    def is_script(self, location: int) -> bool:
        """Whether it is in a script's function, and not in a runtime's stub."""
        module = self.row("modules", self.row("locations", location)["module"])
        return bool(module["kind"] == MODULE_SCRIPT and not module["flags"] & MODULE_RUNTIME)

    def code_at(self, location: int) -> tuple[int, bytes, int] | None:
        """The address and the bytes of its generated function, and its offset in them."""
        rows = [row for row in self.tables["placements"] if row["location"] == location]
        if not rows or not rows[-1]["code"]:
            return None
        first, *later = self.tables["code"][rows[-1]["code"] - 1 :]
        parts = [first, *takewhile(lambda row: row["flags"] & CODE_CONTINUES, later)]
        code = bytes.fromhex("".join(part["bytes"].decode() for part in parts))
        return first["address"], code, rows[-1]["offset"]

    def stack(self, sample: Row) -> list[tuple[int, bytes | None]]:
        process = self.row("threads", sample["thread"])["process"]
        frames = [self.resolve(process, sample["location"])]
        number = sample["frame"]
        while number:
            frame = self.row("frames", number)
            address, name = self.resolve(process, frame["location"])
            frames.append(((address + 1 - (frame["flags"] & FRAME_EXACT)) & MASK, name))
            number = frame["caller"]
        return frames


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def column(number: int, encoding: int, data: bytes) -> bytes:
    return varint(number) + varint(encoding) + varint(len(data)) + data


def table(name: str, *rows: Row, extra: bytes = b"") -> bytes:
    """Numbers go in runs of one, which sep never writes. `extra` is more columns."""
    kind, columns = TABLES[name]
    out = varint(kind) + varint(len(rows))
    for number, (key, text) in enumerate(columns, 1):
        if text:
            out += column(number, TEXT, b"".join(row.get(key, b"") + b"\0" for row in rows))
        else:
            out += column(number, RUNS, b"".join(varint(row.get(key, 0)) + b"\1" for row in rows))
    return out + extra + b"\0"


def raw_chunk(kind: int, body: bytes) -> bytes:
    data = struct.pack("<II", kind, len(body)) + body
    return data + struct.pack("<Q", xxhash.xxh64_intdigest(data))


def chunk(kind: int, *tables: bytes) -> bytes:
    return raw_chunk(kind, zstandard.compress(b"".join(tables)))
