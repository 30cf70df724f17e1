#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-report loops against what gcc, gfortran and clang say that they did.

Nothing is run, so the CPU does not matter: each result has a sample at every instruction.
"""

import re
import tempfile
import unittest
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from lib import ktap
from loops import binaries
from tb7 import crafted

KERNELS = Path(__file__).resolve().parent / "kernels"
SOURCES = {"gcc": "kernels.c", "clang": "kernels.c", "gfortran": "kernels.f90"}
LEVELS = ("-O2", "-O3", "-O3 -ffast-math")
TARGETS = (
    *("-march=x86-64", "-march=x86-64-v2", "-march=x86-64-v3"),
    "-march=x86-64-v4 -mprefer-vector-width=512",
)
ANY_WIDTH = -1


@dataclass
class Kernel:
    symbol: str
    element_bits: int
    loops: list[int]  # their first lines, the innermost last
    lines: range  # of the nest


def read_kernels(source):
    text = source.read_text()
    if source.suffix == ".c":
        whole = r"^\w[\w ]* (\w+)\([^)]*\) /\* (\d+) \*/$.*?^}"
        loop, suffix = r"\t+(for|while) ", ""
    else:
        whole = r"^subroutine (\w+)().*?^end"
        loop, suffix = r" +do |.*! loop$", "_"
    for match in re.finditer(whole, text, re.MULTILINE | re.DOTALL):
        lines = list(enumerate(match[0].split("\n"), text.count("\n", 0, match.start()) + 1))
        loops = [number for number, line in lines if re.match(loop, line)]
        end = next(n for n, line in lines if n > loops[0] and re.match(r"}|\treturn|end", line))
        yield Kernel(match[1] + suffix, int(match[2] or 0), loops, range(loops[0], end))


def widths_said(messages, kernel, pattern):
    found = re.findall(rf"kernels\.\w+:(\d+):\d+: \w+: +{pattern}", messages)
    return [int(width or 0) for line, width in found if int(line) in kernel.lines]


def compiler_bits(messages, kernel):
    """The widest that the loop was vectorized at, or else a run of statements in it."""
    widths = (
        [8 * size for size in widths_said(messages, kernel, r"loop vectorized using (\d+)")]
        or [
            kernel.element_bits * count
            for count in widths_said(messages, kernel, r"vectorized loop \(\D+(\d+)")
        ]
        or [8 * size for size in widths_said(messages, kernel, r"basic block part \D+(\d+)")]
    )
    if not widths:
        return ANY_WIDTH if widths_said(messages, kernel, r".*SLP vectorized()") else 0
    return max(widths)


class Agreement(unittest.TestCase):
    def compare(self, compiler, options):
        """Counts the kernels, and those for which each thing is right. Prints the others."""
        source = KERNELS / SOURCES[compiler]
        ask = "-Rpass=loop-vectorize|slp-vectorizer" if compiler == "clang" else "-fopt-info-vec"
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernels.so")
            messages = binaries.run(
                *(compiler, *options.split(), "-g", "-shared", "-fPIC", "-nostdlib", ask),
                *("-o", library, source),
            )
            result = binaries.result_all_over(library)
            rows = crafted.report(result, "loops", "-limit", "0")["rows"]

        tally = Counter()
        for kernel in read_kernels(source):
            own = [row for row in rows if row["function"] == kernel.symbol]
            said = compiler_bits(messages, kernel)
            found = max((row["vector_bits"] for row in own), default=None)
            lines = sorted(row["line"] or 0 for row in own)
            right = {
                "kind": found is not None and bool(found) == bool(said),
                "width": found == said or (said == ANY_WIDTH and bool(found)),
                "rows": lines == kernel.loops and all(r["file"] == str(source) for r in own),
            }
            tally.update(kernels=1, vectorized=int(bool(said)))
            tally.update(name for name, is_right in right.items() if is_right)
            if not all(right.values()):
                print(
                    f"# {compiler} {options}: {kernel.symbol}: the compiler has {said} bits at"
                    f" {kernel.loops}, and sep {found} at {lines}"
                )
        return tally

    def check(self, builds):
        tallies = {compiler: Counter() for compiler in SOURCES}
        for compiler, options in builds:
            tallies[compiler] += self.compare(compiler, options)
        for compiler, tally in tallies.items():
            print(f"# {compiler}: {dict(tally)}")
        for compiler, tally in tallies.items():
            with self.subTest(compiler):
                self.assertGreaterEqual(tally["width"], 0.95 * tally["kernels"])
                self.assertGreaterEqual(tally["rows"], 0.95 * tally["kernels"])
                # Neither answer may do for all.
                self.assertTrue(0.2 < tally["vectorized"] / tally["kernels"] < 0.8, tally)

    def test_every_kernel_is_judged(self):
        for name, start in (("kernels.c", r"^{(?!\n\treturn x)"), ("kernels.f90", "^subroutine")):
            count = len(re.findall(start, (KERNELS / name).read_text(), re.MULTILINE))
            self.assertEqual(len(list(read_kernels(KERNELS / name))), count)
            self.assertGreater(count, 25)

    def test_each_compiler(self):
        self.check(
            [
                ("gcc", f"-O3 {TARGETS[2]}"),
                ("clang", f"-O2 {TARGETS[1]}"),
                ("gfortran", f"-O2 {TARGETS[0]}"),
                ("gfortran", f"-O3 {TARGETS[3]}"),
            ]
        )

    @ktap.thorough
    def test_whole_matrix(self):
        self.check(
            (compiler, f"{level} {target}")
            for compiler in SOURCES
            for level in LEVELS
            for target in TARGETS
        )


if __name__ == "__main__":
    ktap.main()
