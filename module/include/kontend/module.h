/* SPDX-License-Identifier: GPL-2.0-only */
/* What kontend.ko offers to other modules. */
#ifndef KONTEND_MODULE_H
#define KONTEND_MODULE_H

#include <linux/kontend.h>

/**
 * kontend_get_totals() - read one lock type's totals since kontend.ko was loaded
 * @totals: set its size and type; the rest is filled in
 *
 * Context: any in which RCU is watching. It takes no lock, and reads memory of every possible CPU,
 * and for a type that sleeps the whole table of sleepers. In an NMI, open_ns may count a spin twice.
 * Return: 0, -EINVAL for an unknown type or a short size, or -ENODATA with totals=0, and in
 * an autoloaded module that a command had to leave behind.
 */
int kontend_get_totals(struct kontend_totals *totals);

#endif
