#include "format.h"

#define V8_PADDING 0xdeadbeef

/* The only header flag says that times are CPU cycles, not CLOCK_MONOTONIC. */
#define JITDUMP_ARCH_TIMESTAMP 1

bool jitdump_header_decode(const u8 *bytes, struct jitdump_header *header)
{
	struct cursor c = cursor_over(bytes, JITDUMP_HEADER_SIZE, false);
	u32 magic = cursor_u32(&c);

	c.swap = header->swap = magic != JITDUMP_MAGIC;
	cursor_u32(&c); /* The version. The header's size allows for later versions. */
	header->size = cursor_u32(&c);
	/* Mono writes the size of a pointer here by mistake, so use the real header's size. */
	if (header->size == sizeof(u32) || header->size == sizeof(u64))
		header->size = JITDUMP_HEADER_SIZE;
	header->elf_machine = cursor_u32(&c);
	header->is_from_v8 = cursor_u32(&c) == V8_PADDING;
	header->pid = (pid_t)cursor_u32(&c);
	header->time = cursor_u64(&c);
	/*
	 * If any other bit is set, the runtime left the flags uninitialized, so they are ignored.
	 */
	header->counts_cycles = cursor_u64(&c) == JITDUMP_ARCH_TIMESTAMP;
	return load_u32(bytes, c.swap) == JITDUMP_MAGIC && header->size >= JITDUMP_HEADER_SIZE;
}

struct jitdump_prefix jitdump_prefix_decode(struct cursor *c)
{
	struct jitdump_prefix prefix;

	prefix.type = cursor_u32(c);
	prefix.size = cursor_u32(c);
	prefix.time = cursor_u64(c);
	return prefix;
}

bool jitdump_code_decode(struct cursor *c, enum jitdump_type type, struct jitdump_code *code)
{
	*code = (struct jitdump_code){ .pid = (pid_t)cursor_u32(c) };
	code->tid = (pid_t)cursor_u32(c);
	cursor_u64(c); /* The vma, which repeats the address. */
	if (type == JIT_CODE_MOVE)
		code->old_address = cursor_u64(c);
	code->address = cursor_u64(c);
	code->size = cursor_u64(c);
	cursor_u64(c); /* The code index. */
	if (type == JIT_CODE_LOAD) {
		/* Take the code from the record's end, since some runtimes pad the name. */
		code->name = cursor_string(c);
		cursor_bytes(c, c->left - MIN(code->size, c->left));
		code->bytes = cursor_bytes(c, code->size);
	}
	return !c->overrun;
}

bool jitdump_looks_like_load(struct cursor c)
{
	struct jitdump_prefix prefix = jitdump_prefix_decode(&c);
	pid_t pid = (pid_t)cursor_u32(&c);
	u64 address, same_address, size;

	cursor_u32(&c);
	address = cursor_u64(&c);
	same_address = cursor_u64(&c);
	size = cursor_u64(&c);
	cursor_u64(&c);
	/* Require a name, since the other tests can also pass a few bytes before a real LOAD. */
	return *c.next && prefix.type == JIT_CODE_LOAD && prefix.time && pid > 0 && address &&
	       address == same_address && prefix.size > JITDUMP_LOAD_SIZE &&
	       prefix.size <= MAX_JITDUMP_RECORD_SIZE && size &&
	       size < prefix.size - JITDUMP_LOAD_SIZE;
}

u64 jitdump_start_time(const struct jitdump_header *header, u64 first_record_time)
{
	/* V8 and CPython put the wall clock in the header, so ignore a time that is far off. */
	bool same_clock = first_record_time - header->time < 3600 * NSEC_PER_SEC;

	return header->time && same_clock ? header->time : first_record_time;
}
