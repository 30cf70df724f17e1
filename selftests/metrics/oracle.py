# SPDX-License-Identifier: GPL-2.0
"""A second evaluator of Linux's metrics, which shares no code with sep's.

It reads the JSON by itself, and has Python's parser take the formulas apart. Counts are drawn as
they are needed, under the names that docs/metrics.md gives their events.
"""

import ast
import functools
import json
import math
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

SECONDS = 10
TSC_KHZ = 2_345_000
HYBRID = ("cpu_core", "cpu_atom")
KEYWORDS = ("if", "else", "min", "max", "d_ratio", "has_event", "source_count")
SYNONYMS = {
    **dict.fromkeys(("CPU-CYCLES", "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE"), "CYCLES"),
    "INST_RETIRED.ANY": "INSTRUCTIONS",
    "BR_INST_RETIRED.ALL_BRANCHES": "BRANCHES",
    "BR_MISP_RETIRED.ALL_BRANCHES": "BRANCH-MISSES",
    "TASK-CLOCK": "CPU-CLOCK",
    "TOPDOWN.SLOTS": "TOPDOWN.SLOTS_P",
}
# The event of a general counter that counts the same slots as a field of PERF_METRICS
SLOTS = {
    "retiring": "UOPS_RETIRED.SLOTS",
    "be-bound": "TOPDOWN.BACKEND_BOUND_SLOTS",
    "heavy-ops": "UOPS_RETIRED.HEAVY",
    "br-mispredict": "TOPDOWN.BR_MISPREDICT_SLOTS",
    "mem-bound": "TOPDOWN.MEMORY_BOUND_SLOTS",
}
LION_COVE = ("arrowlake", "lunarlake")
ARITHMETIC: dict[Any, Callable[[float, float], float]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.Div: lambda a, b: a / b if b else math.nan,
    ast.Mod: lambda a, b: math.fmod(int(a), int(b)) if int(b) else math.nan,
    ast.Lt: lambda a, b: a < b,
    ast.Gt: lambda a, b: a > b,
    "min": min,
    "max": max,
    "d_ratio": lambda a, b: a / b if b else 0,
}


@dataclass(frozen=True)
class Machine:
    cpus: int
    cores: int
    whole_system: bool
    has_pmem: bool = False
    dies: int = 4
    packages: int = 2

    def literal(self, name: str) -> float:
        smt = self.cpus > self.cores
        return {
            "smt_on": smt,
            "core_wide": self.whole_system or not smt,
            "target_cpu": self.whole_system,
            "has_pmem": self.has_pmem,
            "num_cpus_online": self.cpus,
            "num_cores": self.cores,
            "num_dies": self.dies,
            "num_packages": self.packages,
            "system_tsc_freq": TSC_KHZ * 1000,
        }[name.lower()]


@dataclass
class Table:
    model: str
    core: str
    metrics: dict[str, Entry]
    events: dict[str, Entry]


def read_tables(root: Path) -> Iterator[Table]:
    def entries(folder: Path) -> list[Entry]:
        files = [path for path in sorted(folder.glob("*.json")) if path.stem != "metricgroups"]
        return [entry for path in files for entry in json.loads(path.read_bytes())]

    common = entries(root / "common")
    for folder in sorted(root.glob("*/")):
        own = entries(folder) if folder.name != "common" else []
        for core in [c for c in HYBRID if any(e.get("Unit") == c for e in own)] or [""] * bool(own):
            mine = [e for e in own if not core or e.get("Unit", HYBRID[0]) == core]
            yield Table(
                folder.name,
                core,
                {e["MetricName"].lower(): e for e in common + mine if "MetricExpr" in e},
                {e["EventName"].upper(): e for e in mine if "EventName" in e},
            )


@functools.cache
def syntax_of(formula: str) -> ast.expr:
    """Names become strings. Python's & and | bind too tightly, so they become words."""

    def respell(match: re.Match[str]) -> str:
        word = match[0]
        is_number = re.fullmatch(r"[\d.]+(e-?\d+)?", word)
        return word if word in KEYWORDS or is_number else repr(word.replace("\\", ""))

    text = re.sub(r"\d[\d.]*e-\d+|#?(\\.|[\w.:@=])+", respell, formula)
    return ast.parse(text.replace("&", " and ").replace("|", " or "), mode="eval").body


class Oracle:
    def __init__(self, table: Table, machine: Machine, seed: int, zeroes: float = 0) -> None:
        self.table, self.machine, self.seed, self.zeroes = table, machine, seed, zeroes
        self.counts: dict[str, int] = {}
        self.used: set[str] = set()
        self.known: dict[str, tuple[float, set[str]]] = {}

    def count(self, name: str) -> float:
        plain, colon, rest = name.upper().partition(":")
        name = (plain if "=" in rest else SYNONYMS.get(plain, plain)) + colon + rest
        if name not in self.counts:
            dice = random.Random(f"{self.seed} {name}")
            size = 13 if name == "TOPDOWN.SLOTS_P" else dice.uniform(7, 10)
            self.counts[name] = 0 if dice.random() < self.zeroes else int(10**size) + self.seed
        self.used.add(name)
        return float(self.counts[name])

    def slots(self, field: str) -> float:
        events, wide = self.table.events, self.table.model in LION_COVE
        bubbles = "IDQ_BUBBLES" if "IDQ_BUBBLES.CORE" in events else "IDQ_UOPS_NOT_DELIVERED"
        if field == "fe-bound":
            return self.count(f"{bubbles}.CORE")
        if field == "fetch-lat" and wide:
            return 8 * self.count("IDQ_BUBBLES.FETCH_LATENCY")
        if field == "fetch-lat":
            return 6 * self.count(f"{bubbles}.CYCLES_0_UOPS_DELIV.CORE")
        if field == "bad-spec":
            others = sum(map(self.slots, ("retiring", "fe-bound", "be-bound")))
            return max(self.count("TOPDOWN.SLOTS") - others, 0)
        return self.count(SLOTS[field])

    def modified(self, name: str, terms: str) -> float:
        given = {key: int(value or "1", 0) for key, value in re.findall(r"(\w+)=?(\w*)", terms)}
        forms = {"umask": ":umask={:#x}", "cmask": ":cmask={}", "inv": ":inv", "edge": ":e"}
        forms["offcore_rsp"] = ":offcore_rsp={:#x}"
        assert given.keys() <= forms.keys() and all(given.values()), terms
        return self.count(
            name + "".join(f.format(given[k]) for k, f in forms.items() if k in given)
        )

    def name(self, text: str, metric: str) -> float:
        if text.lower() in self.table.metrics:
            return self.value(text.lower())
        if text[0] == "#":
            return self.machine.literal(text[1:])
        if text == "duration_time":
            return SECONDS
        if text.startswith("msr@tsc"):
            return SECONDS * TSC_KHZ * 1000 * (self.machine.cpus if "_utilization" in metric else 1)
        if found := re.fullmatch(r"software@([^,]*),.*", text):
            return self.count(found[1])
        if found := re.fullmatch(r"cpu\w*@([^,]*),(.*)@|([\w.]*)@(offcore_rsp.*)@", text):
            return self.modified(found[1] or found[3], found[2] or found[4])
        text = re.sub(r"^cpu\w*@(.*)@(\w?)$", r"\1:\2", text).rstrip(":")
        if text.startswith("topdown-"):
            return self.slots(text.removeprefix("topdown-"))
        if text.endswith(":R") and "RetirementLatencyMean" in self.table.events[text[:-2]]:
            return float(self.table.events[text[:-2]]["RetirementLatencyMean"])
        return self.count(text.replace("@", "/"))

    def call(self, function: str, arguments: list[Any], metric: str) -> float:
        if function == "has_event":
            self.name(arguments[0].value, metric)
            return 1
        if function == "source_count":
            return self.count(f"source_count({arguments[0].value})")
        return self.apply(function, arguments, metric)

    def apply(self, operation: object, nodes: list[Any], metric: str) -> float:
        a, b = (self.walk(node, metric) for node in nodes)
        return math.nan if math.isnan(a) or math.isnan(b) else ARITHMETIC[operation](a, b)

    def walk(self, node: Any, metric: str) -> float:
        match node:
            case ast.Constant(value=str()):
                return self.name(node.value, metric)
            case ast.Constant():
                return float(node.value)
            case ast.UnaryOp(op=ast.USub()):
                return -self.walk(node.operand, metric)
            case ast.BinOp():
                return self.apply(type(node.op), [node.left, node.right], metric)
            case ast.Compare(ops=[only]):
                return self.apply(type(only), [node.left, *node.comparators], metric)
            case ast.Call(func=ast.Name(id=function)):
                return self.call(function, node.args, metric)
            case ast.IfExp():
                test = self.walk(node.test, metric)
                return (
                    test
                    if math.isnan(test)
                    else self.walk((node.orelse, node.body)[test != 0], metric)
                )
            case ast.BoolOp():
                values = [self.walk(value, metric) for value in node.values]
                decisive = isinstance(node.op, ast.Or)
                if any(not math.isnan(value) and bool(value) == decisive for value in values):
                    return decisive
                return math.nan if any(map(math.isnan, values)) else not decisive
        raise ValueError(ast.dump(node))

    def value(self, metric: str) -> float:
        if metric not in self.known:
            outer, self.used = self.used, set()
            value = self.walk(syntax_of(self.table.metrics[metric]["MetricExpr"]), metric)
            self.known[metric], self.used = (value, self.used), outer
        self.used |= self.known[metric][1]
        return self.known[metric][0]

    def figure(self, metric: str) -> tuple[float | None, str, bool | None, set[str]]:
        """Its scaled value, its unit, whether it is over its threshold, and the events of both."""
        entry, self.used = self.table.metrics[metric], set()
        after_number = r"(?<=[\d.])(?![\d.]|[eE]-?\d)"
        scale, unit = re.split(after_number, entry.get("ScaleUnit", "1"), maxsplit=1)
        value = self.value(metric) * float(scale)
        threshold = entry.get("MetricThreshold")
        over = self.walk(syntax_of(threshold), metric) if threshold else math.nan
        if math.isnan(value):
            return None, unit, None, self.used
        return value, unit, None if math.isnan(over) else bool(over), self.used
