# SPDX-License-Identifier: GPL-2.0
"""-count -metrics beside perf stat -M, for the suites of each CPU."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hardware.case import TOP_DOWN, Case, machine
from lab.host import call
from runtimes import fetch

LEVEL_1 = tuple(f"tma_{name}" for name in TOP_DOWN)


def boot_with_newest_perf(case: type[Case], cpu: str, smp: int) -> Path:
    """Sets the options of the class's guest, and returns where that has Debian's newest perf."""
    overlay = Path(case.enterClassContext(tempfile.TemporaryDirectory()))
    overlay.chmod(0o755)
    perf = fetch.from_debian("sid", "linux-perf") / "usr/bin/perf"
    # It looks for its loader and libraries where they are on this machine.
    for path in perf, *re.findall(r"^\s+(?:[^/\s]+ => )?(/\S+)", call("ldd", perf), re.M):
        copy = overlay / Path(path).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    case.options = machine(cpu, smp) | {"overlay": overlay}
    return perf


def figures(case: Case, arguments: str, core: str = "", prefix: str = "") -> dict[str, Any]:
    case.sh(f"rm -f r.tb7; {prefix} sep -count -out r {arguments}")
    rows = case.recording().report("counts")["metrics"]
    return {row["metric"]: row for row in rows if not row["event"] and row["core"] == core}


def level_1(rows: dict[str, Any]) -> dict[str, float]:
    """As assert_top_down() takes it."""
    return {name.removeprefix("tma_"): row["value"] for name, row in rows.items()}


def assert_as_perf(case: Case, perf: str, names: dict[str, str], run: str, core: str = "") -> None:
    """`names` has perf's name for each of ours. Shares agree within a point, the rest within 3%."""
    text = case.sh(f"{perf} --log-fd 1 -M {','.join(names.values())} {run}").stdout
    perfs = {
        name: float(value)
        for value, name in re.findall(r"# +([\d.]+) .*?(\w+)(?: +\(.*%\))? *$", text, re.M)
    }
    ours = figures(case, f"-metrics {','.join(names)} -- {run}", core)
    for name, theirs in names.items():
        row = ours[name]
        case.assertIn(theirs, perfs, text)
        print(f"# {name}: {row['value']}, and by perf {perfs[theirs]}")
        # perf may print just one decimal.
        delta = 1 if row["unit"].startswith("%") else max(0.03 * perfs[theirs], 0.05)
        case.assertAlmostEqual(row["value"], perfs[theirs], delta=delta, msg=(row, text))
