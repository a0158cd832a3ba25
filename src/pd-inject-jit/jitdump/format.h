/* The jitdump format (tools/perf/Documentation/jitdump-specification.txt). No I/O. */
#pragma once

#include "base/cursor.h"

#define JITDUMP_MAGIC 0x4a695444 /* "JiTD" */
#define JITDUMP_HEADER_SIZE 40

/* u32 type, u32 size, u64 time */
#define JITDUMP_PREFIX_SIZE 16

/* With u32 pid, tid; u64 address, the same again, size, serial number. A name and code follow. */
#define JITDUMP_LOAD_SIZE 56

#define MAX_JITDUMP_RECORD_SIZE (64 * MIB)

/* In the header's flags: times are the CPU's cycle counter, not CLOCK_MONOTONIC. */
#define JITDUMP_ARCH_TIMESTAMP 1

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
	pid_t pid; /* as the process sees it */
	u64 time;  /* on a clock of the runtime's choosing */
	u64 flags;
};

struct jitdump_prefix {
	u32 type, size;
	u64 time;
};

/* A LOAD or a MOVE. The pointers lead into the record. */
struct jitdump_code {
	pid_t pid, tid;
	u64 address, size;
	u64 old_address;  /* MOVE */
	const char *name; /* LOAD */
	const u8 *bytes;  /* LOAD */
};

/* `bytes` has JITDUMP_HEADER_SIZE bytes. False if they are not a jitdump's. */
bool jitdump_header_decode(const u8 *bytes, struct jitdump_header *header);

struct jitdump_prefix jitdump_prefix_decode(struct cursor *c);

/* `c` holds the rest of the record. False if that is malformed. */
bool jitdump_code_decode(struct cursor *c, enum jitdump_type type, struct jitdump_code *code);

/* `c` holds JITDUMP_LOAD_SIZE + 1 bytes from anywhere in a dump. */
bool jitdump_looks_like_load(struct cursor c);

/* The earliest moment of the dump's life that is known on its records' clock. */
u64 jitdump_birth(const struct jitdump_header *header, u64 first_record_time);
