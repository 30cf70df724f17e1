# SPDX-License-Identifier: GPL-2.0
"""Has sep symbolize any byte of any binary, by finalizing a file that is made here."""

import bisect
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from lib import ktap
from tb7 import spec
from tb7.crafted import BEGINNING, metadata

MISSING, UNREADABLE, STRIPPED, SYMBOLS, LINES = range(5)

PROGRAM = r"""
static inline __attribute__((always_inline)) int twice(int x) { return x * x + 9; }
static __attribute__((noinline)) int hidden(int x) { return twice(x) * 77 + 3; }
int shown(int x) { return hidden(x) ^ 5; }
int __shown_alias(int x) __attribute__((alias("shown")));
int main(int argc, char **argv) { return shown(argc); }
"""


class Line(NamedTuple):
    function: str  # "" in the outermost
    file: str
    number: int


class Answer(NamedTuple):
    name: str | None  # "" if only the unwind table knows the function
    start: int | None
    lines: list[Line]


def tool(*command: str | Path, source: str | None = None, **more: Any) -> str:
    done = subprocess.run(
        command, input=source, capture_output=True, text=True, check=False, **more
    )
    assert done.returncode == 0, (command, done.stderr)
    return str(done.stdout)


def build(
    path: Path, source: str, *options: str | Path, suffix: str = ".c", cc: str = "gcc"
) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = Path(f"{path}{suffix}")
    text.write_text(source)
    tool(cc, "-O1", text.name, "-o", path, *options, cwd=path.parent)
    return path


def functions(path: Path, *options: str) -> dict[str, range]:
    listed = re.findall(r"^(\w+) (?:(\w+) )?[TtWi] (.*)$", tool("nm", "-S", *options, path), re.M)
    return {
        name: range(int(start, 16), int(start, 16) + int(size or "0", 16))
        for start, size, name in listed
    }


def segments(path: Path) -> list[tuple[int, int, int]]:
    """The offset, address and size of each that holds code."""
    found = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", tool("readelf", "-lW", path))
    return [(int(at, 16), int(start, 16), int(size, 16)) for at, start, size in found]


def offsets_of(path: Path, addresses: list[int]) -> list[int]:
    loads = segments(path)
    return [
        next(address - start + at for at, start, size in loads if 0 <= address - start < size)
        for address in addresses
    ]


def build_id(path: Path) -> str:
    found = re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))
    return found[1] if found else ""


def module_of(path: Path) -> spec.Row:
    status = path.stat()
    return {
        "kind": 1,
        "path": bytes(path),
        "build_id": build_id(path).encode(),
        "inode": status.st_ino,
        "size": status.st_size,
        "mtime": status.st_mtime_ns,
    }


def query(modules: list[spec.Row], offsets: list[int]) -> bytes:
    locations = [{"module": n + 1, "offset": at} for n in range(len(modules)) for at in offsets]
    return BEGINNING + metadata("modules", *modules) + metadata("locations", *locations)


def query_about(path: Path, addresses: list[int]) -> bytes:
    """With the mapping that the loader would make."""
    at, _, size = segments(path)[0]
    mapping = {"module": 1, "offset": at & ~4095, "length": (at % 4096 + size + 4095) & ~4095}
    return query([module_of(path)], offsets_of(path, addresses)) + metadata("mappings", mapping)


class Symbolized:
    """A file's names, as docs/tb7.md says to read them."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        tables = spec.File(data).tables
        texts = ["", *(row["text"].decode(errors="replace") for row in tables["texts"])]
        symbols = {(row["module"], row["start"]): row for row in tables["symbols"]}
        keys = sorted(symbols)
        lines: dict[int, list[Line]] = {}
        for row in tables["lines"]:
            line = Line(texts[row["function"]], texts[row["file"]], row["line"])
            lines[row["location"]] = [*lines.get(row["location"], [])[: row["depth"]], line]
        self.results = {row["module"]: row["result"] for row in tables["symbolizations"]}
        self.answers: list[Answer] = []
        for number, location in enumerate(tables["locations"], 1):
            rank = bisect.bisect(keys, (location["module"], location["offset"]))
            row = symbols[keys[rank - 1]] if rank else {"module": None}
            name = start = None
            if (
                row["module"] == location["module"]
                and location["offset"] - row["start"] < row["size"]
            ):
                name, start = row["name"].decode(errors="replace"), row["start"]
            self.answers.append(Answer(name, start, lines.get(number, [])))
        self.names = [answer.name for answer in self.answers]


def finalize(data: bytes, *words: str | Path, **more: Any) -> Symbolized:
    with tempfile.NamedTemporaryFile(suffix=".tb7") as file:
        file.write(data)
        file.flush()
        tool(ktap.SEP, "-finalize", file.name, *words, timeout=120, **more)
        return Symbolized(Path(file.name).read_bytes())


def symbolize(path: Path, addresses: list[int]) -> Symbolized:
    return finalize(query_about(path, addresses))


def addr2line(program: str, path: Path, addresses: list[int]) -> list[list[Line]]:
    """Each address's lines, outermost first."""
    text = tool(program, "-afi", "-e", path, source="".join(f"{at:#x}\n" for at in addresses))
    answers = []
    for block in re.split(r"^0x\w+\n", text, flags=re.M)[1:]:
        found = re.findall(r"^(.*)\n(.*):(\d+|\?).*$", block, re.M)
        answers.append([Line(f, file, int(n.replace("?", "0"))) for f, file, n in reversed(found)])
    return answers
