/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finishes the walk of an application's stack that the module lacked a rule for. */
#ifndef NAMES_UNWIND_H
#define NAMES_UNWIND_H

#include "names/names.h"

struct unwound_stack {
	uint64_t lock; /* as kontend_futex_lock() gives it */
	uint64_t layout;
	bool shared; /* other processes may use its futex */
	uint8_t type;
	bool cut;
	uint8_t nr_frames;
	uint64_t frames[KONTEND_MAX_STACK_DEPTH];
};

struct unwound {
	struct unwound_stack stack;
	bool was_idle; /* the module took it for a sleep on no lock */
	unsigned int hidden; /* CAPTURE_HIDDEN_* */
	struct kontend_teach teach; /* the rules that spare the module another such sample */
	/*
	 * A bit for each of those that should be forgotten soon: it says only that nothing is known
	 * yet, or its frame tells of hidden locks and should be seen again.
	 */
	uint64_t provisional;
};

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);
/* @now_ns is by the clock of @sample. */
void unwinder_run(struct unwinder *unwinder, struct names *names,
		  const struct kontend_stack_sample_record *sample, uint64_t now_ns,
		  struct unwound *result);

#endif
