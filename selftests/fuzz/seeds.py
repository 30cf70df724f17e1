# SPDX-License-Identifier: GPL-2.0
"""python3 -m fuzz.seeds FOLDER [TARGET]...: writes each target's first inputs to FOLDER/TARGET.

They are small, since a fuzzer's changes are lost in a large input, and each is valid.
"""

import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import zstandard

from fuzz import cpython_seeds, hotspot_seeds, remarks_seeds, v8_seeds
from lib.ktap import ROOT, SEP, WORKLOADS
from lib.local import SPLIT, START
from perfdata import built
from tb7 import spec
from tb7.crafted import FORMATS, Shape

Seeds = Iterator[bytes]
SELFTESTS = ROOT / "selftests"
TOP_DOWN = [b"cycles"] + [
    b"TOPDOWN_%s.ALL" % part for part in b"RETIRING FE_BOUND BAD_SPECULATION BE_BOUND".split()
]
TIGHT = ("-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro,-z,notext,--build-id")


def product(pattern: str, *argv: str | Path) -> bytes:
    """The file that a program leaves in its folder."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(argv, cwd=folder, capture_output=True, check=True)
        return next(Path(folder).glob(pattern)).read_bytes()


def words(line: str) -> bytes:
    return line.replace(" ", "\t").encode() + b"\n"


def add_scripts(made: Shape) -> None:
    """An interpreter that runs two scripts of one name."""
    runtime = made.add("modules", kind=1, path=b"/python3", flags=spec.MODULE_RUNTIME)
    evaluator, frame = made.add("locations", module=runtime), 0
    for path in (b"/a/index.js", b"/b/a/index.js"):
        script = made.add("modules", kind=spec.MODULE_SCRIPT, path=path)
        made.add("symbols", module=script, size=9, name=b"K.g", origin=path + b":1")
        location = made.add("locations", module=script, offset=2)
        made.add("lines", location=location, file=made.add("texts", text=path), line=2)
        frame = made.add("frames", caller=frame, location=location, flags=spec.FRAME_INTERPRETED)
    for event in (0, 3):
        made.samples.append({"event": event, "thread": 1, "location": evaluator, "frame": frame})


def shape(analysis: bytes) -> Shape:
    """A row or two of every table, and every kind of event."""
    made = Shape(
        {"name": b"cycles", "kind": 2, "flags": 3, "period": 1000, "branches": 11},
        {"name": b"instructions", "kind": 2, "flags": 3, "config": 1, "period": 1000},
        {"name": b"mem-loads", "kind": 3, "flags": 11, "period": 50, "precise": 2},
        {"name": b"wait", "kind": 4},
        {"name": b"running", "kind": 5},
        analysis=analysis,
        event_table=b"alderlake",
        metrics=b"insn_per_cycle,smi",
    )
    main, other = made.thread(7, "app", cgroup="/a"), made.thread(7, "helper", 8)
    made.tables["processes"][0] |= {"rank": 2, "job_size": 4, "job": b"j"}
    made.line("f+1", ("", "a.c", 3), ("_Z1gv", "a.h", 9))
    made.add("code", address=64, file=b"a.js", line=1, bytes=b"90e8")
    made.add("code", address=66, flags=spec.CODE_CONTINUES, bytes=b"faffffffebf8")
    made.add("placements", location=1, code=1, offset=1)
    made.add("arguments", text=b"sep")
    made.add("mappings", process=1, module=1, start=0x4000, length=0x1000)
    made.add("symbolizations", module=1, result=4)
    made.add("notices", code=b"no_kernel", text=b"n")
    made.add("regions", process=1, start=64, length=64, name=b"[heap]")
    made.add("totals", lost_samples=1, throttles=1, throttled_ns=9, handler_ns=9)
    made.add("program", wait_status=9)
    for number in range(3):
        made.add("markers", kind=number + 1, time=(number + 1) * 10**9, text=b"m")
    for number, core in enumerate((b"cpu_core", b"cpu_atom")):
        made.add("cpus", cpu=number, core=core)
        made.add("counts", event=number, count=9000, enabled_ns=4, running_ns=2, time=10**9)
        made.add("lifetimes", thread=number + 1, end=9 * 10**9)
        made.add("branches", older=number, to=1, flags=1, cycles=3, **{"from": 1})
    for number, name in enumerate(TOP_DOWN if analysis == b"uarch-exploration" else (), 5):
        made.add("events", name=name, kind=2 if number == 5 else 3, flags=3, period=100, group=1)
        made.sample("main f+1", 12, event=number, cpu=1)
        made.sample("main f+1", 3, cpu=1)
    made.sample("main f+1", branch=2)
    for where in ("main MPI_Wait", "main MPI_Wait poll@libc.so.6", "memset@libc.so.6"):
        made.sample(where)
    add_scripts(made)
    made.sample("main h@lib", at=4, cpu=1, event=1, thread=other, flags=2)
    made.sample("main f+1", at=5, event=2, weight=40, detail=0x142, address=72, link=1)
    made.sample("main f+1", at=6, event=3, weight=10**9, detail=9, link=other)
    made.sample("main", at=7, event=4, weight=10**9, thread=main)
    return made


def signed(value: int) -> bytes:
    return bytes([value]) if value < 64 else bytes([value & 127 | 128]) + signed(value >> 7)


@cache
def rows(analysis: bytes) -> bytes:
    tables = spec.File(shape(analysis).data()).tables
    return b"".join(
        bytes([kind])
        + b"".join(row[key] + b"\0" if text else signed(row[key]) for key, text in columns)
        for name, (kind, columns) in spec.TABLES.items()
        for row in tables[name]
    )


def tb7() -> Seeds:
    fresh = product("r.tb7", SEP, *START, "-quiet", "-out", "r", "-stacks", "fp", "--", SPLIT, "10")
    for data in (fresh, shape(b"threading").data()):
        chunks = [(kind, zstandard.decompress(body)) for kind, body, _ in spec.chunks(data)]
        yield b"".join(struct.pack("<BH", kind, len(body)) + body for kind, body in chunks)


def reports() -> Seeds:
    refusal = subprocess.run([SEP, "-report", "?"], capture_output=True, text=True, check=False)
    kinds = re.split(", | or ", refusal.stderr.partition("Choose ")[2].rstrip(".\n"))
    file, uarch = rows(b"hotspots"), rows(b"uarch-exploration")
    for kind in kinds:
        function = " f" if kind in ("callers", "callees", "annotate") else ""
        files = {"diff": file * 2, "uarch": uarch}.get(kind, file)
        for form in FORMATS:
            yield words(f"-report {kind}{function} -format {form}") + files
    for analysis in (b"memory-access", b"uarch-exploration", b"threading"):
        yield words("-report summary") + rows(analysis)
    for form in ("html", "folded", "pprof", "perf", "script"):
        yield words(f"-export {form}") + file
    yield words("-export script -perf-script ip,sym,brstack") + file
    yield words("-report hotspots -inline -sort total -limit 2") + file * 2
    yield words("-report timeline -interval 2 -from 0.5 -to 8 -cpu 0 -process app") + file
    yield words("-report callstacks -focus * -ignore h*") + file
    yield words("-report lines -thread 7 -module app -core cpu_core -cgroup /a") + file
    yield words("-report top-down -native") + file
    yield words("-report hotspots -group-by thread,cpu,source-line,address -S self,line") + file
    yield words("-report hw-events -column cycles,total -csv-delimiter tab -s module") + file
    yield words("-report callstacks -filter function!=g* -filter dso=app -format html") + file
    yield words("-report hotspots -cumulative-threshold-percent 50% -column ?") + file
    yield words("-report hotspots -rank 0-1,3 -filter job=j -group-by rank,job") + file
    yield words("-report counts -metrics TopdownL1,cpus-utilized -interval 2") + file
    yield words("-report timeline -bins 7") + file
    yield words("-report annotate *f -limit 2") + file
    yield words("-report annotate g@/a/index.js") + file
    yield words("-report samples -mark m -event cycles") + file


def perfmap() -> Seeds:
    yield b"1000 40 py::f:/a.py\n0x1020 0x2000 JS:*g a.js:1\r\n\n7f0000001000 8 h"


def jitdump() -> Seeds:
    for clock in ("dump", "tsc"):
        yield product("*.dump", WORKLOADS / "generator", clock, "load=a", "move", "next", "load=b")
    head = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
    lines = struct.pack("<3Q2I4sQ2I2s", 64, 2, 64, 1, 0, b"a.c", 68, 2, 0, b"\xff")
    load = struct.pack("<2I4Q2s", 7, 7, 64, 64, 8, 1, b"f")
    yield head + b"".join(
        struct.pack("<2IQ", kind, 16 + len(body), 0) + body
        for kind, body in ((2, lines), (0, load))
    )


@cache
def library(name: str, *flags: str) -> bytes:
    source = SELFTESTS / f"workloads/{name}.c"
    return product(
        "a.out", "gcc", "-D_GNU_SOURCE", "-O2", "-shared", "-fPIC", *TIGHT, *flags, source
    )


# Its inlined call is in pieces, so DWARF has a list of ranges for it.
SCATTERED = """
void sink(int), fail(int) __attribute__((cold, noreturn));
static inline void step(int x) { if (x > 9) fail(x); sink(x * x); }
void run(int n) { for (int i = 0; i < n; i++) step(i ^ n); }
"""


def repacked(compiler: str, packer: str, compression: str, *flags: str) -> bytes:
    """A library that also has the sections of its package of split DWARF."""
    script = f"""
        echo "$1" >unit.c
        {compiler} -O2 -fPIC -g -gsplit-dwarf {" ".join(flags)} -c unit.c
        gcc -shared {" ".join(TIGHT)} unit.o
        {packer} -o all.dwp unit.dwo
        for name in $(readelf -SW all.dwp | grep -o '[.]debug_[a-z_.]*'); do
            objcopy --dump-section "$name=part" all.dwp spare
            objcopy --add-section "$name=part" a.out
        done
        objcopy --compress-debug-sections={compression} a.out
    """
    return product("a.out", "sh", "-ec", script, "sh", SCATTERED)


def elf() -> Seeds:
    yield library("inlined", "-g")
    yield library("inlined", "-g", "-Wl,--hash-style=sysv")
    yield library("inlined", "-gdwarf-4", "-gz", "-fcf-protection", "-Wl,-z,ibtplt")
    yield library("unframed32", "-m32", "-s")
    yield repacked("gcc", "dwp", "none", "-gdwarf-4")
    for compression in ("none", "zstd"):
        yield repacked("clang", "llvm-dwp", compression, "-gdwarf-5", "-ffunction-sections")
    yield library("unframed32", "-m32", "-s").ljust(4096, b"\0") + library("unframed32", "-m32")


def vmlinux() -> Seeds:
    source = ROOT / "selftests/workloads/inlined.c"
    for how in ("-r", "-static -Wl,-e,outer,-N,--unresolved-symbols=ignore-all"):
        flags = ("-O1", "-g", "-nostdlib", "-Wl,--build-id=0x5e905e90", *how.split())
        yield product("a.out", "gcc", *flags, source)


def unwind() -> Seeds:
    for image in (
        library("unframed32", "-m32", "-s"),
        library("unframed", "-s"),
        library("chain", "-s", "-Wl,--no-eh-frame-hdr"),
        library("chain", "-s", "-fno-asynchronous-unwind-tables"),
        library("chain", "-g1", "-fno-asynchronous-unwind-tables"),
    ):
        calls = [found.end() for found in re.finditer(rb"\xe8..\xff\xff", image, re.DOTALL)]
        registers = [13, *[0x9010] * 6, 0x9000, *[0] * 8, calls[0]]
        yield image + struct.pack("<81H", *registers, *(calls * 64)[:64])


def golang() -> Seeds:
    yield product("a.out", "gcc", "-static", "-s", *TIGHT, SELFTESTS / "fuzz/golang.s")


def kallsyms() -> Seeds:
    names = ("T _stext", "t f.cold", "W g", "t h\t[extra]", "d data", "T _etext", "t a", "t b")
    yield "".join(f"ffffffff81000{n}00 {name}\n" for n, name in enumerate(names)).encode()
    yield b"ffffffff81000000 t a\nffffffff81000000 t b\nffffffff81000100 t a\n"


def sleeper() -> Seeds:
    yield b"230 0 0 0x20 0 0 0 0x7ffd08 0x7f30c43\n\0[<0>] f+0x1d3/0x2a0 [m]\n[<0>] 0x10\n"
    yield b"-1 0x7ffd08 0x401000\n\0hrtimer_nanosleep"


def findings() -> Seeds:
    def finding(kind: int, index: int = 0, name: int = 0, size: int = 0) -> bytes:
        return struct.pack("<8I2Q", kind, index, *[name] * 4, 0, 1, 0, size)

    for name in (b"_ZN1a1bIiEEvT_\0", b"_RNvCs1234_1a1b\0"):
        text = finding(0, size=len(name)) + name
        yield text + finding(1, 1, 1, 8) + finding(2, 1, 1, 7) * 2 + finding(3, 4)


def cpython() -> Seeds:
    script = f'echo "$0" | gcc -O1 -s -shared -fPIC {" ".join(TIGHT)} -xc -'
    for memory, source in cpython_seeds.programs():
        yield memory + product("a.out", "bash", "-c", script, source)


def hotspot() -> Seeds:
    yield from hotspot_seeds.memories()


def v8() -> Seeds:
    script = f'echo "$0" | gcc -O1 -s -shared -fPIC {" ".join(TIGHT + v8_seeds.LINK)} -xc -'
    for heap, source in v8_seeds.programs():
        yield heap + product("a.out", "bash", "-c", script, source)


def events() -> Seeds:
    yield b"skylake\ncycles:sa=100000:usr,INST_RETIRED.ANY,r01c2:cmask=1:inv:os"
    yield b"icelake\n{cycles:upp,faults:sa=2}:k,cs,task-clock:P,cycles:u"
    yield b"GenuineIntel-6-97-2\nMEM_INST_RETIRED.ALL_LOADS:precise,branches:e:cmask=2"
    yield b"AuthenticAMD-25-11\nex_ret_instr:sa=5000000,cpu-clock"
    yield b"icelake\nOCR.DEMAND_RFO.L3_MISS:offcore_rsp=0x10002,UOPS_ISSUED.ANY:umask=3"


def options() -> Seeds:
    yield from map(
        words,
        (
            "-start -d 1.5 -ec cycles -freq 99 -g -stack-size 8K -buffer-size 1M -out a -- true",
            "-count -metrics TopdownL1,insn-per-cycle;smi -M tma_memory_bound -all-user -- true",
            "-start -atype memory-access -sam 0.5 -cpu-mask 0 -engine shared -app a -args 'b'",
            "-start -lbr call_stack:usr -ring-buffer 2 -data-limit 1GiB -perf-script ip,sym -sd 1",
            "-count -interval 0.1 -target-pid 1 -target-system ssh:a@[::1]:22",
            "-top -limit 3 -cgroup a",
            "-collect snb_memory-access -r a%b -run-pass-thru=--no-altstack true",
            "-command stop -result-dir a",
            "-report hotspots --format=csv -r a -process b -mark c",
            "-c hotspots -k sampling-mode=sw -k sampling-interval=0.5 -k stack-size=0 -k a=b true",
            "-collect-with runsa -knob event-config=cycles -knob event-mode=user -data-limit 5 a",
            "-c hpc-performance -user-data-dir a -r {at} -trace-mpi -strategy a:notrace r@@@",
            "-start -F99 -e cycles -c 10000 -C 0 --call-graph dwarf,8192 -D 5 -o a -- true",
            "-start -wait 1m30s -freq 1kHz -p 1 -- sleep 1",
            "-start -sd 5 ms -app a -args b c -d",
            "-R callstacks -group-by callstack -time-filter 1:2 -search-dir all:rp=a -i b",
            "-report hotspots -r a -r b -report-knob show-issues=false -show-as samples",
        ),
    )


def frames(*parts: bytes) -> bytes:
    return b"".join(part[:1] + struct.pack("<I", len(part) - 1) + part[1:] for part in parts)


def client() -> Seeds:
    greeting = b"motd\nsep-serve 1 0.1\n"
    yield b"\1" + greeting + frames(b"NB", b"Fa", b".", b"NE", b"Fb", b"2c", b"NF", b"X\0")
    yield b"\0" + greeting + frames(b"1a", b"X\2b")


def server() -> Seeds:
    yield frames(b"asep", b"a-start", b"r12345678r.tb7", b".", b"d", b"n1", b"i", b"c")


def control() -> Seeds:
    yield from (b"s", b"mtext", b"n", b"\xff", b"2text", b"1f/fe01/2a/1/cycles")


def perfdata() -> Seeds:
    file = built.assorted()
    yield from (file.data(), file.piped())
    for second in (False, True):
        file = built.assorted()
        file.compress(200, second)
        yield file.piped()


def loops() -> Seeds:
    text = b"void f(void)|\tfor (;;) {|\t\tdo|# x|\t\t\ty;|\t\twhile (z);|\t}|  end do\n"
    shapes = ("gcc", "-shared", "-s", *TIGHT, SELFTESTS / "loops/shapes.S")
    yield text + product("a.out", *shapes)
    yield text + product("a.out", "gcc", "-m32", *shapes[1:-1], SELFTESTS / "loops/obstacles.c")
    # Two nested loops, and a switch in a loop.
    yield text + bytes.fromhex("31c0 0f580c07 4883c010 4839d075f3 ffc975ed c3")
    yield text + bytes.fromhex("83f801 7707 ff24c50d100000 c3 0010000000000000 0c10000000000000")


def remarks() -> Seeds:
    yield from remarks_seeds.seeds()


def ranks() -> Seeds:
    yield from (b"0-3, 8,2-5", b"4294967295", b"OMPI_COMM_WORLD_RANK=1\0OMPI_COMM_WORLD_SIZE=2\0")
    yield b"SLURM_PROCID=0\0SLURM_JOB_ID=7\0SLURM_STEP_ID=1\0SLURM_PTY_PORT=1\0SLURM_NTASKS=4\0"
    yield b"PMI_RANK=3\0PMI_SIZE=4\0PMI_JOBID=7.1\0PMIX_RANK=0\0PMIX_NAMESPACE=slurm.pmix.7.1\0"


def itt() -> Seeds:
    """Each pair of calls around a sample, in a thread that then names itself and exits."""

    def call(op: int) -> bytes:
        return bytes((0, op % 3, 0, op, 7, 7, 2, 2, 1))

    fork, sample, switch, run, end = (bytes((1, kind, 7, 7)) for kind in (1, 0, 5, 4, 3))
    for begin in (5, 7, 9, 11, 13):
        inside = run + sample + call(1) + b"\2" + call(2) + switch
        steps = b"\4\2a" + fork + call(begin) + inside + call(begin + 1) + call(4) + end
        yield from (b"\0" + steps, b"\1" + steps)


TARGETS: dict[str, Callable[[], Seeds]] = {
    make.__name__: make
    for make in (
        *(tb7, reports, perfmap, jitdump, elf, golang, kallsyms, findings, vmlinux, unwind),
        sleeper,
        loops,
        remarks,
        ranks,
        *(events, options, client, server, control, itt, cpython, hotspot, v8, perfdata),
    )
}


def write(folder: Path, target: str) -> list[Path]:
    (folder / target).mkdir(parents=True, exist_ok=True)
    paths = []
    for number, seed in enumerate(TARGETS[target]()):
        paths.append(folder / target / f"seed-{number}")
        paths[-1].write_bytes(seed)
    return paths


if __name__ == "__main__":
    for chosen in sys.argv[2:] or TARGETS:
        if chosen not in TARGETS:
            sys.exit(f"There is no target {chosen!r}. Choose from: {' '.join(TARGETS)}")
        write(Path(sys.argv[1]), chosen)
        print(chosen)
