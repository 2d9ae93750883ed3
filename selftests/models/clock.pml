/* SPDX-License-Identifier: GPL-2.0-only */
/* A ring's clock conversion: the reader never mixes the fields of two updates. */
#define BARRIER_WRITER_FIRST 1 /* kontend_ring_set_clock() */
#define BARRIER_WRITER_SECOND 2
#define BARRIER_READER_FIRST 3 /* read_clock() */
#define BARRIER_READER_SECOND 4

#define UPDATES 2

#define SEQ 0
#define BASE_TICKS 1
#define BASE_NS 2
#define LOCATIONS 3

#include "memory.pml"

proctype writer()
{
	THREAD_STATE;
	byte update;

	for (update : 1 .. UPDATES) {
		store(SEQ, 2 * update - 1);
		fence(BARRIER_WRITER_FIRST, STORE);
		store(BASE_TICKS, update);
		store(BASE_NS, update);
		store_release(BARRIER_WRITER_SECOND, SEQ, 2 * update)
	}
	finish()
}

proctype reader()
{
	THREAD_STATE;
	byte before, again, ticks, ns;

	load_acquire(BARRIER_READER_FIRST, SEQ, before, 2 * UPDATES);
	load(BASE_TICKS, ticks, UPDATES);
	load(BASE_NS, ns, UPDATES);
	fence(BARRIER_READER_SECOND, LOAD);
	load(SEQ, again, 2 * UPDATES);
	if
	:: before % 2 == 0 && before == again ->
		wrong = ticks != ns;
		progress_made = ticks == UPDATES
	:: else
	fi;
	finish()
}

init
{
	start()
}
