#include "session/user_stack.h"

#include <errno.h>
#include <fcntl.h>

#include "session/stack.h"

/* A missing binary is sought at least this often, as pd-buildid might still be caching it. */
#define MAX_MISSES_BETWEEN_SEARCHES 4096

struct code_search {
	struct session *session;
	const struct resolved_sample *thread;
};

const char *event_unwinding_problem(const struct header *header, const struct event *event)
{
	const struct unwind_arch *arch = unwind_arch_of_event(header, event);

	if (!arch)
		return "only stacks from x86-64, i386 and arm64 can be unwound";
	if (!event_samples_register(event, arch, arch->ip) ||
	    !event_samples_register(event, arch, arch->sp))
		return "its samples lack the user's registers; record with --call-graph dwarf";
	return event->sample.tid ? NULL : "its samples do not say which process they are from";
}

bool user_stack_can_unwind(struct session *session, const struct event *event)
{
	const char *problem = event_unwinding_problem(session->header, event);

	if (unlikely(problem)) {
		session->unwind_counts.refused_event = event;
		session->unwind_counts.refusal = problem;
	}
	return !problem;
}

/* Returns true if any event samples user registers. A pipe may add events at any time. */
static bool may_need_tables(struct session *session)
{
	const struct header *header = session->header;
	size_t *next = &session->nr_events_without_regs;

	while (*next < header->nr_events &&
	       !(header->events[*next]->sample_type & SAMPLE_REGS_USER))
		++*next;
	return *next < header->nr_events;
}

void session_open_early(struct session *session, const struct record *rec)
{
	auto_error struct error *malformed = NULL; /* session_apply() will report it. */
	struct change change;
	struct mmap mmap;

	if (!session_has_symbols(session) || !may_need_tables(session))
		return;
	if (!(malformed = change_decode_any(session->header, rec, &change, &mmap)))
		identify(&session->identifier, rec, &mmap, change.machine);
}

static struct object_unwinding *unwinding_of(struct mapped_object *object)
{
	if (unlikely(!object->unwinding))
		object->unwinding = xzalloc(sizeof(*object->unwinding));
	return object->unwinding;
}

void object_unwinding_free(struct object_unwinding *unwinding)
{
	if (unwinding)
		unwind_table_free(unwinding->table);
	free(unwinding);
}

/*
 * A failing system makes a binary seem to lack its table. pd-unwind would drop the copies for good,
 * so the run must fail. The libraries report such a failure only through errno.
 */
static void note_system_failure(struct session *session, const struct binary *binary)
{
	if (errno == ENOMEM && elf_errno())
		out_of_memory();
	if ((errno == EIO || errno == EMFILE || errno == ENFILE) && !session->table_error)
		session->table_error = error_errno("cannot read %s", binary->name.path);
}

/* The binary keeps its own descriptors, from which its symbols may be read later. */
static struct unwind_table *read_table(struct session *session, struct binary *binary)
{
	const struct binary_files held = { fcntl(binary->files.code, F_DUPFD_CLOEXEC, 0),
					   fcntl(binary->files.debug, F_DUPFD_CLOEXEC, 0) };
	on_scope_exit(binary_files_close) struct binary_files files =
		finder_open_files(session->dsos->finder, binary, held, true);
	struct unwind_table *table;

	if (files.code >= 0)
		errno = 0;
	table = unwind_table_read(files);
	note_system_failure(session, binary);
	if (!table && files.code >= 0)
		binary_set_problem(binary,
				   "its file or its unwinding table is damaged or unreadable");
	return table;
}

static void search_for_table(struct session *session, struct mapped_object *object)
{
	struct object_unwinding *unwinding = unwinding_of(object);
	struct binary *binary = identify_again(&session->identifier, object->binary);

	/* A late build id, or another process that has the file, is worth a search at once. */
	if (binary != unwinding->searched || binary->was_found != unwinding->had_files)
		unwinding->nr_misses = 0;
	unwinding->searched = binary;
	unwinding->had_files = binary->was_found;
	if (powerof2(unwinding->nr_misses) || !(unwinding->nr_misses % MAX_MISSES_BETWEEN_SEARCHES))
		unwinding->table = read_table(session, binary);
	unwinding->nr_misses += !unwinding->table;
}

void user_stack_read_table(struct session *session, struct mapped_object *object)
{
	const enum binary_kind kind = object->binary->name.kind;

	if (!object->unwinding && (kind == BINARY_PROGRAM || kind == BINARY_VDSO) &&
	    may_need_tables(session))
		search_for_table(session, object);
}

static void find_code(void *context, u64 address, struct unwind_code *code)
{
	const struct code_search *search = context;
	const struct frame frame = stack_find_user_ip(search->session, search->thread, address);
	struct mapped_object *object = frame.object;

	if (unlikely(!object || !object->binary)) {
		code->kind = object && object->is_anonymous_code ? CODE_ANONYMOUS : CODE_UNMAPPED;
		return;
	}
	if (unlikely(!object->unwinding || !object->unwinding->table))
		search_for_table(search->session, object);
	code->table = object->unwinding->table;
	code->offset = frame.offset;
	code->kind = likely(code->table) ? CODE_IN_BINARY : CODE_IN_MISSING_BINARY;
}

/* Returns false if the process is of an architecture that cannot be unwound. */
static bool make_request(struct unwind_request *request, struct code_search *search,
			 const struct sample *sample)
{
	const struct record *rec = search->thread->rec;
	const struct unwind_arch *family =
		unwind_arch_of_event(search->session->header, rec->event);
	const struct unwind_arch *arch = unwind_arch_of_process(family, sample->user_regs.abi);

	if (!arch)
		return false;
	request->arch = arch;
	unwind_regs_load(&request->regs, arch, rec->event, sample->fields[FIELD_REGS_USER]);
	request->copy = (struct stack_copy){
		sample->fields[FIELD_STACK_USER], request->regs.values[arch->sp],
		sample->fields[FIELD_STACK_USER].size && !sample->stack_unused.size, rec->swap
	};
	request->in_kernel = cpumode_is_kernel(record_cpumode(rec));
	request->find_code = find_code;
	request->context = search;
	return true;
}

static void count_stack(struct session *session, const struct resolved_sample *thread,
			const struct user_stack *stack)
{
	struct unwind_counts *counts = &session->unwind_counts;
	struct mapped_object *object;

	counts->nr_stacks++;
	counts->nr_by_end[stack->end]++;
	if (!stack->nr_frames)
		return;
	counts->nr_by_frame_pointer += session->unwinder.used_frame_pointer;
	if (stack->end == UNWIND_WHOLE)
		return;
	object = stack_find_user_ip(session, thread, stack->frames[stack->nr_frames - 1].ip).object;
	if (object)
		unwinding_of(object)->nr_unfinished[stack->end]++;
}

struct user_stack user_stack_unwind(struct session *session, const struct resolved_sample *thread,
				    const struct sample *sample)
{
	const struct span chain = sample->fields[FIELD_CALLCHAIN];
	struct code_search search = { session, thread };
	struct user_stack stack = { UNWIND_WHOLE };
	struct unwind_request request;
	u64 cookie;

	/* Readers append a deferred chain's user frames, so those must not be there twice. */
	if (callchain_is_deferred(chain, thread->rec->swap, &cookie))
		return stack;
	if (!sample->fields[FIELD_REGS_USER].size) {
		/* pd-unwind --keep-unfinished leaves a whole stack as user frames without
		 * registers. */
		if (callchain_count_user_frames(thread->rec, chain))
			count_stack(session, thread, &stack);
		return stack;
	}
	if (user_stack_can_unwind(session, thread->rec->event) &&
	    make_request(&request, &search, sample)) {
		stack.end = unwind(&session->unwinder, &request);
		stack.frames = session->unwinder.frames;
		stack.nr_frames = session->unwinder.nr_frames;
	} else {
		stack.end = UNWIND_OTHER_ARCH;
	}
	count_stack(session, thread, &stack);
	if (stack.end != UNWIND_WHOLE &&
	    stack.nr_frames < callchain_count_user_frames(thread->rec, chain))
		stack.nr_frames = 0;
	return stack;
}

u64 user_stack_leaf_caller(struct session *session, const struct resolved_sample *thread,
			   const struct sample *sample, u64 ip)
{
	struct code_search search = { session, thread };
	struct unwind_request request;

	if (!sample->fields[FIELD_REGS_USER].size || !make_request(&request, &search, sample) ||
	    !arch_has_link_register(request.arch) ||
	    !regs_have(&request.regs, request.arch->return_address))
		return 0;
	regs_set(&request.regs, request.arch->ip, ip);
	return unwind_link_register(&session->unwinder, &request);
}
