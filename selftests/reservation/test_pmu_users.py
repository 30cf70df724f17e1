#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Whoever else uses the PMU is named, and a collection still runs."""

import datetime

from lib import ktap
from lib.case import AS_ALICE, AS_BOB, Case, until
from lib.chance import Binomial

ENABLED = 0x430000  # user, kernel and enable, and no interrupt


class PmuUsers:
    def test_only_the_watchdog(self):
        status = self.status()
        self.assertEqual(status["pmu"], "free")
        self.assertEqual([user["kind"] for user in status["holders"]], ["watchdog"])
        self.assertEqual(status["unseen"], [])

    def test_another_collection(self):
        group = f"/sys/fs/cgroup/nightly.service/docker-{'ab' * 32}.scope"
        self.guest.write("enter", f'#!/bin/sh\necho $$ >{group}/cgroup.procs\nexec "$@"\n', 0o755)
        self.sh(f"mkdir -p {group}")
        pid = self.start("-ec cycles,branches", "first", f"./enter {AS_ALICE}")
        self.assertIn("other programs cannot open", self.sh("cat first.log").stdout)
        self.assertIn(f"PMU reserved by pid {pid} (sep), uid 1000", self.guest.kernel_log())
        named = f"pid {pid} ('sep -start -out first -ec cycles,branches', user alice)"

        self.assertIn(named, self.sh("sep -start -d 0.1 -out r -engine direct", 3).stderr)
        for more in ("-engine shared", "-ec instructions", "-engine driverless -ec cycles"):
            self.assertIn(named, self.sh(f"sep -start -d 0.1 -out r {more}", 3).stderr)
        self.sh("[ ! -e r.tb7 ]")
        self.assertIn(named, self.sh("sep -start -out r -- ./split 300").stderr)
        recording = self.recording()
        self.assertEqual(recording.summary["engine"], "timer")
        self.assertIn(named, recording.summary["engine_reason"])
        self.assertIn("seventy", recording.functions)

        (user,) = self.status()["holders"]
        shown = {key: user[key] for key in ("pid", "user", "engine", "events", "container")}
        self.assertEqual(
            list(shown.values()), [pid, "alice", "direct", "cycles,branches", "ab" * 6]
        )
        self.assertEqual(user["parents"][-1]["pid"], 1)
        self.assertRegex(user["unit"], r"^docker-.*\.scope$")
        age = (
            int(self.sh("date +%s").stdout)
            - datetime.datetime.fromisoformat(user["since"]).timestamp()
        )
        self.assertTrue(0 <= age < 600, age)
        for prefix in ("", AS_BOB):
            text = self.sh(f"{prefix} sep -status").stdout
            self.assertRegex(text, r"(?s)PMU: busy.*certain: pid.*parents.*sep -stop.*sep -release")
            self.assertIn(named, text)

    def test_a_refusal_does_not_depend_on_the_other_collections_events(self):
        self.start("-ec cycles", "first")
        for more in ("-ec cycles", "-ec instructions", "-engine driverless -ec cycles"):
            said = self.sh(f"sep -start -d 0.1 -out r {more}", 3).stderr
            self.assertRegex(said, f"cannot sample '{more.split()[-1]}': .*Without -ec")

    def test_perf_is_named_and_undisturbed(self):
        perf = "perf stat -x, -o count.log -e cycles,instructions:u --"
        self.sh("mkfifo go.log")
        pid = self.spawn(f"{perf} sh -c ': >ready.log; read x <go.log; ./split 2000'")
        self.sh(until("[ -e ready.log ]"))
        (user,) = self.pmu_users("perf", AS_ALICE)
        self.assertEqual((user["pid"], user["certain"]), (pid, True))
        self.assertIn(f"pid {pid} ('perf stat", self.sh("sep -start -d 1 -engine direct", 3).stderr)

        self.start()
        self.sh(f"echo >go.log; {until(f'[ ! -e /proc/{pid} ]')}; sep -stop")
        _, said = self.finish()
        recording = self.recording()
        self.assertEqual(recording.summary["engine"], "shared")
        self.assertIn(f"pid {pid} ('perf stat", said)
        self.assert_count(recording.functions["seventy"], Binomial(200, 0.7), delta=70, bias=20)

        rows = [row.split(",") for row in self.sh("grep -E '^[0-9]' count.log").stdout.splitlines()]
        cycles, instructions = (int(row[0]) for row in rows)
        self.assertEqual([row[4] for row in rows], ["100.00", "100.00"])
        # The rest is the shell's, and the loader's.
        self.assertTrue(2e8 < instructions < 2.1e8, instructions)
        self.assertGreater(cycles, instructions)

    def test_software_events_are_not_blamed(self):
        pid = self.hold("software")
        self.assertEqual(self.status()["pmu"], "free")
        self.assert_direct_works()

        self.addCleanup(self.sh, "sepreg -i -g sep")
        self.sh("sepreg -u")
        status = self.status()
        self.assertEqual([user["kind"] for user in status["holders"]], ["watchdog"])
        self.assertRegex(status["unseen"][0], f"pid {pid} .* only the driver can tell")
        self.assertRegex(" ".join(self.status(AS_BOB)["unseen"]), r"may not see what \d+ processes")

    def test_collections_side_by_side(self):
        engines = {"s1": "shared", "s2": "shared", "t1": "timer", "t2": "timer"}
        for name, engine in engines.items():
            self.start(f"-engine {engine}", name)
        self.assertEqual(len(self.pmu_users("collection")), 4)
        self.assertIn("4 collections", self.sh("sep -stop", 2).stderr)
        self.assertIn("4 collections", self.sh("sep -release", 2).stderr)
        self.sh("./split 500; sep -release -out s1; for n in s2 t1 t2; do sep -stop -out $n; done")
        for name, engine in engines.items():
            self.finish(name)
            recording = self.recording(name)
            self.assertEqual(recording.summary["engine"], engine)
            self.assertEqual(recording.summary["end_cause"], "released" if name == "s1" else "stop")
            self.assertGreater(recording.functions["seventy"], 10)

    def test_wait(self):
        pid = self.start("", "first")
        self.sh("sep -start -engine direct -wait 0.3 -d 0.1", 3)
        self.assertEqual(self.collect("-wait 0.3 -d 0.1").summary["engine"], "timer")
        self.sh(
            f"sep -start -wait 100 -d 0.1 -out r 2>r.log & {until('grep -q waiting r.log')}; "
            "sep -stop -out first; wait $!"
        )
        self.assertIn(f"pid {pid}", self.sh("cat r.log").stdout)
        self.assertEqual(self.recording().summary["engine"], "direct")

    def test_suspects(self):
        pid = self.spawn("sleep 9999 </dev/cpu/0/msr")
        self.addCleanup(self.sh, f"kill {pid}")
        # The module is a line in a stand-in for /proc/modules.
        self.guest.write("modules.log", "pax 16384 0 - Live 0x0\npaxos 16384 0 - Live 0x0\n")
        self.sh("mount --bind modules.log /proc/modules")
        self.addCleanup(self.sh, "umount /proc/modules")
        module, msr, _ = self.status()["holders"]
        self.assertEqual((module["module"], module["certain"]), ("pax", False))
        self.assertEqual((msr["kind"], msr["pid"], msr["certain"]), ("msr", pid, False))
        self.assertEqual(self.sh("sep -status").stdout.count("suspect: "), 2)
        self.assert_direct_works()

    def test_counter_enabled_behind_the_kernels_back(self):
        register, value = self.selects[1], ENABLED | 0xC0
        self.sh(f"wrmsr {register:#x} {value:#x}")
        self.addCleanup(self.sh, f"wrmsr {register:#x} 0")
        (user,) = self.pmu_users("counter")
        found = user["cpu"], user["register"], user["value"], user["certain"]
        self.assertEqual(found, (0, hex(register), hex(value), True))
        refused = self.sh("sep -start -d 0.1 -engine direct", 3).stderr
        self.assertRegex(refused, f"CPU 0 .*{register:#x} holds {value:#x}")

        # perf would take this very counter, so not even shared is safe.
        self.assertEqual(self.collect("-d 0.1").summary["engine"], "timer")
        self.assertEqual(self.guest.pmu_registers()[0]["select1"], value)
        self.assert_watchdog_armed()

    def counters_of_branches(self):
        """Without a global control, the handler of an overflow may clear the enable bits."""
        for _ in range(100):
            registers = self.guest.pmu_registers()[0]
            selects = [registers[f"select{n}"] & 0x4000FF for n in range(len(self.selects))]
            if found := [n for n, select in enumerate(selects) if select in (0x4000C2, 0x4000C4)]:
                return found
            self.sh("true")
        return self.fail(f"no counter counts branches: {registers}")

    def test_counters_reprogrammed_during_a_run(self):
        self.start("-ec cycles,branches:sa=100000")
        (number,) = self.counters_of_branches()
        register, value = self.selects[number], ENABLED | 0xC0
        self.addCleanup(self.sh, f"wrmsr {register:#x} 0")
        self.sh(f"wrmsr {register:#x} {value:#x}; {until('grep -q reprogrammed r.log')}")
        self.sh("./split 200; sep -stop")

        recording = self.recording()
        self.assertIn(f"CPU 0, register {register:#x}", recording.notices["disturbed"])
        self.assertIn("reprogrammed", self.sh("sep -report hotspots r").stderr)
        self.assertIn("seventy", recording.functions)
        self.assertEqual(self.guest.pmu_registers()[0][f"select{number}"], value)


class Intel(PmuUsers, Case):
    options = {"cpu": "intel"}
    selects = range(0x186, 0x18A)


class Amd(PmuUsers, Case):
    options = {"cpu": "amd"}
    selects = range(0xC0010200, 0xC001020C, 2)

    def test_kvm_guest(self):
        """Only the AMD CPU can run guests of its own under emulation."""
        self.sh("modprobe kvm-amd")
        self.addCleanup(self.sh, "modprobe -r kvm-amd")
        self.assertEqual(self.collect("-d 0.1").summary["engine"], "direct")
        pid = self.hold("kvm")
        self.assertEqual([user["pid"] for user in self.pmu_users("kvm")], [pid])
        summary = self.collect("-d 0.1").summary
        self.assertEqual(summary["engine"], "shared")
        self.assertRegex(summary["engine_reason"], f"pid {pid} .* runs a KVM guest")


ktap.main()
