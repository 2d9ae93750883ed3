/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A choice of events by type, in any letter case. An annotation goes by its kind and by the type
 * that its code named. A wait goes by "wait" and by its lock's type, with or without the mode.
 */
#ifndef STAGES_EVENT_TYPES_H
#define STAGES_EVENT_TYPES_H

#include "capture/stream.h"

/* All zero, it has every type. */
struct event_types {
	/* private: */
	struct intern wanted; /* name -> the list that it came in */
	struct intern seen; /* name -> bool, whether it is wanted */
};

/* Add a comma-separated @list, which is borrowed. False, after a message, if it is bad. */
bool event_types_add(struct event_types *types, const char *list);
bool event_types_are_all(const struct event_types *types);

bool event_types_have_wait(struct event_types *types, const struct capture *capture,
			   const struct capture_wait *wait);
bool event_types_have_annotation(struct event_types *types, const struct capture *capture,
				 const struct capture_annotation *annotation);
/* Say on standard error which of the wanted types none of those events had, if there were any. */
void event_types_explain(const struct event_types *types);

#endif
