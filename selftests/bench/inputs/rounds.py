# SPDX-License-Identifier: GPL-2.0
"""rounds.py [DEPTH]: for each line, times one round of the library's own code."""

import ast
import difflib
import functools
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(difflib.__file__).read_text(encoding="utf-8")


def one_round() -> None:
    words = re.findall(r"\w+", ast.unparse(ast.parse(SOURCE)))
    difflib.SequenceMatcher(None, words[:2500], words[1000:3500]).ratio()


def layer(inner: Callable[[], None], number: int) -> Callable[[], None]:
    """A function of its own, as each layer of a framework is."""

    def call() -> None:
        inner()

    name = f"layer{number}"
    call.__code__ = call.__code__.replace(co_name=name, co_qualname=name)
    return call


def main(depth: int = 0) -> None:
    run = functools.reduce(layer, range(depth), one_round)
    for _ in sys.stdin:
        start = time.perf_counter()
        run()
        print(time.perf_counter() - start, flush=True)


main(*map(int, sys.argv[1:]))
