// SPDX-License-Identifier: GPL-2.0
#include "record/script_rows.h"

#include <sys/param.h>
#include <xxhash.h>

#include "runtime/ns_paths.h"

/* A location's offset is its function's number in the module, and then its line. */
#define LINE_BITS	24
#define MAX_WORDS	(4U << 20)
#define MAX_ROWS	(2U << 20)
#define HEAD_WORDS	(sizeof(struct script_locations) / sizeof(uint32_t))

enum key_kind { KEY_TEXT, KEY_MODULE, KEY_NAME, KEY_FUNCTION, KEY_LOCATION, KEY_PLACE };

struct script_row {
	uint32_t row;		/* in the file; for a name or a function, its number */
	uint32_t detail;	/* a module's functions; a name's first line; a place's flags */
	bool is_ambiguous;	/* a name's */
};

void script_rows_init(struct script_rows *rows, struct tb7_writer *writer)
{
	*rows = (struct script_rows){ writer, .seed = (uintptr_t)rows };
	rows->code.keeper.writer = writer;
	rowcache_init(&rows->frames);
}

void script_rows_free(struct script_rows *rows)
{
	script_code_clear(&rows->code);
	rowcache_free(&rows->frames);
	idmap_free(&rows->texts);
	idmap_free(&rows->keys);
	free(rows->words.items);
	free(rows->rows.items);
}

/* It is zeroes at first, and lasts until the next call. */
static struct script_row *row_of(struct script_rows *rows, enum key_kind kind, uint32_t key,
				 uint64_t other_key)
{
	uint32_t number = idmap_get(&rows->keys, pair_of(kind, key), other_key);

	if (number == rows->rows.count)
		*array_push(&rows->rows) = (struct script_row){};
	return &rows->rows.items[number];
}

static uint32_t text_row(struct script_rows *rows, const char *text)
{
	struct script_row *row = row_of(rows, KEY_TEXT, idmap_get_text(&rows->texts, text), 0);

	if (!row->row)
		row->row = tb7_add(rows->writer, TB7_TEXTS, &(struct tb7_text){ text });
	return row->row;
}

static struct script_row *module_row(struct script_rows *rows, const char *path, uint64_t flags)
{
	uint32_t text = idmap_get_text(&rows->texts, path);
	struct script_row *row = row_of(rows, KEY_MODULE, text, flags);

	if (!row->row)
		row->row = tb7_add(rows->writer, TB7_MODULES, &(struct tb7_module){
			.kind = TB7_MODULE_SCRIPT, .path = path, .flags = flags });
	return row;
}

static void write_symbol(struct script_rows *rows, uint32_t module, uint64_t number,
			 const struct script_function *function, bool is_ambiguous)
{
	char __autofree *origin = function->first_line ?
		xasprintf("%s:%u", function->file ?: function->module, function->first_line) : NULL;

	tb7_add(rows->writer, TB7_SYMBOLS, &(struct tb7_symbol){
		module, number << LINE_BITS, 1 << LINE_BITS, function->name,
		.flags = is_ambiguous ? TB7_SYMBOL_AMBIGUOUS : 0, .origin = origin });
}

/* The first function of a name is written again when it turns out not to be the only one. */
static bool has_namesake(struct script_rows *rows, uint32_t module, uint32_t number,
			 const struct script_function *function)
{
	struct script_row *first = row_of(rows, KEY_NAME, module,
					  idmap_get_text(&rows->texts, function->name));
	struct script_function namesake = *function;

	if (!first->row)
		*first = (struct script_row){ number, function->first_line, false };
	if (first->is_ambiguous || first->detail == function->first_line)
		return first->is_ambiguous;
	namesake.first_line = first->detail;
	write_symbol(rows, module, first->row, &namesake, true);
	first->is_ambiguous = true;
	return true;
}

/* From 1. */
static uint32_t function_number(struct script_rows *rows, uint32_t module,
				const struct script_function *function, uint64_t flags)
{
	uint64_t key = pair_of(idmap_get_text(&rows->texts, function->name), function->first_line);
	uint32_t number = row_of(rows, KEY_FUNCTION, module, key)->row;

	if (number)
		return number;
	number = ++module_row(rows, function->module, flags)->detail;
	row_of(rows, KEY_FUNCTION, module, key)->row = number;
	write_symbol(rows, module, number, function, has_namesake(rows, module, number, function));
	return number;
}

/* A line has one location. With @is_own it gets another, for one sampled instruction. */
static uint32_t location_row(struct script_rows *rows, const struct script_ops *ops,
			     struct script_function function, uint64_t flags, bool is_own)
{
	struct script_row own = {}, *row = &own;
	uint32_t module, file = 0;
	uint64_t offset = 0;

	if (!function.name || !function.name[0])
		function = (struct script_function){};
	if (!function.module || !function.module[0])
		function.module = ops->module;
	module = module_row(rows, function.module, flags)->row;
	if (function.file && function.line && !(function.line >> LINE_BITS)) {
		file = text_row(rows, function.file);
		offset = function.line;
	}
	if (function.name)
		offset |= (uint64_t)function_number(rows, module, &function, flags) << LINE_BITS;
	if (!is_own)
		row = row_of(rows, KEY_LOCATION, module, offset);
	if (row->row)
		return row->row;
	row->row = tb7_add(rows->writer, TB7_LOCATIONS, &(struct tb7_location){ module, offset });
	if (file)
		tb7_add(rows->writer, TB7_LINES, &(struct tb7_line){
			.location = row->row, .file = file, .line = function.line });
	return row->row;
}

/* A report must not show our file of that path as the source of a container's script. */
static uint64_t script_flags(struct script_rows *rows, const struct script_process *process,
			     const char *path)
{
	struct script_row *place;

	if (!process->has_own_root || !path || path[0] != '/')
		return 0;
	place = row_of(rows, KEY_PLACE, process->serial, idmap_get_text(&rows->texts, path));
	if (!place->row && !ns_paths_shares_file(process->pid, path))
		place->detail = TB7_MODULE_CONTAINED;
	place->row = 1;
	return place->detail;
}

/* At the end of @rows->words, which does not count them yet. */
static struct script_locations *make_locations(struct script_rows *rows,
					       const struct script_process *process,
					       const struct script_ops *ops,
					       const struct script_names *names, bool has_code)
{
	size_t count = MIN(names->count, SCRIPT_MAX_INLINED);
	struct script_locations *locations =
		(void *)array_reserve(&rows->words, HEAD_WORDS + count);

	*locations = (struct script_locations){
		.is_compiled = names->is_compiled && count, .count = (uint16_t)count };
	if (names->stub && !locations->is_compiled)
		locations->stub = location_row(rows, ops, (struct script_function){
			.name = names->stub }, TB7_MODULE_RUNTIME, false);
	for (size_t i = 0; i < count; i++) {
		uint64_t flags = script_flags(rows, process, names->functions[i].module);

		locations->functions[i] =
			location_row(rows, ops, names->functions[i], flags, has_code && !i);
	}
	return locations;
}

static void bound_memory(struct script_rows *rows)
{
	size_t written = rows->code.keeper.written;

	if (rows->words.count < MAX_WORDS && rows->rows.count < MAX_ROWS)
		return;
	script_rows_free(rows);
	script_rows_init(rows, rows->writer);
	rows->code.keeper.written = written;
}

static const struct script_locations *find_locations(struct script_rows *rows,
						     struct script_process *process,
						     const struct script_ops *ops,
						     const struct sep_script_frame *frame)
{
	size_t size = sizeof(*frame) - offsetof(struct sep_script_frame, object);
	bool has_code = script_code_applies(&rows->code, ops, frame);
	uint64_t seed = rows->seed ^ (has_code ? frame->ip : 0);
	struct rowcache_slot entry = { XXH3_64bits_withSeed(&frame->object, size, seed),
				       process->serial, 0 };
	struct script_locations *locations;
	struct script_names names;
	bool named;

	entry.row = rowcache_find(&rows->frames, entry.key, entry.subkey)->row;
	if (entry.row)
		return (const void *)&rows->words.items[entry.row - 1];
	bound_memory(rows);
	named = script_describe(process, frame, &names);
	/* A function without a name keeps its place, or its time would go to its caller. */
	if (!named) {
		names.is_compiled = false;
		names.stub = NULL;
		names.count = !!(frame->flags & SEP_SCRIPT_FUNCTION);
		names.functions[0] = (struct script_function){};
	}
	locations = make_locations(rows, process, ops, &names, named && has_code);
	if (!named)
		return locations;
	if (has_code && locations->count)
		locations->code =
			script_code_place(&rows->code, process, frame, locations->functions[0]);
	entry.row = (uint32_t)rows->words.count + 1;
	rowcache_fill(&rows->frames, rowcache_find(&rows->frames, entry.key, entry.subkey), entry);
	rows->words.count += HEAD_WORDS + locations->count;
	return locations;
}

const struct script_locations *script_rows_get(struct script_rows *rows,
					       struct script_process *process,
					       const struct script_ops *ops,
					       const struct sep_script_frame *frame)
{
	const struct script_locations *locations = find_locations(rows, process, ops, frame);

	if (locations->code)
		script_code_sample(&rows->code, process, frame, locations->code);
	return locations;
}
