/* Recognizes mapped files whose code only a jitdump or a perf map can name. */
#pragma once

#include "pd-inject-jit/env.h"

/*
 * Tells whether a mapped file is not an ELF binary, and so counts as anonymous memory. A file is
 * opened to find out only if its process `is_runtime`.
 */
bool is_raw_code_file(const struct jit_env *env, const struct mmap *mmap, bool is_runtime);
