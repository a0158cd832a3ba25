#include "amounts.h"

#include <stdio.h>

#include "base/text.h"

struct amount_text format_cost(const struct profile *profile, long double cost)
{
	static const char *const times[] = { " ns", " us", " ms", " s", NULL };
	static const char *const counts[] = { "", " k", " M", " G", " T", " P", NULL };
	const char *const *unit = profile_is_in_time(profile) ? times : counts;
	/* A small count is printed in full, without a suffix. */
	const bool is_exact = unit == counts && cost < 100000;
	struct amount_text out;
	int decimals;

	for (; !is_exact && cost >= 999.5 && unit[1]; unit++)
		cost /= 1000;
	decimals = cost < 9.995 ? 2 : cost < 99.95;
	if (!cost || (is_exact && cost == (u64)cost))
		decimals = 0;
	snprintf(out.text, sizeof(out.text), "%.*Lf%s", decimals, cost, cost ? *unit : "");
	return out;
}

struct amount_text format_growth(long double base, long double current)
{
	struct amount_text out;

	if (base > 0)
		snprintf(out.text, sizeof(out.text), "%+.1Lf%%", 100 * (current / base - 1));
	else
		snprintf(out.text, sizeof(out.text), "%s", current > 0 ? "new" : "");
	return out;
}

char *profile_summary(const struct profile *profile)
{
	const struct profile_event *event = profile->event;
	const long double total = profile_total(profile, CURRENT),
			  base = profile_total(profile, BASE);
	u64 nr_samples = 0, nr_captures;

	if (!event)
		return xstrdup("There are no samples.");
	nr_captures = event->nr_captures[CURRENT];
	if (profile->options.compares)
		return xasprintf("%s: %s a run (%" PRIu64 " run%s), %s from the base's %s (%" PRIu64
				 " run%s)",
				 event->name, format_cost(profile, total).text, nr_captures,
				 plural(nr_captures), format_growth(base, total).text,
				 format_cost(profile, base).text, event->nr_captures[BASE],
				 plural(event->nr_captures[BASE]));
	for (const struct run_set *runs = profile->run_sets; runs; runs = runs->hh.next)
		if (runs->key.event == event)
			nr_samples += runs->cost[CURRENT].weight.nr_samples;
	return xasprintf("%s: %s in %" PRIu64 " %s%s from %" PRIu64 " capture%s", event->name,
			 format_cost(profile, total).text, nr_samples,
			 profile->options.weight == WEIGHT_OFF_CPU ? "wait" : "sample",
			 plural(nr_samples), nr_captures, plural(nr_captures));
}
