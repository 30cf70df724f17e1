// SPDX-License-Identifier: GPL-2.0
/* The sandboxed side of a lookup: it finds the files, gives up its rights, and then parses. */
#include <unistd.h>

#include "base/idmap.h"
#include "symbols/ambiguous.h"
#include "symbols/dwarf_lines.h"
#include "symbols/lookup.h"
#include "symbols/mangling.h"
#include "sys/sandbox.h"

#define PAGE_MASK UINT64_C(0xfff)

struct lookup_job {
	const struct lookup_request *request;
	struct found_file binary, debug, supplement;
	struct split_dwarf split;

	/* Of the offsets that are in code: their virtual addresses, and their indexes. */
	uint64_t *addresses;
	uint32_t *indexes;
	struct symbol *symbols;
	bool *has_lines;
	size_t count;

	struct ambiguity ambiguity;
	struct idmap ambiguous_names;
	bool has_doubts;
	struct idmap texts;
};

static void send_finding(struct finding finding)
{
	sandbox_send(&finding, sizeof(finding));
}

static uint32_t send_text(struct lookup_job *job, const char *text)
{
	size_t known = job->texts.keys.count, length = strnlen(text, TB7_MAX_TEXT);
	uint32_t number = idmap_get_text(&job->texts, text);

	if (number == known) {
		send_finding((struct finding){ .kind = FINDING_TEXT, .size = length + 1 });
		sandbox_send(text, length);
		sandbox_send("", 1);
	}
	return number + 1;
}

/*
 * Only DWARF tells whether two functions of one name are copies, whose samples add up, and whether
 * code that has several names is folded. The latter is not worth it for code that was sampled at
 * just one address, unless that may be a call.
 */
static bool is_in_doubt(struct lookup_job *job, const struct symbol *symbol, size_t index)
{
	bool has_more = index + 1 < job->count &&
			job->addresses[index + 1] - symbol->start < symbol->size;

	if (symbol->nr_others && (has_more || job->request->has_callers))
		return true;
	return symbol->is_ambiguous && (symbol_rust_hash(symbol->name) ||
					!idmap_add_text(&job->ambiguous_names, symbol->name));
}

static void send_symbols(struct lookup_job *job)
{
	struct finding finding = {};

	for (size_t i = 0; i < job->count; i++) {
		const struct symbol *found = &job->symbols[i];
		struct symbol symbol = *found;

		if (!symbol.name)
			continue;
		if (!i || !found[-1].name || found[-1].start != symbol.start ||
		    strcmp(found[-1].name, symbol.name) != 0) {
			ambiguity_describe(&job->ambiguity, &symbol);
			job->has_doubts |= is_in_doubt(job, &symbol, i);
			finding = (struct finding){
				.kind = FINDING_SYMBOL,
				.name = send_text(job, symbol.name),
				.origin = send_text(job, symbol.origin ?: ""),
				.others = send_text(job, symbol.others ?: ""),
				.nr_others = symbol.nr_others,
				.is_ambiguous = symbol.is_ambiguous,
				.is_copy = symbol.is_copy,
			};
		}
		finding.index = job->indexes[i];
		finding.start = job->request->offsets[finding.index] -
				(job->addresses[i] - symbol.start);
		finding.size = symbol.size;
		send_finding(finding);
	}
}

static void send_lines(void *context, size_t index, const struct source_line *lines, size_t count)
{
	struct lookup_job *job = context;

	for (size_t i = 0; i < count && !job->has_lines[index]; i++)
		send_finding((struct finding){
			.kind = FINDING_LINE,
			.index = job->indexes[index],
			.name = send_text(job, lines[i].function),
			.file = send_text(job, lines[i].file),
			.origin = send_text(job, lines[i].origin ?: ""),
			.size = lines[i].number,
		});
	job->has_lines[index] = true;
}

static bool is_unchanged(const struct found_file *file)
{
	return binary_has_stamp(file->fd, file->stamp);
}

static void send_result(const struct lookup_job *job, enum tb7_symbols_result result)
{
	if (!is_unchanged(&job->binary) || !is_unchanged(&job->debug) ||
	    !is_unchanged(&job->supplement))
		_exit(1);
	send_finding((struct finding){
		.kind = FINDING_RESULT,
		.index = result,
		.start = job->request->scope->downloads.enabled,
	});
	sandbox_flush();
}

static void translate_segment(struct lookup_job *job, const GElf_Phdr *segment)
{
	const struct lookup_request *request = job->request;

	for (size_t i = address_rank(request->offsets, request->count, segment->p_offset);
	     i < request->count && request->offsets[i] - segment->p_offset < segment->p_filesz;
	     i++) {
		uint64_t address = request->offsets[i] - segment->p_offset + segment->p_vaddr;
		size_t count = job->count;

		if (count && (address <= job->addresses[count - 1] ||
			      i <= job->indexes[count - 1]))
			continue;
		job->addresses[count] = address;
		job->indexes[job->count++] = (uint32_t)i;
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
static bool is_laid_out_as_mapped(const struct lookup_job *job)
{
	const struct lookup_request *request = job->request;
	GElf_Phdr segment;

	if (job->binary.stamp.size == request->module->size || !request->mapping)
		return true;
	for (int i = 0; next_code_segment(&job->binary.image, &i, &segment);) {
		if ((segment.p_offset & ~PAGE_MASK) == request->mapping->offset)
			return true;
	}
	return false;
}

/* A debug file has lost its code's offset, but a mapping of all that code gives it back. */
static bool translate_by_mapping(struct lookup_job *job, const struct image *image)
{
	const struct tb7_mapping *mapping = job->request->mapping;
	GElf_Phdr segment, another;
	int i = 0;

	if (!mapping || !next_code_segment(image, &i, &segment) ||
	    next_code_segment(image, &i, &another) ||
	    mapping->length != (((segment.p_vaddr & PAGE_MASK) + segment.p_memsz + PAGE_MASK) &
				~PAGE_MASK))
		return false;
	segment.p_offset = mapping->offset + (segment.p_vaddr & PAGE_MASK);
	segment.p_filesz = segment.p_memsz;
	translate_segment(job, &segment);
	return true;
}

/* perf inject --jit maps its files from their code's address, whatever their segments say. */
static bool translate_text_section(struct lookup_job *job, const struct image *image)
{
	GElf_Shdr text;

	if (!image_section(image, ".text", &text))
		return false;
	translate_segment(job, &(GElf_Phdr){
		.p_offset = text.sh_addr, .p_vaddr = text.sh_addr, .p_filesz = text.sh_size });
	return true;
}

static bool translate_offsets(struct lookup_job *job)
{
	const struct image *binary = &job->binary.image;
	size_t count = job->request->count;
	GElf_Phdr segment;

	job->addresses = xcalloc(count, sizeof(*job->addresses));
	job->indexes = xcalloc(count, sizeof(*job->indexes));
	job->has_lines = xcalloc(count, sizeof(*job->has_lines));
	if (!binary->elf)
		return translate_by_mapping(job, &job->debug.image);
	if (binary_is_injected(job->request->module->path))
		return translate_text_section(job, binary);
	if (!is_laid_out_as_mapped(job))
		return translate_by_mapping(job, binary);
	for (int i = 0; next_code_segment(binary, &i, &segment);)
		translate_segment(job, &segment);
	return true;
}

static bool add_split_file(void *split, const struct image *image, const char *path)
{
	return split_dwarf_add(split, image, path);
}

/* Returns the image whose DWARF is to be read, if any. */
static const struct image *find_files(struct lookup_job *job)
{
	const struct lookup_request *request = job->request;
	const struct found_file *dwarf = &job->binary;

	job->binary = search_binary(request->scope, request->module, request->held_fd);
	if (!image_has_dwarf(&dwarf->image)) {
		job->debug = search_debug(request->scope, request->module, dwarf);
		dwarf = &job->debug;
	}
	if (request->no_lines || !image_has_dwarf(&dwarf->image) ||
	    !search_supplement(request->scope, request->module, dwarf, &job->supplement))
		return NULL;
	if (request->split_paths)
		search_split(request->scope, request->module, dwarf, request->split_paths,
			     add_split_file, &job->split);
	return &dwarf->image;
}

static void parse_files(struct lookup_job *job, const struct image *dwarf)
{
	const struct lookup_request *request = job->request;
	struct line_query lines = {
		job->addresses, job->count, send_lines, job,
	};
	struct golang go;
	struct function_sources sources = {
		.binary = &job->binary.image,
		.debug = &job->debug.image,
		.go = golang_load(&go, &job->binary.image) ? &go : NULL,
		.vdso = request->module->kind == TB7_MODULE_VDSO,
	};
	struct debug_info info;
	bool has_lines = sources.go;

	functions_open(&sources);
	job->symbols = functions_search(&sources, job->addresses, job->count);
	ambiguity_find(&job->ambiguity, &sources, job->symbols, job->count);
	send_symbols(job);

	/* Commit the symbols, in case reading the lines crashes or takes too long. */
	send_result(job,
		    sources.full || sources.go ? TB7_SYMBOLS_FOUND : TB7_SYMBOLS_STRIPPED);
	if (request->no_lines ||
	    (request->names_only && !job->has_doubts && !job->ambiguity.drops_locals))
		return;
	if (sources.go && !request->names_only)
		golang_search_lines(&go, &lines);
	if (dwarf && debug_info_open(&info, dwarf, &job->supplement.image, &job->split) &&
	    (request->names_only || lines_search(&info, &lines))) {
		ambiguity_refine(&job->ambiguity, &info);
		send_symbols(job);
		has_lines = true;
	}
	array_for_each(path, &job->split.missing)
		send_finding((struct finding){ FINDING_SPLIT_UNIT, .name = send_text(job, *path) });
	/* While a unit is missing, a later lookup can still do better. */
	if (has_lines && !request->names_only && !job->split.missing.count)
		send_result(job, TB7_SYMBOLS_WITH_LINES);
	else if (has_lines)
		send_result(job, TB7_SYMBOLS_FOUND);
}

/* It frees nothing, since the child ends with it. */
void lookup_in_child(void *context)
{
	static struct lookup_job job;
	const struct image *dwarf;

	job = (struct lookup_job){ context, { .fd = -1 }, { .fd = -1 }, { .fd = -1 },
				   .count = 0 };
	dwarf = find_files(&job);
	sandbox_confine();
	if (translate_offsets(&job))
		parse_files(&job, dwarf);
	else if (job.binary.fd >= 0 && !job.binary.image.elf)
		send_result(&job, TB7_SYMBOLS_UNREADABLE);
	else
		send_result(&job, TB7_SYMBOLS_MISSING);
}
