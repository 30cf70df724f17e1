// SPDX-License-Identifier: GPL-2.0
/*
 * Loops with one line in the source belong together. Without lines, so do two loops that do the
 * same work at different widths, if one leads to the other or runs in its place.
 */
#include "loops/parts.h"

#include <sys/param.h>

#include "base/idmap.h"

#define MAX_BETWEEN	96	/* blocks that are searched for the way from one part to another */
#define NEIGHBOURS	4	/* the loops after one that may be its parts, without lines */

struct joiner {
	struct part *parts;
	const struct nest *nest;
	const struct shape *shapes;
	const struct part_sources *sources;
};

static uint32_t parent_of(const struct joiner *joiner, uint32_t loop)
{
	return joiner->nest->loops.items[loop].parent;
}

/* A loop's body serves as its parent in a forest of sets, until the bodies are chosen. */
static uint32_t set_of(struct joiner *joiner, uint32_t loop)
{
	struct part *parts = joiner->parts;

	while (parts[loop].body != loop) {
		parts[loop].body = parts[parts[loop].body].body;
		loop = parts[loop].body;
	}
	return loop;
}

static void unite(struct joiner *joiner, uint32_t a, uint32_t b)
{
	a = set_of(joiner, a);
	b = set_of(joiner, b);
	joiner->parts[MAX(a, b)].body = MIN(a, b);
}

/* Within one iteration of the loop around @from. With @directly, by way of no other loop. */
static bool leads_to(const struct joiner *joiner, uint32_t from, uint32_t to, bool directly)
{
	const struct nest *nest = joiner->nest;
	const struct loop *start = &nest->loops.items[from];
	struct idmap __cleanup(idmap_free) seen = {};
	size_t nr_own;

	if (nest_within(nest, from, to) || nest_within(nest, to, from) ||
	    start->count > MAX_BETWEEN)
		return false;
	for_each_block(block, nest, from)
		idmap_get(&seen, nest->order[block->rank], 0);
	nr_own = seen.keys.count;
	for (size_t i = 0; i < seen.keys.count && i < nr_own + MAX_BETWEEN; i++) {
		const struct block *block = &nest->graph.blocks.items[seen.keys.items[i].first];

		if (nest_within(nest, block->loop, to))
			return true;
		if ((directly && i >= nr_own && block->loop != start->parent) ||
		    block->nr_edges > MAX_BETWEEN)
			continue;
		for_each_successor(next, &nest->graph, block) {
			if (nest->graph.blocks.items[*next].rank > block->rank)
				idmap_get(&seen, *next, 0);
		}
	}
	return false;
}

/*
 * Jump threading makes one loop into a nest, in which the outer goes on with the counters of the
 * inner. A true outer loop sets them anew.
 */
static bool is_threaded(const struct joiner *joiner, uint32_t inner)
{
	uint64_t counters = joiner->shapes[inner].counters;
	const struct nest *nest = joiner->nest;
	uint32_t outer = parent_of(joiner, inner);

	if (nest->loops.items[outer].count > MAX_BETWEEN)
		return !counters;
	for_each_block(block, nest, outer) {
		if (block->loop != outer)
			continue;
		for_each_insn(insn, &nest->graph, block) {
			if (insn->writes & counters & ~insn->reads)
				return false;
		}
	}
	return true;
}

static struct source_lines source_of(const struct joiner *joiner, struct place place)
{
	const struct part_sources *sources = joiner->sources;

	return place.line && sources->read ?
	       sources->read(sources->context, place_function(place)->file) :
	       (struct source_lines){};
}

static bool is_of_an_outer_loop(const struct joiner *joiner, uint32_t loop, struct place place)
{
	while ((loop = parent_of(joiner, loop)) != NO_INDEX) {
		if (places_are_equal(joiner->parts[loop].place, place))
			return true;
	}
	return false;
}

/* Moves a loop whose test has the line of another statement. @inner is inside it, or NO_INDEX. */
static void correct_place(struct joiner *joiner, uint32_t loop, uint32_t inner)
{
	struct place *own = &joiner->parts[loop].place, better = *own;
	struct source_lines source = source_of(joiner, *own);
	uint32_t parent = parent_of(joiner, loop), from = own->line;
	unsigned int count = statements_on(source, own->line);

	if (inner != NO_INDEX && places_share_function(*own, joiner->parts[inner].place) &&
	    statements_on(source, joiner->parts[inner].place.line) == 1) {
		from = joiner->parts[inner].place.line;
		if (is_threaded(joiner, inner))
			from = own->line;
		else if (from == own->line)
			count = 0;
	}
	if (count)
		return;
	better.line = statement_around(source, from);
	if (!better.line) {
		better.line = place_of_guard(joiner->nest, loop, joiner->sources->lines, *own,
					     parent == NO_INDEX ? (struct place){} :
								  joiner->parts[parent].place);
		if (source.count && !statements_on(source, better.line))
			return;
	}
	if (better.line && !is_of_an_outer_loop(joiner, loop, better))
		*own = better;
}

static void find_places(struct joiner *joiner)
{
	uint32_t count = (uint32_t)joiner->nest->loops.count;
	uint32_t __autofree *inners = xcalloc(count, sizeof(*inners));

	for (uint32_t i = 0; i < count; i++) {
		joiner->parts[i].place = place_of_test(joiner->nest, i, joiner->sources->lines);
		inners[i] = NO_INDEX;
	}
	for (uint32_t i = count; i--;) {
		correct_place(joiner, i, inners[i]);
		if (parent_of(joiner, i) != NO_INDEX)
			inners[parent_of(joiner, i)] = i;
	}
}

/* A macro or an array expression can have a whole nest on one line: @levels tells those apart. */
static void join_by_lines(struct joiner *joiner)
{
	size_t count = joiner->nest->loops.count;
	uint32_t __autofree *levels = xcalloc(count, sizeof(*levels));
	uint32_t __autofree *firsts = xcalloc(count, sizeof(*firsts));
	struct idmap __cleanup(idmap_free) texts = {}, __cleanup(idmap_free) paths = {};
	struct idmap __cleanup(idmap_free) places = {};

	for (uint32_t i = 0; i < count; i++) {
		struct place place = joiner->parts[i].place;
		uint32_t parent = parent_of(joiner, i), path = NO_INDEX, number;
		size_t known = places.keys.count;

		if (!place.line)
			continue;
		if (parent != NO_INDEX && places_are_equal(place, joiner->parts[parent].place))
			levels[i] = levels[parent] + !is_threaded(joiner, i);
		for (size_t depth = 0; depth < place.calls.count; depth++) {
			const struct source_line *call = &place.calls.lines[depth];
			uint32_t line = call == place_function(place) ? place.line : call->number;

			path = idmap_get(&paths, pair_of(path, line),
					 idmap_get_text(&texts, call->file));
		}
		number = idmap_get(&places, path, levels[i]);
		if (number == known)
			firsts[number] = i;
		unite(joiner, firsts[number], i);
	}
}

/* Whether @lesser could be @greater with fewer elements to an iteration. */
static bool is_lesser_form(const struct shape *greater, const struct shape *lesser)
{
	if (greater->operations != lesser->operations ||
	    greater->loads_data != lesser->loads_data ||
	    greater->stores_data != lesser->stores_data ||
	    !greater->mix.calls != !lesser->mix.calls || greater->vector_bits < lesser->vector_bits)
		return false;
	if (greater->element && lesser->element && greater->element != lesser->element &&
	    (element_is_float(greater->element) || element_is_float(lesser->element)))
		return false;
	return lesser->advance && greater->advance > lesser->advance &&
	       greater->advance % lesser->advance == 0 &&
	       (greater->vector_bits > lesser->vector_bits ||
		greater->mix.instructions > lesser->mix.instructions);
}

static bool has_line_of(const struct joiner *joiner, uint32_t loop, uint32_t other)
{
	struct place place = joiner->parts[other].place;

	for_each_block(block, joiner->nest, loop) {
		for (uint32_t i = block->first; i < block->first + block->count; i++) {
			if (place_line_of(place, joiner->sources->lines[i]) == place.line)
				return true;
		}
	}
	return false;
}

/* Two loops with different lines are one only if the later line was borrowed from their body. */
static bool may_share_line(const struct joiner *joiner, uint32_t a, uint32_t b)
{
	struct place x = joiner->parts[a].place, y = joiner->parts[b].place;

	if (!x.line || !y.line)
		return !x.line && !y.line;
	return places_share_function(x, y) &&
	       (x.line < y.line ? has_line_of(joiner, a, b) : has_line_of(joiner, b, a));
}

static bool are_alike(const struct joiner *joiner, uint32_t greater, uint32_t lesser)
{
	const struct loop *loops = joiner->nest->loops.items;

	return loops[greater].parent == loops[lesser].parent && !loops[greater].has_inner &&
	       !loops[lesser].has_inner &&
	       is_lesser_form(&joiner->shapes[greater], &joiner->shapes[lesser]) &&
	       may_share_line(joiner, greater, lesser);
}

/* Whether neither can follow the other, as with the versions for arrays that overlap and not. */
static bool are_alternatives(const struct joiner *joiner, uint32_t greater, uint32_t lesser)
{
	return joiner->shapes[greater].vector_bits && !joiner->shapes[lesser].vector_bits &&
	       !leads_to(joiner, greater, lesser, false) &&
	       !leads_to(joiner, lesser, greater, false);
}

static bool can_be(const struct joiner *joiner, uint32_t lesser, enum part_role role,
		   uint32_t greater)
{
	if (!are_alike(joiner, greater, lesser))
		return false;
	return role == PART_REMAINDER ? leads_to(joiner, greater, lesser, true) :
	       role == PART_PEEL ? leads_to(joiner, lesser, greater, true) :
	       are_alternatives(joiner, greater, lesser);
}

/* A remainder of one loop would pass for the peel of the next, so remainders are found first. */
static void join_by_shapes(struct joiner *joiner)
{
	static const enum part_role roles[] = { PART_REMAINDER, PART_PEEL, PART_SCALAR_VERSION };
	uint32_t count = (uint32_t)joiner->nest->loops.count;
	bool __autofree *is_taken = xcalloc(count, sizeof(*is_taken));

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		for (uint32_t lesser = 0; lesser < count; lesser++) {
			uint32_t other = lesser - MIN(lesser, NEIGHBOURS);
			uint32_t end = MIN(lesser + NEIGHBOURS + 1, count);

			for (; !is_taken[lesser] && other < end; other++) {
				is_taken[lesser] = can_be(joiner, lesser, roles[i], other);
				if (is_taken[lesser])
					unite(joiner, other, lesser);
			}
		}
	}
}

/* The widest; of an unrolled loop and its remainder, the first; and of two versions, the hotter. */
static bool is_better_body(const struct joiner *joiner, uint32_t loop, uint32_t best)
{
	const struct shape *a = &joiner->shapes[loop], *b = &joiner->shapes[best];

	if (a->vector_bits != b->vector_bits)
		return a->vector_bits > b->vector_bits;
	if (nest_within(joiner->nest, loop, best))
		return false;
	if (a->mix.instructions != b->mix.instructions &&
	    (leads_to(joiner, loop, best, true) || leads_to(joiner, best, loop, true)))
		return a->mix.instructions > b->mix.instructions;
	return joiner->parts[loop].self > joiner->parts[best].self;
}

static enum part_role role_of(const struct joiner *joiner, uint32_t loop, uint32_t body)
{
	const struct shape *own = &joiner->shapes[loop], *greater = &joiner->shapes[body];
	bool is_lesser = own->vector_bits < greater->vector_bits ||
			 own->mix.instructions < greater->mix.instructions;

	if (loop == body)
		return PART_BODY;
	if (is_lesser && leads_to(joiner, body, loop, false))
		return PART_REMAINDER;
	if (is_lesser && (greater->vector_bits || is_lesser_form(greater, own)) &&
	    leads_to(joiner, loop, body, false))
		return PART_PEEL;
	return greater->vector_bits && !own->vector_bits ? PART_SCALAR_VERSION : PART_VERSION;
}

void parts_find(struct part *parts, const struct nest *nest, const struct shape *shapes,
		const struct part_sources *sources)
{
	struct joiner joiner = { parts, nest, shapes, sources };
	uint32_t count = (uint32_t)nest->loops.count;
	uint32_t __autofree *sets = xcalloc(count, sizeof(*sets));
	uint32_t __autofree *bodies = xcalloc(count, sizeof(*bodies));

	for (uint32_t i = 0; i < count; i++)
		parts[i].body = i;
	find_places(&joiner);
	join_by_lines(&joiner);
	join_by_shapes(&joiner);
	for (uint32_t i = 0; i < count; i++) {
		sets[i] = set_of(&joiner, i);
		if (sets[i] == i || is_better_body(&joiner, i, bodies[sets[i]]))
			bodies[sets[i]] = i;
	}
	for (uint32_t i = 0; i < count; i++) {
		parts[i].body = bodies[sets[i]];
		parts[i].role = role_of(&joiner, i, parts[i].body);
		if (parts[i].place.line < parts[parts[i].body].place.line)
			parts[parts[i].body].place = parts[i].place;
	}
}
