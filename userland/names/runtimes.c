// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/runtimes.h"

#include <fnmatch.h>
#include <linux/kontend.h>

#include "util/alloc.h"

/* Patterns are those of the shell, for demangled names. The first row that matches counts. */
static const struct {
	unsigned int mark;
	const char *function;
} functions[] = {
	{ KONTEND_LOCK_PTHREAD_MUTEX, "*pthread_mutex_*lock*" },
	{ KONTEND_LOCK_PTHREAD_RWLOCK_READ, "*pthread_rwlock_*rdlock*" },
	{ KONTEND_LOCK_PTHREAD_RWLOCK_WRITE, "*pthread_rwlock_*wrlock*" },
	{ KONTEND_MARK_CONDITION, "*pthread_cond_*wait*" },
	{ KONTEND_MARK_IDLE, "*pthread_barrier_wait" },
	{ KONTEND_LOCK_POSTGRES_LWLOCK, "LWLockAcquire*" },
	{ KONTEND_LOCK_POSTGRES_LOCK, "ProcSleep" },
	{ KONTEND_LOCK_GIL, "take_gil" },
	{ KONTEND_LOCK_JAVA_MONITOR, "ObjectMonitor::EnterI" },
};

unsigned int runtime_mark(struct binary *binary, const char *function, const char *callee)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!fnmatch(functions[i].function, function, 0))
			return functions[i].mark;
	return KONTEND_MARK_NONE;
}

const char *runtime_lock_name(unsigned int type, const char *function)
{
	static const char *const postgres[][2] = {
		{ "XactLockTableWait", "transactionid" },
		{ "LockTuple", "tuple" },
		{ "LockRelationForExtension", "extend" },
		{ "LockRelationOid", "relation" },
		{ "LockSharedObject", "object" },
		{ "LockDatabaseObject", "object" },
	};

	if (!function)
		return type == KONTEND_LOCK_GIL ? "GIL" : NULL;
	for (size_t i = 0; type == KONTEND_LOCK_POSTGRES_LOCK && i < ARRAY_SIZE(postgres); i++)
		if (!fnmatch(postgres[i][0], function, 0))
			return postgres[i][1];
	return NULL;
}

bool runtime_is_lock_code(unsigned int type, const char *function)
{
	return runtime_mark(NULL, function, "") != KONTEND_MARK_NONE;
}
