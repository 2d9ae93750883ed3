/* SPDX-License-Identifier: GPL-2.0-only */
/* The direct map has all slab objects, and neither static data nor devices' memory. */
#ifndef KONTEND_DESCRIBE_DIRECT_MAP_H
#define KONTEND_DESCRIBE_DIRECT_MAP_H

#include <linux/kasan.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

static __always_inline bool kontend_direct_map_has(const void *address)
{
	address = kasan_reset_tag(address);
	return address < high_memory && address >= (void *)PAGE_OFFSET;
}

/*
 * Read the @word at @address, which may be garbage. Returns false if the direct map has none there.
 * This takes a tenth of the instructions of get_kernel_nofault().
 */
static __always_inline bool kontend_direct_map_peek(unsigned long *word, const void *address)
{
	if (unlikely(!kontend_direct_map_has(address)))
		return false;
	/* A fault at a kernel address goes straight to the fixup, whatever the context. */
	__get_kernel_nofault(word, address, unsigned long, fault);
	return true;
fault:
	return false;
}

#endif
