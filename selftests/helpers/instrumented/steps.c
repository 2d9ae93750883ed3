// SPDX-License-Identifier: GPL-2.0-only
/* steps WORD...: logs each word, and does what some of them say. */
#include <kontend/trace.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

KONTEND_TIMER(step, "a word");

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		KONTEND_TIMER_ADD(step, 1);
		kontend_log("%s", argv[i]);
		if (!strcmp(argv[i], "abort"))
			abort();
		if (!strcmp(argv[i], "pthread_exit"))
			pthread_exit(NULL);
		/* The child takes the remaining words. */
		if (!strcmp(argv[i], "fork") && fork())
			return wait(NULL) < 0;
		if (!strcmp(argv[i], "exec")) {
			argv[i] = argv[0];
			return execv(argv[0], argv + i);
		}
		if (!strcmp(argv[i], "spawn")) {
			argv[i] = argv[0];
			return posix_spawn(NULL, argv[0], NULL, NULL, argv + i, environ) ||
			       wait(NULL) < 0;
		}
	}
	return 0;
}
