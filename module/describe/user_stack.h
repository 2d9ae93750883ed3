/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KONTEND_DESCRIBE_USER_STACK_H
#define KONTEND_DESCRIBE_USER_STACK_H

#include "wait.h"

#define KONTEND_HAVE_USER_STACKS (IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_ARM64))

void kontend_user_stack_save(struct kontend_wait *wait, unsigned int depth);

#endif
