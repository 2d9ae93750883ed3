// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/site_cache.h"

#include <stdlib.h>

#include "util/alloc.h"

char **site_cache_slot(struct site_cache *cache, const struct capture *capture, uint32_t site)
{
	if (capture_was_reset(capture, &cache->generation))
		site_cache_clear(cache);
	cache->texts = xgrow(cache->texts, &cache->capacity, site + 1UL, sizeof(char *));
	return &cache->texts[site];
}

void site_cache_clear(struct site_cache *cache)
{
	for (size_t i = 0; i < cache->capacity; i++)
		free(cache->texts[i]);
	free(cache->texts);
	cache->texts = NULL;
	cache->capacity = 0;
}
