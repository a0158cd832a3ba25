/* Applies the records that change a session's threads and mappings. */
#pragma once

#include "session/session.h"

/* Ignores records of other types. A malformed record changes nothing, and gives an error. */
must_check struct error *session_apply(struct session *session, const struct record *rec);
