# SPDX-License-Identifier: GPL-2.0
"""Calls, containers, text and extension modules, on two threads."""

import ast
import difflib
import json
import re
import threading
import zlib
from pathlib import Path


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def work() -> None:
    source = Path(difflib.__file__).read_text(encoding="utf-8")
    for _ in range(8):
        words = re.findall(r"\w+", ast.unparse(ast.parse(source)))
        zlib.compress(json.dumps(sorted(words)).encode())
        difflib.SequenceMatcher(None, words[:3000], words[1000:4000]).ratio()
        fibonacci(26)


thread = threading.Thread(target=work)
thread.start()
work()
thread.join()
