/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Teaches the module unwind rules, and has it forget those that hold only for now. */
#ifndef SOURCE_MODULE_LESSONS_H
#define SOURCE_MODULE_LESSONS_H

#include <kontend/kontend.h>
#include <stddef.h>

/* Starts zeroed but for its device. The functions return 0 or a negative errno. */
struct lessons {
	struct kontend *device;
	struct provisional_rule *provisional; /* the oldest first */
	size_t count;
	size_t capacity;
};

/* @provisional has a bit for each rule that is to be forgotten. */
int lessons_teach(struct lessons *lessons, const struct kontend_teach *teach, uint64_t provisional);
/* Take back the provisional rules that have had their time. */
int lessons_expire(struct lessons *lessons);
/* Take back all of them. */
void lessons_destroy(struct lessons *lessons);

#endif
