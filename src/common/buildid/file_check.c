#include "buildid/file_check.h"

#include <errno.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/io.h"
#include "buildid/content_id.h"
#include "buildid/hard_links.h"
#include "host/btrfs.h"

/* Past this many checks, those of data files are not kept, as a process can map any number. */
#define MAX_CHECKS_WITH_DATA 4096

/* File times can be this coarse, so two writes within this time might leave the same ctime. */
#define FILE_TIME_STEP_NS (2 * NSEC_PER_SEC)

/* The result of looking for one recorded file, which later mappings of the file reuse. */
struct file_check {
	s64 looked_at, changed_at; /* Both times are on the capture's clock. */
	u64 unchanged_at;	   /* A mapping of this time was newer than the change, or 0. */
	pid_t looked_for;	   /* The process whose root was searched, or 0. */
	bool was_sought, found, vouched;
	bool was_for_code;  /* The mapping that prompted the search was executable. */
	bool is_private;    /* The result holds only for the process `looked_for`. */
	bool was_rewritten; /* Two searches have found different binaries in the inode. */
	struct binary *binary;
	const char *problem;
	s64 hashed_ctime;	    /* The ctime for which the id of `binary` was made, or 0. */
	struct build_id present_id; /* The id of whichever file is at the path now. */
	s64 written_at;		    /* When the present file was written, on the wall clock. */
	s64 born_at; /* When the file that was found was created, on the wall clock, or 0. */
	UT_hash_handle hh;
	u8 key[];
};

void file_checker_init(struct file_checker *checker, const struct finder *finder,
		       struct binaries *binaries, const struct reader *reader)
{
	*checker = (struct file_checker){ finder, binaries, reader, .makes_ids = true };
	host_init(&checker->host, &reader->header, &reader->input.identity);
}

void file_checker_release(struct file_checker *checker)
{
	HASH_RELEASE(checker->table, free);
	buffer_release(&checker->key);
}

void file_checker_forget(struct file_checker *checker)
{
	struct file_check *check = checker->table, *next;

	HASH_CLEAR(hh, checker->table);
	checker->disposable = NULL;
	for (; check; check = next) {
		const unsigned int key_size = check->hh.keylen;

		next = check->hh.next;
		/* No later search could tell that a file has been rewritten, so that stays. */
		if (check->was_rewritten) {
			check->binary = NULL;
			check->was_sought = false;
			HASH_ADD(hh, checker->table, key, key_size, check);
		} else {
			free(check);
		}
	}
}

size_t file_checker_count(const struct file_checker *checker)
{
	return HASH_COUNT(checker->table);
}

static bool has_root_of_its_own(const struct roots *roots, pid_t pid)
{
	for (size_t i = 0; i < roots->count; i++)
		if (roots->list[i].pid == pid)
			return true;
	return false;
}

static bool has_gone(pid_t pid)
{
	return pid > 0 && getpgid(pid) < 0 && errno == ESRCH;
}

bool file_checker_has_no_root(const struct file_checker *checker, pid_t pid)
{
	return !has_root_of_its_own(&checker->finder->roots, pid) && has_gone(pid);
}

static struct file_check *findnew_check(struct file_checker *checker, pid_t machine,
					const struct mmap *mmap)
{
	struct buffer *key = &checker->key;

	if (checker->disposable)
		HASH_DEL(checker->table, checker->disposable);
	free(checker->disposable);
	checker->disposable = NULL;

	key->size = 0;
	buffer_put(key, &mmap->inode, sizeof(mmap->inode));
	buffer_put_u32(key, machine);
	buffer_put_u32(key,
		       has_root_of_its_own(&checker->finder->roots, mmap->pid) ? mmap->pid : 0);
	buffer_put(key, mmap->path, strlen(mmap->path));
	return HASH_FINDNEW(checker->table, key, key->data, key->size);
}

/* If a file has several links, its ctime may only say when perf linked it into the cache. */
static void note_present(const struct file_search *search, const struct build_id *id,
			 struct file_check *check)
{
	const struct stat *status = &search->status;

	check->present_id = *id;
	check->written_at = timespec_ns(status->st_nlink == 1 ? status->st_ctim : status->st_mtim);
}

/* Returns why the candidate file might not be the recorded inode, or NULL. */
static const char *inode_mismatch(const struct file_search *search, const struct mmap *mmap,
				  bool is_live, struct file_check *check)
{
	struct inode recorded = mmap->inode;
	enum inode_clash clash;

	if (mmap_is_perf_jit_image(mmap))
		recorded.generation = 0;
	if (!file_search_has_inode(search, &recorded))
		return "another file is at this path now";
	clash = btrfs_find_inode_clash(search->fd);
	check->is_private |= clash != INODE_CLASH_NONE;
	if (clash == INODE_CLASH_FOUND && (!is_live || search->where == FOUND_IN_OUR_ROOT))
		return "another btrfs subvolume has a different file with the same inode";
	return NULL;
}

static bool find_file(struct file_checker *checker, struct file_search *search,
		      const struct mmap *mmap, u64 time, struct file_check *check)
{
	struct proc_status process;
	bool is_live = !search->only_user_roots &&
		       host_find_process(&checker->host, mmap->pid, time, &process);

	search->mapping = is_live ? mmap : NULL;
	while (file_search_next(search)) {
		if (search->where == FOUND_IN_USER_ROOT ||
		    !(check->problem = inode_mismatch(search, mmap, is_live, check)))
			return true;
		if (search->where == FOUND_IN_OUR_ROOT) {
			const struct elf_facts facts = elf_examine(search->fd);

			note_present(search, &facts.id, check);
		}
	}
	if (!check->problem)
		check->problem = file_search_failure(search, &checker->host);
	return false;
}

void file_checker_keep_file(struct file_checker *checker, struct binary *binary,
			    struct file_search *search, const struct elf_facts *facts)
{
	struct binary_files files;

	if (binary->was_found)
		return;
	files.code = take_fd(&search->fd);
	files.debug =
		finder_open_installed_debug(checker->finder, &binary->name, search->pid, facts);
	binary_give_files(checker->binaries, binary, files);
}

static u64 recording_start(struct file_checker *checker)
{
	struct cursor sample_times = header_cursor(checker->host.header, FEATURE_SAMPLE_TIME);
	const u64 first_sample = cursor_u64(&sample_times);

	/* perf writes UINT64_MAX if the samples have no times. */
	if (!checker->recording_start && first_sample != UINT64_MAX)
		checker->recording_start = first_sample;
	if (!checker->recording_start)
		checker->recording_start = reader_peek_time(checker->reader);
	return checker->recording_start;
}

/* Makes the file's content id, unless the last search did and the file has not changed since. */
static struct build_id find_content_id(const struct file_search *search,
				       const struct elf_facts *facts, struct file_check *check)
{
	const s64 ctime = timespec_ns(search->status.st_ctim);

	if (check->binary && check->hashed_ctime && check->hashed_ctime == ctime)
		return check->binary->name.id;
	check->hashed_ctime = ctime < clock_now(CLOCK_REALTIME) - FILE_TIME_STEP_NS ? ctime : 0;
	return content_id_make(search->fd, facts);
}

/* Returns the last time at which the file's contents may have changed, on the capture's clock. */
static s64 find_change_time(struct file_checker *checker, const struct file_search *search,
			    const struct file_check *check)
{
	const struct stat *status = &search->status;
	struct host *host = &checker->host;
	const s64 ctime = host_capture_time(host, CLOCK_REALTIME, timespec_ns(status->st_ctim));
	const s64 mtime = host_capture_time(host, CLOCK_REALTIME, timespec_ns(status->st_mtim));

	if (status->st_nlink == 1 || check->was_rewritten)
		return ctime;
	/* For a file reached through its mapping, linking or unlinking is not a change. */
	if (search->where == FOUND_IN_MAPPING)
		return mtime;
	if (host_is_before(host, ctime, recording_start(checker)))
		return ctime;
	return link_explains_ctime(search, &checker->finder->perf_cache, &check->present_id) ?
		       mtime :
		       ctime;
}

static void examine(struct file_checker *checker, struct binary_name name,
		    struct file_search *search, struct file_check *check)
{
	const struct stat *status = &search->status;
	struct elf_facts facts;
	struct binary *binary;

	if (name.kind == BINARY_MODULE)
		search->fd = elf_unpack_module(search->fd, name.path);
	facts = elf_examine(search->fd);
	name.id = facts.id;
	if (!name.id.size && name.kind == BINARY_PROGRAM && checker->makes_ids)
		name.id = find_content_id(search, &facts, check);

	/* The times are read after the id, so that a write in between is noticed. */
	fstat(search->fd, &search->status);
	note_present(search, &facts.id, check);
	if (!name.id.size)
		name.inode_hash = (status->st_ino ^ timespec_ns(status->st_ctim)) | 1;
	binary = facts.is_elf ? binaries_get(checker->binaries, &name) : NULL;
	check->was_rewritten |= check->binary && name.id.size && binary != check->binary;
	check->binary = binary;
	check->born_at = file_birth_time(search->fd);
	check->vouched = search->where == FOUND_IN_USER_ROOT;
	if (!check->vouched)
		check->changed_at = find_change_time(checker, search, check);

	if (facts.past_limit)
		binary_set_problem(binary, "%s", facts.past_limit);
	if (binary)
		file_checker_keep_file(checker, binary, search, &facts);
}

const char *file_checker_why_foreign(struct file_checker *checker, pid_t machine, u64 time)
{
	return machine == HOST_MACHINE ? host_mismatch(&checker->host, time) :
					 "the capture states no build id for it";
}

static void look_for_file(struct file_checker *checker, const struct binary_name *name,
			  const struct mmap *mmap, u64 time, struct file_check *check)
{
	auto_file_search struct file_search search =
		finder_search(checker->finder, name->machine, mmap->pid, mmap->path);

	check->problem = file_checker_why_foreign(checker, name->machine, time);
	if (!check->problem && !mmap->inode.number)
		check->problem = "its record does not say which file it was";
	search.only_user_roots = check->problem;
	/* A capture from elsewhere is unaffected by changes here, so its result never expires. */
	check->looked_at = search.only_user_roots ? INT64_MAX : host_capture_now(&checker->host);
	check->looked_for = search.only_user_roots ? 0 : mmap->pid;
	check->was_sought = true;
	check->unchanged_at = 0;
	check->was_for_code = mmap_is_executable(mmap);
	check->found = find_file(checker, &search, mmap, time, check);
	if (check->found)
		examine(checker, *name, &search, check);
}

static bool is_unchanged(struct file_checker *checker, const struct mmap *mmap, u64 time,
			 struct file_check *check)
{
	struct proc_mapping mapped;

	/* Each comparison reads three clocks, so one result serves for all later mappings. */
	if (check->unchanged_at && check->unchanged_at <= time)
		return true;
	if (time && host_is_before(&checker->host, check->changed_at, time))
		check->unchanged_at = time;
	if (time)
		return check->unchanged_at == time;
	/* An untimed mapping is good if the file predates the recording, or is still mapped. */
	return host_is_before(&checker->host, check->changed_at, recording_start(checker)) ||
	       (mmap->pid > 0 && proc_find_mapping(mmap->pid, mmap->start, &mapped) &&
		inode_equal(&mapped.inode, &mmap->inode));
}

/*
 * perf inject --jit writes its images after the recording, so an image is judged against the time
 * of that run. A later run, for a process with the same pid, writes over the same inodes.
 */
static bool is_image_unchanged(const struct file_checker *checker, const struct file_check *check)
{
	const struct stat *input = &checker->reader->input.identity;
	struct proc_status self;

	if (S_ISREG(input->st_mode))
		return check->written_at <= timespec_ns(input->st_mtim);
	/* A pipe has no date. The image must have been written only once, or since we started. */
	return check->written_at - FILE_TIME_STEP_NS < check->born_at ||
	       (proc_read_status(getpid(), &self) &&
		check->written_at >
			clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME) + self.started);
}

static const struct build_id *find_replacement_id(struct file_checker *checker,
						  const struct file_check *check, u64 time)
{
	const struct stat *input = &checker->reader->input.identity;

	if (S_ISREG(input->st_mode) && check->written_at > timespec_ns(input->st_mtim))
		return NULL;
	/* If no time is known, a file with the recorded inode does not count as a replacement. */
	time = time ? time : recording_start(checker);
	if (check->found &&
	    (!time ||
	     host_is_before(&checker->host,
			    host_capture_time(&checker->host, CLOCK_REALTIME, check->written_at),
			    time)))
		return NULL;
	return &check->present_id;
}

/* Returns true if the last search for the file says nothing about this mapping of it. */
static bool is_stale(const struct file_check *check, const struct mmap *mmap, u64 time)
{
	if (!check->was_sought || (s64)time > check->looked_at)
		return true;
	if (check->looked_for && check->looked_for != mmap->pid)
		return check->is_private || (!check->found && !has_gone(mmap->pid));
	/*
	 * The loader's first mapping is soon replaced, so map_files may have only the later
	 * ones.
	 */
	return !check->found && !check->was_for_code && mmap_is_executable(mmap) &&
	       !has_gone(mmap->pid);
}

struct verdict file_checker_judge(struct file_checker *checker, const struct binary_name *name,
				  const struct mmap *mmap, u64 time)
{
	struct file_check *check = findnew_check(checker, name->machine, mmap);
	const bool is_image = mmap_is_perf_jit_image(mmap);

	if (is_stale(check, mmap, time))
		look_for_file(checker, name, mmap, time, check);
	if (!check->binary && !check->was_for_code &&
	    HASH_COUNT(checker->table) > MAX_CHECKS_WITH_DATA)
		checker->disposable = check;

	if (!check->found)
		return (struct verdict){ VERDICT_NOT_FOUND, NULL, check->problem,
					 is_image ? NULL :
						    find_replacement_id(checker, check, time) };
	if (check->vouched)
		return (struct verdict){ VERDICT_VOUCHED, check->binary };
	if (is_image ? is_image_unchanged(checker, check) :
		       is_unchanged(checker, mmap, time, check))
		return (struct verdict){ VERDICT_PROVEN, check->binary };
	if (is_image)
		return (struct verdict){
			VERDICT_CHANGED, check->binary,
			"the image has been written again since perf inject made the capture"
		};
	return (struct verdict){
		VERDICT_CHANGED, check->binary,
		time ? "the file has changed since it was mapped, to judge by its ctime" :
		       "the file may have changed since it was mapped",
		find_replacement_id(checker, check, time)
	};
}
