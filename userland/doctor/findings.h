/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the doctor has found, and how it is shown. */
#ifndef DOCTOR_FINDINGS_H
#define DOCTOR_FINDINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* kontend works, but sees less or costs more */
	VERDICT_PROBLEM, /* it cannot measure, or would give a misleading answer */
};

struct finding {
	const char *topic;
	enum verdict verdict;
	char *text;
	char *next_step; /* or NULL */
};

/* Starts zeroed. */
struct findings {
	struct finding *list;
	size_t count;
	size_t capacity;
	/* What a spinlock wait costs, or 0 if that is not known. */
	uint64_t totals_cost_ns;
	uint64_t stat_cost_ns;
};

void findings_add(struct findings *findings, enum verdict verdict, const char *topic,
		  const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Say what to do about the last finding. */
void findings_advise(struct findings *findings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
size_t findings_count(const struct findings *findings, enum verdict verdict);
void findings_destroy(struct findings *findings);

void findings_print(const struct findings *findings, FILE *out);
void findings_write_json(const struct findings *findings, FILE *out);

#endif
