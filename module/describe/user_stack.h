/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KONTEND_DESCRIBE_USER_STACK_H
#define KONTEND_DESCRIBE_USER_STACK_H

#include <linux/types.h>

#define KONTEND_HAVE_USER_STACKS (IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_ARM64))

unsigned int kontend_user_stack_save(u64 *frames, unsigned int depth);

#endif
