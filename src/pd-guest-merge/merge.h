/*
 * A run with guests. They are read first. Nothing can be written until the host has
 * told enough: its events, a vCPU thread of each guest, and, if an offset is to be
 * fitted, all its context switches. So a file is surveyed and then read again, and
 * a stream's records are held in a spool until then, and pass at once from then on.
 */
#pragma once

#include "cli/options.h"
#include "options.h"

must_check struct error *merge_guests(const struct options *options, const struct request *request);
