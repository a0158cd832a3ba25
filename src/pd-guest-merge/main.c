/* pd-guest-merge: put KVM guests' captures on their host's timeline. */
#include "base/diag.h"
#include "cli/filter.h"
#include "cli/status.h"
#include "merge.h"

must_check static struct error *run(const struct options *options,
				    const struct guest_merge_options *opts)
{
	struct error *err = guest_merge_options_check(opts, options->input);

	if (err)
		return err;
	if (opts->nr_guests)
		return merge_guests(options, opts);
	diag_notice("there is no --guest-data, so the host's capture is only copied");
	return filter_run(options, &(struct filter_hooks){ 0 }, NULL);
}

int main(int argc, char **argv)
{
	struct guest_merge_options opts = { 0 };
	const struct cli_option own[] = {
		{ "guest-data", 0, "PATH,PID[,OFFSET[,SCALE]]",
		  .help = "merge the guest that process PID runs", .set = option_add_guest, &opts,
		  .is_list = true },
		{ "vcpu", 0, "PID:N=TID", .help = "thread TID runs that guest's vCPU N",
		  .set = option_add_vcpu, &opts, .is_list = true },
		{ "sideband-only", .help = "leave the guests' samples out, as perf inject does",
		  .set = option_set_flag, &opts.sideband_only },
		{ 0 },
	};
	const struct tool tool = {
		.name = "pd-guest-merge",
		.summary = "Merge the perf.data captures of KVM guests into their host's.",
		.options = own,
	};
	struct options options;
	struct error *err = options_parse(&options, &tool, argc, argv);

	if (!err)
		err = run(&options, &opts);
	guest_merge_options_release(&opts);
	return conclude(err, options.strict);
}
