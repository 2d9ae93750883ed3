/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Instrumented modules: their annotations and their timers. */
#ifndef SOURCE_MODULE_ANNOTATIONS_H
#define SOURCE_MODULE_ANNOTATIONS_H

#include <kontend/kontend.h>

#include "source/source.h"

struct annotations;

struct annotations *annotations_new(struct source_context *context, struct kontend *device);
/* NULL is harmless. */
void annotations_free(struct annotations *annotations);

/* Pass on @record, for which record_is_annotation() holds. */
int annotations_emit(struct annotations *annotations, const struct kontend_record *record,
		     struct capture_sink *sink);
/* Pass on what timers have measured since the last call. A NULL @sink discards it. */
int annotations_emit_timers(struct annotations *annotations, struct capture_sink *sink);

#endif
