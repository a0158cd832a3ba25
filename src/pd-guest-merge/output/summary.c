#include "summary.h"

#include "base/diag.h"

static const struct {
	const char *in_report, *in_words;
} sources[] = {
	[OFFSET_UNKNOWN] = { "none", "not needed" },
	[OFFSET_GIVEN] = { "given", "as given" },
	[OFFSET_FROM_WALL_CLOCKS] = { "wall-clocks", "by the wall clocks" },
	[OFFSET_FITTED] = { "fit", "fitted" },
};

static const char *const omissions[NR_OMISSIONS] = {
	[OMITTED_AUX] = "they belong to a hardware trace, and a capture can hold only the host's",
	[OMITTED_CGROUP] = "they name its cgroups, and perf crashes on a guest's",
	[OMITTED_NESTED] = "they are from the guest's own guests",
	[OMITTED_UNATTRIBUTED] = "they belong to none of its events",
	[OMITTED_USER_RECORD] =
		"they are perf's own notes or counts, which cannot say which machine they are from",
};

/* Returns the offset at the guest's first record, because an offset in cycles may drift. */
static s64 offset_ns(const struct guest *guest)
{
	if (!guest->timebase.in_cycles)
		return guest->timebase.offset_ns;
	return (s64)(timebase_to_host(&guest->timebase, guest->first_time) - guest->first_time);
}

static void print_offset(const struct guest *guest, bool host_has_switches)
{
	const enum offset_source source = guest->timebase.source;
	const struct guest_counts *counts = &guest->counts;
	auto_free char *margin =
		source == OFFSET_FITTED ?
			xasprintf(" to within %.3f ms", (double)guest->margin / NSEC_PER_MSEC) :
			xstrdup("");
	auto_free char *how_well =
		counts->checked ?
			xasprintf("%" PRIu64 " of %" PRIu64 " records fall where their vCPU ran",
				  counts->fitting, counts->checked) :
			xstrdup("no record can be checked against the host's context switches");
	const char *advice =
		source == OFFSET_GIVEN ?
			"leave the offset out of --guest-data, and it is found "
			"from the host's --switch-events" :
			"check the pid, and record both at the same time with -a --switch-events";

	diag_print(source == OFFSET_GIVEN ? VERBOSITY_VERBOSE : VERBOSITY_NORMAL,
		   "%s: offset %" PRId64 "ns, %s%s; %s", guest_name(guest), offset_ns(guest),
		   sources[source].in_words, margin, how_well);
	if (!counts->inside)
		diag_unresolved(
			guest_name(guest),
			"its offset does not fit: no record falls within the host's recording, "
			"so its times are probably wrong; %s",
			advice);
	else if (!counts->checked && host_has_switches)
		diag_unresolved(
			guest_name(guest),
			"its vCPU threads never ran in the host's recording, so its offset "
			"could not be checked; check its pid, and the tids given with --vcpu");
	else if (!fits_well(counts->fitting, counts->checked - counts->fitting))
		diag_unresolved(
			guest_name(guest),
			"its offset does not fit: only %s, so its times are probably wrong; %s",
			how_well, advice);
}

static void note_missing_threads(const struct guest *guest)
{
	bool is_noted[MAX_VCPUS] = { 0 };

	for (const struct guest_id *id = guest->ids.table; id; id = id->hh.next) {
		if (vm_vcpu(guest->vm, id->vcpu) || is_noted[id->vcpu])
			continue;
		is_noted[id->vcpu] = true;
		diag_unresolved(guest_name(guest),
				"no thread is known for vCPU %d, so its records may show the wrong "
				"host CPU; name it with --vcpu %d:%d=TID",
				id->vcpu, guest->vm->pid, id->vcpu);
	}
}

static void note_losses(const struct guest *guest)
{
	const struct guest_counts *counts = &guest->counts;

	for (size_t i = 0; i < NR_OMISSIONS; i++)
		if (counts->omitted[i])
			diag_unresolved(guest_name(guest), "%" PRIu64 " records are left out: %s",
					counts->omitted[i], omissions[i]);
	if (counts->samples_without_vcpu)
		diag_unresolved(guest_name(guest),
				"%" PRIu64
				" samples do not say which vCPU they are from, and show -1; "
				"record the guest with --sample-cpu",
				counts->samples_without_vcpu);
	if (counts->samples_without_time)
		diag_unresolved(guest_name(guest),
				"%" PRIu64 " samples have no time, so they are not in order with "
				"the host's; record the guest with -T",
				counts->samples_without_time);
}

static json_t *describe_vcpus(const struct vm *vm)
{
	json_t *list = allocated(json_array());

	for (size_t i = 0; i < vm->nr_vcpus; i++)
		if (vm->vcpus[i].tid &&
		    json_array_append_new(
			    list, json_pack("{si si}", "vcpu", (int)i, "tid", vm->vcpus[i].tid)))
			out_of_memory();
	return list;
}

static json_t *describe_offset(const struct guest *guest)
{
	const struct guest_counts *counts = &guest->counts;
	const enum offset_source source = guest->timebase.source;

	return json_pack(
		"{sI ss so sI sI sI sI}", "ns", (json_int_t)offset_ns(guest), "source",
		sources[source].in_report, "margin_ns",
		source == OFFSET_FITTED ? json_integer((json_int_t)guest->margin) : json_null(),
		"timed", (json_int_t)guest->probes.nr_offered, "inside", (json_int_t)counts->inside,
		"checked", (json_int_t)counts->checked, "fitting", (json_int_t)counts->fitting);
}

void summarize_guest(const struct guest *guest, bool host_has_switches, struct report *report)
{
	if (guest->first_time)
		print_offset(guest, host_has_switches);
	note_missing_threads(guest);
	note_losses(guest);
	report_append(report, "guests",
		      json_pack("{so si sI sI so so}", "name", json_text(guest_name(guest)), "pid",
				guest->vm->pid, "records", (json_int_t)guest->counts.records,
				"samples", (json_int_t)guest->counts.samples, "vcpus",
				describe_vcpus(guest->vm), "offset", describe_offset(guest)));
}
