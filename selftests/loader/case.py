# SPDX-License-Identifier: GPL-2.0
"""What the loader's suites share: a guest whose installed module a test may swap."""

import unittest

from lab import product
from lab.guest import Guest
from lib.diagnosis import DOCTOR, Diagnosis

from . import modules

AS_ALICE = "setpriv --reuid=1000 --regid=1000 --init-groups"
AS_BOB = "setpriv --reuid=1001 --regid=1001 --init-groups"


def new_guest(append: str = "") -> Guest:
    module = product.module(modules.SERIES)
    return Guest(kernel=modules.SERIES, smp=1, module=module, append=append)


class Case(unittest.TestCase):
    guest: Guest
    timeout = 60.0

    @property
    def module_directory(self) -> str:
        return f"/lib/modules/{self.guest.kernel.release}"

    def expect(self, command: str, status: int = 0, *phrases: str) -> str:
        result = self.guest.run(command, self.timeout)
        output = result.stdout + result.stderr
        self.assertEqual(result.status, status, f"{command}\n{output}")
        for phrase in phrases:
            self.assertIn(phrase, output)
        return output

    def install(self, module: bytes | None, name: str = "extra/sepdrv.ko") -> None:
        """Makes it the only sepdrv below /lib/modules."""
        path = f"{self.module_directory}/{name}"
        directory = path.rpartition("/")[0]
        self.expect(f"cd /lib/modules/*; rm -f */sepdrv.ko* */*/sepdrv.ko*; mkdir -p {directory}")
        if module is not None:
            self.guest.write(path, module)

    def loaded(self) -> str:
        """The version in the kernel, or ""."""
        return self.guest.run("cat /sys/module/sepdrv/version").stdout.strip()

    def doctor(self, through: str = "", status: int = 0) -> Diagnosis:
        result = self.guest.run(f"{through} {DOCTOR}", self.timeout)
        self.assertEqual(result.status, status, result.stdout + result.stderr)
        return Diagnosis(self, result.stdout)

    def refused(self, status: int, *phrases: str, through: str = "") -> None:
        """-c foresees what -i then says."""
        for command in ("sepreg -c", "sepreg -i"):
            self.expect(f"{through} {command}", status, *phrases)
        self.assertEqual(self.loaded(), "")
