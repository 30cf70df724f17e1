# SPDX-License-Identifier: GPL-2.0
"""Files made without sep, and sep's reports of them."""

import json
import resource
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lib import ktap
from tb7 import spec

# Those that need nothing but a file
KINDS = (
    *("summary", "hotspots", "top-down", "lines", "hw-events", "modules", "processes"),
    *("threads", "timeline", "samples", "callstacks", "loops"),
)
FORMATS = ("text", "csv", "json")
MAX_ROWS = 65536
MEMORY_LIMIT = 256 << 20

RUN = spec.table("run", {"tick": 1000, "engine": b"timer", "stacks": b"none"})
EVENTS = spec.table("events", {"name": b"cpu-clock", "kind": 1, "period": 1000})
BEGINNING = spec.HEAD + spec.chunk(spec.METADATA, RUN, EVENTS)
END = spec.chunk(spec.METADATA, spec.table("end", {"cause": b"duration"}))

SANITIZED = b"__asan_init" in ktap.SEP.read_bytes()


def metadata(name: str, *rows: spec.Row) -> bytes:
    return spec.chunk(spec.METADATA, spec.table(name, *rows))


def samples(*rows: spec.Row) -> bytes:
    return spec.chunk(spec.SAMPLES, spec.table("samples", *rows))


def limit_memory() -> None:
    if not SANITIZED:  # which reserves terabytes of address space
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def run_report(
    data: bytes | Sequence[bytes], kind: str, form: str = "json", *words: str | bytes, **more: Any
) -> subprocess.CompletedProcess[bytes]:
    """`words` come before the file or files."""
    more = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | more
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, part in enumerate([data] if isinstance(data, bytes) else data):
            paths.append(Path(folder, f"{number}.tb7"))
            paths[-1].write_bytes(part)
        done: subprocess.CompletedProcess[bytes] = subprocess.run(
            [ktap.SEP, "-report", kind, *words, *paths, "-format", form],
            check=False,
            timeout=120,
            preexec_fn=limit_memory,
            **more,
        )
        return done


def output(data: bytes | Sequence[bytes], kind: str, form: str, *words: str | bytes) -> str:
    result = run_report(data, kind, form, *words)
    assert result.returncode == 0, (result.returncode, result.stderr)
    return result.stdout.decode()


def report(data: bytes | Sequence[bytes], kind: str, *words: str | bytes) -> Any:
    return json.loads(output(data, kind, "json", *words))


def batches(rows: list[spec.Row]) -> list[list[spec.Row]]:
    return [rows[first : first + MAX_ROWS] for first in range(0, len(rows), MAX_ROWS)]


class Shape:
    """A file of known shape. It starts at time 0 and lasts for 10 s."""

    def __init__(self, *events: spec.Row, **run: Any) -> None:
        self.tables: dict[str, list[spec.Row]] = defaultdict(list)
        self.numbers: dict[tuple[Any, ...], int] = {}
        self.samples: list[spec.Row] = []
        self.add("run", **{"tick": 1000, "engine": b"timer", "stacks": b"fp"} | run)
        for event in events or ({"name": b"cpu-clock", "kind": 1, "period": 10**6},):
            self.add("events", **event)
        self.add("end", time=10 * 10**9, cause=b"duration")

    def add(self, table: str, **row: Any) -> int:
        """The number of the row, which is added if it is new."""
        key = (table, *sorted(row.items()))
        if key not in self.numbers:
            self.tables[table].append(row)
            self.numbers[key] = len(self.tables[table])
        return self.numbers[key]

    def location(self, where: str) -> int:
        """FUNCTION[@MODULE][+OFFSET]"""
        where, _, offset = where.partition("+")
        name, _, path = where.partition("@")
        module = self.add("modules", kind=1, path=f"/nowhere/{path or 'app'}".encode())
        start = 0x100 * self.add("texts", text=name.encode())
        self.add("symbols", module=module, start=start, size=0x100, name=name.encode())
        return self.add("locations", module=module, offset=start + int(offset or 0))

    def thread(self, pid: int, name: str, tid: int = 0, cgroup: str = "") -> int:
        process = self.add("processes", pid=pid)
        return self.add(
            "threads", process=process, tid=tid or pid, name=name.encode(), cgroup=cgroup.encode()
        )

    def line(self, where: str, *lines: tuple[str, str, int]) -> None:
        """Each is a function ("" in the first), a file and a number."""
        for depth, (function, file, number) in enumerate(lines):
            self.add(
                "lines",
                location=self.location(where),
                depth=depth,
                file=self.add("texts", text=file.encode()),
                line=number,
                function=self.add("texts", text=function.encode()),
            )

    def sample(self, stack: str, count: int = 1, at: float = 1, **row: Any) -> None:
        """`stack` is locations, the outermost first, with spaces between them."""
        *callers, location = (self.location(where) for where in stack.split())
        frame = 0
        for caller in callers:
            frame = self.add("frames", caller=frame, location=caller)
        row |= {"location": location, "frame": frame, "time": round(at * 1e6)}
        self.samples += [row | {"thread": row.get("thread") or self.thread(7, "app")}] * count

    def data(self) -> bytes:
        names = sorted(self.tables, key=lambda name: spec.TABLES[name][0])
        chunks = [metadata(name, *rows) for name in names for rows in batches(self.tables[name])]
        return spec.HEAD + b"".join(chunks + [samples(*rows) for rows in batches(self.samples)])
