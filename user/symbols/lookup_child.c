// SPDX-License-Identifier: GPL-2.0
/* A lookup as its worker sees it: find the files, give up every right, and only then parse. */
#include <unistd.h>

#include "base/numbering.h"
#include "symbols/functions.h"
#include "symbols/lines.h"
#include "symbols/lookup.h"
#include "symbols/namesakes.h"
#include "symbols/worker.h"

#define PAGE_MASK UINT64_C(0xfff)

struct inspection {
	const struct lookup_request *request;
	struct found_file binary, debug, supplement;

	/* Of the offsets that are in code: their virtual addresses, and their indexes. */
	uint64_t *addresses;
	uint32_t *indexes;
	struct symbol *symbols;
	bool *has_lines;
	size_t count;

	struct namesakes namesakes;
	struct numbering texts;
};

static void send_finding(struct finding finding)
{
	worker_send(&finding, sizeof(finding));
}

static uint32_t send_text(struct inspection *inspection, const char *text)
{
	size_t known = inspection->texts.keys.count, length = strnlen(text, TB7_MAX_TEXT);
	uint32_t number = numbering_get_text(&inspection->texts, text);

	if (number == known) {
		send_finding((struct finding){ .kind = FINDING_TEXT, .size = length + 1 });
		worker_send(text, length);
		worker_send("", 1);
	}
	return number + 1;
}

static void take_symbol(void *context, uint64_t address, const struct symbol *symbol)
{
	struct inspection *inspection = context;
	size_t rank = address_rank(inspection->addresses, inspection->count, address);

	inspection->symbols[rank] = *symbol;
	inspection->symbols[rank].name = xstrdup(symbol->name);
}

static void send_symbols(struct inspection *inspection)
{
	struct finding finding = {};

	for (size_t i = 0; i < inspection->count; i++) {
		const struct symbol *found = &inspection->symbols[i];
		struct symbol symbol = *found;

		if (!symbol.name)
			continue;
		if (!i || !found[-1].name || found[-1].start != symbol.start ||
		    strcmp(found[-1].name, symbol.name) != 0) {
			namesakes_describe(&inspection->namesakes, &symbol);
			finding = (struct finding){
				.kind = FINDING_SYMBOL,
				.name = send_text(inspection, symbol.name),
				.origin = send_text(inspection, symbol.origin ?: ""),
				.others = send_text(inspection, symbol.others ?: ""),
				.nr_others = symbol.nr_others,
				.has_namesakes = symbol.has_namesakes,
				.is_copy = symbol.is_copy,
			};
		}
		finding.index = inspection->indexes[i];
		finding.start = inspection->request->offsets[finding.index] -
				(inspection->addresses[i] - symbol.start);
		finding.size = symbol.size;
		send_finding(finding);
	}
}

static void send_lines(void *context, size_t index, const struct source_line *lines, size_t count)
{
	struct inspection *inspection = context;

	for (size_t i = 0; i < count && !inspection->has_lines[index]; i++)
		send_finding((struct finding){
			.kind = FINDING_LINE,
			.index = inspection->indexes[index],
			.name = send_text(inspection, lines[i].function),
			.file = send_text(inspection, lines[i].file),
			.origin = send_text(inspection, lines[i].origin ?: ""),
			.size = lines[i].number,
		});
	inspection->has_lines[index] = true;
}

static bool is_unchanged(const struct found_file *file)
{
	return binary_has_stamp(file->fd, file->stamp);
}

static void send_result(const struct inspection *inspection, enum tb7_naming_result result)
{
	if (!is_unchanged(&inspection->binary) || !is_unchanged(&inspection->debug) ||
	    !is_unchanged(&inspection->supplement))
		_exit(1);
	send_finding((struct finding){
		.kind = FINDING_RESULT,
		.index = result,
		.start = inspection->request->scope->downloads.enabled,
	});
	worker_flush();
}

static void place_segment(struct inspection *inspection, const GElf_Phdr *segment)
{
	const struct lookup_request *request = inspection->request;

	for (size_t i = address_rank(request->offsets, request->count, segment->p_offset);
	     i < request->count && request->offsets[i] - segment->p_offset < segment->p_filesz;
	     i++) {
		uint64_t address = request->offsets[i] - segment->p_offset + segment->p_vaddr;
		size_t count = inspection->count;

		if (count && (address <= inspection->addresses[count - 1] ||
			      i <= inspection->indexes[count - 1]))
			continue;
		inspection->addresses[count] = address;
		inspection->indexes[inspection->count++] = (uint32_t)i;
	}
}

static bool next_code_segment(const struct image *image, int *index, GElf_Phdr *segment)
{
	while (*index < MAX_SEGMENTS && gelf_getphdr(image->elf, (*index)++, segment)) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			return true;
	}
	return false;
}

/* Tools such as patchelf move code within a file and keep its build ID. */
static bool is_laid_out_as_mapped(const struct inspection *inspection)
{
	const struct lookup_request *request = inspection->request;
	GElf_Phdr segment;

	if (inspection->binary.stamp.size == request->module->size || !request->mapping)
		return true;
	for (int i = 0; next_code_segment(&inspection->binary.image, &i, &segment);) {
		if ((segment.p_offset & ~PAGE_MASK) == request->mapping->offset)
			return true;
	}
	return false;
}

/* A debug file has lost its code's offset, but a mapping of all that code gives it back. */
static bool place_by_mapping(struct inspection *inspection, const struct image *image)
{
	const struct tb7_mapping *mapping = inspection->request->mapping;
	GElf_Phdr segment, another;
	int i = 0;

	if (!mapping || !next_code_segment(image, &i, &segment) ||
	    next_code_segment(image, &i, &another) ||
	    mapping->length != (((segment.p_vaddr & PAGE_MASK) + segment.p_memsz + PAGE_MASK) &
				~PAGE_MASK))
		return false;
	segment.p_offset = mapping->offset + (segment.p_vaddr & PAGE_MASK);
	segment.p_filesz = segment.p_memsz;
	place_segment(inspection, &segment);
	return true;
}

static bool place_offsets(struct inspection *inspection)
{
	const struct image *binary = &inspection->binary.image;
	size_t count = inspection->request->count;
	GElf_Phdr segment;

	inspection->addresses = xcalloc(count, sizeof(*inspection->addresses));
	inspection->indexes = xcalloc(count, sizeof(*inspection->indexes));
	inspection->symbols = xcalloc(count, sizeof(*inspection->symbols));
	inspection->has_lines = xcalloc(count, sizeof(*inspection->has_lines));
	if (!binary->elf)
		return place_by_mapping(inspection, &inspection->debug.image);
	if (!is_laid_out_as_mapped(inspection))
		return place_by_mapping(inspection, binary);
	for (int i = 0; next_code_segment(binary, &i, &segment);)
		place_segment(inspection, &segment);
	return true;
}

/* Returns the image whose DWARF is to be read, if any. */
static const struct image *find_files(struct inspection *inspection)
{
	const struct lookup_request *request = inspection->request;
	const struct found_file *dwarf = &inspection->binary;

	inspection->binary = search_binary(request->scope, request->module, request->held_fd);
	if (!image_has_dwarf(&dwarf->image)) {
		inspection->debug = search_debug(request->scope, request->module, dwarf);
		dwarf = &inspection->debug;
	}
	if (request->no_lines || !image_has_dwarf(&dwarf->image) ||
	    !search_supplement(request->scope, request->module, dwarf, &inspection->supplement))
		return NULL;
	return &dwarf->image;
}

static void parse_files(struct inspection *inspection, const struct image *dwarf)
{
	const struct lookup_request *request = inspection->request;
	struct line_query lines = {
		inspection->addresses, inspection->count, send_lines, inspection,
	};
	struct golang go;
	struct function_sources sources = {
		.binary = &inspection->binary.image,
		.debug = &inspection->debug.image,
		.go = golang_load(&go, &inspection->binary.image) ? &go : NULL,
		.vdso = request->module->kind == TB7_MODULE_VDSO,
	};
	struct debug_info info;
	bool has_lines = sources.go;

	functions_open(&sources);
	functions_search(&sources, &(struct symbol_query){
		inspection->addresses, inspection->count, take_symbol, inspection });
	namesakes_find(&inspection->namesakes, &sources, inspection->symbols, inspection->count);
	send_symbols(inspection);

	/* The symbols stand even if the lines turn out to be the end of us. */
	send_result(inspection,
		    sources.full || sources.go ? TB7_NAMING_SYMBOLS : TB7_NAMING_STRIPPED);
	if (request->no_lines)
		return;
	if (sources.go)
		golang_search_lines(&go, &lines);
	if (dwarf && debug_info_open(&info, dwarf, &inspection->supplement.image) &&
	    lines_search(&info, &lines)) {
		namesakes_refine(&inspection->namesakes, info.dwarf);
		send_symbols(inspection);
		has_lines = true;
	}
	if (has_lines)
		send_result(inspection, TB7_NAMING_LINES);
}

/* It frees nothing, since the worker ends with it. */
void inspect(void *context)
{
	static struct inspection inspection;
	const struct image *dwarf;

	inspection = (struct inspection){ context, { .fd = -1 }, { .fd = -1 }, { .fd = -1 },
					  .count = 0 };
	dwarf = find_files(&inspection);
	worker_confine();
	if (place_offsets(&inspection))
		parse_files(&inspection, dwarf);
	else if (inspection.binary.fd >= 0 && !inspection.binary.image.elf)
		send_result(&inspection, TB7_NAMING_UNREADABLE);
	else
		send_result(&inspection, TB7_NAMING_MISSING);
}
