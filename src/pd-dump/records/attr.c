/* A perf_event_attr (include/uapi/linux/perf_event.h). The text leaves out what is zero. */
#include <stdlib.h>

#include "describe.h"
#include "pd-dump/event_name.h"

/* perf's order, which is not that of the bits: each name follows its bit's number. */
static const char sample_types[] =
	"0 IP 1 TID 2 TIME 3 ADDR 4 READ 5 CALLCHAIN 6 ID 7 CPU 8 PERIOD 9 STREAM_ID 10 RAW "
	"11 BRANCH_STACK 12 REGS_USER 13 STACK_USER 16 IDENTIFIER 18 REGS_INTR 15 DATA_SRC 14 WEIGHT "
	"19 PHYS_ADDR 20 AUX 21 CGROUP 22 DATA_PAGE_SIZE 23 CODE_PAGE_SIZE 24 WEIGHT_STRUCT "
	"17 TRANSACTION";
static const char read_formats[] = "0 TOTAL_TIME_ENABLED 1 TOTAL_TIME_RUNNING 2 ID 3 GROUP 4 LOST";
static const char branch_types[] =
	"0 USER 1 KERNEL 2 HV 3 ANY 4 ANY_CALL 5 ANY_RETURN 6 IND_CALL 7 ABORT_TX 8 IN_TX 9 NO_TX "
	"10 COND 11 CALL_STACK 12 IND_JUMP 13 CALL 14 NO_FLAGS 15 NO_CYCLES 16 TYPE_SAVE 17 HW_INDEX "
	"18 PRIV_SAVE 19 COUNTERS";

enum style {
	DECIMAL,
	SIGNED,
	HEX,
	NAMED_BITS,
	BIT_FIELDS,
};

static const char *const flag_names[] = {
	"disabled",
	"inherit",
	"pinned",
	"exclusive",
	"exclude_user",
	"exclude_kernel",
	"exclude_hv",
	"exclude_idle",
	"mmap",
	"comm",
	"freq",
	"inherit_stat",
	"enable_on_exec",
	"task",
	"watermark",
	"precise_ip",
	"",
	"mmap_data",
	"sample_id_all",
	"exclude_host",
	"exclude_guest",
	"exclude_callchain_kernel",
	"exclude_callchain_user",
	"mmap2",
	"comm_exec",
	"use_clockid",
	"context_switch",
	"write_backward",
	"namespaces",
	"ksymbol",
	"bpf_event",
	"aux_output",
	"cgroup",
	"text_poke",
	"build_id",
	"inherit_thread",
	"remove_on_exec",
	"sigtrap",
	"defer_callchain",
	"defer_output",
	NULL,
};

static const char *const aux_action_names[] = { "aux_start_paused", "aux_pause", "aux_resume",
						NULL };

/* Those after the config. */
static const struct attr_member {
	const char *key;
	u8 offset, size;
	enum style style;
	const char *label; /* if it is not the key */
	const char *bit_names;
	const char *const *field_names; /* one for each bit; "" widens the one before */
} members[] = {
	{ "sample_period", 16, 8, DECIMAL, "{ sample_period, sample_freq }" },
	{ "sample_type", 24, 8, NAMED_BITS, .bit_names = sample_types },
	{ "read_format", 32, 8, NAMED_BITS, .bit_names = read_formats },
	{ "flags", 40, 8, BIT_FIELDS, .field_names = flag_names },
	{ "wakeup_events", 48, 4, DECIMAL, "{ wakeup_events, wakeup_watermark }" },
	{ "bp_type", 52, 4, DECIMAL },
	{ "config1", 56, 8, HEX, "{ bp_addr, config1 }" },
	{ "config2", 64, 8, HEX, "{ bp_len, config2 }" },
	{ "branch_sample_type", 72, 8, NAMED_BITS, .bit_names = branch_types },
	{ "sample_regs_user", 80, 8, HEX },
	{ "sample_stack_user", 88, 4, DECIMAL },
	{ "clockid", 92, 4, SIGNED },
	{ "sample_regs_intr", 96, 8, HEX },
	{ "aux_watermark", 104, 4, DECIMAL },
	{ "sample_max_stack", 108, 2, DECIMAL },
	{ "aux_sample_size", 112, 4, DECIMAL },
	{ "sig_data", 120, 8, DECIMAL },
	{ "aux_action", 116, 4, BIT_FIELDS, .field_names = aux_action_names },
	{ "config3", 128, 8, HEX },
	{ "config4", 136, 8, HEX },
};

#define KNOWN_ATTR_SIZE 144

static void describe_named_bits(struct emitter *e, const char *names, u64 bits)
{
	const char *separator = "";

	for (char *name; *names; names = name + strcspn(name, " ")) {
		const u64 bit = BIT(strtoul(names, &name, 10));

		if (bits & bit) {
			emit_padded(e, separator, ELEMENT, nth_word(name + 1, 0));
			separator = "|";
		}
		bits &= ~bit;
		name++;
	}
	if (bits)
		emit_hex(e, separator, ELEMENT, bits);
}

static void describe_bit_fields(struct dump_context *ctx, const struct attr_member *member,
				u64 word)
{
	const char *const *names = member->field_names;

	for (unsigned int bit = 0, width; names[bit]; bit += width) {
		u64 value;

		width = names[bit + 1] && !*names[bit + 1] ? 2 : 1;
		value = bit_field(word, 8 * member->size, bit, width, ctx->body.swap);
		if (value)
			emit_printf(ctx->emitter, ", %s", names[bit]);
		emit_unsigned(ctx->emitter, value ? " = " : NULL, names[bit], value);
	}
}

static void describe_member(struct dump_context *ctx, const struct attr_member *member,
			    struct span attr)
{
	const u8 *bytes = attr.data + member->offset;
	const bool swap = ctx->body.swap;
	const u64 value = load_sized(bytes, member->size, swap);
	const char *label = value ? " = " : NULL;
	struct emitter *e = ctx->emitter;

	if (value && member->style != BIT_FIELDS)
		emit_printf(e, ", %s", member->label ? member->label : member->key);
	switch (member->style) {
	case DECIMAL:
		emit_unsigned(e, label, member->key, value);
		break;
	case SIGNED:
		emit_signed(e, label, member->key, (s32)value);
		break;
	case HEX:
		emit_hex(e, label, member->key, value);
		break;
	case NAMED_BITS:
		emit_text(e, label);
		emit_open(e, member->key, "[");
		describe_named_bits(e, member->bit_names, value);
		emit_close(e, "]");
		break;
	case BIT_FIELDS:
		describe_bit_fields(ctx, member, value);
		break;
	}
}

static void describe_constant(struct emitter *e, const char *key, char *name)
{
	if (name) {
		emit_string(e, " (", key, name);
		emit_text(e, ")");
	}
	free(name);
}

void describe_attr(struct dump_context *ctx, size_t size)
{
	const struct span attr = cursor_array(&ctx->body, MAX(size, MIN_ATTR_SIZE), 1);
	const bool swap = ctx->body.swap;
	struct emitter *e = ctx->emitter;
	u64 config;
	u32 type;

	if (!attr.size)
		return;
	emit_open(e, "attr", "{");
	emit_unsigned(e, ", type = ", "type", type = load_u32(attr.data + ATTR_TYPE, swap));
	describe_constant(e, "type_name", event_type_constant(type));
	emit_unsigned(e, ", size = ", "size", load_u32(attr.data + ATTR_SIZE, swap));
	emit_hex(e, ", config = ", "config", config = load_u64(attr.data + ATTR_CONFIG, swap));
	describe_constant(e, "config_name", event_config_constant(type, config));
	for (const struct attr_member *member = members; member < members + ARRAY_SIZE(members);
	     member++)
		if (member->offset + member->size <= attr.size)
			describe_member(ctx, member, attr);
	if (attr.size > KNOWN_ATTR_SIZE)
		emit_bytes(
			e, NULL, "tail",
			(struct span){ attr.data + KNOWN_ATTR_SIZE, attr.size - KNOWN_ATTR_SIZE });
	emit_close(e, "}");
}
