#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The contract of scripts/vm."""

import shutil
import subprocess
import unittest

from lib import ktap

LAB_FAILED = 125
QUICKLY = ("--no-sep", "--fixed-addresses")


def vm(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = [str(ktap.ROOT / "scripts/vm"), "--smp", "1", *arguments]
    return subprocess.run(command, capture_output=True, check=False)


class Contract(unittest.TestCase):
    def test_arguments_streams_status_and_files(self) -> None:
        words = ["", "a  b", "--", "'\"$x\\", "line\nbreak", "\udcff"]
        script = r"""
            printf '%s\0' "$@"
            grep -o lab.word=1 /proc/cmdline
            echo x | ./xz | ./xz -d
            cat VERSION && touch VERSION new
            printf 'e\r\n\0\377' >&2
            exit 42"""
        done = vm(
            *(*QUICKLY, "--append", "lab.word=1"),
            *("--add", shutil.which("xz") or "xz", "--add", str(ktap.ROOT / "VERSION")),
            *("--", "sh", "-c", script, "sh", *words),
        )
        stdout = "".join(f"{word}\0" for word in words).encode(errors="surrogateescape")
        stdout += b"lab.word=1\nx\n" + (ktap.ROOT / "VERSION").read_bytes()
        # On a cold cache the lab first says what it is fetching.
        self.assertRegex(done.stderr, rb"\A(lab: .*\n)*e\r\n\0\xff\Z")
        self.assertEqual((done.returncode, done.stdout), (42, stdout))

    def test_sep_is_installed_and_not_loaded(self) -> None:
        script = "which sep sepreg perf && ! grep sepdrv /proc/modules && modprobe sepdrv"
        script += " && grep -q 2 /proc/sys/kernel/randomize_va_space"
        done = vm("--", "sh", "-c", script)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        self.assertEqual(done.stdout, b"/usr/bin/sep\n/usr/bin/sepreg\n/usr/bin/perf\n")

    def test_hang_fails(self) -> None:
        done = vm(*QUICKLY, "--timeout", "3", "--", "sh", "-c", "echo so far; sleep 1000")
        self.assertEqual((done.returncode, done.stdout), (LAB_FAILED, b"so far\n"))
        self.assertIn(b"hang", done.stderr)

    def test_kernel_warning_fails(self) -> None:
        # Linux meets this value with WARN_ON(), and carries on.
        done = vm(*QUICKLY, "--append", "rcutree.rcu_fanout_leaf=1", "--", "true")
        self.assertEqual(done.returncode, LAB_FAILED)
        self.assertIn(b"WARNING: ", done.stderr)

    def test_bad_requests_are_refused(self) -> None:
        for arguments, status, text in (
            (["--cpu", "arm", "--", "true"], 2, b"'arm'"),
            (["--"], 2, b"no COMMAND"),
            (["--pmu", "slow", "--", "true"], LAB_FAILED, b"'slow'"),
            (["--add", "absent", "--", "true"], LAB_FAILED, b"absent'"),
        ):
            done = vm(*arguments)
            self.assertEqual(done.returncode, status)
            self.assertIn(text, done.stderr)


if __name__ == "__main__":
    ktap.main()
