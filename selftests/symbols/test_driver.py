#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The scenes of test_changes.py, from the driver's own records of processes and mappings."""

import tempfile
from pathlib import Path

from lib import case, ktap
from lib.reports import Recording
from symbols import scenes
from symbols.asking import build


class Driver(case.Case):
    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        programs = [scenes.spinner(folder, name, "-static") for name in ("alpha", "omega")]
        cls.options = {"add": [*programs, build(folder / "init", scenes.INIT, "-static")]}
        super().setUpClass()

    def play(self, script: str) -> Recording:
        self.guest.write("scene", script)
        recording = self.collect("-engine timer -- sh -e scene")
        self.assertEqual(recording.summary["engine"], "timer")
        counts = scenes.spun(recording, "alpha", "omega")
        self.assertEqual(set(counts), {("alpha", "alpha"), ("omega", "omega")})
        return recording

    def test_container(self) -> None:
        self.play(scenes.CONTAINER)

    def test_deleted(self) -> None:
        self.play(scenes.DELETED)

    def test_short_lived_children(self) -> None:
        self.assertGreaterEqual(scenes.share_with_module(self.play(scenes.children(10)))[1], 0.99)


ktap.main()
