/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who may read a file that is made from captures. */
#ifndef CLI_EXPORT_MODE_H
#define CLI_EXPORT_MODE_H

#include <sys/types.h>

#include "cli/options.h"

/* @mode, but for its owner alone unless everyone may read each file among the operands. */
mode_t export_mode(const struct options *options, mode_t mode);

#endif
