# SPDX-License-Identifier: GPL-2.0
"""Real optimization records, without the most of them that is not about the vectorizer."""

import gzip
import json
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCE = """
extern float a[64];
void run(int n) { for (int i = 1; i < n; i++) a[i] /= a[i - 1]; }
void fill(int *restrict b) { for (int i = 0; i < 999 + 1; i++) b[i] = 7; }
"""


def thinned(messages: list[Any]) -> list[Any]:
    kept = []
    for message in messages:
        children = thinned(message.get("children", []))
        if (
            children
            or message["kind"] in ("failure", "success")
            or "Re-" in str(message["message"])
        ):
            kept.append(message | {"children": children, "impl_location": {}, "count": {}})
    return kept


def seeds() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "x.c").write_text(SOURCE)
        script = """
            clang -O2 -g -fsave-optimization-record -foptimization-record-passes='vec|asm' -c x.c
            gcc -O2 -fsave-optimization-record -ffunction-sections -c x.c
            objcopy -O binary -j .text.run x.o code
        """
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
        files = {path.name: path.read_bytes() for path in folder.iterdir()}

    about, _, messages = json.loads(gzip.decompress(files["x.c.opt-record.json.gz"]))
    vect = next(each["pass"] for each in messages if "couldn't vec" in str(each["message"]))
    passes = [{"name": "loop", "children": [{"name": "vect", "id": vect}]}]
    text = json.dumps([about, passes, thinned([m for m in messages if m.get("pass") == vect])])
    yield b"j" + text.encode()
    yield b"z" + gzip.compress(text.encode())
    yield b"y" + files["x.opt.yaml"]
    yield b"e" + struct.pack("<2I", 0, 3) + b"run\0x.c\0why\0"
    yield b"u/a.out\0x.c\0/\0GNU C\0\0\0" + struct.pack("<3Q", 16, 32, 96)
    yield b"o" + bytes([len(files["code"])]) + files["code"] + files["x.o"]
