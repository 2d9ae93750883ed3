// SPDX-License-Identifier: GPL-2.0-only
/*
 * A read sees each wait once: in a row, or as dropped. One that clears does so by taking away what
 * it sees. Any other holds the table still from its first step to its last.
 */
#include "recorder/table_read.h"

#include "recorder/fold.h"

/* These bound the time that one step of a read keeps interrupts off. */
#define MAX_SETS_PER_STEP 512
#define MAX_USED_SETS_PER_STEP 64
/* A reader that takes longer than this between two steps has given up, and loses its hold. */
#define HOLD_JIFFIES (10 * HZ)

/* Returns the table's set number @index, which must exist, and sets *@tier to its tier. */
static struct kontend_set *set_at(const struct kontend_table *table, u32 index,
				  const struct kontend_tier **tier)
{
	for (*tier = table->tiers; index >= (*tier)->nr_sets; (*tier)++)
		index -= (*tier)->nr_sets;
	return kontend_tier_set(*tier, index);
}

/*
 * Returns the first set from @set on that has something to read, or nr_sets. The dropped waits go
 * with the last set. Any CPU may call this, since a row that it overlooks arrived during the read.
 * So a read does not interrupt CPUs that never wait.
 */
u32 kontend_table_next_used(const struct kontend_table *table, u32 set)
{
	const struct kontend_tier *tier;

	for (; set < table->nr_sets; set++) {
		if (READ_ONCE(set_at(table, set, &tier)->tags[0]) ||
		    (set == table->nr_sets - 1 && READ_ONCE(table->dropped.count)))
			break;
	}
	return set;
}

/* The most bytes that all of @table's records can take. */
size_t kontend_table_read_limit(const struct kontend_table *table)
{
	const struct kontend_tier *tier;
	size_t bytes = sizeof(struct kontend_row_record);

	for (tier = table->tiers; tier < table->tiers + KONTEND_NR_TIERS; tier++)
		bytes += (size_t)tier->nr_sets * tier->ways *
			 (tier->row_bytes - offsetof(struct kontend_row, blame) +
			  sizeof(struct kontend_row_record));
	return bytes;
}

static void append_row(struct kontend_table_read *read, const struct kontend_row *row)
{
	struct kontend_row_record *record = read->buffer + read->used;
	size_t blame_offset = sizeof(*record) + kontend_stack_bytes(row->stack);
	size_t blame_bytes = row->flags & KONTEND_FLAG_BLAME ? sizeof(row->blame) : 0;
	size_t buckets_offset = blame_offset + blame_bytes;
	unsigned int first, count = kontend_row_buckets(row, &first);
	size_t size = ALIGN(buckets_offset + count * sizeof(u32), 8);
	void *bytes = record;

	*record = (struct kontend_row_record){
		.header = read->header,
		.key = row->key,
		.count = row->count,
		.failed = row->failed,
		.wait_ns = row->wait_ns,
		.spin_ns = kontend_row_spin_ns(row),
		.min_ns = row->min_ns,
		.max_ns = row->max_ns,
		.stack = row->stack,
		.buckets_offset = buckets_offset,
		.first_bucket = first,
		.nr_buckets = count,
		.earlier_ns = row->earlier_ns,
		.object_id = row->object_id,
	};
	record->header.size = size;
	record->header.flags = row->flags;
	record->header.tid = row->key.waiter.tid;
	record->stack.offset = sizeof(*record);
	memcpy(bytes + sizeof(*record), row->frames, kontend_stack_bytes(row->stack));
	memcpy(bytes + blame_offset, &row->blame, blame_bytes);
	/* Zero the padding that an odd number of buckets leaves. */
	*(u32 *)(bytes + size - sizeof(u32)) = 0;
	memcpy(bytes + buckets_offset, &row->buckets[first], count * sizeof(u32));
	read->used += size;
}

static bool has_room_for_set(const struct kontend_table_read *read)
{
	const struct kontend_tier *tier;

	set_at(read->table, read->set, &tier);
	return read->capacity - read->used >= tier->ways * KONTEND_ROW_READ_BYTES;
}

/* Returns false if the set was empty. */
static bool read_set(struct kontend_table_read *read)
{
	const struct kontend_tier *tier;
	struct kontend_set *set = set_at(read->table, read->set++, &tier);
	unsigned int way;

	for (way = 0; way < tier->ways && set->tags[way]; way++) {
		if (kontend_tier_row(tier, set, way)->count)
			append_row(read, kontend_tier_row(tier, set, way));
		if (read->clear)
			WRITE_ONCE(set->tags[way], 0);
	}
	return way;
}

/* The last set's rows are folded, so they have left room for this. */
static void append_dropped_holds(struct kontend_table_read *read)
{
	struct kontend_row_record *record = read->buffer + read->used;

	*record = (struct kontend_row_record){
		.header = read->header,
		.count = read->table->dropped.count,
		.wait_ns = read->table->dropped.wait_ns,
		.stack.offset = sizeof(*record),
		.buckets_offset = sizeof(*record),
	};
	record->header.size = sizeof(*record);
	record->header.flags = KONTEND_FLAG_FOLDED;
	read->used += sizeof(*record);
}

static void read_dropped(struct kontend_table_read *read)
{
	struct kontend_dropped *dropped = &read->table->dropped;

	if (!read->table->is_of_holds) {
		read->dropped.count += dropped->count;
		read->dropped.wait_ns += dropped->wait_ns;
		read->dropped.spin_ns += dropped->spin_ns;
	} else if (dropped->count) {
		append_dropped_holds(read);
	}
	if (!read->clear)
		return;
	WRITE_ONCE(dropped->count, 0);
	dropped->wait_ns = 0;
	dropped->spin_ns = 0;
}

/* Renew this read's hold, or take the one that ends first. */
static void hold_table(struct kontend_table_read *read)
{
	unsigned long *held_until = read->table->held_until;
	unsigned int hold, first = 0;

	for (hold = 1; hold < KONTEND_TABLE_HOLDS; hold++) {
		if (time_before(READ_ONCE(held_until[hold]), READ_ONCE(held_until[first])))
			first = hold;
	}
	read->hold = read->hold ?: first + 1;
	WRITE_ONCE(held_until[read->hold - 1], jiffies + HOLD_JIFFIES);
}

/* Take one step, from a set that exists. */
void kontend_table_read(void *data)
{
	struct kontend_table_read *read = data;
	struct kontend_table *table = read->table;
	u32 last = min(table->nr_sets, read->set + MAX_SETS_PER_STEP);
	u32 nr_used = 0;

	/* The spare row is used only beside a full set of detail, so a read cannot skip this. */
	table->prepared_id = 0;
	kontend_fold_row(table, table->spare);
	if (!read->clear)
		hold_table(read);

	while (read->set < last && nr_used < MAX_USED_SETS_PER_STEP && has_room_for_set(read))
		nr_used += read_set(read);
	if (read->set == table->nr_sets)
		read_dropped(read);
}

/* Let the table's rows move again. Any CPU may call this. */
void kontend_table_end_read(struct kontend_table_read *read)
{
	if (read->hold)
		WRITE_ONCE(read->table->held_until[read->hold - 1], 0);
	read->hold = 0;
}
