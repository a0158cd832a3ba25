#pragma once

#include <stdbool.h>

/* A name that would be longer stays mangled. */
#define MAX_DEMANGLED_SIZE 65536

/* A Rust, C++ or Java name as its source has it; any other as it is. The caller frees it. */
char *demangle(const char *name);

/* Only Rust and C++; false for any other. */
bool demangle_native(const char *name, char text[MAX_DEMANGLED_SIZE]);
