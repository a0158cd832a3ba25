#include "cache_check.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/os/stop.h"
#include "base/os/tree.h"
#include "base/text.h"
#include "buildid/cache/cache_lock.h"
#include "buildid/cache/tar_cache.h"
#include "buildid/elf_file.h"
#include "host/locate.h"

#define SECONDS_PER_DAY 86400.0

/* A half-written file that has not changed for this long counts as abandoned. */
#define ABANDONED_SECONDS 3600

must_check static struct error *walk_error(const FTSENT *entry)
{
	errno = entry->fts_errno;
	if (entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR && entry->fts_info != FTS_NS)
		return stop_check();
	/* Another run may have removed the file meanwhile. */
	return errno == ENOENT ? NULL : error_errno("cannot read %s", entry->fts_path);
}

static void print_fault(struct job *job, const struct build_id *id, const char *part,
			const char *fault)
{
	buffer_printf(&job->printer.text, "%-*s %s: %s\n", 2 * MAX_BUILD_ID_SIZE,
		      build_id_hex(id).text, part, fault);
	printer_settle(&job->printer);
}

static const char *find_fault(int fd, const struct build_id *id, enum cache_part part)
{
	const char *fault = cache_part_fault(fd, id, part);
	/* perf caches a compressed module without unpacking it. */
	auto_close int unpacked = fault && part == PART_ELF ? elf_unpack(reopen(fd)) : -1;

	return unpacked >= 0 ? cache_part_fault(unpacked, id, part) : fault;
}

static bool verify_entry(const struct cache *cache, const struct build_id *id, struct job *job)
{
	bool is_empty = true, is_sound = true;

	for (enum cache_part part = 0; part < NR_CACHE_PARTS; part++) {
		auto_close int fd = cache_open_unchecked(cache, id, part);
		const char *fault;

		if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
			continue;
		is_empty = false;
		if ((fault = fd < 0 ? open_failure(errno) : find_fault(fd, id, part)))
			print_fault(job, id, cache_part_names[part], fault);
		else if (part == PART_ELF && elf_examine(fd).form != FORM_WHOLE)
			diag_verbose("%s has only symbols, so it cannot be annotated",
				     build_id_hex(id).text);
		is_sound &= !fault;
	}
	if (is_empty)
		print_fault(job, id, "link", "it leads to nothing");
	return is_sound && !is_empty;
}

/* Lists the ids that have links. The caller frees `*ids`. */
must_check static struct error *list_links(const struct cache *cache, struct build_id **ids,
					   size_t *count)
{
	auto_free char *links = xasprintf("%s/" CACHE_LINKS, cache->path);
	auto_tree FTS *tree = tree_open((char *[]){ links, NULL });
	struct error *err = NULL;

	for (FTSENT *entry; !err && (entry = fts_read(tree)); err = walk_error(entry)) {
		auto_free char *name = NULL;
		struct build_id id;

		if (entry->fts_level != 2 || entry->fts_info == FTS_DP)
			continue;
		fts_set(tree, entry, FTS_SKIP);
		name = xasprintf("%s%s", entry->fts_parent->fts_name, entry->fts_name);
		if (build_id_parse_whole(name, &id))
			ARRAY_APPEND(*ids, *count, id);
	}
	return err;
}

struct error *cache_verify(const struct cache *cache, struct job *job)
{
	size_t count = 0, nr_checked = 0, nr_faulty = 0;
	auto_free struct build_id *ids = NULL;
	struct error *err = NULL;
	bool is_whole = true;

	if (cache->tar)
		ids = tar_cache_list(cache->tar, &count, &is_whole);
	else
		err = list_links(cache, &ids, &count);
	for (; nr_checked < count && !stop_signal(); nr_checked++)
		nr_faulty += !verify_entry(cache, &ids[nr_checked], job);
	if (nr_faulty || !is_whole)
		diag_fail_check();
	report_count(&job->report, "entries_checked", nr_checked);
	report_count(&job->report, "entries_faulty", nr_faulty);
	return err ? err : stop_check();
}

static double age_in_seconds(const struct stat *status)
{
	return (double)(clock_now(CLOCK_REALTIME) - timespec_ns(status->st_mtim)) / NSEC_PER_SEC;
}

/* A directory's mtime is that of its newest file, since every file arrives by rename. */
static bool is_old_image(const FTSENT *entry, double days, struct build_id *id)
{
	return entry->fts_info == FTS_D && entry->fts_level == 2 &&
	       !strcmp(entry->fts_parent->fts_name, CACHE_IMAGES) &&
	       build_id_parse_whole(entry->fts_name, id) &&
	       age_in_seconds(entry->fts_statp) > days * SECONDS_PER_DAY;
}

static bool is_abandoned(const FTSENT *entry)
{
	return (entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
	       ends_with(entry->fts_name, CACHE_UNFINISHED) &&
	       age_in_seconds(entry->fts_statp) > ABANDONED_SECONDS;
}

/* Removes a JIT image, unless another run has just rewritten it or might still need it. */
must_check static struct error *remove_image(const struct cache *cache, const FTSENT *entry,
					     const struct build_id *id, bool *is_removed)
{
	auto_close int lock = cache_lock_images(cache, LOCK_EX);
	auto_free char *link = cache_link_path(cache, id);
	struct stat now, target;

	*is_removed = !stat(entry->fts_path, &now) &&
		      timespec_ns(now.st_mtim) == timespec_ns(entry->fts_statp->st_mtim) &&
		      !cache_is_leased(lock, now.st_mtime);
	if (!*is_removed)
		return NULL;
	/* The link goes before the files, so that no reader finds half an entry. */
	if (!stat(link, &target) && target.st_ino == entry->fts_statp->st_ino && unlink(link) &&
	    errno != ENOENT)
		return error_errno("cannot remove %s", link);
	return tree_remove(entry->fts_path);
}

struct error *cache_prune(const struct cache *cache, double days, struct job *job)
{
	auto_tree FTS *tree = tree_open((char *[]){ cache->path, NULL });
	struct error *err = NULL;
	u64 nr_removed = 0;

	for (FTSENT *entry; !err && (entry = fts_read(tree)) && !(err = walk_error(entry));) {
		struct build_id id;
		bool is_removed;

		if (is_abandoned(entry)) {
			err = tree_remove(entry->fts_path);
		} else if (is_old_image(entry, days, &id)) {
			fts_set(tree, entry, FTS_SKIP);
			if ((err = remove_image(cache, entry, &id, &is_removed)) || !is_removed)
				continue;
			buffer_printf(&job->printer.text, "%s\n", build_id_hex(&id).text);
			printer_settle(&job->printer);
			nr_removed++;
		}
	}
	report_count(&job->report, "images_removed", nr_removed);
	return err;
}
