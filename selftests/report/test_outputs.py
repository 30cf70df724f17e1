#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Every report in every format, on names that are meant to break them."""

import csv
import io
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from lib import ktap
from report.terminal import ODD, on_terminal, unsafe, width
from tb7 import spec
from tb7.crafted import (
    BEGINNING,
    END,
    FORMATS,
    KINDS,
    Shape,
    metadata,
    output,
    report,
    run_report,
    samples,
)

RANKINGS = {"hotspots": "function", "modules": "module", "processes": "comm", "threads": "comm"}


def file_of(names: list[bytes], symbol_size: int = 1) -> bytes:
    """Each name is a function, module, process, thread and more; name N has N samples."""
    rows = list(enumerate(names, 1))
    run = {key: names[-1] + b"".join(names[:-1]) for key, text in spec.TABLES["run"][1] if text}
    return b"".join(
        [
            spec.HEAD,
            metadata("run", run | {"tick": 1000}),
            metadata("arguments", *({"text": name} for name in names)),
            metadata("events", *({"name": n, "period": 1} for n in [b"cycles", *names[:-1]])),
            metadata("cpus", *({"cpu": n, "core": name} for n, name in rows)),
            metadata("modules", *({"kind": 1, "path": b"/" + name} for name in names)),
            metadata("symbolizations", *({"module": n} for n, _ in rows)),
            metadata("processes", *({"pid": n, "name": name, "host": name} for n, name in rows)),
            metadata("threads", *({"process": n, "tid": n, "name": name} for n, name in rows)),
            metadata("locations", *({"module": n} for n, _ in rows)),
            metadata("frames", *({"caller": n - 1, "location": n} for n, _ in rows)),
            metadata(
                "symbols", *({"module": n, "size": symbol_size, "name": name} for n, name in rows)
            ),
            metadata("texts", *({"text": name} for name in names)),
            metadata("lines", *({"location": n, "file": n, "line": n} for n, _ in rows)),
            metadata("markers", *({"kind": 1, "text": name} for name in names)),
            metadata("notices", *({"code": name, "text": name} for name in names)),
            samples(*({"thread": n, "location": n, "frame": n} for n, _ in rows for _ in range(n))),
            END,
        ]
    )


ODD_FILE = file_of(ODD)
TOTAL = len(ODD) * (len(ODD) + 1) // 2


# A kind, its files and its other words
REQUESTS: list[tuple[str, list[bytes], tuple[bytes, ...]]] = [
    *((kind, [ODD_FILE], ()) for kind in KINDS),
    *((kind, [ODD_FILE], (ODD[4],)) for kind in ("callers", "callees", "annotate")),
    *((kind, [ODD_FILE], (ODD[5],)) for kind in ("callers", "callees", "annotate")),
    ("annotate", [ODD_FILE], (ODD[-1],)),
    ("summary", [file_of(ODD, symbol_size=0)], ()),
    ("diff", [ODD_FILE, ODD_FILE], ()),
    ("summary", [ODD_FILE, ODD_FILE], (b"-process", ODD[4])),
]


def csv_rows(data: bytes | list[bytes], kind: str, *words: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(output(data, kind, "csv", *words)), strict=True))


class OddNames(unittest.TestCase):
    def test_nothing_can_drive_a_terminal(self) -> None:
        for kind, files, words in REQUESTS:
            for form in FORMATS:
                result = run_report(files, kind, form, *words)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(unsafe(result.stdout + result.stderr), set(), (kind, form))
                if form == "json":
                    json.loads(result.stdout)

    def test_nor_can_a_refusal(self) -> None:
        for words in ((), ("x", "-process"), ("x", "-module"), ("x", "-mark"), ("x", "-event")):
            result = run_report(ODD_FILE, "callers", "text", *words, b"\x1b[0m")
            self.assertEqual((result.returncode, unsafe(result.stderr)), (1, set()))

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
        for kind, files, words in REQUESTS:
            rows = csv_rows(files, kind, *words)
            self.assertEqual({len(row) for row in rows}, {len(rows[0])}, kind)
            starts = {cell.lstrip()[:1] for row in rows for cell in row}
            self.assertEqual(starts & set("=+-@"), set(), kind)

    def test_every_format_has_the_same_totals(self) -> None:
        for kind, files, words in REQUESTS:
            key = "before" if kind == "diff" else "samples"
            # The file's binaries do not exist, so it has no loops.
            if kind in ("summary", "samples", "hw-events", "loops"):
                continue
            wanted = [row[key] for row in report(files, kind, *words)["rows"]]
            titles, *rows = csv_rows(files, kind, *words)
            self.assertEqual([int(row[titles.index(key)]) for row in rows], wanted)
            self.assertTrue(sum(wanted) if words else sum(wanted) == TOTAL, kind)
        for kind in (*RANKINGS, "lines", "timeline"):
            heading, *lines = output(ODD_FILE, kind, "text").splitlines()
            column = heading.split().index("cycles")
            self.assertEqual(sum(int(line.split()[column]) for line in lines), TOTAL)
        self.assertEqual(len(csv_rows(ODD_FILE, "samples")), 1 + TOTAL)
        self.assertEqual(dict(csv_rows(ODD_FILE, "summary"))["events.0.samples"], str(TOTAL))


class Text(unittest.TestCase):
    def test_columns_line_up_under_wide_characters(self) -> None:
        shape = Shape()
        shape.sample("f@関数関数", 2)
        shape.sample("g")
        self.assertEqual(
            output(shape.data(), "hotspots", "text"),
            "Percent  cpu-clock  Module    Function\n"
            " 66.67%          2  関数関数  f\n"
            " 33.33%          1  app       g\n",
        )

    def test_it_fits_a_terminal(self) -> None:
        for kind, files, words in REQUESTS:
            text = on_terminal(files, kind, *words, NO_COLOR="1")
            self.assertEqual(unsafe(text.encode()), set())
            self.assertLessEqual(max(map(width, text.splitlines())), 80, f"{kind}\n{text}")

    def test_what_is_shortened_can_still_be_told_apart(self) -> None:
        shape = Shape()
        long = "x" * 60
        names = {
            f"std::map<{long},a<b>>::find({long})": "std::map<...>::find(...)",
            f"{long}::{long}::Tree<T>::erase": "...Tree<T>::erase",
            f"<{long}::{long}::Mutex>::lock": "<...Mutex>::lock",
            f"Less::operator()({long})": "Less::operator()(...)",
            long + long: "",
        }
        for number, name in enumerate(names):
            shape.sample(name, 9 - number)
            shape.line(name, ("", f"/src/{long}.c", 100 + number))
        lines = on_terminal(shape.data(), "hotspots", NO_COLOR="1").splitlines()[1:]
        self.assertEqual([line.split()[-1] for line in lines][:4], list(names.values())[:4])
        self.assertRegex(lines[4], r" x+\.\.\. #[0-9a-f]{4}$")  # the second begins alike
        text = on_terminal(shape.data(), "lines", NO_COLOR="1")
        self.assertEqual(re.findall(r"x\.\.\.:(\d+)", text), [str(100 + n) for n in range(5)])

    def test_colour_is_for_a_terminal_that_wants_it(self) -> None:
        plain = on_terminal(ODD_FILE, "hotspots", NO_COLOR="1")
        self.assertEqual(on_terminal(ODD_FILE, "hotspots", TERM="dumb"), plain)
        coloured = on_terminal(ODD_FILE, "hotspots", NO_COLOR="")
        self.assertNotEqual(coloured, plain)
        self.assertEqual(re.sub(r"\x1b\[\d*m", "", coloured), plain)

    def test_events_that_do_not_fit_go_below(self) -> None:
        names = [f"SOME_LONG.EVENT_{number:02}" for number in range(12)]
        shape = Shape(*({"name": name.encode(), "period": 1} for name in names))
        for event in range(12):
            shape.sample("solve", 100 + event, event=event)
        text = on_terminal(shape.data(), "hw-events", NO_COLOR="1")
        self.assertEqual(re.findall(r"SOME\S+", text), names)
        self.assertEqual(re.findall(r"\b1\d\d\b", text), [str(100 + n) for n in range(12)])
        self.assertEqual(text.count("solve"), text.count("Function"))

    def test_a_terminal_gets_a_screenful_unless_it_asks(self) -> None:
        shape = Shape()
        for number in range(100):
            shape.sample(f"f{number}")
        lines = on_terminal(shape.data(), "hotspots").splitlines()
        self.assertLess(len(lines), 30)
        self.assertEqual(lines[-1], f"{102 - len(lines)} more: -limit 0 shows all.")
        self.assertEqual(on_terminal(shape.data(), "hotspots", "-limit", "0").count("\n"), 101)
        self.assertEqual(output(shape.data(), "hotspots", "text").count("\n"), 101)

    def test_out_takes_the_report(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "r.csv")
            self.assertEqual(output(ODD_FILE, "hotspots", "csv", "-out", str(path)), "")
            self.assertEqual(path.read_text(encoding="utf-8"), output(ODD_FILE, "hotspots", "csv"))


class Warnings(unittest.TestCase):
    def test_every_report_says_what_is_wrong_and_succeeds(self) -> None:
        data = (
            BEGINNING
            + metadata("totals", {"lost_samples": 3, "throttles": 2})
            + metadata("notices", {"code": b"word", "text": b"take care"})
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

    def test_an_option_that_would_do_nothing_is_refused(self) -> None:
        result = run_report(ODD_FILE, "hotspots", "text", "-source-dir", ".")
        self.assertEqual(result.returncode, 2)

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
