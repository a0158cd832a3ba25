/* Runs an FDE's instructions, which build the rule for each address of its function in turn. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/rule.h"

/* Sets the rule for an address that `fde` covers. Returns the number of instructions run. */
size_t cfi_compile_rule(const struct cfi *cfi, const struct fde *fde,
			const struct unwind_arch *arch, u64 address, struct frame_rule *rule);
