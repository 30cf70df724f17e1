# SPDX-License-Identifier: GPL-2.0
"""Builds Debian's QEMU with the model in it."""

import json
import os
import re
import shlex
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
    "--without-default-devices",
    "--with-devices-x86_64=lab",
    "--disable-stack-protector",
    "--disable-pie",
    "--enable-trace-backends=nop",
    "--cxx=false",
)
DEVICES = ("Q35", "VIRTIO_PCI", "VIRTIO_SERIAL", "HPET")
# One object that knows the target and one that does not: their flags are everyone's.
PRECOMPILE_AS = ("hw/core/qdev.c", "hw/i386/x86.c")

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


def _precompile(build: Path) -> None:
    """Most of QEMU's files are shorter than the header that they all begin with."""
    call("ninja", "config-poison.h", "x86_64-softmmu-config-target.h", cwd=build)
    headers = build / "qemu/osdep.h.gch"
    headers.mkdir(parents=True)
    (build / "qemu/osdep.h").symlink_to("../../source/include/qemu/osdep.h")
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if entry["file"].endswith(PRECOMPILE_AS):
            flags = shlex.split(entry["command"].partition(" -MD ")[0])
            output = headers / Path(entry["file"]).stem
            call(*flags, "-o", output, "qemu/osdep.h", cwd=build)


def _configure(source: Path, build: Path, compiler: bytes) -> None:
    shutil.rmtree(build, ignore_errors=True)
    build.mkdir()
    devices = "".join(f"CONFIG_{name}=y\n" for name in DEVICES)
    (source / "configs/devices/x86_64-softmmu/lab.mak").write_text(devices)
    (build / "cc").write_bytes(compiler)
    (build / "cc").chmod(0o755)
    call(source / "configure", *CONFIGURE, f"--cc={build / 'cc'}", cwd=build)
    _precompile(build)
    (build / "configured").touch()


def _build(patch: bytes, model: dict[str, bytes], compiler: bytes, to: Path) -> None:
    source = cached("qemu/tree", _fetch) / "source"
    build = TREE / f"build-{_configuration_key(compiler)}"
    with locked(TREE / "build"):
        _apply(patch, source)
        _copy_changed(model, source / "target/i386/pmu")
        if (build / "configured").exists():
            note("rebuilding QEMU with the changed model")
        else:
            note("building QEMU, once; this takes a minute or two")
            _configure(source, build, compiler)
        call("ninja", JOBS, PROGRAM, cwd=build)
        shutil.copy(build / PROGRAM, to)


def _configuration_key(compiler: bytes) -> str:
    return digest(compiler, repr((CONFIGURE, DEVICES)).encode())


def binary() -> Path:
    patch = (LAB / "qemu.patch").read_bytes()
    model = {path.name: path.read_bytes() for path in sorted((LAB / "model").iterdir())}
    compiler = (LAB / "qemu-cc").read_bytes()
    key = digest(patch, *model.values(), _configuration_key(compiler).encode())
    return cached(f"qemu/{key}", lambda to: _build(patch, model, compiler, to)) / PROGRAM
