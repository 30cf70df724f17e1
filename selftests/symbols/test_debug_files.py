#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Separate debug files: the right one is found wherever it is kept, and a wrong one never used."""

import http.server
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

from lib import ktap, local
from symbols import lookup, scenarios
from symbols.lookup import LINES, MISSING, PROGRAM, STRIPPED, SYMBOLS, Symbolized, finalize, tool
from tb7.crafted import END, metadata

NO_ID = "-Wl,--build-id=none"


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.program = self.directory / "bin/program"
        self.debug = self.directory / "program.debug"
        self.search = self.directory / "search"
        self.search.mkdir()

    def build(self, *options: str) -> None:
        """The program is stripped, and its debug file is where nothing looks for it."""
        lookup.build(self.program, PROGRAM, "-g", *options)
        self.addresses = list(lookup.functions(self.program)["hidden"])
        self.full = Path(shutil.copy(self.program, self.directory / "full"))
        tool("objcopy", "--only-keep-debug", self.program, self.debug)
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={self.debug}", self.program)
        self.query = lookup.query_about(self.program, self.addresses)

    def other_build(self, *options: str) -> Path:
        """The same code at the same addresses, under other names."""
        source = PROGRAM.replace("hidden", "wrong1").replace("twice", "wrong")
        return lookup.build(self.directory / "other_build", source, "-g", *options)

    def copy(self, source: Path, target: Path) -> Path:
        target.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy2(source, target))

    def tree(self, root: Path) -> Path:
        build_id = lookup.build_id(self.program)
        return root / f".build-id/{build_id[:2]}/{build_id[2:]}.debug"

    def expect(self, result: int, named: Symbolized | None = None) -> None:
        named = named or finalize(self.query, "-search-dir", self.search)
        self.assertEqual(named.results, {1: result})
        self.assertEqual(set(named.names), {{MISSING: None, STRIPPED: ""}.get(result, "hidden")})
        inlined = {line.function for answer in named.answers for line in answer.lines}
        self.assertEqual(inlined, {"", "twice"} if result == LINES else set())


class Local(Case):
    def test_each_path_takes_the_right_file_and_no_other(self) -> None:
        for options in ((), (NO_ID,)):
            self.build(*options)
            wrong = self.other_build(*options)
            paths = [
                self.program.parent / "program.debug",
                self.program.parent / ".debug/program.debug",
                self.search / "deep/down/program.debug",
            ]
            if not options:
                paths += [self.tree(self.search), self.search / "any/other-name"]
            for path in paths:
                with self.subTest(options=options, path=path):
                    self.copy(wrong, path)
                    self.expect(STRIPPED)
                    self.copy(self.debug, path)
                    self.expect(LINES)
                    path.unlink()

    def test_a_link_to_a_fifo_or_a_device_is_passed_over(self) -> None:
        self.build(NO_ID)
        os.mkfifo(self.program.parent / "program.debug")
        (self.search / "program.debug").symlink_to("/dev/zero")
        self.expect(STRIPPED)

    def test_a_binary_that_is_gone_is_named_from_a_copy_or_its_debug_file(self) -> None:
        for options in ((), ("-no-pie",), ("-fuse-ld=lld",), ("-fuse-ld=mold",)):
            self.build(*options)
            self.copy(self.other_build(*options), self.program)
            self.expect(MISSING)
            for source in (self.full, self.debug):
                with self.subTest(options=options, source=source):
                    copy = self.copy(source, self.search / "renamed")
                    self.expect(LINES)
                    copy.unlink()

    def test_without_a_build_id_a_copy_must_have_kept_its_time(self) -> None:
        self.build(NO_ID)
        copy = self.copy(self.program, self.search / "program")
        self.program.unlink()
        self.expect(STRIPPED)
        copy.touch()
        self.expect(MISSING)

    def test_code_that_moved_within_the_file_is_followed(self) -> None:
        same_id = "-Wl,--build-id=0x0123456789abcdef"
        self.build(same_id)
        pushed = PROGRAM + '__asm__(".section .note.big, \\"a\\", @note; .skip 8192; .text");'
        moved = lookup.build(self.directory / "moved", pushed, "-g", same_id)
        self.assertNotEqual(lookup.segments(moved), lookup.segments(self.program))
        self.program.unlink()
        self.copy(moved, self.search / "program")
        self.expect(LINES)

    def test_dwz(self) -> None:
        self.build()
        beside = self.copy(self.debug, self.program.parent / "program.debug")
        twin, common = self.copy(self.debug, self.directory / "twin"), self.directory / "common"
        tool("dwz", "-m", common, "-M", "../common", beside, twin)
        self.expect(LINES)
        common.rename(self.directory / "kept")
        self.expect(SYMBOLS)
        self.copy(self.other_build(), common)
        self.expect(SYMBOLS)
        common.unlink()
        os.mkfifo(common)
        self.expect(SYMBOLS)
        self.copy(self.directory / "kept", self.search / "elsewhere")
        self.expect(LINES)

    def test_an_older_file_keeps_its_names_when_its_debug_file_is_gone(self) -> None:
        self.build()
        start = lookup.offsets_of(self.program, self.addresses)[0]
        row = {"module": 1, "start": start, "size": len(self.addresses), "name": b"hidden"}
        before = self.query + metadata("symbols", row) + END
        self.assertEqual(finalize(before).data, before)

    def test_better_names_replace_the_older_rows(self) -> None:
        halves = ".cfi_startproc; .skip 8, 0x90; .cfi_endproc\n" * 2
        source = f".type whole, @function\nwhole: {halves}.size whole, 16\n"
        lookup.build(self.program, source, "-shared", "-nostdlib", suffix=".s")
        span = lookup.functions(self.program)["whole"]
        self.copy(self.program, self.search / "full")
        tool("strip", self.program)
        before = finalize(lookup.query_about(self.program, [span[4], span[12]]))
        self.assertEqual(before.names, ["", ""])
        self.assertEqual(finalize(before.data, "-search-dir", self.search).names, ["whole"] * 2)


class Debuginfod(Case):
    def setUp(self) -> None:
        super().setUp()
        self.build()
        self.files: dict[str, Path] = {}
        self.asked: list[str] = []
        self.answering = threading.Event()
        self.answering.set()
        case = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                case.asked.append(self.path)
                if not case.answering.is_set():
                    case.answering.wait()
                    return
                body = case.files[self.path].read_bytes() if self.path in case.files else b""
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        server = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.shutdown)
        self.environment = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(self.directory / "cache"),
            "DEBUGINFOD_RETRY_LIMIT": "0",
        }
        self.url = f"/buildid/{lookup.build_id(self.program)}"

    def fetch(self) -> Symbolized:
        return finalize(self.query, env=self.environment)

    def test_the_debug_file_and_the_binary_are_fetched(self) -> None:
        self.files[f"{self.url}/debuginfo"] = self.debug
        self.files[f"{self.url}/executable"] = self.program.rename(self.directory / "served")
        self.expect(LINES, self.fetch())
        self.assertCountEqual(self.asked, self.files)

    def test_a_wrong_answer_is_not_used(self) -> None:
        self.files[f"{self.url}/debuginfo"] = self.other_build()
        self.expect(STRIPPED, self.fetch())
        self.assertCountEqual(self.asked, self.files)

    def test_nothing_is_asked_when_the_file_is_here(self) -> None:
        self.copy(self.debug, self.program.parent / "program.debug")
        self.expect(LINES, self.fetch())
        self.assertEqual(self.asked, [])

    def test_the_library_is_loaded_only_when_a_server_is_named(self) -> None:
        for urls, loaded in ((self.environment["DEBUGINFOD_URLS"], True), ("", False)):
            self.environment |= {"DEBUGINFOD_URLS": urls, "LD_DEBUG": "files"}
            file = self.directory / "r.tb7"
            file.write_bytes(self.query)
            said = tool(
                "sh", "-c", '"$0" -finalize "$1" 2>&1', ktap.SEP, file, env=self.environment
            )
            self.assertEqual("libdebuginfod" in said, loaded)

    def test_a_silent_server_is_asked_once(self) -> None:
        other = self.other_build()
        tool("strip", other)
        modules = [lookup.module_of(path) for path in (self.program, other)]
        self.query = lookup.query(modules, lookup.offsets_of(other, self.addresses))
        self.answering.clear()
        self.addCleanup(self.answering.set)
        self.environment["DEBUGINFOD_TIMEOUT"] = "1"
        self.assertEqual(self.fetch().results, {1: STRIPPED, 2: STRIPPED})
        self.assertEqual(len(self.asked), 1)

    def test_ctrl_c_at_the_end_of_a_run_gives_up_the_download_alone(self) -> None:
        program = scenarios.spinner(self.directory, "alpha", "-static")
        self.answering.clear()
        self.addCleanup(self.answering.set)
        command = (ktap.SEP, *local.START, "-quiet", "-out", "r", "--", program, "40")
        environment = self.environment | {"DEBUGINFOD_TIMEOUT": "600"}
        with subprocess.Popen(command, cwd=self.directory, env=environment, process_group=0) as sep:
            self.addCleanup(sep.kill)
            while not self.asked and sep.poll() is None:
                time.sleep(0.02)
            os.killpg(sep.pid, signal.SIGINT)
            self.assertEqual(sep.wait(60), 0)
        self.assertIn("alpha", Symbolized((self.directory / "r.tb7").read_bytes()).names)
        self.assertEqual(len(self.asked), 1)


ktap.main()
