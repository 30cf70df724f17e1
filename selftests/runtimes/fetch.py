# SPDX-License-Identifier: GPL-2.0
"""Fetches real runtimes into the cache, from a release of Debian or from conda-forge.

A release's packages are unpacked with every dependency, the C library included. Each program
is then pointed at that tree's dynamic loader and libraries. So it runs without a chroot or a
wrapper, and sep finds every file that it maps at the path in /proc/PID/maps.
"""

import os
import shutil
import unittest
from pathlib import Path

from lab import debian
from lab.host import CACHE, cached, call, digest, locked, note

LIBRARIES = ("usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu")
LOADER = "ld-linux-x86-64.so.2"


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


def from_conda(*packages: str) -> Path:
    """The prefix of an environment that has these packages, such as "python=3.12".

    What needs it cannot run where micromamba is missing.
    """
    prefix = CACHE / "runtimes" / "-".join(("conda", *packages)).replace("=", "")
    # An environment holds its own path, so it is made in place.
    finished = prefix / "finished"
    if finished.exists():
        return prefix
    if not shutil.which("micromamba"):
        raise unittest.SkipTest("this needs micromamba, to fetch from conda-forge")
    with locked(prefix):
        if not finished.exists():
            note(f"fetching {', '.join(packages)} from conda-forge")
            shutil.rmtree(prefix, ignore_errors=True)
            call("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *packages)
            finished.touch()
    return prefix
