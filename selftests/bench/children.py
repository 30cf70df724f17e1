# SPDX-License-Identifier: GPL-2.0
"""Of 500 children that live 20 ms each, the user samples that have their module.

Its arguments go to sep -start. See docs/names.md.
"""

import sys
import tempfile
from pathlib import Path

from lib.ktap import SEP
from lib.reports import Recording
from symbols import scenarios
from symbols.lookup import tool

CHILDREN = 500
TARGET = 0.99


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in ("alpha", "omega"):
            scenarios.spinner(folder, program)
        script = scenarios.children(CHILDREN)
        tool(SEP, "-start", "-out", "r", *sys.argv[1:], "--", "sh", "-ec", script, cwd=folder)
        recording = Recording((folder / "r.tb7").read_bytes())
    samples, share = scenarios.share_with_module(recording)
    counts = scenarios.spun(recording, "alpha", "omega")
    wrong = counts["alpha", "omega"] + counts["omega", "alpha"]
    print(f"{recording.summary['engine']}: {samples} user samples in {CHILDREN} children")
    print(f"{share:.2%} have their module (target {TARGET:.0%}); {wrong} have a wrong name")
    return int(share < TARGET or wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
