/* The fields of a SAMPLE that most captures lack. */
#include "sample_parts.h"

static const char *const branch_types[] = { "",		"COND", "UNCOND",  "IND",    "CALL",
					    "IND_CALL", "RET",	"SYSCALL", "SYSRET", "COND_CALL",
					    "COND_RET", "ERET", "IRQ",	   "SERROR", "NO_TX" };
static const char *const extended_branch_types[] = { "FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
						     "ARCH_1",	   "ARCH_2",	 "ARCH_3",
						     "ARCH_4",	   "ARCH_5" };
static const char *const speculations[] = { "", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
					    "SPEC_CORRECT_PATH" };

/* The flags are the bit-fields of the kernel's struct perf_branch_entry. */
static void describe_branch_flags(struct dump_context *ctx, u64 flags)
{
	const bool swap = ctx->body.swap;
	const u64 type = bit_field(flags, 64, 20, 4, swap);
	const u64 extended_type = bit_field(flags, 64, 26, 4, swap);
	static const char *const keys[] = { "mispredicted", "predicted", "abort", "in_tx" };
	static const u8 bits[] = { 0, 1, 3, 2 };
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, " ", "cycles", bit_field(flags, 64, 4, 16, swap));
	emit_text(e, " cycles ");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const bool is_set = bit_field(flags, 64, bits[i], 1, swap);

		emit_flag(e, NULL, keys[i], is_set);
		emit_text(e, (char[]){ (char)(is_set ? "MPAT"[i] : ' '), '\0' });
	}
	emit_bare_hex(e, " ", NULL, bit_field(flags, 64, 33, 31, swap));
	emit_string(e, " ", "branch_type",
		    NAME_OR(branch_types, type, NAME_OR(extended_branch_types, extended_type, "")));
	emit_string(e, " ", "speculation", speculations[bit_field(flags, 64, 24, 2, swap)]);
	emit_unsigned(e, NULL, "privilege", bit_field(flags, 64, 30, 3, swap));
}

/* If the branches are a call stack, the text shows the first callee and then each caller. */
static void describe_branches(struct dump_context *ctx, const struct sample *sample)
{
	const struct span branches = sample->fields[FIELD_BRANCH_STACK];
	const u64 kind = ctx->rec->event->branch_sample_type,
		  count = branches.size / BRANCH_ENTRY_SIZE;
	const bool is_stack = kind & BRANCH_CALL_STACK;
	struct cursor counters = field_cursor(ctx, sample->branch_counters);
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, is_stack ? "\n... branch callstack: nr:" : "\n... branch stack: nr:", NULL,
		      count + is_stack);
	if (kind & BRANCH_HW_INDEX)
		emit_signed(e, NULL, "branch_hw_index", (s64)sample->branch_hw_index);
	emit_open(e, "branches", "[");
	for (u64 i = 0; i < count; i++) {
		const struct branch branch = branch_at(branches, i, ctx->body.swap);

		emit_open(e, ELEMENT, "{");
		if (is_stack && !i)
			emit_long_hex(e, "\n.....  0: ", NULL, branch.to);
		describe_index(e, i + is_stack);
		emit_long_hex(e, ": ", "from", branch.from);
		emit_long_hex(e, is_stack ? NULL : " -> ", "to", branch.to);
		if (e->is_json || !is_stack)
			describe_branch_flags(ctx, branch.flags);
		if (kind & BRANCH_COUNTERS)
			emit_long_hex(e, " counters ", "counters", cursor_u64(&counters));
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

static void describe_registers(struct dump_context *ctx, const char *whose, const char *key,
			       u64 mask, u64 abi, struct span values)
{
	static const char *const abis[] = { "none", "32-bit", "64-bit", "unknown" };
	const char *const *names = register_names(ctx->header);
	struct cursor c = field_cursor(ctx, values);
	struct emitter *e = ctx->emitter;

	if (!abi)
		return;
	emit_open(e, key, "{");
	emit_text(e, whose);
	emit_bare_hex(e, " regs: mask 0x", "mask", mask);
	emit_string(e, " ABI ", "abi", abis[abi % ARRAY_SIZE(abis)]);
	for (; mask; mask &= mask - 1) {
		const char *name = names[__builtin_ctzll(mask)];
		char numbered[sizeof("bit") + MAX_DIGITS];

		if (!name) {
			*write_decimal(stpcpy(numbered, "bit"), __builtin_ctzll(mask)) = '\0';
			name = numbered;
		}
		emit_text(e, "\n.... ");
		emit_text(e, name);
		emit_text(e, &"     "[MIN(strlen(name), 5)]);
		emit_long_hex(e, " 0x", name, cursor_u64(&c));
	}
	emit_close(e, "}");
}

static u64 word_at(const struct record *rec, size_t offset)
{
	return load_u64(rec->data + offset, rec->swap);
}

static void describe_time(struct emitter *e, const char *label, const char *key, u64 time)
{
	emit_long_hex(e, label, NULL, time);
	emit_unsigned(e, NULL, key, time);
}

void describe_counters(struct emitter *e, const struct record *rec, const struct counters *at)
{
	emit_text(e, "\n... sample_read:");
	emit_open(e, "read", "{");
	if (at->time_enabled)
		describe_time(e, "\n...... time enabled ", "time_enabled",
			      word_at(rec, at->time_enabled));
	if (at->time_running)
		describe_time(e, "\n...... time running ", "time_running",
			      word_at(rec, at->time_running));
	emit_open(e, "counters", "[");
	if (rec->event->read_format & READ_GROUP)
		emit_unsigned(e, "\n.... group nr ", NULL, at->count);
	for (size_t step = 0; step < at->count * at->stride; step += at->stride) {
		const u64 id = at->first_id ? word_at(rec, at->first_id + step) : 0;
		const u64 value = word_at(rec, at->first_value + step);

		emit_open(e, ELEMENT, "{");
		emit_long_hex(e, "\n..... id ", NULL, id);
		emit_long_hex(e, ", value ", NULL, value);
		if (at->first_id)
			emit_unsigned(e, NULL, "id", id);
		emit_unsigned(e, NULL, "value", value);
		if (at->first_lost)
			emit_unsigned(e, ", lost ", "lost", word_at(rec, at->first_lost + step));
		emit_close(e, "}");
	}
	emit_close(e, "]}");
}

static void describe_page_size(struct emitter *e, const char *label, const char *key, u64 size)
{
	size_t unit = 0;

	emit_unsigned(e, NULL, key, size);
	for (; size >= KIB && unit < 3; unit++)
		size /= KIB;
	emit_printf(e, size ? "%s%" PRIu64 "%c" : "%sN/A", label, size, "BKMG"[unit]);
}

/* Describes the fields that consist of one word. */
static void describe_words(struct dump_context *ctx, const struct span *fields)
{
	const u64 type = ctx->rec->event->sample_type;
	u64 word[NR_SAMPLE_FIELDS] = { 0 };
	struct emitter *e = ctx->emitter;

	for (enum sample_field i = FIELD_WEIGHT; i < FIELD_AUX; i++)
		if (fields[i].size)
			word[i] = load_u64(fields[i].data, ctx->body.swap);
	if (type & SAMPLE_WEIGHT_STRUCT) {
		emit_unsigned(e, "\n... weight: ", "weight", (u32)word[FIELD_WEIGHT]);
		emit_bare_hex(e, ",0x", NULL, (u16)(word[FIELD_WEIGHT] >> 32));
		emit_bare_hex(e, ",0x", NULL, word[FIELD_WEIGHT] >> 48);
		emit_unsigned(e, NULL, "weight2", (u16)(word[FIELD_WEIGHT] >> 32));
		emit_unsigned(e, NULL, "weight3", word[FIELD_WEIGHT] >> 48);
	} else if (type & SAMPLE_WEIGHT) {
		emit_unsigned(e, "\n... weight: ", "weight", word[FIELD_WEIGHT]);
	}
	if (type & SAMPLE_DATA_SRC)
		emit_bare_hex(e, "\n . data_src: 0x", "data_src", word[FIELD_DATA_SRC]);
	if (type & SAMPLE_PHYS_ADDR)
		emit_bare_hex(e, "\n .. phys_addr: 0x", "phys_addr", word[FIELD_PHYS_ADDR]);
	if (type & SAMPLE_DATA_PAGE_SIZE)
		describe_page_size(e, "\n .. data page size: ", "data_page_size",
				   word[FIELD_DATA_PAGE_SIZE]);
	if (type & SAMPLE_CODE_PAGE_SIZE)
		describe_page_size(e, "\n .. code page size: ", "code_page_size",
				   word[FIELD_CODE_PAGE_SIZE]);
	if (type & SAMPLE_TRANSACTION)
		emit_bare_hex(e, "\n... transaction: ", "transaction", word[FIELD_TRANSACTION]);
	if (type & SAMPLE_CGROUP)
		emit_unsigned(e, "\n... cgroup: ", "cgroup", word[FIELD_CGROUP]);
}

void describe_rare_fields(struct dump_context *ctx, const struct sample *sample)
{
	const struct span *fields = sample->fields;
	const struct event *event = ctx->rec->event;
	const struct span stack = fields[FIELD_STACK_USER];
	const u64 type = event->sample_type;
	struct emitter *e = ctx->emitter;

	if (type & SAMPLE_BRANCH_STACK)
		describe_branches(ctx, sample);
	if (type & SAMPLE_REGS_USER)
		describe_registers(ctx, "\n... user", "regs_user",
				   attr_get(&event->attr, ATTR_REGS_USER), sample->user_regs.abi,
				   fields[FIELD_REGS_USER]);
	if (type & SAMPLE_REGS_INTR)
		describe_registers(ctx, "\n... intr", "regs_intr",
				   attr_get(&event->attr, ATTR_REGS_INTR), sample->intr_regs.abi,
				   fields[FIELD_REGS_INTR]);
	if (type & SAMPLE_STACK_USER) {
		emit_unsigned(e, "\n... ustack: size ", NULL, stack.size);
		emit_bare_hex(e, ", offset 0x", NULL, sample->stack_offset);
		emit_bytes(e, NULL, "stack_user", stack);
	}
	describe_words(ctx, fields);
	if (type & SAMPLE_READ) {
		const struct counters counters = record_counters(ctx->rec);

		describe_counters(e, ctx->rec, &counters);
	}
	if (type & SAMPLE_RAW) {
		emit_bytes(e, NULL, "raw", fields[FIELD_RAW]);
		tracepoint_describe(&ctx->tracepoints, ctx->header, event, fields[FIELD_RAW], e);
	}
	if (type & SAMPLE_AUX) {
		emit_unsigned(e, "\n... aux: size ", NULL, fields[FIELD_AUX].size);
		emit_bytes(e, NULL, "aux", fields[FIELD_AUX]);
	}
}
