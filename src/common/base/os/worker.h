/* A thread that works through a queue, in order. It is started for the first item. */
#pragma once

#include <pthread.h>

#include "base/types.h"

typedef void worker_function(void *context, void *item);

struct worker {
	worker_function *work;
	void *context;
	size_t max_waiting;

	pthread_t thread;
	bool is_running;
	pthread_mutex_t lock; /* Guards the fields below. */
	pthread_cond_t changed;
	struct worker_item *first, **last;
	size_t nr_waiting;
	bool is_finishing;
};

void worker_init(struct worker *worker, worker_function *work, void *context, size_t max_waiting);

/* Queues `item`, waiting for room. If no thread can be started, the caller does the work. */
void worker_push(struct worker *worker, void *item);

/* Waits until every queued item is done. */
void worker_finish(struct worker *worker);
