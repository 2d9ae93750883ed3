// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/milliseconds.h"

#include <linux/kernel.h>
#include <linux/math.h>

#define DIGITS 6
#define TOO_MANY_DIGITS 1000000

/* The first DIGITS digits of @ns / @divisor, rounded, and the first one's power of ten in ms. */
static u32 leading_digits(u64 ns, u64 divisor, int *exponent)
{
	u64 digits = ns / divisor, rest = ns % divisor;

	/* Make it one digit more than wanted, which as it stands would be whole milliseconds. */
	for (*exponent = 0; digits < TOO_MANY_DIGITS; --*exponent) {
		digits = digits * 10 + rest * 10 / divisor;
		rest = rest * 10 % divisor;
	}
	for (; digits >= 10 * TOO_MANY_DIGITS; ++*exponent)
		digits /= 10;

	digits = (digits + 5) / 10;
	if (digits < TOO_MANY_DIGITS)
		return digits;
	++*exponent;
	return digits / 10;
}

/* @ns / @divisor */
struct kontend_milliseconds kontend_milliseconds(u64 ns, u64 divisor)
{
	struct kontend_milliseconds out = { "0" };
	int exponent, decimals, length;
	bool scientific;
	u32 digits, one;

	if (!ns)
		return out;
	digits = leading_digits(ns, divisor, &exponent);
	scientific = exponent < -4 || exponent >= DIGITS;
	for (decimals = DIGITS - 1 - (scientific ? 0 : exponent); decimals && !(digits % 10);
	     decimals--)
		digits /= 10;
	one = int_pow(10, decimals);

	length = scnprintf(out.text, sizeof(out.text), "%u", digits / one);
	if (decimals)
		length += scnprintf(out.text + length, sizeof(out.text) - length, ".%0*u", decimals,
				    digits % one);
	if (scientific)
		scnprintf(out.text + length, sizeof(out.text) - length, "e%+03d", exponent);
	return out;
}
