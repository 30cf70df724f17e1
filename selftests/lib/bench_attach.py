# SPDX-License-Identifier: GPL-2.0
"""For the benchmarks in which several tools watch one real workload."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from lib.figures import check
from lib.ktap import ROOT, SEP

INPUTS = ROOT / "selftests/bench/inputs"


def compile_sep() -> str:
    sources = shlex.join(str(path) for path in sorted(ROOT.glob("user/[bptu]*/*.c")))
    flags = f"-O2 -g -c -D_GNU_SOURCE -DSEP_VERSION=0 -w -I{ROOT}/user -I{ROOT}/kernel"
    return f"printf '%s\\n' {sources} | xargs -n 4 -P {os.cpu_count()} /usr/bin/gcc {flags}"


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def attach_perf(pid: int, output: str, *options: str) -> subprocess.Popen[bytes]:
    argv = ["perf", "record", "-qBN", "--no-bpf-event", "-e", "cpu-clock", "-o", output]
    argv += ["-p", str(pid), "--control", "fd:0,1", *options]
    perf = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert perf.stdin and perf.stdout
    perf.stdin.write(b"ping\n")
    if not perf.stdout.readline():
        sys.exit("bench: perf record did not start")
    return perf


class Workload:
    """A shell that waits for the tools to attach, and then repeats a command."""

    def __init__(self, command: str) -> None:
        argv = ["sh", "-c", f"read go && while {command}; do :; done"]
        self.shell = subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0, process_group=0)
        self.tools: list[subprocess.Popen[bytes]] = []

    def attach_sep(self, name: str, period: int, *options: str) -> None:
        argv = [str(SEP), "-start", "-quiet", "-engine", "driverless", "-out", name, *options]
        argv += ["-ec", f"cpu-clock:sa={period}", "-target-pid", str(self.shell.pid)]
        self.tools.append(sep := subprocess.Popen(argv))
        while not Path(f"{name}.tb7").exists():
            check(sep.poll() is None, "sep did not start")
            time.sleep(0.01)

    def attach_perf(self, name: str, period: int, *options: str) -> None:
        self.tools.append(attach_perf(self.shell.pid, f"{name}.data", "-c", str(period), *options))

    def used(self) -> float:
        seconds = 0.0
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                seconds += cpu_seconds(pid) if os.getpgid(pid) == self.shell.pid else 0
        return seconds

    def run(self, seconds: float) -> None:
        """Until it has had that much CPU time. The tools end with it."""
        assert self.shell.stdin
        self.shell.stdin.write(b"\n")
        try:
            while self.shell.poll() is None and self.used() < seconds:
                time.sleep(0.2)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.shell.pid, signal.SIGTERM)
        check(self.shell.wait() == -signal.SIGTERM, "the workload failed")
        check(not any(tool.wait() for tool in self.tools), "a tool failed")
