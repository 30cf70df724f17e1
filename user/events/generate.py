#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""generate.py DIRECTORY: write the tables of tables.h, as C, from Linux's pmu-events/arch/x86."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PRECISE, PRECISE_ONLY, ADDRESS, DEPRECATED, FIXED = (1 << bit for bit in range(5))

CORES = ("", "cpu_core", "cpu_atom", "cpu_lowpower")
SHIFTS = {"EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24, "Equal": 36}
MIN_PERIOD = 200
FIRST_FIXED_COUNTER = 32

# The JSON gives these no event select. perf takes them by their architectural codes.
FIXED_EVENTS = {
    "INST_RETIRED.ANY": 0xC0,
    "CPU_CLK_UNHALTED.THREAD": 0x3C,
    "CPU_CLK_UNHALTED.CORE": 0x3C,
    "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003C,
    "CPU_CLK_UNHALTED.REF": 0x300,
}

# These count only through PEBS, which the newer files do not say.
STORE_SAMPLES = ("MEM_TRANS_RETIRED.STORE_SAMPLE", "MEM_UOPS_RETIRED.STORE_LATENCY")

# mapfile.csv gives the rest of an AMD family to its newest Zen, whatever those models are.
# These are the families and models by which Linux itself tells the generations apart.
ZEN_MODELS = {
    "amdzen1": "23-([125]?[0-9A-F])",
    "amdzen2": "23-([3467A][0-9A-F]|9[01])",
    "amdzen3": "25-([2-5]?[0-9A-F])",
    "amdzen4": "25-([16-9A][0-9A-F])",
    "amdzen5": "26-([12467]?[0-9A-F]|D[0-7])",
    "amdzen6": "26-([589ACE][0-9A-F]|D[89A-F])",
}


class Event(NamedTuple):
    config: int
    config1: int
    name: str
    brief: str
    details: str
    period: int
    counters: int
    flags: int


def number(entry: dict[str, str], key: str) -> int:
    """Where there is a choice, as of two offcore registers, the kernel starts from the first."""
    text = entry.get(key, "0").split(",")[0].strip().lower()
    return int(text, 16 if text.startswith("0x") else 10)


def encode(entry: dict[str, str]) -> int:
    code, mask = number(entry, "EventCode"), number(entry, "UMask")
    mask |= number(entry, "UMaskExt") << 8
    config = code & 0xFF | (code >> 8) << 32 | (mask & 0xFF) << 8 | (mask >> 8) << 40
    return config | sum(number(entry, key) << shift for key, shift in SHIFTS.items())


def period_of(entry: dict[str, str]) -> int:
    if "SampleAfterValue" in entry:
        return max(number(entry, "SampleAfterValue"), MIN_PERIOD)
    # AMD gives none.
    return 100003 if re.search("miss|misp|fill", entry["EventName"]) else 2000003


def tidy(text: str) -> str:
    return " ".join(text.encode("ascii", "ignore").decode().split())


def convert(entry: dict[str, str]) -> Event:
    name, places = entry["EventName"], entry.get("Counter", "")
    general = [int(place) for place in places.split(",") if place.strip().isdigit()]
    counters = sum(1 << index for index in general if index < FIRST_FIXED_COUNTER)
    fixed = bool(places) and not counters
    flags = (0, PRECISE, PRECISE | PRECISE_ONLY)[number(entry, "PEBS")]
    flags |= (ADDRESS | PRECISE) * number(entry, "Data_LA")
    flags |= DEPRECATED * number(entry, "Deprecated") | FIXED * fixed
    # The load latency threshold works only through PEBS, which then has the address.
    if number(entry, "MSRIndex") == 0x3F6 or name in STORE_SAMPLES:
        flags |= PRECISE | PRECISE_ONLY | ADDRESS
    brief = tidy(entry.get("BriefDescription", ""))
    details = tidy(entry.get("PublicDescription", ""))
    return Event(
        config=FIXED_EVENTS[name] if fixed and name in FIXED_EVENTS else encode(entry),
        config1=number(entry, "MSRValue") if number(entry, "MSRIndex") else 0,
        name=name,
        brief=brief,
        details="" if details.rstrip(".") == brief.rstrip(".") else details,
        period=period_of(entry),
        counters=counters,
        flags=flags,
    )


def mark_precise(events: list[Event]) -> list[Event]:
    """From Ice Lake and Gracemont on any event can be precise, and the files mark none."""
    if any(event.flags & ADDRESS for event in events) and all(
        event.flags & ADDRESS for event in events if event.flags & PRECISE
    ):
        return [event._replace(flags=event.flags | PRECISE) for event in events]
    return events


def read_model(directory: Path) -> Iterator[tuple[str, list[Event]]]:
    cores: dict[str, dict[str, Event]] = {core: {} for core in CORES}
    for path in sorted(directory.glob("*.json")):
        if path.name.startswith("uncore") or "metric" in path.name:
            continue
        for entry in json.loads(path.read_bytes()):
            if "EventName" in entry and entry.get("Unit", "") in cores:
                cores[entry.get("Unit", "")][entry["EventName"].lower()] = convert(entry)
    for core, events in cores.items():
        if events:
            yield core, mark_precise([events[name] for name in sorted(events)])


def literal(text: str) -> str:
    return re.sub(r'(["\\?])', r"\\\1", text)


class Output:
    """Holds each text and each event once."""

    def __init__(self) -> None:
        self.texts = {"": 0}
        self.size = 1
        self.events: dict[Event, int] = {}
        self.order: list[int] = []
        self.tables: list[str] = []

    def text(self, text: str) -> int:
        if text not in self.texts:
            self.texts[text] = self.size
            self.size += len(text) + 1
        return self.texts[text]

    def add(self, model: str, core: str, cpuids: str, events: list[Event]) -> None:
        stepping = "" if cpuids.startswith("GenuineIntel") and cpuids.count("-") > 2 else "-.*"
        self.tables.append(
            f'{{"{model}", "{core}", "^{cpuids}{stepping}$", {len(self.order)}, {len(events)}}},'
        )
        self.order += [self.events.setdefault(event, len(self.events)) for event in events]

    def lines(self) -> Iterator[str]:
        yield '/* Generated from the pmu-events of Linux. */\n#include "events/tables.h"'
        yield "static const struct table_event events[] = {"
        for event in self.events:
            texts = map(self.text, (event.name, event.brief, event.details))
            values = (
                event.config,
                event.config1,
                *texts,
                event.period,
                event.counters,
                event.flags,
            )
            yield "{" + ",".join(map(hex, values)) + "},"
        yield "};\nstatic const uint16_t order[] = {"
        yield from (f"{index}," for index in self.order)
        yield "};\nstatic const char texts[] ="
        yield from (f'"{literal(text)}\\0"' for text in self.texts)
        yield ";\nstatic const struct event_table tables[] = {"
        yield from self.tables
        yield "};\nconst struct event_data event_data = {"
        yield f"tables, {len(self.tables)}, events, order, texts\n}};"


def cpuids_of(row: dict[str, str]) -> str:
    """A pattern for the CPUs that a row of mapfile.csv is really for."""
    if row["Filename"] in ZEN_MODELS:
        return f"AuthenticAMD-{ZEN_MODELS[row['Filename']]}"
    return row["Family-model"]


def main(root: Path) -> None:
    output = Output()
    with open(root / "mapfile.csv", encoding="ascii") as mapfile:
        for row in csv.DictReader(mapfile):
            if row["EventType"] == "core":
                for core, events in read_model(root / row["Filename"]):
                    output.add(row["Filename"], core, cpuids_of(row), events)
    if len(output.events) > 1 << 16:
        sys.exit("generate.py: there are more events than struct event_data can number")
    print("\n".join(output.lines()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
