// SPDX-License-Identifier: GPL-2.0
#include "profile/kernel.h"

#include <ctype.h>
#include <elf.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_SIZE	UINT64_C(4096)
#define MAX_FUNCTION	(UINT64_C(1) << 20)
#define MAX_PARTS	256	/* functions of one BPF program */
#define HIDDEN_AFTER	256	/* addresses of zero: per-CPU symbols account for a few */

void kernel_read_modules(struct kernel_modules *modules)
{
	FILE *file = fopen("/proc/modules", "re");
	char *line = NULL, state[16], address[24];
	size_t size = 0;

	modules->list.count = 0;
	while (file && getline(&line, &size, file) > 0) {
		struct kernel_module module = {};

		if (sscanf(line, "%63s %*s %*s %*s %15s %23s", module.name, state, address) != 3)
			continue;
		module.address = strtoull(address, NULL, 16);
		module.state = !strcmp(state, "Loading") ? KERNEL_LOADING :
			       !strcmp(state, "Unloading") ? KERNEL_UNLOADING : KERNEL_LIVE;
		*array_push(&modules->list) = module;
	}
	if (file)
		fclose(file);
	free(line);
	modules->uevents = (uint64_t)read_number("/sys/kernel/uevent_seqnum", 0);
}

uint64_t kernel_module_identity(const char *name)
{
	struct stat status;
	char path[96];

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return stat(path, &status) ? 0 : status.st_ino;
}

void kernel_build_id(const char *module, char text[KERNEL_BUILD_ID_SIZE])
{
	char path[128] = "/sys/kernel/notes";
	unsigned char notes[4096];
	size_t size = 0;
	Elf32_Nhdr note;
	FILE *file;

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	file = fopen(path, "re");
	if (file) {
		size = fread(notes, 1, sizeof(notes), file);
		fclose(file);
	}
	text[0] = '\0';
	for (size_t at = 0, body; at + sizeof(note) <= size;
	     at = body + roundup(note.n_descsz, 4UL)) {
		memcpy(&note, notes + at, sizeof(note));
		body = at + sizeof(note) + roundup(note.n_namesz, 4UL);
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    body + note.n_descsz > size || note.n_descsz > KERNEL_BUILD_ID_SIZE / 2 ||
		    memcmp(notes + at + sizeof(note), ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			snprintf(text + 2 * i, 3, "%02x", notes[body + i]);
		return;
	}
}

struct listed {
	uint64_t address;
	uint64_t size;		/* 0 if unknown */
	bool function;
	char *name, *owner;	/* in one allocation */
};

/* Of aliases the best comes last. Each module's first and last function have one. */
static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: a->function - b->function ?:
	       compare_u64(strspn(b->name, "_."), strspn(a->name, "_.")) ?:
	       !!strstr(b->name, "_module") - !!strstr(a->name, "_module") ?:
	       strcmp(b->name, a->name);
}

/* "ADDRESS TYPE NAME", a tab and "[OWNER]". */
static bool parse_owned(char *line, struct listed *entry)
{
	char *tab = strchr(line, '\t'), *at;

	if (!tab || tab[1] != '[')
		return false;
	entry->address = strtoull(line, &at, 16);
	if (!entry->address || tab - at < 4)
		return false;
	entry->function = tolower(at[1]) == 't' || tolower(at[1]) == 'w';
	entry->name = xstrndup(at + 3, (size_t)(strchrnul(tab, ']') - (at + 3)));
	entry->name[tab - (at + 3)] = '\0';
	entry->owner = entry->name + (tab - (at + 3)) + 2;
	return true;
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

static int compare_address(const void *key, const void *entry)
{
	return compare_u64(*(const uint64_t *)key, ((const struct listed *)entry)->address);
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
		struct listed *entry = bsearch(&starts[i], list, count, sizeof(*list),
					       compare_address);

		if (entry)
			entry->size = sizes[i];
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
	ARRAY(struct listed) all = {};
	FILE *file = fopen(path, "re");
	struct listed entry = {};
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	for (int zeroes = 0; zeroes < HIDDEN_AFTER && getline(&line, &size, file) > 0;) {
		zeroes += !strncmp(line, "0000000000000000", 16);
		if (parse_owned(line, &entry))
			*array_push(&all) = entry;
	}
	fclose(file);
	free(line);
	array_sort(all.items, all.count, sizeof(entry), compare_listed);
	if (all.count)
		measure_programs(all.items, all.count);
	for (size_t i = 0; i < all.count; i++) {
		const struct listed *item = &all.items[i];
		const struct listed *next = i + 1 < all.count ? item + 1 : NULL;
		struct symbol symbol = {
			.start = item->address,
			.size = item->size ?: size_before(item, next),
			.name = item->name,
			.owner = item->owner,
		};

		if (item->function && symbol.size)
			visit(context, &symbol);
		free(item->name);
	}
	free(all.items);
}
