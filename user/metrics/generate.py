#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""generate.py DIRECTORY: write the tables of formula_tables.h, as C, from pmu-events/arch/x86."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

from expression import Tree, parse

Entry = dict[str, str]
Item = TypeVar("Item")

CORES = ("", "cpu_core", "cpu_atom", "cpu_lowpower")
OPERATORS = {
    "if": "IF", "|": "OR", "&": "AND", "^": "XOR", "<": "LESS", ">": "GREATER", "+": "ADD",
    "-": "SUBTRACT", "*": "MULTIPLY", "/": "DIVIDE", "%": "MODULO", "d_ratio": "RATIO",
    "min": "MIN", "max": "MAX",
}  # fmt: skip
GENERIC = ("cycles", "cpu-cycles", "instructions", "ref-cycles", "branches", "branch-misses")
OTHER_PMUS = {"msr": "MSR", "power": "POWER", "cstate_core": "CSTATE", "cstate_pkg": "CSTATE"}
MODES = {"": 0, "u": 1, "k": 2}
# perf's terms, in the order that an event's name has them as modifiers.
TERMS = ("umask", "cmask", "inv", "edge", "offcore_rsp")

# Only perf can read the PERF_METRICS register, and only in a group that counts. These events of
# the general counters give the same slots. The first formula whose events a CPU has is used.
SUBSTITUTES = {
    "topdown.slots": ["TOPDOWN.SLOTS_P"],
    "topdown-retiring": ["UOPS_RETIRED.SLOTS"],
    "topdown-fe-bound": ["IDQ_BUBBLES.CORE", "IDQ_UOPS_NOT_DELIVERED.CORE"],
    "topdown-be-bound": ["TOPDOWN.BACKEND_BOUND_SLOTS"],
    "topdown-bad-spec": [
        r"max(TOPDOWN.SLOTS_P - topdown\-retiring - topdown\-fe\-bound - topdown\-be\-bound, 0)"
    ],
    "topdown-heavy-ops": ["UOPS_RETIRED.HEAVY"],
    "topdown-br-mispredict": ["TOPDOWN.BR_MISPREDICT_SLOTS"],
    "topdown-mem-bound": ["TOPDOWN.MEMORY_BOUND_SLOTS"],
    # Cycles, times the width of the core: 8 where the first event exists, and otherwise 6.
    "topdown-fetch-lat": [
        "8 * IDQ_BUBBLES.FETCH_LATENCY",
        "6 * IDQ_BUBBLES.CYCLES_0_UOPS_DELIV.CORE",
        "6 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE",
    ],
}

# perf adds the time stamp counter up over CPUs or threads. That suits only a utilization: the
# other formulas mean the ticks that have elapsed.
ELAPSED_TICKS = "duration_time * #system_tsc_freq"


class Pool(Generic[Item]):
    """Numbers each item once."""

    def __init__(self) -> None:
        self.items: dict[Item, int] = {}

    def add(self, item: Item) -> int:
        if len(self.items) == 1 << 16:
            sys.exit("generate.py: there are more formulas than struct formula_data can number")
        return self.items.setdefault(item, len(self.items))


class Output:
    def __init__(self) -> None:
        self.texts = {"": 0}
        self.size = 1
        self.numbers: Pool[str] = Pool()
        self.operands: Pool[str] = Pool()
        self.nodes: Pool[str] = Pool()
        self.formulas: Pool[str] = Pool()
        self.order: list[int] = []
        self.tables: list[str] = []
        self.node("NUMBER", self.number("NaN"))

    def text(self, text: str) -> int:
        text = " ".join(text.encode("ascii", "ignore").decode().split())
        if text not in self.texts:
            self.texts[text] = self.size
            self.size += len(text) + 1
        return self.texts[text]

    def number(self, text: str) -> int:
        return self.numbers.add("NAN" if text == "NaN" else repr(float(text)))

    def operand(self, kind: str, name: str, modes: str = "") -> int:
        return self.operands.add(f"{{{self.text(name)},OPERAND_{kind},{MODES[modes]}}}")

    def node(self, kind: str, *arguments: int | str) -> int:
        return self.nodes.add(f"{{NODE_{kind},{{{','.join(map(str, arguments))}}}}}")

    def add_table(self, model: str, core: str, formulas: list[str]) -> None:
        self.tables.append(f'{{"{model}", "{core}", {len(self.order)}, {len(formulas)}}}')
        self.order += map(self.formulas.add, formulas)

    def lines(self) -> Iterator[str]:
        yield "/* Generated from the pmu-events of Linux. */"
        yield '#include <math.h>\n#include "metrics/formula_tables.h"'
        for declaration, items in (
            ("struct formula_table tables", self.tables),
            ("struct formula formulas", self.formulas.items),
            ("uint16_t order", self.order),
            ("struct formula_node nodes", self.nodes.items),
            ("double numbers", self.numbers.items),
            ("struct operand operands", self.operands.items),
        ):
            yield f"static const {declaration}[] = {{"
            yield from (f"{item}," for item in items)
            yield "};"
        yield "static const char texts[] ="
        yield from ('"' + re.sub(r'(["\\?])', r"\\\1", text) + '\\0"' for text in self.texts)
        yield ";\nconst struct formula_data formula_data = {"
        yield f"tables, {len(self.tables)}, formulas, order, nodes, numbers, operands,"
        yield f"{len(self.operands.items)}, texts\n}};"


def names_in(tree: Tree) -> Iterator[str]:
    if tree.kind == "name":
        yield tree.text.lower()
    for child in tree.children:
        yield from names_in(child)


def split_event(text: str) -> tuple[str, str, dict[str, str], str]:
    """The PMU, name, terms and letters of PMU@NAME,TERMS@LETTERS, NAME@TERMS@ or NAME:LETTERS."""
    if "@" not in text:
        name, _, letters = text.partition(":")
        return "", name, {}, letters
    pmu, inside, letters = text.split("@")
    words = inside.split(",")
    pmu, name = ("", pmu) if "=" in words[0] else (pmu, words.pop(0))
    terms = dict((word.split("=") + ["1"])[:2] for word in words)
    return pmu, name, terms, letters


def modifiers_of(terms: dict[str, str]) -> str:
    text = ""
    for term in sorted(terms, key=TERMS.index):
        value = int(terms[term], 0)
        text += ":e" if term == "edge" else f":{term}"
        if term == "cmask" or not value:
            text += f"={value}"
        elif term not in ("inv", "edge"):
            text += f"={value:#x}"
    return text


def cpuid_matches(own: str, wanted: str) -> str:
    """1 if each CPU of a table matches a pattern, 0 if none does, and otherwise NaN."""
    own, wanted = (text.replace("[:xdigit:]", "0-9A-F") + "(-.)?" for text in (own, wanted))
    family = "-".join(own.split("-")[:2])
    cpus = (f"{family}-{model:X}-{stepping:X}" for model in range(256) for stepping in range(16))
    answers = {bool(re.fullmatch(wanted, cpu)) for cpu in cpus if re.fullmatch(own, cpu)}
    return str(int(answers.pop())) if len(answers) == 1 else "NaN"


class Core:
    """Compiles the formulas of one type of core."""

    def __init__(self, output: Output, cpuids: str, entries: list[Entry], core: str) -> None:
        self.output = output
        self.cpuids = cpuids
        self.events: dict[str, Entry] = {}
        self.uncore: set[str] = set()
        self.metrics: dict[str, Entry] = {}
        self.compiled: dict[str, int] = {}
        for entry in entries:
            unit = entry.get("Unit", "")
            if "EventName" in entry and unit == core:
                self.events[entry["EventName"].lower()] = entry
            elif "EventName" in entry and unit not in CORES:
                self.uncore.add(entry["EventName"].lower())
            # On a hybrid CPU, what belongs to no type of core is listed with the first.
            owner = unit if unit and unit in CORES else core and "cpu_core"
            if "MetricExpr" in entry and (owner == core or unit == "any"):
                self.metrics[entry["MetricName"].lower()] = entry

    def operand(self, text: str) -> int:
        pmu, name, terms, letters = split_event(text)
        if text == "duration_time":
            return self.output.operand("DURATION", text)
        if pmu == "software":
            return self.output.operand("SOFTWARE", name)
        if letters == "R":
            return self.output.operand("LATENCY", f"{name}:R")
        if pmu in ("cpu", *CORES) and (name in GENERIC or name.lower() in self.events):
            name = self.events.get(name.lower(), {}).get("EventName", name)
            return self.output.operand("CORE", name + modifiers_of(terms), letters)
        is_uncore = pmu not in ("cpu", *CORES) or terms or name.lower() in self.uncore
        kind = OTHER_PMUS.get(pmu, "UNCORE" if is_uncore else "ALIAS")
        return self.output.operand(kind, text.replace("@", "/"))

    def replacement(self, text: str, metric: str) -> str | None:
        pmu, name, _, letters = split_event(text)
        if letters == "R":
            mean = self.events.get(name.lower(), {}).get("RetirementLatencyMean")
            return None if mean is None else str(mean)
        if (pmu, name) == ("msr", "tsc"):
            return ELAPSED_TICKS + " * #counted_cpus" * metric.endswith("utilization")
        for formula in SUBSTITUTES.get(name.lower(), ()):
            if all(name in self.events or name in SUBSTITUTES for name in names_in(parse(formula))):
                return formula
        return None

    def name(self, text: str, metric: str) -> int:
        if text.lower() in self.metrics:
            return self.value(text.lower())
        if formula := self.replacement(text, metric):
            return self.compile(parse(formula), metric)
        return self.output.node("OPERAND", self.operand(text))

    def compile(self, tree: Tree, metric: str) -> int:
        output = self.output
        if tree.kind == "name":
            return self.name(tree.text, metric)
        if tree.kind == "number":
            return output.node("NUMBER", output.number(tree.text))
        if tree.kind == "literal":
            return output.node("CONSTANT", f"CONSTANT_{tree.text.upper()}")
        if tree.kind == "strcmp_cpuid_str":
            return output.node("NUMBER", output.number(cpuid_matches(self.cpuids, tree.text)))
        if tree.kind == "aggr_nr":
            return output.node("CONSTANT", "CONSTANT_COUNTED_CPUS")
        if tree.kind == "has_event":
            return output.node("HAS_EVENT", self.operand(tree.text))
        if tree.kind == "source_count":
            if tree.text.lower() not in self.uncore:
                return output.node("NUMBER", output.number("1"))
            return output.node("OPERAND", output.operand("UNCORE", f"source_count({tree.text})"))
        return output.node(OPERATORS[tree.kind], *(self.compile(c, metric) for c in tree.children))

    def value(self, metric: str) -> int:
        if metric not in self.compiled:
            self.compiled[metric] = self.compile(parse(self.metrics[metric]["MetricExpr"]), metric)
        return self.compiled[metric]

    def place(self, metric: str) -> tuple[int, str]:
        """Its level in the top-down tree, and its parent."""
        groups = self.metrics[metric].get("MetricGroup", "")
        level = re.search(r"\b(?:Topdown|Pipeline)L(\d)\b", groups)
        parents = [p for p in re.findall(r"(\w+)_group\b", groups.lower()) if p in self.metrics]
        if not level or metric.startswith("tma_info"):
            return 0, ""
        return int(level[1]), self.metrics[parents[0]]["MetricName"] if parents else ""

    def formula(self, metric: str) -> str:
        entry, output = self.metrics[metric], self.output
        scale, unit = re.findall(r"^([\d.]+(?:[eE]-?\d+)?)(.*)", entry.get("ScaleUnit", "1"))[0]
        brief, details = entry["BriefDescription"], entry.get("PublicDescription", "")
        groups = ";".join(filter(None, entry.get("MetricGroup", "").split(";")))
        # AMD's name for the top-down levels also goes by Intel's.
        groups = re.sub(r"\bPipelineL(\d)", r"\g<0>;TopdownL\1", groups)
        level, parent = self.place(metric)
        texts = (entry["MetricName"], brief, "" if details == brief else details, groups, unit)
        threshold = entry.get("MetricThreshold")
        fields = (
            *map(output.text, (*texts, parent)),
            self.value(metric),
            self.compile(parse(threshold), metric) if threshold else 0,
            output.number(scale),
            level,
        )
        return "{" + ",".join(map(str, fields)) + "}"

    def formulas(self) -> list[str]:
        return [self.formula(metric) for metric in sorted(self.metrics)]


def read_entries(paths: list[Path]) -> list[Entry]:
    files = (json.loads(path.read_bytes()) for path in sorted(paths))
    return [entry for entries in files if isinstance(entries, list) for entry in entries]


def main(root: Path) -> None:
    output = Output()
    # scripts/fetch-tables puts these beside the models. In a kernel's tree they lie further up.
    paths = [*root.glob("common/metrics.json"), *root.glob("../common/common/metrics.json")]
    common = [entry | {"Unit": "any"} for entry in read_entries(paths)]
    output.add_table("", "", Core(output, "", common, "").formulas())
    with open(root / "mapfile.csv", encoding="ascii") as mapfile:
        for row in csv.DictReader(mapfile):
            entries = read_entries(list((root / row["Filename"]).glob("*.json")))
            units = {entry.get("Unit", "") for entry in entries if "EventName" in entry}
            for name in filter(units.__contains__, CORES):
                core = Core(output, row["Family-model"], common + entries, name)
                output.add_table(row["Filename"], name, core.formulas())
    print("\n".join(output.lines()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
