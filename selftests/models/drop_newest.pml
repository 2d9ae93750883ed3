/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Publishing and consuming, as <linux/kontend_ring.h> draws them: the reader gets each
 * record whole, neither before it is written nor after its room is used again.
 */
#define BARRIER_A_WRITER 1 /* consumed_limit() */
#define BARRIER_A_READER 2 /* kontend_ring_release() */
#define BARRIER_B_WRITER 3 /* kontend_ring_commit() */
#define BARRIER_B_READER 4 /* kontend_ring_begin_sweep() */

#include "ring.pml"

proctype writer()
{
	THREAD_STATE;
	byte head, consumed;

	do
	:: head < RECORDS ->
		if
		:: head >= consumed + SLOTS ->
			load_acquire(BARRIER_A_WRITER, POSITION, consumed, RECORDS)
		:: else
		fi;
		if
		:: head >= consumed + SLOTS -> break /* dropped */
		:: else
		fi;
		write_record(head);
		head++;
		store_release(BARRIER_B_WRITER, HEAD, head)
	:: else -> break
	od;
	finish()
}

proctype reader()
{
	THREAD_STATE;
	byte position, limit, seen, pass;
	bool whole;

	for (pass : 1 .. 2) {
		load_acquire(BARRIER_B_READER, HEAD, limit, RECORDS);
		do
		:: position < limit ->
			copy_record(position, whole);
			wrong = wrong || !whole;
			position++;
			store_release(BARRIER_A_READER, POSITION, position)
		:: else -> break
		od
	}
	progress_made = position == RECORDS;
	finish()
}

init
{
	start()
}
