// SPDX-License-Identifier: GPL-2.0
#include "symbols/lines.h"

#include <dwarf.h>

#include "base/array.h"
#include "symbols/definitions.h"
#include "symbols/linetable.h"
#include "tb7/format.h"

#define MAX_NESTING 1024

/* A function, or a call that was inlined in one. Number 0 is for code outside any function. */
struct call {
	size_t parent;
	const char *function;
	char *origin;
	uint64_t file, number;
};

struct place {
	size_t unit;		/* the one that has claimed it, from 1 */
	size_t call;		/* the innermost */
	struct line_row row;	/* its end is 0 while there is none */
	bool answered;
};

struct reading {
	const struct line_query *query;
	struct place *places;	/* by address */
	struct bytes line_tables;
	uint64_t lowest;	/* of any code */

	size_t unit;

	ARRAY(size_t) claimed;	/* its places */
	ARRAY(struct call) calls;
	Dwarf_Files *files;
	size_t nr_files;
	char **paths;		/* by file, once needed */
	const char *folder;
};

typedef bool place_fn(struct reading *reading, size_t index, size_t call);

/* Visits the addresses that @die covers, and tells whether any visit returned true. */
static bool each_place(struct reading *reading, Dwarf_Die *die, place_fn *visit, size_t call)
{
	const struct line_query *query = reading->query;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	bool any = false;

	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0) {
		if (start < reading->lowest)
			continue;
		for (size_t i = address_rank(query->addresses, query->count, start);
		     i < query->count && query->addresses[i] < end; i++)
			any |= visit(reading, i, call);
	}
	return any;
}

static bool claim(struct reading *reading, size_t index, size_t call)
{
	struct place *place = &reading->places[index];

	if (place->answered || place->unit == reading->unit)
		return false;
	*place = (struct place){ .unit = reading->unit, .call = call };
	*array_push(&reading->claimed) = index;
	return true;
}

static bool enter(struct reading *reading, size_t index, size_t call)
{
	struct place *place = &reading->places[index];

	if (place->unit != reading->unit)
		return false;
	place->call = call;
	return true;
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

/*
 * The number of the call that @die is, or 0 if it holds no address. A function's own code is a
 * call without a @parent.
 */
static size_t add_call(struct reading *reading, Dwarf_Die *die, size_t parent)
{
	if (!each_place(reading, die, enter, reading->calls.count))
		return 0;
	*array_push(&reading->calls) = (struct call){
		.parent = parent,
		.function = parent ? definition_symbol(die) : "",
		.origin = definition_origin(die),
		.file = number_of(die, DW_AT_call_file, UINT64_MAX),
		.number = number_of(die, DW_AT_call_line, 0),
	};
	return reading->calls.count - 1;
}

/*
 * Functions are found inside anything, even others that were not sampled: as
 * lambdas, for one. Calls only count inside a function that was, whose @call is not 0.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void walk(struct reading *reading, Dwarf_Die *parent, size_t call, int nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram) {
			walk(reading, &die, add_call(reading, &die, 0), nesting + 1);
		} else if (tag == DW_TAG_inlined_subroutine) {
			size_t inner = call ? add_call(reading, &die, call) : 0;

			if (inner)
				walk(reading, &die, inner, nesting + 1);
		} else if (tag != DW_TAG_enumeration_type && tag != DW_TAG_call_site) {
			walk(reading, &die, call, nesting + 1);
		}
	} while (!dwarf_siblingof(&die, &die));
}

static void take_row(void *context, const struct line_row *row)
{
	struct reading *reading = context;
	const struct line_query *query = reading->query;

	for (size_t i = address_rank(query->addresses, query->count, row->start);
	     i < query->count && query->addresses[i] < row->end; i++) {
		if (reading->places[i].unit == reading->unit && !reading->places[i].row.end)
			reading->places[i].row = *row;
	}
}

static const char *path_of(struct reading *reading, uint64_t file)
{
	const char *folder = reading->folder, *name;
	size_t length = strlen(folder);

	if (file >= reading->nr_files)
		return "";
	if (reading->paths[file])
		return reading->paths[file];
	name = dwarf_filesrc(reading->files, file, NULL, NULL) ?: "";
	/* libdw has put a relative folder in front already if the file is directly in it. */
	if (!name[0] || name[0] == '/' || !length ||
	    (!strncmp(name, folder, length) && name[length] == '/'))
		return name;
	reading->paths[file] = xasprintf("%s/%s", folder, name);
	return reading->paths[file];
}

static void answer(struct reading *reading, size_t index)
{
	struct source_line lines[TB7_MAX_INLINED], *line = lines + TB7_MAX_INLINED;
	struct place *place = &reading->places[index];
	uint64_t file = place->row.file, number = place->row.number;

	for (size_t at = place->call; place->row.end && line > lines;) {
		const struct call *call = &reading->calls.items[at];

		*--line = (struct source_line){ path_of(reading, file), call->function,
						(uint32_t)number, call->origin };
		if (!call->parent) {
			reading->query->found(reading->query->context, index, line,
					      (size_t)(lines + TB7_MAX_INLINED - line));
			place->answered = true;
			return;
		}
		file = call->file;
		number = call->number;
		at = call->parent;
	}
}

static void read_unit(struct reading *reading, Dwarf_Die *unit)
{
	uint64_t table = number_of(unit, DW_AT_stmt_list, UINT64_MAX);

	reading->unit++;
	reading->claimed.count = 0;
	if (!each_place(reading, unit, claim, 0) ||
	    dwarf_getsrcfiles(unit, &reading->files, &reading->nr_files))
		return;
	reading->folder = definition_text(unit, DW_AT_comp_dir) ?: "";
	reading->paths = xcalloc(reading->nr_files, sizeof(*reading->paths));
	reading->calls.count = 0;
	*array_push(&reading->calls) = (struct call){ .function = "" };
	line_program_run(&(struct line_program){
		bytes_from(reading->line_tables, table), reading->lowest, take_row, reading });
	walk(reading, unit, 0, 0);
	for (size_t i = 0; i < reading->claimed.count; i++)
		answer(reading, reading->claimed.items[i]);
	for (size_t i = 0; i < reading->nr_files; i++)
		free(reading->paths[i]);
	free(reading->paths);
	for (size_t i = 0; i < reading->calls.count; i++)
		free(reading->calls.items[i].origin);
}

static uint64_t lowest_code(const struct image *image)
{
	uint64_t lowest = UINT64_MAX;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(image->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_addr < lowest)
			lowest = header.sh_addr;
	}
	return lowest;
}

/* libdw unpacks every section that it knows as it begins, so it is not shown the others. */
static Dwarf *begin(const struct image *image)
{
	static const char *const unused[] = {
		".debug_loc", ".debug_loclists", ".debug_macro", ".debug_macinfo", ".debug_frame",
		".debug_aranges", ".debug_pubnames",
	};
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(unused); i++) {
		Elf_Scn *section = image_section(image, unused[i], &header);

		header.sh_type = SHT_NOBITS;
		if (section)
			gelf_update_shdr(section, &header);
	}
	return image->elf ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
}

bool debug_info_open(struct debug_info *info, const struct image *debug,
		     const struct image *supplement)
{
	*info = (struct debug_info){ begin(debug), begin(supplement), debug };
	if (info->dwarf && info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	return info->dwarf && (info->shared || !supplement->elf);
}

void debug_info_close(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
}

bool lines_search(const struct debug_info *info, const struct line_query *query)
{
	struct reading reading = {
		.query = query,
		.places = xcalloc(query->count, sizeof(*reading.places)),
		.line_tables = image_bytes(info->image, ".debug_line"),
		.lowest = lowest_code(info->image),
	};
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!reading.line_tables.left)
		reading.line_tables = image_bytes(info->image, ".zdebug_line");
	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		read_unit(&reading, &die);
	free(reading.places);
	free(reading.claimed.items);
	free(reading.calls.items);
	return reading.unit;
}
