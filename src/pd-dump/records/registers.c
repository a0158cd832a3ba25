/* The names are in the order of arch/ARCH/include/uapi/asm/perf_regs.h. */
#include <fnmatch.h>

#include "sample_parts.h"

#define NR_BITS 64

// clang-format off
static const char *const x86[NR_BITS] = {
	"AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS", "DS", "ES",
	"FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15",
};
static const char *const arm64[NR_BITS] = {
	"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
	"x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
	"x27", "x28", "x29", "lr", "sp", "pc",
};
static const char *const arm[NR_BITS] = {
	"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "fp", "ip", "sp", "lr",
	"pc",
};
static const char *const powerpc[NR_BITS] = {
	"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13",
	"r14", "r15", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26",
	"r27", "r28", "r29", "r30", "r31", "nip", "msr", "orig_r3", "ctr", "link", "xer", "ccr",
	"softe", "trap", "dar", "dsisr", "sier", "mmcra",
};
static const char *const riscv[NR_BITS] = {
	"pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
	"a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
	"t5", "t6",
};
// clang-format on
static const char *const unknown[NR_BITS];

static const struct {
	const char *pattern;
	const char *const *names;
} architectures[] = { { "x86*", x86 },	  { "i?86", x86 }, { "aarch64*", arm64 },
		      { "arm64", arm64 }, { "arm*", arm }, { "ppc*", powerpc },
		      { "riscv*", riscv } };

const char *const *register_names(const struct header *header)
{
	const char *arch = header_string(header, FEATURE_ARCH);

	for (size_t i = 0; arch && i < ARRAY_SIZE(architectures); i++)
		if (!fnmatch(architectures[i].pattern, arch, 0))
			return architectures[i].names;
	return unknown;
}
