/* The architectures that can be unwound, and their registers under DWARF's numbers. */
#pragma once

#include "format/header/header.h"
#include "format/sample.h"

/* arm64 has the most registers: x0 to x30, sp and pc. */
#define NR_UNWIND_REGS 33

struct unwind_arch {
	u16 elf_machine;
	u8 word_size;
	u8 sp, fp, ip;
	u8 return_address; /* The link register, or `ip` if a call pushes its return address. */
	u8 nr_regs;
	u8 perf_numbers[NR_UNWIND_REGS]; /* Each register's bit in sample_regs_user. */
};

extern const struct unwind_arch unwind_x86_64, unwind_i386, unwind_arm64;

struct unwind_regs {
	u64 known; /* A bit for each register that has a value. */
	u64 values[NR_UNWIND_REGS];
};

static inline bool arch_has_link_register(const struct unwind_arch *arch)
{
	return arch->return_address != arch->ip;
}

static inline bool regs_have(const struct unwind_regs *regs, u64 reg)
{
	return reg < NR_UNWIND_REGS && (regs->known & BIT(reg));
}

static inline void regs_set(struct unwind_regs *regs, unsigned int reg, u64 value)
{
	regs->values[reg] = value;
	regs->known |= BIT(reg);
}

/* Returns the 64-bit architecture of the family that recorded the event, or NULL. */
const struct unwind_arch *unwind_arch_of_event(const struct header *header,
					       const struct event *event);

/* Returns the architecture of a sampled process, given its registers' ABI. It may be NULL. */
const struct unwind_arch *unwind_arch_of_process(const struct unwind_arch *kernel, u64 abi);

/* Returns true if the event samples the register. */
bool event_samples_register(const struct event *event, const struct unwind_arch *arch,
			    unsigned int reg);

/* Loads a sample's FIELD_REGS_USER, which must not be empty. */
void unwind_regs_load(struct unwind_regs *regs, const struct unwind_arch *arch,
		      const struct event *event, struct span sampled);
