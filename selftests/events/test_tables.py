#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The event tables against libpfm4, their listings, and a build without them."""

import csv
import ctypes
import io
import json
import os
import subprocess
from pathlib import Path

from lab.host import CACHE
from lib import ktap
from lib.local import Case

# A CPU, libpfm4's name for it, and the fewest events that the two must have in common
INTEL = (
    *(("6-1A", "nhm", 220), ("6-2C", "wsm_dp", 240), ("6-2A", "snb", 210)),
    *(("6-2D", "snb_ep", 210), ("6-3A", "ivb", 210), ("6-3E", "ivb_ep", 210)),
    *(("6-3C", "hsw", 280), ("6-3F", "hsw_ep", 280), ("6-3D", "bdw", 270)),
    *(("6-4F", "bdw_ep", 270), ("6-5E", "skl", 230), ("6-55-4", "skx", 250)),
    *(("6-55-7", "clx", 250), ("6-7E", "icl", 240), ("6-6A", "icx", 230)),
    *(("6-8F", "spr", 260), ("6-37", "slm", 50), ("6-5C", "glm", 70)),
    *(("6-86", "tmt", 18), ("6-57", "knl", 60)),
)

# Where Linux's files and libpfm4 4.13 say different things. sep follows Linux, as perf does.
DISPUTED = {
    "nhm": "INST_RETIRED.ANY_P MACRO_INSTS.FUSIONS_DECODED",
    "ivb": "MOVE_ELIMINATION.INT_ MEM_LOAD_UOPS_LLC_MISS_RETIRED.LOCAL_DRAM",
    "hsw bdw": "L2_RQSTS.CODE_RD_HIT L2_RQSTS.DEMAND_DATA_RD_HIT L2_RQSTS.L2_PF_ L2_RQSTS.RFO_HIT "
    "UOPS_RETIRED.TOTAL_CYCLES",
    "skl skx clx": "UOPS_RETIRED.STALL_CYCLES UOPS_RETIRED.TOTAL_CYCLES",
    "icl icx": "MEM_LOAD_MISC_RETIRED.UC TOPDOWN.BACKEND_BOUND_SLOTS",
    "spr": "ARITH.IDIV_ACTIVE ARITH.INT_DIVIDER_ACTIVE EXE.AMX_BUSY UOPS_RETIRED.MS TOPDOWN.B "
    "TOPDOWN.MEMORY INT_MISC.UNKNOWN_BRANCH_CYCLES MEM_TRANS_RETIRED.STORE_SAMPLE",
    "glm": "CPU_CLK_UNHALTED.CORE_P CPU_CLK_UNHALTED.REF",
    "knl": "PAGE_WALKS.",
}

# libpfm4 spells AMD's events out.
ZEN = {
    "ex_ret_instr": "RETIRED_INSTRUCTIONS",
    "ex_ret_brn_tkn": "RETIRED_TAKEN_BRANCH_INSTRUCTIONS",
    "ex_ret_brn_misp": "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED",
    "ex_ret_near_ret": "RETIRED_NEAR_RETURNS",
    "ex_ret_brn_far": "RETIRED_FAR_CONTROL_TRANSFERS",
    "ls_dispatch.ld_dispatch": "LS_DISPATCH:LD_DISPATCH",
    "ls_dispatch.store_dispatch": "LS_DISPATCH:STORE_DISPATCH",
    "l2_request_g1.rd_blk_l": "REQUESTS_TO_L2_GROUP1:RD_BLK_L",
}
ZEN3 = ZEN | {
    "ex_ret_ops": "RETIRED_OPS",
    "op_cache_hit_miss.op_cache_miss": "OP_CACHE_HIT_MISS:OC_MISS",
    "ic_tag_hit_miss.instruction_cache_hit": "IC_TAG_HIT_MISS:IC_HIT",
}
ZEN4 = ZEN3 | {
    "de_no_dispatch_per_slot.no_ops_from_frontend": "DISPATCH_STALLS_1:FE_NO_OPS",
    "de_no_dispatch_per_slot.backend_stalls": "DISPATCH_STALLS_1:BE_STALLS",
}
AMD = (
    ("23-1", "amd64_fam17h_zen1", ZEN),
    ("23-31", "amd64_fam17h_zen2", ZEN),
    ("25-1", "amd64_fam19h_zen3", ZEN3),
    ("25-11", "amd64_fam19h_zen4", ZEN4),
)


class Encoding(ctypes.Structure):
    _fields_ = (
        ("codes", ctypes.POINTER(ctypes.c_uint64)),
        ("fstr", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("count", ctypes.c_int),
        ("idx", ctypes.c_int),
    )


os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
LIBPFM = ctypes.CDLL("libpfm.so.4")
assert LIBPFM.pfm_initialize() == 0


def libpfm_encoding(pmu, name):
    """The event select without its modes and enables, and the extra register."""
    codes = (ctypes.c_uint64 * 4)()
    encoding = Encoding(codes, None, ctypes.sizeof(Encoding), len(codes), 0)
    if LIBPFM.pfm_get_os_event_encoding(f"{pmu}::{name}".encode(), 9, 0, ctypes.byref(encoding)):
        return None
    return codes[0] & 0xFFFA4FFFF, codes[1] if encoding.count > 1 else 0


class Tables(Case):
    def events(self, cpuid, *words):
        return json.loads(self.sep("-el", "-cpuid", cpuid, "-format", "json", *words).stdout)

    def encodings(self, cpuid):
        text = self.sep("-el", "-cpuid", cpuid, "-format", "csv").stdout
        rows = (row for row in csv.DictReader(io.StringIO(text)) if row["config"])
        return {row["name"]: (int(row["config"], 16), int(row["config1"], 16)) for row in rows}

    def test_intel_against_libpfm(self):
        for model, pmu, fewest in INTEL:
            disputed = " ".join(names for pmus, names in DISPUTED.items() if pmu[:3] in pmus)
            agreed = 0
            for name, ours in self.encodings(f"GenuineIntel-{model}").items():
                theirs = libpfm_encoding(pmu, name)
                if theirs and not name.startswith(tuple(disputed.split())):
                    self.assertEqual(ours, theirs, f"{pmu} {name}")
                    agreed += 1
            self.assertGreaterEqual(agreed, fewest, pmu)

    def test_amd_against_libpfm(self):
        for model, pmu, names in AMD:
            ours = self.encodings(f"AuthenticAMD-{model}")
            for name, theirs in names.items():
                self.assertEqual(ours[name], libpfm_encoding(pmu, theirs), f"{pmu} {name}")

    def test_offcore_register_against_libpfm(self):
        ours = self.encodings("GenuineIntel-6-5E")["OFFCORE_RESPONSE.DEMAND_RFO.ANY_RESPONSE"]
        self.assertEqual(ours, libpfm_encoding("skl", "OFFCORE_RESPONSE_0:DMND_RFO:ANY_RESPONSE"))

    def test_every_model_of_linux_has_a_table(self):
        source = CACHE / "pmu-events"
        tables = json.loads(self.sep("-pmu-types", "-format", "json").stdout)["tables"]
        self.assertEqual(
            {table["model"] for table in tables},
            {path.name for path in source.iterdir() if path.is_dir()} - {"common"},
        )
        self.assertGreater(min(table["events"] for table in tables), 20)

    def test_cpus_find_their_tables(self):
        for cpuid, table in (
            *(("GenuineIntel-6-55", "skylakex"), ("genuineintel-6-55-b", "cascadelakex")),
            *(("GenuineIntel-6-0x8f-8", "sapphirerapids"), ("GenuineIntel-6-5", None)),
            *(("AuthenticAMD-23-8", "amdzen1"), ("AuthenticAMD-23-71", "amdzen2")),
            *(("AuthenticAMD-25-21", "amdzen3"), ("AuthenticAMD-25-61-2", "amdzen4")),
            *(("AuthenticAMD-26-2", "amdzen5"), ("AuthenticAMD-21-2", None)),
            *(("GenuineIntel-6-C6", "arrowlake"), ("GenuineIntel-6-CC", "pantherlake")),
            *(("GenuineIntel-6-DD", "clearwaterforest"), ("GenuineIntel-18-1", "novalake")),
            ("LunarLake", "lunarlake"),
        ):
            self.assertEqual(self.events(cpuid, "cycles")["table"], table, cpuid)
        self.assertIn("no event table for", self.sep("-el", "-cpuid", "AuthenticAMD-21-2").stderr)
        for bad in ("", "Intel-6-55", "GenuineIntel-6", "GenuineIntel-6-55-4-1", "GenuineIntel--"):
            self.assertIn("VENDOR-FAMILY-MODEL", self.sep("-el", "-cpuid", bad, status=2).stderr)

    def test_no_zen_gets_another_generations_table(self):
        """Each edge of the ranges in Linux's arch/x86/kernel/cpu/amd.c."""
        for family, generations in (
            (23, {1: "0 2F 50 5F", 2: "30 4F 60 7F 90 91 A0 AF", None: "80 92 B0"}),
            (25, {3: "0 F 20 30 5F", 4: "10 1F 60 AF", None: "B0"}),
            (26, {5: "0 2F 40 4F 60 7F D0 D7", 6: "50 5F 80 AF C0 D8 EF", None: "30 B0 F0"}),
            (27, {None: "0"}),
        ):
            for zen, models in generations.items():
                for cpuid in (f"AuthenticAMD-{family}-{model}" for model in models.split()):
                    table = self.events(cpuid, "cycles")["table"]
                    self.assertEqual(table, zen and f"amdzen{zen}", cpuid)

    def test_precision_where_the_files_do_not_give_it(self):
        def flags(cpuid, name):
            row = next(row for row in self.events(cpuid, name)["rows"] if row["name"] == name)
            return row["precise"], row["precise_only"]

        self.assertEqual(flags("icelake", "BR_MISP_RETIRED.NEAR_TAKEN"), (True, False))
        self.assertEqual(flags("sapphirerapids", "MEM_TRANS_RETIRED.STORE_SAMPLE"), (True, True))
        self.assertEqual(flags("alderlaken", "MEM_UOPS_RETIRED.STORE_LATENCY"), (True, True))
        self.assertEqual(flags("skylake", "UOPS_ISSUED.ANY"), (False, False))
        self.assertEqual(flags("amdzen4", "ex_ret_ops"), (False, False))

    def test_constraints_periods_and_precision(self):
        rows = {row["name"]: row for row in self.events("skylake")["rows"]}
        self.assertEqual(rows["INST_RETIRED.PREC_DIST"]["counters"], "1")
        self.assertEqual(rows["BR_INST_RETIRED.NEAR_TAKEN"]["period"], 400009)
        self.assertFalse(rows["BR_INST_RETIRED.NEAR_TAKEN"]["data_address"])
        latency = rows["MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32"]
        self.assertTrue(latency["precise_only"] and latency["data_address"])
        (slots,) = self.events("icelake", "TOPDOWN.SLOT[S]")["rows"]
        self.assertEqual((slots["config"], slots["counters"]), ("0x400", "fixed"))

    def test_patterns_and_descriptions(self):
        def listed(*words):
            return self.sep("-el", "-cpuid", "alderlake", *words).stdout

        self.assertEqual(
            listed("near_taken"), "BR_INST_RETIRED.NEAR_TAKEN\n" + listed("BR_M*R_TAKEN")
        )
        self.assertEqual(listed("*.dram_hit"), "MEM_LOAD_UOPS_RETIRED.DRAM_HIT  on cpu_atom\n")
        self.assertRegex(
            listed("BR_INST_RETIRED.NEAR_TAKEN", "-desc"),
            r"(?s)on cpu_core\n +Counts taken branch.* r20c4,.* on cpu_atom\n.* rc0c4,",
        )
        self.assertIn("Did you mean cycles?", self.sep("-el", "cylces", status=1).stderr)
        self.assertIn("csv", self.sep("-el", "-format", "xml", status=2).stderr)

    def test_this_machine(self):
        cpuinfo = dict(
            (part.strip() for part in line.split(":", 1))
            for line in Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        )
        info = json.loads(self.sep("-platform-info", "-format", "json").stdout)
        (processor,) = info["processor"]
        numbers = "{}-{:X}-{:X}".format(
            cpuinfo["cpu family"], int(cpuinfo["model"]), int(cpuinfo["stepping"])
        )
        self.assertEqual(processor["cpuid"], f"{cpuinfo['vendor_id']}-{numbers}")
        self.assertEqual(processor["logical_cpus"], os.sysconf("SC_NPROCESSORS_ONLN"))
        self.assertIn(processor["name"], self.sep("-platform-info").stdout)
        for command in ("-platform-info", "-pmu-types", "-atypelist"):
            rows = list(csv.reader(io.StringIO(self.sep(command, "-format", "csv").stdout)))
            self.assertEqual({len(row) for row in rows[1:]}, {len(rows[0])}, command)

    def test_analyses_say_what_a_cpu_lacks(self):
        def offered(cpuid):
            text = self.sep("-atypelist", "-cpuid", cpuid, "-format", "json").stdout
            return {row["name"]: row for row in json.loads(text)["rows"]}

        self.assertTrue(all(row["available"] for row in offered("skylake").values()))
        self.assertFalse(offered("amdzen3")["uarch-exploration"]["available"])
        self.assertIn("PEBS", offered("amdzen3")["memory-access"]["limit"])
        self.assertRegex(self.sep("-atypelist").stdout, "threading .*concurrency, locksandwaits")

    def test_the_fields_of_perfmon_version_6_are_encoded(self):
        (self.folder / "mapfile.csv").write_text(
            "Family-model,Version,Filename,EventType\nGenuineIntel-6-BD,v1,new,core\n"
        )
        (self.folder / "new").mkdir()
        events = [
            {"EventName": "A", "EventCode": "0xc4", "UMask": "0x1", "UMaskExt": "0x20"},
            {"EventName": "B", "EventCode": "0xc5", "UMask": "0x8002"},
            {"EventName": "C", "EventCode": "0xa3", "CounterMask": "2", "Equal": "1"},
        ]
        (self.folder / "new/pipeline.json").write_text(json.dumps(events))
        made = subprocess.check_output(
            ["python3", ktap.ROOT / "user/events/generate.py", self.folder], text=True
        )
        for config in 0x2000_0000_01C4, 0x8000_0000_02C5, 0x10_0200_00A3:
            self.assertIn(f"{{{config:#x},", made)

    def test_a_build_without_tables(self):
        """Links the objects at hand with what make gives a machine that has no JSON."""
        empty = self.folder / "generated/no_event_tables.o"
        made = subprocess.check_output(
            ["make", "-s", "-C", ktap.ROOT, f"BUILD={self.folder}", "PMU_EVENTS=/none", empty],
            text=True,
        )
        self.assertIn("scripts/setup", made)
        objects = [ktap.BUILD / "obj/user/cli/sep.o", empty, ktap.BUILD / "obj/libsep.a"]
        link = f"$(CC) $(CFLAGS) $(LDFLAGS) -o {self.folder}/sep {' '.join(map(str, objects))}"
        rule = f"--eval=bare: ; {link} $(SEP_LDLIBS)"
        subprocess.run(["make", "-s", "-C", ktap.ROOT, rule, "bare"], check=True)

        def bare(*words):
            return subprocess.run(
                ["./sep", *words], cwd=self.folder, capture_output=True, text=True, check=False
            )

        listing = bare("-el")
        self.assertEqual(listing.returncode, 0)
        self.assertIn("branch-misses\n", listing.stdout)
        self.assertIn("built without event tables", listing.stderr)
        self.assertIn("built without event tables", bare("-start", "-ec", "UOPS_ISSUED.ANY").stderr)


if __name__ == "__main__":
    ktap.main()
