#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The driver at its two extremes: with nothing to do, and on many CPUs."""

import re

from lib import ktap
from lib.case import Case

TRACING = "/sys/kernel/tracing"


class Idle(Case):
    options = {"add": [ktap.WORKLOADS / "fixed_work"]}

    def functions_run(self):
        """Those of the driver, by the kernel's function tracer, while the machine is busy."""
        self.sh(f"echo >{TRACING}/trace; ./fixed_work churn 2; rmmod msr; modprobe msr; sleep 0.3")
        self.guest.monitor("nmi")
        trace = self.sh(f"sleep 0.1; cat {TRACING}/trace").stdout
        self.guest.check_kernel(allow="NMI received for unknown reason")
        return set(re.findall(r"\d: (\S+) <-", trace))

    def test_none_of_its_code_runs(self):
        self.sh(f"""
            mountpoint -q {TRACING} || mount -t tracefs tracefs {TRACING}
            echo :mod:sepdrv >{TRACING}/set_ftrace_filter && echo function >{TRACING}/current_tracer
        """)
        self.assertEqual(self.functions_run(), set())
        self.start("-engine direct -ec cycles:sa=30000000,cpu-clock:sa=50000000")
        self.assertLessEqual({"sep_counters_nmi", "tick", "on_fork"}, self.functions_run())
        self.sh("sep -stop; sleep 1")
        self.assertEqual(self.functions_run(), set())


@ktap.thorough
class ManyCpus(Case):
    options = {"smp": 64}

    def test_each_of_64_is_sampled(self):
        before = self.overflows("branches")
        each = "for cpu in $(seq 0 63); do taskset -c $cpu ./split 40; done"
        arguments = f"-a -engine direct -ec branches:sa=111803:OS=NO -- sh -c '{each}'"
        self.sh(f"sep -start -out r {arguments}", timeout=900)
        recording = self.recording()
        self.assertEqual({row["cpu"] for row in recording.samples_in("seventy")}, set(range(64)))
        self.assertEqual(recording.produced, self.overflows("branches") - before)
        self.assert_watchdog_armed()


ktap.main()
