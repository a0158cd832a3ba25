/* The runtimes that are known by their binaries' names, and the advice that suits each. */
#pragma once

#include "base/types.h"

/* The causes of unnamed code for which a user can do something. */
enum advice_topic {
	ADVICE_NO_FILE,	  /* The process wrote neither a jitdump nor a perf map. */
	ADVICE_UNWRITTEN, /* The newest code is not in the jitdump, or not yet. */
	ADVICE_OLD_MAP,	  /* The perf map lacks some code. */
	ADVICE_UNLISTED,  /* The jitdump is whole, and still lacks some code. */
	NR_ADVICE_TOPICS,
};

struct runtime_kind {
	const char *binaries[3]; /* The names of its program or library, without versions. */
	const char *advice[NR_ADVICE_TOPICS];
	bool writes_snapshots; /* Its perf map is written on request, and not as code is made. */
};

/* Returns the runtime that the binary at `path` belongs to, or NULL. */
const struct runtime_kind *runtime_kind_of(const char *path);

/* Returns the advice for a runtime, or NULL if there is none. `kind` is NULL if unknown. */
const char *runtime_advice(const struct runtime_kind *kind, enum advice_topic topic);

#define RECENT_KINDS_BITS 10

/*
 * A process maps its runtime's binary before it has JIT code, so the kind is remembered until
 * then. The table's size is fixed, and a process that loses its slot only gets general advice.
 */
struct recent_kinds {
	struct recent_kind {
		pid_t pid;
		u64 time; /* The time at which the binary was mapped. */
		const struct runtime_kind *kind;
	} slots[1 << RECENT_KINDS_BITS];
};

void recent_kinds_add(struct recent_kinds *recent, pid_t pid, u64 time,
		      const struct runtime_kind *kind);

/* Forgets what `pid` mapped before `time`, at which it became another program. */
void recent_kinds_forget(struct recent_kinds *recent, pid_t pid, u64 time);

/* Returns the kind of runtime that `pid` has mapped, or NULL. */
const struct runtime_kind *recent_kinds_find(const struct recent_kinds *recent, pid_t pid);
