/*
 * Works out from the samples which mappings were hit, on the host and in each guest. Samples are
 * noted as they arrive; only the changes to mappings and processes are put in order of time.
 */
#pragma once

#include "buildid/binary.h"
#include "format/sample_run.h"
#include "preview.h"
#include "sampled_pages.h"
#include "stream/rounds.h"

struct hits {
	const struct header *header;
	bool all_are_hit;
	mapping_visitor *on_hit;
	void *context;

	struct machines machines;
	struct machine_pages *machine_pages; /* A list of the `priv` of every machine. */
	struct machine_pages *host;
	struct page_logs logs;
	struct largest_mappings largest;
	struct mapping unhit_kernel; /* The host's kernel, until a run of samples has hit it. */
	struct order pending; /* The changes and first uses that wait for their round to end. */
	struct error *push_error;
	struct rounds rounds;

	bool looks_ahead; /* Set this before the first record, to use hits_look_ahead(). */
	struct preview preview;
};

/* `on_hit` is called for each mapping that was hit, maybe often, before the mapping goes away. */
void hits_init(struct hits *hits, const struct header *header, bool all_are_hit,
	       mapping_visitor *on_hit, void *context);

/* Every record goes to one of these functions. After an error, hits may be missing. */
must_check struct error *hits_note_run(struct hits *hits, const struct sample_run *run);
must_check struct error *hits_note(struct hits *hits, const struct record *rec);
must_check struct error *hits_note_change(struct hits *hits, const struct change *change);

/* Reports the likely hits up to `time`, without waiting for rounds or for mappings to go away. */
must_check struct error *hits_look_ahead(struct hits *hits, u64 time);

/*
 * Marks the binaries that are still needed, except for those of the changes from the horizon on.
 * Returns the number of mappings visited.
 */
size_t hits_mark_binaries(const struct hits *hits);

/*
 * Reports the hits in the mappings that remain and the samples in no binary, and frees
 * everything.
 */
must_check struct error *hits_finish(struct hits *hits);
