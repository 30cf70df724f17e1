#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Kernels that will not take the module, and stay so until they reboot."""

import dataclasses
from pathlib import Path

from lab import debian, product
from lab.guest import Guest
from lab.host import cached
from lab.machine import Hardware
from lib import ktap
from loader import case, modules

LOCKDOWN = "/sys/kernel/security/lockdown"
SIG_ENFORCE = "/sys/module/module/parameters/sig_enforce"
MODULES_DISABLED = "/proc/sys/kernel/modules_disabled"


def _fetch_firmware(to: Path) -> None:
    with debian.archive() as archive:
        archive.unpack(["ovmf"], to)


class SecureBootHardware(Hardware):
    """UEFI with Secure Boot on, and the keys that a PC is sold with."""

    def arguments(self) -> list[str]:
        firmware = cached("packages/ovmf", _fetch_firmware)
        flash = f"if=pflash,format=raw,file={firmware}/usr/share/OVMF"
        return [
            *super().arguments(),
            *("-M", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"),
            *("-drive", f"{flash}/OVMF_CODE_4M.ms.fd,readonly=on"),
            *("-drive", f"{flash}/OVMF_VARS_4M.ms.fd,snapshot=on"),
        ]


class SecureBootGuest(Guest):
    def __init__(self) -> None:
        module = product.module(modules.SERIES)
        # UEFI boots only the signed image, and that is the one that randomizes.
        options = {"smp": 1, "randomize": True, "append": "norandmaps", "modules": ["efivarfs"]}
        super().__init__(kernel=modules.SERIES, module=module, **options)
        self._hardware = SecureBootHardware(**dataclasses.asdict(self._hardware))


class Policy(case.Case):
    def check_signatures(self, *phrases: str) -> None:
        self.install(modules.ours())
        self.refused(5, "is unsigned", *phrases)
        self.install(modules.signed())
        self.expect("mkdir -p bin kernel && cp /bin/sepreg bin")
        self.guest.write("kernel/sepdrv.ko", modules.ours())
        self.expect("bin/sepreg -i", 5, "signed by 'stranger'", "does not trust", *phrases)

    def test_ever_stricter(self) -> None:
        self.guest = self.enterContext(case.new_guest("module_blacklist=sepdrv"))
        self.expect("sepreg -i", 5, "module_blacklist=")
        self.expect(f"echo 1 >{SIG_ENFORCE}")
        self.check_signatures("module.sig_enforce")
        self.install(modules.ours())
        found = self.doctor()
        found.expect("signature", "warn", "unsigned.*sig_enforce", "Boot without")
        found.expect("driver", "note", "not loaded", "check 'signature'")
        self.expect(f"echo integrity >{LOCKDOWN}")
        self.check_signatures("lockdown=integrity")
        self.expect(f"echo confidentiality >{LOCKDOWN}")
        self.refused(5, "lockdown=confidentiality", "driverless")
        self.expect(f"echo 1 >{MODULES_DISABLED}")
        self.refused(5, "kernel.modules_disabled", "-boot on")

    def test_a_loaded_driver_stays(self) -> None:
        self.guest = self.enterContext(case.new_guest())
        self.guest.write("old.ko", modules.versioned(modules.OLDER))
        self.expect(f"insmod old.ko; echo 1 >{SIG_ENFORCE}")
        self.expect("sepreg -i", 5, "is unsigned")
        self.expect(f"echo 1 >{MODULES_DISABLED}")
        self.expect("sepreg -u", 5, "kernel.modules_disabled")
        self.assertEqual(self.loaded(), modules.OLDER)

    @ktap.thorough
    def test_secure_boot(self) -> None:
        self.guest = self.enterContext(SecureBootGuest())
        self.expect("modprobe efivarfs && mount -t efivarfs efivarfs /sys/firmware/efi/efivars")
        self.check_signatures("Secure Boot", "mokutil --import /var/lib/dkms/mok.pub", "Enroll MOK")


if __name__ == "__main__":
    ktap.main()
