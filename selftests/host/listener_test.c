// SPDX-License-Identifier: GPL-2.0-only
/* The alarm with which the listener breaks out of a close() that blocks. */
#include <sys/time.h>

#include "kselftest_harness.h"
#include "source/apps/listener.h"

/* What a tracer on a busy machine may take to deliver one signal. */
#define SLOW_SIGNAL_US 100000

static struct itimerval last_armed;
static bool is_armed;

/* In place of the C library's, so that no time need pass. */
int setitimer(__itimer_which_t which, const struct itimerval *new, struct itimerval *old)
{
	is_armed = timerisset(&new->it_value);
	if (is_armed)
		last_armed = *new;
	return 0;
}

static long long to_us(struct timeval time)
{
	return time.tv_sec * 1000000LL + time.tv_usec;
}

/* If the next were due before one is handled, the process would never get on. */
TEST(the_alarm_comes_soon_but_leaves_time_between_repeats)
{
	struct listener *listener = listener_open();

	ASSERT_NE(NULL, listener);
	listener_close(listener);
	EXPECT_GT(to_us(last_armed.it_value), 0);
	EXPECT_LT(to_us(last_armed.it_value), SLOW_SIGNAL_US);
	EXPECT_GE(to_us(last_armed.it_interval), SLOW_SIGNAL_US);
	EXPECT_FALSE(is_armed);
}

TEST_HARNESS_MAIN
