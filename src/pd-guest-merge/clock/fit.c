#include "fit.h"

#include "base/alloc.h"

/* A guest record at a time when its vCPU was switched out cancels this many records that fit. */
#define COST_OF_A_MISS 4

/*
 * The best offset must outscore every offset more than SAME_PEAK_NS away from it, by one point
 * for every PROBES_PER_POINT probes and by at least MIN_LEAD points.
 */
#define SAME_PEAK_NS (10 * NSEC_PER_MSEC)
#define PROBES_PER_POINT 5
#define MIN_LEAD 30

/* This is added to each signed offset, so that the heap of unsigned times orders them. */
#define BIAS BIT(63)

/* The start of the host's recording, the start and end of each pause, and the recording's end. */
struct edges {
	u64 *times;
	size_t count;
};

/* A probe's time, and the next edge that it will cross as the offset grows. */
struct probe_cursor {
	u64 time;
	const struct edges *edges;
	size_t next;
};

struct sweep {
	struct edges *edges; /* The edges of UNKNOWN_VCPU, and then of each vCPU. */
	size_t nr_edge_lists;
	struct probe_cursor cursors[MAX_PROBES];
	size_t nr_cursors;
};

/* A range of biased offsets that all have the same score. */
struct offset_range {
	u64 start, end;
	s64 nr_fitting, nr_in_pauses;
};

/* Adds a probe by reservoir sampling, with the same choices in every run. */
void probes_offer(struct probes *probes, struct probe probe)
{
	u64 slot = probes->nr_offered++;

	if (slot >= MAX_PROBES)
		slot = (u64)(erand48(probes->random) * (double)probes->nr_offered);
	if (slot < MAX_PROBES)
		probes->list[slot] = probe;
}

static struct edges edges_of(const struct schedule *schedule, const struct vcpu *vcpu)
{
	struct edges edges = { xresize(NULL, 2 * vcpu->pauses.count + 2, sizeof(u64)) };

	edges.times[edges.count++] = schedule->first_time;
	edges.times[edges.count++] = schedule->last_time;
	for (size_t i = 0; i < vcpu->pauses.count; i++) {
		const struct pause *pause = &vcpu->pauses.list[i];

		edges.times[edges.count++] = pause->start;
		edges.times[edges.count++] = pause->start + pause->length;
	}
	qsort(edges.times, edges.count, sizeof(u64), compare_u64);
	return edges;
}

static void sweep_init(struct sweep *sweep, const struct probes *probes,
		       const struct schedule *schedule, const struct vm *vm)
{
	sweep->nr_edge_lists = vm->nr_vcpus + 1;
	sweep->edges = xzalloc(sweep->nr_edge_lists * sizeof(*sweep->edges));
	for (size_t i = 0; i < MIN(probes->nr_offered, MAX_PROBES); i++) {
		const struct probe *probe = &probes->list[i];
		const struct vcpu *vcpu = vm_vcpu(vm, probe->vcpu);
		struct edges *edges;

		if (!vcpu)
			continue;
		edges = &sweep->edges[probe->vcpu - UNKNOWN_VCPU];
		if (!edges->count)
			*edges = edges_of(schedule, vcpu);
		sweep->cursors[sweep->nr_cursors++] = (struct probe_cursor){ probe->time, edges };
	}
}

static void sweep_release(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->nr_edge_lists; i++)
		free(sweep->edges[i].times);
	free(sweep->edges);
}

static s64 score(const struct offset_range *range)
{
	return range->nr_fitting - COST_OF_A_MISS * range->nr_in_pauses;
}

static void enqueue(struct heap *heap, struct probe_cursor *cursor)
{
	heap_push(heap, (struct moment){ cursor->edges->times[cursor->next] - cursor->time + BIAS },
		  cursor);
}

/* Raises the offset until a probe crosses an edge. Even edges begin a running period. */
static void cross_edge(struct heap *heap, struct offset_range *now)
{
	struct heap_entry entry = heap_pop(heap);
	struct probe_cursor *cursor = entry.item;
	const size_t edge = cursor->next++;
	const int change = edge % 2 ? -1 : 1;

	now->start = entry.at.time;
	now->nr_fitting += change;
	if (edge && cursor->next < cursor->edges->count)
		now->nr_in_pauses -= change;
	if (cursor->next < cursor->edges->count)
		enqueue(heap, cursor);
	now->end = heap->count ? heap->entries->at.time : now->start;
}

/* Returns the range from the first to the last best offset outside `start` to `end`. */
static struct offset_range best_outside(struct sweep *sweep, u64 start, u64 end)
{
	on_scope_exit(heap_release) struct heap heap = { 0 };
	struct offset_range now = { 0 }, best = { BIAS, BIAS };

	for (size_t i = 0; i < sweep->nr_cursors; i++) {
		sweep->cursors[i].next = 0;
		enqueue(&heap, &sweep->cursors[i]);
	}
	while (heap.count) {
		cross_edge(&heap, &now);
		if (now.start == now.end || (now.start >= start && now.end <= end))
			continue;
		if (score(&now) > score(&best))
			best = now;
		else if (score(&now) == score(&best) && best.nr_fitting)
			best.end = now.end;
	}
	return best;
}

struct fit fit_offset(const struct probes *probes, const struct schedule *schedule,
		      const struct vm *vm)
{
	on_scope_exit(sweep_release) struct sweep sweep = { 0 };
	struct offset_range best, rival;
	struct fit fit;
	u64 middle;

	sweep_init(&sweep, probes, schedule, vm);
	best = best_outside(&sweep, 0, 0);
	middle = best.start + (best.end - best.start) / 2;
	fit = (struct fit){ (s64)(middle - BIAS), best.end - middle, best.nr_fitting,
			    best.nr_in_pauses };
	if (!fits_well(fit.nr_fitting, fit.nr_in_pauses))
		return fit;
	rival = best_outside(&sweep, middle - SAME_PEAK_NS, middle + SAME_PEAK_NS);
	fit.is_clear = score(&best) - score(&rival) >=
		       MAX(MIN_LEAD, (s64)sweep.nr_cursors / PROBES_PER_POINT);
	return fit;
}
