// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>

pthread_mutex_t plugin_lock = PTHREAD_MUTEX_INITIALIZER;

void in_plugin(void *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
}
