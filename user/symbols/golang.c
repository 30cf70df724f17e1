// SPDX-License-Identifier: GPL-2.0
/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's package runtime. */
#include "symbols/golang.h"

#include "tb7/format.h"

#define HEADER_SIZE	8
#define NONE		UINT32_MAX

/* The words of the header, after its first bytes. */
enum { NR_FUNCTIONS, NR_FILES, TEXT_START, NAMES, UNITS, FILES, PROGRAMS, FUNCTIONS };

/* The words of the module's descriptor. Releases add some before the function data's. */
#define MODULE_NAMES		1
#define MODULE_TEXT		22
#define MODULE_DATA_FIRST	38
#define MODULE_DATA_LAST	48

/* Offsets in a function's record. */
#define FUNC_NAME		4
#define FUNC_FILE_PROGRAM	20
#define FUNC_LINE_PROGRAM	24
#define FUNC_NR_PROGRAMS	28
#define FUNC_UNIT		32

#define INLINE_PROGRAM		2	/* among a function's further programs */
#define INLINE_DATA		3	/* among its data */
#define CALLS_TO_TRY		64

struct golang_layout {
	uint32_t magic;
	uint64_t function_size;
	uint64_t call_size, call_name, call_site;
};

static const struct golang_layout layouts[] = {
	{ 0xfffffff0, 40, 20, 12, 16 },		/* 1.18 */
	{ 0xfffffff1, 44, 16, 4, 8 },		/* 1.20 and later */
};

struct function {
	uint64_t start, size;
	struct bytes record;
};

static uint32_t field(struct bytes bytes, uint64_t offset)
{
	return (uint32_t)bytes_peek(bytes, offset, 4);
}

static struct function function_at(const struct golang *go, uint64_t index)
{
	uint32_t start = field(go->functions, 8 * index), end = field(go->functions, 8 * index + 8);

	return (struct function){
		.start = go->text + start,
		.size = end > start ? end - start : 0,
		.record = bytes_from(go->functions, field(go->functions, 8 * index + 4)),
	};
}

static bool find_function(const struct golang *go, uint64_t address, struct function *function)
{
	size_t after = partition_point(i, go->nr_functions, function_at(go, i).start <= address);

	if (!after)
		return false;
	*function = function_at(go, after - 1);
	return address - function->start < function->size;
}

/* A program is pairs of steps: one of the value, and one of the address up to which it holds. */
static bool step(struct bytes *program, uint64_t *end, uint32_t *value)
{
	uint32_t code = (uint32_t)bytes_leb(program, false);

	if (!program->left || (!code && *end))
		return false;
	*value += (code >> 1) ^ -(code & 1);
	*end += bytes_leb(program, false);
	return true;
}

static uint32_t value_at(const struct golang *go, uint32_t offset, uint64_t pc)
{
	struct bytes program = bytes_from(go->programs, offset);
	uint32_t value = NONE;
	uint64_t end = 0;

	while (offset && step(&program, &end, &value)) {
		if (pc < end)
			return value;
	}
	return NONE;
}

static uint32_t inline_program(const struct golang *go, const struct function *function)
{
	if (field(function->record, FUNC_NR_PROGRAMS) <= INLINE_PROGRAM)
		return 0;
	return field(function->record, go->layout->function_size + UINT64_C(4) * INLINE_PROGRAM);
}

/* The name of the inlined function, or NULL. @site is an offset on the line that calls it. */
static const char *inlined_call(const struct golang *go, const struct function *function,
				uint32_t index, uint64_t *site)
{
	const struct golang_layout *layout = go->layout;
	uint64_t slot = (uint64_t)field(function->record, FUNC_NR_PROGRAMS) + INLINE_DATA;
	uint64_t tree = field(function->record, layout->function_size + 4 * slot);
	struct bytes call = bytes_from(go->function_data, tree + index * layout->call_size);
	uint32_t name = field(call, layout->call_name);

	*site = field(call, layout->call_site);
	if (bytes_peek(function->record, layout->function_size - 1, 1) <= INLINE_DATA ||
	    call.left < layout->call_size || !name || bytes_peek(go->names, name - 1, 1) ||
	    *site >= function->size)
		return NULL;
	return bytes_text(go->names, name);
}

/* Whether the first inlined calls all make sense with go->function_data as it is. */
static bool calls_are_sound(const struct golang *go)
{
	int tried = 0;

	for (uint64_t i = 0; i < go->nr_functions && tried < CALLS_TO_TRY; i++) {
		struct function function = function_at(go, i);
		uint32_t offset = inline_program(go, &function), index = NONE;
		struct bytes program = bytes_from(go->programs, offset);
		uint64_t end = 0, site;

		while (offset && step(&program, &end, &index)) {
			if (index != NONE && !inlined_call(go, &function, index, &site))
				return false;
			tried += index != NONE;
		}
	}
	return true;
}

/* The descriptor has no symbol, but begins with the addresses of the header and the names. */
static struct bytes find_module(const struct image *image, uint64_t header, uint64_t names,
				size_t word)
{
	static const char *const sections[] = { ".go.module", ".noptrdata", ".data" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		for (struct bytes data = image_bytes(image, sections[i]); data.left;
		     bytes_take(&data, word)) {
			if (bytes_peek(data, 0, word) == header &&
			    bytes_peek(data, MODULE_NAMES * word, word) == names)
				return data;
		}
	}
	return (struct bytes){};
}

static void read_module(struct golang *go, const struct image *image, struct bytes module,
			size_t word)
{
	go->text = go->text ?: bytes_peek(module, MODULE_TEXT * word, word);
	for (size_t i = MODULE_DATA_FIRST; i <= MODULE_DATA_LAST; i++) {
		go->function_data = image_at(image, bytes_peek(module, i * word, word));
		if (calls_are_sound(go))
			return;
	}
	go->function_data = (struct bytes){};
}

static bool read_header(struct golang *go, const struct image *image, struct bytes table,
			uint64_t address)
{
	size_t word = gelf_getclass(image->elf) == ELFCLASS32 ? 4 : 8;
	uint64_t words[FUNCTIONS + 1];

	*go = (struct golang){};
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (field(table, 0) == layouts[i].magic)
			go->layout = &layouts[i];
	}
	/* Two zeroes, the size of the shortest instruction, and that of a pointer. */
	if (!go->layout || field(table, 4) != (word << 24 | 1 << 16))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = bytes_peek(table, HEADER_SIZE + i * word, word);
	go->nr_functions = words[NR_FUNCTIONS];
	go->text = words[TEXT_START];
	go->names = bytes_from(table, words[NAMES]);
	go->units = bytes_from(table, words[UNITS]);
	go->files = bytes_from(table, words[FILES]);
	go->programs = bytes_from(table, words[PROGRAMS]);
	go->functions = bytes_from(table, words[FUNCTIONS]);
	if (go->nr_functions >= go->functions.left / 8)
		return false;
	read_module(go, image, find_module(image, address, address + words[NAMES], word), word);
	return go->text;
}

bool golang_load(struct golang *go, const struct image *image)
{
	/* In a position-independent program the table may be somewhere in the last of these. */
	static const char *const sections[] = {
		".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro",
	};
	GElf_Shdr header;

	if (!image_has(image, ".go.buildinfo"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct bytes data = image_contents(image_section(image, sections[i], &header));

		for (size_t at = 0; at < data.left; at += 4) {
			if (read_header(go, image, bytes_from(data, at), header.sh_addr + at))
				return true;
		}
	}
	return false;
}

void golang_search(const struct golang *go, const struct symbol_query *query)
{
	struct function function;

	for (size_t i = 0; i < query->count; i++) {
		struct symbol symbol = { .owner = "" };

		if (!find_function(go, query->addresses[i], &function))
			continue;
		symbol.start = function.start;
		symbol.size = function.size;
		symbol.name = bytes_text(go->names, field(function.record, FUNC_NAME));
		/* Its range reaches to the next Go function, over any C code. Its lines do not. */
		if (symbol.name && value_at(go, field(function.record, FUNC_LINE_PROGRAM),
					    query->addresses[i] - function.start) != NONE)
			query->found(query->context, query->addresses[i], &symbol);
	}
}

static bool line_at(const struct golang *go, const struct function *function, uint64_t pc,
		    struct source_line *line)
{
	uint32_t file = value_at(go, field(function->record, FUNC_FILE_PROGRAM), pc);
	uint64_t entry = (uint64_t)field(function->record, FUNC_UNIT) + file;

	line->number = value_at(go, field(function->record, FUNC_LINE_PROGRAM), pc);
	line->file = bytes_text(go->files, field(go->units, 4 * entry));
	return file != NONE && line->number != NONE && line->file;
}

static void answer_lines(const struct golang *go, const struct function *function,
			 const struct line_query *query, size_t index)
{
	struct source_line lines[TB7_MAX_INLINED], *line = lines + TB7_MAX_INLINED;
	uint64_t pc = query->addresses[index] - function->start;

	while (line > lines && line_at(go, function, pc, --line)) {
		uint32_t call = value_at(go, inline_program(go, function), pc);

		line->origin = NULL;
		line->function = call == NONE ? "" : inlined_call(go, function, call, &pc);
		if (call == NONE)
			query->found(query->context, index, line,
				     (size_t)(lines + TB7_MAX_INLINED - line));
		if (call == NONE || !line->function)
			return;
	}
}

void golang_search_lines(const struct golang *go, const struct line_query *query)
{
	struct function function;

	for (size_t i = 0; i < query->count; i++) {
		if (find_function(go, query->addresses[i], &function))
			answer_lines(go, &function, query, i);
	}
}
