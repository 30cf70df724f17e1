#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Code whose file is short-lived, written over, in memory or in an archive, or has been moved."""

import bisect
import os
import shutil
import struct
import subprocess
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from lib import ktap, local
from lib.reports import Recording
from symbols import scenarios
from symbols.lookup import build, tool
from tb7 import spec

ENVIRONMENT = os.environ | {"PATH": f"{ktap.SEP.parent}:{os.environ['PATH']}"}
# The body of a loop that waits for the collector. It fails once that has gone.
ALIVE = "kill -0 $COLLECTOR; sleep 0.01"


def held(name: str) -> str:
    """A command that succeeds if the collector has the file open."""
    return f'ls -l /proc/$COLLECTOR/fd | grep -q "$PWD/{name}$"'


class Case(local.Case):
    def play(self, script: str, *words: str, prefix: tuple[str, ...] = ()) -> Recording:
        command = (*prefix, ktap.SEP, *local.START, *words, "-out", "r")
        script = f"COLLECTOR=$PPID; {script}"
        tool(*command, "--", "sh", "-ec", script, cwd=self.folder, env=ENVIRONMENT, timeout=60)
        return self.recording()

    def check(self, recording: Recording, *names: str) -> None:
        counts = scenarios.spun(recording, "alpha", "omega")
        self.assertEqual(set(counts), {(name, name) for name in names})
        for name in names:
            self.assertGreater(counts[name, name], 5)
        unnamed = [row for row in recording.samples_in("[unknown]") if row["comm"] in names]
        self.assertEqual([row for row in unnamed if scenarios.is_user(row)], [])

    def check_stacks(self, recording: Recording, name: str) -> None:
        for row in recording.samples_in(name):
            functions = [frame["function"] for frame in row["stack"]]
            self.assertEqual((functions[:2], functions[-1]), ([name, "enter"], "_start"))


class Removed(Case):
    # Each is removed as soon as the collector has it, and at the latest after its next flush.
    ROUNDS = f"""for i in $(seq 8); do for name in alpha omega; do
        cp $name job; ./job 8; until {held("job")}; do {ALIVE}; done; rm job
    done; done"""

    def setUp(self) -> None:
        super().setUp()
        for name in ("alpha", "omega"):
            scenarios.spinner(self.folder, name)

    def check_rounds(self, recording: Recording) -> None:
        self.check(recording, "alpha", "omega")
        tables = spec.File((self.folder / "r.tb7").read_bytes()).tables
        flushes = [
            (row["time"] - tables["run"][0]["start_time"]) / 1e9 for row in tables["markers"]
        ]
        rows = recording.samples_in("alpha") + recording.samples_in("omega")
        flushes_before = {row["pid"]: bisect.bisect(flushes, row["time"]) for row in rows}
        # If each had to wait for a flush, at most two could run between one and the next.
        self.assertGreater(max(Counter(flushes_before.values()).values()), 2)

    def test_launched(self) -> None:
        recording = self.play(self.ROUNDS, "-g")
        self.check_rounds(recording)
        self.check_stacks(recording, "omega")

    def test_system_wide(self) -> None:
        collector = self.start()
        tool("sh", "-ec", f"COLLECTOR={collector.pid}; {self.ROUNDS}", cwd=self.folder, timeout=60)
        self.sep("-stop", "-out", "r")
        self.check_rounds(self.recording())

    def test_a_file_is_opened_before_it_has_samples(self) -> None:
        script = f"./alpha 0; until {held('alpha')}; do {ALIVE}; done"
        self.assertEqual(self.play(script, "-start-paused").summary["samples"], 0)

    @ktap.thorough
    def test_and_closed_if_it_gets_none(self) -> None:
        waits = [f"{word} {held('alpha')}; do {ALIVE}; done" for word in ("until", "while")]
        script = "; ".join(["./alpha 0", *waits])
        self.assertEqual(self.play(script, "-start-paused").summary["samples"], 0)


# [open | memfd] LIBRARY COMMAND, or archive FILE OFFSET COMMAND. The command runs after loading.
LOADER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

typedef void enter_fn(int, clock_t (*)(void), int (*)(int, ...));

static enter_fn *map_member(int fd, long start) {
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Elf64_Ehdr *header = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, start);
    Elf64_Phdr *at = (void *)((char *)header + header->e_phoff);

    for (int i = 0; i < header->e_phnum; i++, at++)
        if (at->p_type == PT_LOAD)
            mmap(base + (at->p_vaddr & -4096), at->p_filesz + at->p_vaddr % 4096,
                 PROT_READ | (at->p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED,
                 fd, start + (at->p_offset & -4096));
    return (enter_fn *)(base + header->e_entry);
}
int main(int argc, char **argv) {
    int fd = open(argv[2], O_RDONLY), memory = memfd_create("plugin", 0);
    enter_fn *enter;
    char path[32];

    sprintf(path, "/proc/self/fd/%d", memory);
    if (argv[1][0] == 'm')
        sendfile(memory, fd, NULL, 1 << 30);
    if (argv[1][0] == 'a')
        enter = map_member(fd, atol(argv[3]));
    else
        enter = dlsym(dlopen(argv[1][0] == 'm' ? path : argv[2], RTLD_NOW), "enter");
    if (system(argv[argc - 1]))
        return 1;
    enter(atoi(getenv("MS") ?: "40"), clock, prctl);
    return 0;
}
"""

# It needs no relocations.
LIBRARY = r"""
#include <sys/prctl.h>
#include <time.h>

static __attribute__((noinline)) void SPIN(int ms, clock_t (*now)(void), int (*set)(int, ...)) {
    clock_t end = now() + ms * (CLOCKS_PER_SEC / 1000);
    set(PR_SET_NAME, __func__);
    while (now() < end)
        for (volatile int i = 0; i < 100000; i++);
}
void enter(int ms, clock_t (*now)(void), int (*set)(int, ...)) {
    SPIN(ms, now, set);
    set(PR_SET_NAME, "between");
}
"""


class Libraries(Case):
    programs: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.programs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        build(cls.programs / "loader", LOADER)
        for name, linker in (("alpha", "bfd"), ("omega", "lld")):
            options = ("-g", "-shared", "-fPIC", "-Wl,-e,enter", f"-fuse-ld={linker}")
            build(cls.programs / f"{name}.so", LIBRARY.replace("SPIN", name), *options)

    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(self.programs, self.folder, dirs_exist_ok=True)

    def test_written_over_in_place(self) -> None:
        load = f"./loader open ./lib.so '{scenarios.DRAINED}'"
        script = f"cp alpha.so lib.so; {load}; cp omega.so lib.so; {load}; echo >lib.so"
        recording = self.play(script, "-g")
        self.check(recording, "alpha", "omega")
        self.check_stacks(recording, "alpha")
        self.check_stacks(recording, "omega")

    def test_a_large_one_is_copied_in_pieces(self) -> None:
        os.truncate(self.folder / "alpha.so", 12 << 20)
        copied = f"until stat -Lc %s /proc/$COLLECTOR/fd/* | grep -c {12 << 20} | grep -q 2"
        script = f"./loader open ./alpha.so true; {copied}; do {ALIVE}; done; echo >alpha.so"
        self.check(self.play(f"exec 2>&-; {script}"), "alpha")

    def test_unwind_rules_that_are_compressed_with_zstd(self) -> None:
        options = ("-g", "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer", "-fno-inline")
        # Without its table, no rule for a frame that is set up like this could be inferred.
        source = scenarios.SPINNER.replace("SPIN", "alpha").replace(
            "    clock_t end",
            '    __asm__ volatile("mov $64, %%ecx; sub %%rcx, %%rsp; .cfi_adjust_cfa_offset 64"'
            ' ::: "rcx");\n    clock_t end',
        )
        source = source.replace("i++);\n}", "i++);\n    _exit(0);\n}")
        program = build(self.folder / "alpha", source, *options)
        tool("objcopy", "--compress-debug-sections=zstd", program)
        self.assertRegex(tool("readelf", "-t", program), r"\.debug_frame\n(.*\n){3} *ZSTD")
        recording = self.play("./alpha 40", "-g")
        self.check(recording, "alpha")
        self.check_stacks(recording, "alpha")

    def test_written_over_without_a_build_id(self) -> None:
        tool("objcopy", "-R", ".note.gnu.build-id", self.folder / "alpha.so")
        os.utime(self.folder / "alpha.so", (1, 1))
        script = f"./loader open ./alpha.so '{scenarios.DRAINED}'; cp omega.so alpha.so"
        self.check(self.play(script), "alpha")

    def test_from_a_memfd(self) -> None:
        recording = self.play(f"./loader memfd alpha.so '{scenarios.DRAINED}'", "-g")
        self.check(recording, "alpha")
        self.check_stacks(recording, "alpha")

    def test_from_a_memfd_without_the_right_to_map_files(self) -> None:
        limited = ("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore")
        script = f"./loader memfd alpha.so '{scenarios.DRAINED}'"
        self.check(self.play(script, prefix=limited), "alpha")

    def make_zip(self) -> str:
        """Stores both libraries at page boundaries. Returns commands that run them."""
        commands = []
        with zipfile.ZipFile(self.folder / "app.zip", "w") as archive:
            for name in ("alpha.so", "omega.so"):
                member = zipfile.ZipInfo(f"lib/{name}")
                start = archive.start_dir + 30 + len(member.filename) + 4
                member.extra = struct.pack("<HH", 0xD935, -start % 4096) + bytes(-start % 4096)
                archive.writestr(member, (self.folder / name).read_bytes())
                commands.append(f"./loader archive app.zip {start + -start % 4096} true")
        return "; ".join(commands)

    def test_in_a_zip(self) -> None:
        recording = self.play(f"{self.make_zip()}; {scenarios.DRAINED}; rm app.zip", "-g")
        self.check(recording, "alpha", "omega")
        for name in ("alpha", "omega"):
            self.check_stacks(recording, name)
            self.assertEqual({row["module"] for row in recording.samples_in(name)}, {f"{name}.so"})

    def test_in_a_zip_and_named_later(self) -> None:
        self.play(self.make_zip(), "-no-auto-finalize")
        self.sep("-finalize", "r")
        self.check(self.recording(), "alpha", "omega")
        listing = self.sep("-report", "annotate", "omega", "r").stdout
        self.assertRegex(listing, r"volatile int i(.|\n)*0x1869f")

    @ktap.thorough
    def test_in_a_zip_across_the_segments_of_a_flight_recorder(self) -> None:
        recording = self.play(f"export MS=1500; {self.make_zip()}", "-g", "-ring-buffer", "4")
        self.check_stacks(recording, "omega")
        self.assertGreater(recording.functions["omega"], 500)
        self.assertNotIn("app.zip", str(recording.summary["missing_symbols"]))

    def test_appended_to_a_program(self) -> None:
        program = (self.folder / "loader").read_bytes()
        program += bytes(-len(program) % 4096)
        (self.folder / "loader").write_bytes(program + (self.folder / "omega.so").read_bytes())
        recording = self.play(f"./loader archive loader {len(program)} true", "-g")
        self.check(recording, "omega")
        self.check_stacks(recording, "omega")


class MovedText(Case):
    def setUp(self) -> None:
        super().setUp()
        scenarios.mover(self.folder)

    def attach(self, program: str, how: str) -> Recording:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        target = self.spawn(program, how, "echo moved; read -r go", "echo done; cat", **pipes)
        self.assertEqual(target.stdout.readline(), "moved\n")
        self.assertRegex(Path(f"/proc/{target.pid}/maps").read_text(), r"r-xp 0+ 00:00 0 *\n")
        self.start("-g", "-target-pid", str(target.pid))
        print(file=target.stdin, flush=True)
        self.assertEqual(target.stdout.readline(), "done\n")
        self.sep("-stop", "-out", "r")
        return self.recording()

    def check_moved(self, recording: Recording) -> None:
        self.check(recording, "alpha")
        self.check_stacks(recording, "alpha")
        self.assertEqual({row["module"] for row in recording.samples_in("alpha")}, {"mover"})

    def test_launched(self) -> None:
        self.check_moved(self.play(f"./mover same '{scenarios.DRAINED}' true", "-g"))

    def test_attached(self) -> None:
        self.check_moved(self.attach("./mover", "same"))

    @ktap.thorough
    def test_attached_to_other_layouts(self) -> None:
        for options in (("-no-pie", "-Wl,-z,noseparate-code"), ("-fuse-ld=lld",)):
            with self.subTest(options):
                scenarios.mover(self.folder, *options)
                (self.folder / "r.tb7").unlink(missing_ok=True)
                self.check_moved(self.attach("./mover", "same"))

    def test_other_code_in_its_place_is_not_named(self) -> None:
        recording = self.attach("./mover", "other")
        self.assertNotIn("alpha", recording.functions)
        first = recording.summary["missing_symbols"][0]
        self.assertEqual((first["path"], first["reason"]), ("[anon]", "generated"))


ktap.main()
