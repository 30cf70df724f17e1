# SPDX-License-Identifier: GPL-2.0
"""What the stacks of workloads/unframed.c must be, wherever they are taken."""

import functools
import itertools
import re
import unittest
from collections import Counter
from typing import Any

from lib.reports import Recording

# A stack is its frames' names, innermost first. Those of the C library are "c".
MAIN = " main c c _start"
WHOLE = {
    "calls": "leaf compare( c)+ realigned calls" + MAIN,
    "signalled": "leaf handler c( c)+ signalled" + MAIN,
    "trapped": "leaf handler c faulty trapped" + MAIN,
    "threaded": "leaf work c c",
    "assembly": "leaf bare assembly" + MAIN,
    "generated": r"leaf \[anon\] generated" + MAIN,
    "foreign": r"leaf \S+ foreign" + MAIN,
    "damaged": r"leaf \S+ damaged" + MAIN,
    "misdescribed": "leaf sloppy misdescribed" + MAIN,
    "tall": "leaf( descend){900} tall" + MAIN,
}
CUT = {
    "alternate": "leaf handler c faulty",
    "coroutine": "leaf",
    "obscured": "leaf opaque",
    "deep": "leaf( descend){1023}",
    "wide": "leaf( descend){55,65}",
}
# These leave any copy, and are whole once the walker has their rules.
WALKED = {
    "alternate": "leaf handler c faulty alternate" + MAIN,
    "buffered": "leaf spacious buffered" + MAIN,
    "bulky": "leaf( plunge){100} bulky" + MAIN,
    "lifted": "leaf on_stack lifted" + MAIN,
    "switched": "leaf on_stack switched" + MAIN,
    "wide": "leaf( descend){100} wide" + MAIN,
}


def word(frame: Any) -> str:
    module = frame["module"]
    if module.startswith("libc."):
        return "c"
    return str(module if module.startswith("[") and module != "[kernel]" else frame["function"])


@functools.lru_cache(1)
def _words(recording: Recording) -> list[tuple[list[str], bool]]:
    return [([word(f) for f in row["stack"]], row["cut"]) for row in recording.rows("samples")]


def stacks(recording: Recording, function: str) -> list[tuple[str, bool]]:
    """Each stack that has `function` in it, and whether it is cut."""
    return [(" ".join(words), cut) for words, cut in _words(recording) if function in words]


def check_shapes(
    case: unittest.TestCase, recording: Recording, whole: dict[str, str], cut: dict[str, str]
) -> None:
    """Every sample of leaf() has one of these stacks, and each of them was seen.

    The driver limits its time for a copy, so on a busy host a long one can end early.
    Frame pointers skip a caller in a function's first instructions, where one sample may fall.
    """
    may_end_early = recording.summary["engine"] != "driverless"
    seen = set()
    strays = int(recording.summary["stacks"] == "fp")
    for (stack, is_cut), count in Counter(stacks(recording, "leaf")).items():
        if stack.split()[0] == "leaf":
            shapes = cut if is_cut else whole
            names = [name for name, shape in shapes.items() if re.fullmatch(shape, stack)]
            if not names and is_cut and may_end_early and re.fullmatch("leaf( descend)+", stack):
                continue
            if not names and count <= strays:
                strays -= count
                continue
            runs = [(name, len(list(run))) for name, run in itertools.groupby(stack.split())]
            case.assertTrue(names, f"cut: {is_cut}; {runs}")
            seen.update(names)
    case.assertEqual(seen, {*whole, *cut})


def check_walked(case: unittest.TestCase, recording: Recording, whole: dict[str, str]) -> None:
    """leaf() has these stacks and no other, but for copies that were cut short."""
    found = {
        (" ".join(words), cut)
        for (words, cut), row in zip(_words(recording), recording.rows("samples"), strict=True)
        if words[:1] == ["leaf"] and not (cut and row["copied"])
    }
    names = {
        next((name for name, shape in whole.items() if re.fullmatch(shape, stack)), stack)
        for stack, _ in found
    }
    case.assertEqual((names, {cut for _, cut in found}), (set(whole), {False}))


def check_through(case: unittest.TestCase, recording: Recording, function: str, rest: str) -> None:
    """The stacks that have `function` in them end in `rest`, and are whole.

    But the kernel's unwinder gives up in a few instructions of its entry code, and during a
    switch of tasks the user's stack is out of reach, which leaves its first frame alone.
    """
    found = stacks(recording, function)
    case.assertGreater(len(found), 0, function)
    for stack, is_cut in set(found):
        if not (is_cut and stack.endswith(f" {function}")):
            case.assertRegex(stack, f"(^| ){rest}$")
    cut = [stack for stack, is_cut in found if is_cut]
    case.assertEqual([stack for stack in cut if re.match(rest, stack)], [])
    case.assertLessEqual(len(cut), 1 + len(found) // 20, cut)


def check_seen(case: unittest.TestCase, recording: Recording, function: str, pattern: str) -> None:
    found = {stack for stack, _ in stacks(recording, function)}
    case.assertTrue(any(re.search(pattern, stack) for stack in found), found)


def check_vdso_and_kernel(case: unittest.TestCase, recording: Recording) -> None:
    check_through(case, recording, "[vdso]", r"\[vdso\] c vdso" + MAIN)
    check_through(case, recording, "kernel", "kernel" + MAIN)
    check_seen(case, recording, "kernel", r"read_zero .*entry_SYSCALL_64\w*( c)+ kernel ")


def check_32_bits(case: unittest.TestCase, recording: Recording) -> None:
    check_through(case, recording, "leaf32", "leaf32 middle begin _start")
    check_through(case, recording, "[vdso32]", r"\[vdso32\] enter( middle)? begin _start")
    check_seen(case, recording, "[vdso32]", r"read_zero .* \[vdso32\] enter middle ")
