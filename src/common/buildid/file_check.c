#include "buildid/file_check.h"

#include "base/os/clock.h"
#include "base/os/io.h"
#include "host/btrfs.h"

/* What was found on looking for one recorded file, so that its next mapping need not look. */
struct file_check {
	s64 looked_at;	  /* on the capture's clock, as is changed_at */
	pid_t looked_for; /* another process may have the file in its root */
	bool found, vouched;
	bool is_private; /* it says nothing about other processes */
	s64 changed_at;
	struct binary *binary;
	const char *problem;	 /* if not found */
	struct build_id present; /* of the file at the path, whichever that is ... */
	s64 written_at;		 /* ... and when it came to be, on the wall clock */
	UT_hash_handle hh;
	u8 key[];
};

void file_checker_init(struct file_checker *all, const struct finder *finder,
		       struct binaries *binaries, const struct reader *reader)
{
	*all = (struct file_checker){ finder, binaries, reader };
	host_init(&all->host, &reader->header, &reader->input.identity);
}

void file_checker_release(struct file_checker *all)
{
	HASH_RELEASE(all->table, free);
	buffer_release(&all->key);
}

static bool has_root_of_its_own(const struct roots *roots, pid_t pid)
{
	for (size_t i = 0; i < roots->count; i++)
		if (roots->list[i].pid == pid)
			return true;
	return false;
}

static struct file_check *findnew_check(struct file_checker *all, pid_t machine,
					const struct mmap *mmap)
{
	struct buffer *key = &all->key;
	struct file_check *check;

	key->size = 0;
	buffer_put(key, &mmap->inode, sizeof(mmap->inode));
	buffer_put_u32(key, machine);
	buffer_put_u32(key, has_root_of_its_own(&all->finder->roots, mmap->pid) ? mmap->pid : 0);
	buffer_put(key, mmap->path, strlen(mmap->path));
	HASH_FIND(hh, all->table, key->data, key->size, check);
	if (!check) {
		check = xzalloc(sizeof(*check) + key->size);
		check->looked_at = INT64_MIN;
		memcpy(check->key, key->data, key->size);
		HASH_ADD_KEYPTR(hh, all->table, check->key, key->size, check);
	}
	return check;
}

/* With more than one link, the ctime may be that of perf's. */
static void note_present(const struct file_search *search, const struct build_id *id,
			 struct file_check *check)
{
	const struct stat *status = &search->status;

	check->present = *id;
	check->written_at = timespec_ns(status->st_nlink == 1 ? status->st_ctim : status->st_mtim);
}

/* Why the candidate is not shown to be the recorded inode, or NULL. */
static const char *doubt_candidate(const struct file_search *search, const struct mmap *mmap,
				   bool is_live, struct file_check *check)
{
	enum inode_clash clash;

	if (!file_search_has_inode(search, &mmap->inode))
		return "another file is at this path now";
	clash = btrfs_find_inode_clash(search->fd);
	check->is_private |= clash != INODE_CLASH_NONE;
	if (clash == INODE_CLASH_FOUND && (!is_live || search->where == FOUND_IN_OUR_ROOT))
		return "another btrfs subvolume has a different file with the same inode";
	return NULL;
}

static bool find_file(struct file_checker *all, struct file_search *search, const struct mmap *mmap,
		      u64 time, struct file_check *check)
{
	struct proc_status process;
	bool is_live = !search->only_user_roots &&
		       host_find_process(&all->host, mmap->pid, time, &process);

	search->mapping = is_live ? mmap : NULL;
	while (file_search_next(search)) {
		if (search->where == FOUND_IN_USER_ROOT ||
		    !(check->problem = doubt_candidate(search, mmap, is_live, check)))
			return true;
		if (search->where == FOUND_IN_OUR_ROOT) {
			const struct elf_facts facts = elf_examine(search->fd);

			note_present(search, &facts.id, check);
		}
	}
	if (!check->problem)
		check->problem = file_search_failure(search, &all->host);
	return false;
}

void file_checker_keep_file(struct file_checker *all, struct binary *binary,
			    struct file_search *search, const struct elf_facts *facts)
{
	struct binary_files files;

	if (binary->was_found)
		return;
	files.code = take_fd(&search->fd);
	files.debug = finder_open_installed_debug(all->finder, &binary->name, search->pid, facts);
	binary_give_files(all->binaries, binary, files);
}

static void examine(struct file_checker *all, struct binary_name name, struct file_search *search,
		    struct file_check *check)
{
	const struct stat *status = &search->status;
	struct elf_facts facts;

	if (name.kind == BINARY_MODULE)
		search->fd = elf_unpack_module(search->fd, name.path);
	facts = elf_examine(search->fd);

	/* Asked after the id was read, so that no write can slip in between. */
	fstat(search->fd, &search->status);
	check->vouched = search->where == FOUND_IN_USER_ROOT;
	/* Linking and unlinking move the ctime too, which says nothing of a mapped file. */
	if (!check->vouched)
		check->changed_at = host_capture_time(
			&all->host, CLOCK_REALTIME,
			timespec_ns(search->where == FOUND_IN_MAPPING && status->st_nlink != 1 ?
					    status->st_mtim :
					    status->st_ctim));

	note_present(search, &facts.id, check);
	name.id = facts.id;
	if (!name.id.size)
		name.inode_hash = (status->st_ino ^ timespec_ns(status->st_ctim)) | 1;
	check->binary = facts.is_elf ? binaries_get(all->binaries, &name) : NULL;
	if (facts.past_limit)
		binary_set_problem(check->binary, "%s", facts.past_limit);
	if (check->binary)
		file_checker_keep_file(all, check->binary, search, &facts);
}

const char *file_checker_why_foreign(struct file_checker *all, pid_t machine, u64 time)
{
	return machine == HOST_MACHINE ? host_mismatch(&all->host, time) :
					 "the capture states no build id for it";
}

static void look(struct file_checker *all, const struct binary_name *name, const struct mmap *mmap,
		 u64 time, struct file_check *check)
{
	auto_file_search struct file_search search =
		finder_search(all->finder, name->machine, mmap->pid, mmap->path);

	check->problem = file_checker_why_foreign(all, name->machine, time);
	if (!check->problem && !mmap->inode.number)
		check->problem = "its record does not say which file it was";
	search.only_user_roots = check->problem;
	/* Files that change now have no bearing on a capture from elsewhere. */
	check->looked_at = search.only_user_roots ? INT64_MAX : host_capture_now(&all->host);
	check->looked_for = search.only_user_roots ? 0 : mmap->pid;
	check->found = find_file(all, &search, mmap, time, check);
	if (check->found)
		examine(all, *name, &search, check);
}

static u64 recording_start(struct file_checker *all)
{
	struct cursor sample_times = header_cursor(all->host.header, FEATURE_SAMPLE_TIME);
	const u64 first_sample = cursor_u64(&sample_times);

	/* That is what perf writes for samples without times. */
	if (!all->recording_start && first_sample != UINT64_MAX)
		all->recording_start = first_sample;
	if (!all->recording_start)
		all->recording_start = reader_peek_time(all->reader);
	return all->recording_start;
}

static bool is_unchanged(struct file_checker *all, const struct mmap *mmap, u64 time,
			 const struct file_check *check)
{
	struct inode mapped;

	if (time)
		return host_is_before(&all->host, check->changed_at, time);
	/* Mapped before the recording began: go by its start, or by the process itself. */
	return host_is_before(&all->host, check->changed_at, recording_start(all)) ||
	       (mmap->pid > 0 && proc_find_mapping(mmap->pid, mmap->start, &mapped) &&
		inode_equal(&mapped, &mmap->inode));
}

static const struct build_id *find_replacement_id(struct file_checker *all,
						  const struct file_check *check, u64 time)
{
	const struct stat *input = &all->reader->input.identity;

	if (S_ISREG(input->st_mode) && check->written_at > timespec_ns(input->st_mtim))
		return NULL;
	/* With no time to go by, the same inode is no sign of a usurper. */
	time = time ? time : recording_start(all);
	if (check->found && (!time || host_is_before(&all->host,
						     host_capture_time(&all->host, CLOCK_REALTIME,
								       check->written_at),
						     time)))
		return NULL;
	return &check->present;
}

struct verdict file_checker_judge(struct file_checker *all, const struct binary_name *name,
				  const struct mmap *mmap, u64 time)
{
	struct file_check *check = findnew_check(all, name->machine, mmap);
	bool is_for_another = check->looked_for && check->looked_for != mmap->pid;

	if ((s64)time > check->looked_at ||
	    (is_for_another && (!check->found || check->is_private)))
		look(all, name, mmap, time, check);

	if (!check->found)
		return (struct verdict){ VERDICT_NOT_FOUND, NULL, check->problem,
					 find_replacement_id(all, check, time) };
	if (check->vouched)
		return (struct verdict){ VERDICT_VOUCHED, check->binary };
	if (is_unchanged(all, mmap, time, check))
		return (struct verdict){ VERDICT_PROVEN, check->binary };
	return (struct verdict){
		VERDICT_CHANGED, check->binary,
		time ? "the file has changed, or been linked to, since it was mapped" :
		       "the file may have changed since it was mapped",
		find_replacement_id(all, check, time)
	};
}
