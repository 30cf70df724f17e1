# SPDX-License-Identifier: GPL-2.0
"""The base of the suites that run sep in a lab guest."""

import json
from typing import Any, ClassVar

from lab.guest import Guest, Result

from . import chance
from .diagnosis import DOCTOR, Diagnosis
from .ktap import WORKLOADS
from .reports import Recording

AS_ALICE = "setpriv --reuid alice --regid alice --init-groups"  # in the group sep
AS_BOB = "setpriv --reuid bob --regid bob --init-groups"
ENGINES = ("direct", "shared", "timer", "driverless")
PROGRAMS = ("split", "chain", "chain32", "hold")
# The edges of a short program's run: the collector takes its CPU up to ten times.
BESIDE_SEP = 22
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"


def until(condition: str) -> str:
    """Shell text that waits. The command's timeout bounds it."""
    return f"until {condition}; do sleep 0.05; done"


class Case(chance.Case):
    """The cases of a class share one guest, which has the driver loaded."""

    options: ClassVar[dict[str, Any]] = {}
    guest: ClassVar[Guest]

    @classmethod
    def setUpClass(cls) -> None:
        options: dict[str, Any] = {"smp": 1, **cls.options}  # emulation is slow with several
        options["add"] = [*(WORKLOADS / name for name in PROGRAMS), *options.get("add", [])]
        cls.guest = cls.enterClassContext(Guest(**options))
        result = cls.guest.run("modprobe msr && sepreg -i -g sep")
        assert result.status == 0, result.stderr

    def tearDown(self) -> None:
        programs = " ".join(("sep", "perf", *PROGRAMS))
        self.sh(f"killall -q -9 {programs}; {until(f'! pidof {programs}')}; rm -f *.tb7* *.log")
        self.guest.check_kernel()

    def sh(self, text: str, status: int = 0, timeout: float = 120) -> Result:
        result = self.guest.run(text, timeout)
        self.assertEqual(result.status, status, f"{text}\n{result.stdout}{result.stderr}")
        return result

    def recording(self, name: str = "r") -> Recording:
        return Recording(self.guest.read(f"{name}.tb7"))

    def collect(self, arguments: str, prefix: str = "") -> Recording:
        self.sh(f"rm -f r.tb7; {prefix} sep -start -out r {arguments}")
        return self.recording()

    def spawn(self, command: str) -> int:
        """Starts a program that lives on, and returns its pid."""
        return int(self.sh(f"{command} >/dev/null 2>&1 & echo $!").stdout)

    def hold(self, what: str, prefix: str = "") -> int:
        pid = self.spawn(f"{prefix} ./hold {what}")
        self.sh(until(f"grep -q holding /proc/{pid}/comm || [ ! -e /proc/{pid} ]"))
        self.sh(f"kill -0 {pid}")
        return pid

    def start(self, arguments: str = "", name: str = "r", prefix: str = "") -> int:
        """Starts a collection, and returns its pid once it can be controlled.

        The last one of this name may still be exiting, since 'sep -stop' waits only for the result.
        So each opens new files at its start, and writes to no others.
        """
        self.sh(
            f"rm -f {name}.tb7 {name}.log {name}.status.log; "
            f"({{ {prefix} sep -start -out {name} {arguments} 2>{name}.log & "
            f"echo $! >{name}.pid.log; wait $!; }} >/dev/null 2>&1; echo $?) "
            f">{name}.status.log 2>/dev/null & "
            + until(
                f"[ -s {name}.status.log ] || {{ [ -e {name}.tb7 ] && grep -q "
                f'"@sep.1/.*/$(printf %x $(stat -c %i {name}.tb7))/" /proc/net/unix; }}'
            )
        )
        self.sh(f"[ ! -s {name}.status.log ] || {{ cat {name}.status.log {name}.log; false; }}")
        return int(self.guest.read(f"{name}.pid.log"))

    def finish(self, name: str = "r") -> tuple[int, str]:
        """Waits for a collection of start() to exit. Returns its status and stderr."""
        done = self.sh(f"{until(f'[ -s {name}.status.log ]')}; cat {name}.status.log {name}.log")
        status, _, stderr = done.stdout.partition("\n")
        return int(status), stderr

    def status(self, prefix: str = "") -> Any:
        return json.loads(self.sh(f"{prefix} sep -status -format json").stdout)

    def doctor(self, prefix: str = "", status: int = 0) -> Diagnosis:
        return Diagnosis(self, self.sh(f"{prefix} {DOCTOR}", status).stdout)

    def pmu_users(self, kind: str, prefix: str = "") -> list[Any]:
        return [holder for holder in self.status(prefix)["holders"] if holder["kind"] == kind]

    def overflows(self, event: str) -> int:
        return sum(cpu.overflows[event] for cpu in self.guest.pmu_stats())

    def set_sysctl(self, name: str, value: int) -> None:
        path = f"/proc/sys/kernel/{name}"
        self.addCleanup(self.sh, f"echo {int(self.guest.read(path))} >{path}")
        self.sh(f"echo {value} >{path}")

    def assert_direct_works(self) -> None:
        recording = self.collect("-engine direct -ec cycles:sa=123607 -- ./split 40")
        self.assert_more(recording.functions["seventy"], 5, chance.Binomial(32, 0.7))

    def assert_watchdog_armed(self) -> None:
        """Its sysctl can read 1 while it is dead, so look at each CPU's counters too."""
        self.assertEqual(self.guest.read(WATCHDOG), b"1\n")
        for registers in self.guest.pmu_registers():
            selects = [value for name, value in registers.items() if name.startswith("select")]
            general = any(value & 0x500000 == 0x500000 for value in selects)
            self.assertTrue(general or registers.get("fixed_ctrl", 0) & 0x80, registers)
