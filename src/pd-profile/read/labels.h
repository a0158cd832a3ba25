/* Gives each sample its value for each key of --by. */
#pragma once

#include "capture.h"

/* Returns the capture's host or file, or NULL if --by does not have that key. */
const char *capture_label(const struct capture *capture, enum label_kind kind);

const struct group *capture_find_group(struct capture *capture, struct run_set *runs,
				       const struct resolved_sample *sample);

/* Notes the path that a CGROUP record gives to a cgroup's id. */
void capture_note_cgroup(struct capture *capture, const struct record *rec);

void capture_release_labels(struct capture *capture);
