#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Each sample gets what was mapped at its time, in real runs on this machine."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from lib import ktap, local
from lib.reports import Recording
from symbols import scenarios
from symbols.lookup import build, tool

ENVIRONMENT = os.environ | {"PATH": f"{ktap.SEP.parent}:{os.environ['PATH']}:/usr/sbin"}

LOADER = r"""
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*enter)(int) = dlsym(library, "enter");
        printf("%p\n", enter);
        enter(20);
        dlclose(library);
    }
}
"""

CLOCK = """
#include <time.h>
int main(void) {
    struct timespec now;
    while (clock() < CLOCKS_PER_SEC / 10)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}
"""

CLOCK32 = """
int clock_gettime(int, void *); long clock(void); void exit(int);
__attribute__((force_align_arg_pointer)) void _start(void) {
    long now[4];
    while (clock() < 100000)
        for (int i = 0; i < 10000; i++)
            clock_gettime(6, now);
    exit(0);
}
"""


class Changes(local.Case):
    programs: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.programs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name in ("alpha", "omega"):
            scenarios.spinner(cls.programs, name, "-static")
        build(cls.programs / "init", scenarios.INIT, "-static")

    def play(self, script: str, *prefix: str) -> Recording:
        shutil.copytree(self.programs, self.folder, dirs_exist_ok=True)
        command = (*prefix, ktap.SEP, *local.START, "-out", "r", "--", "sh", "-ec", script)
        self.output = tool(*command, cwd=self.folder, env=ENVIRONMENT, timeout=120)
        return self.recording()

    def check(self, recording: Recording, names: tuple[str, ...] = ("alpha", "omega")) -> None:
        counts = scenarios.spun(recording, "alpha", "omega")
        self.assertEqual(set(counts), {(name, name) for name in names})
        for name in names:
            unnamed = [row for row in recording.samples_in("[unknown]") if row["comm"] == name]
            self.assertGreater(counts[name, name], 5)
            self.assertEqual([row for row in unnamed if scenarios.is_user(row)], [])

    def test_short_lived_children(self) -> None:
        recording = self.play(scenarios.children(30))
        self.check(recording)
        self.assertGreaterEqual(scenarios.share_with_module(recording)[1], 0.99)

    def test_exec(self) -> None:
        recording = self.play("exec ./alpha 20 ./omega 20 ./alpha 20 ./omega 20")
        self.check(recording)
        self.assertEqual(len({row["pid"] for row in recording.rows("samples")}), 1)

    def test_pid_reuse(self) -> None:
        again = "echo 99 >/proc/sys/kernel/ns_last_pid"
        script = f"for i in alpha omega alpha omega; do {again}; ./$i 20; done"
        recording = self.play(script, "unshare", "--pid", "--fork", "--mount-proc")
        self.check(recording)
        rows = recording.samples_in("alpha") + recording.samples_in("omega")
        self.assertEqual({row["pid"] for row in rows}, {100})

    def test_dlopen_at_the_address_of_a_closed_library(self) -> None:
        for name in ("alpha", "omega"):
            scenarios.spinner(self.folder / "lib", name, "-shared", "-fPIC")
        build(self.folder / "loader", LOADER)
        self.check(self.play("./loader lib/alpha lib/omega lib/alpha lib/omega"))
        self.assertEqual(len(set(self.output.split())), 1)

    def test_deleted(self) -> None:
        self.check(self.play(scenarios.DELETED))

    def test_replaced(self) -> None:
        replace = "cp omega new; mv new job"
        self.check(self.play(f"cp alpha job; ./job 40; {scenarios.DRAINED}; {replace}; ./job 40"))

    def test_written_over(self) -> None:
        script = f"cp alpha job; ./job 40; {scenarios.DRAINED}; cat omega >job; ./job 40"
        self.check(self.play(script))

    def test_too_large_to_copy_is_unknown_until_the_old_build_is_found(self) -> None:
        script = (
            f"cp alpha job; truncate -s 65M job; ./job 40; {scenarios.DRAINED}; "
            "cat omega >job; ./job 40"
        )
        self.check(self.play(script), ("omega",))
        self.sep("-finalize", "r", "-search-dir", ".")
        self.check(self.recording())

    def test_replaced_before_the_collector_could_look(self) -> None:
        script = (
            f"{scenarios.DRAINED}; kill -STOP $PPID; cp alpha job; ./job 40; "
            "sleep 0.02; rm job; cp omega job; ./job 40; kill -CONT $PPID"
        )
        self.check(self.play(script), ("omega",))
        self.assertIn("is unidentified", self.sep("-finalize", "r").stderr)

    def test_another_binary_at_the_same_path_in_a_container(self) -> None:
        self.check(self.play(scenarios.CONTAINER))

    def test_the_same_on_an_overlay(self) -> None:
        plain = 'mount -t tmpfs none root; mkdir -p "root$PWD"; cp omega "root$PWD/job"'
        layers = (
            'mount -t tmpfs none root; mkdir -p "root/low$PWD" root/up root/work; '
            'cp omega "root/low$PWD/job"; '
            "mount -t overlay -o lowerdir=root/low,upperdir=root/up,workdir=root/work none root"
        )
        self.assertIn(plain, scenarios.CONTAINER)
        self.check(self.play(scenarios.CONTAINER.replace(plain, layers)))

    def run_container(self) -> None:
        shutil.copy(self.programs / "init", self.folder / "image")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": ENVIRONMENT}
        container = self.spawn("chroot", "image", "/init", "/none", **pipes)
        self.assertEqual(container.stdout.readline(), "done\n")

    def test_a_debug_file_inside_a_running_container(self) -> None:
        program = scenarios.spinner(self.folder / "image", "omega", "-static", "-g", "-O2")
        tool("objcopy", "--only-keep-debug", program, f"{program}.debug")
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
        self.run_container()
        self.check(self.play("chroot image /omega 40"), ("omega",))

    def test_a_container_cannot_name_the_files_of_others(self) -> None:
        same_id = ("-static", "-g", "-Wl,--build-id=0x0123456789abcdef")
        tool("strip", scenarios.spinner(self.folder / "host", "alpha", *same_id))
        tree = self.folder / "image/usr/lib/debug/.build-id/01"
        scenarios.spinner(tree, "omega", *same_id).rename(tree / "23456789abcdef.debug")
        self.run_container()
        functions = self.play("host/alpha 40").functions
        self.assertRegex(next(iter(functions)), r"^alpha\+0x")

    def check_vdso(self, module: str) -> None:
        rows = self.play("./clock").rows("hotspots")
        hottest = next(row for row in rows if row["module"] == module)
        self.assertRegex(hottest["function"], r"clock_gettime|^\[vdso\w*\]\+0x")
        self.assertNotIn((module, "[unknown]"), [(r["module"], r["function"]) for r in rows[:3]])

    def test_the_vdso(self) -> None:
        build(self.folder / "clock", CLOCK)
        self.check_vdso("[vdso]")

    def test_the_32_bit_vdso(self) -> None:
        libraries = ("/lib32/libc.so.6", "-Wl,-dynamic-linker,/lib/ld-linux.so.2")
        build(self.folder / "clock", CLOCK32, "-m32", "-nostdlib", "-fno-builtin", *libraries)
        self.check_vdso("[vdso32]")


ktap.main()
