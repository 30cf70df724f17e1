#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Every report in every format, on names that are meant to break them."""

import csv
import io
import subprocess
import unicodedata
import unittest

from lib import ktap
from tb7 import spec
from tb7.crafted import BEGINNING, END, FORMATS, KINDS, facts, output, report, run_report, samples

RANKINGS = {"hotspots": "function", "modules": "module", "processes": "comm", "threads": "comm"}
ODD = [
    b"two words",
    b"semi;colon,comma",
    b"new\nline\r",
    b'<&>"\\',
    b"\x1b[31mred\x07\x7f",
    b"=1+1",
    b" +1",
    b"-2",
    b"@SUM(1)",
    b"\t=3",
    b"%s%n",
    b"bad\xff\xc0\xaf\xed\xa0\x80",
    "\u202eright \u009b \u2028".encode(),
    "関数é".encode(),
    b"std::vector<" * 900,
]


def file_of(names: list[bytes]) -> bytes:
    """Each name is a function, module, process, thread and more; name N has N samples."""
    rows = list(enumerate(names, 1))
    run = {key: names[-1] + b"".join(names[:-1]) for key, text in spec.TABLES["run"][1] if text}
    return b"".join(
        [
            spec.HEAD,
            facts("run", run | {"tick": 1000}),
            facts("arguments", *({"text": name} for name in names)),
            facts("events", {"name": b"cycles"}, *({"name": name} for name in names[:-1])),
            facts("modules", *({"kind": 1, "path": b"/" + name} for name in names)),
            facts("processes", *({"pid": n, "name": name} for n, name in rows)),
            facts("threads", *({"process": n, "tid": n, "name": name} for n, name in rows)),
            facts("locations", *({"module": n} for n, _ in rows)),
            facts("frames", *({"caller": n - 1, "location": n} for n, _ in rows)),
            facts("symbols", *({"module": n, "size": 1, "name": name} for n, name in rows)),
            facts("moments", *({"kind": 1, "text": name} for name in names)),
            facts("notices", *({"code": name, "text": name} for name in names)),
            samples(*({"thread": n, "location": n, "frame": n} for n, _ in rows for _ in range(n))),
            END,
        ]
    )


ODD_FILE = file_of(ODD)
TOTAL = len(ODD) * (len(ODD) + 1) // 2


def csv_rows(data: bytes, kind: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(output(data, kind, "csv")), strict=True))


class OddNames(unittest.TestCase):
    def test_nothing_can_drive_a_terminal(self) -> None:
        for kind in KINDS:
            for form in FORMATS:
                result = run_report(ODD_FILE, kind, form)
                self.assertEqual(result.returncode, 0)
                found = set((result.stdout + result.stderr).decode()) - {"\n"}
                unsafe = {c for c in found if unicodedata.category(c) in ("Cc", "Cf", "Zl")}
                self.assertEqual(unsafe, set(), (kind, form))

    def test_json_keeps_the_names(self) -> None:
        names = [name.decode(errors="backslashreplace") for name in ODD]
        for kind, key in RANKINGS.items():
            rows = report(ODD_FILE, kind)["rows"]
            self.assertEqual([row[key] for row in rows], names[::-1])
            self.assertEqual(sum(row["samples"] for row in rows), TOTAL)
            self.assertAlmostEqual(sum(row["percent"] for row in rows), 100, delta=0.1)
        self.assertEqual([mark["text"] for mark in report(ODD_FILE, "summary")["marks"]], names)
        last = report(ODD_FILE, "samples")["rows"][-1]
        self.assertEqual([frame["function"] for frame in last["stack"][1:]], names[::-1])

    def test_csv_is_square_and_has_no_formula(self) -> None:
        for kind in KINDS:
            rows = csv_rows(ODD_FILE, kind)
            self.assertEqual({len(row) for row in rows}, {len(rows[0])}, kind)
            starts = {cell.lstrip()[:1] for row in rows for cell in row}
            self.assertEqual(starts & set("=+-@"), set(), kind)

    def test_csv_and_text_have_the_same_totals(self) -> None:
        for kind in RANKINGS:
            titles, *rows = csv_rows(ODD_FILE, kind)
            self.assertEqual(sum(int(row[titles.index("samples")]) for row in rows), TOTAL)
            lines = output(ODD_FILE, kind, "text").splitlines()[1:]
            self.assertEqual(sum(int(line.split()[1]) for line in lines), TOTAL)
        self.assertEqual(len(csv_rows(ODD_FILE, "samples")), 1 + TOTAL)
        self.assertEqual(dict(csv_rows(ODD_FILE, "summary"))["events.0.samples"], str(TOTAL))


class Text(unittest.TestCase):
    def test_columns_line_up_under_wide_characters(self) -> None:
        self.assertEqual(
            output(file_of([b"f", "関数関数".encode()]), "hotspots", "text"),
            "Percent  cycles  f  Module    Function\n"
            " 66.67%       2  0  関数関数  関数関数\n"
            " 33.33%       1  0  f         f\n",
        )


class Warnings(unittest.TestCase):
    def test_every_report_says_what_is_wrong_and_succeeds(self) -> None:
        data = (
            BEGINNING
            + facts("totals", {"lost_samples": 3, "throttles": 2})
            + facts("notices", {"code": b"word", "text": b"take care"})
            + samples({})
        )
        for kind in KINDS:
            for form in FORMATS:
                result = run_report(data, kind, form)
                self.assertEqual(result.returncode, 0)
                for words in (b"incomplete", b"lost 3 samples", b"throttled 2", b"take care"):
                    self.assertIn(words, result.stderr)

    def test_a_sound_file_has_none(self) -> None:
        self.assertEqual(run_report(BEGINNING + samples({}) + END, "hotspots").stderr, b"")


class Failures(unittest.TestCase):
    def test_a_bad_kind_or_format_is_quoted(self) -> None:
        for kind, form, bad in (("hot", "text", b"'hot'"), ("summary", "xml", b"'xml'")):
            result = run_report(ODD_FILE, kind, form)
            self.assertEqual(result.returncode, 2)
            self.assertIn(bad, result.stderr)

    def test_a_report_that_cannot_be_written_fails(self) -> None:
        with open("/dev/full", "wb") as full:
            result = subprocess.run(
                [ktap.SEP, "-report", "hotspots", ktap.ROOT / "selftests/tb7/version1.tb7"],
                stdout=full,
                stderr=subprocess.PIPE,
                check=False,
            )
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"No space left", result.stderr)


ktap.main()
