/* SPDX-License-Identifier: GPL-2.0-only */
/* The clock that times waits: the cycle counter where it can be trusted. */
#ifndef KONTEND_CLOCK_H
#define KONTEND_CLOCK_H

#include <linux/jump_label.h>
#include <linux/kontend.h>
#include <linux/math64.h>
#include <linux/ktime.h>
#include <linux/timex.h>

#define KONTEND_CLOCK_SHIFT 28

DECLARE_STATIC_KEY_TRUE(kontend_clock_cycles);
extern u32 kontend_clock_mult;

/* Do as kontend_clock_read() if that takes no call. Returns false if it does. */
static __always_inline bool kontend_clock_read_inline(u64 *now)
{
#ifdef CONFIG_X86
	if (static_branch_likely(&kontend_clock_cycles)) {
		*now = rdtsc();
		return true;
	}
#endif
	return false;
}

/* Returns the time in ticks, in any context. Two CPUs' readings may be slightly out of order. */
static __always_inline u64 kontend_clock_read(void)
{
	u64 now;

	return kontend_clock_read_inline(&now) ? now : ktime_get_mono_fast_ns();
}

/* @later - @earlier, or 0 if the clock stepped back. */
static __always_inline u64 kontend_clock_sub(u64 later, u64 earlier)
{
	u64 ticks = later - earlier;

	if (unlikely((s64)ticks < 0)) {
		ticks = 0;
		/* Or the compiler turns this branch into a move, which is slower when it is rare. */
		OPTIMIZER_HIDE_VAR(ticks);
	}
	return ticks;
}

static __always_inline u64 kontend_clock_to_ns(u64 ticks)
{
#ifdef CONFIG_X86_64
	u64 high = kontend_clock_mult;

	/* For a 128-bit product, compilers realign the stack of the function that this is in. */
	asm("mulq %1; shrdq %2, %1, %0"
	    : "+a"(ticks), "+d"(high)
	    : "i"(KONTEND_CLOCK_SHIFT)
	    : "cc");
	return ticks;
#else
	return mul_u64_u32_shr(ticks, kontend_clock_mult, KONTEND_CLOCK_SHIFT);
#endif
}

/* This divides, and is for times of up to a minute. */
static inline u64 kontend_clock_from_ns(u64 ns)
{
	return div_u64(ns << KONTEND_CLOCK_SHIFT, kontend_clock_mult);
}

int kontend_clock_init(void);
u32 kontend_clock_id(void);
bool kontend_clock_broke(void);
void kontend_clock_synchronize(struct kontend_clock *clock);

#endif
