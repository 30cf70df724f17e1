# SPDX-License-Identifier: GPL-2.0
"""Runs two rounds of 250 threads. Each is called after its function, and works without the GIL.

The second round gets the stacks, and so the IDs, of the first.
"""

import threading
import zlib
from time import thread_time

THREADS = 250
DATA = bytes(range(256)) * 400
barrier = threading.Barrier(THREADS)


def work(name: str) -> None:
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    barrier.wait()
    end = thread_time() + 0.0006
    while thread_time() < end:
        zlib.adler32(DATA)
    barrier.wait()


for first in 0, THREADS:
    names = [f"in_{first + number}" for number in range(THREADS)]
    exec("".join(f"def {name}(): work('{name}')\n" for name in names))
    threads = [threading.Thread(target=globals()[name]) for name in names]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
