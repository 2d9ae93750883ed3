// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/private_copy.h"

/* The address of @symbol if the process has it, and otherwise NULL. It is never called. */
#define PROBE(name, symbol) extern void name(void) __asm__(symbol) __attribute__((weak))

PROBE(glibc_version, "gnu_get_libc_version");
PROBE(glibc_error_text, "strerrordesc_np");
PROBE(thread_sanitizer, "__tsan_init");
PROBE(memory_sanitizer, "__msan_init");

enum app_obstacle kontend_shim_obstacle(void)
{
	/* Layers that imitate glibc on musl have the first of these. */
	if (!glibc_version || !glibc_error_text)
		return APP_OBSTACLE_LIBC;
	/* Both would blame the program for the shim, and ThreadSanitizer would miss lock orders. */
	return thread_sanitizer || memory_sanitizer ? APP_OBSTACLE_SANITIZER : APP_OBSTACLE_NONE;
}
