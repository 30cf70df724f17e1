// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf_lines.h"

#include <dwarf.h>

#include "tb7/format.h"

#define MAX_NESTING 1024

/* A function, or a call that was inlined in one. Number 0 is for code outside any function. */
struct call {
	size_t parent;
	const char *function;
	char *origin;
	uint64_t file, number;
};

struct line_row {
	uint64_t start, end;
	uint64_t file;
	uint32_t number;
};

struct line_match {
	size_t unit;		/* the one that has claimed it, from 1 */
	size_t call;		/* the innermost */
	struct line_row row;	/* its end is 0 while there is none */
	bool answered;
};

struct reading {
	const struct debug_info *info;
	const struct line_query *query;
	struct line_match *matches;	/* by address */
	struct bytes line_tables;
	uint64_t lowest;	/* of any code: what starts below it was dropped */

	size_t unit;		/* the number of the one at hand, which the rest is about */

	ARRAY(size_t) claimed;	/* the indexes of its addresses */
	ARRAY(struct call) calls;
	Dwarf_Files *files;
	size_t nr_files;
	char **paths;		/* by file, once needed */
	Dwarf_Die *die;		/* in the binary, where it may be a skeleton */
	struct dwarf_unit whole;
};

typedef bool address_fn(struct reading *reading, size_t index, size_t call);

/* Visits the addresses that @die covers, and tells whether any visit returned true. */
static bool each_address(struct reading *reading, Dwarf_Die *die, address_fn *visit, size_t call)
{
	const struct line_query *query = reading->query;
	struct die_ranges range = { .unit = &reading->whole, .die = die };
	bool any = false;

	while (die_ranges_next(&range)) {
		if (range.start < reading->lowest)
			continue;
		for (size_t i = address_rank(query->addresses, query->count, range.start);
		     i < query->count && query->addresses[i] < range.end; i++)
			any |= visit(reading, i, call);
	}
	return any;
}

static bool claim(struct reading *reading, size_t index, size_t call)
{
	struct line_match *match = &reading->matches[index];

	if (match->answered || match->unit == reading->unit)
		return false;
	*match = (struct line_match){ .unit = reading->unit, .call = call };
	*array_push(&reading->claimed) = index;
	return true;
}

static bool enter(struct reading *reading, size_t index, size_t call)
{
	struct line_match *match = &reading->matches[index];

	if (match->unit != reading->unit)
		return false;
	match->call = call;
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
	if (!each_address(reading, die, enter, reading->calls.count))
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

static void take_row(struct reading *reading, const struct line_row *row)
{
	const struct line_query *query = reading->query;

	for (size_t i = address_rank(query->addresses, query->count, row->start);
	     i < query->count && query->addresses[i] < row->end; i++) {
		if (reading->matches[i].unit == reading->unit && !reading->matches[i].row.end)
			reading->matches[i].row = *row;
	}
}

/*
 * Runs a unit's line program. libdw's own reader merges a unit's sequences, so the lines of
 * functions that the linker dropped, which start at 0, get mixed with those of the code that really
 * is at low addresses.
 */
struct interpreter {
	struct reading *reading;
	struct bytes code, operand_counts;
	uint64_t quantum, line_range, opcode_base;
	int line_base;

	struct line_row next;	/* the registers */
	struct line_row open;	/* the last row, whose end is not known yet */
	bool begun, dropped;
};

static bool read_header(struct interpreter *state, struct bytes table)
{
	uint64_t length = bytes_number(&table, 4), version;
	size_t offset_size = length == UINT32_MAX ? 8 : 4;
	struct bytes header;

	if (offset_size == 8)
		length = bytes_number(&table, 8);
	state->code = bytes_take(&table, length);
	version = bytes_number(&state->code, 2);
	if (version >= 5)
		bytes_take(&state->code, 2);	/* the sizes of an address and a segment */
	length = bytes_number(&state->code, offset_size);
	header = bytes_take(&state->code, length);
	state->quantum = bytes_number(&header, 1);
	bytes_take(&header, version >= 4 ? 2 : 1);	/* operations at once, and is_stmt */
	state->line_base = (int)bytes_signed(&header, 1);
	state->line_range = bytes_number(&header, 1);
	state->opcode_base = bytes_number(&header, 1);
	state->operand_counts = header;
	return version >= 2 && version <= 5 && state->line_range && state->opcode_base;
}

static void begin_sequence(struct interpreter *state)
{
	state->next = (struct line_row){ .file = 1, .number = 1 };
	state->begun = false;
}

static void emit(struct interpreter *state)
{
	state->open.end = state->next.start;
	if (!state->begun)
		state->dropped = state->next.start < state->reading->lowest ||
				 state->next.start >= UINT64_MAX - 1;
	else if (!state->dropped && state->open.start < state->open.end)
		take_row(state->reading, &state->open);
	state->open = state->next;
	state->begun = true;
}

static void run_extended(struct interpreter *state)
{
	uint64_t size = bytes_leb(&state->code, false);
	struct bytes operands = bytes_take(&state->code, size);
	uint64_t opcode = bytes_number(&operands, 1);

	if (opcode == DW_LNE_set_address) {
		state->next.start = bytes_number(&operands, operands.left);
	} else if (opcode == DW_LNE_end_sequence) {
		emit(state);
		begin_sequence(state);
	}
}

static void run_standard(struct interpreter *state, uint64_t opcode)
{
	struct line_row *next = &state->next;
	struct bytes *code = &state->code;

	switch (opcode) {
	case DW_LNS_copy:
		emit(state);
		break;
	case DW_LNS_advance_pc:
		next->start += state->quantum * bytes_leb(code, false);
		break;
	case DW_LNS_advance_line:
		next->number += (uint32_t)bytes_leb(code, true);
		break;
	case DW_LNS_set_file:
		next->file = bytes_leb(code, false);
		break;
	case DW_LNS_const_add_pc:
		next->start += state->quantum *
			       ((255 - state->opcode_base) / state->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		next->start += bytes_number(code, 2);
		break;
	default:
		for (uint64_t n = bytes_peek(state->operand_counts, opcode - 1, 1); n; n--)
			bytes_leb(code, false);
	}
}

static void run_line_program(struct reading *reading, uint64_t offset)
{
	struct interpreter state = { .reading = reading };

	if (!read_header(&state, bytes_from(reading->line_tables, offset)))
		return;
	begin_sequence(&state);
	while (state.code.left) {
		uint64_t opcode = bytes_number(&state.code, 1);

		if (opcode >= state.opcode_base) {
			opcode -= state.opcode_base;
			state.next.start += state.quantum * (opcode / state.line_range);
			state.next.number += (uint32_t)state.line_base +
					     (uint32_t)(opcode % state.line_range);
			emit(&state);
		} else if (opcode) {
			run_standard(&state, opcode);
		} else {
			run_extended(&state);
		}
	}
}

static const char *path_of(struct reading *reading, uint64_t file)
{
	const char *name = file < reading->nr_files ?
			   dwarf_filesrc(reading->files, file, NULL, NULL) : NULL;

	if (!name || !name[0])
		return "";
	if (!reading->paths[file])
		reading->paths[file] = definition_join_path(reading->die, name);
	return reading->paths[file];
}

static void answer(struct reading *reading, size_t index)
{
	struct source_line lines[TB7_MAX_INLINED], *line = lines + TB7_MAX_INLINED;
	struct line_match *match = &reading->matches[index];
	uint64_t file = match->row.file, number = match->row.number;

	for (size_t at = match->call; match->row.end && line > lines;) {
		const struct call *call = &reading->calls.items[at];

		*--line = (struct source_line){ path_of(reading, file), call->function,
						(uint32_t)number, call->origin };
		if (!call->parent) {
			reading->query->found(reading->query->context, index, line,
					      (size_t)(lines + TB7_MAX_INLINED - line));
			match->answered = true;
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
	reading->whole = (struct dwarf_unit){ *unit, NULL };
	if (!each_address(reading, unit, claim, 0) ||
	    dwarf_getsrcfiles(unit, &reading->files, &reading->nr_files))
		return;
	reading->die = unit;
	reading->paths = xcalloc(reading->nr_files, sizeof(*reading->paths));
	reading->calls.count = 0;
	*array_push(&reading->calls) = (struct call){ .function = "" };
	run_line_program(reading, table);
	reading->whole = split_dwarf_unit(reading->info->split, reading->info->image, unit);
	walk(reading, &reading->whole.die, 0, 0);
	array_for_each(index, &reading->claimed)
		answer(reading, *index);
	for (size_t i = 0; i < reading->nr_files; i++)
		free(reading->paths[i]);
	free(reading->paths);
	array_for_each(call, &reading->calls)
		free(call->origin);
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

/* libdw needs every section that it knows unpacked, so it is not shown the others. */
static Dwarf *begin(const struct image *image)
{
	static const char *const unused[] = {
		".debug_loc", ".debug_loclists", ".debug_macro", ".debug_macinfo", ".debug_frame",
		".debug_aranges", ".debug_pubnames", ".debug_pubtypes", ".debug_names",
		".debug_gnu_pubnames", ".debug_gnu_pubtypes",
	};
	Elf_Scn *section;
	GElf_Shdr header;

	if (!image->elf)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(unused); i++) {
		section = image_section(image, unused[i], &header);
		header.sh_type = SHT_NOBITS;
		if (section)
			gelf_update_shdr(section, &header);
	}
	for (section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!strncmp(image_section_name(image, section, &header), ".debug_",
			     strlen(".debug_")))
			image_unpack(image, section);
	}
	return dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

bool debug_info_open(struct debug_info *info, const struct image *debug,
		     const struct image *supplement, struct split_dwarf *split)
{
	*info = (struct debug_info){ begin(debug), begin(supplement), debug, split };
	if (info->dwarf && info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	return info->dwarf && (info->shared || !supplement->elf);
}

bool lines_search(const struct debug_info *info, const struct line_query *query)
{
	struct reading reading = {
		.info = info,
		.query = query,
		.matches = xcalloc(query->count, sizeof(*reading.matches)),
		.line_tables = image_dwarf(info->image, "line"),
		.lowest = lowest_code(info->image),
	};
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		read_unit(&reading, &die);
	free(reading.matches);
	free(reading.claimed.items);
	free(reading.calls.items);
	return reading.unit;
}
