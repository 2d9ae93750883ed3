/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A write-only JSON encoder. Start with "struct json json = { .out = file }".
 *
 * @key names a member of an object, and is NULL in an array and at the top. Each
 * value at the top ends its line, which makes JSON Lines. Strings may be any bytes:
 * the output is valid UTF-8, and safe on a terminal and inside an HTML script
 * element. Write errors are left in the stream, for whoever closes it.
 */
#ifndef UTIL_JSON_H
#define UTIL_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
	FILE *out;
	unsigned int depth;
	bool need_comma;
	bool need_newline;
};

void json_object_begin(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array_begin(struct json *json, const char *key);
void json_array_end(struct json *json);

void json_string(struct json *json, const char *key, const char *text);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* null unless @value is finite. */
void json_double(struct json *json, const char *key, double value);
/* @value / 1000, exactly, with three decimals. */
void json_thousandths(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* @text is JSON already: a value or, with no @key in an object, some members. */
void json_encoded(struct json *json, const char *key, const char *text);

/* Put the next value on a line of its own. */
void json_newline(struct json *json);

#endif
