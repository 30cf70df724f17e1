# SPDX-License-Identifier: GPL-2.0
"""This machine, behind the interface of a lab guest. Only --host loads the driver on it."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.guest import LabError, Result

from .ktap import SEP


class ThisMachine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def run(self, shell_text: str, timeout: float = 60) -> Result:
        done = subprocess.run(
            ["sh", "-c", shell_text],
            cwd=self._folder,
            env=os.environ | {"PATH": f"{SEP.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def read(self, path: str) -> bytes:
        return (self._folder / path).read_bytes()


@contextmanager
def with_driver(add: Iterable[Path]) -> Iterator[ThisMachine]:
    """Works in an empty folder with these programs, and leaves the driver as it found it."""
    was_loaded = Path("/sys/module/sepdrv").exists()
    with tempfile.TemporaryDirectory() as folder:
        for program in add:
            shutil.copy(program, folder)
        machine = ThisMachine(Path(folder))
        try:
            ready = machine.run(
                f"{':' if was_loaded else 'sepreg -i'} && "
                "sep -start -quiet -engine direct -out r -d 0.1",
                timeout=600,
            )
            if ready.status:
                raise LabError(f"the direct engine cannot run on this machine:\n{ready.stderr}")
            yield machine
        finally:
            if not was_loaded:
                machine.run("sepreg -u")
