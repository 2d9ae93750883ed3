/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the options ask of a recorder. */
#ifndef CLI_OPTIONS_CONFIG_H
#define CLI_OPTIONS_CONFIG_H

#include "cli/options.h"

/*
 * For the running machine: fill @config with the sizes, the kernel's share of the
 * filters and @flags (KONTEND_CONFIG_*), and @rest, unless it is NULL, with the share
 * that is left for filter_sink_new(). Returns 0, or -EINVAL after a message.
 */
int options_to_config(const struct options *options, uint32_t flags, struct kontend_config *config,
		      struct filter *rest);
/* The KONTEND_CONFIG_MERGE_* bits that lose nothing which the options' keys show. */
uint32_t options_merge_flags(const struct options *options);

#endif
