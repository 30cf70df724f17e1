# SPDX-License-Identifier: GPL-2.0
"""A KVM guest for the cases of a class, with the driver loaded there and in its host."""

from typing import ClassVar

from lab.host import program
from lab.nested import KvmGuest
from lib import case


class Case(case.Case):
    """Under -icount, time is instructions: the vCPU's, and those that KVM runs for it."""

    inner: ClassVar[KvmGuest]

    @classmethod
    def setUpClass(cls) -> None:
        inner = KvmGuest(cpu="zen4", smp=1, icount=True, add=[program("shapes")])
        cls.guest = cls.inner = cls.enterClassContext(inner)
        for guest in (inner, inner.host):
            result = guest.run("sepreg -i")
            assert result.status == 0, result.stderr
