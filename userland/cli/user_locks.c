// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/user_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "names/proc.h"
#include "util/alloc.h"
#include "util/message.h"

#define SHIM "libkontend-pthread.so"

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

static const char *obstacle_in_elf(Elf *elf)
{
	GElf_Phdr segment;

	if (elf_kind(elf) != ELF_K_ELF)
		return NULL;
	if (gelf_getclass(elf) != (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32))
		return "is built for another word size";
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_INTERP)
			return NULL;
	}
	return "is statically linked";
}

/* Why the program at @path ignores LD_PRELOAD, or NULL. */
static const char *find_obstacle(const char *path)
{
	const char *obstacle;
	struct stat status;
	Elf *elf;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	    ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
		return "is setuid or setgid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	obstacle = obstacle_in_elf(elf);
	elf_end(elf);
	close(fd);
	return obstacle;
}

static void check_command(const char *command)
{
	char *path = find_program(command);
	const char *obstacle = path ? find_obstacle(path) : NULL;

	if (obstacle)
		message("%s %s, so --user-locks cannot see its pthread locks; it can report waits itself with kontend_lock_waited()",
			command, obstacle);
	free(path);
}

int user_locks_preload(const char *command)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char *shim = find_shim(), *list;
	int err = 0;

	if (!shim) {
		message("--user-locks: " SHIM " is neither beside kontend nor in " LIBDIR
			"; run 'make install'");
		return -ENOENT;
	}
	/* Last, as a sanitizer's library has to be first. A second copy would count waits twice. */
	list = xasprintf("%s%s%s", others, others[0] ? ":" : "", shim);
	if (strpbrk(shim, " :")) {
		message("--user-locks: LD_PRELOAD cannot hold '%s'; install kontend in a path without spaces and colons",
			shim);
		err = -EINVAL;
	} else if (!strstr(others, SHIM) && setenv("LD_PRELOAD", list, 1)) {
		err = -errno;
		message("--user-locks: cannot set LD_PRELOAD: %s", strerror(-err));
	}
	if (!err && command)
		check_command(command);
	free(list);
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

	proc_read_maps(pid, found_mapping, &survey);
	if (!survey.readable || survey.has_shim)
		return;
	shim = find_shim();
	message("process %d runs without the shim, so its pthread locks cannot be seen; restart it with LD_PRELOAD=%s",
		pid, shim ?: SHIM);
	free(shim);
}
