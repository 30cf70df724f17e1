# SPDX-License-Identifier: GPL-2.0
"""What the suites of known answers share. lab/inside/shapes.c has each loop's events."""

from typing import Any

from lab.host import program
from lib import case

HARDWARE_ENGINES = ("direct", "shared", "driverless")
PERF_ENGINES = ("shared", "driverless")

TAKEN = "BR_INST_RETIRED.NEAR_TAKEN"
TOP_DOWN = ("retiring", "frontend_bound", "bad_speculation", "backend_bound")
# A round's cycles, by top-down category
CYCLES = {
    "straight": (38, 2, 0, 0),
    "jumping": (10, 18, 0, 0),
    "erratic": (4.5, 3, 16, 0),
    "nearby": (5, 2, 0, 10),
}


def machine(cpu: str, smp: int = 1) -> dict[str, Any]:
    """Under -icount, multiplexing and the timer's interrupts do not depend on the host."""
    return {"cpu": cpu, "smp": smp, "icount": True, "add": [program("shapes")]}


def by(rows: list[Any], key: str, **wanted: str) -> dict[Any, Any]:
    return {row[key]: row for row in rows if wanted.items() <= row.items()}


class Case(case.Case):
    def count(self, engine: str, arguments: str) -> Any:
        """The driver counts only for whole CPUs, but nothing else in the guest runs user code."""
        scope = "" if engine == "driverless" else "-system-wide"
        self.sh(f"sep -count -out r -engine {engine} {scope} {arguments}")
        return self.recording().report("counts")

    def shorten_turns(self) -> None:
        """Stalls take no time here, so a run has few of the usual 4 ms turns for its cycles."""
        self.sh("for f in /sys/devices/cpu*/perf_event_mux_interval_ms; do echo 1 >$f; done")

    def assert_near(self, value: float, expected: float, share: float, what: object = "") -> None:
        self.assertAlmostEqual(value, expected, delta=expected * share, msg=what)

    def assert_top_down(self, row: Any, cycles: tuple[float, ...], points: float) -> None:
        for category, part in zip(TOP_DOWN, cycles, strict=True):
            expected = 100 * part / sum(cycles)
            self.assertAlmostEqual(row[category], expected, delta=points, msg=(category, row))
