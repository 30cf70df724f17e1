#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""sep against docs/tb7.md: a second reader, files of a second writer, and the limits."""

import json
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import zstandard

from lib import ktap
from tb7 import spec
from tb7.crafted import BEGINNING, END, EVENTS, KINDS, RUN, metadata, report, run_report, samples

HERE = Path(__file__).parent
VERSION_1 = (HERE / "version1.tb7").read_bytes()


def blank_rows(name: str, count: int) -> bytes:
    return spec.varint(spec.TABLES[name][0]) + spec.varint(count) + b"\0"


def bare(label: str) -> str:
    """The first name, without the suffix that disambiguates it."""
    return label.split(" | ")[0].split(" (")[0]


class SecondReader(unittest.TestCase):
    def compare(self, data: bytes) -> None:
        file = spec.File(data)
        run = file.tables["run"][0]
        busy = [sample for sample in file.tables["samples"] if not sample["flags"] & 1]
        ours = []
        for sample in busy:
            thread = file.row("threads", sample["thread"])
            module = file.row("modules", file.row("locations", sample["location"])["module"])
            unnamed = b"[guest]" if module["kind"] == 5 else b"[unknown]"
            ours.append(
                (
                    sample["time"] * run["tick"] // 1000 - run["start_time"] // 1000,
                    sample["cpu"],
                    file.tables["events"][sample["event"]]["name"].decode(),
                    file.row("processes", thread["process"])["pid"],
                    thread["tid"],
                    bool(sample["flags"] & 2),
                    [(at, (name or unnamed).decode()) for at, name in file.stack(sample)],
                )
            )
        theirs = [
            (
                round(row["time"] * 1e6),
                *(row[key] for key in ("cpu", "event", "pid", "tid", "cut")),
                [(int(frame["address"], 16), bare(frame["function"])) for frame in row["stack"]],
            )
            for row in report(data, "samples")["rows"]
        ]
        self.assertGreater(len(ours), 20)
        self.assertEqual(sorted(ours), sorted(theirs))
        self.assertEqual(file.complete, report(data, "summary")["complete"])

    def test_the_version_1_file(self) -> None:
        self.compare(VERSION_1)

    def test_a_fresh_collection(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "fresh.tb7"
            work = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; ls / >/dev/null"
            options = ["-engine", "driverless", "-stacks", "fp", "-freq", "5000", "-out", path]
            subprocess.run(
                [ktap.SEP, "-start", "-quiet", *options, "--", "sh", "-c", work], check=True
            )
            self.compare(path.read_bytes())


class Version1(unittest.TestCase):
    """Every later sep opens this file. Reports may gain keys; these must keep their values."""

    def assert_within(self, expected: Any, actual: Any, path: str) -> None:
        if isinstance(expected, dict):
            for key, value in expected.items():
                self.assert_within(value, actual[key], f"{path}.{key}")
        elif isinstance(expected, list):
            for index, pair in enumerate(zip(expected, actual, strict=True)):
                self.assert_within(*pair, f"{path}.{index}")
        else:
            self.assertEqual(expected, actual, path)

    def test_reports_are_as_they_were(self) -> None:
        for kind, expected in json.loads((HERE / "version1.json").read_text()).items():
            self.assert_within(expected, report(VERSION_1, kind), kind)


class Extensions(unittest.TestCase):
    def test_unknown_chunks_tables_columns_and_flags_are_skipped(self) -> None:
        column = spec.column(40, 77, b"anything")
        table = spec.varint(900) + spec.varint(5) + column + b"\0"
        data = (
            BEGINNING
            + spec.raw_chunk(77, b"not even zstd")
            + spec.chunk(spec.METADATA, spec.table("markers", {"kind": 99}, extra=column), table)
            + spec.chunk(spec.SAMPLES, spec.table("samples", {"flags": 64}, extra=column), table)
            + END
            + spec.raw_chunk(78, b"")
        )
        summary = report(data, "summary")
        self.assertEqual((summary["complete"], summary["samples"]), (True, 1))


class Refusals(unittest.TestCase):
    def refused(self, data: bytes, words: str) -> None:
        for kind in KINDS:
            result = run_report(data, kind)
            self.assertEqual((result.returncode, result.stdout), (1, b""), result.stderr)
            self.assertIn(words, result.stderr.decode())

    def test_not_ours(self) -> None:
        self.refused(b"\x00" * 100, "VTune is a different one")
        self.refused(b"no", "VTune is a different one")
        self.refused(b"", "is empty")

    def test_a_newer_version(self) -> None:
        self.refused(spec.HEAD[:8] + struct.pack("<I", 2) + BEGINNING[12:], "version 2")

    def test_a_chunk_that_claims_gigabytes(self) -> None:
        result = run_report(BEGINNING + samples({}) + struct.pack("<II", 1, 3 << 30), "summary")
        self.assertEqual(json.loads(result.stdout)["samples"], 1)
        self.assertIn(b"limit of 17 MiB", result.stderr)

    def test_a_payload_past_the_limit(self) -> None:
        self.refused(
            BEGINNING + spec.chunk(spec.METADATA, bytes((16 << 20) + 1)), "limit of 16 MiB"
        )
        unsized = zstandard.ZstdCompressor(write_content_size=False).compress(EVENTS)
        self.refused(BEGINNING + spec.raw_chunk(spec.METADATA, unsized), "stated size")

    def test_rows_at_and_past_the_limit(self) -> None:
        most, more = (spec.chunk(spec.SAMPLES, blank_rows("samples", n)) for n in (65536, 65537))
        self.assertEqual(report(BEGINNING + most, "summary")["samples"], 65536)
        self.refused(BEGINNING + more, "limit of 65536 rows")

    def test_a_text_at_and_past_the_limit(self) -> None:
        most, more = (metadata("arguments", {"text": b"x" * n}) for n in (65535, 65536))
        self.assertEqual(report(BEGINNING + most, "summary")["command"], ["x" * 65535])
        self.refused(BEGINNING + more, "limit of 65535 bytes")

    def test_too_many_events_or_cpus(self) -> None:
        self.refused(BEGINNING + metadata("events", *[{}] * 256), "past a limit")
        self.refused(BEGINNING + metadata("cpus", {"cpu": 16385}), "past a limit")
        self.refused(BEGINNING + samples({"cpu": 16385}), "past a limit")

    def test_a_small_file_of_many_rows(self) -> None:
        bomb = spec.chunk(spec.METADATA, blank_rows("modules", 65536))
        self.refused(BEGINNING + bomb * 1000, "limit for a file of this size")

    def test_references_to_nothing(self) -> None:
        for column in ("event", "thread", "location", "frame"):
            self.refused(BEGINNING + samples({column: 1}), "does not exist")
        for name, column in (
            ("threads", "process"),
            ("threads", "previous"),
            ("mappings", "module"),
            ("locations", "module"),
            ("frames", "caller"),
            ("frames", "location"),
            ("symbols", "module"),
            ("counts", "event"),
        ):
            self.refused(BEGINNING + metadata(name, {column: 1}), "does not exist")

    def test_tables_out_of_order(self) -> None:
        self.refused(spec.HEAD + spec.chunk(spec.METADATA, EVENTS), "does not begin")
        self.refused(spec.HEAD + spec.chunk(spec.METADATA, RUN, EVENTS, EVENTS), "out of order")
        self.refused(BEGINNING + metadata("samples", {}), "wrong kind of chunk")


ktap.main()
