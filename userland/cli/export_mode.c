// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/export_mode.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BY_ALL 0044

/*
 * A group's right is not passed on, since the new file may get another group. A pipe does not
 * tell where its data came from.
 */
static bool is_public(const char *path)
{
	struct stat status;

	if (strcmp(path, "-") != 0 ? stat(path, &status) : fstat(STDIN_FILENO, &status))
		return false;
	return S_ISREG(status.st_mode) && (status.st_mode & READ_BY_ALL) == READ_BY_ALL;
}

mode_t export_mode(const struct options *options, mode_t mode)
{
	for (size_t i = 0; i < options->nr_operands; i++) {
		if (!is_public(options->operands[i]))
			return mode & 0700;
	}
	return mode;
}
