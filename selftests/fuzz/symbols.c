// SPDX-License-Identifier: GPL-2.0
/* Where names come from: ELF files, Go's table, the kernel's list and a worker's findings. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "symbols/kallsyms.h"
#include "symbols/label.h"
#include "symbols/lines.h"
#include "symbols/lookup.h"
#include "symbols/namesakes.h"

#define NR_ADDRESSES	128
#define PER_SECTION	32

struct asking {
	uint64_t addresses[NR_ADDRESSES];
	struct symbol symbols[NR_ADDRESSES];	/* they own their names */
	size_t count;
	size_t named, placed;	/* the length of all names, and of all paths */
};

#define SYMBOL_QUERY(asking) \
	(&(struct symbol_query){ (asking)->addresses, (asking)->count, take_symbol, asking })
#define LINE_QUERY(asking) \
	(&(struct line_query){ (asking)->addresses, (asking)->count, take_lines, asking })

struct kallsyms *__real_kallsyms_load(const char *path, uint64_t until, bool to_describe);

static void take_symbol(void *context, uint64_t address, const struct symbol *symbol)
{
	struct asking *asking = context;
	size_t rank = address_rank(asking->addresses, asking->count, address);

	assert(rank < asking->count && asking->addresses[rank] == address);
	asking->named += strlen(symbol->name) + strlen(symbol->owner);
}

static void keep_symbol(void *context, uint64_t address, const struct symbol *symbol)
{
	struct asking *asking = context;
	struct symbol *kept =
		&asking->symbols[address_rank(asking->addresses, asking->count, address)];

	take_symbol(context, address, symbol);
	*kept = *symbol;
	kept->name = xstrdup(symbol->name);
}

static void take_lines(void *context, size_t index, const struct source_line *lines, size_t count)
{
	struct asking *asking = context;

	assert(index < asking->count && count <= TB7_MAX_INLINED);
	for (size_t i = 0; i < count; i++)
		asking->placed += strlen(lines[i].file) + strlen(lines[i].function);
}

static void ask_from(struct asking *asking, uint64_t start, uint64_t step)
{
	for (uint64_t i = 0; i < PER_SECTION && asking->count < NR_ADDRESSES; i++)
		asking->addresses[asking->count++] = start + i * step;
	asking->count = addresses_sort(asking->addresses, asking->count);
}

/* libdw opens the files that DWARF names. As in a worker, it cannot. */
static void search_lines(const struct image *image, struct asking *asking,
			 struct namesakes *namesakes)
{
	struct debug_info info;
	struct rlimit usual;

	if (getrlimit(RLIMIT_NOFILE, &usual) ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }))
		abort();
	if (debug_info_open(&info, image, &(struct image){}) &&
	    lines_search(&info, LINE_QUERY(asking)))
		namesakes_refine(namesakes, info.dwarf);
	debug_info_close(&info);
	setrlimit(RLIMIT_NOFILE, &usual);
}

static bool open_copy(struct image *image, struct bytes input)
{
	return input.left &&
	       image_open_memory(image, xmemdup(input.at, input.left, input.left), input.left);
}

bool fuzz_elf(struct bytes input)
{
	struct image image, blank = {};
	struct function_sources sources = { &image, &blank, NULL, .vdso = input.left % 2 };
	struct namesakes namesakes = {};
	struct asking asking = {};
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (!open_copy(&image, input))
		return false;
	while ((section = elf_nextscn(image.elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			ask_from(&asking, header.sh_addr, header.sh_size / PER_SECTION + 1);
	}
	functions_open(&sources);
	functions_search(&sources, &(struct symbol_query){
		asking.addresses, asking.count, keep_symbol, &asking });
	namesakes_find(&namesakes, &sources, asking.symbols, asking.count);
	if (image_has_dwarf(&image) && !image_is_debug_file(&image)) {
		search_lines(&image, &asking, &namesakes);
		asking.named *= !!asking.placed;
	}
	for (size_t i = 0; i < asking.count; i++) {
		struct symbol symbol = asking.symbols[i];

		if (symbol.name)
			namesakes_describe(&namesakes, &symbol);
		free((char *)asking.symbols[i].name);
	}
	namesakes_free(&namesakes);
	functions_close(&sources);
	image_close(&image);
	return asking.named;
}

bool fuzz_golang(struct bytes input)
{
	struct asking asking = {};
	struct image image;
	struct golang go;

	if (!open_copy(&image, input))
		return false;
	if (golang_load(&go, &image)) {
		ask_from(&asking, go.text, 3);
		golang_search(&go, SYMBOL_QUERY(&asking));
		golang_search_lines(&go, LINE_QUERY(&asking));
	}
	image_close(&image);
	return asking.named && asking.placed;
}

bool fuzz_kallsyms(struct bytes input)
{
	struct asking asking = {};
	int fd = fuzz_file(input);
	struct kallsyms *list;
	char path[32];

	ask_from(&asking, UINT64_C(0xffffffff81000000), 0x40);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	list = __real_kallsyms_load(path, UINT64_MAX, true);
	kallsyms_search(list, SYMBOL_QUERY(&asking));
	kallsyms_describe(list, &(struct symbol){ asking.addresses[0], 1, "a", .owner = "" }, "b");
	kallsyms_free(list);
	close(fd);
	return asking.named;
}

/* A file that takes a worker over decides what it sends. */
bool fuzz_findings(struct bytes input)
{
	struct asking asking = {};
	struct lookup_request request = {
		.scope = &(struct search_scope){},
		.offsets = asking.addresses,
		.count = PER_SECTION,
	};
	struct lookup lookup;

	ask_from(&asking, 0, 1);
	fuzz_worker_output = input;
	lookup_run(&lookup, &request);
	for (size_t i = 0; i < asking.count; i++) {
		const struct lookup_answer *answer = &lookup.answers[i];

		if (answer->symbol.name) {
			take_symbol(&asking, i, &answer->symbol);
			free(label_of_symbol(&answer->symbol));
		}
		if (answer->nr_lines)
			take_lines(&asking, i, lookup.lines.items + answer->line, answer->nr_lines);
	}
	lookup_free(&lookup);
	return asking.named && asking.placed;
}
