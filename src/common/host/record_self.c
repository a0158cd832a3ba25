#include "host/record_self.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/io.h"
#include "host/procfs.h"

#define ATTEMPTS 5

/* An event on this thread. Its ring buffer is one page, which is never emptied. */
struct own_event {
	int fd;
	struct perf_event_mmap_page *control; /* MAP_FAILED if the event could not be opened. */
	size_t page_size;
};

/* `attr` says which records are wanted. */
static struct own_event own_event_open(struct perf_event_attr attr)
{
	struct own_event event = { .page_size = sysconf(_SC_PAGESIZE) };

	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = sizeof(attr);
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = attr.exclude_hv = 1;
	event.fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	event.control =
		mmap(NULL, 2 * event.page_size, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd, 0);
	return event;
}

static void own_event_close(struct own_event *event)
{
	if (event->control != MAP_FAILED)
		munmap(event->control, 2 * event->page_size);
	close_fd(&event->fd);
}

/* Returns all the records so far. */
static struct span own_event_records(const struct own_event *event)
{
	u64 head;

	if (event->control == MAP_FAILED)
		return (struct span){ 0 };
	head = __atomic_load_n(&event->control->data_head, __ATOMIC_ACQUIRE);
	return (struct span){ (const u8 *)event->control + event->page_size,
			      head <= event->page_size ? head : 0 };
}

/* Times prctl(PR_SET_NAME), whose COMM record ends with perf's time. Uses the quickest try. */
bool perf_clock_offset(s64 *offset)
{
	on_scope_exit(own_event_close) struct own_event event =
		own_event_open((struct perf_event_attr){
			.sample_type = PERF_SAMPLE_TIME, .comm = 1, .sample_id_all = 1 });
	const s64 shift = proc_own_clock_shift(CLOCK_MONOTONIC);
	s64 quickest = INT64_MAX;
	char name[16] = "";
	u64 seen = 0;

	prctl(PR_GET_NAME, name);
	for (int i = 0; i < ATTEMPTS; i++) {
		s64 before = clock_now(CLOCK_MONOTONIC), took;
		struct span records;

		prctl(PR_SET_NAME, name);
		took = clock_now(CLOCK_MONOTONIC) - before;
		records = own_event_records(&event);
		if (records.size > seen && took < quickest) {
			quickest = took;
			*offset = (s64)load_u64(records.data + records.size - sizeof(u64), false) -
				  (before - shift + took / 2);
		}
		seen = records.size;
	}
	return quickest != INT64_MAX;
}

bool perf_mapped_inode(int fd, struct inode *inode)
{
	on_scope_exit(own_event_close) struct own_event event =
		own_event_open((struct perf_event_attr){ .mmap_data = 1, .mmap2 = 1 });
	const size_t seen = own_event_records(&event).size;
	void *area = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	const struct span records = own_event_records(&event);
	auto_error struct error *err = NULL;
	struct mmap mapping;
	struct record rec;

	if (area == MAP_FAILED)
		return false;
	munmap(area, 1);
	if (records.size <= seen)
		return false;
	rec = record_at(records.data + seen, false);
	if (rec.type != RECORD_MMAP2 || (err = mmap_decode(&rec, &mapping)))
		return false;
	*inode = mapping.inode;
	return true;
}
