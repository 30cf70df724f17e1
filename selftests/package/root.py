# SPDX-License-Identifier: GPL-2.0
"""A throw-away Debian system to install things in, so that this machine stays as it is."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from lab import debian
from lab.guest import Result
from lab.host import ROOT, cached, call, digest, note
from lab.kernel import SERIES, Kernel

VERSION = (ROOT / "VERSION").read_text().strip()
AS_ROOT = ["sudo"] if os.geteuid() else []

# DKMS, and what the suite's linux-headers packages depend on. Only Debian 12 gets packages of
# ours; for the others it is enough, and much faster, to unpack theirs without configuring them.
UNPACKED = [
    *("--variant=extract", "--include=?essential", "--include=mawk"),
    '--extract-hook=ln -s mawk "$1/usr/bin/awk"',
]
CONTENTS = {
    "bullseye": [*UNPACKED, "--include=dkms,libelf1"],
    "bookworm": ["--variant=apt", "--include=dkms,libelf1,openssl,pahole"],
    "trixie": [*UNPACKED, "--include=dkms,gcc,libelf1t64,openssl,pahole"],
}

# What a guest can do without. It has to unpack the rest under emulation.
UNREAD = ["./usr/share/doc", "./usr/share/locale", "./var/cache", "./var/lib/apt", "./dev/*"]
COMPILER = [
    *("./usr/lib/gcc", "./usr/bin/x86_64-linux-gnu-*", "./usr/include", "*.a", "lib*san.so*"),
    *("./usr/src/linux-*-common/*", "./usr/src/linux-*/include", "./usr/*/perl*", "libperl*"),
]


def _bootstrap(suites: tuple[str, ...], to: Path) -> None:
    note(f"making a Debian {suites[0]} root")
    settings = re.findall(r"^Acquire::(?:Check-|https?::).*", call("apt-config", "dump"), re.M)
    (to / "sources.list").write_text(debian._sources(suites, "deb"))
    call(
        *(*AS_ROOT, "mmdebstrap", *CONTENTS[suites[0]]),
        *(f"--aptopt={setting}" for setting in settings),
        *("--dpkgopt=force-unsafe-io", suites[0], to / "root.tar", to / "sources.list"),
    )


class Root:
    """Has a compiler and DKMS, from the suite that KERNEL belongs to, and nothing of ours."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._home = Path(tempfile.mkdtemp(prefix="sep-root-"))
        self.path = self._home / "root"

    def __enter__(self) -> Self:
        suites = SERIES[self.kernel.series].suites
        key = digest(repr((suites, CONTENTS[suites[0]])).encode())
        base = cached(f"roots/{suites[0]}-{key}", lambda to: _bootstrap(suites, to))
        self.path.mkdir()
        call(*AS_ROOT, "tar", "-xf", base / "root.tar", "--exclude=./dev/*", "-C", self.path)
        return self

    def __exit__(self, *_: object) -> None:
        call(*AS_ROOT, "rm", "-rf", "--one-file-system", self._home)

    def put(self, sources: Iterable[Path], directory: str) -> None:
        target = self.path / directory.lstrip("/")
        call(*AS_ROOT, "mkdir", "-p", target)
        call(*AS_ROOT, "cp", "-RP", "--preserve=mode,timestamps", *sources, target)

    def run(self, shell_text: str) -> Result:
        """Its mounts and its processes end with it."""
        root = shlex.quote(str(self.path))
        enter = f"""
            set -e
            mount -t proc proc {root}/proc
            mount --rbind /dev {root}/dev
            exec chroot {root} env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin \\
                DEBIAN_FRONTEND=noninteractive sh -ec "$0"
        """
        done = subprocess.run(
            [*AS_ROOT, "unshare", "--mount", "--pid", "--fork", "sh", "-c", enter, shell_text],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def check(self, shell_text: str) -> str:
        return succeeded(self.run(shell_text))

    def install_headers(self) -> None:
        """Lays the lab's headers where their package would, without the kernel itself."""
        kernel, release = self.kernel, self.kernel.release
        self.put(kernel.tree.glob("usr/src/linux-*"), "/usr/src")
        self.put(kernel.tree.glob("usr/lib/linux-kbuild-*"), "/usr/lib")
        self.put(kernel.module_directory.glob("modules.*"), f"/lib/modules/{release}")
        self.check(f"""
            sed -i 's|[^ =]*/usr/src/|/usr/src/|' /usr/src/linux-headers-{release}/Makefile
            ln -s /usr/src/linux-headers-{release} /lib/modules/{release}/build
            mkdir -p /lib/modules/{release}/kernel
            depmod {release}
        """)

    @contextmanager
    def export(self, compiler: bool = False) -> Iterator[Path]:
        """A copy of it for Guest(root=...)."""
        left_out = [f"--exclude={name}" for name in UNREAD + ([] if compiler else COMPILER)]
        pack = shlex.join([*AS_ROOT, "tar", "-c", *left_out, "-C", str(self.path), "."])
        with tempfile.TemporaryDirectory() as copy:
            call("bash", "-o", "pipefail", "-c", f'{pack} | tar -x -C "$0"', copy)
            yield Path(copy)


def succeeded(result: Result) -> str:
    if result.status:
        output = result.stdout[-4000:] + result.stderr[-4000:]
        raise AssertionError(f"exit {result.status}\n{output}")
    return result.stdout
