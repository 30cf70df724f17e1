# SPDX-License-Identifier: GPL-2.0
"""rank.py SECONDS: steps of a job, with parsers and recursion for varied stacks."""

import ast
import difflib
import json
import random
import re
import sys
import time
import zlib
from pathlib import Path


def relax(grid: list[float], rounds: int) -> list[float]:
    if not rounds:
        return grid
    return relax([(a + b) / 2 for a, b in zip(grid, grid[1:] + grid[:1], strict=True)], rounds - 1)


def step(source: str) -> None:
    words = re.findall(r"\w+", ast.unparse(ast.parse(source)))
    zlib.compress(json.dumps(sorted(words)).encode())
    difflib.SequenceMatcher(None, words[:3000], words[1000:4000]).ratio()
    relax([random.random() for _ in range(20000)], 20)


while time.process_time() < float(sys.argv[1]):
    step(Path(difflib.__file__).read_text(encoding="utf-8"))
