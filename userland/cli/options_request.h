/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the shared options to a request for the running machine. */
#ifndef CLI_OPTIONS_REQUEST_H
#define CLI_OPTIONS_REQUEST_H

#include "cli/options.h"
#include "source/request.h"

/* Fill in all of @request that the shared options decide. Returns 0, or -EINVAL after a message. */
int options_to_request(const struct options *options, struct request *request);

/* The MERGE_* bits that lose nothing which the options' keys show. */
unsigned int options_merges(const struct options *options);

#endif
