# SPDX-License-Identifier: GPL-2.0
"""Module files that a loader may meet, besides the right one."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from lab import product
from lab.host import ROOT, call
from lab.kernel import Kernel
from package.root import VERSION

SERIES = "6.12"
OLDER = "".join("0" if letter.isdigit() else letter for letter in VERSION)
NEWER = OLDER.replace("0", "9")


def _stripped(module: Path) -> bytes:
    with tempfile.TemporaryDirectory() as work:
        call("strip", "--strip-debug", "--remove-section=.BTF", "-o", f"{work}/module", module)
        return Path(work, "module").read_bytes()


@functools.cache
def ours() -> bytes:
    return _stripped(product.module(SERIES))


def _replaced(module: bytes, old: bytes, new: bytes) -> bytes:
    assert old in module and len(old) == len(new)
    return module.replace(old, new)


def versioned(version: str) -> bytes:
    return _replaced(ours(), f"{VERSION}\0".encode(), f"{version}\0".encode())


def rebuilt() -> bytes:
    """The same version, from sources that were edited."""
    checksum = call("modinfo", "-F", "srcversion", product.module(SERIES)).strip()
    return _replaced(ours(), checksum.encode(), b"0" * len(checksum))


def with_other_headers() -> bytes:
    """As if built for this release with another configuration: a symbol's checksum differs."""
    module = bytearray(ours())
    module[module.index(b"module_layout\0") - 8] ^= 1
    return bytes(module)


@functools.cache
def other_driver(series: str = SERIES) -> bytes:
    """Version 0.0.1. Its parameter abi= is the one interface that it speaks."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shutil.copy(ROOT / "selftests/loader/other_driver.c", work / "sepdrv.c")
        shutil.copy(ROOT / "kernel/uapi/sepdrv.h", work)
        (work / "Kbuild").write_text("obj-m := sepdrv.o\n")
        call("make", "-C", Kernel(series).headers, f"M={work}", "CC=gcc", "modules")
        return _stripped(work / "sepdrv.ko")


@functools.cache
def signed() -> bytes:
    """By a key that no kernel knows, whose name is "stranger"."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "sepdrv.ko").write_bytes(ours())
        request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=stranger -keyout key -out cert"
        call("openssl", *request.split(), cwd=work)
        signer = Kernel(SERIES).headers / "scripts/sign-file"
        call(signer, "sha256", "key", "cert", "sepdrv.ko", cwd=work)
        return (work / "sepdrv.ko").read_bytes()


def compressed(program: str) -> bytes:
    return subprocess.run([program], input=ours(), capture_output=True, check=True).stdout
