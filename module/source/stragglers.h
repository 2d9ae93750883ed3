/* SPDX-License-Identifier: GPL-2.0-only */
/* A straggler is a CPU or a thread that would hold up the unloading of the module. */
#ifndef KONTEND_SOURCE_STRAGGLERS_H
#define KONTEND_SOURCE_STRAGGLERS_H

struct task_struct;

struct task_struct *kontend_straggling_thread(unsigned long deadline);
int kontend_straggling_cpu(unsigned long deadline);
void kontend_stragglers_wait(void);

#endif
