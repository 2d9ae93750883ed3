/* SPDX-License-Identifier: GPL-2.0-only */
/* Running a function on another CPU, which may be stuck or may not want to be disturbed. */
#ifndef KONTEND_DEVICE_VISIT_H
#define KONTEND_DEVICE_VISIT_H

#include <linux/types.h>

bool kontend_visit(unsigned int cpu, void (*function)(void *), void *argument);
void kontend_visit_exit(void);

#endif
