// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/plot.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* About a millisecond, which is as often as anything is sampled. */
#define MIN_SHIFT 20

static size_t count_slots(int64_t start_ns, int64_t end_ns, unsigned int shift)
{
	return ((end_ns - 1) >> shift) - (start_ns >> shift) + 1;
}

static size_t slots_used(const struct plot *plot)
{
	return plot->shift ? count_slots(plot->start_ns, plot->end_ns, plot->shift) : 0;
}

/* When the part of @slot that has data starts. */
static int64_t slot_start(const struct plot *plot, size_t slot)
{
	int64_t start_ns = ((plot->start_ns >> plot->shift) + (int64_t)slot) * (1LL << plot->shift);

	return MIN(MAX(start_ns, plot->start_ns), plot->end_ns);
}

static void cover(struct plot *plot, int64_t start_ns, int64_t end_ns)
{
	unsigned int shift = MAX(plot->shift, MIN_SHIFT);
	size_t nr_slots = slots_used(plot);

	if (nr_slots) {
		start_ns = MIN(start_ns, plot->start_ns);
		end_ns = MAX(end_ns, plot->end_ns);
	}
	while (count_slots(start_ns, end_ns, shift) > PLOT_SLOTS)
		shift++;
	if (shift != plot->shift || start_ns >> shift != plot->start_ns >> shift) {
		double slots[PLOT_SLOTS] = { 0 };

		for (size_t i = 0; i < nr_slots; i++)
			slots[(slot_start(plot, i) >> shift) - (start_ns >> shift)] +=
				plot->slots[i];
		memcpy(plot->slots, slots, sizeof(slots));
	}
	plot->start_ns = start_ns;
	plot->end_ns = end_ns;
	plot->shift = shift;
}

void plot_add(struct plot *plot, int64_t start_ns, int64_t end_ns, double amount)
{
	double rate;

	if (end_ns <= start_ns)
		return;
	cover(plot, start_ns, end_ns);
	rate = amount / (end_ns - start_ns);
	for (size_t i = (start_ns >> plot->shift) - (plot->start_ns >> plot->shift);
	     rate && start_ns < end_ns; i++) {
		int64_t until_ns = MIN(slot_start(plot, i + 1), end_ns);

		plot->slots[i] += rate * (until_ns - start_ns);
		start_ns = until_ns;
	}
}

double plot_rate(const struct plot *plot, int64_t start_ns, int64_t end_ns)
{
	double amount = 0, covered_ns = 0;

	for (size_t i = 0; i < slots_used(plot); i++) {
		int64_t from = slot_start(plot, i), to = slot_start(plot, i + 1);

		if (from < end_ns && to > start_ns) {
			double shared_ns = MIN(to, end_ns) - MAX(from, start_ns);

			amount += plot->slots[i] * shared_ns / (to - from);
			covered_ns += shared_ns;
		}
	}
	return covered_ns ? amount / covered_ns : NAN;
}
