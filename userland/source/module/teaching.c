// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/teaching.h"

#include <errno.h>
#include <poll.h>

#include "names/names.h"
#include "source/machine.h"
#include "source/module/device.h"
#include "util/units.h"

#define BRIEF_NS (200 * NS_PER_MS)
#define BRIEF_POLL_MS 20

int teach_from_sleepers(struct kontend *device, struct stack_samples *samples)
{
	const uint32_t flags = KONTEND_WAITERS_SLEEPERS | KONTEND_WAITERS_SLEEPS;

	return device_explain(kontend_read_waiters(device, flags, stack_samples_take, samples),
			      "look at the sleeping threads");
}

int teach_from_queue(struct stack_samples *samples, bool *overflowed)
{
	uint64_t unsampled = 0;
	int err = stack_samples_drain(samples, &unsampled);

	*overflowed = unsampled;
	return err == -ENODATA ? 0 : device_explain(err, "read stack samples");
}

static void teach_for_a_moment(struct kontend *device)
{
	struct source_context context = { .capture = capture_new() };
	struct pollfd pending = { .fd = kontend_fd(device), .events = POLLIN };
	struct spool *spool = spool_new(device);
	struct stack_samples *samples;
	uint64_t end_ns;
	bool overflowed;
	int err;

	context.names = names_new(context.capture, NULL, 0, false);
	samples = stack_samples_new(&context, device, spool);
	spool_enable(spool, false);
	err = teach_from_sleepers(device, samples);
	end_ns = machine_now_ns() + BRIEF_NS;
	while (!err && machine_now_ns() < end_ns) {
		poll(&pending, 1, BRIEF_POLL_MS);
		err = teach_from_queue(samples, &overflowed);
	}
	stack_samples_free(samples);
	spool_free(spool);
	names_free(context.names);
	capture_free(context.capture);
}

struct kontend *teach_briefly(const struct kontend_config *config)
{
	struct kontend_config brief = *config;
	struct kontend *device;

	brief.flags &= KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_CPU_FILTER |
		       KONTEND_CONFIG_DESCENDANTS;
	brief.flags |= KONTEND_CONFIG_STATS;
	brief.table_bytes = KONTEND_MIN_TABLE_BYTES;
	brief.ring_bytes = 0;
	brief.min_wait_ns = 0;
	if (kontend_open(&device))
		return NULL;
	if (kontend_configure(device, &brief) || kontend_enable(device)) {
		kontend_close(device);
		return NULL;
	}
	teach_for_a_moment(device);
	return device;
}

void forget_sample(struct wait_place *place, struct unsampled_place *copy)
{
	const uint64_t *frames = kontend_stack_frames(place->record, place->stack);
	size_t nr_kernel = place->stack->nr_kernel;

	copy->header = *place->record;
	copy->header.flags &= ~(KONTEND_FLAG_SAMPLED | KONTEND_FLAG_BLAME);
	copy->stack = (struct kontend_stack){ offsetof(struct unsampled_place, frames), nr_kernel,
					      place->stack->nr_user - 1 };
	memcpy(copy->frames, frames, nr_kernel * sizeof(*frames));
	memcpy(copy->frames + nr_kernel, frames + nr_kernel + 1,
	       copy->stack.nr_user * sizeof(*frames));
	place->record = &copy->header;
	place->stack = &copy->stack;
}
