// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/user_locks.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "names/proc.h"
#include "source/apps/unseen.h"
#include "util/alloc.h"
#include "util/message.h"

#define SHIM APP_SHIM_NAME

#ifndef LIBDIR
#define LIBDIR "/usr/local/lib"
#endif

/* In the build tree, or in an installation that may have been moved. The caller frees it. */
static char *find_shim(void)
{
	static const char *const places[] = { ".", "../lib", "../lib64", "../lib/*-linux-*" };
	char *directory = realpath("/proc/self/exe", NULL), *shim = NULL;

	if (directory)
		*strrchr(directory, '/') = '\0';
	for (size_t i = 0; directory && !shim && i < ARRAY_SIZE(places); i++) {
		char *pattern = xasprintf("%s/%s/" SHIM, directory, places[i]);
		glob_t found;

		if (!glob(pattern, GLOB_NOCHECK, NULL, &found)) {
			shim = realpath(found.gl_pathv[0], NULL);
			globfree(&found);
		}
		free(pattern);
	}
	free(directory);
	return shim ?: realpath(LIBDIR "/" SHIM, NULL);
}

/* The file that execvp() would run, for the caller to free; or NULL. */
static char *find_program(const char *command)
{
	const char *list = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(command, '/'))
		return xasprintf("%s", command);
	for (;;) {
		int length = (int)strcspn(list, ":");
		char *path = xasprintf("%.*s%s%s", length, list, length ? "/" : "", command);

		if (!access(path, X_OK))
			return path;
		free(path);
		if (!list[length])
			return NULL;
		list += length + 1;
	}
}

static void check_command(const char *command)
{
	char *path = find_program(command);

	if (path)
		unseen_check_file(path);
	free(path);
}

/* Add @item to the end of the list in the variable @name, unless the list has @sign. */
static int add_to_variable(const char *name, const char *item, const char *sign)
{
	const char *others = getenv(name) ?: "";
	char *list = xasprintf("%s%s%s", others, others[0] ? ":" : "", item);
	int err = !strstr(others, sign) && setenv(name, list, 1) ? -errno : 0;

	if (err)
		message("--user-locks: cannot set %s: %s", name, strerror(-err));
	free(list);
	return err;
}

int user_locks_preload(const char *command)
{
	char *shim = find_shim();
	int err;

	if (!shim) {
		message("--user-locks: " SHIM " is neither beside kontend nor in " LIBDIR
			"; run 'make install'");
		return -ENOENT;
	}
	if (strpbrk(shim, " :")) {
		message("--user-locks: LD_PRELOAD cannot hold '%s'; install kontend in a path without spaces and colons",
			shim);
		err = -EINVAL;
	} else {
		/* A second copy of the shim would count waits twice. */
		err = add_to_variable("LD_PRELOAD", shim, SHIM);
	}
	/* The shim gives the same default, but a program's own defaults take its place. */
	if (!err)
		err = add_to_variable("ASAN_OPTIONS", APP_ASAN_OPTION, APP_ASAN_OPTION);
	if (!err && command)
		check_command(command);
	free(shim);
	return err;
}

struct survey {
	bool readable;
	bool has_shim;
};

static void found_mapping(const struct file_mapping *mapping, void *data)
{
	struct survey *survey = data;

	survey->readable = true;
	survey->has_shim |= !!strstr(mapping->path, "/" SHIM);
}

void user_locks_check(pid_t pid)
{
	struct survey survey = { 0 };
	char *shim;

	if (unseen_check_process(pid))
		return;
	proc_read_maps(pid, found_mapping, &survey);
	if (!survey.readable || survey.has_shim)
		return;
	shim = find_shim();
	message("process %d runs without the shim, so only the module sees its pthread locks, and nothing its spinlocks; for those, restart it with LD_PRELOAD=%s",
		pid, shim ?: SHIM);
	free(shim);
}
