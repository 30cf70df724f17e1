#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The fuzz targets still reach their parsers: each accepts its seeds, and not an empty input."""

import os
import subprocess
from pathlib import Path

from fuzz import seeds
from lib import ktap, local

REPLAY = ktap.BUILD / "selftests/fuzz/replay"


def replay(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([REPLAY, *words], capture_output=True, text=True, check=False)


class Seeds(local.Case):
    def test_every_target_has_seeds(self) -> None:
        self.assertEqual(replay().stdout.split(), list(seeds.TARGETS))

    def test_they_are_accepted(self) -> None:
        for target in seeds.TARGETS:
            with self.subTest(target):
                paths = seeds.write(self.folder, target)
                done = replay(f"--target={target}", *paths)
                self.assertTrue(paths)
                self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_an_empty_input_is_not(self) -> None:
        for target in seeds.TARGETS.keys() - {"tb7"}:  # a file may be cut after its head
            self.assertEqual(replay(f"--target={target}", os.devnull).returncode, 1, target)


if __name__ == "__main__":
    ktap.main()
