# SPDX-License-Identifier: GPL-2.0
"""One QEMU process: its hardware, its console and its monitor."""

import json
import os
import re
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any, Protocol

from . import qemu
from .host import LabError
from .kernel import Kernel

_ANY = ("firmware", "dead", "no-interrupt", "interrupts=N", "late=N")
_INTEL = ("freeze", "reassert", *_ANY)
SWITCHES = {
    "intel": ("no-full-width", "v6", "faulting", *_INTEL),
    "amd": ("legacy", "v2", "faulting", *_ANY),
    "skylake": _INTEL,
    "icelake": _INTEL,
    "alderlake": ("v6", *_INTEL),
    "zen4": _ANY,
    "none": (),
}
# These run slower code while any counter is in use, so they boot without the watchdog.
DETAILED = ("skylake", "icelake", "alderlake", "zen4")

KERNEL_ARGUMENTS = (
    "rdinit=/lab/init",
    "console=ttyS0",
    "loglevel=5",
    "no_console_suspend",
    "log_buf_len=4M",
    "printk.devkmsg=on",
    "oops=panic",
    "panic=-1",
    "msr.allow_writes=on",
    "mitigations=off",
    # Cryptographic self-tests, which take a third of the boot
    "cryptomgr.notests",
    "initcall_blacklist=init_encrypted,crypto_kdf108_init,jent_mod_init",
    # A virtual CPU can be kept waiting at any time, which upsets every check of a clock.
    "tsc=reliable",
    "tsc_early_khz=1000000",
    "no_timer_check",
    "rcupdate.rcu_cpu_stall_timeout=120",
)


@dataclass(frozen=True)
class Hardware:
    cpu: str
    smp: int
    icount: bool
    switches: tuple[str, ...]
    randomize: bool

    def __post_init__(self) -> None:
        if self.cpu not in SWITCHES:
            raise LabError(f"no CPU '{self.cpu}': the lab has {', '.join(SWITCHES)}")
        if not 1 <= self.smp <= 255:
            raise LabError(f"cannot have {self.smp} CPUs: a guest has 1 to 255")
        for switch in self.switches:
            shapes = (name.replace("=N", r"=(0|[1-9]\d{0,8})") for name in SWITCHES[self.cpu])
            if not any(re.fullmatch(shape, switch) for shape in shapes):
                known = ", ".join(SWITCHES[self.cpu]) or "no switches"
                raise LabError(f"no PMU switch '{switch}': CPU '{self.cpu}' takes {known}")
        if {"legacy", "v2"} <= set(self.switches):
            raise LabError("the PMU switches 'legacy' and 'v2' exclude each other")

    def arguments(self) -> list[str]:
        model = "EPYC" if self.cpu in ("amd", "zen4") else "Skylake-Client"
        if "v2" in self.switches or self.cpu == "zen4":
            model += ",family=25,model=17,xlevel=0x80000022"
        if self.cpu == "icelake":
            model += ",model=106,stepping=6,model-id=Intel Xeon Processor (Ice Lake)"
        if self.cpu == "alderlake":
            model += ",model=151,stepping=2,model-id=Intel Core Processor (Alder Lake)"
        if "v6" in self.switches or self.cpu == "alderlake":
            model += f",level={0x23 if 'v6' in self.switches else 0x20}"
        switches = [switch if "=" in switch else f"{switch}=on" for switch in self.switches]
        if self.cpu in DETAILED:
            switches.append(f"{self.cpu}=on")
        return [
            *("-accel", "tcg", "-M", "q35,sata=off,smbus=off,i8042=off,vmport=off,smm=off"),
            *("-cpu", f"{model},check=off,pmu={'off' if self.cpu == 'none' else 'on'}"),
            *("-smp", str(self.smp)),
            *("-device", ",".join(["lab-pmu", "id=pmu", *switches])),
            *(("-icount", "shift=0,sleep=off", "-rtc", "clock=vm") if self.icount else ()),
        ]


class Running(Protocol):
    """What a guest needs of the machine that it runs on."""

    line: socket.socket  # to the agent

    def close(self) -> None: ...

    def console(self) -> str: ...

    def qmp(self, command: str, arguments: dict[str, str]) -> Any: ...


class Machine:
    """Its files have no names and QEMU ends with this process, so nothing is ever left behind."""

    def __init__(self, hardware: Hardware, kernel: Kernel, initrd: IO[bytes], append: str) -> None:
        binary = qemu.binary()
        megabytes = 1024 + 16 * hardware.smp + 3 * (initrd.tell() >> 20)
        image = kernel.image if hardware.randomize else kernel.decompressed()
        extra = [f"nmi_watchdog={int(hardware.cpu not in DETAILED)}"]
        if not hardware.randomize:
            extra.append("norandmaps")  # QEMU translates code anew at each new address
        self._stack = stack = ExitStack()
        self._console = stack.enter_context(tempfile.TemporaryFile("a+b"))
        self.line, line = socket.socketpair()
        self.spare_line, spare = socket.socketpair()  # /dev/vport0p2
        monitor, qmp = socket.socketpair()
        stack.enter_context(self.line)
        stack.enter_context(self.spare_line)
        with line, spare, qmp, monitor:
            command = [
                str(binary),
                *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
                *("-L", "/usr/share/seabios", "-L", "/usr/share/qemu"),
                *hardware.arguments(),
                # The firmware's older table of CPUs lists one of each socket.
                *(() if kernel.has_acpi else ("-smp", f"sockets={hardware.smp}")),
                *("-m", str(megabytes)),
                *("-kernel", str(image), "-initrd", f"/dev/fd/{initrd.fileno()}"),
                *("-append", " ".join([*KERNEL_ARGUMENTS, *extra, append])),
                *("-chardev", "file,id=console,path=/dev/stdout,append=on"),
                *("-serial", "chardev:console"),
                *("-chardev", f"socket,id=qmp,fd={qmp.fileno()}", "-mon", "qmp,mode=control"),
                *("-chardev", f"socket,id=line,fd={line.fileno()}"),
                *("-chardev", f"socket,id=spare,fd={spare.fileno()}"),
                *("-device", "virtio-serial-pci,max_ports=3"),
                *("-device", "virtserialport,chardev=line,nr=1"),
                *("-device", "virtserialport,chardev=spare,nr=2"),
            ]
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._console,
                stderr=self._console,
                pass_fds=[initrd.fileno(), line.fileno(), spare.fileno(), qmp.fileno()],
            )
            stack.enter_context(process)
            # Its stdin closes when the stack unwinds, or when this process dies.
            killer = ["sh", "-c", f"read _; kill -9 {process.pid}"]
            stack.enter_context(
                subprocess.Popen(killer, stdin=subprocess.PIPE, start_new_session=True)
            )
            monitor.settimeout(60)
            self._monitor = monitor.makefile("rwb", buffering=0)
        stack.enter_context(self._monitor)
        self._monitor_lock = threading.Lock()
        self._greeted = False

    def close(self) -> None:
        self._stack.close()

    def console(self) -> str:
        """The end of what QEMU and the kernel have printed."""
        size = os.fstat(self._console.fileno()).st_size
        data = os.pread(self._console.fileno(), 16384, max(0, size - 16384))
        return data.decode(errors="replace").replace("\r", "")

    def qmp(self, command: str, arguments: dict[str, str]) -> Any:
        with self._monitor_lock:
            if not self._greeted:
                self._exchange("qmp_capabilities", {})
                self._greeted = True
            return self._exchange(command, arguments)

    def _exchange(self, command: str, arguments: dict[str, str]) -> Any:
        self._monitor.write(json.dumps({"execute": command, "arguments": arguments}).encode())
        while line := self._monitor.readline():
            message = json.loads(line)
            if "error" in message:
                raise LabError(f"QEMU refused {command}: {message['error']['desc']}")
            if "return" in message:
                return message["return"]
        raise EOFError
