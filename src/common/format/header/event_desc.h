/* The EVENT_DESC feature, where a file keeps its events' names. */
#pragma once

#include "format/header/header.h"

/* Names the events that have no name yet. */
void event_desc_read(struct header *header);

/* Rewrites the feature if its names differ from the events' present names. */
void event_desc_update(struct header *header);
