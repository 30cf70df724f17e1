# SPDX-License-Identifier: GPL-2.0
"""The checked kernel: small, built from Debian's source, with the checks that Debian's lack."""

import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from . import debian
from .host import JOBS, LAB, LabError, cached, call, digest, note
from .kernel import SERIES, Kernel

NAME = "checked"
NAMES = (*SERIES, NAME)

SOURCE = "linux-source-6.12"
CONFIG = LAB / "checked.config"
COMPILER = LAB / "checked-cc"

# What the build reads, which is a tenth of the source
PARTS = """
    *Kconfig* *Makefile* *Kbuild* arch/x86 include init io_uring kernel lib mm scripts security usr
    drivers/base drivers/char drivers/clocksource drivers/pci drivers/rtc drivers/tty drivers/virtio
    fs/devpts fs/debugfs fs/kernfs fs/proc fs/ramfs fs/sysfs fs/tracefs
    tools/arch/x86 tools/build tools/include tools/lib tools/objtool tools/scripts
""".split()
# The files of these, without their subdirectories
SHALLOW_PARTS = ["fs/*.[ch]"]

# Modules get KASAN and UBSAN, and so does what holds the driver's objects or copies to them.
SANITIZED = """
    kernel/cpu kernel/cred kernel/irq_work kernel/kprobes kernel/notifier kernel/pid kernel/smp
    kernel/tracepoint kernel/workqueue kernel/events/core kernel/time/hrtimer lib/list_debug
    lib/timerqueue lib/usercopy fs/d_path fs/select arch/x86/kernel/nmi arch/x86/lib/usercopy
""".split()

PRECOMPILED = """
    kconfig compiler_types module slab mm fs sched/signal device interrupt uaccess seq_file cpu
    syscalls security swap pagemap proc_fs debugfs highmem
""".split()

# Without ACPI's timer, Linux measures the APIC's against the tick, and a busy host spoils that.
APIC = "arch/x86/kernel/apic/apic.c"
APIC_RATE = ("lapic_timer_period = 0;", "lapic_timer_period = 1000000000 / HZ;")

# gcc 12 leaves these calls unchecked.
CHECKED_CALLS = " ".join(f"-D{name}=__asan_{name}" for name in ("memcpy", "memmove", "memset"))


def _unpack(to: Path) -> None:
    package = to / "package"
    with debian.archive() as archive:
        archive.unpack([SOURCE], package)
    call(
        *("tar", "-xf", package / f"usr/src/{SOURCE}.tar.xz", "-C", to, "--no-same-owner"),
        *("--strip-components=1", "--wildcards", *(f"{SOURCE}/{part}" for part in PARTS)),
        *("--no-wildcards-match-slash", *(f"{SOURCE}/{part}" for part in SHALLOW_PARTS)),
    )
    shutil.rmtree(package)


def _adapt(tree: Path) -> None:
    (tree / APIC).write_text((tree / APIC).read_text().replace(*APIC_RATE))
    for path in map(Path, SANITIZED):
        with (tree / path.parent / "Makefile").open("a") as makefile:
            for sanitizer in ("KASAN", "UBSAN"):
                print(f"{sanitizer}_SANITIZE_{path.name}.o := y", file=makefile)


def _make(tree: Path, *arguments: str) -> None:
    make = ["make", "-s", JOBS, f"CC={COMPILER}", "HOSTCFLAGS=-O1 -w"]
    call("env", "KASAN_SANITIZE=n", "UBSAN_SANITIZE=n", *make, *arguments, cwd=tree)


def _configure(tree: Path) -> None:
    _make(tree, "allnoconfig", f"KCONFIG_ALLCONFIG={CONFIG}")
    wanted = {line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_")}
    if refused := wanted - set((tree / ".config").read_text().splitlines()):
        raise LabError(f"{SOURCE} does not grant {', '.join(sorted(refused))}")


def _precompile(tree: Path) -> None:
    """With the flags that kbuild gives an ordinary file."""
    _make(tree, "lib/bcd.o")
    command = (tree / "lib/.bcd.o.cmd").read_text().partition(" -DKBUILD_")[0]
    flags = shlex.split(command.partition(" -nostdinc ")[2])
    includes = "".join(f"#include <linux/{name}.h>\n" for name in PRECOMPILED)
    (tree / "precompiled.h").write_text(f"{includes}#undef __LINUX_COMPILER_VERSION_H\n")
    call(COMPILER, "-nostdinc", *flags, "precompiled.h", cwd=tree)


def _build(tree: Path) -> None:
    note("building the checked kernel, once; this takes a few minutes")
    _unpack(tree)
    _adapt(tree)
    _configure(tree)
    _precompile(tree)
    _make(tree, "vmlinux", "modules")


class CheckedKernel(Kernel):
    has_acpi = False

    def __init__(self) -> None:
        recipe = digest(*(path.read_bytes() for path in (CONFIG, COMPILER, Path(__file__))))
        self.series = NAME
        self.tree = cached(f"kernels/{NAME}-{recipe}", _build)
        self.headers = self.module_directory = self.tree
        self.release = (self.tree / "include/config/kernel.release").read_text().strip()
        self.image = self.tree / "vmlinux"

    def decompressed(self) -> Path:
        return self.image

    def make(self, arguments: list[str], cwd: Path, directories: Iterable[Path] = ()) -> str:
        settings = [f"KDIR={self.tree}", "CC=gcc", f"CFLAGS_MODULE={CHECKED_CALLS}"]
        return call("make", *arguments, *settings, cwd=cwd)

    def modules(self, names: Iterable[str]) -> list[Path]:
        """What the lab needs is built in, and there is nothing else."""
        return []


def kernel_named(name: str) -> Kernel:
    return CheckedKernel() if name == NAME else Kernel(name)
