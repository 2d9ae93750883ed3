// SPDX-License-Identifier: GPL-2.0-or-later
#include "doctor/findings.h"

#include <stdarg.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/json.h"
#include "util/units.h"

static const char *const verdict_names[] = { "ok", "note", "problem" };

void findings_add(struct findings *findings, enum verdict verdict, const char *topic,
		  const char *format, ...)
{
	va_list arguments;

	findings->list = xgrow(findings->list, &findings->capacity, findings->count + 1,
			       sizeof(*findings->list));
	va_start(arguments, format);
	findings->list[findings->count++] =
		(struct finding){ topic, verdict, xvasprintf(format, arguments), NULL };
	va_end(arguments);
}

void findings_advise(struct findings *findings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	findings->list[findings->count - 1].next_step = xvasprintf(format, arguments);
	va_end(arguments);
}

size_t findings_count(const struct findings *findings, enum verdict verdict)
{
	size_t count = 0;

	for (size_t i = 0; i < findings->count; i++)
		count += findings->list[i].verdict == verdict;
	return count;
}

void findings_destroy(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->list[i].text);
		free(findings->list[i].next_step);
	}
	free(findings->list);
}

void findings_print(const struct findings *findings, FILE *out)
{
	size_t problems = findings_count(findings, VERDICT_PROBLEM);

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];

		fprintf(out, "%-8s %-11s ",
			finding->verdict == VERDICT_PROBLEM ? "PROBLEM" :
							      verdict_names[finding->verdict],
			finding->topic);
		escape_print(out, finding->text, 0);
		if (finding->next_step) {
			fprintf(out, "\n%20s ", "next:");
			escape_print(out, finding->next_step, 0);
		}
		fputc('\n', out);
	}
	if (problems)
		fprintf(out,
			"\n%zu problem%s. Take the steps in order, then run 'kontend doctor' again.\n",
			problems, plural(problems));
	else
		fputs("\nNo problems. Start with 'kontend stat -d 10'.\n", out);
}

void findings_write_json(const struct findings *findings, FILE *out)
{
	struct json json = { .out = out };

	json_object_begin(&json, NULL);
	json_uint(&json, "version", 1);
	json_uint(&json, "problems", findings_count(findings, VERDICT_PROBLEM));
	if (findings->totals_cost_ns)
		json_uint(&json, "totals_cost_ns", findings->totals_cost_ns);
	if (findings->stat_cost_ns)
		json_uint(&json, "stat_cost_ns", findings->stat_cost_ns);
	json_array_begin(&json, "findings");
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];

		json_object_begin(&json, NULL);
		json_string(&json, "topic", finding->topic);
		json_string(&json, "verdict", verdict_names[finding->verdict]);
		json_string(&json, "text", finding->text);
		if (finding->next_step)
			json_string(&json, "next_step", finding->next_step);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_object_end(&json);
}
