/* Turns a session's frames into the profile's locations. */
#pragma once

#include "pd-profile/profile.h"

/* `object` is NULL for addresses at which nothing is mapped. */
const struct code_file *code_file_of(struct profile *profile, struct session *session,
				     const struct mapped_object *object);

/* Names a frame in `file`. This is slow, and location_cache.h keeps its results. */
const struct location *location_of_frame(struct profile *profile, struct session *session,
					 const struct code_file *file, const struct frame *frame);

/* Returns a location that stands for no code, such as a guest's name. */
const struct location *location_of_text(struct profile *profile, const char *text);

bool object_is_jit(const struct mapped_object *object);

/* Frees the profile's locations, and the functions and files that they point to. */
void locations_release(struct profile *profile);
