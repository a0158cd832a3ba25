#pragma once

#include <stdbool.h>

/* A name that is longer, or would be once demangled, stays mangled. */
#define MAX_DEMANGLED_SIZE 65536

/* Demangles a Rust, C++, Java or OCaml name, and copies any other. The caller frees the result. */
char *demangle(const char *name);

/* Demangles a Rust or C++ name. Returns false for any other. */
bool demangle_native(const char *name, char text[MAX_DEMANGLED_SIZE]);
