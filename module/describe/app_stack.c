// SPDX-License-Identifier: GPL-2.0-only
#include "describe/app_stack.h"

#include "compat.h"
#include "describe/unwind_rules.h"
#include "shared/sleep_marks.h"

/* Returns false for a program whose words are not 64 bits wide, for which there are no rules. */
static __always_inline bool read_registers(struct kontend_sleep *sleep)
{
	struct pt_regs *regs = sleep->regs;

	sleep->sp = user_stack_pointer(regs);
#ifdef CONFIG_X86_64
	sleep->fp = regs->bp;
	sleep->lr = 0;
	return user_64bit_mode(regs);
#elif defined(CONFIG_ARM64)
	sleep->fp = regs->regs[29];
	sleep->lr = regs->regs[30];
	return !compat_user_mode(regs);
#else
	return false;
#endif
}

static __always_inline u64 strip_signature(u64 address)
{
#ifdef CONFIG_ARM64
	return ptrauth_strip_user_insn_pac(address);
#else
	return address;
#endif
}

/* Few frames need the frame pointer, so a walk notes only where it is saved, in *@fp_at. */
static __always_inline bool read_fp(struct kontend_sleep *sleep, struct kontend_user_memory *memory,
				    u64 *fp_at)
{
	u64 address = *fp_at;

	*fp_at = 0;
	return !address || kontend_user_memory_get(memory, sleep->fp, address);
}

static __always_inline enum kontend_walk_end walk(struct kontend_sleep *sleep,
						  struct kontend_user_memory *memory)
{
	u64 ip = instruction_pointer(sleep->regs), sp = sleep->sp, fp_at = 0, end;
	enum kontend_walk_end result = KONTEND_WALK_CUT;
	unsigned int count = 0, limit = KONTEND_MARKED_FRAMES;
	union kontend_packed_rule rule;

	for (;;) {
		sleep->frames[count++] = ip;
		if (unlikely(!kontend_unwind_rules_find(sleep->layout, ip, &rule))) {
			if (read_fp(sleep, memory, &fp_at))
				result = KONTEND_WALK_NO_RULE;
			break;
		}
		if (rule.mark && count <= KONTEND_MARKED_FRAMES)
			sleep->key.type =
				kontend_apply_mark(&sleep->call, sleep->key.type, rule.mark);
		if (likely(rule.base == KONTEND_BASE_SP)) {
			end = sp + rule.frame_bytes;
		} else if (rule.base == KONTEND_BASE_FP && read_fp(sleep, memory, &fp_at) &&
			   sleep->fp + rule.frame_bytes > sp) {
			end = sleep->fp + rule.frame_bytes;
		} else {
			result = rule.base == KONTEND_BASE_FIRST ? KONTEND_WALK_WHOLE : result;
			break;
		}
		if (unlikely(count == limit)) {
			/* No later frame can make a lock wait of it. */
			if (count == sleep->depth ||
			    (sleep->key.type == KONTEND_LOCK_SLEEP && !sleep->wants_idle))
				break;
			limit = sleep->depth;
		}

		if (unlikely(!rule.return_offset))
			ip = count == 1 ? sleep->lr : 0;
		else if (!kontend_user_memory_get(memory, ip, end - rule.return_offset))
			break;
		ip = strip_signature(ip);
		if (unlikely(!ip))
			break;
		if (rule.fp_offset)
			fp_at = end - rule.fp_offset;
		sp = end;
	}
	sleep->nr_frames = count;
	sleep->sp = sp;
	return result;
}

/*
 * Find @sleep's application frames, and change its type as their marks say. @mm is its task's,
 * or NULL if that cannot be read.
 */
void kontend_app_stack_walk(struct kontend_sleep *sleep, const struct mm_struct *mm)
{
	sleep->layout = mm ? kontend_layout_of(mm) : 0;
	if (unlikely(!read_registers(sleep) || !mm)) {
		sleep->frames[0] = instruction_pointer(sleep->regs);
		sleep->nr_frames = 1;
		sleep->end = KONTEND_WALK_CUT;
		return;
	}
	/* The current task's walk gets code of its own, since most sleeps pay for it. */
	sleep->end = likely(!sleep->memory) ? walk(sleep, NULL) : walk(sleep, sleep->memory);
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
		.lr = sleep->nr_frames == 1 ? strip_signature(sleep->lr) : 0,
		.pid = sleep->task->tgid,
		.stack = { .offset = sizeof(sample->record), .nr_user = sleep->nr_frames },
		.data_offset = sizeof(sample->record) + frame_bytes,
		.data_bytes = KONTEND_STACK_SAMPLE_BYTES,
		.depth = sleep->depth,
		.wants_idle = sleep->wants_idle,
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
	wait->record.header.flags = sleep->end == KONTEND_WALK_WHOLE ? 0 : KONTEND_FLAG_USER_CUT;
	if (sample_id) {
		wait->user_frames[wait->nr_user++] = sample_id;
		wait->record.header.flags |= KONTEND_FLAG_SAMPLED;
	}
	memcpy(wait->user_frames + wait->nr_user, sleep->frames, count * sizeof(u64));
	wait->nr_user += count;
}
