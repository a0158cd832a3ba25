#include "base/os/worker.h"

#include <signal.h>

#include "base/alloc.h"

struct worker_item {
	struct worker_item *next;
	void *item;
};

void worker_init(struct worker *worker, worker_function *work, void *context, size_t max_waiting)
{
	*worker = (struct worker){
		.work = work,
		.context = context,
		.max_waiting = MAX(max_waiting, 1),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.last = &worker->first,
	};
}

/* Waits for the next item. Returns NULL once the worker is finishing and the queue is empty. */
static struct worker_item *take_next(struct worker *worker)
{
	struct worker_item *next;

	pthread_mutex_lock(&worker->lock);
	while (!worker->first && !worker->is_finishing)
		pthread_cond_wait(&worker->changed, &worker->lock);
	if ((next = worker->first)) {
		if (!(worker->first = next->next))
			worker->last = &worker->first;
		worker->nr_waiting--;
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return next;
}

static void *run(void *argument)
{
	struct worker *worker = argument;

	for (struct worker_item *next; (next = take_next(worker)); free(next))
		worker->work(worker->context, next->item);
	return NULL;
}

/* Starts the thread with all signals blocked, so that they wake the main thread instead. */
static bool start(struct worker *worker)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	worker->is_running = !pthread_create(&worker->thread, NULL, run, worker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return worker->is_running;
}

void worker_push(struct worker *worker, void *item)
{
	struct worker_item *queued;

	if (!worker->is_running && !start(worker)) {
		worker->work(worker->context, item);
		return;
	}
	queued = xmemdup(&(struct worker_item){ .item = item }, sizeof(*queued));
	pthread_mutex_lock(&worker->lock);
	while (worker->nr_waiting >= worker->max_waiting)
		pthread_cond_wait(&worker->changed, &worker->lock);
	*worker->last = queued;
	worker->last = &queued->next;
	worker->nr_waiting++;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

void worker_finish(struct worker *worker)
{
	if (!worker->is_running)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->is_finishing = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	worker->is_running = false;
}
