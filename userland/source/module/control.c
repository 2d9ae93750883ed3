// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/control.h"

#include <errno.h>
#include <kontend/sampler.h>

#include "capture/labels.h"
#include "source/module/config.h"
#include "source/module/device.h"
#include "source/module/loading.h"
#include "source/module/teaching.h"
#include "util/alloc.h"
#include "util/message.h"

static int read_totals(struct kontend *device, struct module_status *status, uint32_t types)
{
	int err = 0;

	for_each_lock_type(type, types) {
		status->totals[type].size = sizeof(status->totals[type]);
		status->totals[type].type = type;
		err = err ?: kontend_get_totals(device, &status->totals[type]);
	}
	return err;
}

static int read_status(struct kontend *device, struct module_status *status)
{
	struct kontend_config config = { .size = sizeof(config) };
	int err = kontend_get_info(device, &status->info);

	if (!(status->info.features & KONTEND_FEATURE_SLEEPS))
		status->info.blind |= KONTEND_BLIND_SLEEPS;
	if (!err && (status->info.features & KONTEND_FEATURE_TOTALS))
		err = read_totals(device, status, KONTEND_TRACED_TYPES);
	status->has_resident = !kontend_resident_attach(device) &&
			       !kontend_get_config(device, &config) &&
			       !kontend_get_state(device, &status->resident_state);
	status->resident = request_of_config(&config);
	if (config.flags & KONTEND_CONFIG_SLEEPS)
		status->resident_types = request_types(&status->resident) & KONTEND_SLEEP_TYPES &
					 KONTEND_DEFAULT_TYPES;
	err = err ?: read_totals(device, status, status->resident_types);
	return device_explain(err, "read the module's status");
}

int module_read_status(struct module_status *status)
{
	struct kontend *device = device_open(DEVICE_LOADED);
	int err;

	if (!device)
		return -ENODEV;
	*status = (struct module_status){
		.info.size = sizeof(status->info),
		.resident_state.size = sizeof(status->resident_state),
		.autoloaded = module_is_autoloaded(),
	};
	err = read_status(device, status);
	device_close(device);
	return err;
}

static uint64_t measure_cost(struct kontend *device)
{
	struct kontend_cost cost = { .size = sizeof(cost) };

	return kontend_measure_cost(device, &cost) ? 0 : cost.wait_ns;
}

static void list_counters(struct kontend *device, struct module_trial *trial)
{
	struct kontend_counter_info counter = { .size = sizeof(counter) };

	for (; !kontend_get_counter(device, &counter); counter.index++) {
		trial->counters =
			xreallocarray(trial->counters, trial->nr_counters + 1, sizeof(counter));
		trial->counters[trial->nr_counters++] = counter;
	}
}

int module_run_trial(struct module_trial *trial)
{
	struct kontend_config config = { .size = sizeof(config), .flags = KONTEND_CONFIG_STATS };
	struct kontend *device = device_open(DEVICE_LOAD);

	if (!device)
		return -ENODEV;
	*trial = (struct module_trial){ .info.size = sizeof(trial->info),
					.totals_cost_ns = measure_cost(device) };
	if (device_has_sleeps(device, false))
		config.flags |= KONTEND_CONFIG_SLEEPS;
	/* With totals=0, nothing is hooked until a recorder runs. */
	trial->error = kontend_configure(device, &config);
	if (!trial->error)
		trial->error = kontend_enable(device);
	if (!trial->error)
		trial->stat_cost_ns = measure_cost(device);
	kontend_get_info(device, &trial->info);
	kontend_disable(device);
	list_counters(device, trial);
	device_close(device);
	return 0;
}

static int enable_with_sleeps(struct kontend *device, struct kontend_config *config)
{
	uint32_t types = config->type_mask ?: KONTEND_DEFAULT_TYPES;
	struct kontend *teacher = types & KONTEND_APPLICATION_TYPES ? teach_briefly(config) : NULL;
	int err = kontend_resident_enable(device, config);

	if (teacher)
		kontend_close(teacher);
	/* The teacher may have taken the last recorder. */
	if (err == -EUSERS)
		err = kontend_resident_enable(device, config);
	if (err != -EBUSY && err != -ENOTEMPTY)
		return err;

	/* A program that knows no blame, or no sleeps, may have enabled it with the same options. */
	config->flags &= ~KONTEND_CONFIG_BLAME;
	if (!kontend_resident_enable(device, config)) {
		message("the resident recorder was set up without blame, and knows few holders; to know more, disable and flush it, and enable it again");
		return 0;
	}
	config_leave_out_sleeps(config);
	if (kontend_resident_enable(device, config))
		return err;
	message("the resident recorder was set up without " LABEL_SLEEP_TYPES
		", and stays blind to them; to see them, disable and flush it, and enable it again");
	return 0;
}

int resident_enable(const struct request *request)
{
	struct kontend_config config = config_of_request(request);
	struct kontend *device = device_open(DEVICE_LOAD);
	int err;

	if (!device)
		return -ENODEV;
	if (!device_has_sleeps(device, request_needs_sleeps(request)))
		config_leave_out_sleeps(&config);
	if (!device_has_blame(device))
		config.flags &= ~KONTEND_CONFIG_BLAME;
	if (config.flags & KONTEND_CONFIG_SLEEPS)
		err = enable_with_sleeps(device, &config);
	else
		err = kontend_resident_enable(device, &config);
	if (err == -EBUSY)
		message("the resident recorder is enabled with other options; repeat those ('kontend status' shows them), or run 'kontend disable' and 'kontend flush' first");
	else if (err == -ENOTEMPTY)
		message("the resident recorder holds statistics taken with other options; run 'kontend flush' first");
	else if (err == -EXDEV)
		message("the resident recorder takes -p and --tid only from the initial pid namespace; run this there, or use --cgroup");
	else if (err)
		device_explain_config(err);
	else
		module_keep();
	device_close(device);
	return err;
}

int resident_disable(void)
{
	struct kontend *device = device_open(DEVICE_LOADED);
	int err;

	if (!device)
		return -ENODEV;
	err = kontend_resident_disable(device);
	if (err == -EALREADY)
		message("the resident recorder is not enabled; each 'kontend disable' undoes one 'kontend enable'");
	else
		device_explain(err, "disable the resident recorder");
	device_close(device);
	return err;
}

/* A module that cannot be asked, such as one of another version, must still be removable. */
bool resident_is_in_use(void)
{
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend *device;

	if (kontend_open(&device))
		return false;
	kontend_get_info(device, &info);
	kontend_close(device);

	if (info.resident_enables)
		message("the resident recorder is enabled; run 'kontend disable' and 'kontend flush' first, or add --force");
	else if (info.resident_unflushed)
		message("the resident recorder holds statistics; run 'kontend flush' first, or add --force to lose them");
	return info.resident_enables || info.resident_unflushed;
}
