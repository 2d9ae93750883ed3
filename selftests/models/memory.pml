/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A CPU that keeps no order but what barriers ask for.
 *
 * A thread issues its accesses into a window, and they reach memory from there in any
 * order, except that those to one location keep theirs. A load does not hold its thread
 * up: the thread guesses the value and goes on, so not even a dependency orders anything.
 * The load can reach memory only while the guess is right. A run with a guess that never
 * comes true gets stuck, and proves nothing; so run the verifier with -E.
 *
 * A model defines LOCATIONS and numbers its barriers from 1. The one whose number is in
 * the environment variable WITHOUT is left out.
 */
#define WINDOW 6
#define THREADS 2

#define LOAD 1
#define STORE 2
#define FENCE 4 /* between loads, or between stores */
#define ACQUIRE 8
#define RELEASE 16

typedef access {
	byte kind;
	byte location;
	byte value
}

byte memory[LOCATIONS];
byte without;
byte finished;
bool wrong; /* a thread was misled, if its guesses hold */
bool progress_made; /* it got to the end of what the model is about */

#define THREAD_STATE access window[WINDOW]; byte pending, this, other

#define kind_of(index) window[index].kind
#define must_precede(a, b)						\
	((kind_of(b) & RELEASE) ||					\
	 ((kind_of(a) | kind_of(b)) & FENCE ->				\
		(kind_of(a) & kind_of(b) & (LOAD | STORE)) != 0 :	\
		window[a].location == window[b].location))
#define after(a, b) (a < b && must_precede(a, b))
#define ready(b)								\
	(b < pending &&								\
	 !(after(0, b) || after(1, b) || after(2, b) || after(3, b) || after(4, b)) &&	\
	 ((kind_of(b) & (LOAD | FENCE)) != LOAD ||				\
	  memory[window[b].location] == window[b].value))

/* Let any one access that may do so reach memory. */
inline perform()
{
	atomic {
		if
		:: ready(0) -> this = 0
		:: ready(1) -> this = 1
		:: ready(2) -> this = 2
		:: ready(3) -> this = 3
		:: ready(4) -> this = 4
		:: ready(5) -> this = 5
		fi;
		d_step {
			if
			:: (kind_of(this) & (STORE | FENCE)) == STORE ->
				memory[window[this].location] = window[this].value
			:: else
			fi;
			pending--;
			for (other : this .. pending - 1) {
				window[other].kind = window[other + 1].kind;
				window[other].location = window[other + 1].location;
				window[other].value = window[other + 1].value
			}
			window[pending].kind = 0;
			window[pending].location = 0;
			window[pending].value = 0;
			this = 0;
			other = 0
		}
	}
}

/* Nothing overtakes an acquire, so the thread may as well wait for it. */
inline issue(what, where, data)
{
	d_step {
		window[pending].kind = what;
		window[pending].location = where;
		window[pending].value = data;
		pending++
	}
	do
	:: pending == WINDOW || (pending && kind_of(pending - 1) & ACQUIRE) -> perform()
	:: else -> break
	od
}

#define barrier_or(barrier, with, otherwise) (barrier == without -> otherwise : with)

/* The value is from 0 to @most. */
inline load(where, result, most)
{
	select(result : 0 .. most);
	issue(LOAD, where, result)
}

inline load_acquire(barrier, where, result, most)
{
	select(result : 0 .. most);
	issue(barrier_or(barrier, LOAD | ACQUIRE, LOAD), where, result)
}

inline store(where, data)
{
	issue(STORE, where, data)
}

inline store_release(barrier, where, data)
{
	issue(barrier_or(barrier, STORE | RELEASE, STORE), where, data)
}

inline fence(barrier, between)
{
	if
	:: barrier != without -> issue(FENCE | between, 0, 0)
	:: else
	fi
}

/* Once both threads are through, every guess has come true. */
inline finish()
{
	do
	:: pending -> perform()
	:: else -> break
	od;
	finished++;
	assert(finished < THREADS || !wrong)
}

/* Also lets a test ask, with WITHOUT=255, whether a whole run exists at all. */
inline start()
{
	c_code { now.without = atoi(getenv("WITHOUT")); };
	atomic {
		run writer();
		run reader()
	}
	finished == THREADS;
	assert(without != 255 || !progress_made)
}
