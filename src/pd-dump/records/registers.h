#pragma once

#include "format/header/header.h"

/* The names of the recorded machine's registers by their bits, as words; "" if it is unknown. */
const char *register_names(const struct header *header);
