#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Copied stacks on each of the driver's engines, and in the same guest the cases of targets."""

from lib import ktap
from lib.ktap import WORKLOADS
from stacks import shapes
from stacks.shapes import CUT, WALKED, WHOLE
from targets import cases


class Driver(cases.Targets):
    options = {"add": [WORKLOADS / name for name in ("unframed", "unframed32", "fragile")]}
    engine = "-engine direct -ec cycles:sa=500009"
    threads = 200
    split = "./split 400"

    def check_engine(self, options, scale=1, whole=WHOLE, cut=CUT):
        """One collection each, since symbolization is slow under emulation.

        The rarest stacks that must be seen, those in the vdsos, get some 20 samples.
        """
        script = (
            f"./unframed {1500000 * scale} {' '.join(whole | cut)}; "
            f"./unframed {4000000 * scale} vdso vdso vdso kernel; ./unframed32 {600 * scale}"
        )
        recording = self.collect(f"{options} -stacks copy -- sh -c '{script}'")
        shapes.check_shapes(self, recording, whole, cut)
        shapes.check_vdso_and_kernel(self, recording)
        shapes.check_32_bits(self, recording)

    def test_shared_with_a_larger_copy(self):
        whole = WHOLE | {"wide": WALKED["wide"]}
        cut = {name: shape for name, shape in CUT.items() if name not in whole}
        self.check_engine("-engine shared -ec cycles:sa=300007 -stack-size 128K", 1, whole, cut)

    @ktap.thorough
    def test_direct(self):
        self.check_engine("-engine direct -ec cycles:sa=300007")

    @ktap.thorough
    def test_timer(self):
        self.check_engine("-engine timer -freq 2000", 6)


ktap.main()
