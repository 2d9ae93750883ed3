// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/small_file.h"

#include <string.h>

#include "lib/trace/system.h"

bool small_file_has(const char *path, const char *text)
{
	char start[256];

	return kontend_read_text(path, start, sizeof(start)) > 0 && strstr(start, text);
}
