#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Events, precise samples, branches and analyses against known answers, on one core type."""

import json
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from hardware.case import CYCLES, HARDWARE_ENGINES, PERF_ENGINES, TAKEN, Case, by, machine
from lab.host import call
from lib import ktap
from lib.case import AS_ALICE

TURN = "/sys/devices/cpu/perf_event_mux_interval_ms"
MEMORY = range(0x40000000, 0x40800000)
# In one round of "mixed"
TWELVE = {
    "MEM_INST_RETIRED.ALL_LOADS": 2,
    "MEM_INST_RETIRED.ALL_STORES": 1,
    "MEM_LOAD_RETIRED.L1_HIT": 1,
    "MEM_LOAD_RETIRED.L1_MISS": 1,
    "MEM_LOAD_RETIRED.L2_HIT": 1,
    "L1D.REPLACEMENT": 1,
    TAKEN: 3.5,
    "BR_INST_RETIRED.NEAR_CALL": 1,
    "BR_INST_RETIRED.NEAR_RETURN": 1,
    "BR_INST_RETIRED.CONDITIONAL": 2,
    "BR_INST_RETIRED.NOT_TAKEN": 0.5,
    "BR_MISP_RETIRED.ALL_BRANCHES": 1,
}
# One round of "calling", youngest first
CALLING = [
    *(("calling", "calling"), ("outer", "calling"), ("middle", "outer"), ("inner", "middle")),
    *(("middle", "inner"), ("outer", "middle"), ("calling", "outer")),
]
LLVM = (
    "sep -start -out app.tb7 -lbr no_filter:usr -perf-script event,ip,brstack "
    "-ec BR_INST_RETIRED.NEAR_TAKEN:PRECISE=YES:SA=1000003:pdir:lbr:USR=YES -app ./prog"
)


def in_user_code(names, modifiers=""):
    return ",".join(f"{name}:OS=NO{modifiers}" for name in names)


class Skylake(Case):
    options = machine("skylake")

    def test_hotspots_take_stacks_on_cycles_alone(self):
        run = "-atype hotspots -sam 0.2 -- ./shapes 1000000 calling"
        for engine, named in (*((e, "") for e in HARDWARE_ENGINES), ("direct", "-ec instructions")):
            with self.subTest(engine=engine, named=named):
                recording = self.collect(f"-engine {engine} {named} {run}")
                summary = recording.summary
                has = {event["name"]: event["stacks"] for event in summary["events"]}
                self.assertEqual(has, {"cycles": True, "instructions": bool(named)})
                rows = recording.rows("samples")
                for event, stacks in has.items():
                    own = [row for row in rows if row["event"] == event]
                    self.assertEqual(any(len(row["stack"]) > 1 for row in own), stacks, event)
                    self.assertTrue(own and (stacks or not any(row["cut"] for row in own)), event)
                cut = [row["cut"] for row in rows if has[row["event"]]]
                self.assertAlmostEqual(summary["cut_percent"], 100 * mean(cut), delta=0.01)
                said = self.sh("sep -report hotspots r -event instructions").stderr
                self.assertEqual("no stacks for instructions" in said, not named, said)

    def test_twelve_events_on_four_counters(self):
        """The driver counts sep too. So counting and the program begin once sep has set itself
        up, and end before its first flush, at 0.5 s."""
        rounds, names, alone = 12_000_000, list(TWELVE), {}
        for first in range(0, 12, 4):
            events = in_user_code(names[first : first + 4])
            run = f"-- ./shapes {rounds // 12} mixed"
            for row in self.count("driverless", f"-ec {events} {run}")["events"]:
                self.assertEqual(row["running_percent"], 100)
                alone[row["event"].partition(":")[0]] = 12 * row["count"]
        for name, each in TWELVE.items():
            self.assert_near(alone[name], each * rounds, 0.03, name)

        run = f"-- ./shapes {rounds} mixed"
        late = f"-sd 0.03 -- sh -c 'sleep 0.03; exec ./shapes {rounds} mixed'"
        for engine in HARDWARE_ENGINES:
            with self.subTest(engine=engine, command="-count"):
                rows = self.count(engine, f"-ec {in_user_code(names)} {late}")["events"]
                # perf rotates every 4 ms, so the run's two ends can cost an event 8 of 120 ms.
                error = 0.07 if engine == "shared" else 0.05
                for name, row in zip(names, rows, strict=True):
                    self.assert_near(row["count"], alone[name], error, name)
                    self.assertAlmostEqual(row["running_percent"], 100 / 3, delta=10)
            with self.subTest(engine=engine, command="-start"):
                events = in_user_code(names, ":sa=10007")
                recording = self.collect(f"-engine {engine} -ec {events} {run}")
                self.assertIn("multiplexed", recording.notices)
                for name, row in zip(names, recording.summary["events"], strict=True):
                    self.assert_near(row["count"], alone[name], 0.05, name)

    def test_software_events_beside_the_pmu(self):
        run = "./shapes 300000 erratic"
        self.sh(f"sep -count -out r -- {run}")
        report = self.recording().report("counts")
        lines = self.sh(f"perf stat -x, {run}").stderr.splitlines()
        theirs = {fields[2]: fields for fields in (line.split(",") for line in lines)}
        ours, metrics = by(report["events"], "event"), by(report["metrics"], "event")
        self.assertEqual(list(ours), list(theirs))
        for name in "page-faults", "cycles", "instructions", "branches", "branch-misses":
            self.assert_near(ours[name]["count"], float(theirs[name][0]), 0.08, name)
        for name in "cycles", "instructions", "branch-misses":
            self.assert_near(metrics[name]["value"], float(theirs[name][5]), 0.08, name)

        # A user of the driver, who may not use perf, has the events that need none.
        self.sh(f"{AS_ALICE} sep -count -out alice -d 0.01")
        rows = self.recording("alice").report("counts")["events"]
        self.assertEqual([row["event"] for row in rows], ["cpu-clock", *list(ours)[4:]])

        # This kernel gives all the samples of one context switch the same id.
        events = "cycles:P,page-faults,cs"
        recording = self.collect(f"-atype threading -stacks copy -ec {events} -- sleep 0.01")
        rows = by(recording.summary["events"], "name")
        for name in "page-faults", "context-switches":
            self.assertTrue(0 < rows[name]["count"] == rows[name]["samples"], rows)
        self.assertNotIn("lost_stacks", recording.notices)

    def assert_all_count_at_once(self, engine, each):
        run = "./shapes 600000 strided strided writing"
        rows = self.count(engine, f"-ec {in_user_code(each)} -- {run}")["events"]
        for row, expected in zip(rows, each.values(), strict=True):
            self.assertEqual(row["running_percent"], 100, (engine, row))
            self.assert_near(row["count"], 600_000 * expected, 0.15, (engine, row))

    def test_events_are_placed_by_their_constraints(self):
        # The last counts only on the second counter, which is taken if they are placed in order.
        each = {
            "MEM_LOAD_RETIRED.L3_MISS": 2,
            "LONGEST_LAT_CACHE.MISS": 3,
            TAKEN: 3,
            "INST_RETIRED.PREC_DIST": 15,
        }
        for engine in HARDWARE_ENGINES:
            self.assert_all_count_at_once(engine, each)

    def test_two_events_with_an_extra_register_each(self):
        offcore = "OFFCORE_RESPONSE.DEMAND_{}.L3_MISS.ANY_SNOOP"
        each = {offcore.format("DATA_RD"): 2, offcore.format("RFO"): 1}
        for engine in PERF_ENGINES:
            self.assert_all_count_at_once(engine, each)
        refused = self.sh(f"sep -start -d 0.1 -engine direct -ec {in_user_code(each)}", 1)
        self.assertIn("needs an extra register", refused.stderr)

    def test_strided_walk_beside_a_cached_one(self):
        rounds = 4_000_000
        for engine in PERF_ENGINES:
            with self.subTest(engine=engine):
                run = f"./shapes {rounds} cached strided"
                recording = self.collect(f"-engine {engine} -atype memory-access -sam 0.3 -- {run}")
                memory = recording.report("memory")
                functions = by(memory["functions"], "function")
                cached, strided = functions["cached"], functions["strided"]
                self.assert_near(cached["loads"], rounds, 0.25, cached)
                self.assertLess(cached["l1_misses"] + cached["llc_misses"], rounds / 50)
                # An overflow inside another event's interrupt is charged to the interrupted code.
                self.assertTrue(0.75 < strided["loads"] / rounds < 1.5, strided)
                for key in ("l1_misses", "llc_misses"):
                    self.assert_near(strided[key], rounds, 0.25, (key, strided))
                self.assert_near(strided["mean_latency"], 200, 0.01)
                self.assert_near(strided["from_dram"], strided["accesses"], 0.01)
                self.assertGreater(strided["accesses"], 50)
                self.assertLess(cached["accesses"], strided["accesses"] / 50)

                mapping = memory["mappings"][0]
                self.assertEqual(int(mapping["address"], 16), MEMORY.start)
                self.assertEqual(mapping["function"], "strided")
                lines = [int(row["address"], 16) for row in memory["lines"]]
                walked = [line for line in lines if line in MEMORY and line % 64 == 0]
                self.assertGreater(len(walked), 0.9 * len(lines))
                self.assertIn("strided", self.sh("sep -report summary r").stdout)

    def test_a_precise_sample_is_at_its_instruction(self):
        event = "MEM_INST_RETIRED.ALL_LOADS:OS=NO:sa=10007"
        for engine in PERF_ENGINES:
            with self.subTest(engine=engine):
                # A return loads, and its interrupt comes only in the caller.
                run = "./shapes 200000 calling"
                recording = self.collect(f"-engine {engine} -ec {event}:PRECISE=YES -- {run}")
                for name in ("outer", "middle", "inner"):
                    self.assertAlmostEqual(recording.functions[name], 20, delta=2)
                self.assertNotIn("calling", recording.functions)

    def test_taken_branches_of_a_loop(self):
        for engine in PERF_ENGINES:
            with self.subTest(engine=engine):
                event = f"{TAKEN}:PRECISE=YES:sa=10007:OS=NO:lbr"
                run = "./shapes 100000 calling"
                recording = self.collect(
                    f"-engine {engine} -lbr no_filter:usr -ec {event} -- {run}"
                )
                names = {name for name, _ in CALLING}
                samples = [row for row in recording.rows("samples") if row["function"] in names]
                self.assertAlmostEqual(len(samples), 70, delta=1)
                registers = self.guest.pmu_registers()[0]
                self.assertEqual((registers["pebs_enable"], registers["lbr"]), (0, 0))
                for row in samples:
                    pairs = [(b["from"]["function"], b["to"]["function"]) for b in row["branches"]]
                    start = CALLING.index(pairs[0])
                    self.assertEqual(pairs, (CALLING * 6)[start : start + 32])
                    self.assertEqual(pairs[0][0], row["function"])

    def test_stacks_from_the_branch_records(self):
        # These functions have neither frame pointers nor unwinding tables.
        event = "instructions:PRECISE=YES:OS=NO:sa=50021"
        recording = self.collect(f"-lbr call_stack:usr -ec {event} -- ./shapes 5000 nested")
        stacks = Counter(tuple(stack[:4]) for stack in recording.stacks_of("lower"))
        stack, samples = stacks.most_common(1)[0]
        self.assertEqual(stack, ("lower", "upper", "nested", "main"))
        self.assertGreater(samples, 90)

    def test_top_down_by_function(self):
        for engine in ("shared", "driverless"):
            with self.subTest(engine=engine):
                run = f"-td-level 1 -- ./shapes 2000000 {' '.join(CYCLES)}"
                recording = self.collect(f"-engine {engine} -atype uarch-exploration {run}")
                uarch = recording.report("uarch")
                functions = by(uarch["functions"], "function")
                for name, cycles in CYCLES.items():
                    self.assert_top_down(functions[name], cycles, 6)
                total = tuple(map(sum, zip(*CYCLES.values(), strict=True)))
                self.assert_top_down(uarch["run"][0], total, 3)

    def check_overview(self, words, name):
        usual = self.sh(f"cat {TURN}").stdout.strip()
        self.addCleanup(self.sh, f"echo {usual} >{TURN}")
        self.shorten_turns()
        self.collect(f"{words} -all-user -- ./shapes 30000000 {name}")
        summary = json.loads(self.sh("sep -report summary r -format json").stdout)
        (run,) = summary["analysis"]["run"]
        self.assert_top_down(run, CYCLES[name], 4)
        self.assert_near(run["busy_cpus"], 0.8, 0.25)
        return summary, run

    def test_a_snapshot_says_what_to_run_next(self):
        _, run = self.check_overview("-atype performance-snapshot", "erratic")
        self.assertEqual(run["next"], ["uarch-exploration", "hotspots"])

    @ktap.thorough
    def test_hpc_performance_has_the_memory_stalls(self):
        for words in ("-engine direct -a", "-engine shared", "-engine driverless"):
            with self.subTest(words):
                summary, run = self.check_overview(f"{words} -atype hpc-performance", "nearby")
                self.assert_near(run["memory_bound"], run["backend_bound"], 0.1)
                stacked = [event["name"] for event in summary["events"] if event["stacks"]]
                self.assertEqual(stacked, ["cycles"])
                self.assertGreater(run["scalar_percent"], 85)
        _, run = self.check_overview("-atype performance-snapshot", "nearby")
        self.assertEqual(run["next"][0], "memory-access")

    def test_the_tree_leads_to_memory_latency(self):
        self.shorten_turns()
        self.sh("sep -count -out r -atype uarch-exploration -- ./shapes 60000000 strided")
        uarch = self.recording().report("uarch")
        self.assertEqual(uarch["run"][0]["bottleneck"], "mem_latency")
        tree = by(uarch["tree"], "metric")
        for name in "backend_bound", "memory_bound", "dram_bound", "mem_latency":
            self.assertAlmostEqual(tree[name]["percent"], 100 * 196 / 203, delta=2, msg=name)

    @ktap.thorough
    def test_vtunes_words_choose_the_events(self):
        def summary(words):
            self.sh(f"sep {words} -out r ./shapes 500000 straight")
            return self.recording().summary

        analysis = summary("-collect general-exploration")["analysis"]
        self.assertEqual(analysis["name"], "uarch-exploration")
        for mode, names in (("hw", ["cycles", "instructions"]), ("sw", ["cpu-clock"])):
            events = summary(f"-c hotspots -k sampling-mode={mode} -k event-mode=user")["events"]
            found = [(event["name"], event["user"], event["kernel"]) for event in events]
            self.assertEqual(found, [(name, True, False) for name in names])
        knobs = "-k event-config=INST_RETIRED.ANY:sa=2000003 -k sampling-interval=0.1"
        self.assert_near(summary(f"-collect-with runsa {knobs}")["events"][0]["period"], 2e5, 0.01)

    def test_counts_by_interval(self):
        for engine in HARDWARE_ENGINES:
            with self.subTest(engine=engine):
                events = in_user_code(["MEM_INST_RETIRED.ALL_LOADS", "instructions"])
                run = "./shapes 1500000 straight cached cached cached cached"
                counts = self.count(engine, f"-interval 0.01 -ec {events} -- {run}")
                loads = [row["count"] for row in counts["intervals"][::2]]
                self.assertEqual(sum(loads), counts["events"][0]["count"])
                self.assert_near(sum(loads), 6_000_000, 0.05)
                # The first 57 ms have none, and then one instruction in five loads.
                self.assertGreaterEqual(sum(count < 50_000 for count in loads), 3)
                self.assert_near(max(loads), 2_000_000, 0.2)

    def test_llvms_line_makes_a_profile(self):
        work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        clang = ["clang", "-O2", "-g", Path(__file__).with_name("prog.c")]
        call(*clang, "-o", work / "prog")
        self.guest.write("prog", (work / "prog").read_bytes(), 0o755)
        self.sh(LLVM)
        (work / "script").write_bytes(self.guest.read("app.perf.data.script"))

        profgen = shutil.which("llvm-profgen") or "llvm-profgen-14"
        options = ["--binary=prog", "--perfscript=script", "--output=profile", "--format=text"]
        call(profgen, *options, cwd=work)
        profile = (work / "profile").read_text()
        entries = dict(re.findall(r"^(\w+):\d+:(\d+)$", profile, re.MULTILINE))
        self.assertLessEqual({"main", "often", "seldom"}, set(entries), profile)
        self.assertTrue(8 < int(entries["often"]) / int(entries["seldom"]) < 30, entries)
        code = call(*clang, "-fprofile-sample-use=profile", "-S", "-emit-llvm", "-o-", cwd=work)
        self.assertIn("branch_weights", code)


ktap.main()
