/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A quantity over time, in fixed memory: slots double in length as the time outgrows them. */
#ifndef ANALYSIS_PLOT_H
#define ANALYSIS_PLOT_H

#include <stdint.h>

#define PLOT_SLOTS 256

/* All zero is empty. Slot 0 holds @start_ns; slots start at multiples of their length. */
struct plot {
	int64_t start_ns;
	int64_t end_ns;
	unsigned int shift;
	double slots[PLOT_SLOTS];
};

/* Share @amount evenly over a stretch of time. An empty one is ignored. */
void plot_add(struct plot *plot, int64_t start_ns, int64_t end_ns, double amount);
/* The amount for each nanosecond, over the part of this time that has data; NAN if none has. */
double plot_rate(const struct plot *plot, int64_t start_ns, int64_t end_ns);

#endif
