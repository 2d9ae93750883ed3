/* SPDX-License-Identifier: GPL-2.0-only */
/* The counters: their bits, their names, and which of them this kernel provides. */
#ifndef KONTEND_SAMPLER_CATALOG_H
#define KONTEND_SAMPLER_CATALOG_H

#include <linux/kontend.h>

#define KONTEND_NR_SCOPES (KONTEND_SCOPE_CPU + 1)

/* The counters of threads and of processes both start with these. */
enum {
	SUM_USER,
	SUM_SYSTEM,
	SUM_MINOR_FAULTS,
	SUM_MAJOR_FAULTS,
	SUM_VOLUNTARY,
	SUM_INVOLUNTARY,
	/* The kernel does not keep the rest for threads that have exited. */
	SUM_RUN_QUEUE,
	SUM_IO_WAIT,
	SUM_IO_WAITS,
	SUM_MIGRATIONS,
	NR_SUMS,
};

enum {
	THREAD_STATE = NR_SUMS,
	THREAD_PRIORITY,
	THREAD_CPU,
	NR_THREAD_COUNTERS,
};

enum {
	PROCESS_READ = NR_SUMS,
	PROCESS_WRITTEN,
	PROCESS_STORAGE_READ,
	PROCESS_STORAGE_WRITTEN,
	NR_PROCESS_SUMS,
	PROCESS_RESIDENT = NR_PROCESS_SUMS,
	PROCESS_SHARED,
	PROCESS_THREADS,
	NR_PROCESS_COUNTERS,
};

enum {
	MACHINE_LOAD_1,
	MACHINE_LOAD_5,
	MACHINE_LOAD_15,
	MACHINE_PROCESSES,
	MACHINE_THREADS,
	MACHINE_FREE,
	MACHINE_AVAILABLE,
	MACHINE_SHARED,
	MACHINE_BUFFER,
	MACHINE_CACHED,
	MACHINE_DIRTY,
	MACHINE_WRITEBACK,
	MACHINE_ACTIVE,
	MACHINE_INACTIVE,
	MACHINE_PAGED_IN,
	MACHINE_PAGED_OUT,
	MACHINE_MAJOR_FAULTS,
	MACHINE_ALLOCATION_STALLS,
	MACHINE_KSWAPD_RUNS,
	MACHINE_KSWAPD_RECLAIMED,
	MACHINE_DIRECT_RECLAIMED,
	MACHINE_MISSED,
	MACHINE_FAST_MISSED,
	NR_MACHINE_COUNTERS,
};

enum {
	PROCESSOR_BUSY,
	PROCESSOR_IDLE,
	PROCESSOR_INTERRUPT,
	PROCESSOR_STEAL,
	PROCESSOR_FREQUENCY,
	PROCESSOR_MAX_FREQUENCY,
	NR_PROCESSOR_COUNTERS,
};

/* The counters that the running kernel offered when the catalog was made. */
struct kontend_catalog {
	unsigned long facilities;
	u64 provided[KONTEND_NR_SCOPES];
};

void kontend_catalog_init(struct kontend_catalog *catalog);
int kontend_catalog_get(const struct kontend_catalog *catalog, struct kontend_counter_info *info);

#endif
