/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command keeps off isolated and nohz_full CPUs. What it starts may use them. */
#ifndef CLI_AFFINITY_H
#define CLI_AFFINITY_H

/* Call this before any thread starts. It does nothing if only such CPUs are allowed. */
void affinity_leave_isolated(void);
/* In a child that is about to execute a program. */
void affinity_restore_inherited(void);

#endif
