#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Kernel code that comes and goes. A thread is named after the code that it runs."""

import json
import re
import shlex
from collections import Counter

from lab.host import cached, call, digest
from lab.kernel import Kernel
from lib import case, ktap
from lib.case import until

CLOCK = "-ec cpu-clock:sa=4000000"
# Waits until the collector next writes its file, which is when it reads the list of modules
NEXT_FLUSH = "touch now && until [ r.tb7 -nt now ]; do sleep 0.3; done"
MODULE_AREA = 0xFFFFFFFFC0000000
UNKNOWN = "[unknown]"
# Each build's file, its module's name and its function
BUILDS = {"first": "one", "second": "two", "third": "two"}
PROGRAMS = ("before", "during", "after")
THREADS = (*BUILDS, *PROGRAMS)
# Writing N to its parameter spends N million iterations of a loop in the function BURNER.
SOURCE = """
#include <linux/module.h>

static noinline int BURNER(const char *text, const struct kernel_param *param)
{
    unsigned long iterations;

    if (kstrtoul(text, 10, &iterations))
        return -EINVAL;
    for (iterations *= 1000000; iterations; iterations--)
        barrier();
    return 0;
}

module_param_call(burn, BURNER, NULL, NULL, 0200);

MODULE_DESCRIPTION("Spends time in a function of known name");
MODULE_LICENSE("GPL");
"""


def modules():
    headers = Kernel("6.12").headers

    def build(work):
        for function, name in BUILDS.items():
            (work / f"{name}.c").write_text(SOURCE)
            (work / "Kbuild").write_text(f"obj-m := {name}.o\nccflags-y := -DBURNER={function}\n")
            call("make", "-C", headers, f"M={work}", "CC=gcc", "modules")
            call("strip", "--strip-debug", "-o", work / function, work / f"{name}.ko")

    home = cached(f"burners/{digest(SOURCE.encode(), bytes(headers))}", build)
    return [home / function for function in BUILDS]


def burn(function):
    path = f"/sys/module/{BUILDS[function]}/parameters/burn"
    return f"sh -c 'printf {function} >/proc/$$/comm; echo 15 >{path}'"


class Loaded(case.Case):
    @classmethod
    def setUpClass(cls):
        cls.options = {"kernel": "6.12", "add": [*modules(), ktap.WORKLOADS / "filter"]}
        super().setUpClass()

    def answers(self):
        """Names and pages of the module area, by thread. No name may be another's."""
        names, addresses = {}, {}
        for row in self.recording().rows("samples"):
            address, name = int(row["address"], 16), row["function"]
            if address < MODULE_AREA or row["comm"] not in THREADS:
                continue
            name = re.sub("^bpf_prog_[0-9a-f]{16}_", "", name)
            if name not in (*THREADS, UNKNOWN):
                continue  # the driver's own code, say
            self.assertIn(name, (row["comm"], UNKNOWN), row)
            names.setdefault(row["comm"], Counter())[name, row["module"]] += 1
            addresses.setdefault(row["comm"], set()).add(address >> 12)
        return names, addresses

    def come_and_go(self, engine, functions):
        """One collection for all, since an emulated guest takes seconds to list its symbols."""
        self.sh("rm -f go; mkfifo go")
        pid = self.spawn("./filter before 30000 go")
        self.sh(until(f"grep -q before /proc/{pid}/comm"))
        collector = self.start(f"-engine {engine} {CLOCK} -no-auto-finalize -quiet")
        for function in functions:
            self.sh(f"insmod {function} && {NEXT_FLUSH} && {burn(function)} && {NEXT_FLUSH}")
            self.sh(f"{burn(function)} && rmmod {BUILDS[function]}")
        # With the collector stopped, the program is gone by the time that its samples are read.
        self.sh(f"kill -STOP {collector}; echo >go; {until(f'[ ! -e /proc/{pid} ]')}")
        self.sh(f"kill -CONT {collector}; {NEXT_FLUSH}")
        self.sh(f"./filter during 30000 && ./filter after 30000 && kill {collector}")
        self.assertEqual(self.finish()[0], 0)

        names, addresses = self.answers()
        for function in functions:
            self.assertGreater(names[function][function, f"[{BUILDS[function]}]"], 2, names)
        for program in PROGRAMS:
            self.assertGreater(
                names[program][program, "[bpf]"], 0.8 * names[program].total(), names
            )
        self.assertTrue(addresses["first"] & addresses["second"], "no address was used again")
        return names

    def test_driver(self):
        names = self.come_and_go("timer", BUILDS)
        for counts in names.values():
            self.assertLess(counts[UNKNOWN, "[kernel]"], 0.1 * counts.total(), names)

    def test_driverless(self):
        self.come_and_go("driverless", ["first", "second"])

    def test_not_finalized_and_read_in_another_boot(self):
        recording = self.collect(f"{CLOCK} -no-auto-finalize -- cp /proc/kallsyms /dev/null")
        self.assertIn("before a reboot", recording.notices["kernel_names"])

    def test_annotate_reads_the_running_kernel(self):
        def annotate(name, more="", prefix=""):
            done = self.sh(f"{prefix} sep -report annotate {name} r {more} -format json")
            return json.loads(done.stdout)["rows"], done.stderr

        def mnemonics(rows):
            return [row["text"].split()[0] for row in rows]

        self.sh("insmod first")
        self.collect(f"-engine timer {CLOCK} -quiet -- sh -c 'cat /proc/kallsyms >/dev/null'")
        hottest = next(r for r in self.recording().rows("hotspots") if r["module"] == "[kernel]")
        rows, _ = annotate(shlex.quote(hottest["function"]))
        self.assertEqual(sum(row["samples"] for row in rows), hottest["samples"])
        self.assertFalse({"", "(bad)"} & {row["text"] for row in rows})
        self.assertIn("ret", mnemonics(rows))

        self.collect(f"-engine timer {CLOCK} -quiet -- {burn('first')}")
        running, _ = annotate("first")
        self.assertRegex(" ".join(row["text"] for row in running), r"call \w+ <_?kstrtoull?>")
        self.sh("chmod a+r r.tb7")
        self.assertIn("only root may read /proc/kcore", annotate("first", prefix=case.AS_BOB)[1])
        self.sh("rmmod one")
        self.assertIn("that build is not running here, and no one.ko", annotate("first")[1])
        filed, _ = annotate("first", "-search-dir .")
        loops = [[row for row in rows if row["samples"]] for rows in (running, filed)]
        self.assertEqual(*loops)
        self.assertTrue({"sub", "jnz"} & set(mnemonics(loops[0])), loops)

    @ktap.thorough
    def test_annotate_reads_a_bpf_program_while_it_is_loaded(self):
        pid = self.spawn("./filter busy 1000000000")
        self.sh(until(f"grep -q busy /proc/{pid}/comm"))
        self.collect(f"-engine timer {CLOCK} -quiet -d 1")
        command = "sep -report annotate 'bpf_prog_*_busy' r"
        self.assertRegex(self.sh(command).stdout, r"(?s)the running kernel.* push rbp\n.* leave\n")
        self.sh(f"kill {pid}; {until('! grep -q bpf_prog_.*_busy /proc/kallsyms')}")
        self.assertIn("the running kernel no longer has it", self.sh(command).stderr)

    def test_hidden_addresses(self):
        self.set_sysctl("kptr_restrict", 2)
        self.sh("insmod first")
        self.addCleanup(self.sh, "rmmod one")
        recording = self.collect(f"-engine driverless {CLOCK} -quiet -- {burn('first')}")
        rows = [row for row in recording.rows("hotspots") if row["module"] in ("[kernel]", "[one]")]
        self.assertEqual(
            [(row["module"], row["function"]) for row in rows], [("[kernel]", UNKNOWN)]
        )
        self.assertIn("kptr_restrict", recording.notices["kernel_names"])
        self.assertTrue(self.answers()[0]["first"])

        # The driver asks the kernel itself, for whoever may open the device.
        recording = self.collect(
            f"-engine timer {CLOCK} -quiet -no-auto-finalize -- {burn('first')}"
        )
        self.assertIn("first", recording.functions)


if __name__ == "__main__":
    ktap.main()
