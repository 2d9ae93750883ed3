// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/shim.h"

#include "layout/ring_file.h"
#include "names/internal.h"
#include "names/processes.h"

bool names_has_shim(struct names *names, uint32_t pid)
{
	return processes_has_file(names->processes, pid, "/" APP_SHIM_NAME);
}

bool names_has_shim_frame(struct names *names, uint32_t pid, const uint64_t *frames, size_t count)
{
	processes_need_code(names->processes, pid);
	for (size_t i = 0; i < count; i++) {
		uint64_t offset;
		struct binary *binary =
			processes_find_code(names->processes, pid, frames[i] - (i > 0), &offset);

		if (binary && strstr(binary_path(binary), "/" APP_SHIM_NAME))
			return true;
	}
	return false;
}
