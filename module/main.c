// SPDX-License-Identifier: GPL-2.0-only
/* Starts the module's parts, and stops them in reverse. */
#include <linux/module.h>

#include "annotate/modules.h"
#include "annotate/oops.h"
#include "clock.h"
#include "control/resident.h"
#include "control/totals.h"
#include "describe/object.h"
#include "describe/slab_layout.h"
#include "describe/sleep_place.h"
#include "describe/stack.h"
#include "describe/unwind_rules.h"
#include "device/device.h"
#include "guard.h"
#include "sleeper_table.h"
#include "source/callbacks.h"
#include "source/hook.h"
#include "source/slow_path.h"
#include "source/stragglers.h"
#include "timing/pairing.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_SMP)
#error "kontend needs a 64-bit SMP kernel"
#endif

static int __init kontend_init(void)
{
	int err;

	kontend_guard_init();
	err = kontend_clock_init();
	if (err)
		return err;
	err = kontend_slow_path_init();
	if (err)
		return err;
	err = kontend_sleepers_init();
	if (err)
		return err;
	kontend_slab_layout_init();
	err = kontend_stack_init();
	if (err)
		goto exit_slab_layout;
	kontend_unwind_rules_init();
	err = kontend_sleep_places_init();
	if (err)
		goto exit_stack;
	err = kontend_objects_init();
	if (err)
		goto exit_places;
	err = kontend_pairing_init();
	if (err)
		goto exit_objects;
	err = kontend_totals_wake();
	if (err)
		goto exit_pairing;
	err = kontend_modules_init();
	if (err)
		goto exit_totals;
	err = kontend_resident_init(kontend_dump_on_oops);
	if (err)
		goto exit_modules;
	err = kontend_oops_init();
	if (err)
		goto exit_resident;
	err = kontend_device_init();
	if (err)
		goto exit_oops;
	return 0;

exit_oops:
	kontend_oops_exit();
exit_resident:
	kontend_resident_exit();
exit_modules:
	kontend_modules_exit();
exit_totals:
	kontend_totals_exit();
exit_pairing:
	kontend_stragglers_wait();
	kontend_callbacks_exit();
	kontend_kretprobe_exit();
	kontend_pairing_exit();
exit_objects:
	kontend_objects_exit();
exit_places:
	kontend_sleep_places_exit();
exit_stack:
	kontend_stack_exit();
exit_slab_layout:
	kontend_slab_layout_exit();
	return err;
}

static void __exit kontend_exit(void)
{
	kontend_device_exit();
	kontend_oops_exit();
	kontend_resident_exit();
	kontend_modules_exit();
	kontend_totals_exit();
	kontend_stragglers_wait();
	kontend_callbacks_exit();
	kontend_kretprobe_exit();
	kontend_pairing_exit();
	kontend_objects_exit();
	kontend_sleep_places_exit();
	kontend_stack_exit();
	kontend_slab_layout_exit();
}

module_init(kontend_init);
module_exit(kontend_exit);

MODULE_DESCRIPTION("Lock contention profiler");
MODULE_VERSION("0.3.0"); /* the Makefiles read the project's version here */
MODULE_LICENSE("GPL");
