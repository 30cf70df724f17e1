# SPDX-License-Identifier: GPL-2.0
"""Fetches and builds what every guest needs, side by side. A guest would do so one by one."""

from concurrent.futures import ThreadPoolExecutor

from . import qemu
from .kernel import Kernel

with ThreadPoolExecutor() as pool:
    for job in [pool.submit(qemu.binary), pool.submit(lambda: Kernel("6.12").decompressed())]:
        job.result()
