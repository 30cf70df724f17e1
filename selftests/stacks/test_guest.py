#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Copied stacks on each of the driver's engines."""

from lib import ktap
from lib.case import Case
from lib.ktap import WORKLOADS
from stacks import shapes
from stacks.shapes import CUT, MAIN, WHOLE


class Engines(Case):
    options = {"add": [WORKLOADS / "unframed", WORKLOADS / "unframed32"]}

    def on_each_engine(self, arguments):
        for engine in ("direct", "shared", "timer"):
            rate = "-freq 1000" if engine == "timer" else "-ec cycles:sa=300007"
            with self.subTest(engine):
                yield self.collect(f"-engine {engine} {rate} -g {arguments}")

    def test_known_shapes(self):
        for recording in self.on_each_engine(f"-- ./unframed 2000000 {' '.join(WHOLE | CUT)}"):
            shapes.check_shapes(self, recording, WHOLE, CUT)

    def test_vdso_and_kernel(self):
        for recording in self.on_each_engine("-- ./unframed 4000000 vdso kernel"):
            shapes.check_borders(self, recording)

    def test_32_bits(self):
        for recording in self.on_each_engine("-- ./unframed32 400"):
            shapes.check_32_bits(self, recording)

    def test_larger_stack_size(self):
        for recording in self.on_each_engine("-stack-size 128K -- ./unframed 2000000 wide"):
            shapes.check_shapes(self, recording, {"wide": "leaf( descend){100} wide" + MAIN}, {})


ktap.main()
