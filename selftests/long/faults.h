/* SPDX-License-Identifier: GPL-2.0-only */
/* A fixture that makes a thread's nth allocation, or copy to or from user space, fail. */
#ifndef LONG_FAULTS_H
#define LONG_FAULTS_H

#include "long/requests.h"

#define DEBUG "/sys/kernel/debug/"
#define PRINTK "/proc/sys/kernel/printk"

FIXTURE(faults)
{
	int fail_nth;
};

/* Not every injector has every setting. */
static inline void set_injectors(const char *setting, const char *value)
{
	static const char *const names[] = { "failslab", "fail_page_alloc", "fail_usercopy" };
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(path, sizeof(path), DEBUG "%s/%s", names[i], setting);
		if (!access(path, F_OK))
			write_file(path, value);
	}
}

FIXTURE_SETUP(faults)
{
	self->fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	if (self->fail_nth < 0)
		SKIP(return, "this kernel has no fault injection");
	set_injectors("verbose", "0");
	/* Spare nothing. */
	set_injectors("ignore-gfp-wait", "N");
	set_injectors("ignore-gfp-highmem", "N");
	set_injectors("min-order", "0");
	set_injectors("require-start", "0");
	/* The allocators print a stack when they fail. A real warning still stops the guest. */
	write_file(PRINTK, "4");
}

FIXTURE_TEARDOWN(faults)
{
	write_file(PRINTK, "5");
}

static inline void fail_at(int fail_nth, unsigned int nth)
{
	char text[16];

	MUST(pwrite(fail_nth, text, snprintf(text, sizeof(text), "%u", nth), 0));
}

/* Did the fault strike? */
static inline bool stop_failing(int fail_nth)
{
	char text[16] = "";
	/* If it has not, it may strike either of these calls instead. */
	bool struck = pread(fail_nth, text, sizeof(text) - 1, 0) > 0 && text[0] == '0';

	while (pwrite(fail_nth, "0", 1, 0) < 0)
		;
	return struck;
}

#endif
