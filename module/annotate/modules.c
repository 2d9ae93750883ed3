// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "annotate/modules.h"

#include <kontend/trace.h>
#include <linux/mutex.h>
#include <linux/notifier.h>

#include "annotate/annotations.h"
#include "annotate/names.h"
#include "annotate/profiler.h"
#include "annotate/timers.h"

/* This function's address identifies the parameters that <kontend/trace.h> made. */
int __kontend_declaration_set(const char *text, const struct kernel_param *parameter)
{
	return -EPERM;
}
EXPORT_SYMBOL_GPL(__kontend_declaration_set);

static int allocate_shared_memory(void)
{
	static DEFINE_MUTEX(mutex);
	int err;

	mutex_lock(&mutex);
	err = kontend_names_alloc();
	if (!err)
		err = kontend_annotations_alloc();
	if (!err)
		err = kontend_profiler_alloc_default();
	mutex_unlock(&mutex);
	return err;
}

static int declare(struct module *module, struct __kontend_declaration *declaration)
{
	int err = allocate_shared_memory();

	/* A parameter without a declaration only says that the module is instrumented. */
	if (err || !declaration)
		return err;
	declaration->timer = __kontend_timer(module, declaration->name, declaration->description,
					     declaration->flags);
	if (declaration->timer)
		return 0;
	pr_err("%s: no room for the timer %s; loaded modules can have %u in all\n", module->name,
	       declaration->name, KONTEND_MAX_TIMERS);
	return -ENOMEM;
}

static int admit(struct module *module)
{
	unsigned int i = module->num_kp;
	int err = 0;

	/* GCC emits a file's declarations last first. */
	while (i-- && !err) {
		if (module->kp[i].ops->set == __kontend_declaration_set)
			err = declare(module, module->kp[i].arg);
	}
	if (err)
		kontend_timers_retire(module, false);
	return err;
}

/* MODULE_STATE_COMING precedes the parsing of parameters, and GOING follows the exit function. */
static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_COMING)
		return notifier_from_errno(admit(module));
	if (state == MODULE_STATE_GOING)
		kontend_timers_retire(module, true);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = module_changed };

int __init kontend_modules_init(void)
{
	return register_module_notifier(&notifier);
}

void kontend_modules_exit(void)
{
	unregister_module_notifier(&notifier);
	kontend_timers_free();
	kontend_profiler_free_default();
	kontend_annotations_free();
	kontend_names_free();
}
