// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Timers, intervals, counters and the flight recorder in C. It needs no privileges:
 *
 *	cc -O2 orders.c -o orders -lkontend
 *	KONTEND_RING=orders.ring ./orders
 *	kontend dump --last 10 orders.ring
 */
#include <kontend/trace.h>
#include <stdio.h>
#include <stdlib.h>

#define NR_ORDERS 100
#define ITEMS_PER_ORDER 3

KONTEND_TIMER(parse, "reading an order");
KONTEND_TIMER(price, "pricing an order");
KONTEND_TIMER(discount, "all the discounts of one order");

static long price_order(long order)
{
	KONTEND_FUNCTION();
	KONTEND_ACCUMULATOR(discount);
	long cents = 0;

	for (long item = 1; item <= ITEMS_PER_ORDER; item++) {
		cents += 100 * item;
		KONTEND_ACCUMULATOR_BEGIN(discount);
		cents -= order % 7 * item;
		KONTEND_ACCUMULATOR_END(discount);
	}
	KONTEND_ACCUMULATOR_STORE(discount);
	kontend_log_entry(KONTEND_NAME("priced"), order, cents);
	return cents;
}

static long take_order(const char *line)
{
	KONTEND_SCOPE("order");
	long order, cents;

	KONTEND_TIMER_BEGIN(parse);
	order = strtol(line, NULL, 10);
	KONTEND_TIMER_END_AND_BEGIN(parse, price);
	cents = price_order(order);
	KONTEND_TIMER_END(price);

	KONTEND_COUNTER_ADD("orders", 1);
	return cents;
}

int main(void)
{
	long cents = 0;
	char line[16];

	for (int order = 1; order <= NR_ORDERS; order++) {
		snprintf(line, sizeof(line), "%d", order);
		cents += take_order(line);
	}
	kontend_log("took %d orders, worth %ld cents", NR_ORDERS, cents);
	printf("%ld cents\n", cents);
	return 0;
}
