# SPDX-License-Identifier: GPL-2.0
"""Runs sparse over the module against the lab's default kernel. Any finding of ours fails."""

import re
import sys

from . import product

log = product.BUILD / "sparse.log"
log.unlink(missing_ok=True)
product.make_module("6.12", "C=2", f"CHECK=sh -c 'sparse \"$$@\" 2>>{log}' sparse")
findings = re.findall(r"^.*(?:warning|error): .*$", log.read_text(), re.MULTILINE)
print("\n".join(findings))
sys.exit(1 if findings else 0)
