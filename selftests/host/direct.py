#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""scripts/test --host: the direct engine on this machine's own PMU, against perf."""

import re
from typing import ClassVar

from lib import chance, ktap
from lib.case import WATCHDOG, until
from lib.reports import Recording
from lib.this_machine import ThisMachine, with_driver

PROGRAM = "./split 3000"
TROUBLE = r"NMI received for unknown reason|unchecked MSR access|WARNING:|BUG:"


class Direct(chance.Case):
    machine: ClassVar[ThisMachine]

    @classmethod
    def setUpClass(cls) -> None:
        cls.machine = cls.enterClassContext(
            with_driver(ktap.WORKLOADS / n for n in ("split", "chain"))
        )

    def setUp(self) -> None:
        self.before = self.state()

    def tearDown(self) -> None:
        self.assertEqual(self.state(), self.before, "the watchdog, and the kernel's complaints")

    def state(self) -> tuple[str, list[str]]:
        return self.machine.run(f"cat {WATCHDOG}").stdout, re.findall(TROUBLE, self.sh("dmesg"))

    def sh(self, text: str) -> str:
        status, stdout, stderr = self.machine.run(text, timeout=600)
        self.assertEqual(status, 0, f"{text}\n{stdout}{stderr}")
        return stdout

    def collect(self, arguments: str) -> Recording:
        self.sh(f"sep -start -out r -engine direct {arguments}")
        return Recording(self.machine.read("r.tb7"))

    def perf_counts(self, events: str) -> list[int]:
        rows = self.sh(f"perf stat -x, --log-fd 1 -e {events} {PROGRAM}").splitlines()
        return [int(row.partition(",")[0]) for row in rows]

    def test_samples_times_period_is_perfs_count(self) -> None:
        counts = self.perf_counts("instructions:u,branches:u")
        events = "instructions:sa=500009:OS=NO,branches:sa=300007:OS=NO"
        summary = self.collect(f"-ec {events} -- {PROGRAM}").summary
        self.assertEqual((summary["lost"], summary["throttles"]), (0, 0))
        for event, count in zip(summary["events"], counts, strict=True):
            periods = count / event["period"]
            self.assert_count(event["samples"], chance.Periodic(periods), periods / 100, bias=1)

    def test_shares_are_perfs(self) -> None:
        longer = "./split 40000"
        # The period is no multiple of the loop's length, with which perf would fall in step.
        self.sh(f"perf record -qBN --no-bpf-event -o perf.data -e cycles:u -c 161803 {longer}")
        theirs = self.sh("perf script -i perf.data -F ip,sym").split()
        ours = self.collect(f"-ec cycles:sa=161803:OS=NO -- {longer}").functions
        percent = 100 * theirs.count("seventy") / sum(map(theirs.count, ("seventy", "thirty")))
        # The bias is for the chance in perf's own share.
        self.assert_share(ours["seventy"], ours["seventy"] + ours["thirty"], percent, 5, bias=2)

    def test_stacks(self) -> None:
        recording = self.collect("-ec cycles:sa=170003 -stacks fp -- ./chain depth 5")
        stacks = recording.stacks_of("leaf")
        right = [stack[:7] == ["leaf", *["descend"] * 5, "main"] for stack in stacks]
        self.assertGreater(sum(right), max(10, 0.95 * len(stacks)))

    def test_top_rate_is_throttled(self) -> None:
        recording = self.collect("-a -ec instructions:sa=200,branches:sa=200 -- ./split 100")
        self.assertGreater(recording.summary["throttles"], 0)
        # There the interrupt's own return fills each period, so the program is not seen.
        recording = self.collect("-a -ec instructions:sa=200:OS=NO -- ./split 100")
        self.assertGreater(recording.summary["throttles"], 0)
        self.assertIn("seventy", recording.functions)

    def test_perf_has_the_counters_again_after_a_kill(self) -> None:
        (before,) = self.perf_counts("instructions:u")
        refused = self.sh(f"""
            sep -start -out killed -engine direct -d 600 >/dev/null 2>&1 &
            {until("[ -e killed.tb7 ]")}
            perf stat -e instructions true >/dev/null 2>&1; echo $?
            kill -KILL $!; wait
        """)
        self.assertNotEqual(int(refused), 0)
        self.assertAlmostEqual(self.perf_counts("instructions:u")[0], before, delta=before / 100)


ktap.main()
