#include "host/host.h"

#include <sys/utsname.h>

#include "base/os/clock.h"
#include "format/header/clock_data.h"
#include "host/kernel.h"
#include "host/record_self.h"

/* NTP slews CLOCK_MONOTONIC and not perf's clock, so an offset goes stale. */
#define OFFSET_LIFETIME_NS NSEC_PER_SEC

static const char other_host[] = "the capture is from another machine";
static const char other_boot[] = "the capture is from another boot";

/* Reads a clock as it runs outside our time namespace, which is how perf's records have it. */
static s64 machine_now(clockid_t clock)
{
	return clock_now(clock) - proc_own_clock_shift(clock);
}

void host_init(struct host *host, const struct header *header, const struct stat *input)
{
	s64 booted = clock_now(CLOCK_REALTIME) - machine_now(CLOCK_BOOTTIME);

	*host = (struct host){ .header = header };
	if (S_ISREG(input->st_mode) && timespec_ns(input->st_mtim) < booted)
		host->mismatch = other_boot;
}

/* The kernel takes long to list even its first symbols, so they are read once for all captures. */
static u64 running_kernel_text(void)
{
	static u64 known;
	u64 address = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (!address)
		__atomic_store_n(&known, address = kernel_address_of(AT_FDCWD, "_text"),
				 __ATOMIC_RELAXED);
	return address;
}

void host_observe(struct host *host, const struct record *rec, const struct mmap *mmap)
{
	u64 recorded = mmap_kernel_text(rec, mmap), ours;

	if (!host->mismatch && recorded && (ours = running_kernel_text()) && ours != recorded)
		host->mismatch = other_boot;
}

static bool differs(const struct header *header, enum feature_id id, const char *ours)
{
	const char *theirs = header_string(header, id);

	return theirs && strcmp(theirs, ours) != 0;
}

static bool clock_epoch_differs(const struct header *header)
{
	struct clock_data data;

	/* perf read the clock in its own time namespace, which may be ours or the machine's. */
	return clock_data_decode(header, &data) &&
	       distance(data.epoch, clock_now(CLOCK_REALTIME) - clock_now(data.clock)) >
		       CLOCK_SLACK_NS &&
	       distance(data.epoch, clock_now(CLOCK_REALTIME) - machine_now(data.clock)) >
		       CLOCK_SLACK_NS;
}

static void check_header(struct host *host)
{
	struct utsname ours = { 0 };

	uname(&ours);
	if (differs(host->header, FEATURE_HOSTNAME, ours.nodename))
		host->mismatch = other_host;
	else if (differs(host->header, FEATURE_OSRELEASE, ours.release) ||
		 clock_epoch_differs(host->header))
		host->mismatch = other_boot;
	host->header_checked = true;
}

const char *host_mismatch(struct host *host, u64 time)
{
	if (!host->header_checked)
		check_header(host);
	if (!host->mismatch && time > (u64)host_capture_now(host) + CLOCK_SLACK_NS)
		return other_boot;
	return host->mismatch;
}

clockid_t host_capture_clock(const struct host *host)
{
	return host->header->nr_events ? host->header->events[0]->clock : CLOCK_PERF_DEFAULT;
}

bool host_clock_offset(struct host *host, s64 *offset)
{
	clockid_t clock = host_capture_clock(host);
	s64 now = machine_now(CLOCK_MONOTONIC);

	if (now >= host->offset_expires) {
		if (clock == CLOCK_PERF_DEFAULT) {
			host->has_offset |= perf_clock_offset(&host->offset);
		} else {
			host->offset = clock == CLOCK_MONOTONIC ? 0 : machine_now(clock) - now;
			host->has_offset = true;
		}
		host->offset_expires = now + OFFSET_LIFETIME_NS;
	}
	*offset = host->offset;
	return host->has_offset;
}

s64 host_capture_time(struct host *host, clockid_t clock, s64 reading)
{
	u64 age = (u64)clock_now(clock) - reading;

	return (s64)(host_capture_now(host) - age);
}

s64 host_capture_now(struct host *host)
{
	s64 offset;

	/* An unmeasurable offset is 0, as perf's clock and CLOCK_MONOTONIC start together. */
	host_clock_offset(host, &offset);
	return machine_now(CLOCK_MONOTONIC) + offset;
}

bool host_is_before(struct host *host, s64 converted, u64 time)
{
	/* The wall clock runs during a suspend, so times before one convert as too early. */
	bool is_fresh = host_capture_now(host) - (s64)time < FRESH_NS;
	s64 suspended = is_fresh ? 0 : machine_now(CLOCK_BOOTTIME) - machine_now(CLOCK_MONOTONIC);

	return converted <= (s64)time - MAX(suspended, 0);
}

bool host_find_process(struct host *host, pid_t pid, u64 time, struct proc_status *status)
{
	if (host_mismatch(host, time) || !proc_read_status(pid, status))
		return false;
	/* The records that perf synthesizes for running processes have time 0. */
	return !time || host_capture_time(host, CLOCK_BOOTTIME, status->started) <=
				(s64)time + START_SLACK_NS;
}
