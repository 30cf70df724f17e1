#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Files that the test builds: what needs a PMU or another machine, damage, and the commands."""

import functools
import os
import random
import struct
import subprocess
from collections import Counter

from lib import ktap
from perfdata import built
from perfdata.built import IN_KERNEL, IN_USER, KERNEL_TEXT, TEXT, Event, File, counted, words
from perfdata.case import CHAIN, Case, build_id_of, symbols_of

FUNCTIONS = ("leaf", "descend", "main")
symbols = functools.cache(lambda: symbols_of(CHAIN))
build_id = functools.cache(lambda: build_id_of(CHAIN))


def at(function):
    return TEXT + symbols()[function] + 4


def running(*events):
    file = File(list(events)) if events else File()
    file.list_build_id(CHAIN, build_id())
    file.exec("chain")
    file.map(CHAIN)
    return file


def weighted(leaf=9000):
    """Most samples are of main(), and most of the period is of leaf()."""
    file = running()
    for _ in range(200):
        file.sample(at("leaf"), leaf)
        for _ in range(4):
            file.sample(at("main"), 250)
    return file


class Samples(Case):
    def test_lbr_stacks_are_those_of_perf(self):
        kind = built.CALL_STACK | built.HW_INDEX | 1
        file = running(Event("cycles", built.CALLCHAIN | built.BRANCHES, branches=kind))
        calls = built.branches([(at("descend"), at("leaf")), (at("main"), at("descend"))], True)
        file.sample(at("leaf"), 1, counted(IN_USER, at("leaf"), at("main")) + calls)
        file.sample(KERNEL_TEXT, 1, counted(IN_KERNEL, KERNEL_TEXT, IN_USER, at("leaf")) + calls)
        name = self.save(file.data())
        self.assertEqual(self.stacks(name), [[*FUNCTIONS], ["[kernel]", *FUNCTIONS]])
        self.assertEqual(self.report("summary", name)["stacks"], "lbr")
        theirs = self.perf("script", "-i", name, "-F", "ip,sym", "--no-inline").decode().split()
        self.assertEqual(theirs[1:6:2], [*FUNCTIONS])

    def test_branches_and_data_accesses(self):
        fields = built.ADDR | built.BRANCHES | built.WEIGHT_STRUCT | built.DATA_SRC
        file = running(Event("loads", fields, type=4, branches=built.COUNTERS | 8))
        jumps = built.branches([(at("main"), at("leaf"))], counters=True)
        file.sample(at("leaf"), 1, jumps + words(5 << 32 | 321, 0x142), address=0xABC0)
        self.sep("-export", "perf", self.save(file.data()), "-out", "again")
        line = self.perf("script", "-i", "again", "-F", "addr,weight,brstack").decode().split()
        self.assertEqual(line[:2], ["abc0", "321"])
        self.assertRegex(line[2], f"^{at('main'):#x}/{at('leaf'):#x}/P/")

    def test_a_deferred_chain_goes_to_each_sample_that_waits_for_it(self):
        file = running(Event("cycles", built.CALLCHAIN))
        for cookie in (1, 1, 2):
            file.sample(KERNEL_TEXT, 1, counted(IN_KERNEL, KERNEL_TEXT, built.DEFERRED, cookie))
        file.add(22, words(1) + counted(*map(at, FUNCTIONS)))
        file.add(22, words(2) + counted(at("main")), pid=99)
        whole = ["[kernel]", *FUNCTIONS]
        self.assertEqual(self.stacks(self.save(file.data())), [whole, whole, ["[kernel]"]])

    def test_records_are_taken_in_order_of_time_however_they_lie(self):
        for seed in range(6):
            rng, file, expected = random.Random(seed), running(), Counter()
            for _ in range(30):
                path = rng.choice(("/a", "/b", "/c"))
                file.map(path)
                for _ in range(count := rng.randrange(400)):
                    file.sample(TEXT + 8)
                expected[f"[{path[1:]}]"] += count
            buffers = [[], [], []]
            for record in file.records:
                rng.choice(buffers).append(record)
            file.records = [*buffers[0], *buffers[1], *reversed(buffers[2])]
            if seed % 3:
                file.compress(rng.choice((7, 999, 60000)), second=seed % 3 == 2)
            data = file.piped() if seed % 2 else file.data()
            self.assertEqual(self.functions(self.save(data)), +expected, seed)

    def test_one_of_everything(self):
        summary = self.report("summary", self.save(built.assorted().data()))
        counts = {event["name"]: event["count"] for event in summary["events"]}
        expected = {"cycles": 25, "dwarf": 6, "lbr": 7, "loads": 8, "leader": 10, "offcpu-time": 99}
        self.assertEqual(counts, expected)
        self.assertEqual((summary["lost"], summary["throttles"]), (3, 1))
        self.assertEqual([cpu["core"] for cpu in summary["cpus"]], ["cpu_core"] * 2)
        self.assertEqual(self.stacks("p.data")[0], ["[kernel]", "[m]", "bpf_prog_a", "[a]", "[b]"])


class Names(Case):
    def kernel_file(self, path):
        file = File()
        file.features[built.HOST] = built.string("elsewhere")
        file.list_build_id("[kernel.kallsyms]", "ab" * 20, built.KERNEL | 1 << 15)
        file.map_kernel("[kernel.kallsyms]_text", KERNEL_TEXT + (6 << 20), 1 << 20)
        file.map_kernel("/lib/modules/a-b.ko.xz", 0xFFFFFFFFC0000000, 4096)
        file.sample(KERNEL_TEXT + (6 << 20) + 0x120)
        file.sample(0xFFFFFFFFC0000010)
        return self.save(file.data(), path)

    def write_list(self, path, text):
        names = ("_text", "first", "second", "_etext")
        lines = [f"{text + 0x80 * n:x} T {name}\n" for n, name in enumerate(names)]
        (self.folder / path).parent.mkdir(parents=True)
        (self.folder / path).write_text("".join(lines) + "ffffffffc0000000 t inner\t[a_b]\n")

    def test_another_kernel_is_named_only_from_its_own_list(self):
        name = self.kernel_file("p.data")
        self.assertEqual(set(self.functions(name)), {"[kernel]", "[a_b]"})
        self.assertIn("perf archive", self.notices(name)["kernel_names"])
        self.write_list(f".debug/.build-id/ab/{'ab' * 19}/kallsyms", KERNEL_TEXT)
        self.assertEqual(set(self.functions(name)), {"second", "[a_b]"})

    def test_the_list_of_kcore_names_modules_too(self):
        self.write_list("p/kcore_dir/kallsyms", KERNEL_TEXT + (6 << 20))
        self.kernel_file("p/data")
        self.assertEqual(set(self.functions("p")), {"second", "inner"})

    def test_two_builds_at_one_path(self):
        file = File()
        for build in (build_id(), "12" * 20):
            file.exec("chain")
            file.map(CHAIN, build_id=build)
            file.sample(at("leaf"))
        self.assertEqual(self.functions(self.save(file.data())), {"leaf": 1, "[chain]": 1})

    def test_ids_of_other_lengths(self):
        """perf 5.10 pads a short one, and every perf cuts a long one."""
        for size, zeroes in ((8, 0), (16, 0), (16, 4), (32, 0)):
            program, identity = self.folder / f"p{size}", "c7" * size + "00" * zeroes
            misc = built.USER | (size > 20) << 15
            argv = ["gcc", "-xc", "-", "-o", program, f"-Wl,--build-id=0x{identity}"]
            subprocess.run(argv, input=b"int main(void) { return 0; }", check=True)
            file = File()
            file.features[built.HOST] = built.string("elsewhere")
            file.list_build_id(str(program), identity[:40], misc)
            file.map(str(program))
            file.sample(TEXT + symbols_of(program)["main"])
            self.assertEqual(self.functions(self.save(file.data())), {"main": 1}, size)


class Damage(Case):
    def refusal(self, data):
        return self.sep("-report", "hotspots", self.save(data), status=1).stderr

    def test_a_cut_file_has_its_whole_records(self):
        file = weighted()
        size, data = len(file.records[-1]), file.data()
        end = data.index(file.records[-1]) + size
        for length, samples in ((end + 20, 1000), (end - 1, 999), (end - 9 * size - 4, 990)):
            summary = self.report("summary", self.save(data[:length]))
            self.assertEqual((summary["samples"], summary["complete"]), (samples, False))
            self.assertIn("cut short", summary["notices"][0]["text"])

    def test_what_cannot_be_read_is_counted(self):
        file = running(Event("cycles"), Event("other", built.CALLCHAIN))
        file.sample(at("leaf"))
        file.sample(at("leaf"), 1, words(1 << 61), event=1)
        file.sample(at("leaf"), event=9)
        file.records += [built.record(200, b"of the future..."), bytes(8), file.records[2]]
        notices = self.notices(self.save(file.data()))
        self.assertEqual(self.functions("p.data"), {"leaf": 1})
        self.assertIn("left out 2", notices["unread_samples"])
        self.assertIn("damaged", notices["incomplete"])

    def test_refusals_have_a_remedy(self):
        foreign, traced, bomb = weighted(), running(), running()
        foreign.features[built.MACHINE] = built.string("aarch64\033")
        traced.records += [built.record(70, words(1)), built.record(71, words(24, 0)) + bytes(24)]
        bomb.records = [built.record(200, bytes(65520))] * 2000
        bomb.compress(60000)
        crowded = File([Event(f"e{n}") for n in range(257)])
        for number in range(257):
            crowded.sample(TEXT, event=number)
        for data, words_of_it in (
            (b"", "is empty"),
            (b"2ELIFREP" + bytes(200), "big-endian"),
            (weighted().data()[:50], "header of 'p.data' is damaged"),
            (b"PERFILE2" + words(16), "Record again"),
            (foreign.data(), r"recorded on 'aarch64\x1b'"),
            (traced.data(), "perf inject --itrace"),
            (bomb.data(), "past sep's limit"),
            (crowded.data(), "Record fewer"),
        ):
            self.assertIn(words_of_it, self.refusal(data))
        traced.sample(at("leaf"))
        self.assertEqual(list(self.notices(self.save(traced.data()))), ["unread_trace"])

    def test_an_endless_pipe_of_something_else(self):
        endless = self.spawn("yes", stdout=subprocess.PIPE)
        done = self.sep("-report", "hotspots", "-", stdin=endless.stdout, status=1)
        self.assertIn("not a result file", done.stderr)


class Commands(Case):
    def test_every_report_and_export_weighs_by_period(self):
        name = self.save(weighted().data(), "any name")
        rows = self.report("hotspots", name)["rows"]
        self.assertEqual(
            [(row["function"], row["samples"], row["period"], row["percent"]) for row in rows],
            [("leaf", 200, 1_800_000, 90), ("main", 800, 200_000, 10)],
        )
        self.assertEqual(self.sep("-report", "hotspots", name).stderr, "")
        for words_of_it in ("top-down", "annotate leaf", "lines", "callers leaf"):
            self.assertIn("90.00%", self.sep("-report", *words_of_it.split(), name).stdout)
        for kind in ("summary", "modules", "processes", "threads"):
            self.assertIn("2,000,000", self.sep("-report", kind, name).stdout, kind)
        self.assertIn("1,800,000", self.sep("-report", "hw-events", name).stdout)
        self.assertIn("leaf 1800000\n", self.sep("-export", "folded", name, "-out", "-").stdout)
        self.sep("-export", "perf", name, "-out", "again")
        self.assertEqual(
            self.perf_report("again", "sym")["cycles"]["[.] leaf"], (90, 200, 1_800_000)
        )

    def test_a_piped_export_has_room_for_the_attr_of_perf_6_3(self):
        """That perf looks for the ids at byte 136, whatever size the record states."""
        argv = [ktap.SEP, "-export", "perf", self.save(weighted().data()), "-out", "-"]
        piped = subprocess.check_output(argv, cwd=self.folder)
        self.assertEqual(struct.unpack_from("<I2xH4xI128xQ", piped, 16), (64, 152, 136, 1))

    def test_diff_and_merge_go_by_the_periods(self):
        """Both files have the same samples, and leaf() costs three times as much in the second."""
        self.save(weighted().data(), "a.data")
        slower = weighted(27000)
        slower.features[built.HOST] = built.string("other")
        self.save(slower.data(), "b.data")
        self.sep("-report", "diff", "a.data", "b.data", "-fail-above", "170", status=7)
        self.sep("-report", "diff", "a.data", "b.data", "-fail-above", "190")
        self.sep("-report", "diff", "a.data", "b.data", "-fail-above", "1", "-function", "main")
        self.assertEqual(
            self.report("hotspots", "a.data", "b.data")["rows"][0]["period"], 7_200_000
        )

    def test_import_keeps_it_and_overwrites_nothing(self):
        data = weighted().data()
        self.save(data, "perf.data")
        self.assertIn("'perf.tb7', with 1,000 samples", self.sep("-import").stderr)
        self.assertEqual(self.report("hotspots", "perf.tb7"), self.report("hotspots", "perf.data"))
        self.save(data, "odd.tb7")
        for words_of_it in (
            "-import perf.data",
            "-import odd.tb7 -out odd",
            "-export perf perf.tb7 -out perf.data",
            "-report hotspots perf.tb7 -out perf.data",
        ):
            self.assertIn("would be lost", self.sep(*words_of_it.split(), status=2).stderr)
        self.assertIn(
            "not a perf.data", self.sep("-import", "perf.tb7", "-out", "b", status=1).stderr
        )
        self.assertIn("sep -import", self.sep("-finalize", "perf.data", status=1).stderr)
        self.assertEqual(self.files(), ["odd.tb7", "perf.data", "perf.tb7"])
        self.assertEqual((self.folder / "perf.data").read_bytes(), data)
        for _ in range(2):
            self.sep("-export", "perf", "perf.data")

    def test_an_import_does_not_hide_a_newer_recording(self):
        self.sep("-import", self.save(weighted().data()), "-out", "p.data")
        self.save(weighted(1).data())
        self.assertEqual(self.report("hotspots", "p.data")["rows"][0]["function"], "main")

    def test_a_fifo_is_waited_for(self):
        os.mkfifo(self.folder / "fifo")
        process = self.spawn(ktap.SEP, "-import", "fifo", "-out", "r")
        (self.folder / "fifo").write_bytes(weighted().data())
        self.assertEqual(process.wait(), 0)
        kept = (self.folder / "r.tb7").read_bytes().decode(errors="surrogateescape")
        self.assertEqual(self.functions("-", input=kept), {"leaf": 200, "main": 800})

    def test_names_stay_text(self):
        file = File([Event("\033[2Jevent")])
        file.features[11] = struct.pack("<I", 1) + built.string("\033[2Jword")
        file.exec("\033[2Jtask")
        file.map("/\033[2Jfile")
        file.sample(TEXT)
        for kind in ("summary", "threads", "hotspots"):
            done = self.sep("-report", kind, self.save(file.data()))
            self.assertIn(r"\x1b[2J", done.stdout)
            self.assertNotIn("\033", done.stdout + done.stderr)


if __name__ == "__main__":
    ktap.main()
