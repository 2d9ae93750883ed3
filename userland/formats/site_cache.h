/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A text for each site, so that a format makes it once for all of the site's waits.
 * The cache empties itself when the dictionary is reset. Start with all zero.
 */
#ifndef FORMATS_SITE_CACHE_H
#define FORMATS_SITE_CACHE_H

#include "capture/capture.h"

struct site_cache {
	char **texts; /* by site */
	size_t capacity;
	uint32_t generation;
};

/* Where the text of @site is kept. If it is NULL, the caller stores an allocated one there. */
char **site_cache_slot(struct site_cache *cache, const struct capture *capture, uint32_t site);
void site_cache_clear(struct site_cache *cache);

#endif
