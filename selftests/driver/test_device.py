#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Runs the programs that use /dev/sepdrv directly."""

from lib import ktap
from lib.case import Case

PROGRAMS = [ktap.BUILD / "selftests/driver" / name for name in ("guest_ioctl", "guest_ring")]


class Device:
    def check(self, program):
        output = self.sh(program, timeout=400).stdout
        self.assertRegex(output, r"Totals: pass:[1-9]\d* fail:0 xfail:0 xpass:0 skip:0")

    def test_ioctls(self):
        self.check("./guest_ioctl")

    def test_ring(self):
        self.check("./guest_ring")


class Intel(Device, Case):
    options = {"cpu": "intel", "smp": 2, "add": PROGRAMS}


class Amd(Device, Case):
    options = {"cpu": "amd", "pmu": "late=50", "add": PROGRAMS}


ktap.main()
