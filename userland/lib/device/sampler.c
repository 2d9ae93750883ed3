// SPDX-License-Identifier: LGPL-2.1-or-later
/* The sampler's ioctls, which no signal interrupts, and its records. */
#include <kontend/sampler.h>

#include <errno.h>
#include <sys/ioctl.h>

static int control(struct kontend *device, unsigned long command, const void *argument)
{
	return ioctl(kontend_fd(device), command, argument) ? -errno : 0;
}

int kontend_get_counter(struct kontend *device, struct kontend_counter_info *counter)
{
	return control(device, KONTEND_IOC_GET_COUNTER, counter);
}

int kontend_set_sampler(struct kontend *device, const struct kontend_sampler_config *config)
{
	return control(device, KONTEND_IOC_SET_SAMPLER, config);
}

int kontend_get_sampler(struct kontend *device, struct kontend_sampler_state *state)
{
	return control(device, KONTEND_IOC_GET_SAMPLER, state);
}

int kontend_watch(struct kontend *device, uint32_t action, uint32_t tid)
{
	const struct kontend_watch watch = { .size = sizeof(watch), .action = action, .tid = tid };

	return control(device, KONTEND_IOC_WATCH, &watch);
}

int kontend_sample_values(const struct kontend_sample_record *record, kontend_value_fn callback,
			  void *data)
{
	const int64_t *value;
	unsigned int count;
	int result = 0;

	if (record->header.size < sizeof(*record))
		return -EBADMSG;
	count = __builtin_popcountll(record->held_mask) + __builtin_popcountll(record->mask);
	if (record->values_offset % sizeof(*value) ||
	    record->values_offset + count * sizeof(*value) > record->header.size)
		return -EBADMSG;

	value = (const void *)((const char *)record + record->values_offset);
	for (uint64_t rest = record->held_mask; rest && !result; rest &= rest - 1)
		result = callback(record, __builtin_ctzll(rest), record->held_ns, *value++, data);
	for (uint64_t rest = record->mask; rest && !result; rest &= rest - 1)
		result = callback(record, __builtin_ctzll(rest), record->time_ns, *value++, data);
	return result;
}
