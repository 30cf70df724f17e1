# SPDX-License-Identifier: GPL-2.0
"""Overwrites its own code objects, frames and list of threads, and spins in the C library."""

import ctypes
import random
import sys
import threading
from collections.abc import Callable
from time import sleep, thread_time

memset = ctypes.CDLL(None).memset
BUFFER = ctypes.create_string_buffer(1 << 20)
SECRET = b"secret" * 50
kept = []


def word(address: int) -> ctypes.c_uint64:
    return ctypes.c_uint64.from_address(address)


def find(start: int, value: int) -> ctypes.c_uint64:
    return next(word(at) for at in range(start, start + 200, 8) if word(at).value == value)


def spin() -> None:
    end = thread_time() + 0.004
    while thread_time() < end:
        memset(BUFFER, 0, len(BUFFER))


def spoil(place: ctypes.c_uint64, value: int, then: Callable[[], None] = spin) -> None:
    saved, place.value = place.value, value
    then()
    place.value = saved


def nonsense() -> list[int]:
    """A string that claims to be very long is among them."""
    huge = ctypes.create_string_buffer(ctypes.string_at(id("a"), 64))
    word(ctypes.addressof(huge) + 16).value = 2**62
    kept.append(huge)
    return [
        0,
        1,
        2**63,
        random.getrandbits(47),
        id(SECRET),
        id(SECRET) + 32,
        ctypes.addressof(huge),
    ]


def code_objects() -> None:
    for member in "co_qualname", "co_name", "co_filename", "co_linetable", "co_lnotab":
        for value in nonsense():
            names = dict(globals())
            exec(compile(f"def victim(*args): spoil(*args)  # {len(kept)}", "v.py", "exec"), names)
            code = names["victim"].__code__
            if member != "co_lnotab" or sys.version_info < (3, 10):  # noqa: UP036
                if hasattr(code, member):
                    names["victim"](find(id(code), id(getattr(code, member))), value)


def frames() -> None:
    mine, callers = id(sys._getframe()), id(sys._getframe(1))
    if hasattr(frames.__code__, "co_qualname"):
        mine, callers = word(mine + 24).value, word(callers + 24).value
    for value in mine, *nonsense():
        spoil(find(mine, callers), value)


def threads() -> None:
    """The newest state comes first in the list, so a circle there hides this thread's."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    states, done = [], threading.Event()

    def wait() -> None:
        states.append(ctypes.pythonapi.PyThreadState_Get())
        done.wait()

    threading.Thread(target=wait).start()
    while not states:
        sleep(0.01)
    for value in states[0], *nonsense():
        spoil(word(states[0] + 8), value)
    done.set()


random.seed(1)
with open("/proc/self/comm", "w") as comm:
    comm.write("garbled")
code_objects()
frames()
threads()
