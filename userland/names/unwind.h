/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finishes the walk of an application's stack that the module lacked a rule for. */
#ifndef NAMES_UNWIND_H
#define NAMES_UNWIND_H

#include "names/names.h"

struct unwound_stack {
	uint64_t lock; /* as kontend_futex_lock() gives it */
	uint8_t type;
	bool cut;
	uint8_t nr_frames;
	uint64_t frames[KONTEND_MAX_STACK_DEPTH];
};

/* Fill in @stack from @sample, and @teach with the rules that spare the module another. */
void names_unwind(struct names *names, const struct kontend_stack_sample_record *sample,
		  struct unwound_stack *stack, struct kontend_teach *teach);

#endif
