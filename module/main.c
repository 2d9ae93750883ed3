// SPDX-License-Identifier: GPL-2.0-only
/* Starts the module's parts, and stops them in reverse. */
#include <linux/module.h>

#include "annotate/modules.h"
#include "annotate/oops.h"
#include "clock.h"
#include "describe/slab_layout.h"
#include "describe/stack.h"
#include "device.h"
#include "recorder/resident.h"
#include "source/attach.h"
#include "totals.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_SMP)
#error "kontend needs a 64-bit SMP kernel"
#endif

/* The module only keeps this note for the command. */
static bool autoloaded;
module_param(autoloaded, bool, 0644);
MODULE_PARM_DESC(autoloaded, "The last kontend command to finish may unload the module");

static int __init kontend_init(void)
{
	int err;

	err = kontend_clock_init() ?: kontend_source_init();
	if (err)
		return err;
	kontend_slab_layout_init();
	err = kontend_stack_init();
	if (err)
		return err;
	err = kontend_totals_init();
	if (err)
		goto exit_stack;
	err = kontend_totals_wanted ? kontend_source_get() : 0;
	if (err)
		goto exit_totals;
	err = kontend_modules_init();
	if (err)
		goto put_source;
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
put_source:
	if (kontend_totals_wanted)
		kontend_source_put();
exit_totals:
	kontend_totals_exit();
exit_stack:
	kontend_stack_exit();
	return err;
}

static void __exit kontend_exit(void)
{
	kontend_device_exit();
	kontend_oops_exit();
	kontend_resident_exit();
	kontend_modules_exit();
	if (kontend_totals_wanted)
		kontend_source_put();
	kontend_totals_exit();
	kontend_stack_exit();
}

module_init(kontend_init);
module_exit(kontend_exit);

MODULE_DESCRIPTION("Lock contention profiler");
MODULE_VERSION("0.3.0"); /* the Makefiles read the project's version here */
MODULE_LICENSE("GPL");
