// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched.h>

#include "scenarios.h"

/* Makes the names "name 0" and so on, with interrupts off. -ENOSPC at the first without room. */
int annotated_names(u64 count)
{
	char text[32];
	u64 i;

	for (i = 0; i < count; i++) {
		u32 name;

		snprintf(text, sizeof(text), "name %llu", i);
		local_irq_disable();
		name = kontend_name(text);
		local_irq_enable();
		if (name == kontend_find_name("(too many names)"))
			return -ENOSPC;
		if (!HOLDS(!strcmp(kontend_name_text(name), text)) ||
		    !HOLDS(kontend_find_name(text) == name))
			return -EDOM;
		cond_resched();
	}
	return 0;
}

int annotated_count(u64 times)
{
	while (times--) {
		KONTEND_COUNTER_ADD("down", -1);
		cond_resched();
	}
	return 0;
}

#define TEXT_BYTES 128

static int append_interval(const struct kontend_interval *interval, void *text)
{
	size_t used = strlen(text);

	snprintf(text + used, TEXT_BYTES - used, "%s %lld %lld %u;", interval->name,
		 interval->start_ns, interval->end_ns, interval->level);
	return interval->tid != current->pid;
}

static int append_counter(const char *name, s64 value, void *text)
{
	size_t used = strlen(text);

	snprintf(text + used, TEXT_BYTES - used, "%s=%lld;", name, value);
	return 0;
}

static bool reads_as(struct kontend_profiler *profiler, const char *expected)
{
	char text[TEXT_BYTES] = "";

	if (!kontend_profiler_read_intervals(profiler, append_interval, text) &&
	    !kontend_profiler_read_counters(profiler, append_counter, text) &&
	    !strcmp(text, expected))
		return true;
	pr_err("expected '%s', read '%s'\n", expected, text);
	return false;
}

static bool copies_are_apart(struct kontend_profiler *own, struct kontend_profiler **copy)
{
	u32 a = kontend_name("a"), b = kontend_name_n("bc", 1);

	kontend_profiler_reset(own, 1000);
	kontend_profiler_interval(own, a, 900, 1500, KONTEND_LEVEL_INFO);
	kontend_profiler_interval(own, a, 1, 2, KONTEND_LEVEL_DEBUG);
	kontend_profiler_interval(own, b, 3000, 2000, KONTEND_LEVEL_IMPORTANT);
	kontend_profiler_interval(own, b, 4000, 5000, KONTEND_LEVEL_INFO);
	kontend_profiler_add(own, a, -3);
	kontend_profiler_set(own, b, 8);
	if (!HOLDS(kontend_profiler_dropped(own) == 1) || !HOLDS(!kontend_profiler_copy(own, copy)))
		return false;

	kontend_profiler_reset(own, 2000);
	kontend_profiler_interval(own, b, 2001, 2002, KONTEND_LEVEL_INFO);
	return HOLDS(reads_as(own, "b 1 2 1;a=0;b=0;")) && HOLDS(!kontend_profiler_dropped(own)) &&
	       HOLDS(reads_as(*copy, "a -100 500 1;b 2000 2000 2;a=-3;b=8;")) &&
	       HOLDS(kontend_profiler_base_ns(*copy) == 1000) &&
	       HOLDS(!kontend_profiler_counter(NULL, a));
}

static bool default_is_copied(struct kontend_profiler **copy)
{
	u64 before_ns = kontend_time_ns();

	kontend_reset();
	KONTEND_COUNTER_ADD("shared", 4);
	return HOLDS(kontend_profiler_base_ns(NULL) >= before_ns) &&
	       HOLDS(kontend_profiler_read_intervals(NULL, append_interval, NULL) == -EOPNOTSUPP) &&
	       HOLDS(!kontend_profiler_copy(NULL, copy)) && HOLDS(reads_as(*copy, "shared=4;"));
}

int annotated_profilers(u64 unused)
{
	struct kontend_profiler *own, *copy = NULL, *default_copy = NULL;
	bool passed = HOLDS(kontend_profiler_new_sized(&own, U32_MAX) == -EINVAL) &&
		      HOLDS(!kontend_profiler_new_sized(&own, 2)) && copies_are_apart(own, &copy) &&
		      default_is_copied(&default_copy);

	kontend_profiler_free(own);
	kontend_profiler_free(copy);
	kontend_profiler_free(default_copy);
	return passed ? 0 : -EDOM;
}
