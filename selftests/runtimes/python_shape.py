# SPDX-License-Identifier: GPL-2.0
"""Spends known shares of its CPU time in five kinds of function, and prints them as measured.

With an argument, it first says that it is ready, and waits for a line.
"""

import json
import sys
from collections.abc import Iterator
from time import thread_time

SECONDS = 0.4


class Shape:
    def method(self, end: float) -> None:
        while thread_time() < end:
            for _ in range(3000):
                pass


def generator(end: float) -> Iterator[int]:
    while thread_time() < end:
        for _ in range(3000):
            pass
        yield 0


async def coroutine(end: float) -> None:
    while thread_time() < end:
        for _ in range(3000):
            pass


async def awaits(end: float) -> None:
    await coroutine(end)


def callback(end: float) -> float:
    while thread_time() < end:
        for _ in range(3000):
            pass
    return end


def größe(end: float) -> None:
    while thread_time() < end:
        sum(range(3000))


def main() -> None:
    steps = (
        ("Shape.method", 0.30, Shape().method),
        ("generator", 0.25, lambda end: list(generator(end))),
        ("coroutine", 0.20, lambda end: list(awaits(end).__await__())),
        ("callback", 0.10, lambda end: sorted([end], key=callback)),
        ("größe", 0.15, größe),
    )
    seconds = {}
    for name, share, step in steps:
        start = thread_time()
        step(start + share * SECONDS)
        seconds[name] = thread_time() - start
    print(json.dumps(seconds), flush=True)


if sys.argv[1:]:
    print("ready", flush=True)
    input()
main()
