#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""annotate from small files that are linked as a vmlinux and a module are, against binutils.

jit/test_kernel.py reads a running kernel.
"""

import json
import lzma
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock

from lib import ktap
from tb7.crafted import Shape, run_report

BASE, TEXT, SLIDE = 0xFFFFFFFF80000000, 0xFFFFFFFF81000000, 0x1A200000
BUILD_ID, RELEASE = "5e9" + "0" * 37, "0.1-test"
SYNONYMS = {"jz": "je", "jnz": "jne"}
SOURCES = {
    "other.c": """\
static __attribute__((noipa)) long work(long n) { return n ^ 5; }
long helper(long n) { return work(n) + 1; }
""",
    "main.c": """\
long helper(long n);
static __attribute__((noipa, section(".text.unlikely"))) long rare(long n) { return n * 7; }
static inline long mix(long n)
{
    return n * n + 3;
}
static __attribute__((noipa)) long work(long n) { return n - 9; }
long spin(long n)
{
    long sum = helper(n);
    while (n--)
        sum = mix(sum);
    return rare(work(sum)) + 1;
}
""",
}


def tool(*argv: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(argv, capture_output=True, text=True, check=True, cwd=cwd).stdout


def objdump(path: Path, function: str) -> list[tuple[int, str]]:
    """Of the last function of that name"""
    listing = tool("objdump", "-d", "--no-show-raw-insn", "-Mintel", path)
    body = listing.rpartition(f" <{function}>:\n")[2].partition("\n\n")[0]
    return [(int(at, 16), name) for at, name in re.findall(r"(?m)^ *(\w+):\t(\w+)", body)]


class KernelFiles(unittest.TestCase):
    built: ClassVar[Path]

    @classmethod
    def setUpClass(cls) -> None:
        cls.built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name, text in SOURCES.items():
            (cls.built / name).write_text(text, encoding="utf-8")
        tool("cc", "-c", "-O1", "-g", "-fno-pie", "-mcmodel=kernel", *SOURCES, cwd=cls.built)
        link = ("ld", f"--build-id=0x{BUILD_ID}", "other.o", "main.o", "-o")
        tool(*link, "vmlinux", f"-Ttext={TEXT:#x}", "-e", "spin", cwd=cls.built)
        tool(*link, "my-mod.ko", "-r", cwd=cls.built)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, binary: str, function: str = "spin", slide: int = SLIDE, **more: Any) -> bytes:
        """Instruction N, from 1, has N samples."""
        listing = objdump(self.built / binary, function)
        shape = Shape(kernel=RELEASE.encode(), boot_id=b"%x" % slide)
        row = {"kind": 2, "path": b"[kernel]", "build_id": BUILD_ID.encode()}
        owner = b""
        if binary != "vmlinux":
            row |= {"kind": 7, "path": b"[my_mod]"}
            owner, slide = b"my_mod", 0xFFFFFFFFC0123000
        module = shape.add("modules", base=BASE, **row | more)
        start, size = listing[0][0] + slide - BASE, listing[-1][0] + 1 - listing[0][0]
        name = function.encode()
        shape.add("symbols", module=module, start=start, size=size, name=name, owner=owner)
        for number, (address, _) in enumerate(listing, 1):
            location = shape.add("locations", module=module, offset=address + slide - BASE)
            shape.samples += [{"location": location, "thread": shape.thread(7, "app")}] * number
        return shape.data()

    def annotate(self, data: bytes | list[bytes], function: str = "spin") -> tuple[Any, str]:
        done = run_report(data, "annotate", "json", function, "-search-dir", str(self.folder))
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = json.loads(done.stdout)["rows"]
        return [row for row in rows if row["address"]], done.stderr.decode()

    def assert_listed(self, binary: str, function: str = "spin", lines: bool = True) -> Any:
        rows, stderr = self.annotate(self.file(binary, function), function)
        listing = objdump(self.built / binary, function)
        names = [row["text"].split()[0] for row in rows]
        self.assertEqual([SYNONYMS.get(n, n) for n in names], [name for _, name in listing])
        self.assertEqual([row["samples"] for row in rows], [*range(1, len(listing) + 1)])
        for row, (address, _) in zip(rows, listing, strict=True):
            where = (hex(address), *(("-j", ".text") if binary != "vmlinux" else ()))
            found = re.findall(r":(\d+)", tool("addr2line", "-ie", self.built / binary, *where))
            self.assertEqual(row["line"], int(found[-1]) if lines else 0)
        self.assertEqual("debug package" in stderr, not lines, stderr)
        return rows

    def assert_calls(self, rows: Any) -> None:
        calls = re.findall(r"call \w+ <(.*?)>", " ".join(row["text"] for row in rows))
        self.assertEqual(calls, ["helper", "work", "rare"])

    def test_a_vmlinux_at_another_address(self) -> None:
        (self.folder / "anything").symlink_to(self.built / "vmlinux")
        rows = self.assert_listed("vmlinux")
        self.assert_calls(rows)
        first = objdump(self.built / "vmlinux", "spin")[0][0]
        self.assertEqual(int(rows[0]["address"], 16), first + SLIDE)
        self.assert_listed("vmlinux", "work")

    def test_two_boots_of_one_build_are_one_listing(self) -> None:
        (self.folder / "vmlinux").symlink_to(self.built / "vmlinux")
        rows, _ = self.annotate([self.file("vmlinux"), self.file("vmlinux", slide=0)])
        self.assertEqual([row["samples"] for row in rows], [*range(2, 2 * len(rows) + 1, 2)])

    def test_a_module(self) -> None:
        (self.folder / "my-mod.ko").symlink_to(self.built / "my-mod.ko")
        self.assert_calls(self.assert_listed("my-mod.ko"))
        self.assert_listed("my-mod.ko", "work")

    def test_an_installed_module_and_its_debug_file(self) -> None:
        below = f"lib/modules/{RELEASE}/kernel/my-mod.ko"
        module, debug = self.folder / below, self.folder / f"usr/lib/debug/{below}.debug"
        module.parent.mkdir(parents=True)
        tool("strip", "--strip-debug", "-o", module, self.built / "my-mod.ko")
        Path(f"{module}.xz").write_bytes(lzma.compress(module.read_bytes(), preset=0))
        module.unlink()
        tool("/sbin/depmod", "-b", self.folder, RELEASE)
        self.assert_calls(self.assert_listed("my-mod.ko", lines=False))
        debug.parent.mkdir(parents=True)
        tool("objcopy", "--only-keep-debug", self.built / "my-mod.ko", debug)
        self.assert_calls(self.assert_listed("my-mod.ko"))

    def test_debuginfod(self) -> None:
        served = Path(self.enterContext(tempfile.TemporaryDirectory()))
        home = served / "buildid" / BUILD_ID
        home.mkdir(parents=True)
        tool("strip", "--strip-debug", "-o", home / "executable", self.built / "my-mod.ko")
        tool("objcopy", "--only-keep-debug", self.built / "my-mod.ko", home / "debuginfo")
        variables = {"DEBUGINFOD_URLS": served.as_uri(), "DEBUGINFOD_CACHE_PATH": f"{served}/cache"}
        self.enterContext(mock.patch.dict(os.environ, variables))
        self.assert_calls(self.assert_listed("my-mod.ko"))

    def test_without_that_build_it_says_what_is_needed(self) -> None:
        (self.folder / "boot").mkdir()
        (self.folder / f"boot/vmlinux-{RELEASE}").symlink_to(self.built / "vmlinux")
        for build_id, words in (
            (b"abcdef", rf"not running here, and no vmlinux .* abcdef .*{RELEASE}.*-search-dir"),
            (b"../../x", "no vmlinux"),
            (b"", "another boot"),
        ):
            rows, stderr = self.annotate(self.file("vmlinux", build_id=build_id))
            self.assertRegex(stderr, words)
            self.assertEqual({row["text"] for row in rows}, {""})
            wanted = [address + SLIDE for address, _ in objdump(self.built / "vmlinux", "spin")]
            self.assertEqual([int(row["address"], 16) for row in rows], wanted)


ktap.main()
