# SPDX-License-Identifier: GPL-2.0
"""rounds.py [ROUNDS [DEPTH]]: so many rounds of the library's own code, or one for each line."""

import ast
import difflib
import re
import sys
import time
from pathlib import Path

SOURCE = Path(difflib.__file__).read_text(encoding="utf-8")


def one_round(depth: int) -> None:
    if depth:
        one_round(depth - 1)
        return
    words = re.findall(r"\w+", ast.unparse(ast.parse(SOURCE)))
    difflib.SequenceMatcher(None, words[:8000], words[1000:9000]).ratio()


def main(rounds: int = 0, depth: int = 0) -> None:
    start = time.perf_counter()
    for _ in range(rounds):
        one_round(depth)
    if rounds:
        print("took", time.perf_counter() - start, time.process_time())
        return
    for _ in sys.stdin:
        start = time.perf_counter()
        one_round(depth)
        print(time.perf_counter() - start, flush=True)


main(*map(int, sys.argv[1:]))
