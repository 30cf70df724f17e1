#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What the flight recorder costs, beside an ordinary collection.

Both watch the whole machine at once, driverless, while short programs come and go.
"""

import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from lib.bench_attach import cpu_seconds
from lib.ktap import SEP
from lib.local import SPLIT, START

SECONDS = 40
COMMANDS = {
    "sep -start": [str(SEP), *START],
    "sep -start -ring-buffer 2": [str(SEP), *START, "-ring-buffer", "2", "-out", "ring"],
}


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds, with those of the children that it has waited for, and MiB of its own."""
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return cpu_seconds(pid), int(found[1]) / 1024


def work(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        subprocess.run([SPLIT, "200"], check=True)
        time.sleep(0.05)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        null = subprocess.DEVNULL
        running = {
            name: subprocess.Popen(
                argv, cwd=folder, stdin=subprocess.PIPE, stdout=null, stderr=null
            )
            for name, argv in COMMANDS.items()
        }
        try:
            work(SECONDS / 4)
            early = {name: usage(process.pid) for name, process in running.items()}
            work(SECONDS * 3 / 4)
            late = {name: usage(process.pid) for name, process in running.items()}
        finally:
            for process in running.values():
                process.send_signal(signal.SIGINT)
                process.communicate()
    for name in COMMANDS:
        share = 100 * (late[name][0] - early[name][0]) / (SECONDS * 3 / 4)
        print(f"{name:26} {share:4.1f}% of a CPU, {early[name][1]:.1f} -> {late[name][1]:.1f} MiB")


main()
