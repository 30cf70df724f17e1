#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""hpc-performance and performance-snapshot without a PMU."""

import json
import subprocess

from lib import ktap, local
from tb7.crafted import Shape, report

PAUSE, RESUME = 2, 3
SPIN = "gomp_barrier_wait@libgomp.so.1.0.0"
LOOPS = """
#include <time.h>
#define APART __attribute__((noinline))
double a[512], b[512];
APART void recur(void) { for (int i = 1; i < 512; i++) a[i] = a[i - 1] / 2 + 1; }
APART void scale(void) { for (int i = 0; i < 512; i++) b[i] = a[i] / 3; }
int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		for (int i = 0; i < 1000; i++)
			recur(), scale();
}
"""


class Run(Shape):
    """Ten seconds on four CPUs, with a sample each 10 ms."""

    def __init__(self, analysis=b"performance-snapshot"):
        super().__init__({"name": b"cpu-clock", "kind": 1, "period": 10**7}, analysis=analysis)
        for cpu in range(4):
            self.add("cpus", cpu=cpu)

    def busy(self, number, where, start, end):
        thread = self.thread(7, "app", tid=7 + number)
        for step in range(start * 100, end * 100):
            self.sample(where, at=step / 100 + 0.005, thread=thread, cpu=number)
        return self

    def analysis(self, *words):
        return report(self.data(), "summary", *words)["analysis"]

    def figures(self, *words):
        return self.analysis(*words)["run"][0]


def codes(analysis, kind):
    return [finding["code"] for finding in analysis[kind]]


class KnownShapes(local.Case):
    def assert_has(self, row, **wanted):
        self.assertEqual({key: row[key] for key in wanted}, wanted)

    def test_serial_parallel_and_idle_time(self):
        run = Run(b"hpc-performance").busy(0, "setup", 0, 3)
        for number in range(4):
            run.busy(number, "work", 3, 8)
        self.assert_has(run.figures(), elapsed=10, cpu_time=23, busy_cpus=2.3, cpus=4, threads=4)
        self.assert_has(run.figures(), serial_percent=30, idle_percent=20, cpi=None, retiring=None)
        self.assert_has(
            run.figures("-from", "2", "-to", "4"), elapsed=2, busy_cpus=2.5, serial_percent=50
        )
        self.assertIn("no_top_down", codes(run.analysis(), "missing"))

    def test_threads_that_spin_in_openmp_do_no_work(self):
        run = Run().busy(0, "work", 0, 10).busy(1, "work", 0, 4).busy(1, SPIN, 4, 10)
        self.assert_has(run.figures(), busy_cpus=2, openmp_percent=30, serial_percent=60)
        self.assertEqual(run.figures()["next"], ["hpc-performance", "threading", "hotspots"])

    def test_a_pause_is_not_idle_time(self):
        run = Run().busy(0, "work", 0, 2).busy(0, "work", 6, 10)
        run.add("markers", kind=PAUSE, time=2 * 10**9)
        run.add("markers", kind=RESUME, time=6 * 10**9)
        self.assert_has(run.figures(), elapsed=6, busy_cpus=1, idle_percent=0, next=["hotspots"])

    def test_a_program_that_waits_is_sent_to_threading(self):
        self.assert_has(Run().busy(0, "work", 0, 2).figures(), next=["threading", "hotspots"])

    def test_a_run_without_samples(self):
        self.assert_has(Run().figures(), cpu_time=0, idle_percent=100, kernel_percent=None)


class RealLoops(local.Case):
    def analysis(self, name):
        self.sep("-collect", name, "-no-pmu", "-r", name, "./loops")
        text = self.sep("-report", "summary", "-r", name, "-format", "json").stdout
        return json.loads(text)["analysis"]

    def test_a_scalar_loop_beside_a_vector_loop(self):
        (self.folder / "loops.c").write_text(LOOPS)
        subprocess.run(["gcc", "-O3", "-g", "-o", "loops", "loops.c"], cwd=self.folder, check=True)
        self.assertIn("survey", self.analysis("performance-snapshot")["run"][0]["next"])
        analysis = self.analysis("hpc-performance")
        said = "\n".join(finding["text"] for finding in analysis["findings"])
        self.assertRegex(said, r"loops\.c:5 in recur .* is scalar.*dependence")
        self.assertRegex(said, r"loops\.c:6 in scale .* 128-bit vectors")
        self.assertIn("cpu_use", codes(analysis, "findings"))


if __name__ == "__main__":
    ktap.main()
