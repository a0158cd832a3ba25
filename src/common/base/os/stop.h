/*
 * SIGINT, SIGTERM and SIGHUP.
 *
 * Ctrl-C reaches a whole pipeline, and perf record then writes its last
 * records, so a tool that reads a pipe lets the first signal pass. The next
 * one asks it to stop, which it does at its next read, finishing its output.
 * One more kills the tool, in case it is stuck.
 */
#pragma once

#include "base/error.h"

void stop_catch_signals(bool let_first_pass);

/* Returns the signal that asked the tool to stop, or 0. */
int stop_signal(void);

/* Returns ERROR_STOPPED if a signal has asked the tool to stop. */
must_check struct error *stop_check(void);

/* Waits until `fd` is readable or the tool must stop. Returns false on timeout (-1: none). */
bool stop_or_readable(int fd, int timeout_ms);

/* Ends the tool by the signal's default action, so that its parent sees why. */
_Noreturn void die_by_signal(int number);
