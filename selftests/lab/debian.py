# SPDX-License-Identifier: GPL-2.0
"""Fetches Debian's packages through a private apt state: it needs no root and installs nothing."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .host import LabError, call

STABLE = ("bookworm", "bookworm-updates", "bookworm-security")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _mirror(security: bool) -> str | None:
    """Where this machine's apt gets Debian from. The origin is known only after an update."""
    query = ["apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)", "Component: main"]
    listing = call(*query, "Origin: Debian") or call(*query, "--no-release-info")
    release = r"[a-z]+-security" if security else r"[a-z]+"
    found = re.search(rf"^{release} (\S+)$", listing, re.MULTILINE)
    return found[1] if found else None


def _sources(suites: tuple[str, ...], kind: str) -> str:
    main, security = _mirror(security=False), _mirror(security=True)
    if not main:
        raise LabError("apt knows no Debian mirror on this machine; the lab needs Debian 12")
    mirrors = {suite: security if suite.endswith("-security") else main for suite in suites}
    return "".join(
        f"{kind} [arch=amd64 signed-by={KEYRING}] {mirror} {suite} main\n"
        for suite, mirror in mirrors.items()
        if mirror
    )


class Archive:
    def __init__(self, state: Path) -> None:
        self._state = state

    def apt(self, tool: str, *arguments: str) -> str:
        return call(tool, "-c", self._state / "apt.conf", *arguments, cwd=self._state)

    def dependencies(self, package: str) -> list[str]:
        listing = self.apt("apt-cache", "depends", "--important", package)
        return re.findall(r"Depends: ([^<\s]+)", listing)

    def unpack(self, packages: list[str], to: Path) -> None:
        self.apt("apt-get", "download", *packages)
        self._extract(to)

    def unpack_with_dependencies(self, packages: list[str], to: Path) -> None:
        self.apt("apt-get", "install", "-y", "-d", "--no-install-recommends", *packages)
        self._extract(to)

    def unpack_source(self, package: str, to: Path) -> None:
        self.apt("apt-get", "source", "--download-only", package)
        call("dpkg-source", "--no-copy", "-x", next(self._state.glob("*.dsc")), to)

    def _extract(self, to: Path) -> None:
        for package in sorted(self._state.glob("*.deb")):
            call("dpkg-deb", "-x", package, to)
            package.unlink()


@contextmanager
def archive(suites: tuple[str, ...] = STABLE, kind: str = "deb") -> Iterator[Archive]:
    with tempfile.TemporaryDirectory(prefix="sep-apt-") as directory:
        state = Path(directory)
        (state / "lists/partial").mkdir(parents=True)
        (state / "parts").mkdir()
        (state / "status").touch()
        (state / "sources.list").write_text(_sources(suites, kind))
        (state / "apt.conf").write_text(
            f"""
            Dir::Etc::SourceList "{state}/sources.list";
            Dir::Etc::SourceParts "{state}/parts";
            Dir::State::Lists "{state}/lists";
            Dir::State::status "{state}/status";
            Dir::State::extended_states "{state}/extended_states";
            Dir::Cache "{state}";
            Dir::Cache::archives "{state}";
            Dir::Cache::pkgcache "{state}/pkgcache.bin";
            Acquire::Languages "none";
            Acquire::Retries "3";
            Debug::NoLocking "true";
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
            """
        )
        opened = Archive(state)
        opened.apt("apt-get", "update", "--error-on=any")
        yield opened
