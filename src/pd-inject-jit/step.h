#pragma once

#include "machine/change.h"

/* What waits its turn in time: a change that the stream told of, or a function from a dump. */
struct step {
	struct change change; /* for a function, a MAP whose object is its struct dump_image */
	struct dump *dump;    /* NULL if it is from the stream */
	u64 moved_from;	      /* if the function is not new, its old address */
};
