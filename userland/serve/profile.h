/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pprof profile that serve offers. */
#ifndef SERVE_PROFILE_H
#define SERVE_PROFILE_H

#include <stdio.h>

#include "source/request.h"

/*
 * Measure what @request asks for, and write the profile, with the holders' stacks if @of_holders.
 * @concealed has CONCEAL_* bits. Returns 0, -ECANCELED as soon as @cancel_fd is readable, or
 * another negative errno after a message.
 */
int profile_write(FILE *out, struct request request, bool of_holders, unsigned int concealed,
		  int cancel_fd);

#endif
