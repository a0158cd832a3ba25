#include "format/records/mmap.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/text.h"

/* Byte offsets in the record. */
#define MMAP_START 16
#define MMAP2_IDENTITY 40
#define MMAP2_PATH 72

/* An MMAP2 identifies its file by a build id or by an inode, in the same bytes. */
#define IDENTITY_SIZE 24
#define IDENTITY_BUILD_ID 4

static void decode_identity(struct cursor *c, u16 misc, struct mmap *mmap)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		const u8 *identity = cursor_bytes(c, IDENTITY_SIZE);

		if (identity)
			mmap->build_id = build_id_from(identity + IDENTITY_BUILD_ID, identity[0]);
		return;
	}
	mmap->inode.major = cursor_u32(c);
	mmap->inode.minor = cursor_u32(c);
	mmap->inode.number = cursor_u64(c);
	mmap->inode.generation = cursor_u64(c);
}

struct error *mmap_decode(const struct record *rec, struct mmap *mmap)
{
	struct cursor c = record_body(rec);

	/* Zeroing the whole structure would take as long as the rest. */
	mmap->inode = (struct inode){ 0 };
	mmap->build_id = (struct build_id){ 0 };
	mmap->prot = rec->misc & MISC_MMAP_DATA ? PROT_READ : PROT_EXEC;
	mmap->flags = 0;
	mmap->pid = (pid_t)cursor_u32(&c);
	mmap->tid = (pid_t)cursor_u32(&c);
	mmap->start = cursor_u64(&c);
	mmap->size = cursor_u64(&c);
	mmap->pgoff = cursor_u64(&c);
	if (rec->type == RECORD_MMAP2) {
		decode_identity(&c, rec->misc, mmap);
		mmap->prot = cursor_u32(&c);
		mmap->flags = cursor_u32(&c);
	}
	mmap->path = cursor_string(&c);
	return c.overrun ? record_error(rec, "the file name overruns its record") : NULL;
}

u64 mmap_kernel_text(const struct record *rec, const struct mmap *mmap)
{
	/* The pgoff of the kernel's mapping is the address of the symbol that ends its path. */
	bool is_kernel =
		record_cpumode(rec) == CPUMODE_KERNEL && !strcmp(mmap->path, KERNEL_PATH "_text");

	return is_kernel ? mmap->pgoff : 0;
}

char *kernel_object_name(const char *path)
{
	const char *file = last_component(path), *suffix = strstr(file, ".ko");
	char *name;

	if (starts_with(path, "[kernel.") || starts_with(path, "[guest.kernel"))
		return xstrdup(KERNEL_PATH);
	if (path[0] != '/')
		return path[0] == '[' ? xstrdup(path) : NULL;
	if (!suffix)
		return xstrdup(KERNEL_PATH); /* The path names a vmlinux. */
	name = xasprintf("[%.*s]", (int)(suffix - file), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

pid_t jit_marker_pid(const char *path)
{
	const char *name = last_component(path);
	bool is_temporary = false;
	unsigned long pid;
	char *end;

	if (!starts_with(name, "jit-"))
		return 0;
	pid = strtoul(name + strlen("jit-"), &end, 10);
	/* JavaScriptCore puts a thread's id first, and may end with mkstemp()'s six characters. */
	if (*end == '-') {
		pid = strtoul(end + 1, &end, 10);
		is_temporary = *end == '-' && strcspn(end, ". ") == strlen("-XXXXXX");
	}
	if (is_temporary)
		end += strlen("-XXXXXX");
	if (starts_with(end, ".dump"))
		end += strlen(".dump");
	else if (!is_temporary)
		return 0;
	if (*end && strcmp(end, " (deleted)") != 0)
		return 0;
	return pid <= INT32_MAX ? (pid_t)pid : 0;
}

enum mapping_kind mmap_kind(const struct mmap *mmap)
{
	static const char *const anonymous[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon",
	};

	if (mmap->flags & MAP_HUGETLB)
		return MAPPING_ANONYMOUS;
	for (size_t i = 0; i < ARRAY_SIZE(anonymous); i++)
		if (mmap->path[0] && mmap->path[1] == anonymous[i][1] &&
		    starts_with(mmap->path, anonymous[i]))
			return MAPPING_ANONYMOUS;
	/* A memfd with a build id is a program that was run from memory. */
	if (starts_with(mmap->path, MEMFD_PREFIX) && !mmap->build_id.size)
		return MAPPING_ANONYMOUS;
	if (mmap->path[0] != '/' || starts_with(mmap->path, "//"))
		return MAPPING_SPECIAL;
	return jit_marker_pid(mmap->path) ? MAPPING_JIT_MARKER : MAPPING_FILE;
}

bool path_is_jit_image(const char *path)
{
	const char *name = last_component(path);

	return (starts_with(name, "jitted-") || starts_with(name, "pd-")) &&
	       glob_matches("?(pd-)jitted-+([0-9])?(-+([0-9a-f])).so", name);
}

/* See jit_repipe_code_load() in perf's util/jitdump.c, which makes up the generation. */
bool mmap_is_perf_jit_image(const struct mmap *mmap)
{
	return mmap->inode.generation == 1 &&
	       glob_matches("jitted-+([0-9])-+([0-9]).so", last_component(mmap->path));
}

bool mmap_is_executable(const struct mmap *mmap)
{
	/* perf puts an image's file mode where the protection belongs. */
	return (mmap->prot & PROT_EXEC) || mmap_is_perf_jit_image(mmap);
}

/* Writes the range, and the build id if there is one, into the record at `data`. */
static void store_fields(u8 *data, const struct mmap *mmap, bool swap)
{
	struct record rec = record_at(data, swap);
	u8 *identity = data + MMAP2_IDENTITY;

	store_u64(data + MMAP_START, mmap->start, swap);
	store_u64(data + MMAP_START + 8, mmap->size, swap);
	store_u64(data + MMAP_START + 16, mmap->pgoff, swap);
	if (rec.type != RECORD_MMAP2 || !mmap->build_id.size)
		return;
	store_u16(data + 4, rec.misc | MISC_MMAP_BUILD_ID, swap);
	memset(identity, 0, IDENTITY_BUILD_ID);
	identity[0] = mmap->build_id.size;
	memcpy(identity + IDENTITY_BUILD_ID, mmap->build_id.bytes, MAX_BUILD_ID_SIZE);
}

void mmap_put(const struct mmap *mmap, const struct event *event, const struct sample_id *id,
	      struct buffer *out)
{
	size_t start = record_begin(out, RECORD_MMAP2, CPUMODE_USER);

	buffer_put_u32(out, mmap->pid);
	buffer_put_u32(out, mmap->tid);
	buffer_put_zeros(out, MMAP2_IDENTITY + IDENTITY_SIZE - MMAP_START);
	store_fields(out->data + start, mmap, out->swap);
	buffer_put_u32(out, mmap->prot);
	buffer_put_u32(out, mmap->flags);
	buffer_put_text(out, mmap->path, strlen(mmap->path), sizeof(u64));
	sample_id_put(event, id, out);
	record_end(out, start);
}

void mmap_put_changed(const struct record *rec, const struct mmap *mmap, struct buffer *out)
{
	buffer_put(out, rec->data, rec->size);
	store_fields(out->data + out->size - rec->size, mmap, out->swap);
}

bool mmap_put_plain(const struct record *rec, struct buffer *out)
{
	size_t start;

	if (rec->size < MMAP2_PATH)
		return false;
	start = record_begin(out, RECORD_MMAP, rec->misc & ~MISC_MMAP_BUILD_ID);
	buffer_put(out, rec->data + RECORD_HEADER_SIZE, MMAP2_IDENTITY - RECORD_HEADER_SIZE);
	buffer_put(out, rec->data + MMAP2_PATH, rec->size - MMAP2_PATH);
	return record_end(out, start);
}
