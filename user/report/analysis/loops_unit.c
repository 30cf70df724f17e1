// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/loops_unit.h"

#include <sys/param.h>

#include "symbols/label.h"

#define MAX_PROBLEMS	5
#define MAX_OTHER_LINES	64
#define MAX_SOURCE_LINES (2U << 20)

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: compare_u64(a->location, b->location);
}

void sites_sort(struct sites *sites)
{
	array_sort(sites->items, sites->count, sizeof(*sites->items), compare_sites);
}

#define for_each_site(site, sites, range)							\
	for (const struct site *site = (sites)->items + partition_point(i_, (sites)->count,	\
			(sites)->items[i_].address < (range)->start);				\
	     (site) < (sites)->items + (sites)->count && range_has(*(range), (site)->address);	\
	     (site)++)

void survey_add_problem(struct survey *survey, const char *path, const char *problem)
{
	if (survey->problems.count < MAX_PROBLEMS)
		*array_push(&survey->problems) = profile_adopt(survey->view->profile,
			xasprintf("cannot find the loops of %s: %s", path, problem));
}

bool unit_list(struct unit *unit, struct survey *survey, const struct code *code,
	       const struct sites *sites)
{
	__autofree ARRAY(uint64_t) seeds = {};

	array_for_each(range, &unit->ranges) {
		if (range->size > survey->budget) {
			survey->is_over_budget = true;
			return false;
		}
		survey->budget -= range->size;
		for_each_site(site, sites, range) {
			const struct survey_spot *spot = &survey->spots[site->location];

			/* A caller's location is the last byte of its call. */
			if (spot->is_sampled || (spot->is_caller && unit->is_unbounded))
				*array_push(&seeds) = site->address + !spot->is_sampled;
		}
	}
	listing_read(&unit->nest.graph.listing, code, &(struct extent){
		unit->ranges.items, unit->ranges.count, seeds.items, seeds.count,
		unit->is_unbounded });
	return true;
}

static uint32_t loop_at(const struct nest *nest, uint64_t address)
{
	uint32_t block = graph_block_at(&nest->graph, address);

	return block == NO_INDEX ? NO_INDEX : nest->graph.blocks.items[block].loop;
}

/* The unit is named after its first sampled location. */
static bool has_sampled_loop(struct unit *unit, struct survey *survey, const struct sites *sites)
{
	const struct profile *profile = survey->view->profile;
	bool is_named = false, found = false;

	array_for_each(range, &unit->ranges) {
		for_each_site(site, sites, range) {
			struct survey_spot *spot = &survey->spots[site->location];

			spot->is_examined |= unit->nest.graph.listing.count > 0;
			if (spot->part != NO_INDEX || (!spot->is_sampled && !spot->is_caller))
				continue;
			if (!is_named)
				unit->function = profile->locations.items[site->location].function;
			is_named = true;
			found |= loop_at(&unit->nest, site->address) != NO_INDEX;
		}
	}
	return found;
}

/* The header may be the empty block behind indirect jumps. */
static uint64_t address_of(const struct nest *nest, const struct loop *loop)
{
	const struct block *header = nest_block(nest, loop->first);

	return (header->count ? header : nest_block(nest, loop->first + 1))->start;
}

bool unit_find_loops(struct unit *unit, struct survey *survey, const struct code *code,
		     const struct sites *sites)
{
	uint32_t first = (uint32_t)survey->parts.count;
	struct nest *nest = &unit->nest;

	graph_build(&nest->graph, code,
		    unit->is_unbounded ? CODE_NOWHERE : unit->ranges.items->start);
	nest_find(nest);
	if (!has_sampled_loop(unit, survey, sites))
		return false;
	unit->number = (uint32_t)survey->units.count;
	*array_push(&survey->units) = (struct survey_unit){ .first_part = first };
	array_for_each(loop, &nest->loops)
		*array_push(&survey->parts) = (struct survey_part){
			.parent = loop->parent == NO_INDEX ? NO_INDEX : first + loop->parent,
			.address = address_of(nest, loop),
			.callee = "",
		};
	array_for_each(range, &unit->ranges) {
		for_each_site(site, sites, range) {
			struct survey_spot *spot = &survey->spots[site->location];
			uint32_t loop = loop_at(nest, site->address);

			if (spot->part != NO_INDEX)
				continue;
			spot->unit = unit->number;
			spot->address = site->address;
			if (loop == NO_INDEX)
				continue;
			spot->part = first + loop;
			survey->parts.items[spot->part].self += spot->self;
		}
	}
	return true;
}

static bool tests_first(const struct nest *nest, uint32_t loop)
{
	const struct block *header = &nest->graph.blocks.items[nest->loops.items[loop].header];

	for_each_insn(insn, &nest->graph, header) {
		if (insn->stores || insn->flow == FLOW_CALL || insn_is_arithmetic(insn))
			return false;
	}
	return nest->loops.items[loop].count > 1;
}

static size_t list_other_lines(uint32_t others[MAX_OTHER_LINES], const struct nest *nest,
			       uint32_t loop, struct place place, const struct line_stack *lines)
{
	size_t count = 0;

	for_each_block(block, nest, loop) {
		for (uint32_t i = block->first; i < block->first + block->count; i++) {
			uint32_t line = place_line_of(place, lines[i]);
			size_t at = 0;

			while (at < count && others[at] != line)
				at++;
			if (at == count && count < MAX_OTHER_LINES && line && line != place.line)
				others[count++] = line;
		}
	}
	return count;
}

/* What unit_add() works with. The arrays are by the nest's loops. */
struct adder {
	struct survey *survey;
	struct unit *unit;
	const struct line_stack *lines;
	struct part *parts;
	struct shape *shapes;
	struct remark_query query;
};

/* A source that is newer than the program may have its loops on other lines. */
static struct source_lines read_source(void *context, const char *file)
{
	struct adder *adder = context;
	struct survey *survey = adder->survey;
	uint32_t number = idmap_get_text(&survey->source_paths, file);
	const struct source_text *source;

	if (number == survey->sources.count) {
		struct source_text *added = array_push(&survey->sources);

		*added = (struct source_text){};
		if (survey->nr_source_lines < MAX_SOURCE_LINES)
			source_text_open(added, survey->view, file);
		survey->nr_source_lines += added->lines.count;
	}
	source = &survey->sources.items[number];
	if (source->mtime > adder->unit->module->mtime)
		return (struct source_lines){};
	return (struct source_lines){ source->lines.items, source->lines.count };
}

static void find_remark(struct adder *adder, struct survey_loop *loop, uint32_t body)
{
	const struct nest *nest = &adder->unit->nest;
	struct remark_query query = adder->query;
	uint32_t others[MAX_OTHER_LINES];

	query.file = loop->file;
	query.line = loop->line;
	query.is_vector = adder->shapes[body].vector_bits;
	query.other_lines = others;
	if (!nest->loops.items[body].has_inner)
		query.nr_other_lines = list_other_lines(others, nest, body,
							adder->parts[body].place, adder->lines);
	if (!remarks_find(adder->survey->remarks, &query, &loop->remark))
		loop->remark = (struct remark){};
}

static void add_loop(struct adder *adder, uint32_t body, uint32_t first)
{
	struct survey_loop *loop = array_push(&adder->survey->loops);
	struct profile *profile = adder->survey->view->profile;
	struct place place = adder->parts[body].place;

	*loop = (struct survey_loop){
		.function = adder->unit->function, .file = "", .inlined = "", .call_file = "",
		.body = first + body,
	};
	*array_push(&loop->parts) = loop->body;
	adder->survey->parts.items[loop->body].loop = (uint32_t)adder->survey->loops.count - 1;
	if (!place.line)
		return;
	loop->file = profile_keep(profile, place_function(place)->file);
	loop->line = place.line;
	if (place.calls.count > 1) {
		loop->inlined =
			profile_adopt(profile, label_qualify(place_function(place)->function, ""));
		loop->call_file = profile_keep(profile, place.calls.lines->file);
		loop->call_line = place.calls.lines->number;
	}
	if (adder->query.module)
		find_remark(adder, loop, body);
}

void unit_add(struct unit *unit, struct survey *survey, const struct code *code,
	      const struct line_stack *lines)
{
	struct survey_unit *kept = &survey->units.items[unit->number];
	struct survey_part *parts = survey->parts.items + kept->first_part;
	uint32_t count = (uint32_t)unit->nest.loops.count;
	struct code_range own = unit->ranges.items[0];
	uint8_t __autofree *bytes = xmalloc(own.size);
	struct adder adder = {
		survey, unit, lines, xcalloc(count, sizeof(struct part)), shapes_find(&unit->nest),
		{ .module = unit->module, .symbol = unit->symbol,
		  .offset = code_offset(code, own.start),
		  .code = { bytes, code_read(code, own.start, bytes, own.size) } },
	};

	for (uint32_t i = 0; i < count; i++)
		adder.parts[i].self = parts[i].self;
	parts_find(adder.parts, &unit->nest, adder.shapes,
		   &(struct part_sources){ lines, unit->module ? read_source : NULL, &adder });
	for (uint32_t i = 0; i < count; i++) {
		parts[i].role = adder.parts[i].role;
		parts[i].shape = adder.shapes[i];
		parts[i].tests_first = tests_first(&unit->nest, i);
		if (parts[i].role == PART_BODY)
			add_loop(&adder, i, kept->first_part);
	}
	for (uint32_t i = 0; i < count; i++) {
		struct survey_part *body = &parts[adder.parts[i].body];

		/* A body that only moves bits has its type in its scalar parts. */
		body->shape.element = body->shape.element ?: parts[i].shape.element;
		parts[i].loop = body->loop;
		if (parts[i].role != PART_BODY)
			*array_push(&survey->loops.items[body->loop].parts) = kept->first_part + i;
	}
	free(adder.parts);
	free(adder.shapes);
	free(unit->nest.graph.listing.items);
	kept->nest = unit->nest;
	kept->nest.graph.listing = (struct listing){};
	unit->nest = (struct nest){};
}

void unit_free(struct unit *unit)
{
	nest_free(&unit->nest);
	free(unit->ranges.items);
}
