# SPDX-License-Identifier: GPL-2.0-only
"""A service with a large index in memory. It maps a buffer for each request, and prints a line."""
import mmap
import time


def serve(index: mmap.mmap) -> None:
    while True:
        with mmap.mmap(-1, 1 << 20) as buffer:
            buffer.write(index[:4096])
        print("served", flush=True)
        time.sleep(0.01)


serve(mmap.mmap(-1, 512 << 20, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE))
