/* perf's default clock cannot be read from user space, but it can be made to stamp a record. */
#include "host/host.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/io.h"

#define ATTEMPTS 5

static int open_comm_event(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.comm = 1,
		.sample_id_all = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Times prctl(PR_SET_NAME), whose COMM record ends with perf's time. Uses the quickest try. */
static bool time_renames(const struct perf_event_mmap_page *control, const u8 *ring, u64 ring_size,
			 s64 *offset)
{
	s64 quickest = INT64_MAX;
	char name[16] = "";
	u64 seen = 0;

	prctl(PR_GET_NAME, name);
	for (int i = 0; i < ATTEMPTS; i++) {
		s64 before = clock_now(CLOCK_MONOTONIC), took;
		u64 head;

		prctl(PR_SET_NAME, name);
		took = clock_now(CLOCK_MONOTONIC) - before;
		head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
		if (head > seen && head <= ring_size && took < quickest) {
			quickest = took;
			*offset = (s64)load_u64(ring + head - sizeof(u64), false) -
				  (before + took / 2);
		}
		seen = head;
	}
	return quickest != INT64_MAX;
}

bool perf_clock_offset(s64 *offset)
{
	size_t page = sysconf(_SC_PAGESIZE);
	auto_close int fd = open_comm_event();
	void *area = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	bool measured;

	if (area == MAP_FAILED)
		return false;
	measured = time_renames(area, (const u8 *)area + page, page, offset);
	munmap(area, 2 * page);
	return measured;
}
