/* The fields of a SAMPLE that most captures lack. */
#include "registers.h"
#include "sample_parts.h"
#include "tracepoints.h"

/* The word that precedes a field's values: an index, or an ABI. */
static u64 word_before(const struct dump_context *ctx, struct span field)
{
	return load_u64(field.data - sizeof(u64), ctx->body.swap);
}

static void describe_branch_flags(struct dump_context *ctx, u64 flags)
{
	const bool swap = ctx->body.swap;
	const u64 type = bit_field(flags, 64, 20, 4, swap), extended_type = 15;
	const u64 speculation = bit_field(flags, 64, 24, 2, swap);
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
	emit_padded(
		e, " ", "branch_type",
		type == extended_type ?
			nth_word(
				"FAULT_ALGN FAULT_DATA FAULT_INST ARCH_1 ARCH_2 ARCH_3 ARCH_4 ARCH_5",
				bit_field(flags, 64, 26, 4, swap)) :
			nth_word(
				" COND UNCOND IND CALL IND_CALL RET SYSCALL SYSRET COND_CALL COND_RET "
				"ERET IRQ SERROR NO_TX",
				type));
	emit_padded(
		e, " ", "speculation",
		nth_word(" SPEC_WRONG_PATH NON_SPEC_CORRECT_PATH SPEC_CORRECT_PATH", speculation));
	emit_unsigned(e, NULL, "privilege", bit_field(flags, 64, 30, 3, swap));
}

/* As a call stack, the text has the first callee and then each caller. */
static void describe_branches(struct dump_context *ctx, struct span branches)
{
	const u64 kind = ctx->rec->event->branch_sample_type,
		  count = branches.size / BRANCH_ENTRY_SIZE;
	const bool is_stack = kind & BRANCH_CALL_STACK;
	struct cursor c = field_cursor(ctx, branches);
	struct emitter *e = ctx->emitter;

	emit_unsigned(e, is_stack ? "\n... branch callstack: nr:" : "\n... branch stack: nr:", NULL,
		      count + is_stack);
	if (kind & BRANCH_HW_INDEX)
		emit_signed(e, NULL, "branch_hw_index", (s64)word_before(ctx, branches));
	emit_open(e, "branches", "[");
	for (u64 i = 0; i < count; i++) {
		const u64 from = cursor_u64(&c), to = cursor_u64(&c), flags = cursor_u64(&c);

		emit_open(e, ELEMENT, "{");
		if (is_stack && !i)
			emit_long_hex(e, "\n.....  0: ", NULL, to);
		describe_index(e, i + is_stack);
		emit_long_hex(e, ": ", "from", from);
		emit_long_hex(e, is_stack ? NULL : " -> ", "to", to);
		if (e->is_json || !is_stack)
			describe_branch_flags(ctx, flags);
		if (kind & BRANCH_COUNTERS)
			emit_long_hex(
				e, " counters ", "counters",
				load_u64(branches.data + branches.size + i * sizeof(u64), c.swap));
		emit_close(e, "}");
	}
	emit_close(e, "]");
}

static void describe_registers(struct dump_context *ctx, const char *whose, const char *key,
			       u64 mask, struct span values)
{
	const char *names = register_names(ctx->header);
	const u64 abi = word_before(ctx, values);
	struct cursor c = field_cursor(ctx, values);
	struct emitter *e = ctx->emitter;

	if (!abi)
		return;
	emit_open(e, key, "{");
	emit_text(e, whose);
	emit_bare_hex(e, " regs: mask 0x", "mask", mask);
	emit_padded(e, " ABI ", "abi", nth_word("none 32-bit 64-bit unknown", abi & 3));
	for (; mask; mask &= mask - 1) {
		const struct span word = nth_word(names, __builtin_ctzll(mask));
		char name[16] = "bit";

		*(word.size ? (char *)mempcpy(name, word.data, word.size) :
			      write_decimal(name + strlen(name), __builtin_ctzll(mask))) = '\0';
		emit_text(e, "\n.... ");
		emit_text(e, name);
		emit_text(e, &"     "[MIN(strlen(name), 5)]);
		emit_long_hex(e, " 0x", name, cursor_u64(&c));
	}
	emit_close(e, "}");
}

static void describe_counter(struct emitter *e, u64 format, u64 value, struct cursor *c)
{
	const u64 id = format & READ_ID ? cursor_u64(c) : 0;

	emit_open(e, ELEMENT, "{");
	emit_long_hex(e, "\n..... id ", NULL, id);
	emit_long_hex(e, ", value ", NULL, value);
	if (format & READ_ID)
		emit_unsigned(e, NULL, "id", id);
	emit_unsigned(e, NULL, "value", value);
	if (format & READ_LOST)
		emit_unsigned(e, ", lost ", "lost", cursor_u64(c));
	emit_close(e, "}");
}

/* The first word is a group's size, or the one value. */
void describe_counters(struct emitter *e, u64 format, struct cursor *c)
{
	const u64 first = cursor_u64(c);
	u64 time;

	emit_text(e, "\n... sample_read:");
	emit_open(e, "read", "{");
	if (format & READ_TIME_ENABLED) {
		emit_long_hex(e, "\n...... time enabled ", NULL, time = cursor_u64(c));
		emit_unsigned(e, NULL, "time_enabled", time);
	}
	if (format & READ_TIME_RUNNING) {
		emit_long_hex(e, "\n...... time running ", NULL, time = cursor_u64(c));
		emit_unsigned(e, NULL, "time_running", time);
	}
	emit_open(e, "counters", "[");
	if (format & READ_GROUP) {
		emit_unsigned(e, "\n.... group nr ", NULL, first);
		for (u64 i = 0; i < first && !c->overrun; i++)
			describe_counter(e, format, cursor_u64(c), c);
	} else {
		describe_counter(e, format, first, c);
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

/* The fields of one word. */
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

void describe_rare_fields(struct dump_context *ctx, const struct span *fields)
{
	const struct event *event = ctx->rec->event;
	const struct span stack = fields[FIELD_STACK_USER];
	const u64 type = event->sample_type;
	struct emitter *e = ctx->emitter;

	if (type & SAMPLE_BRANCH_STACK)
		describe_branches(ctx, fields[FIELD_BRANCH_STACK]);
	if (type & SAMPLE_REGS_USER)
		describe_registers(ctx, "\n... user", "regs_user",
				   attr_get(&event->attr, ATTR_REGS_USER), fields[FIELD_REGS_USER]);
	if (type & SAMPLE_REGS_INTR)
		describe_registers(ctx, "\n... intr", "regs_intr",
				   attr_get(&event->attr, ATTR_REGS_INTR), fields[FIELD_REGS_INTR]);
	if (type & SAMPLE_STACK_USER) {
		emit_unsigned(e, "\n... ustack: size ", NULL, stack.size);
		emit_bare_hex(e, ", offset 0x", NULL, stack.data - sizeof(u64) - ctx->rec->data);
		emit_bytes(e, NULL, "stack_user", stack);
	}
	describe_words(ctx, fields);
	if (type & SAMPLE_READ) {
		struct cursor c = cursor_over(ctx->rec->data, ctx->rec->own_size, ctx->body.swap);

		cursor_bytes(&c, event->sample.size);
		describe_counters(e, event->read_format, &c);
	}
	if (type & SAMPLE_RAW) {
		emit_bytes(e, NULL, "raw", fields[FIELD_RAW]);
		tracepoint_describe(ctx->tracepoints, event, fields[FIELD_RAW], e);
	}
	if (type & SAMPLE_AUX) {
		emit_unsigned(e, "\n... aux: size ", NULL, fields[FIELD_AUX].size);
		emit_bytes(e, NULL, "aux", fields[FIELD_AUX]);
	}
}
