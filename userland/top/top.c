// SPDX-License-Identifier: GPL-2.0-or-later
#include "top/top.h"

#include <poll.h>
#include <stdlib.h>

#include "util/units.h"
#include "top/terminal.h"
#include "top/state.h"

/* A signal that arrives just before we sleep is noticed after this long. */
#define LONGEST_SLEEP_MS 250
/* However long the intervals are, the first is short, so there is something to see. */
#define FIRST_INTERVAL_NS (500 * NS_PER_MS)

struct schedule {
	uint64_t interval_ns;
	uint64_t next_ns;
	uint64_t end_ns;
};

static bool read_keys(struct top *top)
{
	bool any = false;
	int key;

	while (!top->quit && (key = terminal_read_key()) != PRESSED_NOTHING) {
		top_handle_key(top, key);
		any = true;
	}
	return any;
}

/* Sleep for a while. Returns 1 if there is news to show, else 0 or a negative errno. */
static int follow_feed(struct top *top, struct schedule *schedule)
{
	uint64_t now = top_feed_now_ns(top->feed);
	int error;

	top->quit = now >= schedule->end_ns;
	if (now < schedule->next_ns) {
		uint64_t left_ms = (schedule->next_ns - now) / NS_PER_MS + 1;

		return top_feed_wait(top->feed,
				     left_ms < LONGEST_SLEEP_MS ? left_ms : LONGEST_SLEEP_MS,
				     terminal_fd());
	}
	schedule->next_ns = now + schedule->interval_ns;
	error = top_feed_advance(top->feed, top->paused);
	if (error || top->paused)
		return error;
	top_rank(top);
	top_write_page(top);
	return 1;
}

static int run(struct top *top, struct schedule *schedule)
{
	int result = terminal_open();

	if (result)
		return result;
	top_rank(top);
	top_draw(top);
	while (result >= 0 && !top->quit && !terminal_ended()) {
		struct pollfd keyboard = { .fd = terminal_fd(), .events = POLLIN };

		if (read_keys(top) || result)
			top_draw(top);
		if (top->quit)
			break;
		if (top->feed)
			result = follow_feed(top, schedule);
		else
			poll(&keyboard, 1, LONGEST_SLEEP_MS);
	}
	terminal_close();

	ranking_free(top->ranking);
	free(top->listed);
	free(top->picked);
	free(top->text);
	free(top->notice);
	return result < 0 ? result : 0;
}

int top_browse(const struct summary *summary, const struct query *query)
{
	struct top top = { .summary = summary, .query = *query };

	return run(&top, NULL);
}

int top_watch(struct top_feed *feed, const struct query *query, uint64_t interval_ns,
	      uint64_t duration_ns)
{
	struct top top = { .feed = feed, .query = *query };
	uint64_t now = top_feed_now_ns(feed);
	struct schedule schedule = { .interval_ns = interval_ns,
				     .next_ns = now + FIRST_INTERVAL_NS,
				     .end_ns = duration_ns ? now + duration_ns : UINT64_MAX };

	return run(&top, &schedule);
}
