/* Copies the running kernel's vdsos, which exist only in the memory of processes. */
#include "host/kernel.h"

#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/os/io.h"

#if defined(__x86_64__)
#define COMPAT_MACHINE EM_386
#define COMPAT_FLAGS 0
#elif defined(__aarch64__)
#define COMPAT_MACHINE EM_ARM
#define COMPAT_FLAGS EF_ARM_EABI_VER5
#else
#define COMPAT_MACHINE EM_NONE
#define COMPAT_FLAGS 0
#endif

#define LOAD_ADDRESS 0x100000

static int copy_own_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);

	/* The vdso ends with its section headers. */
	return vdso ? open_in_memory(vdso,
				     vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize,
				     0644) :
		      -1;
}

static int copy_vdso_of(pid_t pid)
{
	auto_free char *path = xasprintf("/proc/%d/mem", pid);
	auto_close int memory = open(path, O_RDONLY | O_CLOEXEC);
	auto_free u8 *bytes = NULL;
	struct proc_mapping vdso;
	ssize_t size;

	if (memory < 0 || !proc_find_vdso(pid, &vdso))
		return -1;
	bytes = xresize(NULL, vdso.end - vdso.start, 1);
	size = read_at(memory, bytes, vdso.end - vdso.start, vdso.start);
	return size > 0 ? open_in_memory(bytes, size, 0644) : -1;
}

/* Returns a 32-bit program that has no code. */
static int open_empty_program(void)
{
	const struct {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
	} program = {
		{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
			       EV_CURRENT },
		  .e_type = ET_EXEC,
		  .e_machine = COMPAT_MACHINE,
		  .e_version = EV_CURRENT,
		  .e_entry = LOAD_ADDRESS,
		  .e_phoff = sizeof(Elf32_Ehdr),
		  .e_flags = COMPAT_FLAGS,
		  .e_ehsize = sizeof(Elf32_Ehdr),
		  .e_phentsize = sizeof(Elf32_Phdr),
		  .e_phnum = 1 },
		{ .p_type = PT_LOAD,
		  .p_vaddr = LOAD_ADDRESS,
		  .p_filesz = sizeof(program),
		  .p_memsz = sizeof(program),
		  .p_flags = PF_R },
	};

	return open_in_memory(&program, sizeof(program), 0700);
}

/*
 * The recorded 32-bit process may have gone, so this starts one of our own. Being traced, it stops
 * as soon as the kernel has loaded it, and never runs an instruction.
 */
static int copy_compat_vdso(void)
{
	auto_close int program = COMPAT_MACHINE == EM_NONE ? -1 : open_empty_program();
	char name[] = "pd-vdso32", *const arguments[] = { name, NULL };
	const pid_t child = program < 0 ? -1 : fork();
	int status, fd;
	sigset_t none;

	if (!child) {
		/* The calling thread may block signals, and it is SIGTRAP that stops the child. */
		sigemptyset(&none);
		if (!sigprocmask(SIG_SETMASK, &none, NULL) &&
		    !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			fexecve(program, arguments, arguments + 1);
		_exit(1);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFSTOPPED(status))
		return -1;
	fd = WSTOPSIG(status) == SIGTRAP ? copy_vdso_of(child) : -1;
	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return fd;
}

int kernel_open_vdso(const char *name)
{
	return !strcmp(name, COMPAT_VDSO_PATH) ? copy_compat_vdso() : copy_own_vdso();
}
