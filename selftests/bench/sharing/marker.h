/* SPDX-License-Identifier: GPL-2.0-only */
/* An instruction that does nothing, but tells the plugin to start or stop watching. */
#ifndef BENCH_SHARING_MARKER_H
#define BENCH_SHARING_MARKER_H

#define MARKER_BYTES 0x0f, 0x1f, 0x80, 0x4b, 0x4f, 0x4e, 0x54

#endif
