/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The doctor's checks, in the order in which their problems are best solved. */
#ifndef DOCTOR_CHECKS_H
#define DOCTOR_CHECKS_H

#include "doctor/findings.h"

struct module_trial;

/* These two load nothing, and return false if the device cannot be opened as things are. */
bool check_access(struct findings *findings);
bool check_module(struct findings *findings);

/* What the loaded module sees, and at what cost. */
void check_sight(struct findings *findings, const struct module_trial *trial);
/* What the kernel tells of its symbols and types. */
void check_names(struct findings *findings);

#endif
