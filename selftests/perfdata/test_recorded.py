#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What perf really records here, beside perf's own report of it."""

import os
import re
import shutil
import signal
import struct
import subprocess
from collections import Counter

from lib import ktap, local
from perfdata.case import ALLOCATE, CHAIN, CLOCK, SPLIT, Case
from runtimes import fetch

DWARF = ("--call-graph", "dwarf")
RECORD_SAMPLE = 9
GENERATOR = str(ktap.WORKLOADS / "generator")


class Layouts(Case):
    """Each other version of perf runs these too."""

    compress = ("-z",)
    tracepoint = "syscalls:sys_enter_write"

    def test_a_file_with_frame_pointers(self):
        name = self.record(*CLOCK, "-g", CHAIN, "depth", "3")
        self.assert_totals_agree(name)
        self.assert_whole_stacks(name, 3)

    def test_a_compressed_pipe_with_dwarf(self):
        data = self.record_piped(*CLOCK, *self.compress, *DWARF, CHAIN, "depth", "4")
        name = self.save(data)
        self.assert_whole_stacks(name, 4)
        self.assertIn("_start", {stack[-1] for stack in self.stacks(name) if stack[0] == "leaf"})
        piped = self.functions("-", input=data.decode(errors="surrogateescape"))
        self.assertEqual(piped, self.functions(name))

    def test_a_compressed_file(self):
        self.assert_split_agrees(self.record(*CLOCK, *self.compress, "-m", "4", *SPLIT))

    def test_several_events_and_a_tracepoint(self):
        events = f"cpu-clock,page-faults/period=7/,{self.tracepoint},major-faults"
        name = self.record("-e", events, *ALLOCATE)
        self.assert_totals_agree(name)
        self.assertEqual(len(self.report("summary", name)["events"]), 4)

    def test_leader_sampling(self):
        name = self.record("-e", "{cpu-clock,page-faults}:S", "-c", "100000", *ALLOCATE)
        self.assert_totals_agree(name)
        self.assertTrue(self.report("summary", name)["events"][1]["samples"])

    def test_a_writer_that_was_killed(self):
        argv = ("record", "--no-bpf-event", "-m", "1", "-o", "p.data", *CLOCK, "-g")
        perf = self.spawn(self.perf_program, *argv, CHAIN, "kernel", "9999999", process_group=0)
        path = self.folder / "p.data"
        self.wait_for(lambda: path.exists() and path.stat().st_size > 100_000)
        os.killpg(perf.pid, signal.SIGKILL)
        perf.wait()
        os.truncate(path, path.stat().st_size - 3)
        summary = self.report("summary", "p.data")
        self.assertEqual((summary["complete"], summary["events"][0]["name"]), (False, "cpu-clock"))
        self.assertIn("killed", self.notices("p.data")["incomplete"])
        self.assertTrue(any({"vfs_read", "leaf_read"} <= set(s) for s in self.stacks("p.data")))

    def test_a_file_cut_before_its_first_sample_does_not_blame_the_rate(self):
        data = self.record_piped(*CLOCK, *SPLIT)
        end = 16
        while (header := struct.unpack_from("<IHH", data, end))[0] != RECORD_SAMPLE:
            end += header[2]
        self.assertIn("ends before", self.notices(self.save(data[: end + 4]))["empty"])

    def test_an_injected_jitdump(self):
        self.record(*CLOCK, "-k", "mono", GENERATOR, "dump", "load=made", "run=30")
        self.perf("inject", "--jit", "-i", "p.data", "-o", "jit.data")
        rows = self.report("hotspots", "jit.data")["rows"]
        self.assertEqual([row["function"] for row in rows if "jitted" in row["module"]], ["made"])

    def test_it_reads_our_export_from_a_pipe(self):
        self.sep(*local.START, "-out", "r", "--", *SPLIT)
        export = subprocess.check_output(
            [ktap.SEP, "-export", "perf", "r", "-quiet", "-out", "-"], cwd=self.folder
        )
        lines = self.perf("script", "-i", "-", "-F", "event,ip,sym", input=export).decode()
        ours = self.recording().functions
        self.assertEqual(lines.count(" seventy\n"), ours["seventy"])
        self.assertEqual(lines.count("cpu-clock"), sum(ours.values()))
        self.assertEqual(self.functions(self.save(export))["seventy"], ours["seventy"])


class Contents(Case):
    def test_shares_are_of_the_periods(self):
        name = self.record("-e", "page-faults", "-F", "20000", "-g", *ALLOCATE)
        self.assert_totals_agree(name)
        (theirs,) = self.perf_report(name, "dso").values()
        ours = self.report("modules", name)["rows"]
        self.assertGreater(len({row["period"] for row in self.report("samples", name)["rows"]}), 1)
        for row in (row for row in ours if row["samples"]):
            percent, samples, period = theirs[
                row["module"].replace("[kernel]", "[kernel.kallsyms]")
            ]
            self.assertEqual((row["samples"], row["period"]), (samples, period))
            self.assertAlmostEqual(row["percent"], percent, delta=0.011)

    def test_the_kernel_is_named_as_perf_names_it(self):
        name = self.record(*CLOCK, "-g", CHAIN, "kernel", "300")
        lines = self.perf("script", "-i", name, "-F", "ip,sym", "--no-inline").decode()
        theirs = len(re.findall(r"(?s)vfs_read\n(?:\t[^\n]*\n)*?\t[^\n]* leaf_read\n", lines))
        ours = [stack for stack in self.stacks(name) if {"vfs_read", "leaf_read"} <= set(stack)]
        self.assertGreater(theirs, 0)
        self.assertEqual(len(ours), theirs)
        piped = self.save(self.record_piped(*CLOCK, "-g", CHAIN, "kernel", "300"))
        self.assertIn("vfs_read", {name for stack in self.stacks(piped) for name in stack})

    def test_threads_and_children_keep_their_names(self):
        name = self.record(*CLOCK, "--sample-cpu", CHAIN, "tasks", "3")
        lines = self.perf("script", "-i", name, "-F", "comm,tid,cpu").decode().splitlines()
        theirs = Counter((c, int(t), int(cpu[1:-1])) for c, t, cpu in map(str.split, lines))
        rows = self.report("samples", name)["rows"]
        self.assertEqual(Counter((row["comm"], row["tid"], row["cpu"]) for row in rows), theirs)
        self.assertEqual(len({row["tid"] for row in rows if row["function"] == "leaf"}), 4)

    def test_the_whole_system_with_cgroups(self):
        name = self.record("-a", "--all-cgroups", "-e", "cpu-clock", *SPLIT)
        self.assert_totals_agree(name)
        self.assertIsNone(self.report("summary", name)["target_pid"] or None)
        self.assertIn("seventy", self.functions(name, "-cgroup", "/"))

    def test_a_folder_of_threads(self):
        name = self.record(*CLOCK, "--threads", "-z", *SPLIT)
        self.assert_split_agrees(name)
        refusal = self.sep("-report", "hotspots", f"{name}/data", status=1).stderr
        self.assertIn("Name its whole folder", refusal)

    def test_lost_samples(self):
        script = f"kill -STOP $PPID; {' '.join(SPLIT)}; kill -CONT $PPID; {' '.join(SPLIT)}"
        name = self.record(*CLOCK, "-m", "1", "sh", "-c", script)
        (lost,) = re.findall(
            rb"Total Lost Samples: (\d+)", self.perf("report", "-i", name, "--stdio")
        )
        self.assertEqual(self.report("summary", name)["lost"], int(lost))
        self.assertIn("--mmap-pages", self.notices(name)["lost"])

    def test_generated_code_is_named_from_its_perf_map(self):
        name = self.record(*CLOCK, GENERATOR, "map", "load=made", "run=50")
        path = f"/tmp/perf-{self.report('summary', name)['target_pid']}.map"
        (theirs,) = self.perf_report(name, "sym").values()
        self.assertEqual(self.functions(name)["made"], theirs["[.] made"][1])
        shutil.move(path, self.folder)
        self.assertNotIn("made", self.functions(name))
        self.assertIn("made", self.functions(name, "-search-dir", "."))

    def test_copies_of_a_function_add_up_though_no_lines_are_read(self):
        spin = "static void spin(void) { for (volatile int i = 0; i < 9000000; i++); }"
        (self.folder / "spin.h").write_text(spin)
        (self.folder / "a.c").write_text('#include "spin.h"\nvoid a(void) { spin(); }')
        (self.folder / "b.c").write_text('#include "spin.h"\nvoid a(); int main() { a(); spin(); }')
        subprocess.run(["gcc", "-g", "a.c", "b.c"], cwd=self.folder, check=True)
        self.sep("-import", self.record(*CLOCK, "./a.out"), "-out", "r")
        for name in ("p.data", "r"):
            self.assertEqual([f for f in self.functions(name) if f.startswith("spin")], ["spin"])
        self.assertIn("spin.h:1", self.sep("-report", "lines", "p.data").stdout)

    def test_callers_have_the_names_that_an_import_gives_them(self):
        self.sep("-import", self.record(*CLOCK, *DWARF, CHAIN, "depth", "2"), "-out", "r")
        ours, kept = (self.report("hotspots", name)["rows"] for name in ("p.data", "r"))
        main = [[row for row in rows if "start_main" in row["function"]] for rows in (ours, kept)]
        self.assertTrue(main[0])
        self.assertEqual(main[0], main[1])

    def test_counts_are_refused(self):
        self.perf("stat", "record", "-e", "task-clock", "-o", "s.data", "true")
        self.assertIn(
            "perf stat report", self.sep("-report", "hotspots", "s.data", status=1).stderr
        )


class Builds(Case):
    """./program is split at first. chain, which replaces it, has leaf() where that has thirty()."""

    def setUp(self):
        super().setUp()
        self.program = self.folder / "program"
        shutil.copy(local.SPLIT, self.program)

    def named(self, *words):
        rows = self.report("hotspots", "p.data", *words)["rows"]
        return {row["function"] for row in rows if row["module"] == "program"} - {"[unknown]"}

    def test_a_rebuilt_program_is_found_in_the_cache_or_a_search_folder(self):
        self.record(*CLOCK, "./program", SPLIT[1], cache=True)
        self.program.unlink()
        shutil.copy(CHAIN, self.program)
        self.assertIn("seventy", self.named())
        self.assertIn("jnz", self.sep("-report", "annotate", "seventy", "p.data").stdout)
        (self.folder / ".debug").rename(self.folder / "archive")
        self.assertEqual(self.named(), set())
        self.assertIn("-search-dir", self.notices("p.data")["missing_symbols"])
        self.assertIn("seventy", self.named("-search-dir", "archive"))
        self.sep("-import", "p.data", "-out", "r")
        self.sep("-finalize", "r", "-search-dir", "archive")
        self.assertIn("seventy", self.functions("r"))

    def test_without_ids_only_the_very_file_will_do(self):
        self.save(self.record_piped(*CLOCK, "./program", SPLIT[1]))
        self.assertIn("seventy", self.named())
        old = self.program.stat()
        self.wait_for(lambda: self.is_later_than("p.data"))
        self.program.write_bytes((ktap.WORKLOADS / "chain").read_bytes())
        self.assertEqual(self.named(), set())
        os.utime(self.program, ns=(old.st_atime_ns, old.st_mtime_ns))
        self.assertEqual(self.named(), set())

    def is_later_than(self, name):
        (self.folder / "now").write_text("now")
        return (self.folder / "now").stat().st_mtime > (self.folder / name).stat().st_mtime + 0.05

    def test_a_program_that_is_rebuilt_while_perf_runs(self):
        """perf then lists the second build's ID for the first one's samples."""
        for replace, clock in (
            (f"cp {CHAIN} new; mv new program", ()),
            (f"cp {CHAIN} program", ("-k", "mono")),
        ):
            shutil.copy(local.SPLIT, self.program)
            self.record(*CLOCK, *clock, "sh", "-c", f"./program {SPLIT[1]}; sleep 0.1; {replace}")
            self.assertEqual(self.named(), set(), replace)
        self.record(
            *CLOCK, "sh", "-c", f"rm program; cp {local.SPLIT} program; ./program {SPLIT[1]}"
        )
        self.assertIn("seventy", self.named())


@ktap.thorough
class Perf510(Layouts):
    compress = ()  # Debian built it without zstd

    @classmethod
    def setUpClass(cls):
        cls.perf_program = fetch.from_debian("bullseye", "linux-perf-5.10") / "usr/bin/perf_5.10"


@ktap.thorough
class Perf63(Layouts):
    tracepoint = "context-switches"  # conda-forge built it without libtraceevent

    @classmethod
    def setUpClass(cls):
        cls.perf_program = fetch.from_conda("linux-perf=6.3.10") / "bin/perf"


@ktap.thorough
class Perf612(Layouts):
    @classmethod
    def setUpClass(cls):
        cls.perf_program = fetch.from_debian("trixie", "linux-perf") / "usr/bin/perf"


@ktap.thorough
class Newest(Layouts):
    @classmethod
    def setUpClass(cls):
        cls.perf_program = fetch.from_debian("sid", "linux-perf") / "usr/bin/perf"

    def test_deferred_callchains(self):
        name = self.record(*CLOCK, "--call-graph", "fp,defer", CHAIN, "depth", "3")
        self.assert_totals_agree(name)
        self.assert_whole_stacks(name, 3)


if __name__ == "__main__":
    ktap.main()
