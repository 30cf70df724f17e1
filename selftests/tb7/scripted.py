# SPDX-License-Identifier: GPL-2.0
"""Files with script functions, made without sep."""

from typing import Any

from tb7 import spec
from tb7.crafted import Shape

MODULES: dict[str, spec.Row] = {
    "vm": {"kind": 1, "path": b"/nowhere/python3.11", "flags": spec.MODULE_RUNTIME},
    "jvm": {"kind": 1, "path": b"/nowhere/libjvm.so", "flags": spec.MODULE_RUNTIME},
    "host": {
        "kind": 1,
        "path": b"/nowhere/host",
        "flags": spec.MODULE_RUNTIME | spec.MODULE_EMBEDS,
    },
    "stubs": {"kind": spec.MODULE_SCRIPT, "path": b"[java]", "flags": spec.MODULE_RUNTIME},
    "c": {"kind": 1, "path": b"/nowhere/libc.so.6"},
    "k": {"kind": 2, "path": b"[kernel]"},
}


class Scripted(Shape):
    """A stack is a list of locations, the outermost first, or those with spaces between them.

    A location is FUNCTION@MODULE. A module that is not in MODULES is a script if it has a slash or
    a bracket, and may then be followed by #LINE or #FIRST-LINE. A script's frame is interpreted
    unless it begins with `*`.
    """

    def _script_location(self, name: str, path: str, lines: str) -> int:
        first, _, line = lines.rpartition("-")
        module = self.add("modules", kind=spec.MODULE_SCRIPT, path=path.encode())
        if not name:
            return self.add("locations", module=module)
        origin = f"{path}:{first or 1}"
        start = self.add("texts", text=f"{name} {origin}".encode()) << 24
        symbol = {"name": name.encode(errors="surrogateescape"), "origin": origin.encode()}
        self.add("symbols", module=module, start=start, size=1 << 24, **symbol)
        location = self.add("locations", module=module, offset=start + int(line or 0))
        if line:
            file = self.add("texts", text=path.encode())
            self.add("lines", location=location, file=file, line=int(line))
        return location

    def location(self, where: str) -> int:
        name, _, path = where.removeprefix("*").rpartition("@")
        if path in MODULES:
            module = self.add("modules", **MODULES[path])
            start = 0x100 * self.add("texts", text=name.encode())
            name = "" if name.startswith("?") else name
            self.add("symbols", module=module, start=start, size=0x100, name=name.encode())
            return self.add("locations", module=module, offset=start)
        if not set(path) & set("/[<"):
            return super().location(where)
        path, _, lines = path.partition("#")
        return self._script_location(name, path, lines)

    def sample(self, stack: str | list[str], count: int = 1, at: float = 1, **row: Any) -> None:
        *callers, own = stack.split() if isinstance(stack, str) else stack
        frame = 0
        for where in callers:
            location = self.location(where)
            module = self.tables["modules"][self.tables["locations"][location - 1]["module"] - 1]
            is_script = module["kind"] == spec.MODULE_SCRIPT and not module.get("flags")
            flags = spec.FRAME_INTERPRETED if is_script and where[0] != "*" else 0
            frame = self.add("frames", caller=frame, location=location, flags=flags)
        row |= {"location": self.location(own), "frame": frame, "time": round(at * 1e6)}
        self.samples += [{"thread": self.thread(7, "app")} | row] * count


START = "_start@vm __libc_start_main@c Py_RunMain@vm"


def job(script: str = "/nowhere/job.py", **run: Any) -> Scripted:
    """100 samples: 50 in K.hot, 20 in zlib, 12 and 8 in two work()s, 6 and 4 in two lambdas."""
    file = Scripted(**run)
    outer = f"{START} <module>@{script}#9 eval@vm"
    file.sample(f"{outer} K.hot@{script}#2-3 eval@vm", 30)
    file.sample(f"{outer} K.hot@{script}#2-4 eval@vm ?add@vm", 20)
    file.sample(f"{outer} call@vm deflate@libz.so", 20)
    file.sample(f"{outer} work@/nowhere/a/__init__.py#2 eval@vm", 12)
    file.sample(f"{outer} work@/nowhere/b/__init__.py#2 eval@vm", 8)
    file.sample(f"{outer} <lambda>@{script}#6-6 eval@vm", 6)
    file.sample(f"{outer} <lambda>@{script}#7-7 eval@vm", 4)
    return file
