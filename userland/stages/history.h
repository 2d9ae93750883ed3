/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that remembers one machine's last periods in bounded memory, and can emit them
 * again. Periods stay whole, so their rows always match the time that they cover. When room
 * runs out, events go first, and a loss counts them.
 */
#ifndef STAGES_HISTORY_H
#define STAGES_HISTORY_H

#include "capture/stream.h"

struct history;

/* Items will have the ids of @source, which has one node. */
struct history *history_new(struct capture *source, size_t max_bytes);
void history_free(struct history *history);
struct capture_sink *history_sink(struct history *history);

/*
 * Usually the oldest makes way, at half of the memory. While a history is pinned, it loses
 * nothing that it has: it fills the rest, and then refuses events.
 */
void history_pin(struct history *history, bool pinned);
/* Have a pinned history's periods filled it, so that it must be let go? */
bool history_is_full(const struct history *history);
/*
 * Add a message of the type @type to a pinned history, after all that it has. There is always
 * room. The message goes when the history is let go.
 */
void history_add_note(struct history *history, uint64_t time_ns, const char *type,
		      const char *text);
/* As the sink takes a wait, but this one may also use the room that is left for rows. */
int history_add_key_wait(struct history *history, const struct capture_wait *wait);
/* Between two periods: forget those that ended by @time_ns. */
void history_forget(struct history *history, uint64_t time_ns);

struct history_span {
	const struct capture *capture; /* gets only what the periods refer to */
	int64_t start_wall_ns;
	uint64_t duration_ns;
	uint64_t lost; /* events that found no room here */
};

/* Between two periods, when there is one: get ready to emit them. */
struct history_span history_prepare(struct history *history);
/* With the ids of that span's capture. */
int history_emit(const struct history *history, struct capture_sink *sink);

#endif
