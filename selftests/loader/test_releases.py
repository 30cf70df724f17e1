#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""sepreg with Debian's own builds of an older DKMS and of a newer udev than Debian 12 has."""

from pathlib import Path

from lab import debian, product
from lab.guest import Guest
from lab.host import cached, call
from lib import ktap
from loader import case, modules
from package.root import VERSION

DKMS_NEEDS = "bash coreutils diffutils findutils grep mawk sed".split()
# In place of kbuild and a compiler, which take many minutes in a guest
MAKE = """#!/bin/sh
for word; do
    case $word in M=?*) cp /work/built.ko "${word#M=}/sepdrv.ko" ;; esac
done
exit 0
"""
RULES = "/etc/udev/rules.d/70-sepdrv.rules"


def fetch_dkms(to: Path) -> None:
    with debian.archive() as archive:
        archive.unpack_with_dependencies(DKMS_NEEDS, to)
    with debian.archive(("bullseye",)) as archive:
        archive.unpack(["dkms"], to)
    call("rm", "-r", to / "usr/share")


def fetch_udev(to: Path) -> None:
    with debian.archive(("forky",)) as archive:
        archive.unpack_with_dependencies(["udev", "coreutils"], to)
    call("rm", "-r", to / "usr/share", to / "usr/lib/udev/rules.d")
    for name in ("bin", "lib", "lib64"):
        (to / name).symlink_to(f"usr/{name}")


def guest_with(**more: object) -> Guest:
    module = product.module(modules.SERIES)
    return Guest(kernel=modules.SERIES, smp=1, module=module, **more)  # type: ignore[arg-type]


@ktap.thorough
class Releases(case.Case):
    timeout = 600  # DKMS starts thousands of processes

    def test_dkms_2_8_builds_again_what_it_has_built(self) -> None:
        tree = cached("packages/dkms-bullseye", fetch_dkms)
        self.guest = self.enterContext(guest_with(overlay=tree))
        sources, directory = f"/usr/src/sep-{VERSION}", self.module_directory
        self.install(None)
        self.expect(f"mkdir -p {sources} {directory}/build/include; >{directory}/build/Makefile")
        self.guest.write(f"{sources}/dkms.conf", (ktap.ROOT / "dkms.conf").read_text())
        self.guest.write("/usr/bin/make", MAKE, 0o755)
        self.guest.write("/usr/bin/strip", "#!/bin/sh\n", 0o755)
        self.expect("dkms -V", 0, "2.8")

        self.guest.write("built.ko", modules.versioned(modules.OLDER))
        self.expect(f"dkms install sep/{VERSION} && dkms status", 0, "installed")
        self.guest.write("built.ko", modules.ours())
        self.expect("sepreg -i", 0, f"Loaded sepdrv {VERSION}")
        self.expect(f"sepreg -u && rm {directory}/updates/dkms/sepdrv.ko && sepreg -i")

    def test_udev_gives_the_device_to_a_group_that_is_no_system_group(self) -> None:
        tree = cached("packages/udev-forky", fetch_udev)
        self.guest = self.enterContext(guest_with(add=[tree]))
        inside = f"SYSTEMD_IGNORE_CHROOT=1 chroot {tree.name}"
        self.expect(f"""
            set -e
            depmod; sepreg -boot on -g alice
            for name in dev proc sys run etc; do
                mkdir -p {tree.name}/$name; mount --bind /$name {tree.name}/$name
            done
            {inside} /usr/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1
        """)
        boot = f"""
            {inside} udevadm control --reload && modprobe sepdrv && {inside} udevadm settle &&
            stat -c '%U:%G %a' /dev/sepdrv && rmmod sepdrv && {inside} udevadm settle
        """
        self.assertEqual(self.guest.run(boot).stdout, "root:alice 660\n")
        # systemd 258 and 259, which Debian lacks, refuse such a group as later ones an unknown one.
        self.expect(f"""sed -i 's/GROUP="1000"/GROUP="refused"/' {RULES} && grep refused {RULES}""")
        self.assertEqual(self.guest.run(boot).stdout, "root:alice 660\n")


if __name__ == "__main__":
    ktap.main()
