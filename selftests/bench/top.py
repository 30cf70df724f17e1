# SPDX-License-Identifier: GPL-2.0
"""sep -top beside perf top: both watch the whole machine at once, while real programs run."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lib.bench_attach import INPUTS, cpu_seconds
from lib.figures import Table, check
from lib.ktap import SEP

SECONDS = 40
TARGET = 0.7
COMMANDS = {
    "sep": f"{SEP} -top -engine driverless -ec cpu-clock -freq 1000 -interval 2 -limit 20",
    "perf": "perf top --stdio -e cpu-clock -F 1000 -d 2 -E 20",
}
JOBS = (
    f"/usr/bin/g++ -O2 -g -c {INPUTS}/regex.cc",
    f"/usr/bin/python3 {INPUTS}/mixed.py; sqlite3 <{INPUTS}/mixed.sql; "
    "tar -c /usr/include/c++ | gzip | sha256sum",
)


def own_mib(pid: int) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def start_job(job: str, folder: str) -> subprocess.Popen[bytes]:
    argv = ["sh", "-ec", f"while :; do {job}; done"]
    null = subprocess.DEVNULL
    return subprocess.Popen(argv, cwd=folder, stdout=null, stderr=null, process_group=0)


def start_tool(name: str, folder: str) -> subprocess.Popen[bytes]:
    with Path(folder, name).open("wb") as out:
        argv = COMMANDS[name].split()
        return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=out, stderr=subprocess.STDOUT)


def main() -> int:
    check(not os.geteuid(), "sampling the whole system needs root: use sudo")
    with tempfile.TemporaryDirectory() as folder:
        jobs = [start_job(job, folder) for job in JOBS]
        tools = [start_tool(name, folder) for name in COMMANDS]
        try:
            time.sleep(SECONDS / 4)
            early = [cpu_seconds(tool.pid) for tool in tools]
            time.sleep(SECONDS * 3 / 4)
            check(all(each.poll() is None for each in jobs + tools), "a job or a tool has failed")
            whole = [cpu_seconds(tool.pid) for tool in tools]
            memory = [own_mib(tool.pid) for tool in tools]
        finally:
            for job in jobs:
                if job.poll() is None:
                    os.killpg(job.pid, signal.SIGTERM)
            for tool in tools:
                tool.send_signal(signal.SIGINT)
                tool.communicate()
        # A tool that showed fewer tables, or no names, would be cheap too.
        for name, heading in (("sep", "Percent"), ("perf", "PerfTop:")):
            shown = Path(folder, name).read_text(errors="replace")
            check(shown.count(heading) >= SECONDS / 2 - 3, f"{name} has left out tables")
            check("_PyEval_EvalFrameDefault" in shown, f"{name} has not named Python's loop")

    table = Table()
    table.heading("Live hotspots, with their children", "sep -top", "perf top", "ratio")
    ours, theirs = (100 * seconds / SECONDS for seconds in whole)
    table.ratio(f"% of a CPU, over {SECONDS} s from the start", ours, theirs, TARGET)
    ours, theirs = (100 * (b - a) / (SECONDS * 3 / 4) for a, b in zip(early, whole, strict=True))
    table.ratio(f"  after the first {SECONDS // 4} s", ours, theirs, TARGET)
    table.ratio("own MiB at the end", memory[0], memory[1], None)
    return int(table.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
