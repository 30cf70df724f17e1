#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""make install and make uninstall."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path

from lab import product
from lab.guest import Guest
from lab.host import CACHE, JOBS, ROOT, call
from lab.kernel import Kernel
from lib import ktap
from package import job
from package.root import VERSION, Root


def commit_work_tree(to: Path) -> None:
    """A repository of what this one would be if everything in it were committed."""
    names = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, to / name)
    call("git", "init", cwd=to)
    call("git", "add", ".", cwd=to)
    call("git", "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m.", cwd=to)


def files(tree: Path) -> set[str]:
    return {str(path.relative_to(tree)) for path in tree.rglob("*") if not path.is_dir()}


class Install(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_prefix_and_destdir(self) -> None:
        product.tools()
        stage, prefix = self.work / "a stage", "opt/the tools"
        (stage / prefix / "bin").mkdir(parents=True)
        (stage / prefix / "bin/neighbour").touch()
        build = os.environ.get("BUILD", "build")
        settings = [f"BUILD={build}", f"DESTDIR={stage}", f"PREFIX=/{prefix}", "KDIR=/nonexistent"]

        call("make", "install", *settings, cwd=ROOT)
        self.assertEqual(files(stage), {f"{prefix}/{name}" for name in files(stage / prefix)})
        wanted = {"include/sepdrv.h", "share/man/man8/sepreg.8", f"src/sep-{VERSION}/dkms.conf"}
        self.assertLessEqual(wanted | {"lib/sep/libsep-itt.so"}, files(stage / prefix))
        for tool in ("sep", "sepreg"):
            self.assertIn(VERSION, call(stage / prefix / "bin" / tool, "-version"))

        call("make", "uninstall", *settings, cwd=ROOT)
        self.assertEqual(files(stage), {f"{prefix}/bin/neighbour"})

    def test_dkms_knows_this_version(self) -> None:
        self.assertIn(f'\nPACKAGE_VERSION="{VERSION}"\n', (ROOT / "dkms.conf").read_text())

    @ktap.thorough
    def test_main_job_from_a_clone_that_is_gone(self) -> None:
        commit_work_tree(self.work / "origin")
        call("git", "clone", f"file://{self.work}/origin", self.work / "sep")
        with Root(Kernel("6.12")) as root:
            root.install_headers()
            root.put([self.work / "sep"], "/srv")
            root.put([CACHE / "pmu-events"], "/root/.cache/sep")  # as scripts/setup fetched it here
            root.check(f"""
                cd /srv/sep
                scripts/setup
                make {JOBS} install CFLAGS=-O0 KERNEL={root.kernel.release}
                rm -r /srv/sep
            """)
            with root.export() as tree, Guest(kernel="6.12", smp=1, root=tree) as guest:
                self.assertIn("/usr/local/lib/sep/", job.check(self, guest))


if __name__ == "__main__":
    ktap.main()
