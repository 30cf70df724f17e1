// SPDX-License-Identifier: GPL-2.0
/* Where names come from: ELF files, Go's table, the kernel's list and a sandbox's findings. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "symbols/ambiguous.h"
#include "symbols/archive.h"
#include "symbols/dwarf_lines.h"
#include "symbols/exports.h"
#include "symbols/kallsyms.h"
#include "symbols/label.h"
#include "symbols/lookup.h"

#define NR_ADDRESSES	128
#define PER_SECTION	32

struct probe {
	uint64_t addresses[NR_ADDRESSES];
	size_t count;
	size_t named, located;	/* the length of all names, and of all paths */
};

#define SYMBOL_QUERY(probe) \
	(&(struct symbol_query){ (probe)->addresses, (probe)->count, take_symbol, probe })
#define LINE_QUERY(probe) \
	(&(struct line_query){ (probe)->addresses, (probe)->count, take_lines, probe })

struct kallsyms *__real_kallsyms_load(const char *path, uint64_t until, bool to_describe);

static void take_symbol(void *context, uint64_t address, const struct symbol *symbol)
{
	struct probe *probe = context;
	size_t rank = address_rank(probe->addresses, probe->count, address);

	assert(rank < probe->count && probe->addresses[rank] == address);
	probe->named += strlen(symbol->name) + strlen(symbol->owner);
}

static void take_lines(void *context, size_t index, const struct source_line *lines, size_t count)
{
	struct probe *probe = context;

	assert(index < probe->count && count <= TB7_MAX_INLINED);
	for (size_t i = 0; i < count; i++)
		probe->located += strlen(lines[i].file) + strlen(lines[i].function);
}

static void ask_from(struct probe *probe, uint64_t start, uint64_t step)
{
	for (uint64_t i = 0; i < PER_SECTION && probe->count < NR_ADDRESSES; i++)
		probe->addresses[probe->count++] = start + i * step;
	probe->count = addresses_sort(probe->addresses, probe->count);
}

static bool open_copy(struct image *image, struct bytes input)
{
	return input.left &&
	       image_open_memory(image, xmemdup(input.at, input.left, input.left), input.left);
}

/* libdw opens the files that DWARF names. As in a sandbox, it cannot. */
static void search_lines(const struct image *image, struct bytes input, struct probe *probe,
			 struct ambiguity *ambiguity)
{
	struct split_dwarf split = {};
	struct debug_info info;
	struct image package;
	struct rlimit usual;

	/* The input is its own package of split units. */
	if (open_copy(&package, input) && !split_dwarf_add(&split, &package, "input.dwp"))
		image_close(&package);
	if (getrlimit(RLIMIT_NOFILE, &usual) ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }))
		abort();
	if (debug_info_open(&info, image, &(struct image){}, &split) &&
	    lines_search(&info, LINE_QUERY(probe)))
		ambiguity_refine(ambiguity, &info);
	split_dwarf_free(&split);
	dwarf_end(info.dwarf);
	dwarf_end(info.shared);
	setrlimit(RLIMIT_NOFILE, &usual);
}

static void search_archive(int fd, size_t size)
{
	unsigned int pages = ARCHIVE_MAX_PAGES;
	struct archive_member member;
	struct elf_layout layout;

	elf_layout_read(&layout, fd, 0);
	assert(layout.count <= MAX_SEGMENTS && layout.loaded_size <= layout.size);
	if (archive_find(&member, fd, 4096, &pages))
		assert(member.offset < size && member.size <= size - member.offset);
	free(archive_member_path("/archive", fd, size));
}

static void search_exports(int fd)
{
	static const char *const names[] = { "main", "leaf", "_PyRuntime", "" };
	struct exports exports;
	uint64_t word;

	if (!exports_open(&exports, fd))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct export found = exports_find(&exports, names[i]);

		exports_read(&exports, found.address, &word, sizeof(word));
		exports_bias(&exports, found.address, found.size, &word);
	}
}

bool fuzz_elf(struct bytes input)
{
	struct image image, blank = {};
	struct function_sources sources = { &image, &blank, NULL, .vdso = input.left % 2 };
	struct ambiguity ambiguity = {};
	struct probe probe = {};
	Elf_Scn *section = NULL;
	int fd = fuzz_file(input);
	GElf_Shdr header;
	struct symbol __autofree *symbols = NULL;
	struct elf_id id;

	elf_id_read(&id, fd);
	search_archive(fd, input.left);
	search_exports(fd);
	close(fd);
	assert(strspn(id.build_id, "0123456789abcdef") == strlen(id.build_id));
	if (!open_copy(&image, input))
		return false;
	while ((section = elf_nextscn(image.elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			ask_from(&probe, header.sh_addr, header.sh_size / PER_SECTION + 1);
	}
	functions_open(&sources);
	symbols = functions_search(&sources, probe.addresses, probe.count);
	for (size_t i = 0; i < probe.count; i++) {
		if (symbols[i].name)
			take_symbol(&probe, probe.addresses[i], &symbols[i]);
	}
	ambiguity_find(&ambiguity, &sources, symbols, probe.count);
	if (image_has_dwarf(&image) && !image_is_debug_file(&image)) {
		search_lines(&image, input, &probe, &ambiguity);
		probe.named *= !!probe.located;
	}
	for (size_t i = 0; i < probe.count; i++) {
		struct symbol symbol = symbols[i];

		if (symbol.name)
			ambiguity_describe(&ambiguity, &symbol);
		free((char *)symbols[i].name);
	}
	ambiguity_free(&ambiguity);
	image_close(&sources.mini);
	image_close(&image);
	return probe.named;
}

bool fuzz_golang(struct bytes input)
{
	struct probe probe = {};
	struct image image;
	struct golang go;

	if (!open_copy(&image, input))
		return false;
	if (golang_load(&go, &image)) {
		ask_from(&probe, go.text, 3);
		golang_search(&go, SYMBOL_QUERY(&probe));
		golang_search_lines(&go, LINE_QUERY(&probe));
	}
	image_close(&image);
	return probe.named && probe.located;
}

bool fuzz_kallsyms(struct bytes input)
{
	struct probe probe = {};
	int fd = fuzz_file(input);
	struct kallsyms *list;
	char path[32];

	ask_from(&probe, UINT64_C(0xffffffff81000000), 0x40);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	list = __real_kallsyms_load(path, UINT64_MAX, true);
	kallsyms_search(list, SYMBOL_QUERY(&probe));
	kallsyms_describe(list, &(struct symbol){ probe.addresses[0], 1, "a", .owner = "" }, "b");
	kallsyms_free(list);
	close(fd);
	return probe.named;
}

/* A file that takes a sandbox over decides what it sends. */
bool fuzz_findings(struct bytes input)
{
	struct probe probe = {};
	struct lookup_request request = {
		.scope = &(struct search_scope){},
		.offsets = probe.addresses,
		.count = PER_SECTION,
	};
	struct lookup lookup;

	ask_from(&probe, 0, 1);
	fuzz_sandbox_output = input;
	lookup_run(&lookup, &request);
	for (size_t i = 0; i < probe.count; i++) {
		const struct lookup_answer *answer = &lookup.answers[i];

		if (answer->symbol.name) {
			take_symbol(&probe, i, &answer->symbol);
			free(label_of_symbol(&answer->symbol));
		}
		if (answer->nr_lines)
			take_lines(&probe, i, lookup.lines.items + answer->line, answer->nr_lines);
	}
	lookup_free(&lookup);
	return probe.named && probe.located;
}
