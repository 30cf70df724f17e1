# SPDX-License-Identifier: GPL-2.0
"""The real language runtimes: Debian 12's as installed, and other releases' from the cache.

Another release's packages are unpacked with every dependency, the C library included. Each program
is then pointed at that tree's dynamic loader and libraries. So it runs without a chroot or a
wrapper, and sep finds every file that it maps at the path in /proc/PID/maps.
"""

import os
from pathlib import Path

from lab import debian
from lab.host import CACHE, cached, call, digest, note

LIBRARIES = ("usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu")
LOADER = "ld-linux-x86-64.so.2"
JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")


def _is_dynamic_program(path: Path) -> bool:
    if ".so" in path.suffixes or not os.access(path, os.X_OK):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF" and " INTERP " in call("readelf", "-lW", path)


def _relocate(tree: Path, home: Path) -> None:
    """Makes TREE self-contained, for when it has been moved to HOME."""
    directories = [name for name in LIBRARIES if (tree / name).is_dir()]
    loader = next(home / name / LOADER for name in directories if (tree / name / LOADER).exists())
    search_path = ":".join(str(home / name) for name in directories)
    for path in list(tree.rglob("*")):
        if path.is_symlink():
            if (target := path.readlink()).is_absolute():
                path.unlink()
                path.symlink_to(home / target.relative_to("/"))
        elif path.is_file() and _is_dynamic_program(path):
            # Unlike DT_RUNPATH, DT_RPATH also serves the libraries that the program loads.
            call("patchelf", "--force-rpath", "--add-rpath", search_path, path)
            call("patchelf", "--set-interpreter", loader, path)


def from_debian(suite: str, *packages: str) -> Path:
    """The root of a tree that has these packages of SUITE. It is fetched on first use."""
    name = f"runtimes/{suite}-{packages[0]}-{digest(repr(packages).encode())}"

    def fill(tree: Path) -> None:
        note(f"fetching {', '.join(packages)} from Debian {suite}")
        with debian.archive((suite,)) as archive:
            archive.unpack_with_dependencies(list(packages), tree)
        _relocate(tree, CACHE / name)

    return cached(name, fill)


def python() -> Path:
    """One with perf trampolines, which came with 3.12. Debian 12 has 3.11."""
    return from_debian("trixie", "python3.13") / "usr/bin/python3.13"


def node() -> Path:
    return Path("/usr/bin/node")


def java(program: str = "java") -> Path:
    """A program of the JDK."""
    return JDK / "bin" / program
