#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-metrics as users type it, and the figures of files whose counts are known."""

import csv
import io
import json

from lib import ktap
from lib.local import Case
from metrics.counted import SECOND, Counted
from tb7.crafted import output, report, run_report

MS = 10**6


def figures(file, *words, table="metrics"):
    rows = report(file.data(), "counts", *words)[table]
    return [row for row in rows if not row.get("event")]


def zen4(**run):
    """Of 6,000 slots, half retire."""
    file = Counted("amdzen4", **run)
    file.count("task-clock", 5 * SECOND)
    file.count("ls_not_halted_cyc", 1000)
    file.count("ex_ret_ops", 3000)
    file.count("ex_ret_ucode_ops", 300)
    return file


def turn(milliseconds):
    return {"enabled_ns": 1000 * MS, "running_ns": milliseconds * MS}


class Figures(Case):
    def test_a_ratio_is_taken_from_one_group(self):
        """The groups saw different phases, so cycles of the wrong one would give 0.1 or 1."""
        file = Counted("skylake", metrics=b"tma_info_thread_ipc,tma_info_system_turbo_utilization")
        file.count("cycles", 1000, group=1, **turn(250))
        file.count("CPU_CLK_UNHALTED.REF_TSC", 500, group=1, **turn(250))
        file.count("instructions", 300, group=2, **turn(750))
        file.count("cycles", 100, group=2, **turn(750))
        self.assertEqual(
            [(row["value"], row["running_percent"], row["together"]) for row in figures(file)],
            [(3, 75, True), (2, 25, True)],
        )

    def test_each_part_of_a_large_formula_is_taken_from_one_group(self):
        """retiring_microcode is (ex_ret_ops / 6 / cycles) * (ex_ret_ucode_ops / ex_ret_ops)."""
        file = Counted("amdzen4", metrics=b"retiring_microcode")
        file.count("ls_not_halted_cyc", 1000, group=1, **turn(500))
        file.count("ex_ret_ops", 3000, group=1, **turn(500))
        file.count("ex_ret_ops", 50, group=2, **turn(500))
        file.count("ex_ret_ucode_ops", 5, group=2, **turn(500))
        (row,) = figures(file)
        self.assertEqual((row["value"], row["together"]), (5, False))

    def test_events_that_took_turns_without_groups(self):
        for cycles, together in (turn(500), True), (turn(250), False), (turn(1000), False):
            file = Counted("skylake", metrics=b"insn_per_cycle")
            file.count("instructions", 1000, **turn(500))
            file.count("cycles", 2 * cycles["running_ns"] // MS, **cycles)
            (row,) = figures(file)
            self.assertEqual((row["value"], row["together"]), (1, together))
            self.assertEqual("counted apart" in output(file.data(), "counts", "text"), not together)

    def test_too_little_time_gives_no_figure(self):
        for times, value in (
            (turn(10), 2),
            (turn(9), None),
            (turn(0), None),
            ({"enabled_ns": MS, "running_ns": MS}, 2),
        ):
            file = Counted("skylake", metrics=b"insn_per_cycle")
            file.count("task-clock", MS)
            file.count("instructions", 200, group=1, **times)
            file.count("cycles", 100, group=1, **times)
            (row,) = figures(file)
            self.assertEqual(row["value"], value, times)
            self.assertEqual("less than 10 ms" in (row["missing"] or ""), value is None)

    def test_what_is_lacking_is_named_and_the_rest_is_given(self):
        file = Counted("sapphirerapids")
        file.count("task-clock", 5 * SECOND)
        wanted = {
            "memory_bandwidth_read": "the uncore's counters (UNC_M_CAS_COUNT.RD)",
            "smi_num": "the msr PMU",
            "tma_info_system_power": "the power PMU",
            "C6_Core_Residency": "the cstate PMUs",
            "tsx_transactional_cycles": "only perf defines (cycles-t)",
            "cpi": "needs a PMU",
        }
        *rows, last = figures(file, "-metrics", ",".join([*wanted, "CPUs_utilized"]))
        for row, reason in zip(rows, wanted.values(), strict=True):
            self.assertIsNone(row["value"], row)
            self.assertIn(reason, row["missing"])
        self.assertEqual((last["value"], last["missing"]), (0.5, None))

        file.count("instructions", 0)
        self.assertIn("CPU_CLK_UNHALTED.THREAD", figures(file, "-M", "cpi")[0]["missing"])
        file.count("cycles", 5)
        self.assertIn("divides by is 0", figures(file, "-M", "cpi")[0]["missing"])

    def test_a_latency_is_not_its_events_count(self):
        file = Counted("meteorlake", ("cpu_core",))
        for name in "cycles", "FRONTEND_RETIRED.L2_MISS":
            file.count(name, 100)
        self.assertIn("timed PEBS", figures(file, "-M", "tma_code_l2_miss")[0]["missing"])

    def test_each_type_of_core_has_its_own_formula_and_intervals(self):
        file = Counted("alderlake", ("cpu_core", "cpu_atom"), metrics=b"tma_retiring")
        for time, slots, cycles in (4 * SECOND, 100, 0), (10 * SECOND, 400, 100):
            for name, count in ("TOPDOWN.SLOTS_P", time // 10**7), ("UOPS_RETIRED.SLOTS", slots):
                file.count(name, count, time=time)
            for name in "IDQ_BUBBLES.CORE", "TOPDOWN.BACKEND_BOUND_SLOTS":
                file.count(name, 0, time=time)
            for name, count in ("cycles", cycles), ("TOPDOWN_RETIRING.ALL", 4 * cycles):
                file.count(name, count, time=time, cpu=1)
        whole = [(row["core"], row["value"], row["over_threshold"]) for row in figures(file)]
        self.assertEqual(whole, [("cpu_core", 40, None), ("cpu_atom", 80, True)])
        self.assertEqual([row["value"] for row in figures(file, "-core", "cpu_atom")], [80])
        rows = figures(file, table="metric_intervals")
        self.assertEqual(
            [(row["time"], row["value"], row["missing"]) for row in rows],
            [(4, 25, None), (4, None, "nothing ran"), (10, 50, None), (10, 80, None)],
        )
        self.assertRegex(output(file.data(), "counts", "text"), r"\n10.000 s +50.0% +80.0%\n")

    def test_a_type_of_core_that_the_target_never_used(self):
        file = Counted("alderlake", ("cpu_core", "cpu_atom"))
        file.count("task-clock", SECOND)
        file.count("cycles", 0)
        rows = figures(file, "-metrics", "CPUs_utilized,tma_ifetch_latency")
        self.assertEqual(
            [(row["core"], row["value"], row["missing"]) for row in rows],
            [("cpu_core", 0.1, None), ("cpu_atom", None, "nothing ran")],
        )

    def test_the_tree_in_text_and_csv(self):
        file = zen4(metrics=b"retiring_group,CPUs_utilized,retiring")
        self.assertIn(
            "50.0%        retiring\n45.0%          retiring_fastpath\n"
            " 5.0%          retiring_microcode\n0.500  CPUs  CPUs_utilized\n",
            output(file.data(), "counts", "text"),
        )
        rows = csv.DictReader(io.StringIO(output(file.data(), "counts", "csv")))
        (row,) = (row for row in rows if row["metric"] == "retiring_fastpath")
        self.assertEqual((row["table"], float(row["value"]), row["unit"]), ("metrics", 45, "%"))

    def test_names_as_users_type_them(self):
        clean = figures(zen4(), "-metrics", "retiring,retiring_fastpath")
        for words in (
            ("-metrics", " RETIRING ;Retiring-FastPath,"),
            ("-M", "retiring_fastpath", "--metrics=retiring", "-metrics", "retiring"),
        ):
            self.assertEqual(figures(zen4(), *words), clean)
        self.assertEqual(figures(zen4(), "-M", "topdownl2"), figures(zen4(), "-M", "PipelineL2"))
        for typed, answer in (
            ("retirng", "Did you mean retiring"),
            ("PiplineL1", "Did you mean PipelineL1"),
            ("tma_dram_bound", "Other CPUs have it, such as broadwell, but this is amdzen4"),
            (" , ", "names no metric"),
            ("\x1b[2J", "'\\x1b[2J'"),
            ("x" * 40000, "longer than 32768 bytes"),
        ):
            done = run_report(zen4().data(), "counts", "text", "-metrics", typed)
            self.assertEqual(done.returncode, 2, typed)
            self.assertIn(answer, done.stderr.decode())

    def test_a_metric_that_this_sep_no_longer_has(self):
        done = run_report(zen4(metrics=b"renamed\x1b,retiring").data(), "counts", "text")
        self.assertIn(b"50.0%  retiring\n", done.stdout)
        self.assertIn(b"is left out: unknown metric 'renamed\\x1b'", done.stderr)

    def test_merged_files_keep_their_formulas_only_if_their_cpus_agree(self):
        same, other = zen4(metrics=b"retiring", host=b"b"), Counted("amdzen5", metrics=b"retiring")
        other.count("task-clock", 1)
        first = zen4(metrics=b"retiring", host=b"a").data()
        for second, values in (same, [50]), (other, []):
            rows = report([first, second.data()], "counts")["metrics"]
            self.assertEqual([row["value"] for row in rows if not row["event"]], values)


class ThisMachine(Case):
    def test_counting_and_reporting_again(self):
        words = ("-metrics", "page_faults_per_second,CPUs_utilized", "-interval", "0.01")
        closing = self.sep("-count", "-out", "r", *words, "--", "sleep", "0.03").stderr
        result = self.recording().report("counts")
        counts = {row["event"]: row["count"] for row in result["events"]}
        self.assertEqual(list(counts), ["task-clock", "page-faults"])
        rate = result["metrics"][-2]
        self.assertAlmostEqual(
            rate["value"], counts["page-faults"] * 1e9 / counts["task-clock"], places=3
        )
        self.assertIn(f"{round(rate['value']):,}  faults/sec", closing)
        self.assertEqual(len(result["metric_intervals"]), len(result["intervals"]))

    def test_refusals(self):
        slip = self.sep("-count", "-M", "insn_per_cyle", "--", "true", status=2)
        self.assertIn("Did you mean insn_per_cycle?", slip.stderr)
        as_perf = self.sep("stat", "-M", "TopdownL1", "true", status=2)
        self.assertIn("sep -count -metrics TopdownL1 -- true", as_perf.stderr)
        self.assertIn("does not go with", self.sep("-start", "-metrics", "cpi", status=2).stderr)
        self.assertEqual(self.files(), [])

    def test_listing(self):
        def listed(*words, status=0):
            done = self.sep("-el", "-cpuid", "alderlake", *words, status=status)
            return done.stderr if status else done.stdout

        self.assertIn("\ntma_divider  metric on cpu_core\n", listed())
        self.assertEqual(
            listed("topdownl1").splitlines(),
            [
                *("tma_backend_bound  metric", "tma_bad_speculation  metric"),
                *("tma_frontend_bound  metric", "tma_retiring  metric", "TopdownL1  metric group"),
            ],
        )
        self.assertRegex(listed("tma_divider", "-desc"), r"(?s)in % on cpu_core.*Events: ARITH.DIV")
        self.assertIn("Did you mean tma_divider", listed("tma_divder", status=1))
        groups = csv.DictReader(io.StringIO(listed("metricgroup", "-format", "csv")))
        self.assertIn({"name": "smi", "metrics": "smi_cycles,smi_num"}, groups)
        self.assertEqual(json.loads(listed("Metrics", "-format", "json"))["rows"], [])


if __name__ == "__main__":
    ktap.main()
