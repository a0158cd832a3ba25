/*
 * V8's built-in functions lie inside its binary, which V8 maps a second time, nearer to its
 * JIT code. libdw can unwind neither through an image inside a binary, nor through a binary at
 * two addresses. So the image is mapped over the second copy.
 */
#pragma once

#include "pd-inject-jit/env.h"

/* Moves a function in a mapped file to the file's second copy, or returns false. */
bool relocate_v8_builtin(const struct process *process, struct replay_item *item);
