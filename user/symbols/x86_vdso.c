// SPDX-License-Identifier: GPL-2.0
#include "symbols/x86_vdso.h"

#include <asm/prctl.h>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/procfs.h"
#include "sys/sandbox.h"

/* Calls @visit for each mapping of ours whose name begins with @name. */
static void each_mapping(const char *name, void (*visit)(const void *start, size_t size))
{
	PROC_LINES(maps, "/proc/self/maps");
	char *end;

	while (proc_lines_next(&maps)) {
		uintptr_t start = strtoull(maps.line, &end, 16);

		if (strstr(maps.line, name) && !strchr(maps.line, '/'))
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			visit((void *)start, strtoull(end + 1, NULL, 16) - start);
	}
}

static void unmap(const void *start, size_t size)
{
	munmap((void *)start, size);
}

/* In a child: once its own vdso is unmapped, arch_prctl() will map the 32-bit one. */
static void swap_and_send(void *context)
{
	(void)context;
	each_mapping(" [vvar", unmap);
	each_mapping(" [vdso]", unmap);
	if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, 0) > 0)
		each_mapping(" [vdso]", sandbox_send);
}

static int file_of(const void *image, size_t size)
{
	int fd = size ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && pwrite(fd, image, size, 0) != (ssize_t)size)
		close_fd(&fd);
	return fd;
}

int vdso_open(bool is_32bit)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	uint64_t reserve_ns = 0;
	struct sandbox sandbox = { swap_and_send, NULL, -1, 10 * NSEC_PER_SEC, &reserve_ns, {} };
	int fd = -1;

	if (!is_32bit && own)
		fd = file_of(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize);
	else if (is_32bit && sandbox_run(&sandbox))
		fd = file_of(sandbox.output.items, sandbox.output.count);
	free(sandbox.output.items);
	return fd;
}
