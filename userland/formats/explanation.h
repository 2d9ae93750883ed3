/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer in words. Texts returned as "char *" are the caller's to free, and are not escaped. */
#ifndef FORMATS_EXPLANATION_H
#define FORMATS_EXPLANATION_H

#include <stdio.h>

#include "analysis/explanation.h"
#include "util/json.h"

/* What is said before the locks, or in their place; NULL if they speak for themselves. */
char *explanation_verdict(const struct explanation *explanation);
/* The @index'th sentence on @lock, and NULL after the last. The first says who waited. */
char *explanation_sentence(const struct summary *summary, const struct explained_lock *lock,
			   unsigned int index);

/* The sentences on @lock, escaped, in lines of at most @columns. */
void explanation_write_lock(FILE *out, const struct summary *summary,
			    const struct explained_lock *lock, size_t columns);
/* Each paragraph of the whole answer, after an empty line. */
void explanation_write(FILE *out, const struct summary *summary);
/* The member "explanation": the data, with the same words under "text". */
void explanation_json(struct json *json, const struct summary *summary);

#endif
