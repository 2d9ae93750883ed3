// SPDX-License-Identifier: GPL-2.0-only
#include "describe/app_stack.h"

#include <linux/nospec.h>

#include "compat.h"
#include "describe/frame_hash.h"
#include "describe/unwind_rules.h"
#include "shared/sleep_marks.h"

/* There are no rules for a program whose words are not 64 bits wide. */
static __always_inline bool can_have_rules(struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	return user_64bit_mode(regs);
#elif defined(CONFIG_ARM64)
	return !compat_user_mode(regs);
#else
	return false;
#endif
}

static __always_inline u64 read_frame_pointer(const struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	return regs->bp;
#elif defined(CONFIG_ARM64)
	return regs->regs[29];
#else
	return 0;
#endif
}

static __always_inline u64 read_link_register(const struct pt_regs *regs)
{
#ifdef CONFIG_ARM64
	return regs->regs[30];
#else
	return 0;
#endif
}

/* No later frame can make a lock wait of a sleep that its first ones leave as none. */
static __always_inline unsigned int frames_needed(const struct kontend_sleep *sleep,
						  unsigned int type)
{
	return type == KONTEND_LOCK_SLEEP && !sleep->wants_idle ? KONTEND_MARKED_FRAMES :
								  sleep->depth;
}

/* A walk's state, which stays in registers. */
struct walk {
	struct kontend_user_memory *memory; /* NULL while access to the current task's is open */
	/* These two are for the current task, whose walk notes in them what it finds and reads. */
	struct kontend_cached_walk *cached;
	struct kontend_trail *trail;
	unsigned long limit; /* of an application's addresses */
	u64 ip, sp;
	u64 ip_at; /* 0 if @ip was in a register */
	u64 fp_at; /* few frames need the frame pointer, so this only notes where it is saved */
};

static __always_inline bool read_word(const struct walk *walk, u64 *word, u64 address)
{
	u64 other;

	if (walk->memory) {
		if (!kontend_user_memory_read_other(walk->memory, &other, address, sizeof(other)))
			return false;
		*word = other;
		return true;
	}
	/* Any address of the kernel's becomes 0, also under speculation. */
	address &= array_index_mask_nospec(address, walk->limit);
	unsafe_get_user(*word, (u64 __user *)u64_to_user_ptr(address), fault);
	return true;
fault:
	return false;
}

static __always_inline bool read_fp(struct kontend_sleep *sleep, struct walk *walk)
{
	u64 address = walk->fp_at;

	walk->fp_at = 0;
	if (address && !read_word(walk, &sleep->fp, address))
		return false;
	if (walk->memory)
		return true;
	if (address)
		kontend_trail_add(walk->trail, address, sleep->fp, true);
	else if (sleep->fp == walk->trail->fp)
		walk->trail->used_fp = true;
	return true;
}

/* Move from frame number @count, counted from 1, to its caller. Returns false if there is none. */
static __always_inline bool step(struct kontend_sleep *sleep, struct walk *walk,
				 union kontend_packed_rule rule, unsigned int count)
{
	if (unlikely(rule.mark) && count <= KONTEND_MARKED_FRAMES) {
		sleep->key.type = kontend_apply_mark(&sleep->call, sleep->key.type, rule.mark);
		if (!walk->memory)
			walk->cached->mark = rule.mark;
	}
	if (likely(rule.base == KONTEND_BASE_SP)) {
		walk->sp += rule.frame_bytes;
	} else if (rule.base == KONTEND_BASE_FP) {
		if (!read_fp(sleep, walk) || sleep->fp + rule.frame_bytes <= walk->sp)
			return false;
		walk->sp = sleep->fp + rule.frame_bytes;
	} else {
		if (rule.base == KONTEND_BASE_FIRST)
			sleep->end = KONTEND_WALK_WHOLE;
		if (!walk->memory)
			walk->cached->cannot_go_on = true;
		return false;
	}
	if (rule.fp_offset)
		walk->fp_at = walk->sp - rule.fp_offset;

	if (unlikely(!rule.return_offset)) {
		walk->ip = sleep->lr;
		if (!walk->memory && count == 1)
			walk->cached->lr = sleep->lr;
		return count == 1;
	}
	walk->ip_at = walk->sp - rule.return_offset;
	return read_word(walk, &walk->ip, walk->ip_at);
}

/* One of @memory and @cached is NULL. */
static __always_inline void walk_by_rules(struct kontend_sleep *sleep,
					  struct kontend_user_memory *memory,
					  struct kontend_cached_walk *cached)
{
	struct walk walk = { memory, cached, memory ? NULL : &sleep->cache->trail, TASK_SIZE_MAX };
	unsigned int count = 0, needed = KONTEND_MARKED_FRAMES;
	union kontend_packed_rule rule;
	u64 *frames = sleep->walked;

	/* On x86 array_index_mask_nospec() cannot take a constant of 64 bits. */
	OPTIMIZER_HIDE_VAR(walk.limit);
	walk.ip = instruction_pointer(sleep->regs);
	walk.sp = user_stack_pointer(sleep->regs);
	sleep->fp = read_frame_pointer(sleep->regs);
	sleep->lr = read_link_register(sleep->regs);
	sleep->end = KONTEND_WALK_CUT;
	if (!memory)
		kontend_trail_begin(walk.trail, walk.sp, sleep->fp);
	do {
		frames[count++] = walk.ip;
		if (!memory && walk.ip_at)
			kontend_trail_add(walk.trail, walk.ip_at, walk.ip, false);
		if (unlikely(!kontend_unwind_rules_find(sleep->layout, walk.ip, &rule))) {
			if (!read_fp(sleep, &walk))
				sleep->fp = 0;
			sleep->sp = walk.sp;
			sleep->end = KONTEND_WALK_NO_RULE;
			break;
		}
		if (!step(sleep, &walk, rule, count))
			break;
		walk.ip = kontend_strip_signature(walk.ip);
		if (count == KONTEND_MARKED_FRAMES)
			needed = frames_needed(sleep, sleep->key.type);
	} while (walk.ip && count < needed);
	sleep->frames = frames;
	sleep->hashes.all = 0;
	sleep->nr_frames = count;
}

static noinline void walk_other(struct kontend_sleep *sleep)
{
	/* This test lets the compiler leave out the code for the current task. */
	if (sleep->memory)
		walk_by_rules(sleep, sleep->memory, NULL);
}

/*
 * Opening and closing access is slow, so a walk does it once. It may call nothing in between, not
 * even UBSAN's report of a bad index, which is why it reaches arrays through pointers.
 */
static noinline void walk_and_cache(struct kontend_sleep *sleep, struct kontend_cached_walk *walk,
				    u64 key)
{
	static const struct kontend_sleep_call idle = { .condition_type = KONTEND_LOCK_SLEEP,
							.by_marks = true };

	memset(walk, 0, offsetof(typeof(*walk), hashes));
	if (!user_access_begin(NULL, 0))
		return;
	walk_by_rules(sleep, NULL, walk);
	user_access_end();

	if (sleep->end == KONTEND_WALK_NO_RULE || sleep->nr_frames > KONTEND_CACHED_FRAMES ||
	    !kontend_fingerprint_take(&walk->print, &sleep->cache->trail))
		return;
	walk->key = key;
	walk->nr_frames = sleep->nr_frames;
	walk->end = sleep->end;
	walk->is_idle = (walk->nr_frames >= KONTEND_MARKED_FRAMES || walk->cannot_go_on) &&
			kontend_apply_mark(&idle, KONTEND_LOCK_SLEEP, walk->mark) ==
				KONTEND_LOCK_SLEEP;
	walk->hashes.all = kontend_hash_frames(0, sleep->frames, sleep->nr_frames);
	walk->hashes.first = kontend_hash_frames(0, sleep->frames,
						 min(sleep->nr_frames, KONTEND_FOLDED_APP_FRAMES));
	sleep->hashes = walk->hashes;
	walk->id = kontend_app_stack_id(sleep);
	memcpy(walk->frames, sleep->frames, sleep->nr_frames * sizeof(u64));
}

/* Does the current task, with @regs, have all the words that @walk read? */
static __always_inline bool is_repeated(const struct kontend_cached_walk *walk,
					struct pt_regs *regs)
{
	u64 sp = user_stack_pointer(regs);
	bool matches = false;

	if (IS_ENABLED(CONFIG_ARM64) && walk->lr && walk->lr != read_link_register(regs))
		return false;
	pagefault_disable();
	if (user_access_begin(u64_to_user_ptr(sp), walk->print.bytes)) {
		matches = kontend_fingerprint_matches(&walk->print, sp, read_frame_pointer(regs));
		user_access_end();
	}
	pagefault_enable();
	return matches;
}

static __always_inline bool has_depth(const struct kontend_cached_walk *walk, unsigned int depth)
{
	return walk->nr_frames == depth || (walk->nr_frames < depth && walk->cannot_go_on);
}

static __always_inline bool take_cached(struct kontend_sleep *sleep,
					const struct kontend_cached_walk *walk)
{
	unsigned int type = kontend_apply_mark(&sleep->call, sleep->key.type, walk->mark);

	if (!has_depth(walk, frames_needed(sleep, type)) || !is_repeated(walk, sleep->regs))
		return false;
	sleep->key.type = type;
	sleep->frames = walk->frames;
	sleep->hashes = walk->hashes;
	sleep->nr_frames = walk->nr_frames;
	sleep->end = walk->end;
	return true;
}

/* Returns where @cache would have the walk from @regs, and sets that walk's @key. */
static __always_inline struct kontend_cached_walk *
find_cached(struct kontend_walk_cache *cache, u64 layout, struct pt_regs *regs, u64 *key)
{
	/* Pairs with the release in kontend_unwind_rules_teach(). */
	u64 generation = smp_load_acquire(&kontend_rule_generation), hash;
	struct kontend_cached_walk *walk;

	*key = kontend_rule_key(layout, instruction_pointer(regs)) + generation;
	/* Threads' stacks start alike in their pages, so this offset tells callers apart. */
	hash = kontend_rule_key(*key, offset_in_page(user_stack_pointer(regs)));
	walk = &cache->walks[hash >> (64 - KONTEND_CACHED_WALK_BITS)];
	/* Or the compiler works out this address again for each member. */
	OPTIMIZER_HIDE_VAR(walk);
	return walk;
}

/* Does @cache have the current application's stack, from @regs on, as one that is idle? */
bool kontend_app_stack_is_idle(struct kontend_walk_cache *cache, struct pt_regs *regs)
{
	u64 key;
	const struct kontend_cached_walk *walk =
		find_cached(cache, kontend_layout_of(current->mm), regs, &key);

	return walk->key == key && walk->is_idle && can_have_rules(regs) && is_repeated(walk, regs);
}

/* Returns the id of that stack if @cache has it with @depth frames, or else 0. */
u64 kontend_app_stack_recall(struct kontend_walk_cache *cache, struct pt_regs *regs,
			     unsigned int depth)
{
	u64 key;
	const struct kontend_cached_walk *walk =
		find_cached(cache, kontend_layout_of(current->mm), regs, &key);

	if (unlikely(walk->key != key || !has_depth(walk, depth) || !can_have_rules(regs) ||
		     !is_repeated(walk, regs)))
		return 0;
	return walk->id;
}

/* Returns a hash of @sleep's application frames and of what they mean, which is never 0. */
u64 kontend_app_stack_id(const struct kontend_sleep *sleep)
{
	u64 hash = sleep->nr_frames ? sleep->hashes.all : 0;

	hash = hash ?: kontend_hash_frames(0, sleep->frames, sleep->nr_frames);
	return kontend_hash_frame(rol64(hash, 32) + sleep->end, sleep->layout) | 1;
}

static __always_inline void walk_own(struct kontend_sleep *sleep)
{
	u64 key;
	struct kontend_cached_walk *walk =
		find_cached(sleep->cache, sleep->layout, sleep->regs, &key);

	if (likely(walk->key == key && take_cached(sleep, walk)))
		return;
	pagefault_disable();
	walk_and_cache(sleep, walk, key);
	pagefault_enable();
}

/*
 * Find @sleep's application frames, and change its type as their marks say. @mm is its task's,
 * or NULL if that cannot be read.
 */
void kontend_app_stack_walk(struct kontend_sleep *sleep, const struct mm_struct *mm)
{
	sleep->layout = mm ? kontend_layout_of(mm) : 0;
	if (unlikely(!mm || !can_have_rules(sleep->regs))) {
		sleep->walked[0] = instruction_pointer(sleep->regs);
		sleep->frames = sleep->walked;
		sleep->hashes.all = 0;
		sleep->nr_frames = 1;
		sleep->end = KONTEND_WALK_CUT;
	} else if (likely(sleep->cache)) {
		walk_own(sleep);
	} else {
		walk_other(sleep);
	}
}

/* Fill in all of @sample but its time and CPU, with the initial namespace's ids. */
void kontend_app_stack_sample(const struct kontend_sleep *sleep, u64 id,
			      struct kontend_stack_sample *sample)
{
	size_t frame_bytes = sleep->nr_frames * sizeof(u64);

	sample->record = (struct kontend_stack_sample_record){
		.header.type = KONTEND_RECORD_STACK_SAMPLE,
		.header.size = sizeof(sample->record) + frame_bytes + KONTEND_STACK_SAMPLE_BYTES,
		.header.tid = sleep->task->pid,
		.id = id,
		.layout = sleep->layout,
		.call = sleep->call,
		.sp = sleep->sp,
		.fp = sleep->fp,
		.lr = sleep->nr_frames == 1 ? kontend_strip_signature(sleep->lr) : 0,
		.pid = sleep->task->tgid,
		.stack = { .offset = sizeof(sample->record), .nr_user = sleep->nr_frames },
		.data_offset = sizeof(sample->record) + frame_bytes,
		.data_bytes = KONTEND_STACK_SAMPLE_BYTES,
		.depth = sleep->depth,
		.wants_idle = sleep->wants_idle,
		.is_holder = sleep->is_holder,
	};
	memcpy(sample->rest, sleep->frames, frame_bytes);
	kontend_user_memory_copy(sleep->memory, sample->rest + sleep->nr_frames, sleep->sp,
				 KONTEND_STACK_SAMPLE_BYTES);
}

/* Set @wait's application frames and its flags. @sample_id is 0 if no sample was taken. */
void kontend_app_stack_give(const struct kontend_sleep *sleep, u64 sample_id,
			    struct kontend_wait *wait)
{
	/* A frame without a rule may be the application's data, so only a sample shows it. */
	unsigned int count =
		sleep->nr_frames - (sleep->end == KONTEND_WALK_NO_RULE && sleep->nr_frames > 1);

	wait->nr_user = 0;
	wait->user_hashes = sleep->hashes;
	wait->record.header.flags = sleep->end == KONTEND_WALK_WHOLE ? 0 : KONTEND_FLAG_USER_CUT;
	if (sample_id) {
		wait->user_frames[wait->nr_user++] = sample_id;
		wait->record.header.flags |= KONTEND_FLAG_SAMPLED;
	}
	memcpy(wait->user_frames + wait->nr_user, sleep->frames, count * sizeof(u64));
	wait->nr_user += count;
}
