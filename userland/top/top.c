// SPDX-License-Identifier: GPL-2.0-or-later
#include "top/top.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "source/session.h"
#include "top/state.h"
#include "top/terminal.h"
#include "util/alloc.h"
#include "util/units.h"

/* A signal that arrives just before we sleep is noticed after this long. */
#define LONGEST_SLEEP_MS 250

struct live_top {
	struct top top;
	struct session_driver driver;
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

static int open_screen(struct top *top)
{
	int err = terminal_open();

	if (err)
		return err;
	top_rank(top);
	top_draw(top);
	return 0;
}

static void close_screen(struct top *top)
{
	terminal_close();
	ranking_free(top->ranking);
	free(top->listed);
	free(top->picked);
	free(top->verdict);
	free(top->answer);
	free(top->text);
	free(top->notice);
}

/* Handle the keys that were pressed, and draw if need be. False once the user has left. */
static bool update_screen(struct top *top, bool changed)
{
	if (terminal_ended())
		return false;
	if (read_keys(top) || changed)
		top_draw(top);
	return !top->quit;
}

int top_browse(const struct summary *summary, const struct query *query)
{
	struct top top = { .summary = summary, .query = *query };
	int err = open_screen(&top);

	if (err)
		return err;
	while (update_screen(&top, false))
		poll(&(struct pollfd){ .fd = terminal_fd(), .events = POLLIN }, 1,
		     LONGEST_SLEEP_MS);
	close_screen(&top);
	return 0;
}

static int show_feed(struct session_driver *driver)
{
	struct top *top = &container_of(driver, struct live_top, driver)->top;
	bool changed = top_feed_has_changed(top->feed);

	if (changed) {
		top_rank(top);
		top_write_page(top);
	}
	if (!update_screen(top, changed))
		return -ECANCELED;
	driver->paused = top->paused;
	top_feed_pause(top->feed, top->paused);
	return 0;
}

static int run_live(struct live_top *live, struct session *session)
{
	int err = session_start(session, top_feed_sink(live->top.feed));

	if (!err)
		err = open_screen(&live->top);
	if (err)
		return err;
	live->driver = (struct session_driver){
		.check = show_feed,
		.wake_fd = terminal_fd(),
		.max_sleep_ns = LONGEST_SLEEP_MS * NS_PER_MS,
	};
	err = session_run(session, &live->driver);
	close_screen(&live->top);
	return err == -ECANCELED ? 0 : err;
}

int top_watch(const struct request *request, const struct query *query)
{
	struct capture *capture = capture_new();
	struct live_top live = { .top = { .feed = top_feed_new(capture), .query = *query } };
	struct session *session;
	int err = session_open(&session, capture, request);

	if (!err)
		err = run_live(&live, session);
	session_close(session);
	top_feed_free(live.top.feed);
	capture_free(capture);
	return err;
}
