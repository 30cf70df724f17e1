# SPDX-License-Identifier: GPL-2.0
"""One version of each runtime, for suites and benchmarks that are about something else."""

from pathlib import Path

from runtimes.fetch import from_debian

JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")


def python() -> Path:
    """One with perf trampolines, which came with 3.12. Debian 12 has 3.11."""
    return from_debian("trixie", "python3.13") / "usr/bin/python3.13"


def node() -> Path:
    return Path("/usr/bin/node")


def java(program: str = "java") -> Path:
    """A program of the JDK."""
    return JDK / "bin" / program
