#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Every engine in KVM's host, while the guest spins. Perf's counts by mode are the reference."""

from kvm.case import Case
from lib import ktap

VCPU = "CPU 0/KVM"


@ktap.thorough
class Outside(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.guest = cls.inner.host
        cls.inner.run("./shapes 1000000000000 straight >/dev/null 2>&1 &")
        path = cls.guest.run(f"grep -lx '{VCPU}' /proc/[0-9]*/task/*/comm").stdout
        cls.pid, cls.tid = map(int, path.split("/")[2:5:2])
        events = "-e instructions:G,instructions:H"
        rows = cls.guest.run(f"perf stat -x, --log-fd 1 {events} -t {cls.tid} sleep 0.2").stdout
        guest, host = (int(row.partition(",")[0]) for row in rows.splitlines())
        cls.guest_share = guest / (guest + host)

    def check(self, options):
        for scope in ("-a", f"-target-pid {self.pid}", "-a -g"):
            with self.subTest(scope=scope):
                samples = self.collect(f"{options} {scope} -d 0.25").rows("samples")
                labelled = [row for row in samples if row["module"] == "[guest]"]
                self.assertEqual(
                    {(row["pid"], row["tid"], row["comm"], row["function"]) for row in labelled},
                    {(self.pid, self.tid, VCPU, "[guest]")},
                )
                self.assertGreater(len(labelled), 100)
                of_vcpu = sum(row["tid"] == self.tid for row in samples)
                self.assert_share(len(labelled), of_vcpu, 100 * self.guest_share, delta=4)

    def test_direct(self):
        self.check("-engine direct")

    def test_shared(self):
        self.check("-engine shared")

    def test_timer(self):
        self.check("-engine timer")

    def test_driverless(self):
        self.check("-engine driverless")

    def test_driverless_with_the_clock(self):
        self.check("-engine driverless -ec cpu-clock")

    def test_auto_leaves_the_pmu_to_kvm(self):
        self.assertEqual(self.collect("-a -d 0.05").summary["engine"], "shared")


ktap.main()
