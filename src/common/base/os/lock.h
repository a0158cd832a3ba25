/* Holds a mutex for the rest of a scope. A zeroed mutex is unlocked. */
#pragma once

#include <pthread.h>

#include "base/types.h"

static inline void unlock_indirect(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCK_SCOPE(mutex)                                                \
	on_scope_exit(unlock_indirect) pthread_mutex_t *held_ = (mutex); \
	pthread_mutex_lock(held_)
