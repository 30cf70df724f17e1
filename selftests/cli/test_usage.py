#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The command line: what it refuses, and how it names files."""

import os
import re

from lib import ktap
from lib.local import START, Case

# Arguments after -start, and what the refusal must quote
BAD = [
    ("-bogus", "-bogus"),
    ("-dur 1", "-dur"),
    ("-d", "-d"),
    ("-d soon", "soon"),
    ("-d -1", "-1"),
    ("-d 1 -d 2", "2"),
    ("-quiet=yes", "yes"),
    ("-stop", "-stop"),
    ("-format json", "-format"),
    ("./program", "./program"),
    ("./program -v", "./program"),
    ("-ec cylces", "cylces"),
    ("-ec cycles:sa=7", "7"),
    ("-ec cycles:precize", "precize"),
    ("-ec cycles:USR=maybe", "maybe"),
    ("-ec cycles:USR=NO:OS=NO", "cycles"),
    ("-ec cycles -ec cycles", "cycles"),
    ("-ec r4000c4", "r4000c4"),
    ("-ec ,", ","),
    ("-ec " + ",".join(f"r{code:x}" for code in range(1, 257)), "r100"),
    ("-engine timer -ec cycles", "cycles"),
    ("-engine fast", "fast"),
    ("-freq 0", "0"),
    ("-freq 1000000", "1000000"),
    ("-stacks lbr", "lbr"),
    ("-cpu-mask 0-", "0-"),
    ("-cpu-mask 0,8000", "0,8000"),
    ("-buffer-size 100K", "100K"),
    ("-out missing/r", "missing/r.tb7"),
    ("-out ./", "./"),
    ("-out " + "n" * 300, "n" * 300 + ".tb7"),
    ("-target-pid 4194303", "4194303"),
    ("-target-process no-such-name", "no-such-name"),
    ("-args x", "x"),
    ("-run-as no-such-user -- true", "no-such-user"),
    ("-- no-such-program", "no-such-program"),
    ("-app /etc/passwd", "/etc/passwd"),
    ("-app /", "/"),
]


class Usage(Case):
    def test_bad_values_are_quoted_and_nothing_is_made(self):
        for arguments, value in BAD:
            with self.subTest(arguments):
                done = self.sep("-start", *arguments.split(), status=2)
                self.assertIn(f"'{value}'", done.stderr)
                self.assertEqual((done.stdout, self.files()), ("", []))

    def test_a_bad_value_stays_text(self):
        said = self.sep("-start", "-ec", "\x1b[2J\udcff", status=2).stderr
        self.assertIn(r"'\x1b[2J\xff'", said)

    def test_no_command(self):
        self.assertIn("sep -help", self.sep(status=2).stderr)

    def test_version(self):
        version = (ktap.ROOT / "VERSION").read_text().strip()
        self.assertTrue(self.sep("--version").stdout.startswith(f"sep {version} "))

    def test_help_and_manual_have_every_option(self):
        source = (ktap.ROOT / "user/cli/option_rows.h").read_text()
        names = re.findall(r'{ "([\w-]+)"(?:, "([\w-]+)")? }', source)
        options = {name for pair in names for name in pair if name}
        self.assertGreater(len(options), 150)
        manual = (ktap.ROOT / "docs/man/sep.1.scd").read_text()
        for text in (self.sep("-help", "all").stdout, manual):
            self.assertEqual(
                options - set(re.findall(r"(?<![\w-])-([a-zA-Z][a-z-]*)", text)), set()
            )


class Files(Case):
    def test_names(self):
        for out in ([], [], ["-out=a"], ["--out", "b.tb7"], ["-out", "c.x"]):
            self.sep(*START, "-d", "0.01", *out)
        self.assertEqual(self.files(), ["a.tb7", "b.tb7", "c.x.tb7", "sep001.tb7", "sep002.tb7"])
        self.assertEqual((self.folder / "a.tb7").stat().st_mode & 0o777, 0o600)

    def test_report_takes_the_newest(self):
        self.assertIn("no .tb7 file", self.sep("-report", "summary", status=1).stderr)
        for name, time in (("newer", 2000), ("older", 1000)):
            self.sep(*START, "-d", "0.01", "-out", name)
            os.utime(self.folder / f"{name}.tb7", (time, time))
        self.assertIn("-out newer", self.sep("-report", "summary").stdout)
        self.assertIn("-out older", self.sep("-report", "summary", "older").stdout)

    def test_an_older_file_is_kept(self):
        (self.folder / "r.tb7").write_text("older")
        self.sep(*START, "-d", "0.01", "-out", "r")
        self.assertEqual((self.folder / "r.tb7.old").read_text(), "older")
        self.assertTrue(self.recording().summary["complete"])

    def test_a_program_that_cannot_start_touches_no_file(self):
        (self.folder / "r.tb7").write_text("older")
        (self.folder / "script").write_text("#!/no/such/interpreter\n")
        (self.folder / "script").chmod(0o755)
        self.assertIn(
            "'./script'", self.sep(*START, "-out", "r", "--", "./script", status=2).stderr
        )
        self.assertEqual(self.files(), ["r.tb7", "script"])
        self.assertEqual((self.folder / "r.tb7").read_text(), "older")

    def test_a_folder_or_a_live_file_is_not_replaced(self):
        (self.folder / "d.tb7").mkdir()
        self.assertIn("'d.tb7'", self.sep(*START, "-out", "d", status=2).stderr)
        self.start()
        self.assertIn("another collection", self.sep(*START, "-out", "r", status=2).stderr)


ktap.main()
