/* How perf prints a perf_event_attr. The text leaves out members that are zero. */
#include "base/alloc.h"
#include "describe.h"

/* The names that perf_event.h gives to bits, and to the values of `type` and `config`. */
// clang-format off
static const char *const sample_types[] = {
	"IP", "TID", "TIME", "ADDR", "READ", "CALLCHAIN", "ID", "CPU", "PERIOD", "STREAM_ID",
	"RAW", "BRANCH_STACK", "REGS_USER", "STACK_USER", "WEIGHT", "DATA_SRC", "IDENTIFIER",
	"TRANSACTION", "REGS_INTR", "PHYS_ADDR", "AUX", "CGROUP", "DATA_PAGE_SIZE",
	"CODE_PAGE_SIZE", "WEIGHT_STRUCT", NULL,
};
static const char *const read_formats[] = {
	"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST", NULL,
};
static const char *const branch_types[] = {
	"USER", "KERNEL", "HV", "ANY", "ANY_CALL", "ANY_RETURN", "IND_CALL", "ABORT_TX", "IN_TX",
	"NO_TX", "COND", "CALL_STACK", "IND_JUMP", "CALL", "NO_FLAGS", "NO_CYCLES", "TYPE_SAVE",
	"HW_INDEX", "PRIV_SAVE", "COUNTERS", NULL,
};
static const char *const flag_names[] = {
	"disabled", "inherit", "pinned", "exclusive", "exclude_user", "exclude_kernel",
	"exclude_hv", "exclude_idle", "mmap", "comm", "freq", "inherit_stat", "enable_on_exec",
	"task", "watermark", "precise_ip", "", "mmap_data", "sample_id_all", "exclude_host",
	"exclude_guest", "exclude_callchain_kernel", "exclude_callchain_user", "mmap2",
	"comm_exec", "use_clockid", "context_switch", "write_backward", "namespaces", "ksymbol",
	"bpf_event", "aux_output", "cgroup", "text_poke", "build_id", "inherit_thread",
	"remove_on_exec", "sigtrap", "defer_callchain", "defer_output", NULL,
};
static const char *const aux_action_names[] = {
	"aux_start_paused", "aux_pause", "aux_resume", NULL,
};
static const char *const types[] = {
	"HARDWARE", "SOFTWARE", "TRACEPOINT", "HW_CACHE", "RAW", "BREAKPOINT",
};
static const char *const hardware[] = {
	"CPU_CYCLES", "INSTRUCTIONS", "CACHE_REFERENCES", "CACHE_MISSES", "BRANCH_INSTRUCTIONS",
	"BRANCH_MISSES", "BUS_CYCLES", "STALLED_CYCLES_FRONTEND", "STALLED_CYCLES_BACKEND",
	"REF_CPU_CYCLES",
};
static const char *const software[] = {
	"CPU_CLOCK", "TASK_CLOCK", "PAGE_FAULTS", "CONTEXT_SWITCHES", "CPU_MIGRATIONS",
	"PAGE_FAULTS_MIN", "PAGE_FAULTS_MAJ", "ALIGNMENT_FAULTS", "EMULATION_FAULTS", "DUMMY",
	"BPF_OUTPUT", "CGROUP_SWITCHES",
};
static const char *const caches[] = { "L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE" };
static const char *const operations[] = { "READ", "WRITE", "PREFETCH" };
static const char *const results[] = { "ACCESS", "MISS" };
// clang-format on

/* perf prints the bits of sample_type in this order. */
static const u8 sample_type_order[] = { 0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12,
					13, 16, 18, 15, 14, 19, 20, 21, 22, 23, 24, 17 };

enum style {
	DECIMAL,
	SIGNED,
	HEX,
	NAMED_BITS,
	BIT_FIELDS,
};

/* The members after `config`, in the order in which perf prints them. */
static const struct attr_member {
	const char *key;
	enum style style;
	const char *label;	  /* perf's name for a union. */
	const char *const *names; /* A name for each bit; "" widens the previous bit-field. */
	const u8 *order;
} members[] = {
	{ "sample_period", DECIMAL, "{ sample_period, sample_freq }" },
	{ "sample_type", NAMED_BITS, .names = sample_types, sample_type_order },
	{ "read_format", NAMED_BITS, .names = read_formats },
	{ "flags", BIT_FIELDS, .names = flag_names },
	{ "wakeup_events", DECIMAL, "{ wakeup_events, wakeup_watermark }" },
	{ "bp_type", DECIMAL },
	{ "config1", HEX, "{ bp_addr, config1 }" },
	{ "config2", HEX, "{ bp_len, config2 }" },
	{ "branch_sample_type", NAMED_BITS, .names = branch_types },
	{ "sample_regs_user", HEX },
	{ "sample_stack_user", DECIMAL },
	{ "clockid", SIGNED },
	{ "sample_regs_intr", HEX },
	{ "aux_watermark", DECIMAL },
	{ "sample_max_stack", DECIMAL },
	{ "aux_sample_size", DECIMAL },
	{ "sig_data", DECIMAL },
	{ "aux_action", BIT_FIELDS, .names = aux_action_names },
	{ "config3", HEX },
	{ "config4", HEX },
};

static void describe_named_bits(struct emitter *e, const struct attr_member *member, u64 bits)
{
	const char *separator = "";

	for (unsigned int i = 0; member->names[i]; i++) {
		const unsigned int bit = member->order ? member->order[i] : i;

		if (bits & BIT(bit)) {
			emit_string(e, separator, ELEMENT, member->names[bit]);
			separator = "|";
		}
		bits &= ~BIT(bit);
	}
	if (bits)
		emit_hex(e, separator, ELEMENT, bits);
}

static void describe_bit_fields(struct emitter *e, const char *const *names,
				const struct field_value *word, bool swap)
{
	for (unsigned int bit = 0, width; names[bit]; bit += width) {
		u64 value;

		width = names[bit + 1] && !*names[bit + 1] ? 2 : 1;
		value = bit_field(word->number, 8 * word->bytes.size, bit, width, swap);
		if (value)
			emit_printf(e, ", %s", names[bit]);
		emit_unsigned(e, value ? " = " : NULL, names[bit], value);
	}
}

static void describe_member(struct emitter *e, const struct attr_member *member,
			    const struct fields *attr)
{
	const struct field_value *word = fields_get(attr, member->key);
	const u64 value = word->number;
	const char *label = value ? " = " : NULL;

	if (!word->field)
		return;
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
		describe_named_bits(e, member, value);
		emit_close(e, "]");
		break;
	case BIT_FIELDS:
		describe_bit_fields(e, member->names, word, attr->rest.swap);
		break;
	}
}

static char *cache_constant(u64 config)
{
	const char *cache = NAME_OR(caches, (u8)config, NULL);
	const char *operation = NAME_OR(operations, (u8)(config >> 8), NULL);
	const char *result = NAME_OR(results, (u8)(config >> 16), NULL);

	if (!cache || !operation || !result)
		return NULL;
	return xasprintf("PERF_COUNT_HW_CACHE_RESULT_%s | PERF_COUNT_HW_CACHE_OP_%s | "
			 "PERF_COUNT_HW_CACHE_%s",
			 result, operation, cache);
}

static char *prefixed(const char *prefix, const char *name)
{
	return name ? xasprintf("%s%s", prefix, name) : NULL;
}

/* The upper half of a hardware event's config says which kind of core counts it. */
static char *config_constant(u32 type, u64 config)
{
	if (type == EVENT_TYPE_HARDWARE)
		return prefixed("PERF_COUNT_HW_", NAME_OR(hardware, (u32)config, NULL));
	if (type == EVENT_TYPE_SOFTWARE)
		return prefixed("PERF_COUNT_SW_", NAME_OR(software, config, NULL));
	return type == EVENT_TYPE_HW_CACHE ? cache_constant(config) : NULL;
}

static void describe_constant(struct emitter *e, const char *key, char *name)
{
	if (name) {
		emit_string(e, " (", key, name);
		emit_text(e, ")");
	}
	free(name);
}

void describe_attr(struct emitter *e, const struct fields *attr)
{
	const u32 type = fields_number(attr, "type");
	const u64 config = fields_number(attr, "config");

	emit_open(e, "attr", "{");
	emit_fields(e, attr, ", type = {type}");
	describe_constant(e, "type_name", prefixed("PERF_TYPE_", NAME_OR(types, type, NULL)));
	emit_fields(e, attr, ", size = {size}, config = {config:#}");
	describe_constant(e, "config_name", config_constant(type, config));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		describe_member(e, &members[i], attr);
	if (attr->rest.left && fields_get(attr, members[ARRAY_SIZE(members) - 1].key)->field)
		emit_bytes(e, NULL, "tail", (struct span){ attr->rest.next, attr->rest.left });
	emit_close(e, "}");
}
