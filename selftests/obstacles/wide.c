// SPDX-License-Identifier: GPL-2.0-only
/* The same instructions at the same offsets, but with a larger stack frame. */
#define FRAME_BYTES 512
#include "contenders.c"
