#include "buildid/cache/tar_entry.h"

#include "base/os/io.h"
#include "buildid/elf_file.h"

#define RANK_PER_FORM 4

static void part_release(struct stored_part *part)
{
	if (part->rank != RANK_ABSENT)
		close_fd(&part->fd);
}

void tar_entry_free(struct tar_entry *entry)
{
	for (enum cache_part part = 0; part < NR_CACHE_PARTS; part++)
		part_release(&entry->parts[part]);
	free(entry);
}

struct stored_part stored_part_rank(int fd, const struct build_id *id, enum cache_part part)
{
	const struct elf_facts facts = elf_examine(fd);
	const int detail = 2 * facts.has_dwarf + facts.has_symbols;
	const int fullness = part == PART_ELF ? (int)(FORM_PACKED - facts.form) : 0;

	if (cache_part_fault(fd, id, part))
		return (struct stored_part){ RANK_FAULTY };
	return (struct stored_part){ RANK_SOUND + RANK_PER_FORM * fullness + detail, detail };
}

bool tar_entry_gains(const struct tar_entry *entry, enum cache_part part,
		     const struct stored_part *new)
{
	return !entry || new->rank > entry->parts[part].rank ||
	       (part == PART_ELF &&
		new->detail > MAX(entry->parts[part].detail, entry->parts[PART_DEBUG].detail));
}

bool tar_entry_has_size(const struct tar_entry *entry, enum cache_part part, u64 size)
{
	return entry && entry->parts[part].rank >= RANK_SOUND && entry->parts[part].size == size;
}

/* Takes over `new`, and returns whichever of it and `*held` is not kept. */
static struct stored_part keep_better(struct stored_part *held, struct stored_part new)
{
	const struct stored_part old = *held;

	if (new.rank <= old.rank)
		return new;
	*held = new;
	return old;
}

void tar_entry_add(struct tar_entry *entry, enum cache_part part, struct stored_part new)
{
	struct stored_part other = keep_better(&entry->parts[part], new);

	if (part == PART_ELF && other.detail > entry->parts[part].detail) {
		other.rank = RANK_SOUND + other.detail;
		other = keep_better(&entry->parts[PART_DEBUG], other);
	}
	part_release(&other);
}

struct tar_entry *tar_entry_find(struct tar_entry *entries, const struct build_id *id)
{
	struct tar_entry *entry;

	HASH_FIND(hh, entries, id->bytes, sizeof(id->bytes), entry);
	return entry;
}

struct tar_entry *tar_entry_find_or_add(struct tar_entry **entries, const struct build_id *id)
{
	struct tar_entry *entry = HASH_FINDNEW((*entries), id.bytes, id->bytes, sizeof(id->bytes));

	entry->id.size = id->size;
	return entry;
}
