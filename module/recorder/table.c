// SPDX-License-Identifier: GPL-2.0-only
/*
 * A key's hash picks a set of a few rows. A full set drops its lightest row, and the new row
 * inherits that weight (the Space-Saving algorithm), so that it is not dropped next just for being
 * new. The weight only decides which row stays: what the old row held is counted as dropped, and
 * every figure remains an exact sum.
 */
#include "recorder/table.h"

#include <linux/random.h>
#include <linux/vmalloc.h>

#include "describe/frame_hash.h"
#include "describe/task.h"

/* A row with this many waits is left alone and another is begun, so that no bucket overflows. */
#define MAX_ROW_COUNT S32_MAX
/* Bounds the time that one step of a read keeps interrupts off. */
#define MAX_SETS_PER_READ 64

struct set {
	u64 tags[KONTEND_TABLE_WAYS]; /* each row's hash; the used ways come first, the rest are 0 */
	struct kontend_dropped dropped;
	u8 rows[] __aligned(8);
};

static struct set *set_at(const struct kontend_table *table, u32 index)
{
	return table->sets + (size_t)index * table->set_bytes;
}

static struct kontend_row *row_at(const struct kontend_table *table, struct set *set,
				  unsigned int way)
{
	return (struct kontend_row *)(set->rows + way * table->row_bytes);
}

int kontend_table_init(struct kontend_table *table, const struct kontend_wait_format *format,
		       size_t bytes, int node)
{
	table->row_bytes =
		sizeof(struct kontend_row) + (format->depth + format->user_depth) * sizeof(u64);
	table->set_bytes =
		L1_CACHE_ALIGN(sizeof(struct set) + KONTEND_TABLE_WAYS * table->row_bytes);
	table->nr_sets = max_t(size_t, bytes / table->set_bytes, 1);
	get_random_bytes(table->seeds, sizeof(table->seeds));
	table->sets = vzalloc_node((size_t)table->nr_sets * table->set_bytes, node);
	return table->sets ? 0 : -ENOMEM;
}

void kontend_table_destroy(struct kontend_table *table)
{
	vfree(table->sets);
}

/*
 * Mix two words into @hash. They are XORed with the hash and the seed and then multiplied, and the
 * two halves of the 128-bit product are folded together.
 */
static __always_inline u64 mix(u64 hash, u64 seed, u64 first, u64 second)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ first) * (seed ^ second);

	return (u64)product ^ (u64)(product >> 64);
}

static __always_inline u64 word_at(const void *address, unsigned int index)
{
	u64 word;

	__builtin_memcpy(&word, address + index * sizeof(word), sizeof(word));
	return word;
}

static __always_inline u64 mix_task(u64 hash, u64 seed, const struct kontend_task *task)
{
	BUILD_BUG_ON(sizeof(*task) != 4 * sizeof(u64));
	hash = mix(hash, seed, word_at(task, 0), word_at(task, 1));
	return mix(hash, seed, word_at(task, 2), word_at(task, 3));
}

static __always_inline u64 row_lock(const struct kontend_key *key, u32 flags)
{
	return (flags & KONTEND_CONFIG_MERGE_INSTANCES) && key->class_kind ? 0 : key->lock;
}

static __always_inline u64 hash_stack(const struct kontend_wait_format *format,
				      const struct kontend_wait *wait)
{
	struct kontend_stack stack;
	u64 hash;

	if (likely(wait->nr_kernel && wait->nr_kernel <= format->depth && !wait->nr_user))
		return wait->kernel_hash;
	stack = kontend_format_stack(format, wait);
	hash = kontend_hash_frames(0, wait->kernel_frames, stack.nr_kernel);
	return kontend_hash_frames(hash, wait->user_frames, stack.nr_user);
}

/* The hash covers all that fill_row() keeps. Equal seeded 64-bit hashes count as equal keys. */
static __always_inline u64 hash_wait(const struct kontend_table *table,
				     const struct kontend_wait_format *format,
				     const struct kontend_wait *wait)
{
	const struct kontend_key *key = &wait->record.key;
	u64 hash = table->seeds[0], seed = table->seeds[1];
	u32 kinds = key->class_kind | key->type << 8 | key->context << 16;

	hash = mix(hash, seed, row_lock(key, format->flags), hash_stack(format, wait));
	hash = mix(hash, seed, key->class_id, (u64)kinds << 32 | key->class_offset);
	if (!(format->flags & KONTEND_CONFIG_MERGE_TASKS))
		hash = mix_task(hash, seed, &key->waiter);
	if (key->holder_state && !(format->flags & KONTEND_CONFIG_MERGE_HOLDERS))
		hash = mix_task(mix(hash, seed, key->holder_state, 0), seed, &key->holder);
	return hash | 1;
}

static u64 row_spin_ns(const struct kontend_row *row)
{
	return kontend_type_spins(row->key.type) ? row->wait_ns : row->spin_ns;
}

static u64 row_weight(const struct kontend_row *row)
{
	return row->inherited + row->wait_ns + row->count;
}

/* Returns how many buckets can be in use, and sets *@first to the first of them. */
static unsigned int used_buckets(const struct kontend_row *row, unsigned int *first)
{
	*first = row->count ? kontend_bucket(row->min_ns) : 0;
	return row->count ? kontend_bucket(row->max_ns) - *first + 1 : 0;
}

static void fill_row(struct kontend_row *row, const struct kontend_wait_format *format,
		     const struct kontend_wait *wait, u64 inherited)
{
	unsigned int first, count = used_buckets(row, &first);

	memset(&row->buckets[first], 0, count * sizeof(row->buckets[0]));
	memset(row, 0, offsetof(struct kontend_row, key));
	row->min_ns = U64_MAX;
	row->inherited = inherited;

	row->key = wait->record.key;
	row->key.lock = row_lock(&wait->record.key, format->flags);
	if (format->flags & KONTEND_CONFIG_MERGE_TASKS)
		row->key.waiter = (struct kontend_task){};
	if (format->flags & KONTEND_CONFIG_MERGE_HOLDERS) {
		row->key.holder = (struct kontend_task){};
		row->key.holder_state = KONTEND_HOLDER_UNKNOWN;
	}
	kontend_task_translate(&row->key, format->pid_ns);

	row->stack = kontend_format_stack(format, wait);
	kontend_copy_frames(row->frames, wait, row->stack);
}

/* Returns the way that is now free. */
static unsigned int drop_lightest(const struct kontend_table *table, struct set *set, u64 *weight)
{
	const struct kontend_row *row;
	unsigned int way, lightest = 0;

	*weight = U64_MAX;
	for (way = 0; way < KONTEND_TABLE_WAYS; way++) {
		row = row_at(table, set, way);
		if (row_weight(row) < *weight) {
			*weight = row_weight(row);
			lightest = way;
		}
	}
	row = row_at(table, set, lightest);
	set->dropped.count += row->count;
	set->dropped.wait_ns += row->wait_ns;
	set->dropped.spin_ns += row_spin_ns(row);
	return lightest;
}

/* Add a row for @wait. @way is the first unused one, or KONTEND_TABLE_WAYS if the set is full. */
static noinline struct kontend_row *add_row(struct kontend_table *table,
					    const struct kontend_wait_format *format,
					    const struct kontend_wait *wait, struct set *set,
					    unsigned int way, u64 tag)
{
	struct kontend_row *row;
	u64 inherited = 0;

	table->prepared_id = 0;
	if (way == KONTEND_TABLE_WAYS)
		way = drop_lightest(table, set, &inherited);
	WRITE_ONCE(set->tags[way], tag);
	row = row_at(table, set, way);
	fill_row(row, format, wait, inherited);
	return row;
}

/* Find or add the row for @wait. It is valid until the next call, or the next read. */
struct kontend_row *kontend_table_row(struct kontend_table *table,
				      const struct kontend_wait_format *format,
				      const struct kontend_wait *wait)
{
	u64 tag = hash_wait(table, format, wait);
	struct set *set = set_at(table, reciprocal_scale(tag >> 32, table->nr_sets));
	unsigned int way;

	for (way = 0; way < KONTEND_TABLE_WAYS && set->tags[way]; way++) {
		if (set->tags[way] == tag && likely(row_at(table, set, way)->count < MAX_ROW_COUNT))
			return row_at(table, set, way);
	}
	return add_row(table, format, wait, set, way, tag);
}

/*
 * Returns the first set from @set on that holds a row, or nr_sets. Any CPU may call this, since a
 * row that it overlooks arrived during the read. So a read does not interrupt CPUs that never
 * wait.
 */
u32 kontend_table_next_used(const struct kontend_table *table, u32 set)
{
	while (set < table->nr_sets && !READ_ONCE(set_at(table, set)->tags[0]))
		set++;
	return set;
}

static void append_row(struct kontend_table_read *read, const struct kontend_row *row)
{
	struct kontend_row_record *record = read->buffer + read->used;
	size_t buckets_offset = sizeof(*record) + kontend_stack_bytes(row->stack);
	unsigned int first, count = used_buckets(row, &first);
	size_t size = ALIGN(buckets_offset + count * sizeof(u32), 8);
	void *bytes = record;

	*record = (struct kontend_row_record){
		.header = read->header,
		.key = row->key,
		.count = row->count,
		.failed = row->failed,
		.wait_ns = row->wait_ns,
		.spin_ns = row_spin_ns(row),
		.min_ns = row->min_ns,
		.max_ns = row->max_ns,
		.stack = row->stack,
		.buckets_offset = buckets_offset,
		.first_bucket = first,
		.nr_buckets = count,
	};
	record->header.size = size;
	record->header.tid = row->key.waiter.tid;
	record->stack.offset = sizeof(*record);
	memcpy(bytes + sizeof(*record), row->frames, kontend_stack_bytes(row->stack));
	/* Zero the padding that an odd number of buckets leaves. */
	*(u32 *)(bytes + size - sizeof(u32)) = 0;
	memcpy(bytes + buckets_offset, &row->buckets[first], count * sizeof(u32));
	read->used += size;
}

/* Read whole sets at a time, so that each wait is seen once: in a row, or as dropped. */
void kontend_table_read(void *data)
{
	struct kontend_table_read *read = data;
	struct kontend_table *table = read->table;
	u32 last = min(table->nr_sets, read->set + MAX_SETS_PER_READ);
	unsigned int way;

	while (read->set < last && read->capacity - read->used >= KONTEND_TABLE_READ_BYTES) {
		struct set *set = set_at(table, read->set++);

		for (way = 0; way < KONTEND_TABLE_WAYS && set->tags[way]; way++) {
			if (row_at(table, set, way)->count)
				append_row(read, row_at(table, set, way));
		}
		read->dropped.count += set->dropped.count;
		read->dropped.wait_ns += set->dropped.wait_ns;
		read->dropped.spin_ns += set->dropped.spin_ns;
		if (read->clear) {
			memset(set, 0, sizeof(*set));
			table->prepared_id = 0;
		}
	}
}
