# SPDX-License-Identifier: GPL-2.0
"""Each thread is named for what it waits for, and waits until the input ends."""

import asyncio
import concurrent.futures
import ctypes
import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable

PR_SET_NAME = 15
named = threading.Semaphore(0)


def set_name(name: str) -> None:
    ctypes.CDLL(None).prctl(PR_SET_NAME, name.encode())
    named.release()


def start(name: str, wait: Callable[[], object]) -> None:
    def run() -> None:
        set_name(name)
        wait()

    threading.Thread(target=run).start()
    named.acquire()


lock, reentrant = threading.Lock(), threading.RLock()
lock.acquire()
reentrant.acquire()
ours, theirs = socket.socketpair()
start("lock-plain", lock.acquire)
start("lock-reentrant", reentrant.acquire)
start("condition-event", threading.Event().wait)
start("condition-queue", queue.Queue().get)
start("condition-join", threading.main_thread().join)
start("condition-get", concurrent.futures.Future().result)
start("sleep-time", lambda: time.sleep(1000))
start("io-socket", lambda: ours.recv(1))
start("idle-loop", asyncio.new_event_loop().run_forever)
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(set_name, "idle-pool").result()
print("ready", flush=True)
sys.stdin.read()
os._exit(0)
