/* DWARF's numbers are in each psABI, and perf's are in arch/ARCH/include/uapi/asm/perf_regs.h. */
#include "unwind/arch.h"

#include <elf.h>

#include "base/text.h"

#define REGS_ABI_32 1

/* perf record --call-graph dwarf samples these registers. */
#define ALL_REGS_X86_64 0xff0fff
#define ALL_REGS_ARM64 0x1ffffffff

const struct unwind_arch unwind_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.sp = 7,
	.fp = 6,
	.ip = 16,
	.return_address = 16,
	.nr_regs = 17,
	.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
};

const struct unwind_arch unwind_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.sp = 4,
	.fp = 5,
	.ip = 8,
	.return_address = 8,
	.nr_regs = 9,
	.perf_numbers = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
};

const struct unwind_arch unwind_arm64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.sp = 31,
	.fp = 29,
	.ip = 32,
	.return_address = 30,
	.nr_regs = 33,
	.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			  17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
};

const struct unwind_arch *unwind_arch_of_event(const struct header *header,
					       const struct event *event)
{
	const char *name = header_string(header, FEATURE_ARCH);
	const u64 sampled = attr_get(&event->attr, ATTR_REGS_USER);

	/* An old pipe has no features, but no other architecture has these sets of registers. */
	if (name ? !strcmp(name, "x86_64") : sampled == ALL_REGS_X86_64)
		return &unwind_x86_64;
	if (name ? glob_matches("aarch64*", name) || !strcmp(name, "arm64") :
		   sampled == ALL_REGS_ARM64)
		return &unwind_arm64;
	/* A 32-bit perf may report i686 on a 64-bit kernel, so the ABI decides for all of x86. */
	return name && glob_matches("i?86", name) ? &unwind_x86_64 : NULL;
}

const struct unwind_arch *unwind_arch_of_process(const struct unwind_arch *kernel, u64 abi)
{
	if (!(abi & REGS_ABI_32))
		return kernel;
	return kernel == &unwind_x86_64 ? &unwind_i386 : NULL;
}

bool event_samples_register(const struct event *event, const struct unwind_arch *arch,
			    unsigned int reg)
{
	return (event->sample_type & SAMPLE_REGS_USER) &&
	       (attr_get(&event->attr, ATTR_REGS_USER) & BIT(arch->perf_numbers[reg]));
}

void unwind_regs_load(struct unwind_regs *regs, const struct unwind_arch *arch,
		      const struct event *event, struct span sampled)
{
	const u64 mask = attr_get(&event->attr, ATTR_REGS_USER);
	u64 values[NR_UNWIND_REGS];

	/* A sample holds its registers in the order of their bits. */
	for (u64 left = mask & (BIT(NR_UNWIND_REGS) - 1); left; left &= left - 1) {
		values[__builtin_ctzll(left)] = load_u64(sampled.data, event->attr.swap);
		sampled.data += sizeof(u64);
	}
	*regs = (struct unwind_regs){ 0 };
	for (unsigned int reg = 0; reg < arch->nr_regs; reg++) {
		const unsigned int number = arch->perf_numbers[reg];

		if (mask & BIT(number))
			regs_set(regs, reg,
				 arch->word_size == sizeof(u32) ? (u32)values[number] :
								  values[number]);
	}
}
