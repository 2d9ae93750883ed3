// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/machine.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "capture/lock_types.h"
#include "os/clock.h"
#include "os/read_text.h"
#include "source/cpu_list.h"

#define MAX_COMMAND_BYTES 1024

uint64_t machine_now_ns(void)
{
	static __thread int64_t offset_ns;
	static __thread bool known;

	if (!known)
		kontend_read_time_offset(&offset_ns);
	known = true;
	return read_clock_ns(CLOCK_MONOTONIC) - offset_ns;
}

static uint32_t add_cpu_model(struct capture *capture)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256], model[sizeof(line)];
	uint32_t id = 0;

	if (!file)
		return 0;
	while (!id && fgets(line, sizeof(line), file))
		if (sscanf(line, "model name : %255[^\n]", model) == 1)
			id = capture_add_text(capture, model);
	fclose(file);
	return id;
}

/* The line ends with the measured command's name, since its arguments may hold secrets. */
static uint32_t add_command_line(struct capture *capture)
{
	char line[MAX_COMMAND_BYTES + 1];
	ssize_t length = kontend_read_text("/proc/self/cmdline", line, sizeof(line));
	const char *dashes = length > 0 ? memmem(line, length, "\0--", sizeof("\0--")) : NULL;

	if (dashes)
		length = strchr(dashes + sizeof("\0--"), '\0') + 1 - line;
	for (ssize_t i = 0; i < length - 1; i++)
		line[i] = line[i] ?: ' ';
	return length > 0 ? capture_add_string(capture, line, length - 1) : 0;
}

static uint32_t count_cpus(const struct filter *filter)
{
	uint64_t online[KONTEND_MAX_CPUS / 64] = { 0 };
	uint32_t count = 0;

	if (!filter->has_cpus)
		return sysconf(_SC_NPROCESSORS_ONLN);
	if (!cpu_list_online(online))
		memset(online, 0xff, sizeof(online));
	for (size_t i = 0; i < KONTEND_MAX_CPUS / 64; i++)
		count += __builtin_popcountll(online[i] & filter->cpu_mask[i]);
	return count;
}

uint32_t machine_add_node(struct capture *capture, const struct request *request, uint32_t hook)
{
	struct capture_node node = {
		.nr_cpus = count_cpus(&request->filter),
		.hook = hook,
		.cpu_model = add_cpu_model(capture),
		.command = add_command_line(capture),
		.types = request->filter.type_mask ?: KONTEND_DEFAULT_TYPES,
	};
	struct utsname system;

	uname(&system);
	node.name = capture_add_text(capture, request->node_name ?: system.nodename);
	node.kernel_release = capture_add_text(capture, system.release);
	node.wall_offset_ns = read_clock_ns(CLOCK_REALTIME) - machine_now_ns();
	return capture_add_node(capture, &node);
}
