# SPDX-License-Identifier: GPL-2.0
"""Builds Debian's QEMU with the model in it."""

import os
import re
import shutil
from pathlib import Path

from . import debian
from .host import CACHE, JOBS, LAB, cached, call, digest, locked, note

PROGRAM = "qemu-system-x86_64"
CONFIGURE = (
    "--target-list=x86_64-softmmu",
    "--without-default-features",
    "--enable-tcg",
    "--disable-docs",
    "--disable-tools",
    "--disable-debug-info",
    "--disable-werror",
    "--disable-install-blobs",
    "--with-git-submodules=ignore",
)

# One tree serves every version of the model, so that a change rebuilds only what it touches.
TREE = CACHE / "qemu/tree"


def _fetch(to: Path) -> None:
    note("fetching QEMU's source")
    with debian.archive(kind="deb-src") as archive:
        archive.unpack_source("qemu", to / "source")


def _apply(patch: bytes, source: Path) -> None:
    applied = source / "lab.patch"
    if applied.exists() and applied.read_bytes() == patch:
        return
    files = [source / os.fsdecode(name) for name in re.findall(rb"(?m)^--- a/(\S+)", patch)]
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}
    if applied.exists():
        call("patch", "-p1", "--force", "--reverse", "-i", applied, cwd=source)
        applied.unlink()
    pending = source / "pending.patch"
    pending.write_bytes(patch)
    call("patch", "-p1", "--force", "--dry-run", "-i", pending, cwd=source)
    call("patch", "-p1", "--force", "-i", pending, cwd=source)
    pending.rename(applied)
    for file, (text, modified) in before.items():
        if file.read_bytes() == text:  # ninja goes by the time
            os.utime(file, ns=(modified, modified))


def _copy_changed(model: dict[str, bytes], to: Path) -> None:
    to.mkdir(exist_ok=True)
    for name, text in model.items():
        if not (to / name).exists() or (to / name).read_bytes() != text:
            (to / name).write_bytes(text)


def _build(patch: bytes, model: dict[str, bytes], to: Path) -> None:
    source, build = cached("qemu/tree", _fetch) / "source", TREE / "build"
    with locked(build):
        _apply(patch, source)
        _copy_changed(model, source / "target/i386/pmu")
        if (build / "build.ninja").exists():
            note("rebuilding QEMU with the changed model")
        else:
            note("building QEMU, once; this takes some minutes")
            build.mkdir(exist_ok=True)
            call(source / "configure", *CONFIGURE, cwd=build)
        call("ninja", JOBS, PROGRAM, cwd=build)
        shutil.copy(build / PROGRAM, to)


def binary() -> Path:
    patch = (LAB / "qemu.patch").read_bytes()
    model = {path.name: path.read_bytes() for path in sorted((LAB / "model").iterdir())}
    key = digest(patch, *model.values())
    return cached(f"qemu/{key}", lambda to: _build(patch, model, to)) / PROGRAM
