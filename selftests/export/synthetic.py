# SPDX-License-Identifier: GPL-2.0
"""Profiles of a known shape, written without sep."""

from collections import defaultdict
from typing import Any

from tb7 import spec

START = 5 * 10**9
CLOCK, GENERIC, WAITS = 1, 2, 4
IDLE, CUT = 1, 2

# Each is the name of a function, a thread, a file and more: as it is, and as it is shown.
ODD_NAMES = {
    b"two words": "two words",
    b"semi;colon": "semi;colon",
    b"new\nline": r"new\x0aline",
    b"<&>\"'": "<&>\"'",
    b"</script><img src=x><!--": "</script><img src=x><!--",
    b"\x1b[31mred\x07": r"\x1b[31mred\x07",
    b"=SUM(A1)": "=SUM(A1)",
    b"bad\xff\xc0utf": r"bad\xff\xc0utf",
    "größe\u202e".encode(): r"größe\xe2\x80\xae",
    b"ends in 42": "ends in 42",
    b"# remark ": "# remark ",
    b"__proto__": "__proto__",
    b"%s%n": "%s%n",
    b"f<" + b"std::vector<int>, " * 600 + b"int>()": "f<" + "std::vector<int>, " * 600 + "int>()",
}


class Profile:
    def __init__(self, seconds: float = 10, **run: bytes) -> None:
        self.tables: dict[str, list[spec.Row]] = defaultdict(list)
        self._frames: dict[tuple[int, int], int] = {}
        settings = {"engine": b"timer", "stacks": b"fp", "machine": b"x86_64"} | run
        self.add("run", start_time=START, tick=1000, **settings)
        self.add("end", time=START + int(seconds * 1e9), flags=1, cause=b"duration")
        for cpu in range(2):
            self.add("cpus", cpu=cpu)

    def add(self, table: str, **row: Any) -> int:
        self.tables[table].append(row)
        return len(self.tables[table])

    def event(self, name: bytes, kind: int = CLOCK, period: int = 1000, **more: int) -> int:
        return self.add("events", **{"flags": 3, **more}, name=name, kind=kind, period=period) - 1

    def task(self, pid: int, name: bytes) -> int:
        process = self.add("processes", pid=pid, parent_pid=1, name=name)
        return self.add("threads", process=process, tid=pid, name=name)

    def module(self, path: bytes, *threads: int, start: int = 0x400000, **more: Any) -> int:
        module = self.add("modules", kind=1, path=path, size=1, **more)
        for thread in threads:
            process = self.tables["threads"][thread - 1]["process"]
            self.add("mappings", process=process, module=module, start=start, length=1 << 24)
        return module

    def function(self, module: int, name: bytes, *lines: tuple[bytes, int, bytes]) -> int:
        """A location in a new function. Each line is a file, a number and what was inlined."""
        start = 64 * (len(self.tables["symbols"]) + 1)
        self.add("symbols", module=module, start=start, size=64, name=name)
        location = self.add("locations", module=module, offset=start + 8)
        for depth, (file, line, inlined) in enumerate(lines):
            texts = {"file": self.add("texts", text=file)}
            texts["function"] = self.add("texts", text=inlined) if depth else 0
            self.add("lines", location=location, depth=depth, line=line, **texts)
        return location

    def frame(self, callers: list[int]) -> int:
        frame = 0
        for location in callers:
            key = (frame, location)
            if key not in self._frames:
                self._frames[key] = self.add("frames", caller=frame, location=location)
            frame = self._frames[key]
        return frame

    def sample(self, second: float, thread: int, stack: list[int], **more: int) -> None:
        """The stack's outermost location comes first."""
        where = {"location": stack[-1], "frame": self.frame(stack[:-1])} if stack else {}
        self.add(
            "samples", time=START // 1000 + round(second * 1e6), thread=thread, **where, **more
        )

    def data(self, rows_per_chunk: int = 50_000) -> bytes:
        def chunks(name: str) -> bytes:
            rows = self.tables[name]
            kind = spec.SAMPLES if name == "samples" else spec.METADATA
            parts = (rows[at : at + rows_per_chunk] for at in range(0, len(rows), rows_per_chunk))
            return b"".join(spec.chunk(kind, spec.table(name, *part)) for part in parts)

        metadata = [name for name in spec.TABLES if name not in ("samples", "end")]
        return spec.HEAD + b"".join(chunks(name) for name in [*metadata, "samples", "end"])


def shop(source: bytes = b"/src/shop.c") -> Profile:
    """Ten seconds. cpu-clock has 100 samples:

    0 to 4 s    shop, CPU 0   40  main, parse, with skip() inlined
    4 to 7 s    shop, CPU 0   30  main, sort, sort, sort
    7 to 9 s    shop, CPU 1   20  main, sort, compare
    9 to 10 s   clerk, CPU 1  10  compare, cut
    """
    profile = Profile(engine_reason=b"this machine has no PMU")
    profile.event(b"cpu-clock")
    misses = profile.event(b"cache-misses", GENERIC, 50, config=3)
    waits = profile.event(b"waits", WAITS, 1)
    first = profile.task(100, b"shop")
    clerk = profile.add("threads", process=1, tid=101, name=b"clerk")
    module = profile.module(b"/nowhere/shop", first, build_id=b"ab" * 20)
    main = profile.function(module, b"main", (source, 30, b""))
    parse = profile.function(module, b"parse", (source, 10, b""), (b"/src/skip.h", 3, b"_Z4skipv"))
    sort = profile.function(module, b"sort", (source, 20, b""))
    compare = profile.function(module, b"compare")
    for tenth in reversed(range(100)):
        second = tenth / 10 + 0.05
        if tenth < 70:
            profile.sample(second, first, [main, parse] if tenth < 40 else [main, sort, sort, sort])
        elif tenth < 90:
            profile.sample(second, first, [main, sort, compare], cpu=1)
        else:
            profile.sample(second, clerk, [compare], cpu=1, flags=CUT)
        profile.sample(second, 0, [], flags=IDLE)
    for second in range(7):
        profile.sample(second + 0.5, first, [main, sort], event=misses)
    profile.sample(6, clerk, [main, parse], event=waits, weight=4 * 10**9)
    profile.sample(8, clerk, [main, sort], event=waits, weight=10**9)
    profile.add("markers", kind=1, time=START + 4 * 10**9, text=b"sorting")
    profile.add("markers", kind=1, time=START + 9 * 10**9, text=b"closing")
    profile.add("totals", cpu=0, lost_samples=5)
    return profile


def odd() -> Profile:
    """The Nth odd name has N samples, in a process and a module of that name."""
    profile = Profile(host=b"</script>\x1b", cpu=b"<b>\xff", engine=b"<i>")
    profile.event(b"odd;\x1b<event>\xff")
    for count, name in enumerate(ODD_NAMES, 1):
        thread = profile.task(100 + count, name)
        module = profile.module(b"/nowhere/" + name, thread)
        location = profile.function(module, name, (name, 1, b""))
        profile.add("arguments", text=name)
        profile.add("notices", code=b"odd", text=name)
        profile.add("markers", kind=1, time=START + count * 10**8, text=name)
        for _ in range(count):
            profile.sample(count / 10, thread, [location, location])
    return profile
