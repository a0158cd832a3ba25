/* Decodes jitdumps (tools/perf/Documentation/jitdump-specification.txt) in memory. */
#pragma once

#include "base/cursor.h"

#define JITDUMP_MAGIC 0x4a695444 /* "JiTD" */
#define JITDUMP_HEADER_SIZE 40

/* Each record starts with u32 type, u32 size and u64 time. */
#define JITDUMP_PREFIX_SIZE 16

/* A LOAD adds u32 pid, tid and u64 vma, address, size, index. Its name and code follow. */
#define JITDUMP_LOAD_SIZE 56

#define MAX_JITDUMP_RECORD_SIZE (64 * MIB)

enum jitdump_type {
	JIT_CODE_LOAD = 0,
	JIT_CODE_MOVE = 1,
	JIT_CODE_DEBUG_INFO = 2,
	JIT_CODE_CLOSE = 3,
	JIT_CODE_UNWINDING_INFO = 4,
};

struct jitdump_header {
	bool swap;
	u32 size;
	u32 elf_machine;
	bool is_from_v8;
	pid_t pid; /* The writer's pid in its own namespace. */
	u64 time;  /* The creation time, on a clock that the runtime chose. */
	bool counts_cycles;
};

struct jitdump_prefix {
	u32 type, size;
	u64 time;
};

/* A LOAD or MOVE record. The pointers lead into the record. */
struct jitdump_code {
	pid_t pid, tid;
	u64 address, size;
	u64 old_address;  /* Only in a MOVE. */
	const char *name; /* Only in a LOAD. */
	const u8 *bytes;  /* Only in a LOAD. */
};

/* Decodes JITDUMP_HEADER_SIZE bytes, if they are a jitdump header. */
bool jitdump_header_decode(const u8 *bytes, struct jitdump_header *header);

struct jitdump_prefix jitdump_prefix_decode(struct cursor *c);

/* Decodes a record after its prefix. Returns false if the record is malformed. */
bool jitdump_code_decode(struct cursor *c, enum jitdump_type type, struct jitdump_code *code);

/* Tells whether a LOAD record plausibly starts at `c`, which has JITDUMP_LOAD_SIZE + 1 bytes. */
bool jitdump_looks_like_load(struct cursor c);

/* Returns the dump's earliest known time on the clock of its records. */
u64 jitdump_start_time(const struct jitdump_header *header, u64 first_record_time);
