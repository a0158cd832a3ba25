#include "buildid/file_check.h"

#include "base/os/clock.h"
#include "base/os/io.h"
#include "host/btrfs.h"

/* What was found on looking for one recorded file, so that its next mapping need not look. */
struct sighting {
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

void sightings_release(struct sightings *all)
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

static struct sighting *find_sighting(struct sightings *all, pid_t machine, const struct mmap *mmap)
{
	struct buffer *key = &all->key;
	struct sighting *sighting;

	key->size = 0;
	buffer_put(key, &mmap->inode, sizeof(mmap->inode));
	buffer_put_u32(key, machine);
	buffer_put_u32(key, has_root_of_its_own(&all->finder->roots, mmap->pid) ? mmap->pid : 0);
	buffer_put(key, mmap->path, strlen(mmap->path));
	HASH_FIND(hh, all->table, key->data, key->size, sighting);
	if (!sighting) {
		sighting = xzalloc(sizeof(*sighting) + key->size);
		sighting->looked_at = INT64_MIN;
		memcpy(sighting->key, key->data, key->size);
		HASH_ADD_KEYPTR(hh, all->table, sighting->key, key->size, sighting);
	}
	return sighting;
}

/* With more than one link, the ctime may be that of perf's. */
static void note_present(const struct file_search *search, const struct build_id *id,
			 struct sighting *sighting)
{
	const struct stat *status = &search->status;

	sighting->present = *id;
	sighting->written_at =
		timespec_ns(status->st_nlink == 1 ? status->st_ctim : status->st_mtim);
}

/* Why the candidate is not shown to be the recorded inode, or NULL. */
static const char *doubt_candidate(const struct file_search *search, const struct mmap *mmap,
				   bool is_live, struct sighting *sighting)
{
	enum inode_clash clash;

	if (!file_search_has_inode(search, &mmap->inode))
		return "another file is at this path now";
	clash = btrfs_find_inode_clash(search->fd);
	sighting->is_private |= clash != INODE_CLASH_NONE;
	if (clash == INODE_CLASH_FOUND && (!is_live || search->where == FOUND_IN_OUR_ROOT))
		return "another btrfs subvolume has a different file with the same inode";
	return NULL;
}

static bool find_file(struct sightings *all, struct file_search *search, const struct mmap *mmap,
		      u64 time, struct sighting *sighting)
{
	struct proc_status process;
	bool is_live = !search->only_user_roots &&
		       host_find_process(&all->host, mmap->pid, time, &process);

	search->mapping = is_live ? mmap : NULL;
	while (file_search_next(search)) {
		if (search->where == FOUND_IN_USER_ROOT ||
		    !(sighting->problem = doubt_candidate(search, mmap, is_live, sighting)))
			return true;
		if (search->where == FOUND_IN_OUR_ROOT) {
			const struct elf_facts facts = elf_examine(search->fd);

			note_present(search, &facts.id, sighting);
		}
	}
	if (!sighting->problem)
		sighting->problem = file_search_failure(search, &all->host);
	return false;
}

void sightings_keep_file(struct sightings *all, struct binary *binary, struct file_search *search,
			 const struct elf_facts *facts)
{
	struct binary_files files;

	if (binary->was_found)
		return;
	files.code = take_fd(&search->fd);
	files.debug = finder_open_installed_debug(all->finder, &binary->name, search->pid, facts);
	binary_give_files(all->binaries, binary, files);
}

static void examine(struct sightings *all, struct binary_name name, struct file_search *search,
		    struct sighting *sighting)
{
	const struct stat *status = &search->status;
	struct elf_facts facts;

	if (name.kind == BINARY_MODULE)
		search->fd = elf_unpack_module(search->fd, name.path);
	facts = elf_examine(search->fd);

	/* Asked after the id was read, so that no write can slip in between. */
	fstat(search->fd, &search->status);
	sighting->vouched = search->where == FOUND_IN_USER_ROOT;
	/* Linking and unlinking move the ctime too, which says nothing of a mapped file. */
	if (!sighting->vouched)
		sighting->changed_at = host_capture_time(
			&all->host, CLOCK_REALTIME,
			timespec_ns(search->where == FOUND_IN_MAPPING && status->st_nlink != 1 ?
					    status->st_mtim :
					    status->st_ctim));

	note_present(search, &facts.id, sighting);
	name.id = facts.id;
	if (!name.id.size)
		name.file = (status->st_ino ^ timespec_ns(status->st_ctim)) | 1;
	sighting->binary = facts.is_elf ? binaries_get(all->binaries, &name) : NULL;
	if (facts.past_limit)
		binary_set_problem(sighting->binary, "%s", facts.past_limit);
	if (sighting->binary)
		sightings_keep_file(all, sighting->binary, search, &facts);
}

const char *sightings_objection(struct sightings *all, pid_t machine, u64 time)
{
	return machine == HOST_MACHINE ? host_mismatch(&all->host, time) :
					 "the capture states no build id for it";
}

static void look(struct sightings *all, const struct binary_name *name, const struct mmap *mmap,
		 u64 time, struct sighting *sighting)
{
	auto_file_search struct file_search search =
		finder_search(all->finder, name->machine, mmap->pid, mmap->path);

	sighting->problem = sightings_objection(all, name->machine, time);
	if (!sighting->problem && !mmap->inode.number)
		sighting->problem = "its record does not say which file it was";
	search.only_user_roots = sighting->problem;
	/* Files that change now have no bearing on a capture from elsewhere. */
	sighting->looked_at = search.only_user_roots ? INT64_MAX : host_capture_now(&all->host);
	sighting->looked_for = search.only_user_roots ? 0 : mmap->pid;
	sighting->found = find_file(all, &search, mmap, time, sighting);
	if (sighting->found)
		examine(all, *name, &search, sighting);
}

static u64 recording_start(struct sightings *all)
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

static bool is_unchanged(struct sightings *all, const struct mmap *mmap, u64 time,
			 const struct sighting *sighting)
{
	struct inode mapped;

	if (time)
		return host_is_before(&all->host, sighting->changed_at, time);
	/* Mapped before the recording began: go by its start, or by the process itself. */
	return host_is_before(&all->host, sighting->changed_at, recording_start(all)) ||
	       (mmap->pid > 0 && proc_find_mapping(mmap->pid, mmap->start, &mapped) &&
		inode_equal(&mapped, &mmap->inode));
}

static const struct build_id *find_usurper(struct sightings *all, const struct sighting *sighting,
					   u64 time)
{
	const struct stat *input = &all->reader->input.identity;

	if (S_ISREG(input->st_mode) && sighting->written_at > timespec_ns(input->st_mtim))
		return NULL;
	/* With no time to go by, the same inode is no sign of a usurper. */
	time = time ? time : recording_start(all);
	if (sighting->found &&
	    (!time ||
	     host_is_before(&all->host,
			    host_capture_time(&all->host, CLOCK_REALTIME, sighting->written_at),
			    time)))
		return NULL;
	return &sighting->present;
}

struct verdict sightings_judge(struct sightings *all, const struct binary_name *name,
			       const struct mmap *mmap, u64 time)
{
	struct sighting *sighting = find_sighting(all, name->machine, mmap);
	bool is_for_another = sighting->looked_for && sighting->looked_for != mmap->pid;

	if ((s64)time > sighting->looked_at ||
	    (is_for_another && (!sighting->found || sighting->is_private)))
		look(all, name, mmap, time, sighting);

	if (!sighting->found)
		return (struct verdict){ VERDICT_NOT_FOUND, NULL, sighting->problem,
					 find_usurper(all, sighting, time) };
	if (sighting->vouched)
		return (struct verdict){ VERDICT_VOUCHED, sighting->binary };
	if (is_unchanged(all, mmap, time, sighting))
		return (struct verdict){ VERDICT_PROVEN, sighting->binary };
	return (struct verdict){
		VERDICT_CHANGED, sighting->binary,
		time ? "the file has changed, or been linked to, since it was mapped" :
		       "the file may have changed since it was mapped",
		find_usurper(all, sighting, time)
	};
}
