# SPDX-License-Identifier: GPL-2.0
"""Calls witness() from all sorts of places, and then again after an exec.

That prints Python's own view of the stack, and spins in a function whose name is new each time.
"""

import asyncio
import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from types import FrameType
from typing import Any

SPIN = """def {}():
    end = time.thread_time() + 0.004
    while time.thread_time() < end:
        sum(range(2000))
"""
kept: list[object] = []


def define(source: str, file: str, name: str) -> Any:
    names = dict(globals())
    kept.append(code := compile(source, file, "exec"))
    exec(code, names)
    return names[name]


def witness(*_: object) -> int:
    name = f"spin_{os.getpid()}_{len(sys.argv)}_{len(kept)}"
    spin = define(SPIN.format(name), "<spin>", name)
    stack = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        code = frame.f_code
        stack.append((getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno))
        frame = frame.f_back
    os.write(1, json.dumps([name, stack]).encode() + b"\n")
    spin()
    return 0


class Outer:
    witness()

    class Inner:
        def __init__(self, calls: bool = True) -> None:
            self.value = calls and witness()

        @property
        def attribute(self) -> int:
            return witness()

        def __getitem__(self, key: int) -> int:
            return witness()


def generator(depth: int) -> Generator[int, None, None]:
    try:
        yield witness()
        if depth:
            yield from generator(depth - 1)
    except KeyError:
        yield witness()


async def stream() -> AsyncIterator[int]:
    await asyncio.sleep(0)
    yield witness()


async def coroutine() -> None:
    async for _ in stream():
        witness()


async def tasks() -> None:
    await asyncio.gather(coroutine(), coroutine())


@contextlib.contextmanager
def manager() -> Iterator[None]:
    yield
    witness()


def recurse(depth: int, last: Callable[[], int] = witness) -> int:
    if depth % 3 == 1:
        return sum(map(recurse, [depth - 1], [last]))
    return recurse(depth - 1, last) if depth else last()


def control_flow() -> None:
    Outer.Inner().attribute + Outer.Inner(False)[0]
    # Once a call is specialized, it takes another path.
    for number in range(100):
        Outer.Inner(number == 99)
    [witness() for _ in range(1)]
    sorted([1], key=lambda item: witness())
    list(generator(1))
    next(thrown := generator(0))
    thrown.throw(KeyError())
    asyncio.run(tasks())
    with manager():
        recurse(150)


def far_lines() -> None:
    """Steps of every size in the line table, forwards and backwards, near the leaf and not."""
    source = "def far(call):\n"
    for gap in (0, 1, 2, 31, 32, 127, 128, 300, 5000):
        source += "\n" * gap + "    call()\n"
        source += "    (call(" + "\n" * gap + "id(call)), " + "id(call), " * (gap % 97) + ")\n"
    far = define(source, "far.py", "far")
    far(witness)
    far(lambda *_: recurse(9))


def names() -> None:
    class Text(str):
        pass

    for name, file in (
        ("größe", "é.py"),
        ("函数", "文件.py"),
        ("𠀀", "🐍.py"),
        ("n" * 700, "\udcff.py"),
    ):
        define(f"def {name}(): witness()", "/" + "folder/" * 90 + file, name)()
    function = define("def plain(): witness()", "subclass.py", "plain")
    function.__code__ = function.__code__.replace(co_filename=Text("text.py"))
    kept.append(function)
    function()


def traced() -> None:
    def trace(frame: FrameType, event: str, _: object) -> Any:
        witness()

    sys.settrace(trace)
    recurse(0, int)
    sys.settrace(None)


def tasks_of_the_kernel() -> None:
    thread = threading.Thread(target=recurse, args=(2,))
    thread.start()
    thread.join()
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        recurse(2)
        time.sleep(0.2)
        os._exit(0)


if sys.argv[1:]:
    recurse(2)
else:
    for part in control_flow, far_lines, names, traced, tasks_of_the_kernel:
        part()
time.sleep(0.2)
if not sys.argv[1:]:
    os.execv(sys.executable, [sys.executable, __file__, "again"])
