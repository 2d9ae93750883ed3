// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/conceal.h"

#include "capture/lock_types.h"
#include "util/alloc.h"

#define HIDDEN_LOCK "[hidden]"

static uint32_t kernel_frames(struct capture *capture, uint32_t stack)
{
	size_t count, kept = 0;
	const uint32_t *frames = capture_stack(capture, stack, &count);

	while (kept < count && !capture_frame(capture, frames[kept])->user)
		kept++;
	return capture_add_stack(capture, frames, kept);
}

static uint32_t without_object(struct capture *capture, uint32_t id)
{
	struct capture_lock lock = *capture_lock(capture, id);

	lock.object = 0;
	return capture_add_lock(capture, &lock);
}

/* A kernel lock's name has a slash only if it is a file's. */
static bool names_application(const struct capture *capture, const struct capture_site *site)
{
	return !lock_type_in(site->type, KONTEND_KERNEL_TYPES) ||
	       strchr(capture_string(capture, capture_lock(capture, site->lock)->name), '/');
}

static uint32_t conceal_site(struct capture_sink *sink, uint32_t id)
{
	const struct concealer *concealer = container_of(sink, struct concealer, sink);
	struct capture *capture = concealer->capture;
	struct capture_site site = *capture_site(capture, id);

	if (concealer->parts & CONCEAL_TASKS) {
		site.waiter = 0;
		site.holder = 0;
		site.holder_state = KONTEND_HOLDER_UNKNOWN;
	}
	/* No route shows these, and they name threads, cgroups and applications' code. */
	site.holder_wait = 0;
	site.throttled_by = 0;
	/* An object can be a process, as well as a path or an address. */
	site.lock = without_object(capture, site.lock);
	if (!(concealer->parts & CONCEAL_APPS))
		return capture_add_site(capture, &site);
	site.stack = kernel_frames(capture, site.stack);
	site.holder_stack = kernel_frames(capture, site.holder_stack);
	if (names_application(capture, &site)) {
		const struct capture_lock lock = { .name = capture_add_text(capture, HIDDEN_LOCK) };

		site.lock = capture_add_lock(capture, &lock);
	}
	return capture_add_site(capture, &site);
}

static int conceal_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct capture_row copy = *row;

	copy.site = conceal_site(sink, row->site);
	return sink_row(sink->next, &copy);
}

static int conceal_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct capture_waiter copy = *waiter;

	copy.site = conceal_site(sink, waiter->site);
	copy.holder_stack = 0;
	return sink_waiter(sink->next, &copy);
}

/* No route shows holds. */
static int skip_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	return 0;
}

struct capture_sink *concealer_init(struct concealer *concealer, struct capture *capture,
				    unsigned int parts, struct capture_sink *next)
{
	*concealer = (struct concealer){
		.sink = { .next = next,
			  .row = conceal_row,
			  .waiter = conceal_waiter,
			  .hold = skip_hold },
		.capture = capture,
		.parts = parts,
	};
	return parts ? &concealer->sink : next;
}
