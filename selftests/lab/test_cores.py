#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The CPUs with caches, a pipeline, LBR and PEBS. Stock perf, with its tables, is the reference.

They run under -icount, so that the timer disturbs the caches alike on every host.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from lab import case
from lab.case import EN, OS, USR
from lib import ktap

ROUNDS = 400_000
MEMORY = range(0x40000000, 0x40800000)
# One round of the shape "calling", youngest first
CALLING = [
    *("calling>calling", "outer>calling", "middle>outer", "inner>middle"),
    *("middle>inner", "outer>middle", "calling>outer"),
]


@dataclass(frozen=True)
class Core:
    pmu: str
    cpu: int
    width: int
    events: dict[str, str]
    slow_loads: str = "cpu/mem-loads,ldlat={}/upp"

    def event(self, what: str, modifiers: str = "u") -> str:
        return f"{self.pmu}/{self.events.get(what, what)}/{modifiers}"


BIG_CORE = {
    "taken": "br_inst_retired.near_taken",
    "returns": "br_inst_retired.near_return",
    "mispredicted": "br_misp_retired.all_branches",
    "loads": "mem_inst_retired.all_loads",
    "stores": "mem_inst_retired.all_stores",
    "l2": "mem_load_retired.l2_hit",
    "l3": "mem_load_retired.l3_hit",
    "memory": "mem_load_retired.l3_miss",
    "frontend": "idq_uops_not_delivered.core",
}
SKYLAKE = Core("cpu", 0, 4, BIG_CORE | {"retiring": "uops_retired.retire_slots"})
SUNNY_COVE = Core("cpu", 0, 5, BIG_CORE | {"retiring": "uops_retired.slots"})
GOLDEN_COVE = Core(
    *("cpu_core", 0, 6, BIG_CORE | {"retiring": "uops_retired.slots"}),
    "'{{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat={}/upp}}'",
)
GRACEMONT = Core(
    *("cpu_atom", 1, 5),
    {
        "taken": "event=0xc4,umask=0xc0",  # which perf 6.1 has no name for
        "returns": "br_inst_retired.near_return",
        "mispredicted": "br_misp_retired.all_branches",
        "loads": "mem_uops_retired.all_loads",
        "stores": "mem_uops_retired.all_stores",
        "l2": "mem_load_uops_retired.l2_hit",
        "l3": "mem_load_uops_retired.l3_hit",
        "memory": "mem_load_uops_retired.dram_hit",
        "frontend": "topdown_fe_bound.all",
        "retiring": "topdown_retiring.all",
    },
    "cpu_atom/mem-loads,ldlat={}/upp",
)
ZEN4 = Core(
    *("cpu", 0, 6),
    {
        "taken": "event=0xc4",
        "returns": "event=0xc8",
        "mispredicted": "event=0xc3",
        "loads": "event=0x29,umask=1",
        "stores": "event=0x29,umask=2",
        "l2": "event=0x43,umask=1",
        "l3": "event=0x43,umask=2",
        "memory": "event=0x43,umask=8",
        "frontend": "event=0x1a0,umask=1",
        "retiring": "event=0xc1",
    },
)


class Shared:
    """Nested, so that they run only as part of a machine below."""

    class Pipeline(case.Case):
        cores: ClassVar[tuple[Core, ...]]

        def each_core(self) -> Iterator[Core]:
            """Whatever the guest runs meanwhile, runs on that core."""
            for core in self.cores:
                self.sh(f"taskset -p {1 << core.cpu} $PPID")
                yield core

        def expect(self, core: Core, shapes: str, per_round: dict[str, float]) -> None:
            events = ",".join(map(core.event, per_round))
            counts = self.perf_stat(events, f"./shapes {ROUNDS} {shapes}")
            for (what, expected), count in zip(per_round.items(), counts, strict=True):
                delta = 0.02 * max(1, expected)
                message = f"{what} of {shapes} on {core.pmu}"
                self.assertAlmostEqual((count or 0) / ROUNDS, expected, delta=delta, msg=message)

        def test_caches(self) -> None:
            first = (1 << 20) / 64 / ROUNDS  # the first pass over "distant" finds nothing
            for core in self.each_core():
                shapes = "cached nearby nearby nearby distant distant writing"
                self.expect(core, shapes, {"loads": 6, "stores": 1, "l2": 3, "l3": 2 - first})
                self.expect(core, "strided", {"memory": 1, "l3": 0, "cpu-cycles": 5 + 2 + 196})

        def test_a_copy_misses_once_for_each_line(self) -> None:
            for core in self.each_core():
                self.expect(core, "copying", {"memory": 1 / 64, "cpu-cycles": 6 + 2 + 196 / 64})

        def test_branches(self) -> None:
            for core in self.each_core():
                expected = {"taken": 7 + 1.5, "returns": 3, "mispredicted": 1}
                self.expect(core, "calling erratic", expected)

        def test_slots(self) -> None:
            for core in self.each_core():
                expected = {"retiring": 10 * core.width, "frontend": 18 * core.width}
                self.expect(core, "jumping", expected | {"cpu-cycles": 28})

    class Intel(Pipeline):
        def script(self, fields: str) -> list[str]:
            return self.sh(f"perf script -i perf.data -F {fields}").splitlines()

        def branches(self, core: Core, filters: str) -> list[list[str]]:
            command = "./shapes 50000 calling"
            self.perf_record(f"{core.event('taken', 'upp')} -j {filters}", 10_007, command)
            rows = [row for row in self.script("brstacksym") if "inner" in row]
            self.assertAlmostEqual(len(rows), 7 * 50_000 // 10_007, delta=1)
            pairs = (re.findall(r"(\w+)\+0x\w+/(\w+)\+", row) for row in rows)
            return [[">".join(pair) for pair in row] for row in pairs]

        def test_lbr_has_the_last_32_branches(self) -> None:
            for core in self.each_core():
                for stack in self.branches(core, "any,u"):
                    start = CALLING.index(stack[0])
                    self.assertEqual(stack, (CALLING * 6)[start : start + 32])

        def test_lbr_filters_in_hardware(self) -> None:
            # Linux filters again, so what the hardware let through would show as short stacks.
            for core in self.each_core():
                for filters, kept in (("any_call,u", CALLING[4:]), ("any_ret,u", CALLING[1:4])):
                    for stack in self.branches(core, filters):
                        self.assertEqual((len(stack), set(stack)), (32, set(kept)))

        def test_lbr_freezes_at_the_interrupt(self) -> None:
            for core in self.each_core():
                event = f"{core.event('instructions')} -j any,u,k"
                self.perf_record(event, 200_003, "./shapes 50000 calling")
                rows = [row.split() for row in self.script("brstack")]
                in_user_code = [row for row in rows if int(row[0].split("/")[0], 16) < 1 << 47]
                self.assertGreaterEqual(len(in_user_code), 10)

        def test_lbr_call_stacks(self) -> None:
            for core in self.each_core():
                event = f"{core.event('instructions')} --call-graph lbr"
                self.perf_record(event, 100_003, "./shapes 3000 nested")
                text = " ".join(self.sh("perf script -i perf.data -F ip,sym").split())
                stacks = re.findall(r"lower \w+ upper \w+ nested \w+ main", text)
                self.assertAlmostEqual(len(stacks), 30, delta=2)

        def test_pebs_names_the_instruction(self) -> None:
            for core in self.each_core():
                before = self.overflows("precise")
                event = f"{core.event('stores', 'upp')} -d"
                self.perf_record(event, 10_007, f"./shapes {ROUNDS} straight writing")
                rows = [row.split() for row in self.script("addr,ip,sym,symoff")]
                self.assertEqual(len(rows), self.overflows("precise") - before)
                self.assertEqual([row[2] for row in rows], ["writing+0x2"] * (ROUNDS // 10_007 + 1))
                addresses = [int(row[0], 16) for row in rows]
                steps = {
                    (b - a) % len(MEMORY) for a, b in zip(addresses, addresses[1:], strict=False)
                }
                self.assertEqual(steps, {64 * 10_007})

        def loads_over(self, core: Core, cycles: int) -> Counter[tuple[str, str, int]]:
            command = f"./shapes {ROUNDS} cached nearby distant strided"
            self.perf_record(f"{core.slow_loads.format(cycles)} -d -W", 10_007, command)
            found: Counter[tuple[str, str, int]] = Counter()
            for row in self.script("addr,data_src,weight,ip,sym"):
                words = row.split()
                if int(words[0], 16) in MEMORY:
                    level = re.findall(r"LVL.*?(L[123]|RAM)", row)[0]
                    found[words[-1], level, int(words[-3])] += 1
            return found

        def test_pebs_latency_and_source(self) -> None:
            slow = {("distant", "L3", 50), ("strided", "RAM", 200)}
            for core in self.each_core():
                for cycles, expected in ((4, slow | {("nearby", "L2", 14)}), (32, slow)):
                    found = self.loads_over(core, cycles)
                    self.assertEqual({key for key, n in found.items() if n > 4}, expected)
                    for key in expected:
                        self.assertAlmostEqual(found[key], ROUNDS / 10_007, delta=4)

        def counts_on(self, code: int, counter: int) -> bool:
            self.sh(
                f"wrmsr 0x38f {1 << counter} && wrmsr {0xC1 + counter} 0 && "
                f"wrmsr {0x186 + counter} {code | USR | OS | EN}; wrmsr {0x186 + counter} 0"
            )
            return bool(self.rdmsr(0xC1 + counter))

        def check_perf_metrics(self, pmu: str) -> None:
            self.sh("taskset -p 1 $PPID")
            kinds = ("retiring", "bad-spec", "fe-bound", "be-bound")
            group = ",".join([f"{pmu}/slots/", *(f"{pmu}/topdown-{kind}/" for kind in kinds)])
            slots, *counts = self.perf_stat(f"'{{{group}}}:u'", f"./shapes {ROUNDS} erratic nearby")
            for count, cycles in zip(counts, (4.5 + 5, 16, 3 + 2, 10), strict=True):
                self.assertAlmostEqual((count or 0) / (slots or 1), cycles / 40.5, delta=0.03)


@ktap.thorough
class Skylake(Shared.Intel):
    options = {"cpu": "skylake", "smp": 1, "icount": True}
    cores = (SKYLAKE,)

    def test_linux_finds_it(self) -> None:
        self.assertIn("PEBS fmt3+, Skylake events, 32-deep LBR", self.sh("dmesg"))

    def test_offcore_registers(self) -> None:
        read, write = "offcore_response.demand_data_rd", "offcore_response.demand_rfo"
        expected = {f"{read}.l3_miss.any_snoop": 2, f"{write}.any_response": 1}
        self.expect(SKYLAKE, "strided strided writing", expected)
        self.assertFalse(self.wrmsr(0x1A6, 1 << 12))

    def test_wrong_path(self) -> None:
        expected = {"uops_issued.any": 4 * (4.5 + 8), "int_misc.recovery_cycles": 8}
        self.expect(SKYLAKE, "erratic", expected)

    def test_constraints(self) -> None:
        self.assertEqual([n for n in range(4) if self.counts_on(0x01C0, n)], [1])
        self.expect(SKYLAKE, "straight", {"inst_retired.prec_dist": 38})


@ktap.thorough
class IceLake(Shared.Intel):
    options = {"cpu": "icelake", "smp": 1, "icount": True}
    cores = (SUNNY_COVE,)

    def test_linux_finds_it(self) -> None:
        log = self.sh("dmesg")
        self.assertRegex(log, r"PEBS fmt4\+-baseline,.*Icelake events,.* 32-deep LBR")
        self.assertRegex(log, r"version: +5\n")
        self.assertRegex(log, r"generic (registers|counters): +8\n")
        self.assertRegex(log, r"fixed-purpose (events|counters): +4\n")

    def test_twelve_counters_in_one_group(self) -> None:
        fixed = {"slots": 5 * 28, "instructions": 10, "cycles": 28, "ref-cycles": 28}
        events = [*fixed, *[BIG_CORE["taken"]] * 8]
        counts = self.perf_stat(f"'{{{','.join(events)}}}:u'", f"./shapes {ROUNDS} jumping")
        for count, expected in zip(counts, [*fixed.values(), *[9] * 8], strict=True):
            self.assert_near(count or 0, expected * ROUNDS, 0.02)

    def test_offcore_registers(self) -> None:
        self.expect(SUNNY_COVE, "strided strided writing", {"ocr.demand_data_rd.l3_miss": 2})

    def test_constraints(self) -> None:
        self.assertEqual([n for n in range(8) if self.counts_on(0x81D0, n)], [0, 1, 2, 3])
        self.assertTrue(self.counts_on(0x20C4, 7))

    def test_wrong_path(self) -> None:
        expected = {"event=0x0d,umask=1,cmask=1,edge": 1, "int_misc.recovery_cycles": 8}
        self.expect(SUNNY_COVE, "erratic", expected)

    def test_perf_metrics(self) -> None:
        self.check_perf_metrics("cpu")


@ktap.thorough
class AlderLake(Shared.Intel):
    options = {"cpu": "alderlake", "smp": 2, "icount": True}
    cores = (GOLDEN_COVE, GRACEMONT)

    def test_linux_finds_it(self) -> None:
        log = self.sh("dmesg")
        self.assertRegex(log, "Architectural LBR, PEBS fmt4.*Alderlake Hybrid events")
        self.assertEqual(re.findall(r"generic (?:registers|counters): +(\d+)", log), ["8", "6"])
        self.assertEqual(self.sh("cd /sys/devices; cat cpu_core/cpus cpu_atom/cpus"), "0\n1\n")

    def test_encodings_differ(self) -> None:
        for core, others in zip(self.each_core(), ("umask=0xc0", "umask=0x20"), strict=True):
            self.expect(core, "jumping", {"taken": 9, f"event=0xc4,{others}": 0})

    def test_constraints(self) -> None:
        self.assertEqual([n for n in (3, 4) if self.counts_on(0x81D0, n)], [3])

    def test_perf_metrics(self) -> None:
        self.check_perf_metrics("cpu_core")


@ktap.thorough
class Version6(Shared.Pipeline):
    """Linux 6.12 looks for the new bits of an event select only on a hybrid CPU."""

    options = {"cpu": "alderlake", "pmu": "v6", "smp": 2, "icount": True}
    cores = (GOLDEN_COVE,)

    def test_second_unit_mask(self) -> None:
        self.assertEqual(self.sh("cat /sys/devices/cpu_core/format/umask"), "config:8-15,40-47\n")
        for core in self.each_core():
            self.expect(core, "erratic", {"event=0xc4": 2, "event=0xc4,umask=0x100": 0.5})

    def test_equal(self) -> None:
        retiring = "event=0xc2,umask=2,cmask="
        expected = {f"{retiring}1": 10, f"{retiring}1,eq": 0, f"{retiring}6,eq": 10}
        for core in self.each_core():
            self.expect(core, "jumping", expected)


@ktap.thorough
class Zen4(Shared.Pipeline):
    options = {"cpu": "zen4", "smp": 1, "icount": True}
    cores = (ZEN4,)


if __name__ == "__main__":
    ktap.main()
