/* Can these captures be judged by the criteria? */
#pragma once

#include "capture.h"
#include "pd-cat/select/criteria.h"

/* "cycles" stands for cycles:u and cycles:P too. */
bool event_has_name(const struct event *event, const char *name);

/* Refuses criteria that the captures give nothing to judge by, and resolves shares of time. */
must_check struct error *criteria_check(struct criteria *criteria, const struct capture *captures,
					size_t count);
