# SPDX-License-Identifier: GPL-2.0
"""A real sshd on loopback, with keys and configurations of its own for both ends."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab import debian
from lab.host import cached, call, digest

# Fetched, not installed: installing the server would start one for the whole machine.
PACKAGES = ["openssh-server", "libwrap0"]
SSH = Path(shutil.which("ssh") or "/usr/bin/ssh")

SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey {home}/host
AuthorizedKeysFile {home}/user.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
KexAlgorithms curve25519-sha256
SetEnv PATH={path}
"""
CLIENT = """\
Host target
    HostName 127.0.0.1
    Port {port}
Host *
    IdentityFile {home}/user
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {home}/known_hosts
    GlobalKnownHostsFile none
    StrictHostKeyChecking yes
    UpdateHostKeys no
    BatchMode yes
"""
ACCOUNT = "sshd:x:990:65534::/run/sshd:/bin/false\n"


def _fetch(to: Path) -> None:
    with debian.archive() as archive:
        archive.unpack(PACKAGES, to)


def server_files() -> tuple[Path, Path]:
    """sshd, and the library that it needs besides the client's."""
    tree = cached(f"packages/{digest(repr(PACKAGES).encode())}", _fetch)
    return tree / "usr/sbin/sshd", next(tree.glob("usr/lib/*/libwrap.so.0"))


def configure(folder: Path, home: str, port: int, ssh: str, path: str) -> None:
    """Fills FOLDER, which will be at HOME. With that first on PATH, `ssh target` logs in."""
    for key in ("host", "user"):
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(SERVER.format(home=home, port=port, path=path))
    (folder / "ssh_config").write_text(CLIENT.format(home=home, port=port))
    (folder / "ssh").write_text(f'#!/bin/sh\nexec {ssh} -F {home}/ssh_config "$@"\n')
    (folder / "ssh").chmod(0o755)


@contextmanager
def running(folder: Path, path: str) -> Iterator[int]:
    """Gives the port. In the server's own mounts, root's home is FOLDER/home."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    configure(folder, str(folder), port, str(SSH), path)
    (folder / "home").mkdir()
    (folder / "passwd").write_text(f"root:*:0:0::{folder}/home:/bin/sh\n{ACCOUNT}")
    sshd, library = server_files()
    script = (
        f"mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && "
        f"mount --bind {folder}/passwd /etc/passwd && "
        f"LD_LIBRARY_PATH={library.parent} exec {sshd} -D -f {folder}/sshd_config -E {folder}/log"
    )
    log = folder / "log"
    log.touch()
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script]) as server:
        try:
            while "Server listening" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            yield port
        finally:
            server.terminate()
