// SPDX-License-Identifier: GPL-2.0-only
/* The threshold, which both modules and the parameter "level" can change. */
#include <kontend/trace.h>
#include <linux/string.h>
#include <linux/sysfs.h>

unsigned int __kontend_threshold __read_mostly = KONTEND_LEVEL_INFO;
EXPORT_SYMBOL_GPL(__kontend_threshold);

static const char *const level_names[] = {
	[KONTEND_LEVEL_DEBUG] = "debug",
	[KONTEND_LEVEL_INFO] = "info",
	[KONTEND_LEVEL_IMPORTANT] = "important",
	[KONTEND_LEVEL_OFF] = "off",
};

void kontend_set_level(unsigned int level)
{
	WRITE_ONCE(__kontend_threshold, min_t(unsigned int, level, KONTEND_LEVEL_OFF));
}
EXPORT_SYMBOL_GPL(kontend_set_level);

unsigned int kontend_get_level(void)
{
	return READ_ONCE(__kontend_threshold);
}
EXPORT_SYMBOL_GPL(kontend_get_level);

static int set_parameter(const char *text, const struct kernel_param *parameter)
{
	int level = sysfs_match_string(level_names, text);

	if (level < 0)
		return level;
	kontend_set_level(level);
	return 0;
}

static int get_parameter(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%s\n", level_names[kontend_get_level()]);
}

static const struct kernel_param_ops parameter_ops = { .set = set_parameter, .get = get_parameter };
module_param_cb(level, &parameter_ops, NULL, 0644);
MODULE_PARM_DESC(level,
		 "What instrumented modules record: debug, info (default), important or off");
