/*
 * What /proc and /sys say about a kernel. `root` holds proc/ and sys/, or copies,
 * as a guest's directory does; it is AT_FDCWD for the running kernel.
 */
#pragma once

#include "base/os/lines.h"
#include "host/locate.h"

#define KALLSYMS "/proc/kallsyms"
#define KERNEL_IS_HIDDEN \
	"its addresses are hidden; that takes CAP_SYSLOG, and kernel.kptr_restrict below 2"

struct kernel_symbol {
	u64 address; /* 0 if we lack the privilege to see addresses. */
	char type;
	const char *name;
	size_t length;	    /* The length of the name. */
	const char *module; /* The module's "[name]", or NULL. */
};

bool kallsyms_next(struct lines *kallsyms, struct kernel_symbol *symbol);

/* Takes over `fd`. Returns the symbol's address, or 0 if it is missing or hidden from us. */
u64 kallsyms_address_of(int fd, const char *symbol);

static inline u64 kernel_address_of(int root, const char *symbol)
{
	return kallsyms_address_of(open_in_root(root, KALLSYMS), symbol);
}

struct kernel_module {
	char name[64]; /* The name, in square brackets. */
	u64 start, size;
};

bool modules_next(struct lines *modules, struct kernel_module *module);

/* Reads the build id of the kernel (`name` is KERNEL_PATH) or of a loaded module ("[name]"). */
bool kernel_read_build_id(int root, const char *name, struct build_id *id);

/* Returns a copy of the running kernel's vdso, VDSO_PATH or COMPAT_VDSO_PATH, or -1. */
int kernel_open_vdso(const char *name);
