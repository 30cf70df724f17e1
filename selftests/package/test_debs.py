#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The life of the packages in a clean Debian 12. The cases are steps, and run in order."""

import tempfile
import unittest
from pathlib import Path

from lab.guest import Guest
from lab.host import ROOT, call
from lab.kernel import Kernel
from lib import ktap
from package import job
from package.root import VERSION, Root, succeeded


class Packages(unittest.TestCase):
    debs: list[Path]
    root: Root

    @classmethod
    def setUpClass(cls) -> None:
        build = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        # The packages leave out debug information, which takes a third of the time to make.
        call("env", "DEB_CFLAGS_APPEND=-g0", "make", "deb", f"BUILD={build}", cwd=ROOT)
        cls.debs = sorted(build.glob("deb/*.deb"))
        cls.root = cls.enterClassContext(Root(Kernel("6.12")))
        cls.root.install_headers()
        cls.root.put(cls.debs, "/srv")

    def status(self) -> str:
        return self.root.check("dpkg-query -W -f '${Package} ${Status}\n' sep sep-dkms")

    def test_1_lintian(self) -> None:
        names = [f"sep-dkms_{VERSION}_all.deb", f"sep_{VERSION}_amd64.deb"]
        self.assertEqual([deb.name for deb in self.debs], names)
        call("lintian", "--fail-on", "error", *self.debs)

    def test_2_a_failed_build_breaks_nothing(self) -> None:
        header = "$(echo /usr/src/linux-headers-*-common/include/linux/miscdevice.h)"
        installed = self.root.run(f"""
            echo '#error broken on purpose' >>{header}
            apt-get -qq update
            apt-get -qq install --no-install-recommends /srv/*.deb
        """)
        self.root.check(f"sed -i '$d' {header}")
        succeeded(installed)
        self.assertIn("sep runs driverless", installed.stdout + installed.stderr)
        self.assertEqual(self.status(), "sep install ok installed\nsep-dkms install ok installed\n")
        self.root.check(f"grep 'broken on purpose' /var/lib/dkms/sep/{VERSION}/build/make.log")

        with self.root.export() as tree, Guest(kernel="6.12", smp=1, root=tree) as guest:
            self.assertIn("The last build failed", guest.run("sepreg -c").stdout)
            said = succeeded(guest.run(f"sep -start -out r -- {job.DD_AS_CHILD} 2>&1"))
            self.assertRegex(said, "driverless")
            self.assertRegex(said, "did not build .*/make.log")

    def test_3_manuals(self) -> None:
        self.root.check("""
            cd /usr/share
            ls bash-completion/completions/sep bash-completion/completions/sepreg doc/sep/tb7.md
            ls man/man1/sep.1.gz man/man8/sepreg.8.gz man/man4/sepdrv.4.gz man/man5/sep-tb7.5.gz
            ls ../lib/sep/libsep-itt.so
        """)

    def test_4_main_job_and_boot(self) -> None:
        self.root.check("""
            dpkg -i /srv/*.deb
            apt-get -qq install --no-install-recommends libc6-dev systemd udev
            gcc -Wall -Wextra -Werror -o /usr/bin/collect /usr/share/doc/sep/examples/collect.c
        """)
        with self.root.export() as tree, Guest(kernel="6.12", smp=1, root=tree) as guest:
            self.assertIn("/updates/dkms/sepdrv.ko", job.check(self, guest))
            self.check_example(guest)
            self.check_boot(guest)

    def check_example(self, guest: Guest) -> None:
        output = succeeded(guest.run("sepreg -i; sh -c 'echo $$; exec collect' && sepreg -u"))
        pid, *lines = output.splitlines()
        samples = [line.split() for line in lines]
        in_user_code = [s for s in samples if s[1] == pid and 0 < int(s[2], 16) < 1 << 47]
        self.assertGreater(len(in_user_code), len(samples) / 2)

    def check_boot(self, guest: Guest) -> None:
        """The two programs that act on -boot's files when systemd starts."""
        load = "/lib/systemd/systemd-modules-load && udevadm settle"
        node = "stat -c '%G %a' /dev/sepdrv"
        succeeded(guest.run("/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1"))
        self.assertEqual(
            succeeded(guest.run(f"sepreg -i -g staff && udevadm settle && {node} && sepreg -u")),
            "staff 660\n",
        )
        succeeded(guest.run("sepreg -boot on -g users && udevadm control --reload"))
        self.assertEqual(succeeded(guest.run(f"{load} && {node}")), "users 660\n")
        # systemd 258 drops the line that has a GROUP which is no system group.
        drop = "sed -i /GROUP=/d /etc/udev/rules.d/70-sepdrv.rules && udevadm control --reload"
        self.assertEqual(
            succeeded(guest.run(f"sepreg -u >/dev/null && {drop} && {load} && {node}")),
            "users 660\n",
        )
        succeeded(guest.run(f"sepreg -boot off && sepreg -u && {load} && [ ! -e /dev/sepdrv ]"))

    def test_5_purge(self) -> None:
        find = "find /etc /usr /var/lib/dkms -name 'sepdrv*' -o -name sep -o -name 'sep-*'"
        self.root.check("touch /etc/modules-load.d/sepdrv.conf; dpkg --purge sep sep-dkms")
        self.assertEqual(self.root.check(find), "")


if __name__ == "__main__":
    ktap.main()
