#include "offset.h"

#include "format/header/clock_data.h"

#define OTHER_WAYS \
	"or record both with -k mono, or give the offset, as in --guest-data PATH,PID,OFFSET"

static bool records_switches(const struct header *host)
{
	for (size_t i = 0; i < host->nr_events; i++)
		if (attr_flag(&host->events[i]->attr, ATTR_CONTEXT_SWITCH))
			return true;
	return false;
}

static bool compare_wall_clocks(const struct guest *guest, const struct header *host, s64 *offset)
{
	struct clock_data ours, theirs;

	if (!clock_data_decode(host, &ours) || !clock_data_decode(&guest->reader->header, &theirs))
		return false;
	*offset = (s64)(theirs.epoch - ours.epoch);
	return true;
}

static bool needs_offset(const struct guest *guest)
{
	return guest->timebase.source == OFFSET_UNKNOWN && guest->first_time;
}

/* A fit is preferred to the wall clocks, which agree only as well as NTP has set them. */
bool offset_can_be_chosen(const struct guest *guest, const struct header *host)
{
	s64 offset;

	return !needs_offset(guest) ||
	       (!records_switches(host) && compare_wall_clocks(guest, host, &offset));
}

must_check static struct error *refuse(const struct guest *guest, const struct schedule *schedule,
				       const struct fit *fit)
{
	struct error *err = error_new(ERROR_INPUT, "cannot find the offset of guest %d's clock",
				      guest->vm->pid);

	if (!schedule->has_switches)
		error_append(err, "there is nothing to go by: "
				  "record the host with --switch-events, " OTHER_WAYS);
	else if (!fit->nr_fitting || !fits_well(fit->nr_fitting, fit->nr_in_pauses))
		error_append(
			err,
			"no offset fits the times when its vCPUs ran: check the pid, "
			"or record both at the same time with -a --switch-events, " OTHER_WAYS);
	else
		error_append(err, "several offsets fit about as well: check the pid, or record "
				  "both for longer with -a --switch-events, " OTHER_WAYS);
	return error_at(err, guest_name(guest), NO_OFFSET);
}

struct error *offset_choose(struct guest *guest, const struct header *host,
			    const struct schedule *schedule)
{
	struct timebase *base = &guest->timebase;
	struct fit fit = { 0 };

	if (!needs_offset(guest))
		return NULL;
	if (schedule->has_switches)
		fit = fit_offset(&guest->probes, schedule, guest->vm);
	if (fit.is_clear) {
		base->source = OFFSET_FITTED;
		base->offset_ns = fit.offset;
		guest->margin = fit.margin;
	} else if (compare_wall_clocks(guest, host, &base->offset_ns)) {
		base->source = OFFSET_FROM_WALL_CLOCKS;
	} else {
		return refuse(guest, schedule, &fit);
	}
	return NULL;
}
