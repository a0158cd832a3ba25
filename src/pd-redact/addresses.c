#include "addresses.h"

#include "base/text.h"
#include "format/records/ksymbol.h"
#include "machine/thread.h"

/* Each region has 2^61 bytes. No CPU has addresses there, so none can pass for an original. */
#define REGION_MASK (BIT(61) - 1)
#define USER_CODE UINT64_C(0x2000000000000000)
#define USER_UNMAPPED UINT64_C(0x6000000000000000)
#define KERNEL_IMAGE UINT64_C(0x9000000000000000)
#define KERNEL_CODE UINT64_C(0xa000000000000000)
#define KERNEL_UNMAPPED UINT64_C(0xc000000000000000)

#define MAPPING_ALIGNMENT (64 * KIB)

/* A 32-bit process's vdso is recognized by its address, so it stays below 4 GiB. */
#define COMPAT_VDSO UINT64_C(0x10000)

/* No kernel or module has more code. This size replaces one that may reveal an address. */
#define MAX_KERNEL_SIZE (128 * MIB)

/* Modules start at this fixed address, so a distance from the kernel to there reveals both. */
#define X86_MODULE_AREA UINT64_C(0xffffffffc0000000)

/* A larger pgoff is not an offset in a binary, and may be an address. */
#define MAX_FILE_OFFSET BIT(36)

#define TAG_PID_SHIFT 2
#define TAG_GENERATION_SHIFT 34

/* The pid of a guest's process that the host sampled, which cannot be known. */
#define UNKNOWN_PID (-2)

/* The machine to which perf kvm gives the kernel of any guest that has none. */
#define DEFAULT_GUEST 0

void addresses_init(struct addresses *addresses, struct stand_ins *stand_ins,
		    const struct header *header)
{
	*addresses = (struct addresses){
		.stand_ins = stand_ins,
		.header = header,
		.generation = 1,
		.cache = xzalloc(sizeof(*addresses->cache) << ADDRESS_CACHE_BITS),
	};
	machines_init(&addresses->machines);
}

void addresses_release(struct addresses *addresses)
{
	machines_release(&addresses->machines);
	code_places_release(&addresses->places);
	free(addresses->cache);
}

static void invalidate_cache(struct addresses *addresses)
{
	addresses->tag = 0;
	if (++addresses->generation < BIT(64 - TAG_GENERATION_SHIFT))
		return;
	memset(addresses->cache, 0, sizeof(*addresses->cache) << ADDRESS_CACHE_BITS);
	addresses->generation = 1;
}

static bool is_kept(const struct addresses *addresses, bool in_kernel)
{
	return addresses->stand_ins->keep & (KEEP_ADDRESSES | (in_kernel ? KEEP_KERNEL : 0));
}

static const struct mapping *find_code(const struct machine *machine, pid_t pid, u64 address)
{
	const struct process *process = machine ? machine_find(machine, pid) : NULL;
	const struct mapping *mapping = process ? maps_find(process->maps, address) : NULL;

	return mapping && mapping->object ? mapping : NULL;
}

/* A branch, or a sample that skidded, may have an address of the other cpumode. */
static const struct mapping *find_anywhere(const struct addresses *addresses, u64 address,
					   bool in_kernel)
{
	const struct machine *machine = addresses->machine;
	const struct mapping *user = find_code(machine, addresses->pid, address), *kernel;

	if (user && !in_kernel)
		return user;
	if (machine->pid != HOST_MACHINE && !machine_find(machine, KERNEL_PID))
		machine = machines_find(&addresses->machines, DEFAULT_GUEST);
	kernel = find_code(machine, KERNEL_PID, address);
	return kernel ? kernel : user;
}

void addresses_look_up(struct addresses *addresses, struct moved_address *entry)
{
	const bool in_kernel = entry->tag & ADDRESS_IN_KERNEL;
	const u64 address = entry->original;
	const struct mapping *mapping = NULL;

	/* A call may be the last instruction of its mapping. */
	if (entry->tag & ADDRESS_IS_CALLER)
		mapping = find_anywhere(addresses, address - 1, in_kernel);
	if (!mapping)
		mapping = find_anywhere(addresses, address, in_kernel);

	if (mapping) {
		entry->place = mapping->object;
		entry->moved = address - mapping->start + mapping->pgoff;
	} else if (!address || (in_kernel && is_kept(addresses, true))) {
		entry->place = &addresses->places.shared[PLACE_NAMED];
		entry->moved = address;
	} else {
		/* Without frame pointers, a "caller" can be any word of the program's memory. */
		const u64 hash = keyed_hash(&addresses->stand_ins->key, DOMAIN_UNMAPPED, address,
					    (struct span){ 0 });

		entry->place = &addresses->places.shared[in_kernel ? PLACE_NO_KERNEL : PLACE_NAMED];
		entry->moved = (in_kernel ? KERNEL_UNMAPPED : USER_UNMAPPED) + (hash & REGION_MASK);
	}
	if (unlikely(!entry->place->was_hit))
		code_place_hit(&addresses->places, entry->place, addresses->header);
}

void addresses_switch(struct addresses *addresses, const struct record *rec, pid_t pid)
{
	const struct machine *machine =
		machines_for_record(&addresses->machines, addresses->header, rec);

	if (unlikely(machine != addresses->machine))
		invalidate_cache(addresses);
	if (unlikely(record_is_from_guest(rec)) && !header_origin(addresses->header, rec).machine)
		pid = UNKNOWN_PID;
	addresses->machine = machine;
	addresses->pid = pid;
	addresses->tag =
		(u64)addresses->generation << TAG_GENERATION_SHIFT | (u64)(u32)pid << TAG_PID_SHIFT;
}

static u64 choose_base(const struct addresses *addresses, u64 region, u64 number, const char *name)
{
	const u64 hash = keyed_hash(&addresses->stand_ins->key, DOMAIN_MAPPING, number,
				    (struct span){ (const u8 *)name, strlen(name) });

	return region + align_down(hash & REGION_MASK, MAPPING_ALIGNMENT);
}

/* Returns true if the mapping's pgoff is an offset in a file. Otherwise it may be an address. */
static bool maps_a_file(const struct mmap *mmap)
{
	const enum mapping_kind kind = mmap_kind(mmap);

	return mmap->pgoff < MAX_FILE_OFFSET && strcmp(mmap->path, VDSO_PATH) != 0 &&
	       (kind == MAPPING_FILE || kind == MAPPING_JIT_MARKER || mmap->build_id.size ||
		starts_with(mmap->path, MEMFD_PREFIX));
}

static void move_user_mapping(const struct addresses *addresses, struct mmap *mmap)
{
	if (maps_a_file(mmap)) {
		auto_free char *file =
			xasprintf("%s %s", build_id_hex(&mmap->build_id).text, mmap->path);

		mmap->start =
			choose_base(addresses, USER_CODE, mmap->inode.number, file) + mmap->pgoff;
	} else if (!strcmp(mmap->path, VDSO_PATH)) {
		mmap->start = mmap->start <= UINT32_MAX ?
				      COMPAT_VDSO :
				      choose_base(addresses, USER_CODE, 0, mmap->path);
		mmap->pgoff = 0;
	} else {
		mmap->start = choose_base(addresses, USER_CODE, mmap->start, mmap->path);
		mmap->pgoff = mmap_kind(mmap) == MAPPING_ANONYMOUS ? mmap->start : 0;
	}
}

/*
 * Puts the kernel's anchor, which is _text or _stext, at KERNEL_IMAGE. A start or an end that is
 * far from the anchor is a fixed address, whose distance would reveal the anchor, so it goes.
 */
static void move_kernel_image(struct mmap *mmap, struct mapping *original)
{
	/* Readers relocate the symbols by pgoff, which is the anchor's address. */
	const u64 anchor = mmap->pgoff ? mmap->pgoff : mmap->start;
	const u64 start = anchor - mmap->start < MAX_KERNEL_SIZE / 2 ? mmap->start : anchor;
	const u64 limit = MIN(range_end(start, MAX_KERNEL_SIZE),
			      start < X86_MODULE_AREA ? X86_MODULE_AREA : UINT64_MAX);

	/* Old perfs make the mapping reach the first module, or the top of memory. */
	if (start != mmap->start || original->end >= limit)
		mmap->size = MAX_KERNEL_SIZE;
	mmap->start = KERNEL_IMAGE - (anchor - start);
	mmap->pgoff = mmap->pgoff ? KERNEL_IMAGE : 0;
	/* perf also names the init code past the mapping's end, where the idle thread starts. */
	original->start = start;
	original->end = anchor ? limit : 0;
}

/* Gives `mmap` its new place, and sets `original` to the range of addresses that move with it. */
static void move_kernel_mapping(const struct addresses *addresses, const struct machine *machine,
				struct mmap *mmap, struct mapping *original)
{
	auto_free char *object = kernel_object_name(mmap->path);
	/* The pgoff of an entry trampoline is the address of its code in the kernel. */
	const struct mapping *code =
		mmap->pgoff ? find_code(machine, KERNEL_PID, mmap->pgoff) : NULL;

	if (object && !strcmp(object, KERNEL_PATH)) {
		move_kernel_image(mmap, original);
		return;
	}
	mmap->start = choose_base(addresses, KERNEL_CODE, object ? 0 : mmap->start, mmap->path);
	mmap->pgoff = code ? mmap->pgoff - code->start + code->pgoff : 0;
	/* A module's recorded size may be the distance to the next one. */
	mmap->size = MAX_KERNEL_SIZE;
	original->end = MIN(original->end, range_end(original->start, MAX_KERNEL_SIZE));
}

static void insert(struct addresses *addresses, struct machine *machine, struct change *change,
		   u64 new_start)
{
	const struct mapping *mapping = &change->mapping;

	if (addresses->stand_ins->map.name && mapping->object && mapping->start < mapping->end) {
		auto_free char *moved = xasprintf("%#" PRIx64 "-%#" PRIx64, new_start,
						  new_start + (mapping->end - mapping->start));
		auto_free char *original = xasprintf("%#" PRIx64 "-%#" PRIx64 " %d", mapping->start,
						     mapping->end, change->pid);

		if (new_start != mapping->start)
			stand_ins_note(addresses->stand_ins, "addresses", moved, original);
	}
	change->mapping.pgoff = new_start;
	machine_apply(machine, change);
	invalidate_cache(addresses);
}

struct error *addresses_map(struct addresses *addresses, const struct record *rec,
			    struct mmap *moved)
{
	const bool in_kernel = cpumode_is_kernel(record_cpumode(rec));
	struct machine *machine;
	struct change change;
	struct error *err = change_decode_any(addresses->header, rec, &change, moved);

	if (err)
		return err;
	machine = machines_findnew(&addresses->machines, change.machine);
	if (!in_kernel && (rec->misc & MISC_MMAP_DATA) && !mmap_is_executable(moved)) {
		moved->path = NULL;
	} else {
		change.mapping.object = code_place_of(&addresses->places, moved, change.machine,
						      in_kernel, addresses->stand_ins->keep);
		if (in_kernel && !is_kept(addresses, true))
			move_kernel_mapping(addresses, machine, moved, &change.mapping);
		else if (!is_kept(addresses, in_kernel))
			move_user_mapping(addresses, moved);
	}
	insert(addresses, machine, &change, moved->start);
	return NULL;
}

u64 addresses_map_ksymbol(struct addresses *addresses, const struct record *rec)
{
	struct change change = { .kind = CHANGE_MAP, .pid = KERNEL_PID };
	struct ksymbol ksymbol;
	u64 start;

	if (!ksymbol_decode(rec, &ksymbol))
		return 0;
	change.mapping.start = ksymbol.start;
	change.mapping.end = range_end(ksymbol.start, ksymbol.size);
	if (!(ksymbol.flags & KSYMBOL_UNREGISTER))
		change.mapping.object = &addresses->places.shared[PLACE_NAMED];
	start = is_kept(addresses, true) ? ksymbol.start :
					   choose_base(addresses, KERNEL_CODE, ksymbol.start, "");
	insert(addresses, machines_for_record(&addresses->machines, addresses->header, rec),
	       &change, start);
	return start;
}

struct error *addresses_apply_task(struct addresses *addresses, const struct record *rec)
{
	struct machine *machine = machines_for_record(&addresses->machines, addresses->header, rec);
	on_scope_exit(maps_release) struct maps *before_exec = NULL;
	struct change change = { .time = rec->time };
	struct process *process;
	struct task task;
	struct error *err = task_decode(rec, &task);

	if (err)
		return err;
	invalidate_cache(addresses);
	if (rec->type == RECORD_EXIT) {
		if (!addresses->header->has_off_cpu)
			thread_exit(machine, &task);
		return NULL;
	}
	/* perf keeps a process's mappings past an exec, and names the caller of execve by them. */
	if (task.is_exec && (process = machine_find(machine, task.pid)))
		before_exec = maps_share(process->maps);
	/* No name is needed, but the call also forgets an exited thread that had the same tid. */
	task.comm = task.comm ? "" : NULL;
	thread_set_comm(machine, &task, NULL);
	change_set_task(&change, rec, &task);
	machine_apply(machine, &change);
	if (before_exec)
		machine_find(machine, task.pid)->maps = maps_share(before_exec);
	return NULL;
}
