/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The figures of a timer's printed summary. Its times are milliseconds in the form of "%g",
 * worked out in integers because the kernel has no floating point. This header is not installed.
 */
#ifndef KONTEND_SHARED_TIMER_TEXT_H
#define KONTEND_SHARED_TIMER_TEXT_H

#include <linux/types.h>
#ifdef __KERNEL__
#include <linux/kernel.h>
#else
#include <stdio.h>
#endif

#define KONTEND_MS_DIGITS 6
#define KONTEND_MS_LIMIT 1000000 /* the least number with more digits than that */

/* Return the next decimal digit of the fraction *@rest / @divisor. No product can overflow. */
static inline unsigned int kontend_next_digit(__u64 *rest, __u64 divisor)
{
	unsigned int digit = 0, i;
	__u64 sum = 0;

	for (i = 0; i < 10; i++) {
		if (sum >= divisor - *rest) {
			sum -= divisor;
			digit++;
		}
		sum += *rest;
	}
	*rest = sum;
	return digit;
}

/*
 * Does printf() round up @digits / 10^@decimals, whose last digit is 5? It sees the nearest
 * double, which lies above or below the number. If the double is exact, it rounds to even.
 */
static inline int kontend_tie_rounds_up(__u64 digits, int decimals)
{
	__u64 fives = 1, mantissa, rest;

	/* The powers of two in 10^@decimals do not change the mantissa. */
	for (; decimals > 0 && fives < 1ULL << 60; decimals--)
		fives *= 5;
	mantissa = digits / fives;
	rest = digits % fives;
	if (!rest)
		return digits / 10 % 2;
	while (mantissa < 1ULL << 53) {
		mantissa = 2 * mantissa + (2 * rest >= fives);
		rest = 2 * rest % fives;
	}
	return mantissa % 2;
}

/* Return the leading digits of @ns / @divisor, and set the first one's power of ten in ms. */
static inline unsigned int kontend_leading_digits(__u64 ns, __u64 divisor, int *exponent)
{
	__u64 digits = ns / divisor, rest = ns % divisor;

	/* Take one digit more than is wanted. Seven digits of nanoseconds have the exponent 0. */
	for (*exponent = 0; digits < KONTEND_MS_LIMIT; --*exponent)
		digits = digits * 10 + kontend_next_digit(&rest, divisor);
	for (; digits >= 10 * KONTEND_MS_LIMIT; ++*exponent) {
		rest |= digits % 10;
		digits /= 10;
	}

	if (digits % 10 == 5 && !rest)
		digits = digits / 10 + kontend_tie_rounds_up(digits, KONTEND_MS_DIGITS - *exponent);
	else
		digits = (digits + 5) / 10;
	if (digits < KONTEND_MS_LIMIT)
		return digits;
	++*exponent;
	return digits / 10;
}

/* Write a line with @ns / @divisor at @out, which has room up to @end. Returns the line's end. */
static inline char *kontend_time_line(char *out, char *end, const char *title, __u64 ns,
				      __u64 divisor)
{
	int exponent = 0, scientific, decimals, i;
	unsigned int digits = ns ? kontend_leading_digits(ns, divisor, &exponent) : 0, one = 1;

	scientific = exponent < -4 || exponent >= KONTEND_MS_DIGITS;
	decimals = KONTEND_MS_DIGITS - 1 - (scientific ? 0 : exponent);
	for (; decimals && !(digits % 10); decimals--)
		digits /= 10;
	for (i = 0; i < decimals; i++)
		one *= 10;

	out += snprintf(out, end - out, "%s:\t%u", title, digits / one);
	if (decimals)
		out += snprintf(out, end - out, ".%0*u", decimals, digits % one);
	if (scientific)
		out += snprintf(out, end - out, "e%+03d", exponent);
	return out + snprintf(out, end - out, " ms\n");
}

/* The count's line takes at most 29 bytes, and each of the four others 22. */
struct kontend_timer_text {
	char text[128];
};

/* The lines that follow a timer's name and description. */
static inline struct kontend_timer_text kontend_timer_text(__u64 count, __u64 total_ns,
							   __u64 min_ns, __u64 max_ns)
{
	struct kontend_timer_text lines;
	char *out = lines.text, *end = out + sizeof(lines.text);

	out += snprintf(out, end - out, "Events:\t%llu\n", (unsigned long long)count);
	out = kontend_time_line(out, end, "Total", total_ns, 1);
	if (count) {
		out = kontend_time_line(out, end, "Mean", total_ns, count);
		out = kontend_time_line(out, end, "Min", min_ns, 1);
		kontend_time_line(out, end, "Max", max_ns, 1);
	}
	return lines;
}

#endif
