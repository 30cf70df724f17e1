# SPDX-License-Identifier: GPL-2.0
"""The main job, which every way of building and installing must be able to do."""

import json
import unittest

from lab.guest import Guest

from .root import succeeded

DD = "dd if=/dev/zero of=/dev/null bs=1M count=150 status=none"
# The shell starts dd after sampling has begun, so its name and its code must be followed.
DD_AS_CHILD = f"sh -c '{DD}; :'"


def check(case: unittest.TestCase, guest: Guest, workload: str = DD_AS_CHILD) -> str:
    """Loads, collects and unloads. Returns what the tools said."""
    done = guest.run(f"sepreg -i && sep -start -out r -- {workload} && sepreg -u", timeout=180)
    succeeded(done)
    summary, hotspots = (
        json.loads(succeeded(guest.run(f"sep -report {report} r.tb7 -format json")))
        for report in ("summary", "hotspots")
    )
    case.assertEqual((summary["engine"], summary["complete"], summary["lost"]), ("direct", True, 0))
    case.assertGreater(summary["samples"], 0)
    case.assertRegex(hotspots["rows"][0]["function"], "clear_user|stos|read_zero")
    case.assertNotEqual(guest.run("test -e /sys/module/sepdrv").status, 0)
    return done.stderr
