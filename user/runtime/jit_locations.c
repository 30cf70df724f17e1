// SPDX-License-Identifier: GPL-2.0
#include "runtime/jit_locations.h"

#include <sys/param.h>

#define MAX_PATHS	64
#define MAX_OPEN	(1U << 20)

/* An address, for as long as its code stays the same. */
struct jit_location {
	uint64_t address;
	uint64_t first, last;		/* the times of its samples */
	uint64_t since, until;		/* the times that it can take samples of */
	uint64_t changes;		/* of the files, when @code was resolved */
	const struct dso *file;		/* only compared */
	uint32_t version, module, row;
	bool retired;			/* the address has a newer version */
	struct jit_match matches[JIT_NR_TABLES];
	const struct jit_code *code, *written;
	uint64_t map_start, map_end, samples;
	struct jit_function *function;	/* of @code, if its bytes are kept */
};

void jit_locations_free(struct jit_locations *set)
{
	if (!set)
		return;
	array_for_each(location, &set->open)
		free(*location);
	jit_bytes_free(&set->bytes);
	free(set->open.items);
	free(set->current.items);
	free(set->rows.items);
	idmap_free(&set->addresses);
	idmap_free(&set->texts);
	idmap_free(&set->paths);
	idmap_free(&set->row_keys);
	free(set);
}

/* Where the row of @table with this key is remembered. It is 0 until the row has been written. */
static uint32_t *row_of(struct jit_locations *set, enum tb7_table_kind table, uint32_t key,
			uint64_t other_key)
{
	uint32_t number = idmap_get(&set->row_keys, pair_of(table, key), other_key);

	if (number == set->rows.count)
		*array_push(&set->rows) = 0;
	return &set->rows.items[number];
}

/* An offset in these modules is an address. */
static uint32_t module_of(struct jit_locations *set, const struct mapping *mapping,
			  const char *path, uint32_t version)
{
	uint64_t length = mapping->end - mapping->start;
	uint32_t module, *row;

	if (set->paths.keys.count >= MAX_PATHS)
		path = "[jit]";
	row = row_of(set, TB7_MODULES, idmap_get_text(&set->paths, path), version);
	if (!*row)
		*row = tb7_add(set->writer, TB7_MODULES,
			       &(struct tb7_module){ .kind = TB7_MODULE_JIT, .path = path });
	module = *row;
	row = row_of(set, TB7_MAPPINGS, module, mapping->start ^ length << 36);
	if (!*row)
		*row = tb7_add(set->writer, TB7_MAPPINGS, &(struct tb7_mapping){
			set->process, module, mapping->start, length, mapping->start });
	return module;
}

static uint32_t text_row(struct jit_locations *set, const char *text)
{
	uint32_t *row = row_of(set, TB7_TEXTS, idmap_get_text(&set->texts, text), 0);

	if (!*row)
		*row = tb7_add(set->writer, TB7_TEXTS, &(struct tb7_text){ text });
	return *row;
}

static void set_code(struct jit_locations *set, struct jit_location *location,
		     const struct jit_code *code)
{
	struct jit_bytes *bytes = &set->bytes;

	if (code == location->code)
		return;
	if (location->function)
		kept_code_unplace(bytes->keeper, &location->function->kept, location->row);
	location->code = code;
	location->function = !code ? NULL :
		jit_bytes_function(bytes, code, location->map_start, location->map_end);
	if (!location->function)
		return;
	kept_code_place(bytes->keeper, &location->function->kept, location->row, location->address);
	jit_bytes_sample(bytes, location->function, location->samples, location->last);
}

static void resolve(struct jit_locations *set, struct jit_location *location)
{
	set_code(set, location, jit_files_resolve(set->files, location->address, location->first,
						  location->last, location->matches));
	location->changes = set->changes;
	location->since = 0;
	location->until = NEVER;
	for (int i = 0; i < JIT_NR_TABLES; i++) {
		location->since = MAX(location->since, location->matches[i].since);
		location->until = MIN(location->until, location->matches[i].until ?: NEVER);
	}
}

static void poll_files(struct jit_locations *set, uint64_t time)
{
	jit_files_poll(set->files, time);
	set->changes = jit_files_changes(set->files);
}

uint32_t jit_locations_get(struct jit_locations *set, const struct mapping *mapping,
			   const char *path, uint64_t address, uint64_t time)
{
	struct jit_location *old = NULL, *new;
	uint32_t number;

	if (idmap_find(&set->addresses, address, 0, &number))
		old = set->current.items[number];
	if (time >= set->files->polled)
		poll_files(set, time);
	if (old && old->changes != set->changes)
		resolve(set, old);
	if (old && time >= old->since && time < old->until && old->file == mapping->dso) {
		old->first = MIN(old->first, time);
		old->last = MAX(old->last, time);
		old->samples++;
		if (old->function)
			jit_bytes_sample(&set->bytes, old->function, 1, time);
		return old->row;
	}
	if (set->open.count >= MAX_OPEN)
		return 0;

	new = xmalloc(sizeof(*new));
	*new = (struct jit_location){
		address, time, time, .file = mapping->dso, .map_start = mapping->start,
		.map_end = mapping->end, .samples = 1 };
	if (old) {
		new->version = old->version + 1;
		old->retired = true;
		set->current.items[number] = new;
	} else {
		idmap_get(&set->addresses, address, 0);
		*array_push(&set->current) = new;
	}
	new->module = module_of(set, mapping, path, new->version);
	new->row = tb7_add(set->writer, TB7_LOCATIONS,
			   &(struct tb7_location){ new->module, address });
	resolve(set, new);
	*array_push(&set->open) = new;
	return new->row;
}

/* A symbol covers one address, since the next one in this module may be from another time. */
static void write_symbol(struct jit_locations *set, struct jit_location *location)
{
	const struct jit_code *code = location->code;
	const struct jit_line *line = code ? jit_code_line(code, location->address) : NULL;

	tb7_add(set->writer, TB7_SYMBOLS, &(struct tb7_symbol){ location->module, location->address,
		code != NULL, .name = code ? code->name : NULL });
	if (line || (location->written && location->written->nr_lines))
		tb7_add(set->writer, TB7_LINES, &(struct tb7_line){
			.location = location->row,
			.file = line ? text_row(set, line->file) : 0,
			.line = line ? line->number : 0,
		});
	location->written = code;
}

/* A name that was read shortly before @time may yet turn out to be the next process's. */
static bool is_final(const struct jit_files *files, const struct jit_location *location,
		     uint64_t time)
{
	return location->retired && (location->matches[JIT_DUMPS].until || !files->nr_dumps) &&
	       (location->matches[JIT_MAP].until || (files->nr_dumps && !files->map.size)) &&
	       (!location->code || location->code->when.sure + 2 * NSEC_PER_SEC < time);
}

void jit_locations_symbolize(struct jit_locations *set, uint64_t time)
{
	size_t kept;

	poll_files(set, time);
	kept = set->written_changes == set->changes ? set->nr_written : 0;
	for (size_t i = kept; i < set->open.count; i++) {
		struct jit_location *location = set->open.items[i];

		if (location->changes != set->changes)
			resolve(set, location);
		if (location->code != location->written)
			write_symbol(set, location);
		if (is_final(set->files, location, time))
			free(location);
		else
			set->open.items[kept++] = location;
	}
	set->open.count = kept;
	set->nr_written = kept;
	set->written_changes = set->changes;
	jit_bytes_flush(&set->bytes, set->files);
}
