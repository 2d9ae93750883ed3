// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "annotate/names.h"

#include <kontend/trace.h>
#include <linux/jhash.h>
#include <linux/moduleparam.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "batch.h"

/* At most half of the slots are ever taken, so every search ends. */
#define NR_SLOTS (2 * KONTEND_NAME_IDS)
/* The first name stands in for all the names that do not fit. */
#define OVERFLOW_ID 1
#define OVERFLOW_TEXT "(too many names)"

static unsigned int names_kb = 4096;
module_param(names_kb, uint, 0444);
MODULE_PARM_DESC(names_kb, "Room for the text of instrumented modules' names, 64 to 32768 KiB");

struct name_table {
	u32 slots[NR_SLOTS]; /* ids by hash; 0 if free */
	u32 offsets[KONTEND_NAME_IDS]; /* into @text, by id; 0 if free. There are no gaps. */
	u32 next_id; /* all below it are taken, and perhaps more */
	u32 text_used;
	u32 text_bytes;
	char text[];
};

/* NULL until the first instrumented module loads. */
static struct name_table *table __read_mostly;

/* Copy a name into the table and give it the next id. 0 if there is no room. */
static u32 append(const char *text, size_t bytes)
{
	u32 offset = READ_ONCE(table->text_used);
	u32 id = READ_ONCE(table->next_id);

	do {
		if (id == KONTEND_NAME_IDS || offset + bytes + 1 > table->text_bytes)
			return 0;
	} while (!try_cmpxchg(&table->text_used, &offset, offset + bytes + 1));
	memcpy(table->text + offset, text, bytes);

	for (; id < KONTEND_NAME_IDS; id++) {
		/* Publishes the text; pairs with the acquire in kontend_name_text(). */
		bool ours = !cmpxchg(&table->offsets[id], 0, offset);

		cmpxchg(&table->next_id, id, id + 1);
		if (ours)
			return id;
	}
	return 0;
}

static u32 look_up(const char *text, size_t limit, bool add)
{
	size_t bytes = text ? strnlen(text, min_t(size_t, limit, KONTEND_MAX_NAME_BYTES)) : 0;
	u32 slot, id, fresh = 0;
	const char *known;

	if (!bytes)
		return 0;
	for (slot = jhash(text, bytes, 0);; slot++) {
		u32 *place = &table->slots[slot % NR_SLOTS];

		/* Pairs with the cmpxchg() below. */
		id = smp_load_acquire(place);
		if (!id) {
			if (!add)
				return 0;
			fresh = fresh ?: append(text, bytes);
			if (!fresh)
				return OVERFLOW_ID;
			/* Losing a race to add a name leaves an id that nothing uses. */
			id = cmpxchg(place, 0, fresh);
			if (!id)
				return fresh;
		}
		known = kontend_name_text(id);
		if (!strncmp(known, text, bytes) && !known[bytes])
			return id;
	}
}

u32 kontend_name_n(const char *text, size_t bytes)
{
	return look_up(text, bytes, true);
}
EXPORT_SYMBOL_GPL(kontend_name_n);

u32 kontend_name(const char *text)
{
	return look_up(text, SIZE_MAX, true);
}
EXPORT_SYMBOL_GPL(kontend_name);

u32 kontend_find_name(const char *text)
{
	return look_up(text, SIZE_MAX, false);
}
EXPORT_SYMBOL_GPL(kontend_find_name);

const char *kontend_name_text(u32 id)
{
	/* Pairs with the release in kontend_names_alloc(). */
	const struct name_table *names = smp_load_acquire(&table);
	u32 offset;

	if (!names || id >= KONTEND_NAME_IDS)
		return NULL;
	/* Pairs with the cmpxchg() in append(). */
	offset = smp_load_acquire(&names->offsets[id]);
	return offset ? names->text + offset : NULL;
}
EXPORT_SYMBOL_GPL(kontend_name_text);

int kontend_names_read(struct kontend_read_list *request)
{
	struct kontend_batch *batch = &request->batch;
	struct {
		struct kontend_name_record record;
		char text[ALIGN(KONTEND_MAX_NAME_BYTES, 8)];
	} name;
	int err = kontend_batch_start(batch);
	u32 id = max3(kontend_batch_position(batch), request->from, 1U);
	const char *text;

	for (; !err && (text = kontend_name_text(id)); id++) {
		if (!kontend_batch_has_room(batch, sizeof(name))) {
			kontend_batch_resume_at(batch, 0, id);
			return 0;
		}
		name.record = (struct kontend_name_record){
			.header.type = KONTEND_RECORD_NAME,
			.header.size = sizeof(name.record) + ALIGN(strlen(text), 8),
			.id = id,
			.text_offset = sizeof(name.record),
			.text_bytes = strlen(text),
		};
		strscpy_pad(name.text, text, sizeof(name.text));
		err = kontend_batch_append(batch, &name, name.record.header.size);
		cond_resched();
	}
	batch->cursor = 0;
	return err;
}

/* A second call is harmless, but the caller serialises calls. */
int kontend_names_alloc(void)
{
	u32 text_bytes = clamp(names_kb, 64U, 32768U) * SZ_1K;
	struct name_table *names;

	if (table)
		return 0;
	if (text_bytes / SZ_1K != names_kb)
		pr_warn("names_kb=%u is not from 64 to 32768; using %u\n", names_kb,
			text_bytes / SZ_1K);
	names = vzalloc(struct_size(names, text, text_bytes));
	if (!names)
		return -ENOMEM;
	names->next_id = OVERFLOW_ID;
	names->text_used = 1;
	names->text_bytes = text_bytes;
	/* Pairs with the acquire in kontend_name_text(). */
	smp_store_release(&table, names);
	kontend_name(OVERFLOW_TEXT);
	return 0;
}

void kontend_names_free(void)
{
	vfree(table);
}
