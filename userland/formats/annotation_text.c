// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/annotation_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "util/alloc.h"
#include "util/units.h"

/* Deeper lines show their depth as a number. */
#define MAX_INDENTED_DEPTH 64

char *message_text(struct message_text *buffer, const struct capture_annotation *annotation)
{
	char *end = buffer->text;

	for (uint32_t i = 0; i < MIN(annotation->message.bytes, KONTEND_MAX_MESSAGE_BYTES); i++) {
		if (annotation->message.text[i])
			*end++ = annotation->message.text[i];
		else
			end = stpcpy(end, "\\x00");
	}
	*end = '\0';
	return buffer->text;
}

/* A message's final newline is dropped, since the line gets one anyway. */
static void print_message(FILE *out, const struct capture_annotation *annotation)
{
	struct message_text buffer;
	char *text = message_text(&buffer, annotation);
	size_t length = strlen(text);

	if (length && text[length - 1] == '\n')
		text[length - 1] = '\0';
	if (annotation->flags & ANNOTATION_TRUNCATED)
		fputs("[truncated] ", out);
	escape_print(out, text, 0);
}

void annotation_print_body(FILE *out, const struct capture *capture,
			   const struct capture_annotation *annotation, uint32_t depth)
{
	fprintf(out, "%*s", 2 * (int)MIN(depth, MAX_INDENTED_DEPTH), "");
	if (depth > MAX_INDENTED_DEPTH)
		fprintf(out, "[%u] ", depth);
	if (annotation->kind == ANNOTATION_MESSAGE) {
		print_message(out, annotation);
		return;
	}
	if (annotation->kind == ANNOTATION_ENTRY) {
		fprintf(out, "key=%" PRIu64 " data=%" PRIu64, annotation->entry.key,
			annotation->entry.data);
		return;
	}
	escape_print(out,
		     annotation->name ? capture_string(capture, annotation->name) : LABEL_UNKNOWN,
		     0);
	if (annotation->kind == ANNOTATION_INTERVAL)
		fprintf(out, " took %s",
			format_duration(annotation->interval.end_ns - annotation->interval.start_ns)
				.text);
	else if (annotation->kind == ANNOTATION_COUNTER)
		fprintf(out, " = %" PRId64, annotation->value);
}

/* A word is also written in hex, since many JSON readers keep only 53 bits of a number. */
static void write_word(struct json *json, const char *key, const char *hex_key, uint64_t word)
{
	char hex[sizeof("0x") + 16];

	snprintf(hex, sizeof(hex), "0x%" PRIx64, word);
	json_uint(json, key, word);
	json_string(json, hex_key, hex);
}

void annotation_json_body(struct json *json, const struct capture *capture,
			  const struct capture_annotation *annotation)
{
	struct message_text buffer;

	json_string(json, "type", annotation_type_name(capture, annotation));
	json_uint(json, "seq", annotation->seq);
	if (annotation->kind == ANNOTATION_MESSAGE) {
		json_string(json, "text", message_text(&buffer, annotation));
		json_bool(json, "truncated", annotation->flags & ANNOTATION_TRUNCATED);
		return;
	}
	if (annotation->kind == ANNOTATION_ENTRY) {
		write_word(json, "key", "key_hex", annotation->entry.key);
		write_word(json, "data", "data_hex", annotation->entry.data);
		return;
	}
	json_string(json, "name", capture_string(capture, annotation->name));
	if (annotation->kind == ANNOTATION_INTERVAL) {
		json_uint(json, "start_ns", annotation->interval.start_ns);
		json_uint(json, "end_ns", annotation->interval.end_ns);
		json_uint(json, "duration_ns",
			  annotation->interval.end_ns - annotation->interval.start_ns);
		json_string(json, "level", level_name(annotation->level));
	} else if (annotation->kind == ANNOTATION_COUNTER) {
		json_int(json, "value", annotation->value);
	}
}

static void write_thread(struct json *json, const struct capture *capture, uint32_t task,
			 unsigned int context)
{
	static const enum key keys[] = { KEY_THREAD, KEY_PROCESS };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		char *label = actor_label(capture, keys[i], task, context);

		json_string(json, key_name(keys[i]), label);
		free(label);
	}
	json_uint(json, "pid", capture_task(capture, task)->pid);
	json_uint(json, "tid", capture_task(capture, task)->tid);
}

void annotation_json_writer(struct json *json, const struct capture *capture,
			    const struct capture_annotation *annotation)
{
	json_string(json, "source",
		    annotation->flags & ANNOTATION_FROM_KERNEL ? "kernel" : "application");
	json_string(json, "node",
		    capture_string(capture, capture_node(capture, annotation->node)->name));
	write_thread(json, capture, annotation->task, annotation->context);
	json_string(json, "context", context_name(annotation->context));
	json_uint(json, "cpu", annotation->cpu);
}

const char *loss_cause(const struct capture_loss *loss)
{
	if (loss->reason == CAPTURE_LOSS_DAMAGED)
		return "the ring was damaged";
	return loss->reason == KONTEND_LOSS_DROPPED ? "the ring was full" : "overwritten";
}

void loss_json(struct json *json, const struct capture *capture, const struct capture_loss *loss)
{
	json_uint(json, "cpu", loss->cpu);
	json_uint(json, "count", loss->count);
	json_string(json, "reason",
		    loss->reason == KONTEND_LOSS_DROPPED ? "dropped" :
		    loss->reason == CAPTURE_LOSS_DAMAGED ? "damaged" :
							   "overwritten");
	json_string(json, "source", loss->task ? "application" : "kernel");
	if (loss->task)
		write_thread(json, capture, loss->task, KONTEND_CONTEXT_TASK);
}
