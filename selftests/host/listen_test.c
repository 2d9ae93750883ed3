// SPDX-License-Identifier: GPL-2.0-only
/* The addresses that serve takes, and the names that it answers to. No socket is opened. */
#include "kselftest_harness.h"
#include "serve/hosts.h"
#include "serve/listen.h"

TEST(addresses_as_people_type_them)
{
	static const char *const forms[][3] = {
		{ "80", "127.0.0.1", "80" },
		{ ":80", "", "80" },
		{ " *:80\n", "", "80" },
		{ ":::80", "", "80" },
		{ "*", "", "9747" },
		{ "0.0.0.0", "0.0.0.0", "9747" },
		{ "db1", "db1", "9747" },
		{ "db1:80", "db1", "80" },
		{ "::", "::", "9747" },
		{ "::1", "::1", "9747" },
		{ "[::1]", "::1", "9747" },
		{ "[fe80::1%eth0]:80", "fe80::1%eth0", "80" },
		{ "HTTP://db1:80/metrics", "db1", "80" },
		{ "http://[::]:80", "::", "80" },
	};
	struct listen_address address;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		ASSERT_EQ(0, listen_parse(forms[i][0], &address));
		EXPECT_STREQ(forms[i][1], address.host);
		EXPECT_STREQ(forms[i][2], address.port);
	}
}

TEST(doubtful_addresses_are_refused)
{
	static const char *const forms[] = { "",	 ":",	  "db1:", "65536",	 ":http",
					     "::1:9747", "[]:80", "[::1", "https://db1", "[::1]80" };
	struct listen_address address;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		EXPECT_EQ(-EINVAL, listen_parse(forms[i], &address));
}

TEST(a_page_cannot_use_a_name_of_its_own)
{
	static const char *const ours[] = { "LocalHost:9747", "127.0.0.1", "[::1]:9747",
					    "db1.example.:80", NULL };
	static const char *const theirs[] = { "other.example", "localhost.other.example",
					      "127.0.0.1.other.example:9747", "db1.example.org" };
	struct hosts hosts = { 0 };

	hosts_add(&hosts, "DB1.example");
	for (int is_public = 0; is_public < 2; is_public++) {
		hosts.is_public = is_public;
		for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
			EXPECT_TRUE(hosts_allow(&hosts, ours[i], true));
		for (size_t i = 0; i < ARRAY_SIZE(theirs); i++) {
			EXPECT_FALSE(hosts_allow(&hosts, theirs[i], true));
			EXPECT_EQ(is_public, hosts_allow(&hosts, theirs[i], false));
		}
	}
}

TEST_HARNESS_MAIN
