# SPDX-License-Identifier: GPL-2.0-only
"""Sphinx settings for the manual."""

project: str = "kontend"
highlight_language: str = "none"
html_show_copyright: bool = False
smartquotes: bool = False

# Source, name, summary, authors, section. Each subcommand's own page comes from its --help.
man_pages: list[tuple[str, str, str, list[str], int]] = [
    ("commands", "kontend", "find which lock a machine is waiting on", [], 1),
    ("library", "libkontend", "read the kernel's lock waits from C", [], 3),
    ("instrumenting", "kontend-trace", "timers, intervals and a flight recorder", [], 3),
    ("abi", "kontend", "the lock contention profiler's device", [], 4),
    ("capture-format", "kontend-capture", "the format of capture files", [], 5),
]
