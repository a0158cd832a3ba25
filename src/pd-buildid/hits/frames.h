/* Notes the code addresses of samples in the pages of their process and of its kernel. */
#pragma once

#include "format/sample_run.h"
#include "sampled_pages.h"

/* Takes a SAMPLE or CALLCHAIN_DEFERRED record that has an event. `ip` is a sample's own address. */
must_check struct error *frames_note_record(struct process_pages *user,
					    struct process_pages *kernel, const struct record *rec,
					    u64 ip);

void frames_note_run(struct process_pages *user, struct process_pages *kernel,
		     struct largest_mappings *largest, const struct sample_run *run);
