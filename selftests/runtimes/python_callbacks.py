# SPDX-License-Identifier: GPL-2.0
"""Python calls the C library's qsort(), which calls Python, which calls qsort() again.

The calls are short, so many samples find an evaluator as it begins or ends. Few programs use the
operator @, so a build that is guided by a profile has it in the evaluator's cold part.
"""

import ctypes
from collections.abc import Generator
from time import thread_time

qsort = ctypes.CDLL(None).qsort
Compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
numbers = (ctypes.c_int * 8)()


def inner(*_: object) -> int:
    return min(range(10))


class Matrix:
    def __matmul__(self, other: object) -> int:
        qsort(numbers, 8, 4, INNER)
        return 0


def catches() -> Generator[int, None, None]:
    try:
        yield 0
    except KeyError:
        yield sum(range(300))


def delegates() -> Generator[int, None, None]:
    yield from catches()


def outer(*_: object) -> int:
    # throw() links in a generator's frame that no evaluator runs.
    next(generator := delegates())
    generator.throw(KeyError())
    return Matrix() @ 0


def main() -> None:
    end = thread_time() + 0.4
    while thread_time() < end:
        qsort(numbers, 8, 4, OUTER)


qsort.restype = None
INNER, OUTER = Compare(inner), Compare(outer)
main()
