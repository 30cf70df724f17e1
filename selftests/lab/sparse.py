# SPDX-License-Identifier: GPL-2.0
"""Runs sparse over the module against the lab's default kernel. Any finding of ours fails."""

import re
import sys

from .host import JOBS, ROOT
from .kernel import Kernel
from .product import BUILD

directory = BUILD / "kernel-sparse"
log = BUILD / "sparse.log"
log.unlink(missing_ok=True)
check = f"CHECK=sh -c 'sparse \"$$@\" 2>>{log}' sparse"
Kernel("6.12").make([JOBS, "module", f"MODULE_DIR={directory}", "C=2", check], ROOT, [BUILD])
findings = re.findall(r"^.*(?:warning|error): .*$", log.read_text(), re.MULTILINE)
print("\n".join(findings))
sys.exit(1 if findings else 0)
