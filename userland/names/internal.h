/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state that the files behind names.h and app.h share. */
#ifndef NAMES_INTERNAL_H
#define NAMES_INTERNAL_H

#include "capture/capture.h"
#include "names/pods.h"
#include "util/intern.h"

/* What names/runtimes.h says of a function, for one type of lock. */
struct runtime_function {
	const char *lock_name;
	bool is_lock_code;
};

struct names {
	struct capture *capture;
	uint32_t node;
	uint32_t generation; /* of the dictionary whose ids the caches below hold */
	const struct kernel_layout *layout; /* or NULL */
	struct app_locks *app_locks; /* NULL without a layout */
	struct objects *objects; /* likewise */
	struct kallsyms *kallsyms; /* likewise, and until names_await_symbols() */
	struct locks *locks; /* as @kallsyms */
	struct symbol_reader *reader; /* while symbols are being read */
	struct sideband *sideband; /* or NULL */
	struct processes *processes;
	struct cgroups *cgroups;
	uint32_t nr_new_cgroups; /* that the sideband has told @cgroups of */
	struct pods pods;
	struct intern stacks; /* struct raw_stack -> struct named_stack */
	unsigned int late_loads; /* as debug_files_late_loads() was when @stacks was emptied */
	struct intern tasks; /* struct kontend_task -> task id */
	struct intern threads; /* the same, with only what names_thread() was given */
	struct intern functions; /* a lock type and a string id -> struct runtime_function */
	struct app_places *app_places;
	uint64_t batch;
};

/* Empty the caches if the dictionary has been reset. Call before using any of them. */
void names_check_generation(struct names *names);
/* The id of the frame that ends a stack's kernel or @user part, if that was cut. */
uint32_t names_truncated_frame(struct names *names, bool user);

#endif
