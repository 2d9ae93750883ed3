// SPDX-License-Identifier: LGPL-2.1-or-later
/* What lets any program start with the shim, and says so if its locks cannot be seen. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "lib/trace/private_copy.h"
#include "lib/trace/reader_socket.h"
#include "lib/trace/system.h"

const char *asan_options(void) __asm__("__asan_default_options");
int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
		    void *library) __asm__("__register_atfork");

/* AddressSanitizer wants to come before any library that might replace malloc(). This does not. */
const char *asan_options(void)
{
	return APP_ASAN_OPTION;
}

/* The one that glibc links in statically would crash on another C library. */
__attribute__((visibility("hidden"))) int pthread_atfork(void (*prepare)(void),
							 void (*parent)(void), void (*child)(void))
{
	return stands_aside() ? 0 : register_atfork(prepare, parent, child, NULL);
}

/* Standard error is the program's own, so the command is told instead if there is one. */
__attribute__((constructor)) static void tell_of_obstacle(void)
{
	struct app_notice notice = { .obstacle = kontend_shim_obstacle() };
	const char *name = program_invocation_short_name ?: "", *reader;
	int saved_errno = errno;

	if (!notice.obstacle)
		return;
	for (size_t i = 0; name[i] && i < sizeof(notice.program) - 1; i++)
		notice.program[i] = name[i];
	reader = secure_getenv(APP_ENV_READER);
	if (reader)
		kontend_send_notice(reader, &notice);
	else
		kontend_warn(name, " ", app_obstacle_text(notice.obstacle),
			     ", so the shim cannot see its pthread locks", NULL);
	errno = saved_errno;
}
