// SPDX-License-Identifier: GPL-2.0-only
/* Any bytes become text: escaping, widths, the JSON encoder and CSV fields. */
#include <iconv.h>
#include <math.h>

#include "formats/csv.h"
#include "kselftest_harness.h"
#include "util/escape.h"
#include "util/json.h"
#include "util/list.h"
#include "util/memstream.h"

static void expect_text(struct __test_metadata *_metadata, const char *expected, char *text)
{
	EXPECT_STREQ(expected, text);
	free(text);
}

TEST(terminal_controls_are_escaped)
{
	static const char *const cases[][2] = {
		{ "kworker/0:1 \\ \"x\"", "kworker/0:1 \\ \"x\"" },
		{ "\033[2J\a\r\n\t\177", "\\x1b[2J\\x07\\x0d\\x0a\\x09\\x7f" },
		{ "\302\233m", "\\xc2\\x9bm" }, /* the C1 form of an escape sequence */
		{ "\233m", "\\x9bm" },
		{ "a\u202eb\u2066\u2028", "a\\xe2\\x80\\xaeb\\xe2\\x81\\xa6\\xe2\\x80\\xa8" },
		{ "é锁😀", "é锁😀" },
		{ "cut\351\224", "cut\\xe9\\x94" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		expect_text(_metadata, cases[i][1], escape_terminal(cases[i][0]));
		expect_text(_metadata, cases[i][1], escape_terminal(cases[i][1]));
	}
}

/* The first character of @bytes according to the C library. Returns its length, or 0. */
static size_t decode_with_iconv(iconv_t converter, char *bytes, uint32_t *code)
{
	size_t in_left = 4, out_left = sizeof(*code);
	char *out = (char *)code;

	iconv(converter, &bytes, &in_left, &out, &out_left);
	return out_left ? 0 : 4 - in_left;
}

TEST(utf8_is_judged_as_by_iconv)
{
	static const unsigned char tails[] = { 0x00, 0x7f, 0x80, 0xbf, 0xc0 };
	iconv_t converter = iconv_open("UTF-32LE", "UTF-8");

	for (unsigned int head = 0; head <= 0xffff; head++) {
		for (size_t i = 0; i < ARRAY_SIZE(tails) * ARRAY_SIZE(tails); i++) {
			char bytes[] = { head >> 8, head, tails[i / ARRAY_SIZE(tails)],
					 tails[i % ARRAY_SIZE(tails)], 0 };
			uint32_t expected = 0, code;
			size_t length = decode_with_iconv(converter, bytes, &expected);

			ASSERT_EQ(length, utf8_decode(bytes, &code));
			ASSERT_TRUE(!length || code == le32toh(expected));
		}
	}
	iconv_close(converter);
}

TEST(widths_are_columns)
{
	EXPECT_EQ(4, escape_width("锁锁"));
	EXPECT_EQ(1, escape_width("e\u0301"));
	EXPECT_EQ(9, escape_width("\033a\377"));
	expect_text(_metadata, "锁锁锁", escape_fit("锁锁锁", 6));
	expect_text(_metadata, "锁...", escape_fit("锁锁锁锁", 6));
	expect_text(_metadata, "ab...", escape_fit("ab\033cdefg", 8));
	expect_text(_metadata, "ab", escape_fit("abcdef", 2));
	expect_text(_metadata, "", escape_fit("abcdef", 0));
	expect_text(_metadata, "abcdef", escape_fit_ends("abcdef", 6));
	expect_text(_metadata, "ab...fgh", escape_fit_ends("abcd-efgh", 8));
	expect_text(_metadata, "锁...钥", escape_fit_ends("锁锁锁钥钥钥", 8));
	expect_text(_metadata, "abc...\\x1b", escape_fit_ends("abcdefgh\033", 10));
	expect_text(_metadata, "ab", escape_fit_ends("abcdef", 2));
}

TEST(json_lines)
{
	char *text;
	size_t length;
	struct json json = { .out = xopen_memstream(&text, &length) };

	json_object_begin(&json, NULL);
	json_string(&json, "\"", "</script>\\\n\u2028\377é");
	json_array_begin(&json, "a");
	json_uint(&json, NULL, UINT64_MAX);
	json_int(&json, NULL, -4);
	json_thousandths(&json, NULL, 12005);
	json_double(&json, NULL, NAN);
	json_array_end(&json);
	json_object_end(&json);
	json_bool(&json, NULL, true);
	xclose_memstream(json.out);
	expect_text(
		_metadata,
		"{\"\\\"\":\"\\u003c/script>\\\\\\u000a\\u2028\\\\xffé\",\"a\":[18446744073709551615,-4,12.005,null]}\ntrue\n",
		text);
}

TEST(csv_fields_are_no_formulas)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "rwsem:W", "rwsem:W" },
		{ "a,\"b\"", "\"a,\"\"b\"\"\"" },
		{ "=cmd()", "\"'=cmd()\"" },
		{ "+1", "\"'+1\"" },
		{ "-bash/7", "\"'-bash/7\"" },
		{ " @x", "\"' @x\"" },
		{ "\t=1", "\\x09=1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text;
		size_t length;
		FILE *out = xopen_memstream(&text, &length);

		csv_write_text(out, cases[i][0]);
		xclose_memstream(out);
		expect_text(_metadata, cases[i][1], text);
	}
}

TEST(a_csv_row_in_which_no_wait_ended_has_no_lengths)
{
	struct group group = { .stats = { .wait_ns = 9, .spin_ns = 2 } };
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	struct ranking ranking = { .capture = capture, .summary = summary };
	size_t length;
	char *text;
	FILE *out = xopen_memstream(&text, &length);

	summary->dropped.wait_ns = 5;
	ranking.groups = &group;
	ranking.nr_groups = 1;
	csv_write(out, &ranking);
	xclose_memstream(out);
	EXPECT_NE(NULL, strstr(text, ",0,9,2,7,,,,,,,waiting,\n"));
	EXPECT_NE(NULL, strstr(text, ",0,5,0,5,,,,,,,dropped,\n"));
	free(text);
	summary_free(summary);
	capture_free(capture);
}

TEST(a_list_takes_a_name_that_is_part_of_another)
{
	static const char *const names[] = { "storage_read_bytes", "read_bytes", "read",
					     "read_bytes", "storage_read_bytes" };
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		list_add_once(&list, names[i]);
	EXPECT_STREQ("storage_read_bytes, read_bytes, read", list);
	free(list);
}

TEST_HARNESS_MAIN
