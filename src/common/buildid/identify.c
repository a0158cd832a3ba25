#include "buildid/identify.h"

#include <sys/utsname.h>

#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/text.h"
#include "buildid/content_id.h"
#include "host/kernel.h"

void identifier_init(struct identifier *identifier, const struct finder *finder,
		     const struct path_ids *known, const struct reader *reader)
{
	*identifier = (struct identifier){ .known = known };
	identifier->binaries.max_open = raise_file_limit() / 3;
	file_checker_init(&identifier->checker, finder, &identifier->binaries, reader);
}

void identifier_release(struct identifier *identifier)
{
	file_checker_release(&identifier->checker);
	binaries_release(&identifier->binaries);
	path_ids_release(&identifier->stated);
}

static const struct build_id *stated_id(struct identifier *identifier,
					const struct binary_name *name)
{
	const struct header *header = &identifier->checker.reader->header;
	const struct path_id *stated;

	path_ids_note_table(&identifier->stated, header->features[FEATURE_BUILD_ID]);
	stated = binary_find_entry(&identifier->stated, name);
	return stated && !stated->ambiguous ? &stated->entry.id : NULL;
}

static const struct path_id *known_id(const struct identifier *identifier,
				      const struct binary_name *name)
{
	auto_free char *escaped =
		identifier->known && identifier->known->by_path ? text_escape(name->path) : NULL;

	return escaped ? path_ids_find_on(identifier->known, name->machine, escaped) : NULL;
}

/* Returns advice if a live process ended, with its container, before perf sent its mapping. */
static const char *explain_lateness(struct identifier *identifier, const struct binary_name *name,
				    const struct mmap *mmap)
{
	struct file_checker *checker = &identifier->checker;
	struct proc_status process;

	if (S_ISREG(checker->reader->input.identity.st_mode) || mmap->pid <= 0 ||
	    file_checker_why_foreign(checker, name->machine, 0) ||
	    proc_read_status(mmap->pid, &process))
		return "";
	return ", and its process had gone (to be in time for a container's, record with --no-buffering)";
}

/* Opens any file at the recorded path that has the id, whatever its inode. */
static void search_by_id(struct identifier *identifier, struct binary *binary,
			 const struct mmap *mmap)
{
	const struct binary_name *name = &binary->name;
	auto_file_search struct file_search search =
		finder_search(identifier->checker.finder, name->machine, mmap->pid, name->path);
	bool saw_another = false;

	if (binary->searched_for == search.pid)
		return;
	/* A process that has gone adds no place to those that an earlier search has tried. */
	if (binary->searched_for && name->machine == HOST_MACHINE &&
	    file_checker_has_no_root(&identifier->checker, search.pid))
		return;
	binary->searched_for = search.pid;
	search.mapping = mmap;
	for (; file_search_next(&search); saw_another = true) {
		const s64 ctime = timespec_ns(search.status.st_ctim);
		struct elf_facts facts;

		/* A file is not hashed again for each process that maps it. */
		if (is_content_id(&name->id) && ctime == binary->other_build_ctime)
			continue;
		facts = elf_examine(search.fd);
		if (elf_matches_id(search.fd, &facts, &name->id)) {
			file_checker_keep_file(&identifier->checker, binary, &search, &facts);
			return;
		}
		binary->other_build_ctime = ctime;
	}
	if (!binary->problem)
		binary_set_problem(binary, "%s%s",
				   saw_another ?
					   "the file at this path is another build" :
					   file_search_failure(&search, &identifier->checker.host),
				   explain_lateness(identifier, name, mmap));
}

/* Without a live process or a --root, a search now sees only what a later search will see. */
static bool search_can_wait(const struct identifier *identifier, const struct binary_name *name,
			    const struct mmap *mmap)
{
	return identifier->defers_search && name->machine == HOST_MACHINE &&
	       !identifier->checker.finder->roots.count && !is_content_id(&name->id) &&
	       file_checker_has_no_root(&identifier->checker, mmap->pid);
}

/* Returns the binary with this id. A program is opened now, while its process's root exists. */
static struct binary *find_by_id(struct identifier *identifier, struct binary_name name,
				 const struct build_id *id, const struct mmap *mmap)
{
	struct binary *binary;

	name.id = *id;
	name.table_is_wrong = false;
	binary = binaries_get(&identifier->binaries, &name);
	if (name.kind == BINARY_PROGRAM && !binary->was_found &&
	    !search_can_wait(identifier, &name, mmap))
		search_by_id(identifier, binary, mmap);
	return binary;
}

static bool is_data(const struct binary_name *name, const struct mmap *mmap)
{
	return name->kind == BINARY_PROGRAM && !mmap_is_executable(mmap);
}

static struct identity unidentified(struct identifier *identifier, const struct binary_name *name,
				    const struct mmap *mmap, const char *problem)
{
	struct binary *binary;

	/* Most files that are mapped as data are not binaries, nor are most memfds. */
	if (is_data(name, mmap) || starts_with(name->path, MEMFD_PREFIX))
		return (struct identity){ 0 };
	binary = binaries_get(&identifier->binaries, name);
	if (known_id(identifier, name))
		binary_set_problem(binary, "%s, and --known-build-ids has several ids for it",
				   problem);
	else if (name->kind == BINARY_VDSO || name->kind == BINARY_KERNEL)
		binary_set_problem(binary, "%s", problem);
	else
		binary_set_problem(
			binary, "%s; if you have the file that ran, vouch for it with %s", problem,
			name->machine == HOST_MACHINE ?
				"--root, or --known-build-ids and --search" :
				"--guest-root");
	return (struct identity){ binary };
}

/* Takes the id from the table (`stated`, or NULL) or the user's list, as no file is trusted. */
static struct identity identify_by_path(struct identifier *identifier,
					const struct binary_name *name, const struct mmap *mmap,
					const struct build_id *stated, const char *problem)
{
	const struct path_id *known = known_id(identifier, name);

	if (stated)
		return (struct identity){ find_by_id(identifier, *name, stated, mmap) };
	if (known && !known->ambiguous)
		return (struct identity){ find_by_id(identifier, *name, &known->entry.id, mmap),
					  true };
	return unidentified(identifier, name, mmap, problem);
}

static struct identity not_elf(struct identifier *identifier, const struct binary_name *name,
			       const struct mmap *mmap)
{
	struct binary_name distinct = *name;
	struct binary *binary;

	if (is_data(name, mmap) || starts_with(name->path, MEMFD_PREFIX))
		return (struct identity){ 0 };
	distinct.inode_hash = mmap->inode.number | 1;
	binary = binaries_get(&identifier->binaries, &distinct);
	binary->is_not_elf = true;
	binary_set_problem(binary, "it is not an ELF file");
	return (struct identity){ binary };
}

static struct identity identify_file(struct identifier *identifier, const struct binary_name *name,
				     const struct mmap *mmap, u64 time)
{
	const struct verdict verdict = file_checker_judge(&identifier->checker, name, mmap, time);
	const struct build_id *stated = stated_id(identifier, name);
	const struct path_id *known = known_id(identifier, name);
	/* perf's hard link changes a file's ctime, so trust a file that has the listed id. */
	const bool is_confirmed =
		stated && verdict.binary && build_id_equal(stated, &verdict.binary->name.id);

	if (stated && verdict.replacement_id && build_id_equal(stated, verdict.replacement_id)) {
		struct binary_name distrusted = *name;

		distrusted.table_is_wrong = true;
		return identify_by_path(
			identifier, &distrusted, mmap, NULL,
			"the capture lists the build id of a file that had taken its place");
	}
	if (verdict.kind == VERDICT_NOT_FOUND) {
		auto_free char *problem = xasprintf("%s%s", verdict.problem,
						    explain_lateness(identifier, name, mmap));

		return identify_by_path(identifier, name, mmap, stated, problem);
	}
	/* perf inject lists the images that it has just written, so its table is right. */
	if (stated && !is_confirmed && mmap_is_perf_jit_image(mmap))
		return identify_by_path(identifier, name, mmap, stated, NULL);
	if (!is_confirmed && verdict.kind != VERDICT_PROVEN &&
	    (verdict.kind != VERDICT_VOUCHED || stated || (known && !known->ambiguous)))
		return identify_by_path(identifier, name, mmap, stated, verdict.problem);
	if (!verdict.binary)
		return not_elf(identifier, name, mmap);
	if (!verdict.binary->name.id.size)
		binary_set_problem(verdict.binary, "it has no build id%s",
				   identifier->checker.makes_ids ?
					   "" :
					   ", and only a copy in a cache can be given one");
	return (struct identity){ verdict.binary, true };
}

/* Tells whether the module is still at `start`. If not, it might have been rebuilt since. */
static bool is_still_loaded(const char *module, u64 start)
{
	auto_lines struct lines modules = lines_open(open_in_root(AT_FDCWD, "/proc/modules"));

	for (struct kernel_module next; modules_next(&modules, &next);)
		if (!strcmp(next.name, module))
			return next.start == start;
	return false;
}

/* Reads the id of the running kernel, its vdso or a loaded module. Returns false on failure. */
static bool read_running_id(struct identifier *identifier, const struct binary_name *name,
			    const struct mmap *mmap, struct build_id *id)
{
	auto_free char *object = NULL;

	if (name->kind == BINARY_VDSO) {
		struct running_vdso *vdso = !strcmp(name->path, VDSO_PATH) ?
						    &identifier->vdso :
						    &identifier->compat_vdso;
		auto_close int fd = vdso->was_read ? -1 : kernel_open_vdso(name->path);

		if (!vdso->was_read)
			*vdso = (struct running_vdso){ true, elf_examine(fd).id };
		*id = vdso->id;
		return id->size;
	}
	object = kernel_object_name(name->path);
	return (name->kind == BINARY_KERNEL || is_still_loaded(object, mmap->start)) &&
	       kernel_read_build_id(AT_FDCWD, object, id);
}

static struct identity identify_kernel_code(struct identifier *identifier,
					    const struct binary_name *name, const struct mmap *mmap,
					    u64 time)
{
	const char *problem = file_checker_why_foreign(&identifier->checker, name->machine, time);
	struct build_id id;

	if (!problem && !stated_id(identifier, name) &&
	    read_running_id(identifier, name, mmap, &id))
		return (struct identity){ find_by_id(identifier, *name, &id, mmap), true };
	if (name->kind == BINARY_MODULE)
		return identify_file(identifier, name, mmap, time);
	return identify_by_path(identifier, name, mmap, stated_id(identifier, name),
				problem ? problem :
					  "the running kernel does not give its build id");
}

/* A kernel's mapping is named after a symbol, and its offset is that symbol's address. */
static void set_ref_reloc_sym(struct identifier *identifier, struct binary *kernel,
			      const struct mmap *mmap)
{
	const char *bracket = strchr(mmap->path, ']');

	snprintf(kernel->ref_reloc_sym.name, sizeof(kernel->ref_reloc_sym.name), "%s",
		 bracket && bracket[1] ? bracket + 1 : "_text");
	kernel->ref_reloc_sym.address = mmap->pgoff;
	kernel->is_running_kernel =
		!file_checker_why_foreign(&identifier->checker, kernel->name.machine, 0);
}

/* Sets the kernel's uname -r. A capture gives only the host's; the fallback is the running one. */
static void set_release(struct identifier *identifier, struct binary *kernel)
{
	const char *stated = header_string(&identifier->checker.reader->header, FEATURE_OSRELEASE);
	struct utsname ours = { 0 };

	uname(&ours);
	if (!kernel->release)
		kernel->release = xstrdup(stated ? stated : ours.release);
}

/* Sets the kind and path in `name`. Returns false if the mapping cannot be of a binary. */
static bool name_mapping(const struct record *rec, const struct mmap *mmap,
			 struct binary_name *name)
{
	if (cpumode_is_kernel(record_cpumode(rec))) {
		auto_free char *object = kernel_object_name(mmap->path);

		name->kind = object && !strcmp(object, KERNEL_PATH) ? BINARY_KERNEL : BINARY_MODULE;
		if (name->kind == BINARY_KERNEL)
			name->path = KERNEL_PATH;
		return object;
	}
	if (!strcmp(mmap->path, VDSO_PATH)) {
		name->kind = BINARY_VDSO;
		/* A 32-bit process on a 64-bit kernel has a different vdso. */
		if (sizeof(long) > sizeof(u32) && mmap->start <= UINT32_MAX)
			name->path = COMPAT_VDSO_PATH;
		return true;
	}
	return mmap_kind(mmap) == MAPPING_FILE || starts_with(mmap->path, MEMFD_PREFIX);
}

struct identity identify(struct identifier *identifier, const struct record *rec,
			 const struct mmap *mmap, pid_t machine)
{
	struct binary_name name = { machine, BINARY_PROGRAM, mmap->path };
	struct identity identity = { 0 };

	host_observe(&identifier->checker.host, rec, mmap);
	if (!name_mapping(rec, mmap, &name))
		return identity;
	if (mmap->build_id.size)
		identity.binary = find_by_id(identifier, name, &mmap->build_id, mmap);
	else if (name.kind == BINARY_PROGRAM)
		identity = identify_file(identifier, &name, mmap, rec->time);
	else
		identity = identify_kernel_code(identifier, &name, mmap, rec->time);
	identity.is_data = is_data(&name, mmap);
	if (!identity.binary || identity.is_data)
		return identity;
	identity.is_first_mapping = !identity.binary->was_mapped;
	identity.binary->was_mapped = true;
	if (name.kind == BINARY_KERNEL) {
		set_ref_reloc_sym(identifier, identity.binary, mmap);
		set_release(identifier, identity.binary);
	}
	return identity;
}

struct binary *identify_again(struct identifier *identifier, struct binary *binary)
{
	const struct binary_name *name = &binary->name;
	const struct build_id *stated = name->id.size || name->inode_hash || name->table_is_wrong ?
						NULL :
						stated_id(identifier, name);
	struct binary *identified;

	if (!stated)
		return binary;
	identified = find_by_id(identifier, *name, stated, &(struct mmap){ 0 });
	identified->ref_reloc_sym = binary->ref_reloc_sym;
	identified->is_running_kernel = binary->is_running_kernel;
	identified->was_mapped = true;
	if (name->kind == BINARY_KERNEL)
		set_release(identifier, identified);
	return identified;
}
