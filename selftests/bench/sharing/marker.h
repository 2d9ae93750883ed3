/* SPDX-License-Identifier: GPL-2.0-only */
/* An instruction that does nothing, but tells the plugin to start or stop watching. */
#ifndef BENCH_SHARING_MARKER_H
#define BENCH_SHARING_MARKER_H

#define MARKER "nopl 0x544e4f4b(%rax)"
#define MARKER_BYTES "\x0f\x1f\x80KONT"

#endif
