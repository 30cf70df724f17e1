# SPDX-License-Identifier: GPL-2.0
"""Binaries as binutils reads them, and results with samples in code that need never run."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tb7 import crafted

PREFIXES = "addr32|data16|cs|ds|notrack|bnd|repz|rex.W"
END_UNNAMED = 2  # the report looks up the symbols


@dataclass(frozen=True)
class Instruction:
    address: int
    mnemonic: str
    operands: str


def run(*argv: str | Path, **more: Any) -> str:
    """All that a tool prints. It must succeed."""
    done = subprocess.run(
        argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False, **more
    )
    output: str = done.stdout.decode(errors="replace")
    assert done.returncode == 0, (argv, output)
    return output


def disassemble(binary: Path, *options: str) -> list[Instruction]:
    listing = run("objdump", "-d", "--no-show-raw-insn", *options, binary)
    return [
        Instruction(int(address, 16), mnemonic, operands)
        for address, mnemonic, operands in re.findall(
            rf"^ *(\w+):\t(?:(?:{PREFIXES}) +)*(\S+) *([^#<\n]*)", listing, re.MULTILINE
        )
    ]


def result_at(binary: Path, addresses: Iterable[int]) -> bytes:
    """One sample at each of the virtual addresses."""
    headers = run("readelf", "-lnW", binary)
    code = re.search(r"LOAD +(\w+) (\w+) .* R E ", headers)
    build_id = re.search(r"Build ID: (\w+)", headers)
    assert code, headers
    base, status = int(code[2], 16) - int(code[1], 16), binary.stat()

    shape = crafted.Shape(stacks=b"none")
    shape.tables["end"][0]["flags"] = END_UNNAMED
    thread = shape.thread(7, "app")
    module = shape.add(
        "modules",
        kind=1,
        base=base,
        path=bytes(binary),
        build_id=build_id[1].encode() if build_id else b"",
        inode=status.st_ino,
        size=status.st_size,
        mtime=status.st_mtime_ns,
    )
    for address in addresses:
        location = shape.add("locations", module=module, offset=address - base)
        shape.samples.append({"location": location, "thread": thread, "time": 10**6})
    return shape.data()


def result_all_over(binary: Path) -> bytes:
    return result_at(binary, (each.address for each in disassemble(binary, "-j", ".text")))
