// SPDX-License-Identifier: GPL-2.0
#include "runtime/cpython/code.h"

#include "base/idmap.h"
#include "runtime/cpython/lines.h"
#include "runtime/cpython/object.h"

#define MAX_TABLE	(4U << 20)
#define KEY_COST	64	/* bytes, about */

struct code {
	char *name, *file;
	uint32_t first_line;
	struct cpython_lines lines;
};

struct cpython_codes {
	struct idmap keys;		/* a frame's check, and its extra or 0 */
	size_t size;

	ARRAY(size_t) code_of;		/* by number in @keys */
	ARRAY(struct code) codes;
};

struct cpython_codes *cpython_codes_new(void)
{
	return xcalloc(1, sizeof(struct cpython_codes));
}

static void free_code(struct code *code)
{
	free(code->name);
	free(code->file);
	free(code->lines.items);
}

static void empty(struct cpython_codes *codes)
{
	array_for_each(code, &codes->codes)
		free_code(code);
	free(codes->codes.items);
	free(codes->code_of.items);
	idmap_free(&codes->keys);
	*codes = (struct cpython_codes){};
}

void cpython_codes_free(struct cpython_codes *codes)
{
	empty(codes);
	free(codes);
}

static const struct code *find(const struct cpython_codes *codes, uint64_t check, uint64_t table)
{
	uint32_t number;

	if (!idmap_find(&codes->keys, check, table, &number))
		return NULL;
	return &codes->codes.items[codes->code_of.items[number]];
}

/* For the newest code. */
static void add_key(struct cpython_codes *codes, uint64_t check, uint64_t table)
{
	uint32_t number = idmap_get(&codes->keys, check, table);

	if (number == codes->code_of.count)
		array_push(&codes->code_of);
	codes->code_of.items[number] = codes->codes.count - 1;
	codes->size += KEY_COST;
}

/* Adds the lines to the newest code, under both of the ways in which frames refer to them. */
static void read_lines(struct cpython_codes *codes, const struct cpython_reader *reader,
		       const struct sep_script_frame *frame)
{
	const struct sep_cpython_layout *layout = &reader->version->layout;
	struct code *code = &codes->codes.items[codes->codes.count - 1];
	uint64_t table = memory_word(reader->memory, frame->object + layout->code_table), hash;
	uint64_t size = memory_word(reader->memory, table + layout->object_size);
	uint64_t id = sep_cpython_table_id(table, memory_word(reader->memory,
							      frame->object + layout->object_size));
	char __autofree *bytes = NULL;

	if (size <= MAX_TABLE && cpython_has_type(reader, table, "bytes"))
		bytes = cpython_copy(reader, table + layout->bytes_data, size, &hash);
	if (!bytes)
		return;
	code->lines = cpython_lines_decode((struct bytes){ (uint8_t *)bytes, size },
					   reader->version->minor, code->first_line);
	codes->size += code->lines.capacity * sizeof(code->lines.items[0]);
	add_key(codes, frame->check, hash);
	add_key(codes, frame->check, id);
}

/* The check is made from the very bytes that are kept, so the object may change meanwhile. */
static void read_code(struct cpython_codes *codes, const struct cpython_reader *reader,
		      const struct sep_script_frame *frame)
{
	const struct sep_cpython_layout *layout = &reader->version->layout;
	struct process_memory *memory = reader->memory;
	uint64_t object = frame->object, name, file;
	struct code code = {};

	if (!cpython_has_type(reader, object, "code"))
		return;
	code.first_line = (uint32_t)memory_number(memory, object + layout->code_first_line, 4);
	code.name = cpython_text(reader, memory_word(memory, object + layout->code_name), &name);
	code.file = cpython_text(reader, memory_word(memory, object + layout->code_file), &file);
	if (!code.name || !code.file ||
	    sep_cpython_check(name, file, code.first_line) != frame->check) {
		free_code(&code);
		return;
	}
	if (codes->size > SCRIPT_MAX_CACHE)
		empty(codes);
	*array_push(&codes->codes) = code;
	codes->size += sizeof(code) + strlen(code.name) + strlen(code.file);
	add_key(codes, frame->check, 0);
	read_lines(codes, reader, frame);
}

bool cpython_codes_describe(struct cpython_codes *codes, const struct cpython_version *version,
			    struct process_memory *memory, const struct sep_script_frame *frame,
			    struct script_function *function)
{
	const struct code *exact = find(codes, frame->check, frame->extra), *code;

	if (!exact) {
		read_code(codes, &(struct cpython_reader){ version, memory }, frame);
		exact = find(codes, frame->check, frame->extra);
	}
	code = exact ?: find(codes, frame->check, 0);
	if (!code)
		return false;
	*function = (struct script_function){
		code->name, code->file, code->file, code->first_line, 0
	};
	if ((int32_t)frame->position < 0)
		function->line = code->first_line;
	else if (exact)
		function->line = cpython_lines_find(&code->lines, frame->position);
	return true;
}
