/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef CAPTURE_FREEZE_H
#define CAPTURE_FREEZE_H

/* The name of the lock that keeps writers out of a frozen file system. */
#define FREEZE_LOCK "super_block.s_writers.rw_sem[]"

#endif
