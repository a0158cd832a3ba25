# An x86-64 library of functions that are only ever unwound. t/lib/stacks.py links it.
# Each function has 16 bytes, and a test's return addresses point into their middles.

	.macro function name, rules:vararg
	.globl \name
	.type \name, @function
\name:	.cfi_startproc
	.irp rule, \rules
	\rule
	.endr
	.fill 16, 1, 0x90
	.cfi_endproc
	.size \name, 16
	.endm

	.text
	function plain, ""
	function outermost, ".cfi_undefined rip"
	function saves_rbx, ".cfi_def_cfa_offset 16", ".cfi_offset rbx, -16"
	function has_popped_rbx, ".cfi_offset rbx, -16"
	function by_rbx, ".cfi_def_cfa rbx, 8"
	function by_rbp, ".cfi_def_cfa rbp, 16", ".cfi_offset rbp, -16"
	function remembers, ".cfi_remember_state", ".cfi_def_cfa_offset 80", ".cfi_restore_state"
	function trampoline, ".cfi_signal_frame"

	# The CFA is rsp + ((7 * 6 - 2) / 5 << 1 >> 1), by way of a swap and a branch.
	function computes, ".cfi_escape 0x0f, 23, 0x37, 0x36, 0x1e, 0x32, 0x16, 0x1c, 0x1f, 0x35, 0x1b, 0x31, 0x24, 0x31, 0x25, 0x77, 0, 0x22, 0x31, 0x28, 2, 0, 0x23, 64, 0x96"

	# The rules of the remaining functions are bad.
	function loops, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff"
	function divides_by_zero, ".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b"
	function underflows, ".cfi_escape 0x0f, 1, 0x22"
	function stands_still, ".cfi_def_cfa_offset 0", ".cfi_offset rip, 0"
	function never_reads, ".cfi_same_value rip"
	function unknown_opcode, ".cfi_escape 0x3e"

	.globl no_table
	.type no_table, @function
no_table: .fill 16, 1, 0x90
	.size no_table, 16
