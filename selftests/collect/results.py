# SPDX-License-Identifier: GPL-2.0
"""Kills, full disks, removed files and earlier results, here or through -target-system."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from lib.ktap import SEP
from lib.local import SPLIT, START, Case
from lib.reports import check_split

RING = ("-ring-buffer", "100")


class Results(Case):
    where: ClassVar[tuple[str, ...]] = ()

    def run_sep(self, *words: str, status: int = 0) -> str:
        return self.sep(*self.where, *words, status=status).stderr

    def summary(self, name: str) -> Any:
        """Empty while there is no file that can be read."""
        argv = [str(SEP), "-report", "summary", name, "-format", "json"]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, check=False)
        return json.loads(done.stdout or "{}")

    def begin_on_load(self, name: str, *words: str, **more: Any) -> subprocess.Popen[str]:
        """Returns once the file has samples."""
        self.load = self.spawn(SPLIT, "100s", "stalls", stdout=subprocess.PIPE)
        words = (*self.where, *START, "-target-pid", str(self.load.pid), "-out", name, *words)
        process = self.spawn(SEP, *words, **more)
        self.wait_for(lambda: self.summary(name).get("samples"))
        return process

    def read_until(self, process: subprocess.Popen[str], words: str) -> str:
        assert process.stderr
        line = next((line for line in process.stderr if words in line), "")
        self.assertIn(words, line)
        return line

    def assert_whole(self, name: str) -> None:
        """Finished, and with the program's samples for all the time that it ran."""
        recording = self.recording(name)
        times = [row["time"] for row in recording.samples_in("seventy")]
        self.assertTrue(recording.summary["complete"])
        gaps = zip([0, *times], [*times, recording.summary["duration"]], strict=True)
        self.load.kill()
        stall = max(map(float, self.load.communicate()[0].split()), default=0)
        self.assertLess(max(end - start for start, end in gaps), 0.45 + stall)

    @contextmanager
    def small_disk(self) -> Iterator[Path]:
        disk = self.folder / "disk"
        disk.mkdir()
        subprocess.run(["mount", "-ttmpfs", "-osize=1M,nr_inodes=16", "tmpfs", disk], check=True)
        try:
            yield disk
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)

    def fill(self, disk: Path) -> None:
        """Its inodes too: a finished flight recorder can fit where its unfinished file was."""
        (disk / "fill").mkdir()
        for number in range(16):
            with suppress(OSError):
                (disk / f"fill/{number}").write_bytes(bytes(2 << 20))
        status = os.statvfs(disk)
        self.assertEqual((status.f_bfree, status.f_ffree), (0, 0))

    def test_killed_flight_recorder(self) -> None:
        process = self.begin_on_load("r", "-g", "-freq", "4000", "-ring-buffer", "0.7")
        versions = set()

        def has_been_replaced_twice() -> bool:
            versions.add((self.folder / "r.tb7").read_bytes()[:200])
            return len(versions) > 2

        self.wait_for(has_been_replaced_twice)
        self.run_sep("-mark", "the name still leads here", "-out", "r")
        process.kill()
        process.wait()

        self.assertIn("added names", self.sep("-finalize", "r").stderr)
        recording = self.recording()
        self.assertFalse(recording.summary["complete"])
        self.assertGreaterEqual(recording.summary["duration"], 0.7)
        check_split(self, recording)
        for kind in ("processes", "threads"):
            self.assertEqual([row["pid"] for row in recording.rows(kind)], [self.load.pid])
        self.assertTrue(all("main" in stack for stack in recording.stacks_of("seventy")))
        times = [row["time"] for row in recording.rows("samples")]
        self.assertEqual(len(times), len(set(times)))

    def test_stop_on_a_full_disk(self) -> None:
        with self.small_disk() as disk:
            for name, ring in (("disk/ring", RING), ("disk/plain", ())):
                process = self.begin_on_load(name, "-quiet", "-freq", "5000", *ring)
                self.fill(disk)
                self.read_until(process, "No space left")
                self.assertIn("No space left", self.run_sep("-stop", "-out", name, status=1))
                self.load.kill()
                self.run_sep("-snapshot", "copy", "-out", name)
                shutil.rmtree(disk / "fill")
                self.run_sep("-stop", "-out", name)
                self.assertEqual(process.wait(60), 0)
                self.assert_whole(name)
                self.assertEqual(self.recording(name).summary, self.recording("copy").summary)
            self.assertCountEqual(os.listdir(disk), ["ring.tb7", "plain.tb7"])

    def end_on_a_full_disk(self, disk: Path, *words: str) -> subprocess.Popen[str]:
        environment = os.environ | {"TMPDIR": str(self.folder)}
        process = self.begin_on_load("disk/r", "-freq", "5000", *words, env=environment)
        self.fill(disk)
        self.read_until(process, "No space left")
        self.load.kill()
        self.read_until(process, "Sampling has ended")
        return process

    def test_target_ends_on_a_full_disk(self) -> None:
        with self.small_disk() as disk:
            process = self.end_on_a_full_disk(disk)
            shutil.rmtree(disk / "fill")
            self.assertEqual(process.wait(60), 0)
            self.assert_whole("disk/r")

            (disk / "r.tb7").unlink()
            process = self.end_on_a_full_disk(disk, *RING)
            process.terminate()
            rescued = re.findall(r"is in '(.*)\.tb7'", process.communicate()[1])
            self.assertEqual((process.returncode, len(rescued)), (1, 1))
            self.assert_whole(rescued[0])

    def test_file_is_written_again(self) -> None:
        path = self.folder / "out/deep/r.tb7"
        for ring in ((), RING):
            path.parent.mkdir(parents=True)
            process = self.begin_on_load("out/deep/r", *ring)
            for text in ("", "another"):
                path.write_text(text)
                self.wait_for(lambda: self.summary("out/deep/r").get("samples"))
            (self.folder / "out").rename(self.folder / "gone")
            shutil.rmtree(self.folder / "gone")
            self.run_sep("-stop", "-out", "./out/deep/r.tb7")
            self.load.kill()
            self.assertEqual(process.wait(60), 0)
            self.assert_whole("out/deep/r")
            self.assertEqual(os.listdir(path.parent), ["r.tb7"])
            shutil.rmtree(self.folder / "out")

    def test_program_removes_the_file_after_the_collection(self) -> None:
        finished = f"{SEP} -report summary r -format json | grep -q '\"complete\": *true'"
        script = f"cd {self.folder}; until {finished}; do sleep 0.05; done 2>&-; rm r.tb7; exit 3"
        self.run_sep(*START, "-d", "0.2", "-out", "r", "--", "sh", "-c", script, status=6)
        summary = self.summary("r")
        self.assertEqual((summary["complete"], summary["program"]["status"]), (True, 3))

    def test_earlier_results_outlast_a_run_that_gives_none(self) -> None:
        def contents() -> dict[str, bytes]:
            return {name: (self.folder / name).read_bytes() for name in self.files()}

        def good_run() -> str:
            return self.run_sep(*START, "-out", "r", "--", SPLIT, "300")

        good_run()
        self.assertIn("is now 'r.tb7.old'", good_run())
        before = contents()
        self.run_sep(*START, "-nb", "-d", "100", "-freq", "10", "-out", "r")
        self.run_sep("-cancel", "-out", "r")
        self.assertEqual(contents(), before)

        for _ in range(2):
            self.run_sep(*START, "-start-paused", "-d", "0.01", "-out", "r")
        self.assertEqual(self.summary("r")["samples"], 0)
        good_run()
        self.assertEqual(self.files(), ["r.tb7", "r.tb7.old", "r.tb7.old.1"])
        self.assertLess(set(before.values()), set(contents().values()))

        before = contents()
        failing = ("--", "sh", "-c", f"{SPLIT} 300; exit 1")
        self.assertIn("'r.tb7.old.2'", self.run_sep(*START, "-out", "r", *failing, status=6))
        self.assertLess(set(before.values()), set(contents().values()))
        names = self.files()
        self.assertIn("is removed if this run succeeds", good_run())
        self.assertEqual(self.files(), names)
