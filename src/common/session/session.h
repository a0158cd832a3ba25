/*
 * A session follows one capture in order of time. It keeps each machine's threads and
 * mappings up to date, and resolves each sample to its thread and its stack.
 *
 *	session_add() -> ordered_events -> hooks.record
 *	                                -> the machines (apply.c)
 *	                                -> stack.c -> deferred call chains -> hooks.sample
 *	                                     '-> user_stack.c unwinds a copy of the stack
 *
 * Frames have no names until someone asks frame_name() for one (frame_name.h).
 */
#pragma once

#include "buildid/identify.h"
#include "format/counters.h"
#include "machine/machines.h"
#include "stream/deferred.h"
#include "stream/ordered_events.h"
#include "symbols/dso.h"
#include "unwind/unwinder.h"

#define RECENT_MAPPING_BITS 9

/* What a mapping holds. All mappings of one thing share one of these. */
struct mapped_object {
	const char *name;      /* What perf calls the dso. The string is interned. */
	struct binary *binary; /* This is NULL unless it is a binary and symbols are wanted. */
	bool is_ksymbol;       /* The kernel made the code, and `name` is its only symbol. */
	bool is_anonymous_code;

	struct machine *machine;	    /* The machine in which `binary` was mapped. */
	bool was_reported;		    /* A warning has said that its code has no names. */
	struct object_unwinding *unwinding; /* This is NULL until a stack needs it. */
	void *priv; /* Whatever the session's owner wants to keep with it. */
	UT_hash_handle hh;
};

/* A frame stays valid as long as its session, even after its mapping has gone. */
struct frame {
	struct mapped_object *object; /* This is NULL if nothing was mapped at `ip`. */
	u64 ip;
	u64 offset;	/* From the start of a program's file, of the kernel, or of the mapping. */
	bool is_caller; /* `ip` is a return address, so the call is just before it. */
};

struct resolved_sample {
	const struct record *rec;
	const struct event *event; /* In a group (:S), this is a member, not always rec->event. */
	u64 period;
	pid_t pid, tid;
	const char *comm;	 /* The string is interned, and is ":TID" for an unnamed thread. */
	struct machine *machine; /* The machine of the thread. */

	/* If the host sampled a running guest, the frames are that guest's. Otherwise NULL. */
	struct machine *guest;
	const struct frame *frames; /* The innermost frame comes first. */
	size_t nr_frames;
};

/* Either hook may be NULL. What they are given is valid only during the call. */
struct session_hooks {
	/* Gets every record, in order of time, before the record changes the machines. */
	record_handler *record;

	/*
	 * Gets each sample with its whole stack, which is later if its call chain is deferred.
	 * A sample that reads a group comes once for each member whose counter has moved.
	 */
	must_check struct error *(*sample)(void *state, const struct resolved_sample *sample);
};

/* How the unwinding of stack copies has gone. */
struct unwind_counts {
	u64 nr_stacks, nr_by_end[NR_UNWIND_ENDS];
	u64 nr_by_frame_pointer;
	const struct event *refused_event; /* An event whose copies cannot be unwound, or NULL. */
	const char *refusal;
};

struct session {
	const struct header *header;
	const struct input *input;
	struct session_hooks hooks;
	void *state;
	struct ordered_events ordered;
	/* If the owner sets this, a sample's innermost frame is always its ip. */
	bool starts_at_ip;
	struct error *malformed; /* The first malformed record, which does not end the session. */
	u64 nr_samples_without_event; /* These got no stack, and session_finish() warns of them. */

	struct machines machines; /* Each machine's `priv` is its kernel's binary, or NULL. */
	struct mapped_object *objects;
	struct dso_cache *dsos; /* Its pool holds all interned strings. */
	struct identifier identifier;

	struct buffer frames; /* The stack of the current sample. */
	struct deferred deferred;
	struct buffer waiting_sample;
	struct counter_totals counters;
	struct unwinder unwinder;
	struct unwind_counts unwind_counts;
	struct error *table_error;     /* The first failure of the system while a table was read. */
	size_t nr_events_without_regs; /* So many of the first events sample no user registers. */

	/* These keep recent results. An entry is stale if it has an earlier generation. */
	struct cached_mapping *mapping_cache;
	struct cached_mapping *recent_mappings[1 << RECENT_MAPPING_BITS]; /* They point into it. */
	struct cached_name *name_cache; /* This is NULL until frame_name() is called. */
	u64 mapping_generation, name_generation;
	struct {
		pid_t tid;
		const char *comm;
	} last_unnamed; /* The last thread that had no name, and the ":TID" that stands for one. */
};

/*
 * `dsos` must outlive the session, and sessions on several threads may share it. If it has no
 * finder, no file is opened and frames get no names. The hooks are called with `state`.
 */
void session_init(struct session *session, const struct reader *reader, struct dso_cache *dsos,
		  const struct session_hooks *hooks, void *state);
void session_release(struct session *session);

/* Opens a new mapping's binary if unwinding may need it, while its container is still there. */
void session_open_early(struct session *session, const struct record *rec);

/* Call this for every record, in the order of the stream. */
must_check static inline struct error *session_add(struct session *session,
						   const struct record *rec)
{
	if (unlikely(record_is_mmap(rec)))
		session_open_early(session, rec);
	return ordered_events_add(&session->ordered, rec);
}

/* The session calls this in order of time. A malformed record changes nothing, and fails. */
must_check struct error *session_apply(struct session *session, const struct record *rec);

/*
 * Returns what the mapping holds, or NULL. perf names anonymous code after its process, so that
 * object is made only when it is first asked for, and an unsampled process leaves none behind.
 */
struct mapped_object *session_object_of(struct session *session, const struct mapping *mapping);

/* Delivers all that waits, and warns of unfinished stacks. Returns the first malformed record. */
must_check struct error *session_finish(struct session *session);

/* Takes over a decoder's error, which session_finish() returns if it was the first. */
static inline void session_note_malformed(struct session *session, struct error *err)
{
	session->malformed = error_first(session->malformed, err);
}

static inline bool session_has_symbols(const struct session *session)
{
	return session->dsos->finder;
}

/* Returns true if the capture has mapped the machine's kernel, and symbols are wanted. */
static inline bool machine_has_kernel(const struct machine *machine)
{
	return machine->priv;
}

/*
 * Returns false for the host's sample of a guest if its frames would repeat the guest's own
 * samples, or would have no names for lack of the guest's kernel.
 */
static inline bool sample_has_own_frames(const struct session *session,
					 const struct resolved_sample *sample)
{
	return !sample->guest ||
	       (!session->header->has_guests && machine_has_kernel(sample->guest));
}
