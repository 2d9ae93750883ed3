// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/lessons.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "source/machine.h"
#include "util/alloc.h"

#define PROVISIONAL_NS (2 * NS_PER_SECOND)

struct provisional_rule {
	uint64_t layout;
	uint64_t address;
	uint64_t until_ns;
};

int lessons_teach(struct lessons *lessons, const struct kontend_teach *teach, uint64_t provisional)
{
	for (; provisional; provisional &= provisional - 1) {
		lessons->provisional = xgrow(lessons->provisional, &lessons->capacity,
					     lessons->count + 1, sizeof(struct provisional_rule));
		lessons->provisional[lessons->count++] = (struct provisional_rule){
			.layout = teach->layout,
			.address = teach->rules[__builtin_ctzll(provisional)].address,
			.until_ns = machine_now_ns() + PROVISIONAL_NS,
		};
	}
	return teach->nr_rules ? kontend_teach(lessons->device, teach) : 0;
}

static int forget_until(struct lessons *lessons, uint64_t time_ns)
{
	struct provisional_rule *rules = lessons->provisional;
	size_t done = 0;
	int err = 0;

	for (; !err && done < lessons->count && rules[done].until_ns <= time_ns; done++) {
		const struct kontend_teach teach = {
			.size = sizeof(teach),
			.nr_rules = 1,
			.layout = rules[done].layout,
			.rules = { { .address = rules[done].address,
				     .base = KONTEND_BASE_FORGET } },
		};

		err = kontend_teach(lessons->device, &teach);
	}
	lessons->count -= done;
	if (done)
		memmove(rules, rules + done, lessons->count * sizeof(*rules));
	return err;
}

int lessons_expire(struct lessons *lessons)
{
	return forget_until(lessons, machine_now_ns());
}

void lessons_destroy(struct lessons *lessons)
{
	forget_until(lessons, UINT64_MAX);
	free(lessons->provisional);
}
