#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""annotate and lines on a real run, against objdump, addr2line and a second reader of the file."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

from lib import ktap, local
from report.terminal import on_terminal
from tb7 import spec
from tb7.crafted import Shape, output, report, run_report

SOURCE = ktap.ROOT / "selftests/workloads/inlined.c"
SYNONYMS = {"jz": "je", "jnz": "jne", "movabs": "mov"}


def tool(*argv: str | Path) -> str:
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


def of_kind(result: Any, kind: str) -> list[Any]:
    return [row for row in result["rows"] if row["kind"] == kind]


class RealRun(local.Case):
    def setUp(self) -> None:
        """Without PIE, so that addresses are not offsets in the file."""
        super().setUp()
        self.program = self.folder / "program"
        self.source = Path(shutil.copy(SOURCE, self.folder))
        tool("cc", "-O1", "-g", "-no-pie", "-o", self.program, self.source)
        self.sep(*local.START, "-freq", "4000", "-out", "r", "--", str(self.program), "40000000")
        file = spec.File((self.folder / "r.tb7").read_bytes())
        leaves = [file.stack(sample)[0] for sample in file.tables["samples"]]
        self.counts = Counter(address for address, name in leaves if name == b"outer")
        self.assertGreater(self.counts.total(), 20)

    def report(self, *words: str) -> Any:
        return json.loads(self.sep("-report", *words, "-format", "json").stdout)

    def lines_at(self, address: int) -> list[int]:
        """Innermost first"""
        text = tool("addr2line", "-i", "-e", self.program, hex(address))
        return [int(number) for number in re.findall(r":(\d+)", text)]

    def test_it_agrees_with_binutils(self) -> None:
        listing = tool(
            "objdump", "--disassemble=outer", "--no-show-raw-insn", "-Mintel", self.program
        )
        theirs = [
            (int(address, 16), SYNONYMS.get(name, name))
            for address, name in re.findall(r"(?m)^ +(\w+):\t(\w+)", listing)
        ]
        result = self.report("annotate", "outer")
        rows = {int(row["address"], 16): row for row in of_kind(result, "instruction")}
        names = [row["text"].split()[0] for row in rows.values()]
        self.assertEqual([*zip(rows, (SYNONYMS.get(n, n) for n in names), strict=True)], theirs)
        self.assertEqual(
            {a: row["samples"] for a, row in rows.items() if row["samples"]}, self.counts
        )
        self.assertEqual(
            [row["line"] for row in rows.values()], [self.lines_at(a)[-1] for a in rows]
        )
        self.assertIn("<keep>", " ".join(row["text"] for row in rows.values()))

        text = SOURCE.read_text(encoding="utf-8").split("\n")
        for row in of_kind(result, "source"):
            self.assertEqual(row["text"], text[row["line"] - 1])
        for words, depth in (((), -1), (("-inline",), 0)):
            wanted: Counter[int] = Counter()
            for address, count in self.counts.items():
                wanted[self.lines_at(address)[depth]] += count
            lines = self.report("lines", *words)["rows"]
            ours = {r["line"]: r["samples"] for r in lines if r["function"] in ("outer", "mix")}
            self.assertEqual(ours, wanted)
        inner = of_kind(self.report("annotate", "mix", "-inline"), "source")
        hot = {row["line"]: row["samples"] for row in inner if row["samples"]}
        self.assertEqual(hot, {n: count for n, count in wanted.items() if n < text.index("}") + 1})

    def test_the_programs_name_can_be_the_results_too(self) -> None:
        (self.folder / "r.tb7").rename(self.folder / "program.tb7")
        self.assertEqual(self.report("hotspots", "program")["rows"][0]["function"], "outer")

    def test_it_shows_what_it_can_and_says_what_is_missing(self) -> None:
        whole = self.report("annotate", "outer")
        moved = self.folder / "moved"
        moved.mkdir()
        self.program.rename(moved / "program")
        self.source.rename(moved / "inlined.c")
        shutil.copy(local.SPLIT, self.program)

        done = self.sep("-report", "annotate", "outer", "-format", "json")
        self.assertRegex(done.stderr, r"(?s)-search-dir.*inlined.c is not there.*-source-dir")
        for kind in ("source", "instruction"):
            rows = of_kind(json.loads(done.stdout), kind)
            self.assertEqual({row["text"] for row in rows}, {""})
            self.assertEqual(sum(row["samples"] for row in rows), self.counts.total())

        words = ("annotate", "outer", "-source-dir", "moved", "-search-dir", "moved")
        self.assertEqual(self.report(*words), whole)
        os.utime(moved / "inlined.c", (2**32, 2**32))
        self.assertIn("newer than the binary", self.sep("-report", *words).stderr)


class HotParts(unittest.TestCase):
    """Generated code of 500 one-byte instructions, so that an address is a row's number."""

    SAMPLES: ClassVar = {20: 2, 100: 15, 102: 10} | dict.fromkeys(range(400, 430, 3), 7) | {499: 3}

    def setUp(self) -> None:
        shape = Shape()
        for line in range(50):
            row = {"address": 10 * line, "flags": min(line, 1), "file": b"a.js", "line": line + 1}
            shape.add("code", **row, bytes=b"90" * 10)
        for offset, count in self.SAMPLES.items():
            where = f"f+{offset % 256}"
            shape.sample(where, count)
            shape.line(where, ("", "a.js", offset // 10 + 1))
            shape.add("placements", location=shape.location(where), code=1, offset=offset)
        self.data = shape.data()

    def sections(self, text: str) -> dict[str, list[str]]:
        parts = (part.splitlines() for part in text.split("\n\n")[1:])
        return {heading: rows[1:] for heading, *rows in parts}

    def addresses(self, rows: list[str]) -> list[int]:
        return [int(row.split()[-2], 16) for row in rows]

    def test_they_come_first_and_then_everything(self) -> None:
        sections = self.sections(output(self.data, "annotate", "text", "f"))
        first, second = (
            f"Hot part {n}, with {share}.00% of the function:" for n, share in ((1, 70), (2, 25))
        )
        self.assertEqual(
            list(sections), ["Hottest lines:", first, second, "Source:", "Instructions:"]
        )
        self.assertEqual(
            [row.split()[1:] for row in sections["Hottest lines:"]],
            [[n, f"a.js:{line}"] for n, line in (("28", 41), ("25", 11), ("21", 42), ("21", 43))]
            + [["3", "a.js:50"]],
        )
        self.assertEqual(self.addresses(sections[first]), [*range(397, 430)])
        self.assertEqual(self.addresses(sections[second]), [*range(97, 105)])
        self.assertEqual(self.addresses(sections["Instructions:"]), [*range(500)])

    def test_a_terminal_keeps_them_in_sight(self) -> None:
        text = on_terminal(self.data, "annotate", "f", NO_COLOR="1")
        self.assertRegex(text, r"(?s)Hot part 1.*\n-limit 0 shows all 506 rows.\n$")
        self.assertLess(text.count("\n"), 30)
        whole = on_terminal(self.data, "annotate", "f", "-limit", "0", NO_COLOR="1")
        self.assertEqual(whole, output(self.data, "annotate", "text", "f"))

    def test_json_keeps_its_order_unless_it_is_limited(self) -> None:
        result = report(self.data, "annotate", "f")
        rows = of_kind(result, "instruction")
        self.assertEqual([int(row["address"], 16) for row in rows], [*range(500)])
        self.assertEqual(result["hot_parts"][1], {"first": "0x61", "last": "0x68", "samples": 25})
        rows = report(self.data, "annotate", "f", "-limit", "2")["rows"]
        self.assertEqual(
            [(row["line"], row["address"], row["samples"]) for row in rows],
            [(41, "", 28), (11, "", 25), (11, "0x64", 15), (11, "0x66", 10)],
        )

    def test_kept_code_that_is_unsound(self) -> None:
        for text, shown in ((b"c3", "ret"), (b"c", ""), (b"C3", ""), (b"c3z", ""), (b"", "")):
            shape = Shape()
            shape.add("code", bytes=text)
            for offset in (0, 2**64 - 1):
                where = f"f+{offset % 9}"
                shape.sample(where)
                shape.add("placements", location=shape.location(where), code=1, offset=offset)
            rows = report(shape.data(), "annotate", "f")["rows"]
            self.assertEqual([(row["text"], row["samples"]) for row in rows], [(shown, 1), ("", 1)])


class Sources(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def shown(self, path: str | Path, *words: str, lines: tuple[int, ...] = (1,)) -> dict[int, str]:
        shape = Shape()
        for offset, line in enumerate(lines):
            shape.sample(f"f+{offset}")
            shape.line(f"f+{offset}", ("", str(path), line))
        rows = of_kind(report(shape.data(), "annotate", "f", *words), "source")
        self.assertEqual(sum(row["samples"] for row in rows), len(lines))
        return {row["line"]: row["text"] for row in rows}

    def test_the_lines_around_the_sampled_ones(self) -> None:
        path = self.folder / "a.c"
        path.write_text("\r\n".join(f"line {n}" for n in range(1, 61)), encoding="utf-8")
        shown = self.shown(path, lines=(2, 12, 12, 40, 59, 2**32 - 1))
        numbers = [*range(1, 16), *range(37, 44), *range(56, 61)]
        self.assertEqual(shown, {n: f"line {n}" for n in numbers} | {2**32 - 1: ""})

    def test_only_source_code_is_read(self) -> None:
        (self.folder / "key").write_text("private", encoding="utf-8")
        (self.folder / "link.c").symlink_to("key")
        (self.folder / "binary.c").write_bytes(b"private\0")
        (self.folder / "folder.c").mkdir()
        os.mkfifo(self.folder / "fifo.c")
        with open(self.folder / "huge.c", "wb") as huge:
            huge.truncate(1 << 32)
        for path in self.folder.iterdir():
            self.assertEqual(self.shown(path), {1: ""}, path)

    def test_a_path_cannot_climb_out_of_a_source_dir(self) -> None:
        (self.folder / "tree/src").mkdir(parents=True)
        (self.folder / "a.c").write_text("outside", encoding="utf-8")
        words = ("-source-dir", str(self.folder / "tree"))
        self.assertEqual(self.shown("/gone/../a.c", *words), {1: ""})
        (self.folder / "tree/a.c").write_text("short", encoding="utf-8")
        (self.folder / "tree/src/a.c").write_text("long", encoding="utf-8")
        self.assertEqual(self.shown("/gone/../build/src/a.c", *words), {1: "long"})

    def test_source_stays_text(self) -> None:
        (self.folder / "a.c").write_bytes(b"=1\t\x1b[2J\xff\n")
        shape = Shape()
        shape.sample("f")
        shape.line("f", ("", str(self.folder / "a.c"), 1))
        for form, text in (("text", b" =1      \\x1b[2J\\xff"), ("csv", b"\"'=1      \\x1b")):
            self.assertIn(text, run_report(shape.data(), "annotate", form, "f").stdout)


ktap.main()
