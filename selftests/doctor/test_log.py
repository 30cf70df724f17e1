#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""-verbose, and the variables that set the log's level."""

import json
import os
import re
import shutil
import subprocess

from lib import ktap
from lib.local import SPLIT, Case, cpu_time_of

DEBUG = re.compile(r"^sep(?:reg)?: \[\d+\.\d{3}\] (.*)", re.MULTILINE)


def environment(**variables):
    return {"PATH": os.environ["PATH"], **variables}


class Log(Case):
    def level(self, *words, **variables):
        done = self.sep(
            "-count",
            "-ec",
            "cpu-clock",
            "-out",
            "r",
            *words,
            "--",
            "true",
            env=environment(**variables),
        )
        self.assertNotRegex(done.stdout, DEBUG)
        return "debug" if DEBUG.search(done.stderr) else "info" if done.stderr else "quiet"

    def test_levels(self):
        self.assertEqual(self.level(), "info")
        for value, level in {
            "TRACE": "debug",
            " Debug\r": "debug",
            "info": "info",
            "": "info",
            "WARNING": "quiet",
            "error": "quiet",
        }.items():
            for variable in ("SEP_LOG_LEVEL", "AMPLXE_LOG_LEVEL"):
                self.assertEqual(self.level(**{variable: value}), level, (variable, value))

    def test_precedence(self):
        self.assertEqual(self.level("-verbose", "-quiet"), "debug")
        self.assertEqual(self.level("-verbose", SEP_LOG_LEVEL="error"), "debug")
        self.assertEqual(self.level("-quiet", SEP_LOG_LEVEL="debug"), "quiet")
        self.assertEqual(self.level(SEP_LOG_LEVEL="info", AMPLXE_LOG_LEVEL="trace"), "info")
        self.assertEqual(self.level(SEP_LOG_LEVEL="loud", AMPLXE_LOG_LEVEL="trace"), "debug")

    def test_a_bad_value_gets_one_note(self):
        said = self.sep("-version", env=environment(AMPLXE_LOG_LEVEL="lo\x1bud")).stderr
        self.assertRegex(said, r"\Asep: AMPLXE_LOG_LEVEL is 'lo\\x1bud'.*debug.*\n\Z")

    def test_sepreg(self):
        for words, variables in ((["-verbose"], {}), ([], {"AMPLXE_LOG_LEVEL": "Trace"})):
            done = subprocess.run(
                [ktap.SEP.with_name("sepreg"), "-c", *words],
                env=environment(**variables),
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertRegex(done.stderr, r"(?m)^sepreg: \[.*looking for the module")
            self.assertNotRegex(done.stdout, DEBUG)

    def test_vtunes_line_tells_the_whole_story(self):
        name = f"myProgram{os.getpid()}"
        shutil.copy(SPLIT, self.folder / name)
        program = self.spawn(self.folder / name, "100s")
        words = ("-collect", "hotspots", "-verbose", "--target-process", name)
        collector = self.spawn(ktap.SEP, *words)
        self.wait_for(lambda: list(self.folder.glob("**/*.tb7")))
        (result,) = self.folder.glob("**/*.tb7")
        self.wait_for_control(result)
        start = cpu_time_of(program.pid)
        self.wait_for(lambda: cpu_time_of(program.pid) > start + 0.1)
        program.kill()
        story = "\n".join(DEBUG.findall(collector.communicate()[1]))
        self.assertEqual(collector.returncode, 0)

        for fact in (str(program.pid), "engine", "period", "buffer", "stacks", f"{name}.*symbols"):
            self.assertRegex(story, fact)
        done = self.sep("-report", "hotspots", "-format", "json", "-verbose", result)
        self.assertIn("seventy", json.dumps(json.loads(done.stdout)))
        self.assertIn(result.name, "\n".join(DEBUG.findall(done.stderr)))


ktap.main()
