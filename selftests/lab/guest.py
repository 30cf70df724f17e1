# SPDX-License-Identifier: GPL-2.0
"""A lab guest that boots once and runs many commands."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from . import kmsg, product
from .agent import Agent, Kind, Sink
from .checked import kernel_named
from .host import LabError, StrPath
from .initramfs import WORK, Initramfs
from .machine import Hardware, Machine, Running

__all__ = ["Guest", "LabError", "PmuStats", "Result"]

BOOT_TIMEOUT = 300
ANSWER_TIMEOUT = 60  # for what a working guest does at once
KILL_TIMEOUT = 10


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class PmuStats:
    """One CPU's totals since the guest was started; model/stats.h says what each counts."""

    accesses: int
    interrupts: int
    dropped: int
    firmware_writes: int
    overflows: dict[str, int]


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="surrogateescape")


class Guest:
    """docs/lab.md describes the parameters. Every failure of the lab or the kernel is LabError."""

    def __init__(
        self,
        cpu: str = "intel",
        kernel: str | None = None,
        smp: int = 2,
        icount: bool = False,
        pmu: str = "",
        append: str = "",
        add: Iterable[StrPath] = (),
        module: StrPath | None = None,
        *,
        modules: Iterable[str] = (),
        sep: bool = True,
        randomize: bool = False,
        overlay: StrPath | None = None,
        root: StrPath | None = None,
    ) -> None:
        switches = tuple(pmu.split(",")) if pmu else ()
        self._hardware = Hardware(cpu, smp, icount, switches, randomize)
        self.kernel = kernel_named(kernel or os.environ.get("SEP_LAB_KERNEL") or "6.12")
        self._append = append
        self._add = [Path(os.path.abspath(path)) for path in add]
        self._module = module or os.environ.get("SEP_LAB_MODULE")
        self._modules = list(modules)
        self._sep = sep and not root
        self._tools = not root
        self._trees = [Path(tree) for tree in (root, overlay) if tree]
        self._running: tuple[Running, Agent] | None = None
        self._unread: list[str] = []
        self._unchecked: list[str] = []

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error is None or isinstance(error, Exception):
            self.close()
        else:
            self._stop()

    def start(self) -> Self:
        if self._running:
            raise LabError("the guest is running already")
        machine = self._power_on()
        self._running = machine, Agent(machine.line)
        with self._connected("booting") as (_, agent):
            agent.wait(BOOT_TIMEOUT)
        return self

    def close(self) -> None:
        try:
            if self._running:
                self.check_kernel()
        finally:
            self._stop()

    def execute(
        self, argv: Sequence[str], stdout: Sink, stderr: Sink, timeout: float, stdin: bytes = b""
    ) -> int:
        """Runs a program, passes on its output as it comes, and returns its status."""
        what = shlex.join(argv)[:300]
        with self._connected(f"running {what}") as (_, agent):
            if stdin:
                agent.send(Kind.INPUT, stdin, ANSWER_TIMEOUT)
            agent.send(Kind.RUN, b"".join(os.fsencode(w) + b"\0" for w in argv), ANSWER_TIMEOUT)
            try:
                return agent.wait(timeout, stdout, stderr)
            except TimeoutError:
                agent.send(Kind.KILL, b"", KILL_TIMEOUT)
                agent.wait(KILL_TIMEOUT, stdout, stderr)
        raise LabError(f"hang: killed after {timeout:g} s: {what}")

    def run(self, shell_text: str, timeout: float = 60) -> Result:
        stdout, stderr = bytearray(), bytearray()
        try:
            status = self.execute(["sh", "-c", shell_text], stdout.extend, stderr.extend, timeout)
        except LabError as error:
            error.add_note(f"stdout: {_text(stdout[-2000:])!r}\nstderr: {_text(stderr[-2000:])!r}")
            raise
        return Result(status, _text(stdout), _text(stderr))

    def read(self, path: StrPath) -> bytes:
        return self._shell('exec cat <"$0"', path)

    def write(self, path: StrPath, data: bytes | str, mode: int = 0o644) -> None:
        data = data.encode(errors="surrogateescape") if isinstance(data, str) else data
        self._shell(f'cat >"$0" && chmod -- {mode:o} "$0"', path, data)

    def monitor(self, command: str) -> str:
        """Gives a command to QEMU's monitor. Another thread may be inside run() meanwhile."""
        return str(self._qmp("human-monitor-command", {"command-line": command}))

    def pmu_stats(self) -> list[PmuStats]:
        totals = ("accesses", "interrupts", "dropped", "firmware_writes")
        return [
            PmuStats(**{name: cpu["stats"].pop(name) for name in totals}, overflows=cpu["stats"])
            for cpu in self._pmu_state()
        ]

    def pmu_registers(self) -> list[dict[str, int]]:
        return [cpu["registers"] for cpu in self._pmu_state()]

    def kernel_log(self) -> str:
        """The lines since the last call; the first call has those of the boot."""
        self._fetch_log()
        lines, self._unread = self._unread, []
        return "".join(f"{line}\n" for line in lines)

    def check_kernel(self, allow: str | re.Pattern[str] | None = None) -> None:
        """Raises for any trouble since the last check whose first line ALLOW does not match."""
        self._fetch_log()
        lines, self._unchecked = self._unchecked, []
        if report := kmsg.trouble(lines, allow):
            raise LabError(f"the guest's kernel complained:\n{report}")

    def _power_on(self) -> Running:
        with tempfile.TemporaryFile() as initrd:
            self._write_initramfs(initrd)
            return Machine(self._hardware, self.kernel, initrd, self._append)

    def _write_initramfs(self, out: IO[bytes]) -> None:
        files = Initramfs(out, self.kernel)
        for path in self._add:
            files.add(f"{WORK}/{path.name}", path)
        if self._tools:
            files.add_tools()
        driver = None
        if self._sep:
            for path in product.tools():
                files.add(f"bin/{path.name}", path)
            driver = Path(self._module or product.module(self.kernel.series))
        files.add_modules(self._modules, driver)
        for tree in self._trees:
            files.add_tree(tree)
        files.finish()

    def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].close()

    @contextmanager
    def _connected(self, doing: str) -> Iterator[tuple[Running, Agent]]:
        if not self._running:
            raise LabError("the guest is not running")
        machine, _ = self._running
        try:
            yield self._running
        except (TimeoutError, EOFError, ConnectionError) as error:
            what_happened = (
                "hang: the guest froze" if isinstance(error, TimeoutError) else "the guest died"
            )
            console = machine.console()
            self._stop()
            raise LabError(f"{what_happened} while {doing}. Its console:\n{console}") from None

    def _shell(self, script: str, path: StrPath, stdin: bytes = b"") -> bytes:
        stdout, stderr = bytearray(), bytearray()
        argv = ["sh", "-c", script, os.fspath(path)]
        if self.execute(argv, stdout.extend, stderr.extend, ANSWER_TIMEOUT, stdin):
            raise LabError(_text(stderr).strip())
        return bytes(stdout)

    def _qmp(self, command: str, arguments: dict[str, str]) -> Any:
        with self._connected("asking QEMU") as (machine, _):
            return machine.qmp(command, arguments)

    def _pmu_state(self) -> Any:
        state = self._qmp("qom-get", {"path": "/machine/peripheral/pmu", "property": "state"})
        return json.loads(state)

    def _fetch_log(self) -> None:
        records = bytearray()
        with self._connected("reading its log") as (_, agent):
            agent.send(Kind.LOG, b"", ANSWER_TIMEOUT)
            overrun = agent.wait(ANSWER_TIMEOUT, records.extend)
        lines = [kmsg.OVERRUN] * overrun + kmsg.lines(bytes(records))
        self._unread += lines
        self._unchecked += lines
