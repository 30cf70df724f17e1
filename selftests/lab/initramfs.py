# SPDX-License-Identifier: GPL-2.0
"""What a guest's root file system holds."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from . import debian
from .cpio import Cpio
from .host import LAB, LabError, cached, call, digest, note, program
from .kernel import Kernel

WORK = "/work"

# Fetched, not installed: installing busybox would change how this machine boots.
PACKAGES = ["busybox", "msr-tools"]
# Copied from this machine
PROGRAMS = ["bin/perf", "bin/setpriv", "bin/unshare", "bin/prlimit", "bin/taskset", "sbin/rtcwake"]
# Debian's modules: loaded at boot, and left for modprobe
BOOT_MODULES = ["virtio_pci", "virtio_console"]
MODULES = ["msr", "kvm", "kvm_amd"]

PASSWD = """\
root:x:0:0::/root:/bin/sh
alice:x:1000:1000::/home/alice:/bin/sh
bob:x:1001:1001::/home/bob:/bin/sh
nobody:x:65534:65534::/:/bin/false
"""
GROUP = """\
root:x:0:
sep:x:900:alice
alice:x:1000:
bob:x:1001:
nogroup:x:65534:
"""


def _fetch_packages(to: Path) -> None:
    note(f"fetching {', '.join(PACKAGES)}")
    with debian.archive() as archive:
        archive.unpack(PACKAGES, to)


@functools.cache
def _ldd(path: Path, _modified: int) -> list[str]:
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return []
    # It fails for a static program.
    listing = subprocess.run(["ldd", path], capture_output=True, text=True, check=False).stdout
    return re.findall(r"\s(/.*) \(0x", listing)


class Initramfs:
    """Begins with what the lab itself needs: init, the agent, busybox, kmod and the accounts."""

    def __init__(self, out: IO[bytes], kernel: Kernel) -> None:
        self._cpio = cpio = Cpio(out)
        self._kernel = kernel
        self._packages = cached(f"packages/{digest(repr(PACKAGES).encode())}", _fetch_packages)

        for name in ("proc", "sys", "run", "root", "home/alice", "home/bob"):
            cpio.directory(name)
        for name in ("tmp", "var/tmp", WORK):
            cpio.directory(name, 0o1777)
        cpio.file("etc/passwd", PASSWD.encode())
        cpio.file("etc/group", GROUP.encode())
        cpio.copy("lab/init", LAB / "inside/init")
        cpio.copy("lab/agent", program("agent"))
        for name, below in (("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")):
            cpio.link(f"lab/dev/{name}", f"/proc/self/fd{below}")

        # Last on PATH, so that a real program takes an applet's place.
        busybox = self._packages / "bin/busybox"
        self.add("lab/bin/busybox", busybox)
        for applet in set(call(busybox, "--list").split()) - {"busybox"}:
            cpio.link(f"lab/bin/{applet}", "busybox")
        for applet in ("sh", "env", "true", "false", "sleep"):
            cpio.link(f"bin/{applet}", "/lab/bin/busybox")

        self.add("bin/kmod", Path("/bin/kmod"))
        for name in ("depmod", "insmod", "lsmod", "modinfo", "modprobe", "rmmod"):
            cpio.link(f"sbin/{name}", "/bin/kmod")
        for number, module in enumerate(kernel.modules(BOOT_MODULES)):
            cpio.copy(f"lab/modules/{number:02}-{module.name}", module)

    def add(self, name: str, source: Path) -> None:
        """A file or a directory, with the shared libraries of the programs in it."""
        if not source.exists():
            raise LabError(f"cannot add '{source}' to the guest: there is no such file")
        self._cpio.copy(name, source)
        for file in filter(Path.is_file, source.rglob("*") if source.is_dir() else [source]):
            for library in _ldd(file.absolute(), file.stat().st_mtime_ns):
                if library not in self._cpio:
                    self._cpio.copy(library, Path(library))

    def add_tools(self) -> None:
        for name in PROGRAMS:
            self.add(name, Path("/usr", name))
        for name in ("rdmsr", "wrmsr"):
            self.add(f"sbin/{name}", self._packages / "usr/sbin" / name)

    def add_modules(self, names: Iterable[str], driver: Path | None) -> None:
        """Installs Debian's modules, and ours, where modprobe finds them."""
        release = self._kernel.release
        files = {f"kernel/{path.name}": path for path in self._kernel.modules([*MODULES, *names])}
        if driver:
            files[f"extra/sepdrv.ko{driver.name.partition('.ko')[2]}"] = driver
        for path in self._kernel.module_directory.glob("modules.*"):
            files[path.name] = path

        with tempfile.TemporaryDirectory(prefix="sep-modules-") as stage:
            directory = Path(stage, "lib/modules", release)
            for name, path in files.items():
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                (directory / name).write_bytes(path.read_bytes())
            call("depmod", "-b", stage, release)
            self._cpio.copy(f"lib/modules/{release}", directory)

    def add_tree(self, tree: Path) -> None:
        if not tree.is_dir():
            raise LabError(f"cannot lay '{tree}' over the guest's root: it is not a directory")
        self._cpio.copy("", tree)

    def finish(self) -> None:
        self._cpio.finish()
