// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/unseen.h"

#include <ctype.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "names/proc.h"
#include "util/intern.h"
#include "util/message.h"

#define MAX_NAMED 20
#define MAX_FILES 4096

static struct intern named; /* a set of programs' names */
static struct intern files = { .value_size = sizeof(bool) }; /* device, inode, time -> unseen */
static bool met;

static void name_program(const char *name, size_t length, const char *obstacle)
{
	char shown[sizeof(((struct app_notice *)0)->program) + 1] = "";
	bool added = false;

	met = true;
	for (size_t i = 0; i < length && i < sizeof(shown) - 1; i++)
		shown[i] = iscntrl((unsigned char)name[i]) ? '?' : name[i];
	if (named.count <= MAX_NAMED)
		intern_get(&named, shown, sizeof(shown), &added);
	if (added && named.count > MAX_NAMED)
		message("--user-locks cannot see the pthread locks of further programs either");
	else if (added)
		message("%s %s, so --user-locks cannot see its pthread locks; the module sees all but its spinlocks",
			shown, obstacle);
}

/* The dynamic loader, which can be run as a program, has no interpreter but a library's name. */
static bool has_soname(Elf *elf)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		GElf_Dyn entry;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++)
			if (entry.d_tag == DT_SONAME)
				return true;
	}
	return false;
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
	return has_soname(elf) ? NULL : "is statically linked";
}

/* Why the program at @path ignores LD_PRELOAD, or NULL. */
static const char *find_obstacle(const char *path, const struct stat *status)
{
	const char *obstacle;
	Elf *elf;
	int fd;

	if (((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
	    ((status->st_mode & S_ISGID) && status->st_gid != getgid()))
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

/* @path is in /proc/self/fd, and so leads to the file's own name. */
static bool examine(const char *path, const struct stat *status)
{
	const char *obstacle = find_obstacle(path, status), *name;
	char target[PATH_MAX] = "";

	if (!obstacle)
		return false;
	name = readlink(path, target, sizeof(target) - 1) > 0 ? basename(target) : "a program";
	name_program(name, strlen(name), obstacle);
	return true;
}

static bool check_handle(int handle)
{
	struct stat status;
	bool *unseen, added;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (fstat(handle, &status) || !S_ISREG(status.st_mode))
		return false;
	if (files.count >= MAX_FILES)
		intern_clear(&files);
	unseen = intern_get(&files,
			    (uint64_t[]){ status.st_dev, status.st_ino, status.st_ctim.tv_nsec },
			    3 * sizeof(uint64_t), &added);
	if (added)
		*unseen = examine(path, &status);
	met |= *unseen;
	return *unseen;
}

/* The file is opened just once, as a process may call exec at any time. */
bool unseen_check_file(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC);
	bool unseen = handle >= 0 && check_handle(handle);

	if (handle >= 0)
		close(handle);
	return unseen;
}

bool unseen_check_process(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	return proc_is_ours() && unseen_check_file(path);
}

void unseen_take_notice(const struct app_notice *notice)
{
	name_program(notice->program, strnlen(notice->program, sizeof(notice->program)),
		     app_obstacle_text(notice->obstacle));
}

bool unseen_were_met(void)
{
	bool were_met = met;

	met = false;
	return were_met;
}
