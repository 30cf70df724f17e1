# SPDX-License-Identifier: GPL-2.0
"""For the benchmarks in which several tools watch one real workload."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from lib.ktap import ROOT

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
