#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-report loops on NumPy and OpenBLAS as they ship, against objdump.

The loops that are compared are those which a listing shows beyond doubt: a run of instructions
with no jump into it, whose only branch is the last and leads to the first.
"""

import os
import re
from collections import Counter
from pathlib import Path

from lib import ktap, local
from loops import binaries
from runtimes import fetch
from tb7 import crafted

DEBIAN = Path("/usr")
WORK = """
import time, numpy
def repeat(step):
    until = time.process_time() + 0.25
    while time.process_time() < until:
        step()
a = numpy.ones((400, 400))
b = a.copy()
repeat(lambda: a @ b)
repeat(lambda: numpy.divide(a, a, out=b))
"""
PACKED = r"v?(add|sub|mul|div|sqrt|min|max|fn?m(add|sub)+\d*)p[sd]$"
BITS = {"x": 128, "y": 256, "z": 512}
MOST_LOOPS = 3000  # of a library, evenly spread


def plain_loops(listing):
    """By address, each without its no-ops."""
    jumps = {
        index: int(each.operands, 16)
        for index, each in enumerate(listing)
        if each.mnemonic[0] == "j" and re.fullmatch(r"[0-9a-f]+ *", each.operands)
    }
    targets = set(jumps.values())
    backward = Counter(to for index, to in jumps.items() if to <= listing[index].address)
    loops, first = {}, 0
    for index, each in enumerate(listing):
        if each.address in targets:
            first = index
        if re.match(r"j|ret|call|ud2|hlt|\(bad", each.mnemonic):
            start = listing[first].address
            if jumps.get(index) == start and backward[start] == 1 and each.mnemonic != "jmp":
                run = listing[first : index + 1]
                loops[start] = [i for i in run if not is_nop(i)]
            first = min(index + 1, len(listing) - 1)
    return loops


def is_nop(instruction):
    return re.match(r"nop|xchg %ax,%ax", f"{instruction.mnemonic} {instruction.operands}")


def widest(instructions):
    letters = (letter for i in instructions for letter in re.findall(r"%(.)mm", i.operands))
    return max((BITS[letter] for letter in letters), default=0)


def expected(loop):
    """What objdump's text leaves no doubt about."""

    def matching(pattern):
        return [each for each in loop if re.match(pattern, each.mnemonic)]

    packed = matching(PACKED)
    facts = {
        "instructions": len(loop),
        "divisions": len(matching(r"(v|f|fi|i)?(div|sqrt|prem)")),
        "gathers": len(matching(r"vp?gather")),
        "calls": 0,
    }
    if not widest(loop) and not any("%mm" in each.operands for each in loop):
        facts["vector_bits"] = 0
    elif all(re.search(r"s[sd]$", i.mnemonic) for i in loop if "mm" in i.operands):
        facts["vector_bits"] = 0
    elif packed and widest(packed) == widest(loop) and not matching(r"v?mov(ss|q|d|lps)$|.*s[sd]$"):
        facts["vector_bits"] = widest(loop)
        if len(kinds := {each.mnemonic[-1] for each in packed}) == 1 and not matching("v?p"):
            facts["element"] = {"s": "float32", "d": "float64"}[kinds.pop()]
    if widest(loop) == 512:
        facts["isa"] = "AVX-512"
    return facts


def differences(part, loop):
    return {key: (part[key], fact) for key, fact in expected(loop).items() if part[key] != fact}


def libraries(prefix):
    """NumPy's loops, and the OpenBLAS that it calls."""
    patterns = (
        "lib/python3*/*-packages/numpy/*core/_multiarray_umath.*.so",
        "lib/x86_64-linux-gnu/openblas-pthread/libopenblasp-*.so"
        if prefix == DEBIAN
        else "lib/libopenblasp-*.so",
    )
    return [next(prefix.glob(pattern)).resolve() for pattern in patterns]


def conda_forge():
    return fetch.from_conda("numpy=2", "python=3.12")


class Libraries(local.Case):
    def check_run(self, prefix):
        """Each library picks its code by the CPU, so all that is expected is read from that."""
        numpy, openblas = libraries(prefix)
        self.sep(
            *(*local.START, "-out", "r", "--", str(prefix / "bin/python3"), "-c", WORK),
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        rows = crafted.report((self.folder / "r.tb7").read_bytes(), "loops")["rows"]
        for library, work in ((numpy, "v?divpd"), (openblas, r"v?(mul|fmadd\d*)pd")):
            with self.subTest(library.name):
                row = next(row for row in rows if row["module"] == library.name)
                start = int(row["address"], 16)
                listing = binaries.disassemble(
                    library, f"--start-address={start}", f"--stop-address={start + 8192}"
                )
                code = [each for each in listing if not is_nop(each)][: row["instructions"]]
                working = [each for each in code if re.match(work, each.mnemonic)]
                self.assertTrue(working, row)
                self.assertEqual((row["vector_bits"], row["element"]), (widest(working), "float64"))
                if loop := plain_loops(listing).get(start):
                    self.assertEqual(differences(row, loop), {})

    def check_listing(self, library):
        loops = plain_loops(binaries.disassemble(library, "-j", ".text"))
        chosen = list(loops)[:: len(loops) // MOST_LOOPS + 1]
        rows = crafted.report(binaries.result_at(library, chosen), "loops")["rows"]
        parts = {int(part["address"], 16): part for row in rows for part in row["parts"]}
        wrong = 0
        for start in chosen:
            fault = differences(parts[start], loops[start]) if start in parts else "not found"
            if fault:
                wrong += 1
                print(f"# {library} {start:#x}: (sep, objdump): {fault}")
        widths = Counter(expected(loops[start]).get("vector_bits") for start in chosen)
        print(f"# {library.name}: {len(chosen) - wrong} of {len(chosen)} agree; {dict(widths)}")
        self.assertGreater(min(widths[bits] for bits in (0, 128, 256, 512)), 0)
        self.assertLessEqual(wrong, 0.01 * len(chosen))

    def test_debian_s_at_work(self):
        self.check_run(DEBIAN)

    @ktap.thorough
    def test_conda_forge_s_at_work(self):
        self.check_run(conda_forge())

    @ktap.thorough
    def test_debian_s_all_over(self):
        for library in libraries(DEBIAN):
            with self.subTest(library.name):
                self.assertNotIn(".symtab", binaries.run("readelf", "-S", library))
                self.check_listing(library)

    @ktap.thorough
    def test_conda_forge_s_all_over(self):
        for library in libraries(conda_forge()):
            with self.subTest(library.name):
                self.check_listing(library)


if __name__ == "__main__":
    ktap.main()
