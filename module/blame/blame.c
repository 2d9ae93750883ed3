// SPDX-License-Identifier: GPL-2.0-only
#include "blame/blame.h"

#include <linux/mutex.h>

#include "blame/history.h"
#include "blame/holder_stack.h"
#include "blame/ledger.h"
#include "blame/store.h"
#include "blame/turns.h"

static const struct part {
	size_t (*bytes)(void);
	int (*alloc)(void);
	void (*free)(void);
} parts[] = {
	{ kontend_store_bytes, kontend_store_alloc, kontend_store_free },
	{ kontend_holder_stacks_bytes, kontend_holder_stacks_alloc, kontend_holder_stacks_free },
	{ kontend_histories_bytes, kontend_histories_alloc, kontend_histories_free },
	{ kontend_turns_bytes, kontend_turns_alloc, kontend_turns_free },
	/* A wait that is in a ledger uses the parts above, even if nobody blames any more. */
	{ kontend_ledgers_bytes, kontend_ledgers_alloc, kontend_ledgers_free },
};

static DEFINE_MUTEX(users_mutex);
static unsigned int users;

static void free_parts(unsigned int count)
{
	while (count--)
		parts[count].free();
}

static int alloc_parts(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].alloc();

		if (err) {
			free_parts(i);
			return err;
		}
	}
	return 0;
}

int kontend_blame_get(void)
{
	int err;

	mutex_lock(&users_mutex);
	err = users ? 0 : alloc_parts();
	users += !err;
	mutex_unlock(&users_mutex);
	return err;
}

/* The caller's recorder is disabled, and a grace period has passed since. */
void kontend_blame_put(void)
{
	mutex_lock(&users_mutex);
	if (!--users)
		free_parts(ARRAY_SIZE(parts));
	mutex_unlock(&users_mutex);
}

size_t kontend_blame_bytes(void)
{
	size_t bytes = 0;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(parts); i++)
		bytes += parts[i].bytes();
	return bytes;
}
