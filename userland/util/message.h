/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the command tells its user of errors and notes. */
#ifndef UTIL_MESSAGE_H
#define UTIL_MESSAGE_H

/* One line on standard error, after "kontend: ". Name the cause and the next step. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
