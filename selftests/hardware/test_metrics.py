#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-metrics against Debian's newest perf, whose formulas are from the same tables or nearly so."""

from hardware.case import Case
from hardware.metrics import LEVEL_1, assert_as_perf, boot_with_newest_perf
from lib import ktap

# Long enough for each group of either tool to get many turns
RUN = "./shapes 12000000 mixed"
# Those whose events the lab's model counts
BIG_CORE = (
    *("tma_info_thread_ipc", "tma_info_thread_cpi", "tma_info_thread_uoppi"),
    *("tma_info_inst_mix_ipload", "tma_info_inst_mix_ipbranch"),
    *("tma_info_inst_mix_ipcall", "tma_info_bad_spec_ipmispredict", "tma_info_memory_l1mpki"),
    *("tma_branch_mispredicts", "tma_fetch_latency", "tma_info_system_turbo_utilization"),
)


@ktap.thorough
class Skylake(Case):
    cpu, smp = "skylake", 1

    @classmethod
    def setUpClass(cls):
        cls.perf = boot_with_newest_perf(cls, cls.cpu, cls.smp)
        super().setUpClass()

    def compare(self, names, run=RUN, core=""):
        perf = f"{self.perf} stat --metric-no-threshold"
        perf += f" --cputype {core.removeprefix('cpu_')}" * bool(core)
        # For a task, perf corrects for SMT even without it, by an event that the model lacks.
        perf += " -a" * (self.cpu == "skylake")
        assert_as_perf(self, perf, {name: name for name in names}, run, core)

    def test_as_perf(self):
        self.compare(LEVEL_1)
        self.compare(BIG_CORE)


class IceLake(Skylake):
    cpu = "icelake"


class AlderLake(Skylake):
    cpu, smp = "alderlake", 2

    def test_as_perf(self):
        # Taking turns, perf would add up the roundings of PERF_METRICS' 8 bits.
        for names in LEVEL_1, BIG_CORE, ("tma_memory_bound",), ("tma_light_operations",):
            self.compare(names, f"taskset 1 {RUN}", "cpu_core")
        self.compare((*LEVEL_1, "tma_info_core_ipc"), f"taskset 2 {RUN}", "cpu_atom")


class Zen4(Skylake):
    cpu = "zen4"

    def test_as_perf(self):
        self.compare([name.removeprefix("tma_") for name in LEVEL_1])
        self.compare(("branch_misprediction_ratio", "bad_speculation_mispredicts"))
        self.compare(("frontend_bound_latency", "retiring_fastpath", "insn_per_cycle"))


if __name__ == "__main__":
    ktap.main()
