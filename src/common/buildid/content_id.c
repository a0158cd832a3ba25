#include "buildid/content_id.h"

#include <sys/stat.h>
#include <xxhash.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/os/io.h"
#include "buildid/section_table.h"

/* Larger files get no id, since reading a huge sparse file would stall the stream. */
#define MAX_HASHED_SIZE (UINT64_C(4096) * MIB)
#define CHUNK_SIZE (256 * KIB)

#define NOTE_SECTION ".note.gnu.build-id"

static const u8 marker[MAX_BUILD_ID_SIZE - sizeof(XXH128_canonical_t)] = { 'p', 'd', 'i', 'd' };

bool is_content_id(const struct build_id *id)
{
	return !memcmp(id->bytes + sizeof(XXH128_canonical_t), marker, sizeof(marker));
}

/* Passes the whole file to `add`. Returns false if the file is too large or cannot be read. */
static bool read_chunks(int fd, void (*add)(void *state, struct span chunk), void *state)
{
	auto_free u8 *chunk = xresize(NULL, CHUNK_SIZE, 1);
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || (u64)status.st_size > MAX_HASHED_SIZE)
		return false;
	for (off_t at = 0; at < status.st_size; at += size) {
		if ((size = read_at(fd, chunk, CHUNK_SIZE, at)) <= 0)
			return false;
		add(state, (struct span){ chunk, size });
	}
	return true;
}

static void add_to_hash(void *state, struct span chunk)
{
	XXH3_128bits_update(state, chunk.data, chunk.size);
}

struct build_id content_id_make(int fd, const struct elf_facts *facts)
{
	struct build_id id = { 0 };
	XXH128_canonical_t hash;
	XXH3_state_t *state;

	if (facts->id.size || !facts->is_linked || !facts->has_code || facts->is_cut_short)
		return id;
	state = allocated(XXH3_createState());
	XXH3_128bits_reset(state);
	if (read_chunks(fd, add_to_hash, state)) {
		XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
		memcpy(id.bytes, &hash, sizeof(hash));
		memcpy(id.bytes + sizeof(hash), marker, sizeof(marker));
		id.size = MAX_BUILD_ID_SIZE;
	}
	XXH3_freeState(state);
	return id;
}

bool elf_matches_id(int fd, const struct elf_facts *facts, const struct build_id *id)
{
	const struct build_id own =
		!facts->id.size && is_content_id(id) ? content_id_make(fd, facts) : facts->id;

	return build_id_equal(&own, id);
}

static void add_to_crc(void *state, struct span chunk)
{
	uLong *crc = state;

	*crc = crc32(*crc, chunk.data, chunk.size);
}

bool elf_matches_debug_link(int fd, const struct elf_facts *code)
{
	uLong crc = 0;

	return *code->debug_link && read_chunks(fd, add_to_crc, &crc) &&
	       crc == code->debug_link_crc;
}

bool elf_append_build_id(int fd, const struct build_id *id)
{
	on_scope_exit(section_table_release) struct section_table table = { 0 };
	auto_buffer struct buffer note = { 0 };
	Elf *elf = elf_open(fd);
	const bool is_read = section_table_read(&table, elf);
	struct stat status;
	u64 start;

	elf_end(elf);
	if (!is_read || fstat(fd, &status))
		return false;
	note.swap = table.swap;
	buffer_put_u32(&note, sizeof(ELF_NOTE_GNU));
	buffer_put_u32(&note, id->size);
	buffer_put_u32(&note, NT_GNU_BUILD_ID);
	buffer_put(&note, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	buffer_put(&note, id->bytes, id->size);
	start = align_up(status.st_size, sizeof(u64));
	section_table_add(&table, (GElf_Shdr){ section_table_add_name(&table, NOTE_SECTION),
					       SHT_NOTE, .sh_offset = start, .sh_size = note.size,
					       .sh_addralign = 4 });
	return write_at(fd, note.data, note.size, start) &&
	       section_table_write(&table, fd, start + note.size);
}
