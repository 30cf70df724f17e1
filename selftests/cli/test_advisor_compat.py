#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Command lines written for Advisor."""

import json
import os
import shlex

from lib import ktap, local

SCRIPT = """
import time
import numpy
values = numpy.ones(4000)
end = time.thread_time() + 0.3
while time.thread_time() < end:
    numpy.cumsum(values)
"""


class Advisor(local.Case):
    def run_line(self, line, **more):
        return self.sep(*shlex.split(line), **more)

    def test_the_survey_of_a_python_script(self):
        (self.folder / "yourscript.py").write_text(SCRIPT)
        (self.folder / "python").symlink_to("/usr/bin/python3")
        environment = os.environ | {"PATH": f"{self.folder}:{os.defpath}", "OMP_NUM_THREADS": "1"}
        said = self.run_line(
            "-collect survey -static-instruction-mix -project-dir ./advisor_data1"
            " python yourscript.py",
            env=environment,
        ).stderr
        self.assertIn("Analysis: survey", said)
        self.assertNotIn("no effect", said)
        self.assertIn("scalar", self.run_line("-report survey -project-dir ./advisor_data1").stdout)

        # A running sum of doubles cannot be vectorized.
        text = self.run_line("--report=survey --project-dir=advisor_data1/ --format=json").stdout
        top = json.loads(text)["rows"][0]
        self.assertRegex(top["module"], "^_multiarray_umath")
        self.assertEqual((top["vector_bits"], top["element"]), (0, "float64"))
        self.assertEqual(text, self.run_line("-report loops -r advisor_data1 -format json").stdout)

    def test_the_interval_is_milliseconds(self):
        said = self.run_line(
            "--collect=survey -no-pmu -interval=10 -data-limit=500 -stackwalk-mode=offline"
            " -no-profile-python -no-support-multi-isa-binaries --project-dir=p -- true"
        ).stderr
        self.assertEqual(said.count("has no effect"), 1)
        summary = json.loads(self.run_line("-report summary -project-dir p -format json").stdout)
        self.assertAlmostEqual(summary["events"][0]["period"], 10**7, delta=10**5)

    def test_what_cannot_be_had_is_refused_and_the_project_is_kept(self):
        self.run_line("-collect survey -project-dir p true")
        for line, why in (
            ("-collect roofline", "instrumented"),
            ("-collect tripcounts -flop -no-pmu", "needs a hardware event"),
            ("-collect survey -r q", "twice"),
            ("-count -atype survey", "needs samples"),
        ):
            self.assertIn(why, self.run_line(f"{line} -project-dir p -- true", status=2).stderr)
        self.assertEqual(os.listdir(self.folder / "p"), ["result.tb7"])


if __name__ == "__main__":
    ktap.main()
