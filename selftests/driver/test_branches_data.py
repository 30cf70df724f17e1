#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Branches and data addresses on the driver: whose they are, and hotplug."""

from lib import ktap
from lib.case import AS_ALICE, AS_BOB, Case

BRANCHES = "-engine shared -ec BR_INST_RETIRED.NEAR_TAKEN:sa=111803 -lbr no_filter"
LOADS = "-engine shared -ec MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4:PRECISE=YES:sa=211"
ONLINE = "/sys/devices/system/cpu/cpu1/online"


class BranchesAndData(Case):
    options = {"cpu": "skylake", "smp": 2}

    def test_a_member_gets_only_her_own_branches(self):
        bob = self.spawn(f"{AS_BOB} ./split 9999s")
        rows = self.collect(f"{BRANCHES} -a -- ./split 30", AS_ALICE).rows("samples")
        busy = [row for row in rows if row["function"] == "seventy"]
        self.assertEqual({bool(row["branches"]) for row in busy if row["pid"] == bob}, {False})
        self.assertEqual({bool(row["branches"]) for row in busy if row["pid"] != bob}, {True})

    def test_a_member_gets_only_her_own_data_addresses(self):
        loop = "sh -c 'while :; do cat /bin/sh >/dev/null; done'"
        bob = self.spawn(f"{AS_BOB} {loop}")
        self.addCleanup(self.sh, f"kill {bob}")
        rows = self.collect(f"{LOADS} -a -- sep -version", AS_ALICE).rows("samples")
        known = [row for row in rows if row["latency"]]
        self.assertGreater(len(known), 0)
        self.assertEqual({row["comm"] for row in known}, {"sep"})
        self.assertNotIn("[kernel]", {row["module"] for row in known})
        self.assertIn("cat", {row["comm"] for row in rows})

    def test_the_only_cpu_with_branches_comes_back(self):
        self.start(f"{BRANCHES} -cpu-mask 1")
        # perf switches its scheduler hooks off a second after their last user has gone.
        self.sh(f"echo 0 >{ONLINE}; sleep 2; echo 1 >{ONLINE}", timeout=60)
        self.sh("taskset 2 ./split 30; sep -stop")
        self.assertTrue(self.recording().samples_in("seventy")[0]["branches"])


ktap.main()
