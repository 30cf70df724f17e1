# SPDX-License-Identifier: GPL-2.0
"""The main job, which every way of building and installing must be able to do."""

import json
import unittest

from lab.guest import Guest

from .root import succeeded

ENGINES = ("direct", "shared")
DD = "dd if=/dev/zero of=/dev/null bs=1M count=150 status=none"
# The shell starts dd after sampling has begun, so its name and its code must be followed.
DD_AS_CHILD = f"sh -c '{DD}; :'"


def check(case: unittest.TestCase, guest: Guest, workload: str = DD_AS_CHILD) -> str:
    """Loads, collects and unloads. Returns what the tools said."""
    runs = [f"sep -start -engine {engine} -out {engine} -- {workload}" for engine in ENGINES]
    done = guest.run(" && ".join(["sepreg -i", *runs, "sepreg -u"]), timeout=180)
    succeeded(done)
    for engine in ENGINES:
        summary, hotspots = (
            json.loads(succeeded(guest.run(f"sep -report {report} {engine} -format json")))
            for report in ("summary", "hotspots")
        )
        case.assertEqual((summary["engine"], summary["lost"]), (engine, 0))
        case.assertTrue(summary["complete"])
        case.assertRegex(hotspots["rows"][0]["function"], "clear_user|stos|read_zero")
    case.assertNotEqual(guest.run("test -e /sys/module/sepdrv").status, 0)
    return done.stderr
