# SPDX-License-Identifier: GPL-2.0
"""Debian's kernels: the image, its modules, and the headers to build ours against."""

import lzma
import os
import re
import shlex
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import debian
from .host import CACHE, LabError, cached, call, digest, locked, note


@dataclass(frozen=True)
class Series:
    suites: tuple[str, ...]
    flavour: str  # as in the meta-packages linux-image-FLAVOUR and linux-headers-FLAVOUR
    own_tools: bool = False  # its kbuild needs a newer compiler and libc than Debian 12's


SERIES = {
    "5.10": Series(("bullseye",), "amd64"),
    "6.1": Series(debian.STABLE, "amd64"),
    "6.12": Series(debian.STABLE, "6.12-amd64"),
    "6.12-rt": Series(debian.STABLE, "6.12-rt-amd64"),
    "7.3": Series(("trixie", "trixie-backports"), "amd64", own_tools=True),
}

# Offsets in a bzImage's header
SETUP_SECTORS, PAYLOAD_FIELDS = 0x1F1, 0x248

# What kbuild runs, for a series with tools of its own
TOOLS = "bash binutils coreutils dash diffutils findutils grep kmod make mawk sed".split()


def _packages(series: Series, archive: debian.Archive) -> tuple[list[str], list[str]]:
    """Those of the kernel itself, and those of the tools that build modules for it."""
    # A backport is chosen only when it is asked for by name.
    pin = f"/{series.suites[-1]}" if series.own_tools else ""
    packages = [f"linux-{part}-{series.flavour}{pin}" for part in ("image", "headers")]
    tools = list(TOOLS)
    for package in packages:  # which grows meanwhile
        for name in archive.dependencies(package):
            if re.match(r"linux-.*\d\.\d", name) and name + pin not in packages:
                packages.append(name + pin)
            elif re.match("linux-(headers|kbuild)", package) and not name.startswith("linux-"):
                tools.append(name)
    return packages, tools


class Kernel:
    has_acpi = True

    def __init__(self, series: str) -> None:
        if series not in SERIES:
            raise LabError(f"no kernel '{series}': the lab has {', '.join(SERIES)}")
        self.series = series
        self.tree = cached(f"kernels/{series}", self._fill)
        self.headers = next(self.tree.glob("usr/src/linux-headers-*-amd64"))
        self.release = self.headers.name.removeprefix("linux-headers-")
        self.image = self._find(f"boot/vmlinuz-{self.release}", "usr/lib/modules/*/vmlinuz")
        self.module_directory = self._find("*/modules/*/kernel", "usr/*/modules/*/kernel").parent

    def _fill(self, to: Path) -> None:
        note(f"fetching Linux {self.series}")
        series = SERIES[self.series]
        with debian.archive(series.suites) as archive:
            archive.unpack(_packages(series, archive)[0], to)
        if not series.own_tools:
            makefile = next(to.glob("usr/src/linux-headers-*-amd64/Makefile"))
            home = CACHE / "kernels" / self.series
            makefile.write_text(makefile.read_text().replace("/usr/src/", f"{home}/usr/src/"))

    def _add_tools(self) -> None:
        """Its compiler is fetched only once something is built with it."""
        series, awk = SERIES[self.series], self.tree / "usr/bin/awk"
        with locked(self.tree):
            if awk.is_symlink():
                return
            note(f"fetching the compiler for Linux {self.series}")
            with debian.archive(series.suites) as archive:
                archive.unpack_with_dependencies(_packages(series, archive)[1], self.tree)
            # What the packages' own scripts would have done
            for name in ("bin", "sbin", "lib", "lib64"):
                if not (self.tree / name).exists():
                    (self.tree / name).symlink_to(f"usr/{name}")
            awk.symlink_to("mawk")

    def decompressed(self) -> Path:
        """The image as an ELF file. QEMU enters that directly, at a fixed address."""
        return cached(f"kernels/vmlinux-{self.release}", self._decompress) / "vmlinux"

    def _decompress(self, to: Path) -> None:
        image = self.image.read_bytes()
        offset, length = struct.unpack_from("<II", image, PAYLOAD_FIELDS)
        offset += 512 * (1 + image[SETUP_SECTORS])
        payload = image[offset : offset + length - 4]  # its own size is appended to it
        tool, ending = ("xz", "xz") if payload.startswith(b"\xfd7zXZ") else ("zstd", "zst")
        (to / f"vmlinux.{ending}").write_bytes(payload)
        call(tool, "-d", *(["--rm"] if tool == "zstd" else []), to / f"vmlinux.{ending}")

    def _find(self, *patterns: str) -> Path:
        for pattern in patterns:
            for path in self.tree.glob(pattern):
                return path
        raise LabError(f"{self.tree} has no {patterns[0]}: remove it to fetch it again")

    def make(self, arguments: list[str], cwd: Path, directories: Iterable[Path] = ()) -> str:
        """Runs make in CWD with KDIR set, and with a compiler that suits the kernel.

        DIRECTORIES are those outside CWD that it must see.
        """
        if not SERIES[self.series].own_tools:
            return call("make", *arguments, f"KDIR={self.headers}", "CC=gcc", cwd=cwd)
        self._add_tools()
        script = ["set -e"]
        for directory in (Path("/proc"), Path("/dev"), Path("/tmp"), cwd, *directories):
            inside = self.tree / directory.relative_to("/")
            script += [
                shlex.join(["mkdir", "-p", str(inside)]),
                shlex.join(["mount", "--rbind", str(directory), str(inside)]),
            ]
        make = ["make", "-C", str(cwd), *arguments, f"KDIR=/usr/src/{self.headers.name}"]
        script.append(shlex.join(["chroot", str(self.tree), "env", "PATH=/usr/bin", *make]))
        user = ["--map-root-user"] if os.geteuid() else []
        return call("unshare", "--mount", *user, "sh", "-c", "\n".join(script))

    def modules(self, names: Iterable[str]) -> list[Path]:
        """These modules and the ones that they need, uncompressed, in an order that loads."""
        wanted = list(names)
        key = digest(self.release.encode(), *(name.encode() for name in wanted))
        directory = cached(f"kernels/modules/{key}", lambda to: self._copy_modules(wanted, to))
        return [directory / name for name in (directory / "order").read_text().split()]

    def _copy_modules(self, names: list[str], to: Path) -> None:
        def name_of(path: str) -> str:
            return Path(path).name.partition(".")[0].replace("-", "_")

        files = {name_of(path.name): path for path in self.module_directory.rglob("*.ko*")}
        builtin = set(map(name_of, (self.module_directory / "modules.builtin").read_text().split()))
        order: list[str] = []

        def copy(name: str) -> None:
            if name in builtin or f"{name}.ko" in order:
                return
            if name not in files:
                raise LabError(f"Linux {self.release} has no module '{name}'")
            data = files[name].read_bytes()
            target = to / f"{name}.ko"
            target.write_bytes(lzma.decompress(data) if files[name].suffix == ".xz" else data)
            for needed in re.findall(r"[\w-]+", call("modinfo", "-F", "depends", target)):
                copy(name_of(needed))
            order.append(target.name)

        for name in names:
            copy(name_of(name))
        (to / "order").write_text("\n".join(order))
