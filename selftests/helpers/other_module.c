// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into a program, this makes the module look like that of another release.
 * OTHER_MODULE says which:
 *
 *	older		one without KONTEND_FEATURE_SLEEPS
 *	blameless	one without KONTEND_FEATURE_BLAME
 *	newer		one with unknown features, and unknown records in lists
 *	broken		one with the next ABI version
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

#define UNKNOWN_RECORD 0x3fff

static bool playing(const char *role)
{
	return !strcmp(getenv("OTHER_MODULE") ?: "", role);
}

static void alter_info(struct kontend_info *info)
{
	if (playing("older"))
		info->features &= KONTEND_FEATURE_SLEEPS - 1;
	if (playing("blameless"))
		info->features &= KONTEND_FEATURE_BLAME - 1;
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

/* Returns the error with which a module that knows no sleeps refuses a call, or 0. */
static int older_error(unsigned long command, const void *argument)
{
	const __u32 unknown_types = (1U << KONTEND_LOCK_USER) - (1U << KONTEND_LOCK_SOCKET);
	const struct kontend_read_waiters *waiters = argument;
	const struct kontend_config *config = argument;

	if (command == KONTEND_IOC_CONFIGURE || command == KONTEND_IOC_RESIDENT_ENABLE)
		return config->flags >= KONTEND_CONFIG_SLEEPS ||
				       (config->type_mask & unknown_types) ?
			       EINVAL :
			       0;
	if (command == KONTEND_IOC_READ_WAITERS)
		return waiters->flags >= KONTEND_WAITERS_SLEEPS ? EINVAL : 0;
	return command >= KONTEND_IOC_READ_STACK_SAMPLES ? ENOTTY : 0;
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

	if (ours && playing("older") && older_error(request, argument)) {
		errno = older_error(request, argument);
		return -1;
	}
	result = syscall(SYS_ioctl, fd, request, argument);
	if (ours && !result)
		alter_result(request, argument);
	return result;
}
