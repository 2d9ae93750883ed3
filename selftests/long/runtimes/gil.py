# SPDX-License-Identifier: GPL-2.0-only
"""A thread keeps the GIL in calls that never let go of it. Prints the victim's wait in ns."""
import ctypes
import threading
import time

keeping = ctypes.PyDLL(None)
PR_SET_NAME = 15


def named(name, run):
    def begin():
        keeping.prctl(PR_SET_NAME, name)
        run()

    thread = threading.Thread(target=begin, daemon=True)
    thread.start()
    return thread


def victim():
    global waited
    for _ in range(5):
        start = time.monotonic_ns()
        time.sleep(0.001)
        waited += time.monotonic_ns() - start - 1_000_000


waited = 0
named(b"idle", threading.Event().wait)
print("ready", flush=True)
input()
thread = named(b"victim", victim)
while thread.is_alive():
    keeping.usleep(400_000)
print(waited, "done", sep="\n", flush=True)
time.sleep(3600)
