// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "clock.h"

#include <linux/moduleparam.h>
#include <linux/string.h>

#include "compat.h"

static char *clock_name = "auto";
module_param_named(clock, clock_name, charp, 0444);
MODULE_PARM_DESC(clock, "auto (the cycle counter, where it is stable) or monotonic");

DEFINE_STATIC_KEY_TRUE(kontend_clock_cycles);
u32 kontend_clock_mult __read_mostly = 1U << KONTEND_CLOCK_SHIFT;

#ifdef CONFIG_X86
/* The cycle counter's rate, or 0 if it may stop, drift or differ between CPUs. */
static u32 stable_cycles_khz(void)
{
	struct system_time_snapshot snapshot;
	u64 before;

	if (!boot_cpu_has(X86_FEATURE_TSC) || check_tsc_unstable())
		return 0;
	if (boot_cpu_has(X86_FEATURE_NONSTOP_TSC) && boot_cpu_has(X86_FEATURE_CONSTANT_TSC))
		return tsc_khz;

	/* Guests often hide the CPU's flags. It is enough that the kernel uses the counter. */
	before = rdtsc_ordered();
	ktime_get_snapshot(&snapshot);
	return snapshot.cycles >= before && snapshot.cycles <= rdtsc_ordered() ? tsc_khz : 0;
}

bool kontend_clock_broke(void)
{
	return kontend_clock_id() == KONTEND_CLOCK_CYCLES && check_tsc_unstable();
}
#else
static u32 stable_cycles_khz(void)
{
	return 0;
}

bool kontend_clock_broke(void)
{
	return false;
}
#endif

int __init kontend_clock_init(void)
{
	u32 khz = 0;

	if (!strcmp(clock_name, "auto")) {
		khz = stable_cycles_khz();
	} else if (strcmp(clock_name, "monotonic")) {
		pr_err("clock=%s: choose auto or monotonic\n", clock_name);
		return -EINVAL;
	}

	/* Below 100 MHz the multiplier would soon not fit. */
	if (khz >= 100000)
		kontend_clock_mult = div_u64((u64)NSEC_PER_MSEC << KONTEND_CLOCK_SHIFT, khz);
	else
		static_branch_disable(&kontend_clock_cycles);
	return 0;
}

u32 kontend_clock_id(void)
{
	return static_key_enabled(&kontend_clock_cycles) ? KONTEND_CLOCK_CYCLES :
							   KONTEND_CLOCK_MONOTONIC;
}

/* Read both clocks at the same time. A vCPU can stall, so keep the quickest of a few tries. */
static void read_pair(u64 *ticks, u64 *ns)
{
	u64 best = U64_MAX;
	int try;

	for (try = 0; try < 4; try++) {
		u64 before = kontend_clock_read();
		u64 now = ktime_get_ns();
		u64 width = kontend_clock_read() - before;

		if (!try || width < best) {
			best = width;
			*ticks = before + width / 2;
			*ns = now;
		}
	}
}

/*
 * Update the conversion in @clock, which starts zeroed. The new rate is the one measured since the
 * last call, so it follows NTP's corrections.
 */
void kontend_clock_synchronize(struct kontend_clock *clock)
{
	u64 ticks, ns, mult;

	clock->id = kontend_clock_id();
	clock->shift = KONTEND_CLOCK_SHIFT;
	clock->mult = kontend_clock_mult;
	if (clock->id == KONTEND_CLOCK_MONOTONIC)
		return;

	read_pair(&ticks, &ns);
	if (clock->base_ticks && ticks > clock->base_ticks) {
		mult = div64_u64((ns - clock->base_ns) << KONTEND_CLOCK_SHIFT,
				 ticks - clock->base_ticks);
		/* A rate 1% off means that the machine was suspended in between. */
		if (abs((s64)(mult - kontend_clock_mult)) < kontend_clock_mult / 100)
			clock->mult = mult;
	}
	clock->base_ticks = ticks;
	clock->base_ns = ns;
}
