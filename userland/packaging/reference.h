/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The manual's page of subcommands, options, keys and lock types, from the command's tables. */
#ifndef PACKAGING_REFERENCE_H
#define PACKAGING_REFERENCE_H

/* Print it as reStructuredText. */
void print_reference(void);

#endif
