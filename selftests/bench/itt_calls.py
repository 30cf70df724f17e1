# SPDX-License-Identifier: GPL-2.0
"""The CPU time of an ITT call, in the program and in the collector."""

import sys

from itt import ittapi
from lib.figures import Table, check, measure, run_parts
from lib.ktap import SEP
from lib.local import START

PAIRS = 500_000
TARGET_NS = 1000


def costs(output: str) -> dict[str, float]:
    return {label: float(ns) for label, ns in (line.split("\t") for line in output.splitlines())}


def calls(table: Table) -> None:
    program = (ittapi.annotated(), "cost", str(PAIRS))
    alone = costs(measure(*program, runs=3).output)
    run = measure(SEP, *START, "-quiet", "-itt", "-out", "r", "--", *program, runs=3)
    served = costs(run.output)
    tasks = measure(SEP, "-report", "tasks", "r.tb7", "-format", "csv").output
    check(f",{2 * PAIRS}," in tasks, f"the tasks were not all counted:\n{tasks}")
    for label, ns in served.items():
        table.row(label, alone[label], ns, target=f"{TARGET_NS}", met=ns < TARGET_NS)
    ours = run.cpu * 1e9 / (2 * PAIRS) - sum(served.values())
    table.row("the collector, for each call", ours / len(served))


if __name__ == "__main__":
    sys.exit(run_parts({"calls": calls}, "ITT calls, in ns", "without sep", "with -itt"))
