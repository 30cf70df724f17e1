#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Where an export goes, what it refuses, and what it leaves when it fails."""

import os
import pty
import random
import resource
import signal
import subprocess

from export import synthetic
from export.case import Case
from export.synthetic import Profile
from lib import ktap
from tb7 import spec

ENDINGS = {
    "html": ".html",
    "folded": ".folded",
    "pprof": ".pb.gz",
    "perf": ".perf",
    "script": ".perf.data.script",
}
NOBODY = 65534


class Files(Case):
    def setUp(self):
        super().setUp()
        self.save(synthetic.shop())

    def test_default_names_modes_and_stdout(self):
        (self.folder / "sub").mkdir()
        self.save(synthetic.shop(), "sub/x")
        for form, ending in ENDINGS.items():
            done = self.sep("-export", form, "sub/x.tb7")
            self.assertIn("lost 5 samples", done.stderr)
            self.assertIn(f"wrote 'sub/x{ending}'", done.stderr)
            path = self.folder / f"sub/x{ending}"
            self.assertEqual(path.stat().st_mode & 0o777, 0o600)
            with open(self.folder / "copy", "wb") as copy:
                argv = [ktap.SEP, "-export", form, "sub/x", "-out", "-", "-quiet"]
                done = subprocess.run(argv, cwd=self.folder, stdout=copy, stderr=subprocess.PIPE)
            self.assertEqual((done.returncode, done.stderr), (0, b""))
            self.assertEqual((self.folder / "copy").read_bytes(), path.read_bytes())
        self.assertEqual(len(os.listdir(self.folder / "sub")), 1 + len(ENDINGS))

    def test_a_terminal_gets_only_text(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        for form, status in (("perf", 2), ("pprof", 2), ("html", 2), ("folded", 0)):
            child = self.spawn(ktap.SEP, "-export", form, "-out", "-", stdout=theirs)
            self.assertEqual("not for a terminal" in child.stderr.read(), bool(status))
            self.assertEqual(child.wait(), status)
        self.assertTrue(os.read(ours, 5).startswith(b"shop;"))

    def test_a_collection_is_never_replaced(self):
        data = (self.folder / "r.tb7").read_bytes()
        (self.folder / "link").symlink_to("r.tb7")
        self.save(synthetic.shop(), "other")
        for path in ("r.tb7", "./link", "other.tb7"):
            done = self.sep("-export", "folded", "r", "-out", path, status=2)
            self.assertIn("would be lost", done.stderr)
            self.assertEqual((self.folder / path).read_bytes(), data)

    def test_a_link_and_a_fifo_stay_what_they_are(self):
        (self.folder / "old").write_text("old")
        (self.folder / "out.folded").symlink_to("old")
        self.assertTrue(self.export("folded").is_symlink())
        self.assertIn("shop;main;parse 40", (self.folder / "old").read_text())
        os.mkfifo(self.folder / "fifo")
        child = self.spawn(ktap.SEP, "-export", "folded", "r", "-out", "fifo")
        self.assertIn("shop;main;parse 40", (self.folder / "fifo").read_text())
        self.assertEqual(child.wait(), 0)

    def test_a_failed_write_keeps_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

        for form in ENDINGS:
            (self.folder / "old").write_text("old")
            done = self.sep("-export", form, "r", "-out", "old", status=1, preexec_fn=limit)
            self.assertIn("File too large", done.stderr)
            self.assertEqual((self.folder / "old").read_text(), "old")
            self.assertEqual(self.files(), ["old", "r.tb7"])
            done = self.sep("-export", form, "r", "-out", "/dev/full", status=1)
            self.assertIn("No space left", done.stderr)

    def test_an_interrupt_leaves_nothing(self):
        """The export stops in its remark about the events, as stderr is full."""
        reading, writing = os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, reading)
        self.addCleanup(os.close, writing)
        os.write(writing, bytes(1 << 22))
        os.set_blocking(writing, True)
        child = self.spawn(ktap.SEP, "-export", "folded", "r", stderr=writing)
        self.wait_for(lambda: len(self.files()) == 2)
        child.send_signal(signal.SIGTERM)
        self.assertEqual(child.wait(), -signal.SIGTERM)
        self.assertEqual(self.files(), ["r.tb7"])

    def test_under_sudo_it_has_the_users_rights(self):
        sudo = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
        self.folder.chmod(0o755)
        self.sep("-export", "html", "r", status=5, env=sudo)
        os.chown(self.folder, NOBODY, NOBODY)
        secret = self.folder / "secret.c"
        secret.write_text("only_for_root\n" * 40)
        self.save(synthetic.shop(bytes(secret)))
        for mode in (0o644, 0o600):
            secret.chmod(mode)
            self.sep("-export", "html", "r", env=sudo)
            page = self.folder / "r.html"
            self.assertEqual(page.stat().st_uid, NOBODY)
            self.assertEqual("only_for_root" in page.read_text(), mode == 0o644)

    def test_a_page_holds_only_source_that_was_allowed(self):
        for name in ("work/in.c", "work/.hidden/in.c", "work/notes.txt", "work2/out.c"):
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text("needle\n" * 33 + "far_away\n" * 9)
        (self.folder / "work/link.c").symlink_to("../work2/out.c")
        top = str(self.folder)
        for path, words, shown in (
            (f"{top}/work/in.c", (), True),
            ("in.c", (), True),
            (f"{top}/work2/out.c", (), False),
            (f"{top}/work2/out.c", ("-source-dir", "../work2"), True),
            ("/built/elsewhere/out.c", ("-source-dir", "../work2"), True),
            ("../work2/out.c", ("-source-dir", "."), False),
            ("link.c", (), False),
            (".hidden/in.c", (), False),
            ("notes.txt", (), False),
        ):
            self.save(synthetic.shop(path.encode()))
            argv = [ktap.SEP, "-export", "html", "../r", "-quiet", "-out", "-", *words]
            page = subprocess.check_output(argv, cwd=self.folder / "work")
            self.assertEqual(b"needle" in page, shown, (path, words))
            self.assertNotIn(b"far_away", page)

    def test_bad_requests(self):
        (self.folder / "vendor.tb7").write_bytes(b"\x01\x00TB7" * 100)
        (self.folder / "begun.tb7").write_bytes(spec.HEAD)
        for words, status, said in (
            ("svg r", 2, "html, folded, pprof, perf or script"),
            ("script r -perf-script ip,regs", 2, "no field 'regs'"),
            ("script r -perf-script ip,", 2, "no field ''"),
            ("perf r -perf-script ip", 2, "is for -export script"),
            ("perf r -source-dir .", 2, "is for -export html"),
            ("html r -source-dir missing", 2, "'missing'"),
            ("html r -out missing/x", 2, "folder does not exist"),
            ("html r -out .", 2, "Is a directory"),
            ("html r -out=", 2, "-out"),
            ("html missing", 1, "cannot open"),
            ("html vendor.tb7", 1, "Intel"),
            ("html begun.tb7", 1, "begun.tb7"),
        ):
            self.assertIn(said, self.sep("-export", *words.split(), status=status).stderr)
            self.assertEqual(self.files(), ["begun.tb7", "r.tb7", "vendor.tb7"])

    def test_the_deepest_stack(self):
        for depth, status in ((4096, 0), (4097, 1)):
            file = Profile()
            file.event(b"cpu-clock")
            thread = file.task(7, b"p")
            location = file.function(file.module(b"/nowhere/p", thread), b"f")
            file.sample(1, thread, [location] * depth)
            self.save(file)
            for form in ENDINGS:
                done = self.sep("-export", form, "r", status=status)
                self.assertEqual("more than 4096 frames" in done.stderr, bool(status))
        argv = ("perf", "script", "-i", "r.perf", "-F", "ip", "--max-stack", "5000")
        self.assertEqual(len(self.tool(*argv).split()), 4096)

    def test_more_samples_than_a_page_holds(self):
        blank = spec.varint(spec.TABLES["samples"][0]) + spec.varint(60_000) + b"\0"
        with open(self.folder / "r.tb7", "ab") as file:
            file.write(spec.chunk(spec.SAMPLES, blank) * 500)
        self.assertIn("30 million samples", self.sep("-export", "html", "r", status=1).stderr)

    def test_any_numbers_in_a_file(self):
        rng = random.Random(7)
        exported = 0
        columns = [
            (table, name)
            for table in synthetic.shop().tables
            for name, is_text in spec.TABLES[table][1]
            if not is_text
        ]
        for table, name in columns:
            file = synthetic.shop()
            for row in file.tables[table][:3]:
                row[name] = rng.choice((0, 2**32 - 1, 2**63, 2**64 - 1))
            self.save(file)
            for form in ENDINGS:
                argv = [ktap.SEP, "-export", form, "r", "-out", "-"]
                done = subprocess.run(argv, cwd=self.folder, capture_output=True, timeout=60)
                self.assertIn(done.returncode, (0, 1), (form, done.stderr))
                self.assertNotRegex(done.stderr, b"Sanitizer|runtime error")
                exported += not done.returncode
        self.assertGreater(exported, 100)


if __name__ == "__main__":
    ktap.main()
