# SPDX-License-Identifier: GPL-2.0
"""The builds of Node.js that the suites run, each as the words that start it."""

from pathlib import Path

from runtimes.fetch import from_conda, from_debian

Command = tuple[str, ...]


def installed() -> Command:
    return ("/usr/bin/node",)


def debian(suite: str) -> Command:
    """Stripped, with V8 in libnode.so. It loads some of its own modules from /usr/share."""
    root = from_debian(suite, "nodejs")
    script = 'mount --bind "$0"/usr/share /usr/share && exec "$0"/usr/bin/node "$@"'
    return ("unshare", "--mount", "sh", "-c", script, str(root))


def conda(version: int) -> Command:
    return (str(from_conda(f"nodejs={version}") / "bin/node"),)


def program(name: str) -> str:
    return str(Path(__file__).resolve().parent / f"node_{name}.js")
