# SPDX-License-Identifier: GPL-2.0
"""THREADS SECONDS: compares, tokenizes and prints modules of the standard library, with others."""

import ast
import difflib
import io
import pprint
import sys
import textwrap
import threading
import tokenize
from pathlib import Path
from time import process_time

SOURCE = Path(textwrap.__file__).read_text()
LINES = SOURCE.splitlines()


def work() -> None:
    list(difflib.ndiff(LINES[:60], [line.replace("e", "a", 1) for line in LINES[:60:2]]))
    pprint.pformat([token[:3] for token in tokenize.generate_tokens(io.StringIO(SOURCE).readline)])
    ast.unparse(ast.parse(SOURCE))


def take_turns(number: int) -> None:
    """One thread runs at a time, so that none is busy waiting for the GIL."""
    while turns[number].acquire() and process_time() < end:
        work()
        turns[(number + 1) % len(turns)].release()
    turns[(number + 1) % len(turns)].release()


turns = [threading.Semaphore(0) for _ in range(int(sys.argv[1]))]
threads = [threading.Thread(target=take_turns, args=(number,)) for number in range(len(turns))]
for thread in threads:
    thread.start()
print("ready", flush=True)
input()
end = process_time() + float(sys.argv[2])
turns[0].release()
