# SPDX-License-Identifier: GPL-2.0
"""Runs a suite's unittest cases and prints their results as kselftest does.

A suite ends with `ktap.main()`. Its arguments, if any, pick the cases whose
names contain one of them. Without any, it leaves out the cases marked
@thorough, unless SEP_THOROUGH is set, as by scripts/test --all.
"""

import os
import sys
import time
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
SEP = BUILD / "bin/sep"
SEPREG = BUILD / "bin/sepreg"
WORKLOADS = BUILD / "selftests/workloads"

THOROUGH = bool(os.environ.get("SEP_THOROUGH"))

_Tests = TypeVar("_Tests")


def thorough(tests: _Tests) -> _Tests:
    """For a class or a case that is too slow for every run."""
    setattr(tests, "_thorough", True)  # noqa: B010
    return tests


def _is_thorough(test: unittest.TestCase) -> bool:
    return hasattr(test, "_thorough") or hasattr(getattr(test, test._testMethodName), "_thorough")


class _Result(unittest.TestResult):
    """One line for each case. A case that is skipped, or never starts, fails."""

    def __init__(self) -> None:
        super().__init__()
        self.reported: list[str] = []
        self.bad = 0
        self._started = 0.0

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self._started = time.monotonic()

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.failures.append((test, f"cannot run: {reason}"))

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        if not isinstance(test, unittest.TestCase):  # a class's set-up or clean-up
            self.report(str(test), self._take_faults())

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        self.report(_name(test), self._take_faults(), time.monotonic() - self._started)

    def _take_faults(self) -> list[str]:
        faults = [f"{test}\n{text}" for test, text in self.errors + self.failures]
        self.errors.clear()
        self.failures.clear()
        return faults

    def report(self, name: str, faults: list[str], seconds: float = 0.0) -> None:
        self.reported.append(name)
        self.bad += bool(faults)
        for line in "\n".join(faults).splitlines():
            print(f"# {line}")
        verdict = "not ok" if faults else "ok"
        print(f"{verdict} {len(self.reported)} {name} # {seconds:.1f} s", flush=True)


def _name(test: unittest.TestCase) -> str:
    return test.id().removeprefix("__main__.")


def _cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from _cases(test)
        else:
            yield test


def main() -> NoReturn:
    words = sys.argv[1:] or [""]
    found = _cases(unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"]))
    cases = [case for case in found if any(word in _name(case) for word in words)]
    if not cases:
        sys.exit(f"no case matches {words}")
    if not THOROUGH and not sys.argv[1:]:
        cases = [case for case in cases if not _is_thorough(case)]
    names = [_name(case) for case in cases]
    result = _Result()

    print("TAP version 13", flush=True)
    unittest.TestSuite(cases).run(result)
    for name in names:
        if name not in result.reported:
            result.report(name, ["never started"])
    print(f"1..{len(result.reported)}")
    sys.exit(1 if result.bad else 0)
