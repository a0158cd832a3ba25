#include "fit.h"

#include "base/alloc.h"

/* A probe that meets a pause undoes this many that fit. */
#define COST_OF_A_MISS 4

/* The best offset must outscore all that are further from it than this ... */
#define SAME_PEAK_NS (10 * NSEC_PER_MSEC)

/* ... by a point for every five probes, and by no less than this. */
#define PROBES_PER_POINT 5
#define MIN_LEAD 30

/* Added to an offset, so that a heap of unsigned times keeps offsets in order. */
#define BIAS BIT(63)

/* The start of the host's recording, the start and end of each pause, and the recording's end. */
struct edges {
	u64 *times;
	size_t count;
};

/* A probe on its way along its vCPU's edges. */
struct slider {
	u64 time;
	const struct edges *edges;
	size_t next;
};

struct sweep {
	struct edges *edges; /* by vCPU, after those of UNKNOWN_VCPU */
	size_t nr_edge_lists;
	struct slider sliders[MAX_PROBES];
	size_t nr_sliders;
};

/* Biased offsets that all have one score. */
struct stretch {
	u64 start, end;
	s64 nr_fitting, nr_missing;
};

/* Reservoir sampling, with the same choices in every run. */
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
		struct moment pause = vcpu->pauses.entries[i].at;

		edges.times[edges.count++] = pause.serial;
		edges.times[edges.count++] = pause.serial + pause.time;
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
		sweep->sliders[sweep->nr_sliders++] = (struct slider){ probe->time, edges };
	}
}

static void sweep_release(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->nr_edge_lists; i++)
		free(sweep->edges[i].times);
	free(sweep->edges);
}

static s64 score(const struct stretch *stretch)
{
	return stretch->nr_fitting - COST_OF_A_MISS * stretch->nr_missing;
}

static void enqueue(struct heap *heap, struct slider *slider)
{
	heap_push(heap, (struct moment){ slider->edges->times[slider->next] - slider->time + BIAS },
		  slider);
}

/* Takes the next slider over its next edge. Even edges begin a running period. */
static void cross_edge(struct heap *heap, struct stretch *now)
{
	struct heap_entry entry = heap_pop(heap);
	struct slider *slider = entry.item;
	const size_t edge = slider->next++;
	const int change = edge % 2 ? -1 : 1;

	now->start = entry.at.time;
	now->nr_fitting += change;
	if (edge && slider->next < slider->edges->count)
		now->nr_missing -= change;
	if (slider->next < slider->edges->count)
		enqueue(heap, slider);
	now->end = heap->count ? heap->entries->at.time : now->start;
}

/* From the first to the last offset with the top score, of those outside the range given. */
static struct stretch best_outside(struct sweep *sweep, u64 start, u64 end)
{
	on_scope_exit(heap_release) struct heap heap = { 0 };
	struct stretch now = { 0 }, best = { BIAS, BIAS };

	for (size_t i = 0; i < sweep->nr_sliders; i++) {
		sweep->sliders[i].next = 0;
		enqueue(&heap, &sweep->sliders[i]);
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
	struct stretch best, rival;
	struct fit fit;
	u64 middle;

	sweep_init(&sweep, probes, schedule, vm);
	best = best_outside(&sweep, 0, 0);
	middle = best.start + (best.end - best.start) / 2;
	fit = (struct fit){ (s64)(middle - BIAS), best.end - middle, best.nr_fitting,
			    best.nr_missing };
	if (!fits_well(fit.nr_fitting, fit.nr_missing))
		return fit;
	rival = best_outside(&sweep, middle - SAME_PEAK_NS, middle + SAME_PEAK_NS);
	fit.leads = score(&best) - score(&rival) >=
		    MAX(MIN_LEAD, (s64)sweep.nr_sliders / PROBES_PER_POINT);
	return fit;
}
