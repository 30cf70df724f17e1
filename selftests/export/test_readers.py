#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Each export, as perf, pprof, flamegraph.pl and llvm-profgen read it."""

import gzip
import random
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

from export import synthetic
from export.case import Case
from export.synthetic import ODD_NAMES, Profile
from lib import ktap, local

GO = "/usr/lib/go-1.19/bin/go"
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
CHAIN = str((ktap.WORKLOADS / "chain").resolve())
ODD_COUNTS = {shown: count for count, shown in enumerate(ODD_NAMES.values(), 1)}


class Readers(Case):
    def collect(self):
        jobs = f"{local.SPLIT} 1500; {CHAIN} depth 3; {CHAIN} kernel 9000; {CHAIN} tasks 2"
        self.sep(
            *local.START, "-freq", "4000", "-stacks", "fp", "-out", "r", "--", "sh", "-c", jobs
        )
        return self.recording()

    def perf(self, path, fields, *more):
        text = self.tool("perf", "script", "-i", path, "-F", fields, *more)
        return [line.split() for line in text.splitlines()]

    def pprof(self, path, *more):
        """The self and total values of each row."""
        argv = (GO, "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=9999", *more, path)
        rows = re.findall(
            r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", self.tool(*argv), re.MULTILINE
        )
        return {name: (int(flat), int(total)) for flat, total, name in rows}

    def flames(self, path):
        """The name and count of each box."""
        picture = ElementTree.fromstring(self.tool("perl", FLAMEGRAPH, "--minwidth=0", path))
        titles = picture.iter("{http://www.w3.org/2000/svg}title")
        boxes = (re.fullmatch(r"(.*) \(([\d,]+) samples, .*%\)", title.text) for title in titles)
        return [(box[1], int(box[2].replace(",", ""))) for box in boxes]

    def assertHarmless(self, data):
        self.assertNotRegex(data.decode(), r"[\x00-\x08\x0b-\x1f\x7f\u202e]")


class Perf(Readers):
    def test_a_real_run(self):
        ours = self.collect()
        path = self.export("perf")
        report = self.tool(
            *("perf", "report", "-i", path, "--stdio", "--no-children", "-g", "none"),
            *("-F", "sample,sym"),
        )
        named = Counter()
        for count, name in re.findall(r"^ +(\d+) +\[.\] (\S+)", report, re.MULTILINE):
            named[name] += int(count)
        self.assertEqual(named.total(), ours.summary["samples"])
        for name in ("seventy", "thirty", "leaf"):
            self.assertEqual(named[name], ours.functions[name])
        in_kernel = next(row for row in ours.rows("hotspots") if row["module"] == "[kernel]")
        self.assertEqual(named[in_kernel["function"]], in_kernel["samples"])

        samples = ours.rows("samples")
        self.assertCountEqual(
            self.perf(path, "comm,pid,tid,cpu,ip", "-G"),
            [
                [
                    row["comm"],
                    f"{row['pid']}/{row['tid']}",
                    f"[{row['cpu']:03}]",
                    row["address"][2:],
                ]
                for row in samples
            ],
        )
        blocks = self.tool("perf", "script", "-i", path, "-F", "ip,sym", "--no-inline")
        stacks = [block.split()[1::2] for block in blocks.split("\n\n")]
        self.assertCountEqual(
            [stack[:5] for stack in stacks if stack[:2] == ["leaf", "descend"]],
            [stack[:5] for stack in ours.stacks_of("leaf") if stack[1:2] == ["descend"]],
        )
        self.assertIn(["leaf", "descend", "descend", "descend", "main"], [s[:5] for s in stacks])
        build_id = re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", CHAIN))[1]
        self.assertIn(f"{build_id} {CHAIN}\n", self.tool("perf", "buildid-list", "-i", path))

    def test_events_in_a_file_and_in_a_pipe(self):
        self.save(synthetic.shop())
        piped = subprocess.check_output(
            [ktap.SEP, "-export", "perf", "-quiet", "-out", "-", "r"], cwd=self.folder
        )
        for source in (self.export("perf"), "-"):
            text = self.tool("perf", "script", "-i", source, "-G", "-Fevent,period", given=piped)
            totals = Counter()
            for period, event in map(str.split, text.splitlines()):
                totals[event] += int(period)
            self.assertEqual(
                totals, {"cpu-clock:": 100_000, "cache-misses:": 350, "waits:": 5 * 10**9}
            )
        report = self.tool("perf", "report", "-i", "out.perf", "--stdio", "-g", "none")
        self.assertIn("Total Lost Samples: 5\n", report)

    def test_branches_and_data_addresses(self):
        file = Profile(stacks=b"none")
        file.event(b"loads", 3, config=0x1CD, flags=11, precise=2, branches=9)
        thread = file.task(7, b"p")
        module = file.module(b"/nowhere/p", thread)
        one, two = (file.function(module, name) for name in (b"one", b"two"))
        older = file.add("branches", **{"from": one}, to=two, flags=1, cycles=3)
        branch = file.add("branches", older=older, **{"from": two}, to=one, flags=2, cycles=9)
        l1_load_hit = 0x2 | (0x2 | 0x8) << 5
        file.sample(1, thread, [one], branch=branch, address=0xABC0, weight=77, detail=l1_load_hit)
        self.save(file)
        (line,) = self.perf(self.export("perf"), "addr,weight,data_src,ip,brstack")
        self.assertRegex(
            " ".join(line),
            r"^abc0 142 .*LOAD.*L1 hit.* 77 400048 "
            r"0x400088/0x400048/P/-/-/9\S* 0x400048/0x400088/M/-/-/3\S*$",
        )

    def test_each_sample_has_what_was_mapped_at_its_time(self):
        """Pids, tids and addresses are all used again, and the chunks are in no order."""
        rng = random.Random(1)
        file = Profile(stacks=b"none")
        file.event(b"cpu-clock")
        choices = []
        for number in range(6):
            threads = [file.task(10 + number % 2, b"p%d" % number)]
            threads.append(file.add("threads", process=number + 1, tid=20, name=b"t%d" % number))
            for start in (0x400000, 0x400000, 0x3FF000):
                module = file.module(b"/nowhere/m%d" % len(choices), threads[0], start=start)
                location = file.add("locations", module=module, offset=0x2000)
                choices += [(thread, module, location) for thread in threads]
        wanted = []
        for step in range(9000):
            thread, module, location = rng.choice(choices)
            file.sample(step / 1000, thread, [location])
            name, path = file.tables["threads"][thread - 1], file.tables["modules"][module - 1]
            wanted.append([name["name"].decode(), f"({path['path'].decode()})"])
        rows = file.tables["samples"]
        rows.sort(key=lambda row: row["time"] + rng.randrange(2_000_000))
        rows.append(rows.pop(3000))
        (self.folder / "r.tb7").write_bytes(file.data(rows_per_chunk=500))
        theirs = self.perf(self.export("perf"), "comm,ip,dso")
        self.assertTrue([[line[0], line[2]] for line in theirs] == wanted)
        ours = self.export("script", "-perf-script", "comm,ip,dso").read_text().splitlines()
        self.assertTrue([line.split() for line in ours if "MMAP2" not in line] == theirs)

    def test_names_that_perf_could_not_find_or_would_get_wrong(self):
        file = Profile(stacks=b"none")
        file.event(b"cpu-clock")
        thread = file.task(7, b"p")
        build_id = re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", CHAIN))[1].encode()
        leaf = int(re.search(r"(\w+) T leaf$", self.tool("nm", CHAIN), re.MULTILINE)[1], 16)
        for second, version in enumerate((b"11" * 20, build_id)):
            module = file.module(CHAIN.encode(), thread, build_id=version)
            file.sample(second, thread, [file.add("locations", module=module, offset=leaf)])
        loaded = file.add("modules", kind=7, base=0xFFFFFFFFC0DE0000, path=b"[gone]")
        file.sample(2, thread, [file.function(loaded, b"gone_work")])
        guest = file.add("modules", kind=5, path=b"[guest]")
        file.sample(3, thread, [file.add("locations", module=guest)])
        self.save(file)
        names = [line[1] for line in self.perf(self.export("perf"), "ip,sym")]
        self.assertEqual(names, ["[unknown]", "leaf", "gone_work", "[unknown]"])

    def test_odd_names(self):
        self.save(synthetic.odd())
        text = self.tool("perf", "script", "-i", self.export("perf"), "-F", "comm,tid,event", "-G")
        self.assertHarmless(text.encode())
        lines = re.findall(r"^ *(.*?) +(\d+) odd;\\x1b<event>\\xff: $", text, re.MULTILINE)
        self.assertEqual(
            Counter(name[:200] for name, _ in lines),
            {name.strip()[:200]: count for name, count in ODD_COUNTS.items()},
        )


class Pprof(Readers):
    def test_a_real_run(self):
        ours = self.collect()
        rows = self.pprof(self.export("pprof"), "-sample_index=samples", "-noinlines")
        self.assertEqual(sum(flat for flat, _ in rows.values()), ours.summary["samples"])
        for name, count in ours.functions.items():
            if name[0] != "[":
                self.assertEqual(rows[name][0], count, name)
        below = sum(
            any(f["function"] == "rounds" for f in s["stack"]) for s in ours.rows("samples")
        )
        self.assertEqual(rows["rounds"][1], below)

    def test_lines_inlining_events_and_tags(self):
        self.save(synthetic.shop())
        path = self.export("pprof")
        self.assertEqual(
            self.pprof(path, "-sample_index=samples", "-lines"),
            {
                "skip() /src/skip.h:3 (inline)": (40, 40),
                "parse /src/shop.c:10": (0, 40),
                "sort /src/shop.c:20": (30, 50),
                "compare": (30, 30),
                "main /src/shop.c:30": (0, 90),
                "[cut]": (0, 10),
            },
        )
        self.assertEqual(self.pprof(path, "-unit=ns")["main"], (0, 90_000))
        self.assertEqual(self.pprof(path, "-sample_index=cache-misses")["sort"], (350, 350))
        self.assertEqual(self.pprof(path, "-sample_index=waits", "-unit=ms")["main"], (0, 5000))
        clerk = self.pprof(path, "-sample_index=samples", "-tagfocus=thread=clerk")
        self.assertEqual(clerk["compare"], (10, 10))
        raw = self.tool(GO, "tool", "pprof", "-raw", path)
        self.assertRegex(raw, r"\n1: 0x400000/0x1400000/0x0 /nowhere/shop (ab){20} ")
        self.assertIn("lost 5 samples", raw)

    def test_odd_names(self):
        self.save(synthetic.odd())
        path = self.export("pprof")
        rows = self.pprof(path, "-sample_index=samples")
        self.assertEqual({name: flat for name, (flat, _) in rows.items()}, ODD_COUNTS)
        self.assertHarmless(self.tool(GO, "tool", "pprof", "-raw", path).encode())


class Folded(Readers):
    def lines(self, *words):
        return self.export("folded", *words).read_text().splitlines()

    def test_a_real_run(self):
        ours = self.collect()
        boxes = self.flames(self.export("folded"))
        self.assertIn(("all", ours.summary["samples"]), boxes)
        stacks = [[frame["function"] for frame in row["stack"]] for row in ours.rows("samples")]
        for name in ("seventy", "thirty", "leaf"):
            self.assertEqual(
                sum(count for box, count in boxes if box == name),
                sum(name in stack for stack in stacks),
            )

    def test_stacks_events_and_filters(self):
        self.save(synthetic.shop())
        late = ["shop;main;sort;compare 20", "shop;[cut];compare 10"]
        self.assertCountEqual(
            self.lines(), ["shop;main;parse 40", "shop;main;sort;sort;sort 30", *late]
        )
        self.assertIn("shop;main;parse;skip() 40", self.lines("-inline"))
        self.assertCountEqual(self.lines("-from", "7"), late)
        self.assertEqual(self.lines("-event", "cache-misses"), ["shop;main;sort 7"])
        self.assertCountEqual(
            self.lines("-event", "waits"),
            ["shop;main;parse 4000000000", "shop;main;sort 1000000000"],
        )

    def test_several_files(self):
        self.save(synthetic.shop())
        other = synthetic.shop()
        other.tables["run"][0]["host"] = b"other"
        self.save(other, "other")
        self.assertIn("shop;main;parse 80", self.lines("other"))

    def test_odd_names(self):
        self.save(synthetic.odd())
        path = self.export("folded")
        self.assertHarmless(path.read_bytes())
        escapes = {r"\x3b": ";", r"\x20": " ", r"\x23": "#"}
        boxes = Counter(
            (re.sub(r"\\x..", lambda found: escapes.get(found[0], found[0]), name), count)
            for name, count in self.flames(path)
        )
        self.assertEqual(boxes.pop(("all", sum(ODD_COUNTS.values()))), 1)
        self.assertEqual(sorted(count for _, count in boxes), list(ODD_COUNTS.values()))
        self.assertEqual(set(boxes.values()), {3})
        for name in ("semi;colon", "ends in 42", "# remark "):
            self.assertIn((name, ODD_COUNTS[name]), boxes)


LOOP = """
volatile int sink;
__attribute__((noinline)) void spin(int iterations)
{
    while (iterations--)
        sink++;
}
int main(int argc, char **argv) { spin(argc); return 0; }
"""


class Script(Readers):
    def save_loop(self):
        """Two processes run the same loop of a program that they load at different addresses."""
        program = self.folder / "loop"
        self.tool(*"gcc -O1 -g -pie -fPIE -x c - -o".split(), program, given=LOOP.encode())
        listing = self.tool("objdump", "--disassemble=spin", "--no-show-raw-insn", program)
        ends = re.findall(r"^ *(\w+):\tj\w+ +(\w+) ", listing, re.MULTILINE)[-1]
        file = Profile(stacks=b"none")
        file.event(b"BR_INST_RETIRED.NEAR_TAKEN", 3, config=0x20C4, branches=9)
        module = file.module(bytes(program))
        jump, top = (file.add("locations", module=module, offset=int(end, 16)) for end in ends)
        branch = 0
        for _ in range(9):
            branch = file.add("branches", older=branch, **{"from": jump}, to=top, flags=2)
        for process, base in enumerate((0x555555554000, 0x566666664000), 1):
            file.task(process + 10, b"loop")
            where = {"start": base + 0x1000, "length": 0x1000, "offset": 0x1000}
            file.add("mappings", process=process, module=module, **where)
        for number in range(500):
            file.sample(number / 100, 1 + number % 2, [top], branch=branch)
        self.save(file)

    def test_llvm_profgen_makes_a_profile(self):
        self.save_loop()
        for fields in ("event,ip,brstack", "ip,brstack", "brstack"):
            path = self.export("script", "-perf-script", fields)
            self.assertEqual("NEAR_TAKEN" in path.read_text(), "event" in fields)
            argv = ("llvm-profgen-14", "--binary=loop", f"--perfscript={path}", "--format=text")
            self.tool(*argv, "--output=loop.prof")
            # Nine branches enclose eight iterations.
            self.assertRegex((self.folder / "loop.prof").read_text(), r"^spin:(.*\n)+ 3\S*: 4000\n")

    def test_the_lines_are_those_of_perf(self):
        self.save_loop()
        fields = "comm,pid,tid,cpu,time,period,event,ip,dso"
        ours = self.export("script", "-perf-script", fields).read_text()
        argv = ("perf", "script", "-F", fields, "--show-mmap-events", "-i", self.export("perf"))
        self.assertEqual(
            [line.split() for line in ours.splitlines()],
            [line.split() for line in self.tool(*argv).splitlines() if "[kernel" not in line],
        )

    def test_stacks_and_several_events(self):
        self.save(synthetic.shop())
        blocks = self.export("script").read_text().split("\n\n")
        self.assertEqual(len(blocks), 100 + 7 + 2 + 1)
        self.assertEqual(
            blocks[0].split(),
            "shop 100/100 [000] 5.050000: 1000 cpu-clock: 400088 parse (/nowhere/shop)"
            " 400049 main (/nowhere/shop)".split(),
        )
        text = self.export("script", "-perf-script", "event,brstack").read_text()
        self.assertEqual(text.splitlines().count("cache-misses: "), 7)

    def test_odd_names(self):
        self.save(synthetic.odd())
        data = self.export("script").read_bytes()
        self.assertHarmless(data)
        blocks = data.decode().split("\n\n")[:-1]
        self.assertEqual({block.count("\n") for block in blocks}, {2})
        for name, count in ODD_COUNTS.items():
            self.assertEqual(sum(f" {name} (/nowhere/{name})" in b for b in blocks), count)


class Empty(Readers):
    def test_every_reader_takes_a_run_without_samples(self):
        file = Profile()
        file.event(b"cpu-clock")
        self.save(file)
        self.assertEqual(self.perf(self.export("perf"), "ip"), [])
        self.assertIn(b"no samples", gzip.decompress(self.export("pprof").read_bytes()))
        self.assertIn("cpu-clock", self.tool(GO, "tool", "pprof", "-raw", "out.pprof"))
        for form in ("folded", "script"):
            self.assertEqual(self.export(form).read_text(), "")


if __name__ == "__main__":
    ktap.main()
