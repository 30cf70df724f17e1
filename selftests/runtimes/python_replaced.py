# SPDX-License-Identifier: GPL-2.0
"""Makes, runs and frees 1,000 functions, and prints how many addresses they had.

Number N is called by caller_N. It is like the one before but for its name, its file or its line.
"""

import gc
from time import sleep, thread_time

ROUNDS = 1000


def make(number: int) -> dict[str, object]:
    name, file, gap = (number + 2) // 3, (number + 1) // 3, number // 3 % 20
    source = f"def f{name:04}(end):\n" + "\n" * gap + "    while clock() < end: sum(range(500))"
    names: dict[str, object] = {"clock": thread_time}
    exec(compile(source, f"m{file:04}.py", "exec"), names)
    return names


def run(number: int) -> int:
    function = make(number).popitem()[1]
    globals()[f"caller_{number}"](function, thread_time() + 0.0005)
    if number % 200 == 0:
        sleep(0.05)
    address = id(function.__code__)  # type: ignore[attr-defined]
    del function
    gc.collect(0)
    return address


if __name__ == "__main__":
    exec("".join(f"def caller_{number}(f, end): f(end)\n" for number in range(ROUNDS)))
    print(len({run(number) for number in range(ROUNDS)}))
