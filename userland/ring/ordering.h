/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Access to memory that another thread, process or signal handler uses at the same time. */
#ifndef RING_ORDERING_H
#define RING_ORDERING_H

#define load_relaxed(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store_relaxed(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define add_relaxed(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_RELAXED)
#define read_barrier() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define write_barrier() __atomic_thread_fence(__ATOMIC_RELEASE)
/* Orders memory as this thread's signal handlers see it. */
#define signal_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#endif
