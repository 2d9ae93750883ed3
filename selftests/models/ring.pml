/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What both ring models share. Positions count records, which are all of one size, and
 * each word of a record holds its position plus one. The last record reuses the first's slot.
 */
#define SLOTS 2
#define WORDS 2
#define RECORDS 3

#define HEAD 0
#define TAIL 1
#define POSITION 2 /* the consumer's */
#define DATA(position, word) (3 + position % SLOTS * WORDS + word)
#define LOCATIONS (3 + SLOTS * WORDS)

#include "memory.pml"

inline write_record(position)
{
	store(DATA(position, 0), position + 1);
	store(DATA(position, 1), position + 1)
}

inline copy_record(position, whole)
{
	load(DATA(position, 0), seen, RECORDS);
	whole = seen == position + 1;
	load(DATA(position, 1), seen, RECORDS);
	whole = whole && seen == position + 1;
	seen = 0
}
