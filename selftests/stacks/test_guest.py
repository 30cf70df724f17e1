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

    def check_engine(self, options, scale=1, whole=WHOLE, cut=CUT):
        """One collection each, since naming is slow under emulation."""
        script = (
            f"./unframed {1500000 * scale} {' '.join(whole | cut)}; "
            f"./unframed {2000000 * scale} vdso kernel; ./unframed32 {150 * scale}"
        )
        recording = self.collect(f"{options} -g -- sh -c '{script}'")
        shapes.check_shapes(self, recording, whole, cut)
        shapes.check_borders(self, recording)
        shapes.check_32_bits(self, recording)

    def test_direct(self):
        self.check_engine("-engine direct -ec cycles:sa=300007")

    def test_shared_with_a_larger_copy(self):
        whole = WHOLE | {"wide": "leaf( descend){100} wide" + MAIN}
        cut = {name: shape for name, shape in CUT.items() if name not in whole}
        self.check_engine("-engine shared -ec cycles:sa=300007 -stack-size 128K", 1, whole, cut)

    def test_timer(self):
        self.check_engine("-engine timer -freq 2000", 8)


ktap.main()
