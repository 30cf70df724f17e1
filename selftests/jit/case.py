# SPDX-License-Identifier: GPL-2.0
"""The base of the suites that profile generated code on this machine."""

import shlex
from pathlib import Path

from lib import local
from lib.reports import Recording

# In mount and pid namespaces of its own, with a /tmp that goes when it does
CONTAINER = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")


def contained(*argv: str | Path) -> tuple[str, ...]:
    """The program is opened first, as it may lie below /tmp."""
    program, rest = shlex.quote(str(argv[0])), shlex.join(map(str, argv[1:]))
    script = f"exec 9<{program}; mount -t tmpfs none /tmp && exec /proc/self/fd/9 {rest}"
    return (*CONTAINER, "sh", "-c", script)


class Case(local.Case):
    def record(self, *words: str | Path, **more: object) -> Recording:
        self.sep(*local.START, "-out", "r", *map(str, words), **more)  # type: ignore[arg-type]
        recording = self.recording()
        for process in recording.rows("processes"):
            Path(f"/tmp/perf-{process['pid']}.map").unlink(missing_ok=True)
        return recording
