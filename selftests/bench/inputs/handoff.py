# SPDX-License-Identifier: GPL-2.0
"""handoff.py SECONDS: two threads that keep waiting for each other."""

import json
import queue
import sys
import threading
import time

items: queue.Queue[int] = queue.Queue(2)


def consume() -> None:
    while items.get():
        json.dumps(list(range(300)))


threading.Thread(target=consume).start()
while time.process_time() < float(sys.argv[1]):
    items.put(sum(range(3000)))
items.put(0)
