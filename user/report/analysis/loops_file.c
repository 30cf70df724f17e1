// SPDX-License-Identifier: GPL-2.0
/*
 * The loops of a program or library. Its symbols and lines are read by a confined child, which is
 * asked a few times in all: for what the sampled functions call and jump to, and then for the lines
 * of their loops.
 */
#include "report/analysis/loops_code.h"

#include "base/idmap.h"
#include "loops/callees.h"
#include "profile/symbolize.h"
#include "symbols/label.h"
#include "symbols/reopen.h"

#define WINDOW		(32U << 10)	/* of code without bounds: how far a loop may reach */
#define MAX_COLD_PARTS	16
#define MAX_PENDING	(1U << 19)	/* instructions that wait for their lines */

struct function {
	struct code_range range;
	const char *symbol;
	uint64_t self;
	bool is_sampled, is_scanned, has_kind;
	enum callee_kind kind;
	uint32_t home;		/* the function that it is a cold part of, or NO_INDEX */

	ARRAY(uint64_t) jumps;	/* to other functions */
	ARRAY(uint32_t) cold_parts;
};

struct binary {
	struct survey *survey;
	uint32_t module;
	struct code code;
	struct sites sites;
	struct sites strays;	/* those in no function whose bounds are known */

	struct idmap starts;	/* numbers the functions */
	struct idmap targets;	/* numbers the targets of calls and jumps */
	size_t nr_pending;

	ARRAY(struct function) functions;
	ARRAY(uint32_t) holders;	/* by target: its function, or NO_INDEX */
	ARRAY(struct unit) pending;
};

static uint32_t add_function(struct binary *binary, uint64_t offset, uint64_t size,
			     const char *name)
{
	uint64_t start = code_address(&binary->code, offset);
	uint32_t number;

	if (start == CODE_NOWHERE || !size || size > MAX_FUNCTION_BYTES)
		return NO_INDEX;
	number = idmap_get(&binary->starts, start, 0);
	if (number == binary->functions.count)
		*array_push(&binary->functions) = (struct function){
			.range = { start, size }, .home = NO_INDEX,
			.symbol = profile_keep(binary->survey->view->profile, name),
		};
	return number;
}

static void add_site(struct binary *binary, uint32_t location)
{
	const struct profile *profile = binary->survey->view->profile;
	const struct profile_location *item = &profile->locations.items[location];
	const struct tb7_symbol *symbol = profile_symbol_at(profile, item->module, item->offset);
	const struct survey_spot *spot = &binary->survey->spots[location];
	struct site site = { code_address(&binary->code, item->offset), location };
	uint32_t function = NO_INDEX;

	if (site.address == CODE_NOWHERE)
		return;
	if (symbol)
		function = add_function(binary, symbol->start, symbol->size, symbol->name);
	*array_push(function == NO_INDEX ? &binary->strays : &binary->sites) = site;
	if (function == NO_INDEX)
		return;
	binary->functions.items[function].is_sampled |= spot->is_sampled || spot->is_caller;
	binary->functions.items[function].self += spot->self;
}

static int compare_heat(const void *left, const void *right)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_u64(b->self, a->self) ?: compare_u64(a->range.start, b->range.start);
}

static void drop_coldest(struct binary *binary)
{
	__autofree ARRAY(struct function *) order = {};
	uint64_t size = 0;

	array_for_each(function, &binary->functions) {
		if (function->is_sampled)
			*array_push(&order) = function;
	}
	array_sort(order.items, order.count, sizeof(void *), compare_heat);
	array_for_each(function, &order) {
		size += (*function)->range.size;
		(*function)->is_sampled = size <= binary->survey->budget / READS_OF_A_FUNCTION;
		binary->survey->is_over_budget |= !(*function)->is_sampled;
	}
}

static struct function *function_at(const struct binary *binary, uint64_t target)
{
	uint32_t number;

	if (!idmap_find(&binary->targets, target, 0, &number) || number >= binary->holders.count ||
	    binary->holders.items[number] == NO_INDEX)
		return NULL;
	return &binary->functions.items[binary->holders.items[number]];
}

static void scan_function(struct binary *binary, struct function *function)
{
	struct unit unit = { .ranges = { &function->range, 1, 1 } };

	function->is_scanned = true;
	unit_list(&unit, binary->survey, &binary->code, &binary->sites);
	array_for_each(insn, &unit.nest.graph.listing) {
		if (!insn->is_direct || range_has(function->range, insn->target))
			continue;
		idmap_get(&binary->targets, insn->target, 0);
		if (insn->flow != FLOW_CALL)
			*array_push(&function->jumps) = insn->target;
	}
	nest_free(&unit.nest);
}

/* Looks up @offsets, which it sorts, with or without their lines. Returns how many differ. */
static size_t look_up(struct binary *binary, struct lookup *lookup, uint64_t *offsets, size_t count,
		      bool no_lines)
{
	struct view *view = binary->survey->view;

	count = addresses_sort(offsets, count);
	symbolize_addresses(lookup, view->profile, binary->module, offsets, count,
			    view->search_dirs, no_lines);
	return count;
}

static void find_holders(struct binary *binary)
{
	size_t first = binary->holders.count, count = binary->targets.keys.count - first;
	uint64_t __autofree *offsets = xcalloc(count, sizeof(*offsets));
	struct lookup lookup;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		offsets[i] =
			code_offset(&binary->code, binary->targets.keys.items[first + i].first);
	count = look_up(binary, &lookup, offsets, count, true);
	for (size_t i = first; i < binary->targets.keys.count; i++) {
		uint64_t offset = code_offset(&binary->code, binary->targets.keys.items[i].first);
		const struct symbol *symbol =
			&lookup.answers[address_rank(offsets, count, offset)].symbol;

		*array_push(&binary->holders) = !symbol->name ? NO_INDEX :
			add_function(binary, symbol->start, symbol->size, symbol->name);
	}
	lookup_free(&lookup);
}

/* The sampled functions, and then those that they jump to. */
static void scan_functions(struct binary *binary)
{
	array_for_each(function, &binary->functions) {
		if (function->is_sampled)
			scan_function(binary, function);
	}
	find_holders(binary);
	array_for_each(function, &binary->functions) {
		for (size_t i = 0; function->is_sampled && i < function->jumps.count; i++) {
			struct function *other = function_at(binary, function->jumps.items[i]);

			if (other && !other->is_scanned)
				scan_function(binary, other);
		}
	}
	find_holders(binary);
}

/* Without names, the smaller is taken for the cold one. */
static bool is_colder(const struct function *a, const struct function *b)
{
	bool is_a_cold = strstr(a->symbol, ".cold"), is_b_cold = strstr(b->symbol, ".cold");

	return is_a_cold != is_b_cold ? is_a_cold : a->range.size < b->range.size;
}

/* Only a cold part that jumps back into the middle of its function can be in a loop of that. */
static void find_cold_parts(struct binary *binary)
{
	array_for_each(function, &binary->functions) {
		array_for_each(target, &function->jumps) {
			struct function *home = function_at(binary, *target);

			if (!home || home->range.start == *target || !is_colder(function, home) ||
			    home->cold_parts.count == MAX_COLD_PARTS ||
			    home->range.size + function->range.size > MAX_FUNCTION_BYTES)
				continue;
			function->home = (uint32_t)(home - binary->functions.items);
			*array_push(&home->cold_parts) =
				(uint32_t)(function - binary->functions.items);
			home->is_sampled |= function->is_sampled;
			break;
		}
	}
}

static enum callee_kind kind_of(struct binary *binary, uint64_t target)
{
	struct function *callee = function_at(binary, target);

	if (!callee || callee->range.start != target)
		return CALLEE_PLAIN;
	if (!callee->has_kind)
		callee->kind = callee_by_name(callee->symbol) ?:
			       callee_by_code(&binary->code, callee->range);
	callee->has_kind = true;
	return callee->kind;
}

static void name_callees(struct binary *binary, const struct survey_unit *unit)
{
	struct survey *survey = binary->survey;

	for (size_t i = 0; i < unit->nest.loops.count; i++) {
		struct survey_part *part = &survey->parts.items[unit->first_part + i];
		const struct function *callee = function_at(binary, part->shape.callee);
		const char *symbol = callee ? callee->symbol : "";
		char __autofree *name = xstrndup(symbol, strcspn(symbol, "@"));

		part->callee = profile_adopt(survey->view->profile, label_qualify(name, ""));
	}
}

static void add_with_lines(struct binary *binary, struct unit *unit, const struct lookup *lookup,
			   const uint64_t *offsets, size_t count)
{
	const struct listing *listing = &unit->nest.graph.listing;
	struct line_stack __autofree *lines = xcalloc(listing->count, sizeof(*lines));

	for (size_t i = 0; i < listing->count; i++) {
		uint64_t offset = code_offset(&binary->code, listing->items[i].address);
		size_t rank = address_rank(offsets, count, offset);

		if (rank < count && offsets[rank] == offset && lookup->answers[rank].nr_lines)
			lines[i] = (struct line_stack){
				lookup->lines.items + lookup->answers[rank].line,
				lookup->answers[rank].nr_lines,
			};
	}
	unit_add(unit, binary->survey, &binary->code, lines);
	name_callees(binary, &binary->survey->units.items[unit->number]);
}

static void add_pending(struct binary *binary)
{
	__autofree ARRAY(uint64_t) offsets = {};
	struct lookup lookup;
	size_t count;

	array_for_each(unit, &binary->pending) {
		array_for_each(insn, &unit->nest.graph.listing)
			*array_push(&offsets) = code_offset(&binary->code, insn->address);
	}
	if (!offsets.count)
		return;
	count = look_up(binary, &lookup, offsets.items, offsets.count, false);
	array_for_each(unit, &binary->pending) {
		add_with_lines(binary, unit, &lookup, offsets.items, count);
		unit_free(unit);
	}
	lookup_free(&lookup);
	binary->pending.count = 0;
	binary->nr_pending = 0;
}

/* It takes over @unit. */
static void examine(struct binary *binary, struct unit unit, const struct sites *sites)
{
	bool is_listed = unit_list(&unit, binary->survey, &binary->code, sites);

	array_for_each(insn, &unit.nest.graph.listing) {
		if (insn->flow == FLOW_CALL)
			callee_apply(insn, kind_of(binary, insn->target));
	}
	if (!is_listed || !unit_find_loops(&unit, binary->survey, &binary->code, sites)) {
		unit_free(&unit);
		return;
	}
	*array_push(&binary->pending) = unit;
	binary->nr_pending += unit.nest.graph.listing.count;
	if (binary->nr_pending > MAX_PENDING)
		add_pending(binary);
}

static void examine_function(struct binary *binary, const struct function *function)
{
	const struct profile *profile = binary->survey->view->profile;
	struct unit unit = {
		.module = &profile->modules.items[binary->module], .symbol = function->symbol,
	};

	*array_push(&unit.ranges) = function->range;
	array_for_each(cold, &function->cold_parts)
		*array_push(&unit.ranges) = binary->functions.items[*cold].range;
	examine(binary, unit, &binary->sites);
}

/* A sample's loop is among the code that the sample leads to, so it can be found without bounds. */
static void examine_strays(struct binary *binary)
{
	uint64_t end = 0;

	array_for_each(site, &binary->strays) {
		const struct survey_spot *spot = &binary->survey->spots[site->location];
		struct unit unit = { .is_unbounded = true };

		if (site->address < end || (!spot->is_sampled && !spot->is_caller))
			continue;
		*array_push(&unit.ranges) = code_around(&binary->code, site->address, WINDOW);
		end = site->address + WINDOW / 2;
		examine(binary, unit, &binary->strays);
	}
}

static const char *open_binary(struct binary *binary, const struct tb7_module *module)
{
	int fd = module_reopen(module, binary->survey->view->search_dirs);

	if (fd < 0)
		return "the build that ran is gone. Give a folder with a copy to -search-dir.";
	return code_open_file(&binary->code, fd) ? NULL : "it is not an x86 ELF file.";
}

static void close_binary(struct binary *binary)
{
	array_for_each(function, &binary->functions) {
		free(function->jumps.items);
		free(function->cold_parts.items);
	}
	free(binary->functions.items);
	free(binary->holders.items);
	free(binary->pending.items);
	free(binary->sites.items);
	free(binary->strays.items);
	idmap_free(&binary->starts);
	idmap_free(&binary->targets);
	code_close(&binary->code);
}

void survey_add_file(struct survey *survey, const uint32_t *locations, size_t count)
{
	const struct profile *profile = survey->view->profile;
	struct binary __cleanup(close_binary) binary = {
		.survey = survey, .module = profile->locations.items[*locations].module,
		.code.fd = -1,
	};
	const struct tb7_module *module = &profile->modules.items[binary.module];
	const char *problem = open_binary(&binary, module);

	if (problem) {
		survey_add_problem(survey, module->path, problem);
		return;
	}
	for (size_t i = 0; i < count; i++)
		add_site(&binary, locations[i]);
	sites_sort(&binary.sites);
	sites_sort(&binary.strays);
	drop_coldest(&binary);
	scan_functions(&binary);
	find_cold_parts(&binary);
	array_for_each(function, &binary.functions) {
		if (function->is_sampled && function->home == NO_INDEX)
			examine_function(&binary, function);
	}
	/* Assembly can have a cold part of a cold part. */
	array_for_each(function, &binary.functions) {
		if (function->is_sampled && function->home != NO_INDEX &&
		    binary.functions.items[function->home].home != NO_INDEX)
			examine_function(&binary, function);
	}
	examine_strays(&binary);
	add_pending(&binary);
}
