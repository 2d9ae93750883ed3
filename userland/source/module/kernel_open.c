// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens the module's source, on a recorder of its own or on the resident one. */
#include "source/module/kernel.h"

#include <errno.h>

#include "ring/reader.h"
#include "source/module/config.h"
#include "source/module/kernel_state.h"
#include "util/alloc.h"
#include "util/message.h"

static int get_cache(const struct kernel_layout *layout, struct kontend_cache *cache)
{
	return kontend_get_cache(container_of(layout, struct kernel, layout)->device, cache);
}

static int get_region(const struct kernel_layout *layout, struct kontend_region *region)
{
	return kontend_get_region(container_of(layout, struct kernel, layout)->device, region);
}

static int get_file(const struct kernel_layout *layout, struct kontend_file *file)
{
	return kontend_get_file(container_of(layout, struct kernel, layout)->device, file);
}

static int get_object(const struct kernel_layout *layout, struct kontend_object *object)
{
	return kontend_get_object(container_of(layout, struct kernel, layout)->device, object);
}

/* With totals=0 nothing is hooked until a recorder runs, so run one for a moment. */
static uint32_t find_hook(struct kontend *device)
{
	const struct kontend_config brief = {
		.size = sizeof(brief),
		.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_NO_STACKS,
		.table_bytes = KONTEND_MIN_TABLE_BYTES,
	};
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend *other;

	if (kontend_get_info(device, &info) || info.hook != KONTEND_HOOK_IDLE ||
	    kontend_open(&other))
		return info.hook;
	if (!kontend_configure(other, &brief) && !kontend_enable(other))
		kontend_get_info(other, &info);
	kontend_close(other);
	return info.hook;
}

static int open_recorder(struct kernel *kernel)
{
	struct request *request = &kernel->context->request;
	struct kontend_config config;
	int err;

	if (!kernel->has_sleeps)
		request->wants &= ~WANT_THREAD_TIMES;
	config = config_of_request(request);
	if (!kernel->has_sleeps)
		config_leave_out_sleeps(&config);
	if (!device_has_blame(kernel->device))
		config.flags &= ~KONTEND_CONFIG_BLAME;
	err = device_explain_config(kontend_configure(kernel->device, &config));
	kernel->has_recorder = true;
	kernel->context->has_waits = context_wants(kernel->context, WANT_WAITS);
	if (err || !context_wants(kernel->context, WANT_EVENTS))
		return err;
	return device_explain(kontend_reader_open(kernel->device, &kernel->reader),
			      "map the rings");
}

/* Copy what the resident recorder's rings hold now, since it goes on writing over them. */
static int freeze_rings(struct kernel *kernel)
{
	int err = kontend_reader_open(kernel->device, &kernel->reader);

	if (err == -ENODATA)
		message("the resident recorder keeps no events; run 'kontend disable' and 'kontend flush', then 'kontend enable --ring-size 1M'");
	else if (err == -EXDEV)
		message("the resident recorder's events can be read only from the initial pid namespace; run this there");
	else if (err)
		device_explain(err, "map the rings");
	else
		kontend_reader_freeze(kernel->reader);
	return err;
}

static int attach_resident(struct kernel *kernel)
{
	struct source_context *context = kernel->context;
	struct kontend_config config = { .size = sizeof(config) };
	int err = kontend_resident_attach(kernel->device);
	struct request resident;

	if (!err)
		err = kontend_get_config(kernel->device, &config);
	if (err == -ENOENT) {
		message("the resident recorder has not been enabled; run 'kontend enable' first");
		return err;
	}
	if (err)
		return device_explain(err, "attach to the resident recorder");

	/* What was asked when it was enabled decides what its data covers. */
	resident = request_of_config(&config);
	context->request.filter = resident.filter;
	if (!(config.flags & KONTEND_CONFIG_SLEEPS))
		context->request.filter.type_mask = (config.type_mask ?: KONTEND_DEFAULT_TYPES) &
						    KONTEND_TRACED_TYPES;
	context->request.user_stacks = resident.user_stacks;
	context->has_waits = resident.wants & WANT_WAITS;
	kernel->has_sleeps = config.flags & KONTEND_CONFIG_SLEEPS;
	return context_wants(context, WANT_EVENTS) ? freeze_rings(kernel) : 0;
}

int kernel_source_open(struct source_context *context, struct kontend *device)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	int err = 0;

	source_add(context, &kernel->source, &kernel_ops);
	kernel->context = context;
	kernel->device = device;
	kernel->layout = (struct kernel_layout){ get_cache, get_region, get_file, get_object };
	kernel->annotations = annotations_new(context, device);
	kernel->spool = spool_new(device);
	kernel->samples = stack_samples_new(context, device, kernel->spool);
	kernel->blames = blames_new(context, device, kernel->samples);
	kernel->open_holders =
		(struct open_holders){ .context = context, .blames = kernel->blames };
	kernel->finds_holders = device_has_blame(device) &&
				!(context->request.merges & MERGE_HOLDERS);
	kernel->has_sleeps =
		device_has_sleeps(device, context->request.origin == FROM_MACHINE &&
						  request_needs_sleeps(&context->request));

	if (context->request.origin == FROM_RESIDENT)
		err = attach_resident(kernel);
	else if (context_wants(context, WANT_RECORDING))
		err = open_recorder(kernel);
	if (err)
		return err;

	/* The kernel's symbols and types are megabytes, and counters and timers need none. */
	if (context_wants(context, WANT_RECORDING | WANT_WAITERS))
		context->kernel = &kernel->layout;
	context->hook = find_hook(device);
	return 0;
}
