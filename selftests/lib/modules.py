# SPDX-License-Identifier: GPL-2.0
"""Builds the small kernel modules of selftests/modules for a lab guest."""

import os
import shutil
from pathlib import Path

from lab.host import ROOT, cached, call, digest
from lab.kernel import Kernel

MAKEFILE = "module:\n\t$(MAKE) -C $(KDIR) M=$(CURDIR) modules\n"


def module(name: str) -> Path:
    source = ROOT / f"selftests/modules/{name}.c"
    kernel = Kernel(os.environ.get("SEP_LAB_KERNEL") or "6.12")

    def build(work: Path) -> None:
        shutil.copy(source, work)
        (work / "Kbuild").write_text(f"obj-m := {name}.o\n")
        (work / "Makefile").write_text(MAKEFILE)
        kernel.make(["module"], work)
        call("strip", "--strip-debug", work / f"{name}.ko")

    key = digest(source.read_bytes(), kernel.release.encode())
    return cached(f"programs/{name}-{key}", build) / f"{name}.ko"
