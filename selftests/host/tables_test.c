// SPDX-License-Identifier: GPL-2.0-only
/* The tables of keys, figures and lock types: mistakes that a new row could bring. */
#include <stdlib.h>

#include "analysis/query.h"
#include "formats/event_lines.h"
#include "kselftest_harness.h"
#include "util/memstream.h"

TEST(every_key_is_complete)
{
	for (enum key key = 0; key < NR_KEYS; key++) {
		const struct key_info *info = &key_table[key];
		struct query query = { 0 };

		ASSERT_TRUE(info->name && info->json_name && info->title && info->help);
		ASSERT_TRUE(info->label && !info->fields[KEY_MAX_FIELDS].name);
		ASSERT_EQ(0, parse_keys("--by", info->name, &query));
		EXPECT_EQ(key, query.keys[0]);
		EXPECT_EQ(1, __builtin_popcount(query_site_parts(&query)));
		EXPECT_TRUE(!info->implies || info->implies->part == info->part);
	}
}

TEST(each_list_of_figures_has_no_gap_and_no_tie)
{
	for (enum figure_list list = 0; list < NR_FIGURE_LISTS; list++) {
		bool for_people = list == FIGURES_SORT || list == FIGURES_COLUMNS;
		unsigned int placed = 0, listed = 0;

		for (enum figure figure = 0; figure < NR_FIGURES; figure++)
			placed += figure_is_in(figure, list);
		for_each_figure(figure, list) {
			const struct figure_info *info = &figure_table[figure];

			EXPECT_NE(NULL, for_people ? info->title : info->json_name);
			listed++;
		}
		EXPECT_EQ(placed, listed);
	}
}

TEST(lock_types_are_found_by_name_and_alias)
{
	uint32_t mask = 0;

	for_each_lock_type(type, KONTEND_ALL_TYPES) {
		ASSERT_EQ(0, parse_lock_types("--type", lock_type_name(type), &mask));
		EXPECT_EQ(1U << type, mask);
		mask = 0;
	}
	ASSERT_EQ(0, parse_lock_types("--type", "rwsem", &mask));
	EXPECT_EQ(1U << KONTEND_LOCK_RWSEM_READ | 1U << KONTEND_LOCK_RWSEM_WRITE, mask);
	EXPECT_FALSE(lock_type_in(255, UINT32_MAX));
	EXPECT_STREQ(LABEL_UNKNOWN, lock_type_name(255));
}

static void emit_wait(struct capture *capture, struct capture_sink *sink, const char *name)
{
	const struct capture_lock lock = { .name = capture_add_text(capture, name) };
	const struct capture_site site = { .lock = capture_add_lock(capture, &lock) };

	sink_wait(sink, &(struct capture_wait){ .site = capture_add_site(capture, &site) });
}

TEST(lines_forget_their_sites_when_the_dictionary_is_reset)
{
	for (unsigned int flags = 0; flags <= EVENT_LINES_JSON; flags += EVENT_LINES_JSON) {
		struct capture *capture = capture_new();
		size_t size;
		char *text;
		FILE *out = xopen_memstream(&text, &size);
		struct capture_sink *lines = event_lines_new(capture, out, flags);

		emit_wait(capture, lines, "old_lock");
		capture_reset(capture);
		emit_wait(capture, lines, "new_lock");
		event_lines_free(lines);
		xclose_memstream(out);
		EXPECT_NE(NULL, strstr(text, "old_lock"));
		EXPECT_NE(NULL, strstr(text, "new_lock"));
		free(text);
		capture_free(capture);
	}
}

TEST_HARNESS_MAIN
