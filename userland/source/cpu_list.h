/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of CPUs such as "0-3,8" or "0 1". Each function adds to a mask of KONTEND_MAX_CPUS bits. */
#ifndef SOURCE_CPU_LIST_H
#define SOURCE_CPU_LIST_H

#include <stdbool.h>
#include <stdint.h>

bool cpu_list_parse(const char *text, uint64_t *mask);
/* @name is that of a file in /sys/devices/system/cpu. An empty list gives false. */
bool cpu_list_read(const char *name, uint64_t *mask);
bool cpu_list_online(uint64_t *mask);

#endif
