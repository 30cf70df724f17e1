# SPDX-License-Identifier: GPL-2.0
"""Programs that are built against conda-forge's ittapi, the library that VTune's users link."""

import functools
from pathlib import Path

from lab.host import cached, call, digest
from runtimes.fetch import from_conda

SOURCE = Path(__file__).with_name("annotated.c")


@functools.cache
def annotated() -> Path:
    """The program of annotated.c."""
    prefix = from_conda("ittapi-static")
    flags = ("-O1", "-g", "-fno-omit-frame-pointer", "-Wall", "-Werror", "-pthread")

    def fill(folder: Path) -> None:
        inputs = ("-isystem", prefix / "include", SOURCE, prefix / "lib/libittnotify.a", "-ldl")
        call("gcc", *flags, *inputs, "-o", folder / "annotated")

    return cached(f"itt/annotated-{digest(SOURCE.read_bytes())}", fill) / "annotated"


def python() -> Path:
    """An interpreter that can import ittapi."""
    return from_conda("ittapi", "python=3.12") / "bin/python3"
