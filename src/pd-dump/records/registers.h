#pragma once

#include "format/header/header.h"

/* Returns the name for each of the 64 bits of a register mask. An unknown name is NULL. */
const char *const *register_names(const struct header *header);
