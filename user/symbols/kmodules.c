// SPDX-License-Identifier: GPL-2.0
#include "symbols/kmodules.h"

#include <linux/bpf.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/kallsyms.h"
#include "sys/procfs.h"

#define PAGE_SIZE	UINT64_C(4096)
#define MAX_FUNCTION	(UINT64_C(1) << 20)
#define MAX_PARTS	256	/* functions of one BPF program */
#define HIDDEN_AFTER	256	/* addresses of zero: per-CPU symbols account for a few */

void kernel_read_modules(struct kernel_modules *modules)
{
	PROC_LINES(lines, "/proc/modules");
	char state[16], address[24];

	modules->list.count = 0;
	while (proc_lines_next(&lines)) {
		struct kernel_module module = {};

		if (sscanf(lines.line, "%63s %*s %*s %*s %15s %23s", module.name, state, address) !=
		    3)
			continue;
		module.address = strtoull(address, NULL, 16);
		module.state = !strcmp(state, "Loading") ? KERNEL_LOADING :
			       !strcmp(state, "Unloading") ? KERNEL_UNLOADING : KERNEL_LIVE;
		*array_push(&modules->list) = module;
	}
	modules->uevents = (uint64_t)read_number("/sys/kernel/uevent_seqnum", 0);
}

uint64_t kernel_module_identity(const char *name)
{
	struct stat status;
	char path[96];

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return stat(path, &status) ? 0 : status.st_ino;
}

void kernel_build_id(const char *module, char text[BUILD_ID_SIZE])
{
	char path[128] = "/sys/kernel/notes";
	uint8_t notes[4096];
	size_t size = 0;
	FILE *file;

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	file = fopen(path, "re");
	if (file) {
		size = fread(notes, 1, sizeof(notes), file);
		fclose(file);
	}
	text[0] = '\0';
	build_id_from_notes(text, (struct bytes){ notes, size }, 4);
}

struct listed {
	uint64_t address;
	uint64_t size;		/* 0 if unknown */
	bool function;
	char *name, *owner;
};

/* The best alias comes last. init_module and cleanup_module are aliases of other functions. */
static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: a->function - b->function ?:
	       compare_u64(strspn(b->name, "_."), strspn(a->name, "_.")) ?:
	       !!strstr(b->name, "_module") - !!strstr(a->name, "_module") ?:
	       strcmp(b->name, a->name);
}

/* The list has no sizes. Past an owner's last function lies a hole that others may have used. */
static uint64_t size_before(const struct listed *entry, const struct listed *next)
{
	uint64_t in_page = PAGE_SIZE - entry->address % PAGE_SIZE;
	uint64_t gap = next ? next->address - entry->address : in_page;

	if (next && next->function && gap <= MAX_FUNCTION && !strcmp(entry->owner, next->owner))
		return gap;
	return MIN(gap, in_page);
}

static void measure_program(uint32_t id, struct listed *list, size_t count)
{
	uint64_t starts[MAX_PARTS] = {};
	uint32_t sizes[MAX_PARTS] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_PARTS, .jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MAX_PARTS, .jited_func_lens = (uintptr_t)sizes,
	};
	union bpf_attr attr = { .prog_id = id };
	int fd = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &attr, sizeof(attr.prog_id));

	if (fd < 0)
		return;
	attr.info = (typeof(attr.info)){ (uint32_t)fd, sizeof(info), (uintptr_t)&info };
	syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr.info));
	close(fd);
	for (size_t i = 0; i < MAX_PARTS && starts[i]; i++) {
		size_t after = partition_point(k, count, list[k].address <= starts[i]);

		if (after && list[after - 1].address == starts[i])
			list[after - 1].size = sizes[i];
	}
}

/* Root can ask for the sizes of BPF programs. */
static void measure_programs(struct listed *list, size_t count)
{
	size_t size = offsetof(union bpf_attr, open_flags);
	union bpf_attr attr = {};

	while (!syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &attr, size)) {
		measure_program(attr.next_id, list, count);
		attr.start_id = attr.next_id;
	}
}

void kernel_list_symbols(const char *path,
			 void (*visit)(void *context, const struct symbol *symbol), void *context)
{
	__autofree ARRAY(struct listed) all = {};
	PROC_LINES(lines, "%s", path);
	struct kallsyms_line line;

	for (int zeroes = 0; zeroes < HIDDEN_AFTER && proc_lines_next(&lines);) {
		zeroes += !strncmp(lines.line, "0000000000000000", 16);
		if (strchr(lines.line, '\t') && kallsyms_parse(lines.line, &line) && line.address)
			*array_push(&all) = (struct listed){ line.address, 0, line.is_text,
							     xstrdup(line.name),
							     xstrdup(line.owner) };
	}
	array_sort(all.items, all.count, sizeof(*all.items), compare_listed);
	if (all.count)
		measure_programs(all.items, all.count);
	array_for_each(item, &all) {
		const struct listed *next = item + 1 < all.items + all.count ? item + 1 : NULL;
		struct symbol symbol = {
			.start = item->address,
			.size = item->size ?: size_before(item, next),
			.name = item->name,
			.owner = item->owner,
		};

		if (item->function && symbol.size)
			visit(context, &symbol);
		free(item->name);
		free(item->owner);
	}
}
