# SPDX-License-Identifier: GPL-2.0
"""Builds this checkout's tools and module, once in a process."""

import functools
import os
from pathlib import Path

from .checked import kernel_named
from .host import JOBS, ROOT, call, locked

_BUILD_NAME = os.environ.get("BUILD", "build")
BUILD = ROOT / _BUILD_NAME


@functools.cache
def tools() -> list[Path]:
    with locked(BUILD / "user"):
        call("make", JOBS, "user", f"BUILD={_BUILD_NAME}", cwd=ROOT)
    return [BUILD / "bin/sep", BUILD / "bin/sepreg"]


def make_module(series: str, *more: str) -> Path:
    directory = BUILD / f"kernel-{series}"
    arguments = [JOBS, "module", f"MODULE_DIR={directory}", "W=1", "KCFLAGS=-Werror", *more]
    with locked(directory):
        kernel_named(series).make(arguments, ROOT, [BUILD])
    return directory / "sepdrv.ko"


@functools.cache
def module(series: str) -> Path:
    return make_module(series)
