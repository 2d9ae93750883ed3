/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an annotation or a loss says, spelled the same wherever it appears. */
#ifndef FORMATS_ANNOTATION_TEXT_H
#define FORMATS_ANNOTATION_TEXT_H

#include <linux/kontend_annotation.h>

#include "capture/stream.h"
#include "util/escape.h"
#include "util/json.h"

struct message_text {
	char text[KONTEND_MAX_MESSAGE_BYTES * ESCAPE_GROWTH + 1];
};

/* A message's bytes as a string, in which each NUL reads \x00. Returns @buffer's text. */
char *message_text(struct message_text *buffer, const struct capture_annotation *annotation);

/* Print what follows an annotation's type on a line: escaped, indented for @depth, and with no newline. */
void annotation_print_body(FILE *out, const struct capture *capture,
			   const struct capture_annotation *annotation, uint32_t depth);
/* The same as members of a JSON object, after "type" and "seq". */
void annotation_json_body(struct json *json, const struct capture *capture,
			  const struct capture_annotation *annotation);
/* The members that say who wrote it, and where. */
void annotation_json_writer(struct json *json, const struct capture *capture,
			    const struct capture_annotation *annotation);

/* "the ring was full" */
const char *loss_cause(const struct capture_loss *loss);
void loss_json(struct json *json, const struct capture *capture, const struct capture_loss *loss);

#endif
