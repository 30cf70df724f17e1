# SPDX-License-Identifier: GPL-2.0
"""What 'sep -doctor -format json' prints."""

import json
import unittest
from typing import Any

DOCTOR = "sep -doctor -format json"


class Diagnosis:
    """Each one is held to the rules that all must keep."""

    def __init__(self, case: unittest.TestCase, text: str) -> None:
        self.case = case
        self.text = text
        self.all: dict[str, Any] = json.loads(text)
        self.trial: dict[str, Any] = self.all["trial"]
        self.checks: dict[str, Any] = {check["id"]: check for check in self.all["checks"]}
        case.assertEqual(self.all["can_sample"], not self.at("fail"), text)
        case.assertEqual(self.all["can_sample"], not self.all["status"], text)
        for name in self.at("warn") | self.at("fail"):
            case.assertTrue(self.checks[name]["remedy"], text)

    def at(self, level: str) -> set[str]:
        return {name for name, check in self.checks.items() if check["level"] == level}

    def expect(self, name: str, level: str, text: str = "", remedy: str | None = None) -> None:
        """TEXT and REMEDY are patterns. Without REMEDY there must be none."""
        check = self.checks[name]
        self.case.assertEqual(check["level"], level, self.text)
        self.case.assertRegex(check["text"], text or ".")
        self.case.assertRegex(check["remedy"] or "", remedy or r"\A\Z")
