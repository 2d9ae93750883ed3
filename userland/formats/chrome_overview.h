/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What stands in for the events that a Chrome trace leaves out: each lock's waiting, and a note. */
#ifndef FORMATS_CHROME_OVERVIEW_H
#define FORMATS_CHROME_OVERVIEW_H

#include "analysis/summary.h"
#include "formats/chrome_events.h"

/* Start with all zero but @trace. */
struct overview {
	struct trace *trace;

	/* private: */
	struct intern locks; /* struct lock_plot * by struct lock_key */
};

void overview_add_row(struct overview *overview, const struct capture_period *period,
		      const struct capture_row *row);
void overview_keep_ids(const struct overview *overview, struct id_set *kept);

/* Write the track "Summarised". The trace must have been released. */
void overview_write(struct overview *overview, const struct summary *summary);

/* The member of "otherData". */
void overview_json(struct json *json, const struct selection *selection);

/* A sentence on what was left out of @kind, for the caller to free; or NULL if nothing was. */
char *overview_note(const struct selection *selection, enum event_kind kind);

void overview_destroy(struct overview *overview);

#endif
