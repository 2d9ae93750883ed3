/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Overwriting, as <linux/kontend_ring.h> draws it: the writer never waits, and a copy
 * that the reader keeps is whole.
 */
#define BARRIER_B_WRITER 1 /* kontend_ring_commit() */
#define BARRIER_B_READER 2 /* kontend_ring_begin_sweep() */
#define BARRIER_C_WRITER 3 /* overwrite_limit() */
#define BARRIER_C_READER 4 /* catch_up() */

#include "ring.pml"

proctype writer()
{
	THREAD_STATE;
	byte head;

	do
	:: head < RECORDS ->
		if
		:: head >= SLOTS ->
			store(TAIL, head + 1 - SLOTS);
			fence(BARRIER_C_WRITER, STORE)
		:: else
		fi;
		write_record(head);
		head++;
		store_release(BARRIER_B_WRITER, HEAD, head)
	:: else -> break
	od;
	finish()
}

inline catch_up(overtaken)
{
	load(TAIL, seen, RECORDS - SLOTS);
	overtaken = seen > position;
	position = (overtaken -> seen : position);
	seen = 0
}

proctype reader()
{
	THREAD_STATE;
	byte position, limit, seen;
	bool whole, overtaken;

	load_acquire(BARRIER_B_READER, HEAD, limit, RECORDS);
	catch_up(overtaken);
	do
	:: position < limit ->
		copy_record(position, whole);
		fence(BARRIER_C_READER, LOAD);
		catch_up(overtaken);
		if
		:: !overtaken ->
			wrong = wrong || !whole;
			position++
		:: else
		fi
	:: else -> break
	od;
	progress_made = position == RECORDS;
	finish()
}

init
{
	start()
}
