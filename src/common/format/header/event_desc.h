/* The EVENT_DESC feature, where a file keeps its events' names. */
#pragma once

#include "format/header/header.h"

/* Names the events that have no name yet. */
void event_desc_read(struct header *header);

/* Makes the feature give the events' present names. If it does, it stays as it is. */
void event_desc_update(struct header *header);
