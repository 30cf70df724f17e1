// SPDX-License-Identifier: GPL-2.0
#include "symbols/vdso.h"

#include <asm/prctl.h>
#include <elf.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/worker.h"

/* Calls @visit for each mapping of ours whose name begins with @name. */
static void each_mapping(const char *name, void (*visit)(void *start, size_t size))
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL, *end;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		uintptr_t start = strtoull(line, &end, 16);

		if (strstr(line, name) && !strchr(line, '/'))
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			visit((void *)start, strtoull(end + 1, NULL, 16) - start);
	}
	if (maps)
		fclose(maps);
	free(line);
}

static void unmap(void *start, size_t size)
{
	munmap(start, size);
}

static void send_image(void *start, size_t size)
{
	worker_send(start, size);
}

/* The call that restores checkpoints maps either image into a process that has none. */
static void swap_and_send(void *context)
{
	(void)context;
	each_mapping(" [vvar", unmap);
	each_mapping(" [vdso]", unmap);
	if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, 0) > 0)
		each_mapping(" [vdso]", send_image);
}

static void *copy_narrow(size_t *size)
{
	uint64_t reserve_ns = 0;
	struct worker worker = { swap_and_send, NULL, -1, 10 * NSEC_PER_SEC, &reserve_ns, {} };

	if (worker_run(&worker) && worker.output.count) {
		*size = worker.output.count;
		return worker.output.items;
	}
	free(worker.output.items);
	return NULL;
}

static void *copy_own(size_t *size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	*size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return xmemdup(header, *size, *size);
}

int vdso_open(bool narrow)
{
	size_t size = 0;
	void *image = narrow ? copy_narrow(&size) : copy_own(&size);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && pwrite(fd, image, size, 0) != (ssize_t)size) {
		close(fd);
		fd = -1;
	}
	free(image);
	return fd;
}
