# SPDX-License-Identifier: GPL-2.0
"""Writes a file tree with a merged /usr in the format that Linux unpacks at boot."""

import os
import stat
from pathlib import Path, PurePosixPath
from typing import IO

MERGED = ("bin", "sbin", "lib", "lib64")


def _merged(name: str) -> PurePosixPath:
    path = PurePosixPath(os.path.normpath(f"/{name}").lstrip("/"))
    return "usr" / path if path.parts and path.parts[0] in MERGED else path


class Cpio:
    """Everything belongs to root. An entry replaces an earlier one of the same name."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._written = {PurePosixPath()}
        for name in MERGED:
            self.directory(name)
            self._entry(PurePosixPath(name), stat.S_IFLNK | 0o777, f"usr/{name}".encode())

    def __contains__(self, name: str) -> bool:
        return _merged(name) in self._written

    def directory(self, name: str, mode: int = 0o755) -> None:
        self._entry(_merged(name), stat.S_IFDIR | mode)

    def file(self, name: str, data: bytes, mode: int = 0o644, mtime: int = 0) -> None:
        self._entry(_merged(name), stat.S_IFREG | mode, data, mtime)

    def link(self, name: str, target: str) -> None:
        self._entry(_merged(name), stat.S_IFLNK | 0o777, os.fsencode(target))

    def copy(self, name: str, source: Path) -> None:
        """A file or a whole directory. SOURCE may be a link; those below it stay links."""
        status = source.stat()
        if stat.S_ISREG(status.st_mode):
            self.file(name, source.read_bytes(), stat.S_IMODE(status.st_mode), int(status.st_mtime))
        elif stat.S_ISDIR(status.st_mode):
            if name not in self:
                self.directory(name, stat.S_IMODE(status.st_mode))
            for child in sorted(source.iterdir()):
                below = f"{name}/{child.name}"
                if not child.is_symlink():
                    self.copy(below, child)
                elif below.strip("/") not in MERGED:
                    self.link(below, os.readlink(child))

    def finish(self) -> None:
        self._entry(PurePosixPath("TRAILER!!!"), 0)
        self._out.flush()

    def _entry(self, path: PurePosixPath, mode: int, data: bytes = b"", mtime: int = 0) -> None:
        if path.parent not in self._written:
            self._entry(path.parent, stat.S_IFDIR | 0o755)
        self._written.add(path)
        name = os.fsencode(path) + b"\0"
        fields = (0, mode, 0, 0, 1, mtime, len(data), 0, 0, 0, 0, len(name), 0)
        header = b"070701" + b"".join(b"%08x" % field for field in fields) + name
        for part in (header, data):
            self._out.write(part)
            self._out.write(bytes(-len(part) % 4))
