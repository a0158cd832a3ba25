#include "versions.h"

#include "format/record.h"

#define V PERF_VERSION

#define ADDITIONS(variable, kind, ...)                                           \
	static const struct format_addition variable##_list[] = { __VA_ARGS__ }; \
	const struct addition_table variable = { kind, variable##_list,          \
						 ARRAY_SIZE(variable##_list) }

/* clang-format off */
ADDITIONS(attr_field_additions, "a non-zero attr field at byte",
	{ 120, V(5, 13), "attr.sig_data" },
	{ 128, V(6, 3), "attr.config3" },
	{ 136, V(6, 19), "attr.config4" });

ADDITIONS(attr_flag_additions, "attr flag",
	{ 34, V(5, 12) }, /* build_id */
	{ 35, V(5, 13) }, /* inherit_thread */
	{ 36, V(5, 13) }, /* remove_on_exec */
	{ 37, V(5, 13) }, /* sigtrap */
	{ 38, V(6, 19) }, /* defer_callchain */
	{ 39, V(6, 19) }  /* defer_output */);

ADDITIONS(sample_type_additions, "sample type bit",
	{ 22, V(5, 11), "data page sizes in samples" },
	{ 23, V(5, 12), "code page sizes in samples" },
	{ 24, V(5, 12), "structured weights in samples" });

ADDITIONS(read_format_additions, "read format bit",
	{ 4, V(6, 0), "counts of lost samples in counter values" });

ADDITIONS(branch_type_additions, "branch sample type bit",
	{ 18, V(6, 1), "privilege levels in branch stacks" },
	{ 19, V(6, 8), "branch counters" });

ADDITIONS(kernel_record_additions, "records of type",
	{ RECORD_AUX_OUTPUT_HW_ID, V(5, 16), "AUX_OUTPUT_HW_ID records" },
	{ RECORD_CALLCHAIN_DEFERRED, V(6, 19) } /* These are joined to their samples. */);

ADDITIONS(user_record_additions, "records of type",
	{ RECORD_FINISHED_INIT, V(6, 0) },
	{ RECORD_COMPRESSED2, V(6, 16) },
	{ RECORD_BPF_METADATA, V(6, 17) },
	{ RECORD_SCHEDSTAT_CPU, V(7, 0), "SCHEDSTAT_CPU records" },
	{ RECORD_SCHEDSTAT_DOMAIN, V(7, 0), "SCHEDSTAT_DOMAIN records" });

ADDITIONS(feature_additions, "feature",
	{ 30, V(5, 13) }, /* HYBRID_TOPOLOGY */
	{ 31, V(6, 0) },  /* PMU_CAPS */
	{ 32, V(7, 0) },  /* CPU_DOMAIN_INFO */
	{ 33, V(7, 0) },  /* E_MACHINE */
	{ 34, V(7, 1) }   /* CLN_SIZE */);
/* clang-format on */

bool perf_lacks(unsigned int version, const struct addition_table *table, unsigned int number,
		struct format_addition *addition)
{
	*addition = (struct format_addition){ number, FUTURE_PERF, table->kind };
	for (size_t i = 0; i < table->count; i++)
		if (table->list[i].number == number)
			*addition = table->list[i];
	return number >= table->list[0].number && version < addition->since;
}
