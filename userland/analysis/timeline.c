// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/timeline.h"

#include <string.h>
#include <sys/param.h>

#include "capture/scale.h"
#include "util/units.h"

#define MIN_SLOT_NS (NS_PER_SECOND / 64)

void slot_add(struct summary_slot *slot, const struct summary_slot *other)
{
	slot->count += other->count;
	slot->wait_ns += other->wait_ns;
	slot->spin_ns += other->spin_ns;
}

struct summary_slot slot_take(struct summary_slot *slot, struct summary_slot wanted)
{
	struct summary_slot taken = { .spin_ns = MIN(wanted.spin_ns, slot->spin_ns) };

	taken.wait_ns =
		taken.spin_ns + MIN(wanted.wait_ns - wanted.spin_ns, slot->wait_ns - slot->spin_ns);
	slot->wait_ns -= taken.wait_ns;
	slot->spin_ns -= taken.spin_ns;
	return taken;
}

static void timeline_double_slots(struct summary_timeline *timeline)
{
	for (size_t i = 1; i < timeline->nr_slots; i++) {
		slot_add(&timeline->slots[i / 2], &timeline->slots[i]);
		timeline->slots[i] = (struct summary_slot){ 0 };
	}
	timeline->nr_slots = (timeline->nr_slots + 1) / 2;
	timeline->slot_ns *= 2;
}

static uint64_t slots_between(const struct summary_timeline *timeline, int64_t start, int64_t end)
{
	return end > start ? (end - start - 1) / timeline->slot_ns + 1 : 0;
}

/* With several files, the timeline may have to grow backwards. */
void timeline_cover(struct summary_timeline *timeline, int64_t start, int64_t end)
{
	uint64_t before, after;

	if (!timeline->nr_slots) {
		timeline->start_wall_ns = start;
		timeline->slot_ns = NS_PER_SECOND;
		while (timeline->slot_ns > MIN_SLOT_NS &&
		       timeline->slot_ns * 3 / 4 > (uint64_t)(end - start))
			timeline->slot_ns /= 2;
	}
	for (;; timeline_double_slots(timeline)) {
		before = slots_between(timeline, start, timeline->start_wall_ns);
		after = slots_between(timeline, timeline->start_wall_ns, end);
		if (after < timeline->nr_slots)
			after = timeline->nr_slots;
		if (before + after <= SUMMARY_MAX_SLOTS)
			break;
	}
	memmove(timeline->slots + before, timeline->slots, after * sizeof(timeline->slots[0]));
	memset(timeline->slots, 0, before * sizeof(timeline->slots[0]));
	timeline->start_wall_ns -= before * timeline->slot_ns;
	timeline->nr_slots = before + after;
}

static uint64_t take_share(uint64_t *left, double fraction)
{
	uint64_t share = share_of(*left, fraction);

	*left -= share;
	return share;
}

/* Add @left to the slots, or else take it from them and out of *@owed. */
static void spread(struct summary_timeline *timeline, int64_t start, int64_t end,
		   struct summary_slot left, struct summary_slot *owed)
{
	if (start == end && timeline->nr_slots)
		start--;
	else if (start == end)
		end++;
	timeline_cover(timeline, start, end);
	for (size_t i = (start - timeline->start_wall_ns) / timeline->slot_ns; start < end; i++) {
		int64_t slot_end = timeline->start_wall_ns + (i + 1) * timeline->slot_ns;
		double fraction = (double)(slot_end - start) / (end - start);
		uint64_t blocked_ns = left.wait_ns - left.spin_ns;
		struct summary_slot share = {
			.count = take_share(&left.count, fraction),
			.spin_ns = take_share(&left.spin_ns, fraction),
		};

		share.wait_ns = share.spin_ns + take_share(&blocked_ns, fraction);
		left.wait_ns -= share.wait_ns;
		if (owed)
			slot_take(owed, slot_take(&timeline->slots[i], share));
		else
			slot_add(&timeline->slots[i], &share);
		start = slot_end;
	}
}

void timeline_add(struct summary_timeline *timeline, int64_t start, int64_t end,
		  struct summary_slot sums)
{
	spread(timeline, start, end, sums, NULL);
}

void timeline_take(struct summary_timeline *timeline, int64_t start, int64_t end,
		   struct summary_slot sums)
{
	spread(timeline, start, end, sums, &sums);
	/* Rounding may leave a little. */
	for (size_t i = timeline->nr_slots; i-- && sums.wait_ns;)
		slot_take(&sums, slot_take(&timeline->slots[i], sums));
}
