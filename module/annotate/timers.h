/* SPDX-License-Identifier: GPL-2.0-only */
/* The list of timers, which outlive their modules. All of these sleep. */
#ifndef KONTEND_ANNOTATE_TIMERS_H
#define KONTEND_ANNOTATE_TIMERS_H

#include <linux/kontend.h>

#define KONTEND_MAX_TIMERS 4096

struct module;

void kontend_timers_retire(struct module *owner, bool print);
void kontend_timers_free(void);
int kontend_timers_read(struct kontend_read_list *request);

#endif
