# SPDX-License-Identifier: GPL-2.0
"""Kernels unlike Debian's: small, built by clang, with or without the optional facilities."""

import functools
from collections.abc import Iterable
from pathlib import Path

from lab import debian
from lab.host import JOBS, cached, call, digest, note
from lab.kernel import Kernel

SOURCE = "linux-source-6.12"

# On top of allnoconfig, what a lab guest needs
BARE = """
    64BIT SMP ACPI PCI HIGH_RES_TIMERS MODULES MODULE_UNLOAD BLK_DEV_INITRD BINFMT_ELF
    BINFMT_SCRIPT DEVTMPFS TMPFS CGROUPS SECURITYFS DEBUG_FS NET UNIX INET SERIAL_8250
    SERIAL_8250_CONSOLE VIRTIO_MENU VIRTIO_PCI VIRTIO_CONSOLE UNWINDER_ORC
"""
TRACING = f"{BARE} KPROBES FTRACE KPROBE_EVENTS"


@functools.cache
def _source() -> Path:
    def fetch(to: Path) -> None:
        note(f"fetching {SOURCE}")
        with debian.archive() as archive:
            archive.unpack([SOURCE], to)
        call("tar", "-xf", to / f"usr/src/{SOURCE}.tar.xz", "--no-same-owner", "-C", to)
        call("rm", "-r", to / "usr")

    return cached(f"kernels/{SOURCE}", fetch) / SOURCE


def tree(config: str, *targets: str) -> Path:
    """The kernel's output directory, after making TARGETS."""
    options = config.split()

    def build(to: Path) -> None:
        make = ["make", "-C", str(_source()), JOBS, "LLVM=1", f"O={to}"]
        note(f"making {' '.join(targets)} with clang")
        (to / "wanted").write_text("".join(f"CONFIG_{option}=y\n" for option in options))
        call(*make, "allnoconfig", f"KCONFIG_ALLCONFIG={to}/wanted")
        call(*make, *targets)

    return cached(f"kernels/clang-{digest(repr((options, targets)).encode())}", build)


class BareKernel(Kernel):
    """Has neither kprobes nor tracepoints, nor modules of its own."""

    def __init__(self) -> None:
        self.series = "bare"
        self.tree = self.headers = self.module_directory = tree(BARE, "bzImage", "modules")
        self.release = (self.tree / "include/config/kernel.release").read_text().strip()
        self.image = self.tree / "arch/x86/boot/bzImage"

    def decompressed(self) -> Path:
        return self.image  # it has no other entry, and does not randomize its address

    def modules(self, names: Iterable[str]) -> list[Path]:
        return []
