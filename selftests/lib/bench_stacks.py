# SPDX-License-Identifier: GPL-2.0
"""For the benchmarks of stacks: how many are whole, and how many needed a copy."""

import bisect
import functools
import re
from collections.abc import Callable
from pathlib import Path

from lab.host import call
from tb7 import spec

from .reports import Recording

CUT = 2
FILE, KERNEL, KERNEL_CODE = 1, 2, 7
LEAST_WHOLE = 99.8
MOST_COPIED = 2
LEAST_SAMPLES = 1000  # after the first second

Locate = Callable[[str], Path]  # where this machine has the file that was sampled at a path


class Binary:
    """A file as binutils reads it, in offsets."""

    def __init__(self, path: str) -> None:
        self.path = path
        headers = call("readelf", "-hlW", path)
        load = re.findall(r"LOAD +(\w+) (\w+) .* E ", headers)[0]
        self.shift = int(load[1], 16) - int(load[0], 16)
        self.entry = int(re.findall(r"Entry point address: +(\w+)", headers)[0], 16) - self.shift

    @functools.cached_property
    def ranges(self) -> list[tuple[int, int]]:
        frames = call("readelf", "--debug-dump=no-follow-links,frames", self.path)
        found = re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", frames)
        return sorted((int(a, 16) - self.shift, int(b, 16) - self.shift) for a, b in found)

    @functools.cached_property
    def clones(self) -> list[int]:
        """Where it calls clone or clone3: the call's number goes in eax, and then comes syscall."""
        call_of_clone = rb"\xb8(?:\x38\x00|\xb3\x01)\x00\x00\x0f\x05"
        return [found.start() for found in re.finditer(call_of_clone, Path(self.path).read_bytes())]

    def function(self, offset: int) -> int:
        start, end = self.ranges[bisect.bisect(self.ranges, (offset, 2**64)) - 1]
        return start if start <= offset < end else -1


binary = functools.cache(Binary)


def is_origin(file: spec.File, number: int, locate: Locate) -> bool:
    """By the file's entry point or the clone system call, and not by what the unwinder thought."""
    location = file.row("locations", number)
    module = file.row("modules", location["module"])
    if module["kind"] != FILE:
        return False
    code = binary(str(locate(module["path"].decode())))
    return any(location["offset"] - start in range(80) for start in (code.entry, *code.clones))


def share_whole(file: spec.File, locate: Locate) -> float:
    """A stack that is cut had a user context, even if not one frame of it is left."""
    roots = [0]
    for frame in file.tables["frames"]:
        roots.append(roots[frame["caller"]] or frame["location"])
    whole = total = 0
    for sample in file.tables["samples"]:
        root = roots[sample["frame"]] or sample["location"]
        kind = file.row("modules", file.row("locations", root)["module"])["kind"]
        if sample["flags"] & CUT or kind not in (KERNEL, KERNEL_CODE):
            total += 1
            whole += is_origin(file, root, locate)
    return whole / total


def judge(name: str, data: bytes, file: spec.File, locate: Locate) -> bool:
    """Prints the figures of a result file, and returns whether they meet their targets."""
    recording = Recording(data)
    summary, later = recording.summary, recording.report("summary", "-from", "1")
    whole = 100 * share_whole(file, locate)
    copied = later["copied_percent"]
    print(
        f"{name}: {summary['samples']} samples ({summary['engine']}, {summary['stack_method']}), "
        f"{summary['lost']} lost, {whole:.2f}% whole (target {LEAST_WHOLE}), "
        f"{copied:.2f}% copied after the first second (target under {MOST_COPIED})"
    )
    enough = later["samples"] >= LEAST_SAMPLES
    return enough and not summary["lost"] and whole >= LEAST_WHOLE and copied < MOST_COPIED
