# SPDX-License-Identifier: GPL-2.0
"""scripts/bench survey: -report loops on whole libraries, and on code that is meant to be slow."""

import json
import tempfile
from pathlib import Path

from lib import figures
from lib.ktap import SEP
from loops import binaries

LIBRARIES = ("libc.so.6", "libstdc++.so.6")
SPACING = 64  # instructions between two samples
COUNT = 100_000
# Each is one function of up to 1 MiB.
HOSTILE = {
    "loops in a row": "1: add %eax, (%rdi); add $4, %rdi; jne 1b\n" * COUNT,
    "nested loops": "".join(f".L{n}: inc %eax\n" for n in range(COUNT))
    + "".join(f"jne .L{n}\n" for n in reversed(range(COUNT))),
    "tangled jumps": "".join(f".L{n}: inc %eax; jne .L{n * 7919 % COUNT}\n" for n in range(COUNT)),
    "jumps without tables": "lea 8(%rip), %rdx; jmp *(%rdx, %rax, 8)\n" * COUNT,
    "one long loop": "1:\n" + "add %eax, 4(%rdi); addps %xmm1, %xmm0\n" * COUNT + "jmp 1b\n",
}


def measure(name: str, folder: Path, binary: Path) -> None:
    addresses = [each.address for each in binaries.disassemble(binary, "-j", ".text")]
    (folder / "r.tb7").write_bytes(binaries.result_at(binary, addresses[::SPACING]))
    usage = figures.measure(SEP, "-report", "loops", folder / "r.tb7", "-format", "json")
    rows = json.loads(usage.output)["rows"]
    print(
        f"{name}: {len(addresses):,} instructions, {len(rows):,} rows, "
        f"{usage.cpu:.1f} s of CPU, {usage.mib:.0f} MiB"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for shape, text in HOSTILE.items():
            source, binary = folder / "f.s", folder / "f.so"
            source.write_text(f".globl f; .type f, @function; f:\n{text}ret; .size f, . - f\n")
            binaries.run("gcc", "-shared", "-nostdlib", "-g", "-o", binary, source)
            measure(shape, folder, binary)
        for library in LIBRARIES:
            path = binaries.run("gcc", f"-print-file-name={library}").strip()
            measure(library, folder, Path(path).resolve())


if __name__ == "__main__":
    main()
