# SPDX-License-Identifier: GPL-2.0
"""A guest of KVM, on Linux's virtual PMU. KVM's host is a lab guest."""

import shlex
import tempfile
from pathlib import Path
from typing import Any

from .guest import Guest
from .host import LabError
from .machine import KERNEL_ARGUMENTS, Machine, Running

QEMU = Path("/usr/bin/qemu-system-x86_64")  # Debian's: the lab's own is built without KVM
FIRMWARE = (
    Path("/usr/share/seabios/bios-256k.bin"),
    Path("/usr/share/qemu/pvh.bin"),
    Path("/usr/share/qemu/kvmvapic.bin"),
)
MEGABYTES = 512
# KVM passes on a size of the XSAVE area that, under emulation, is not the guest's.
OWN_ARGUMENTS = ("norandmaps", "noxsave")


class _KvmMachine:
    """QEMU in the host. The guest's agent is reached through the host's spare line."""

    def __init__(self, host: Guest, append: str) -> None:
        self._host = host
        with host._connected("starting KVM") as (machine, _):
            assert isinstance(machine, Machine)
            self.line = machine.spare_line
        command = [
            f"./{QEMU.name}",
            *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-L", "."),
            *("-name", "guest,debug-threads=on", "-accel", "kvm", "-cpu", "host,pmu=on"),
            *("-M", "q35,sata=off,smbus=off,i8042=off,vmport=off,smm=off", "-m", str(MEGABYTES)),
            *("-kernel", "vmlinux", "-initrd", "initrd"),
            *("-append", " ".join([*KERNEL_ARGUMENTS, *OWN_ARGUMENTS, append])),
            *("-chardev", "file,id=console,path=console,append=on", "-serial", "chardev:console"),
            *("-chardev", "pipe,id=line,path=/dev/vport0p2"),
            *("-device", "virtio-serial-pci,max_ports=2"),
            *("-device", "virtserialport,chardev=line,nr=1"),
        ]
        done = host.run(f"modprobe kvm-amd && {{ {shlex.join(command)} >>console 2>&1 & }}")
        if done.status:
            host.close()
            raise LabError(f"cannot start KVM: {done.stderr}")

    def close(self) -> None:
        self._host.close()

    def console(self) -> str:
        return self._host.run("tail -c 16384 console").stdout.replace("\r", "")

    def qmp(self, command: str, arguments: dict[str, str]) -> Any:
        raise LabError("a KVM guest has no monitor and no model: ask its host")


class KvmGuest(Guest):
    """Has one vCPU. The parameters of the hardware are its host's, which is `host` once started."""

    host: Guest

    def _power_on(self) -> Running:
        hardware = self._hardware
        with tempfile.TemporaryDirectory(prefix="sep-kvm-") as directory:
            initrd = Path(directory, "initrd")
            with initrd.open("wb") as out:
                self._write_initramfs(out)
            self.host = Guest(
                cpu=hardware.cpu,
                kernel=self.kernel.series,
                smp=hardware.smp,
                icount=hardware.icount,
                pmu=",".join(hardware.switches),
                add=[QEMU, *FIRMWARE, self.kernel.decompressed(), initrd],
                module=self._module,
                sep=self._sep,
            ).start()
        return _KvmMachine(self.host, self._append)
