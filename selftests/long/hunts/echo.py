# SPDX-License-Identifier: GPL-2.0-only
"""A thread answers a client, while a "thread" or a "process" computes, as the argument says.

It prints the ids of those two threads on standard error, and a line for each answer.
"""
import os
import socket
import sys
import threading
import time


def compute(server: int) -> None:
    while server in (os.getpid(), os.getppid()):
        sum(range(100_000))


def answer(connection: socket.socket) -> None:
    print(threading.get_native_id(), os.getpid(), file=sys.stderr, flush=True)
    while request := connection.recv(16):
        connection.send(request)
        print("answered", flush=True)


def ask(connection: socket.socket) -> None:
    while connection.send(b"ping") and connection.recv(16):
        time.sleep(0.001)


def main() -> None:
    server = os.getpid()
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        ours.close()
        ask(theirs)
    elif sys.argv[1] == "process" and os.fork() == 0:
        compute(server)
    else:
        threading.Thread(target=answer, args=(ours,)).start()
        if sys.argv[1] == "thread":
            compute(server)


main()
