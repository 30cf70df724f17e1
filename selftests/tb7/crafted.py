# SPDX-License-Identifier: GPL-2.0
"""Files made without sep, and sep's reports of them."""

import json
import resource
import subprocess
import tempfile
from typing import Any

from lib import ktap
from tb7 import spec

KINDS = ("summary", "hotspots", "modules", "processes", "threads", "samples")
FORMATS = ("text", "csv", "json")
MEMORY_LIMIT = 256 << 20

RUN = spec.table("run", {"tick": 1000, "engine": b"timer", "stacks": b"none"})
EVENTS = spec.table("events", {"name": b"cpu-clock", "kind": 1, "period": 1000})
BEGINNING = spec.HEAD + spec.chunk(spec.FACTS, RUN, EVENTS)
END = spec.chunk(spec.FACTS, spec.table("end", {"cause": b"duration"}))

SANITIZED = b"__asan_init" in ktap.SEP.read_bytes()


def facts(name: str, *rows: spec.Row) -> bytes:
    return spec.chunk(spec.FACTS, spec.table(name, *rows))


def samples(*rows: spec.Row) -> bytes:
    return spec.chunk(spec.SAMPLES, spec.table("samples", *rows))


def limit_memory() -> None:
    if not SANITIZED:  # which reserves terabytes of address space
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def run_report(data: bytes, kind: str, form: str = "json") -> subprocess.CompletedProcess[bytes]:
    with tempfile.NamedTemporaryFile(suffix=".tb7") as file:
        file.write(data)
        file.flush()
        return subprocess.run(
            [ktap.SEP, "-report", kind, file.name, "-format", form],
            capture_output=True,
            check=False,
            timeout=120,
            preexec_fn=limit_memory,
        )


def output(data: bytes, kind: str, form: str) -> str:
    result = run_report(data, kind, form)
    assert result.returncode == 0, (result.returncode, result.stderr)
    return result.stdout.decode()


def report(data: bytes, kind: str) -> Any:
    return json.loads(output(data, kind, "json"))
