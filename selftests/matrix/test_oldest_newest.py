#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The main job on the oldest and the newest kernel. ./run does more, on all of them."""

import unittest

from lab.guest import Guest
from lab.kernel import SERIES
from lib import ktap
from matrix import dkms
from package import job


class Ends(unittest.TestCase):
    def check(self, series: str) -> None:
        with Guest(kernel=series, module=dkms.build(self, series), randomize=True) as guest:
            job.check(self, guest)

    def test_oldest(self) -> None:
        self.check(next(iter(SERIES)))

    def test_newest(self) -> None:
        self.check(next(reversed(SERIES)))


if __name__ == "__main__":
    ktap.main()
