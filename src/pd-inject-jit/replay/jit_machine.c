#include "jit_machine.h"

#include "stream/order.h"

/*
 * Dead functions are freed when the store has doubled. An open file counts as this many functions.
 */
#define SOURCE_WEIGHT 256
#define MIN_SWEEP_WEIGHT 16384

#define MIN_CALLERS_KEPT 1024

/* jit_machine_use() checks this many bytes around an address that has no function. */
#define CHECKED_BYTES 256

struct skipped_pid {
	pid_t pid;
	UT_hash_handle hh;
};

struct all_used {
	pid_t pid;
	size_t depth;
	UT_hash_handle hh;
};

/* This stands for every JIT image that the input maps. It has no source, so is never injected. */
static struct jit_function foreign_function;

void jit_machine_init(struct jit_machine *jit, struct jit_env *env, struct writer *writer,
		      bool swap)
{
	*jit = (struct jit_machine){
		.injection = { env, { env, writer, .record.swap = swap }, .now = 1 },
		.recording_start = END_OF_TIME,
		.next_sweep = MIN_SWEEP_WEIGHT,
	};
}

static void jit_process_free(struct jit_process *process)
{
	maps_release(&process->areas);
	maps_release(&process->visible);
	maps_release(&process->taken);
	maps_release(&process->callers);
	free(process);
}

void jit_machine_release(struct jit_machine *jit)
{
	machine_release(&jit->machine);
	HASH_RELEASE(jit->processes, jit_process_free);
	HASH_RELEASE(jit->skipped, free);
	HASH_RELEASE(jit->all_used, free);
	mmap_writer_release(&jit->injection.mmaps);
	free(jit->collected);
}

static struct jit_process *find_jit_process(const struct jit_machine *jit, pid_t pid)
{
	struct jit_process *process;

	HASH_FIND_INT(jit->processes, &pid, process);
	return process;
}

static struct jit_process *add_jit_process(struct jit_machine *jit, pid_t pid)
{
	struct jit_process *process = xzalloc(sizeof(*process));

	process->pid = pid;
	process->serial = jit->nr_begun++;
	process->process = machine_find(&jit->machine, pid);
	process->last_file = jit->injection.moment;
	HASH_ADD_INT(jit->processes, pid, process);
	return process;
}

static void copy_file(void *files, const struct mapping *mapping)
{
	if (mapping->kind != MAPPING_ANONYMOUS)
		maps_insert(files, mapping);
}

static void note_anonymous(void *has_any, const struct mapping *mapping)
{
	*(bool *)has_any |= mapping->kind == MAPPING_ANONYMOUS;
}

/* Returns the mappings that are not anonymous. Most often that is all, and needs no copy. */
static struct maps *files_of(struct maps *maps)
{
	struct maps *files = NULL;
	bool has_anonymous = false;

	maps_visit(maps, 0, UINT64_MAX, note_anonymous, &has_anonymous);
	if (!has_anonymous)
		return maps_share(maps);
	maps_visit(maps, 0, UINT64_MAX, copy_file, &files);
	return files;
}

static struct jit_process *findnew_jit_process(struct jit_machine *jit, pid_t pid)
{
	struct jit_process *process = find_jit_process(jit, pid);

	if (process)
		return process;
	if (!machine_find(&jit->machine, pid))
		machine_apply(&jit->machine, &(struct change){ .kind = CHANGE_MAP, .pid = pid });
	process = add_jit_process(jit, pid);
	process->areas = files_of(process->process->maps);
	return process;
}

static bool is_skipped(const struct jit_machine *jit, pid_t pid)
{
	struct skipped_pid *process;

	HASH_FIND_INT(jit->skipped, &pid, process);
	return process;
}

void *jit_machine_skip_pid(struct jit_machine *jit, pid_t pid)
{
	if (!is_skipped(jit, pid)) {
		struct skipped_pid *process = xzalloc(sizeof(*process));

		process->pid = pid;
		HASH_ADD_INT(jit->skipped, pid, process);
	}
	return &foreign_function;
}

static struct all_used *find_all_used(const struct jit_machine *jit, pid_t pid)
{
	struct all_used *process;

	HASH_FIND_INT(jit->all_used, &pid, process);
	return process;
}

static bool is_own_function(const struct mapping *mapping)
{
	return mapping && mapping->object && mapping->object != &foreign_function;
}

/* Makes the output agree with the live mappings that overlap the range. */
static void show_range(struct jit_machine *jit, struct jit_process *process, u64 start, u64 end)
{
	const struct maps *live = process->process->maps;

	if (is_skipped(jit, process->pid))
		return;
	jit->injection.now = MAX(jit->injection.now, jit->earliest);
	for (const struct mapping *mapping; (mapping = maps_find_overlap(live, start, end));
	     start = mapping->end) {
		if (is_own_function(mapping))
			inject_function(&jit->injection, process, mapping);
		else if (mapping->kind == MAPPING_ANONYMOUS)
			hide_functions(&jit->injection, process, MAX(start, mapping->start),
				       MIN(end, mapping->end));
	}
}

/* Injects the changes in a range now, except for those that can wait until a sample hits them. */
static void refresh(struct jit_machine *jit, struct jit_process *process, u64 start, u64 end)
{
	const struct mapping *caller;

	if (jit->choice != SAMPLED_FUNCTIONS || find_all_used(jit, process->pid)) {
		const struct mapping *first = maps_find(process->visible, start);
		const struct mapping *last = maps_find(process->visible, end - 1);

		/*
		 * A partly covered function is hidden whole, so widen the range to map its rest
		 * again.
		 */
		if (!jit->owes_live_functions)
			show_range(jit, process, first && first->object ? first->start : start,
				   last && last->object ? last->end : end);
		return;
	}
	/* Some readers subtract 1 from a return address, so one just past the range counts too. */
	end = range_end(end, 1);
	for (; (caller = maps_find_overlap(process->callers, start, end)); start = caller->end)
		if (caller->since >= jit->injection.now)
			show_range(jit, process, caller->start - 1, caller->end);
}

void jit_machine_choose(struct jit_machine *jit, enum function_choice choice)
{
	if (choice <= jit->choice)
		return;
	jit->choice = choice;
	jit->owes_live_functions = choice == LIVE_FUNCTIONS;
}

void jit_machine_catch_up(struct jit_machine *jit, u64 time)
{
	if (!jit->owes_live_functions || time < jit->recording_start)
		return;
	jit->owes_live_functions = false;
	for (struct jit_process *process = jit->processes; process; process = process->hh.next)
		show_range(jit, process, 0, UINT64_MAX);
}

static void mark_image(void *nr_visited, const struct mapping *mapping)
{
	struct jit_image *image = mapping->object;

	if (image)
		image->is_marked = true;
	++*(size_t *)nr_visited;
}

static size_t store_weight(const struct function_store *functions)
{
	return functions->count + SOURCE_WEIGHT * functions->nr_open_sources;
}

static void sweep(struct jit_machine *jit)
{
	const struct mmap_writer *mmaps = &jit->injection.mmaps;
	struct jit_env *env = jit->injection.env;
	size_t nr_visited = 0;

	for (struct jit_process *process = jit->processes; process; process = process->hh.next) {
		nr_visited += functions_mark(process->process->maps);
		maps_visit(process->visible, 0, UINT64_MAX, mark_image, &nr_visited);
	}
	functions_sweep(&env->functions);
	for (const struct jit_function *kept = env->functions.all; kept; kept = kept->next)
		if (kept->image)
			kept->image->is_marked = true;
	for (size_t i = 0; i < mmaps->nr_waiting; i++)
		mark_image(&nr_visited, &mmaps->waiting[i].mapping);
	image_store_sweep(&env->images);
	/* The more mappings this sweep had to visit, the longer the next one is put off. */
	jit->next_sweep = 2 * store_weight(&env->functions) + nr_visited / 16 + MIN_SWEEP_WEIGHT;
}

void jit_machine_advance(struct jit_machine *jit, u64 time)
{
	jit_machine_catch_up(jit, time);
	jit->injection.now = MAX(jit->injection.now, MAX(time, jit->earliest));
	jit->injection.moment++;
	if (store_weight(&jit->injection.env->functions) >= jit->next_sweep)
		sweep(jit);
}

static void collect_one(void *context, const struct mapping *mapping)
{
	struct jit_machine *jit = context;

	if (is_own_function(mapping))
		ARRAY_APPEND(jit->collected, jit->nr_collected, *mapping);
}

void jit_machine_collect(struct jit_machine *jit, const struct maps *maps, u64 start, u64 end)
{
	jit->nr_collected = 0;
	maps_visit(maps, start, end, collect_one, jit);
}

static void put_mapping(struct jit_machine *jit, pid_t pid, const struct mapping *mapping)
{
	machine_apply(&jit->machine,
		      &(struct change){ .kind = CHANGE_MAP, .pid = pid, .mapping = *mapping });
}

static void erase(struct jit_machine *jit, pid_t pid, u64 start, u64 end)
{
	put_mapping(jit, pid,
		    &(struct mapping){ start, end, .since = jit->injection.now,
				       .kind = MAPPING_ANONYMOUS });
}

void jit_machine_erase(struct jit_machine *jit, pid_t pid, u64 start, u64 end)
{
	struct jit_process *process = findnew_jit_process(jit, pid);

	erase(jit, pid, start, end);
	refresh(jit, process, start, end);
}

static void apply_mapping(struct jit_machine *jit, struct jit_process *process,
			  const struct mapping *mapping)
{
	if (mapping->kind == MAPPING_ANONYMOUS) {
		/*
		 * The kernel reports an area again if it grows or changes, so keep its functions.
		 */
		jit_machine_collect(jit, process->process->maps, mapping->start, mapping->end);
		put_mapping(jit, process->pid, mapping);
		for (size_t i = 0; i < jit->nr_collected; i++)
			put_mapping(jit, process->pid, &jit->collected[i]);
	} else {
		put_mapping(jit, process->pid, mapping);
		maps_insert(&process->areas, mapping);
	}
	injection_note_mapping(&jit->injection, process, mapping);
	if (mapping->start < mapping->end)
		refresh(jit, process, mapping->start, mapping->end);
}

/* Applies a fork, exec or exit to the processes that may have JIT code. */
static void apply_task(struct jit_machine *jit, struct jit_process *old,
		       const struct change *change)
{
	const struct jit_process *parent;
	struct jit_process *child;

	if (old && (change->kind == CHANGE_FORK || change->kind == CHANGE_EXEC ||
		    !machine_find(&jit->machine, change->pid))) {
		HASH_DEL(jit->processes, old);
		jit_process_free(old);
	}
	parent = change->kind == CHANGE_FORK ? find_jit_process(jit, change->parent_pid) : NULL;
	if (!parent)
		return;
	child = add_jit_process(jit, change->pid);
	child->parent_pid = parent->pid;
	child->areas = maps_share(parent->areas);
	child->visible = maps_share(parent->visible);
	child->taken = maps_share(parent->taken);
	if (find_all_used(jit, child->pid))
		refresh(jit, child, 0, UINT64_MAX);
}

void jit_machine_apply(struct jit_machine *jit, const struct change *change)
{
	struct jit_process *process = find_jit_process(jit, change->pid);

	if (process && change->kind == CHANGE_MAP) {
		apply_mapping(jit, process, &change->mapping);
		return;
	}
	machine_apply(&jit->machine, change);
	if (change->kind != CHANGE_MAP)
		apply_task(jit, process, change);
	else if (change->mapping.object || change->mapping.kind == MAPPING_ANONYMOUS)
		jit->has_stray_code = true;
}

void jit_machine_note_area(struct jit_machine *jit, const struct change *area, bool is_accessible)
{
	const struct mapping *new = &area->mapping, *old;
	struct jit_process *process = is_accessible ? findnew_jit_process(jit, area->pid) :
						      find_jit_process(jit, area->pid);

	if (!process)
		return;
	for (u64 at = new->start; (old = maps_find_overlap(process->areas, at, new->end));
	     at = old->end)
		if (old->kind == MAPPING_ANONYMOUS &&
		    (!is_accessible || old->pgoff - old->start != new->pgoff - new->start))
			jit_machine_erase(jit, area->pid, MAX(old->start, new->start),
					  MIN(old->end, new->end));
	if (is_accessible)
		maps_insert(&process->areas, new);
}

static bool is_from_dump(const struct mapping *mapping)
{
	return is_own_function(mapping) &&
	       !((const struct jit_function *)mapping->object)->source->entries;
}

bool jit_machine_place(struct jit_machine *jit, const struct change *change)
{
	const struct mapping *new = &change->mapping, *first, *last;
	u64 start = new->start, end = new->end;
	struct jit_process *process;

	if (is_skipped(jit, change->pid) || start >= end)
		return false;
	process = findnew_jit_process(jit, change->pid);

	/*
	 * An old function whose start or end is overwritten is erased whole. It survives if the new
	 * function starts and ends inside it, as a stub can.
	 */
	first = maps_find(process->process->maps, start);
	last = maps_find(process->process->maps, end - 1);
	if (is_from_dump(new) && !(first && first == last && first->start < start)) {
		start = is_from_dump(first) ? first->start : start;
		end = is_from_dump(last) ? last->end : end;
	}
	if (start != new->start || end != new->end)
		erase(jit, change->pid, start, end);
	put_mapping(jit, change->pid, new);
	refresh(jit, process, start, end);
	return true;
}

bool jit_machine_is_native(const struct jit_machine *jit, pid_t pid)
{
	return !jit->has_stray_code && !find_jit_process(jit, pid);
}

bool jit_machine_has_begun_since(const struct jit_machine *jit, pid_t pid, u64 nr_begun)
{
	const struct jit_process *process =
		jit->nr_begun > nr_begun ? find_jit_process(jit, pid) : NULL;

	return process && process->serial >= nr_begun;
}

struct mapping jit_machine_use(struct jit_machine *jit, pid_t pid, u64 address)
{
	const struct process *process = machine_find(&jit->machine, pid);
	const struct mapping *found = process ? maps_find(process->maps, address) : NULL;
	struct jit_process *jit_process;
	struct mapping range;

	if (!found)
		return (struct mapping){ address, address + 1, .kind = MAPPING_SPECIAL };
	range = *found;
	if (range.kind == MAPPING_ANONYMOUS) {
		range.start = MAX(range.start, align_down(address, CHECKED_BYTES));
		range.end = MIN(range.end, range_end(range.start, CHECKED_BYTES));
	}
	if ((range.object || range.kind == MAPPING_ANONYMOUS) &&
	    (jit_process = find_jit_process(jit, pid)))
		show_range(jit, jit_process, range.start, range.end);
	return range;
}

static void forget_old_callers(struct jit_process *process, u64 now)
{
	struct maps *old = process->callers;
	const struct mapping *caller;

	process->callers = NULL;
	process->nr_callers = 0;
	for (u64 at = 0; (caller = maps_find_overlap(old, at, UINT64_MAX)); at = caller->end) {
		if (caller->since >= now) {
			maps_insert(&process->callers, caller);
			process->nr_callers++;
		}
	}
	process->nr_callers_kept = process->nr_callers;
	maps_release(&old);
}

void jit_machine_keep_using(struct jit_machine *jit, pid_t pid, u64 address, u64 time)
{
	struct jit_process *process = find_jit_process(jit, pid);
	const struct mapping *known = process ? maps_find(process->callers, address) : NULL;

	if (!process || (known && known->since >= time))
		return;
	process->nr_callers += !known;
	maps_insert(&process->callers, &(struct mapping){ address, address + 1, .since = time });
	if (process->nr_callers > 2 * process->nr_callers_kept + MIN_CALLERS_KEPT)
		forget_old_callers(process, jit->injection.now);
}

void jit_machine_start_using_all(struct jit_machine *jit, pid_t pid)
{
	struct jit_process *process = find_jit_process(jit, pid);

	if (!HASH_FINDNEW(jit->all_used, pid, &pid, sizeof(pid))->depth++ && process)
		refresh(jit, process, 0, UINT64_MAX);
}

void jit_machine_stop_using_all(struct jit_machine *jit, pid_t pid)
{
	struct all_used *process = find_all_used(jit, pid);

	if (!process || --process->depth)
		return;
	HASH_DEL(jit->all_used, process);
	free(process);
}

pid_t jit_machine_parent(const struct jit_machine *jit, pid_t pid)
{
	const struct jit_process *process = find_jit_process(jit, pid);

	return process ? process->parent_pid : 0;
}

bool jit_machine_has_code(const struct jit_machine *jit, pid_t pid, u64 address)
{
	const struct jit_process *process = find_jit_process(jit, pid);
	const struct mapping *area = process ? maps_find(process->areas, address) : NULL;

	return area && area->kind == MAPPING_ANONYMOUS;
}
