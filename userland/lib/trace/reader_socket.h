/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sending to the kontend command that started this process. @address is APP_ENV_READER's value. */
#ifndef LIB_TRACE_READER_SOCKET_H
#define LIB_TRACE_READER_SOCKET_H

#include "layout/ring_file.h"

#pragma GCC visibility push(hidden)

/* Send the descriptor of the shared memory, unless @fd is -1. */
void kontend_send_memory(const char *address, int fd);
/* This one works with any C library. */
void kontend_send_notice(const char *address, const struct app_notice *notice);

#pragma GCC visibility pop

#endif
