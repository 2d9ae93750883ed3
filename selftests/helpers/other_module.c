// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into a program, this makes the module look like that of another release.
 * OTHER_MODULE says which:
 *
 *	older	release 0.1, without the ioctls, flags and features that came later
 *	newer	one with unknown features, and unknown records in lists
 *	broken	one with the next ABI version
 */
#include <errno.h>
#include <linux/kontend.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RELEASED_FEATURES (2 * KONTEND_FEATURE_TASK_STACKS - 1)
#define RELEASED_FLAGS (2 * KONTEND_CONFIG_MERGE_INSTANCES - 1)
#define LAST_RELEASED_IOCTL KONTEND_IOC_RESIDENT_ATTACH
#define UNKNOWN_RECORD 0x3fff

static bool playing(const char *role)
{
	return !strcmp(getenv("OTHER_MODULE") ?: "", role);
}

static int older_refuses(unsigned long command, const struct kontend_config *config)
{
	if (command > LAST_RELEASED_IOCTL)
		return -ENOTTY;
	if (command != KONTEND_IOC_CONFIGURE && command != KONTEND_IOC_RESIDENT_ENABLE)
		return 0;
	return config->flags & ~RELEASED_FLAGS ? -EINVAL : 0;
}

static void alter_info(struct kontend_info *info)
{
	if (playing("older"))
		info->features &= RELEASED_FEATURES;
	if (playing("newer"))
		info->features |= ~0ULL << 32;
	if (playing("broken"))
		info->abi_version++;
}

static void add_unknown_record(struct kontend_batch *batch)
{
	struct kontend_record record = { .type = UNKNOWN_RECORD, .size = sizeof(record) };
	char *buffer = (char *)(unsigned long)batch->buffer;

	if (batch->capacity - batch->used < sizeof(record))
		return;
	memmove(buffer + sizeof(record), buffer, batch->used);
	memcpy(buffer, &record, sizeof(record));
	batch->used += sizeof(record);
}

static void alter_result(unsigned long command, void *argument)
{
	if (command == KONTEND_IOC_GET_INFO)
		alter_info(argument);
	if (!playing("newer"))
		return;
	if (command == KONTEND_IOC_READ_STATS)
		add_unknown_record(&((struct kontend_read_stats *)argument)->batch);
	if (command == KONTEND_IOC_READ_WAITERS)
		add_unknown_record(&((struct kontend_read_waiters *)argument)->batch);
	if (command == KONTEND_IOC_READ_NAMES || command == KONTEND_IOC_READ_TIMERS)
		add_unknown_record(&((struct kontend_read_list *)argument)->batch);
}

int ioctl(int fd, unsigned long request, ...)
{
	bool ours = _IOC_TYPE(request) == KONTEND_IOC_TYPE;
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);

	result = ours && playing("older") ? older_refuses(request, argument) : 0;
	if (result) {
		errno = -result;
		return -1;
	}
	result = syscall(SYS_ioctl, fd, request, argument);
	if (ours && !result)
		alter_result(request, argument);
	return result;
}
