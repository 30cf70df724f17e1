// SPDX-License-Identifier: GPL-2.0
/*
 * Scalar code uses packed instructions too: to copy, clear, negate and select, and in some
 * conversions. So what counts is how many bits of a register hold data. They are followed from the
 * loads, and an instruction is vector work if it computes on more than one element of them.
 */
#include "loops/shape.h"

#include <sys/param.h>

#define FIXED		0	/* as a register's bits: it is the same in each iteration */
#define FULL		512
#define CARRIED		1	/* from earlier iterations: as wide as what it meets */

/* At least one in so many of a vector loop's instructions is vector work. */
#define LEAST_SHARE		10
#define LEAST_SHARE_WITH_CALLS	4
#define LEAST_SHARE_OF_OUTER	4
#define LEAST_SHARE_OF_SHUFFLES	3
#define LEAST_SHARE_OF_FLOATS	40	/* likewise, of a loop of floats */

struct tally {
	uint16_t bits[NR_REGS];		/* that hold data */
	unsigned int computes, moves;	/* vector work: arithmetic, and the rest */
	unsigned int shuffles;		/* among those */
	unsigned int vector_loads, vector_stores, scalar_accesses, scalar_computes;
	unsigned int vector_calls;
	unsigned int widest;
	/* Votes for the element type, from the surest kind of instruction to the least sure. */
	unsigned int votes[4][NR_ELEMENTS];
};

static bool computes(const struct insn *insn)
{
	return insn->operation > OP_LOGIC || insn->operation == OP_COMPARE ||
	       insn->operation == OP_CONVERT;
}

static unsigned int scalar_bits(const struct insn *insn)
{
	return insn->operation == OP_MOVE && insn->loads ? insn->memory_bits :
	       element_bits(insn->element) ?: 64;
}

/* How many bits of data @step takes from its widest source, and from all of them. */
static unsigned int bits_read(const struct tally *tally, const struct step *step, unsigned int *sum)
{
	const struct insn *insn = step->insn;
	unsigned int most = FIXED;

	if (insn->loads && step_moves(step))
		most = insn->operation == OP_GATHER ? FULL : insn->memory_bits;
	*sum = most;
	for_each_reg(reg, insn->reads & (VECTOR_REGS | GENERAL_REGS)) {
		unsigned int bits = reg < REG_VECTOR ? scalar_bits(insn) : tally->bits[reg];

		most = MAX(most, bits);
		*sum += bits == CARRIED ? 0 : bits;
	}
	return most;
}

static unsigned int bits_written(const struct tally *tally, const struct step *step)
{
	const struct insn *insn = step->insn;
	unsigned int sum, most = bits_read(tally, step, &sum);

	if (!insn->is_packed)
		return insn->operation == OP_MOVE && !insn->loads && insn->reads & VECTOR_REGS ?
		       MIN(most, scalar_bits(insn)) : scalar_bits(insn);
	if (insn->operation == OP_SPREAD && most)
		return FULL;
	if (insn->operation != OP_SHUFFLE || most <= CARRIED)
		return most;
	/* Before SSE4, small integers are widened by interleaving them with zeroes. */
	if (insn->element == ELEMENT_INT16 || insn->element == ELEMENT_INT32)
		sum = MAX(sum, 2 * most);
	return MIN(sum, FULL);
}

static void count_vector(struct tally *tally, const struct step *step, unsigned int bits)
{
	const struct insn *insn = step->insn;
	bool accesses = step_moves(step) && (insn->memory_bits >= 128 ||
		insn->operation == OP_GATHER || insn->operation == OP_SCATTER);

	if (accesses) {
		tally->vector_loads += insn->loads;
		tally->vector_stores += insn->stores;
	}
	if (accesses || bits == CARRIED)
		bits = insn->vector_bits;
	if (bits <= (element_bits(insn->element) ?: 64)) {
		tally->votes[3][insn->element] += bits && computes(insn);
		return;
	}
	tally->computes += computes(insn);
	tally->moves += !computes(insn);
	tally->shuffles += insn->operation == OP_SHUFFLE || insn->operation == OP_EXTRACT;
	tally->votes[computes(insn) ? 0 : 2][insn->element]++;
	if (accesses || computes(insn))
		tally->widest = MAX(tally->widest, bits > 64 ? insn->vector_bits : bits);
}

static bool is_counting(const struct induction *induction, const struct insn *insn)
{
	return insn->is_sum && !insn->loads && insn->writes & induction->counters;
}

static void count_scalar(struct tally *tally, const struct induction *induction,
			 const struct step *step)
{
	const struct insn *insn = step->insn;

	tally->scalar_accesses += step_moves(step) && insn->memory_bits < 128 &&
				  insn->operation != OP_SPREAD;
	if (insn->is_packed)
		return;
	if (element_is_float(insn->element)) {
		tally->scalar_computes += computes(insn);
		tally->votes[computes(insn) ? 1 : 2][insn->element]++;
	} else if (step_moves(step)) {
		tally->votes[2][insn->vector_bits ? ELEMENT_UNKNOWN :
				element_of_integer(insn->memory_bits)]++;
	} else if (insn_is_arithmetic(insn) && !is_counting(induction, insn)) {
		tally->votes[3][insn->element]++;
	}
}

/* As movhpd, which adds an element from memory to a vector. */
static bool is_assembling(const struct insn *insn)
{
	return insn->operation == OP_SHUFFLE && insn->loads && insn->memory_bits <= 64;
}

/* A register that is spilled to the stack keeps its bits: @spilled stands for all such places. */
static void follow_bits(struct tally *tally, const struct induction *induction, uint16_t *spilled)
{
	array_for_each(step, &induction->steps) {
		const struct insn *insn = step->insn;
		unsigned int sum, most = bits_read(tally, step, &sum);
		unsigned int bits = bits_written(tally, step);

		if (insn->flow == FLOW_CALL && insn->is_packed) {
			tally->vector_calls++;
			most = CARRIED;
			bits = CARRIED;
		}
		if (insn->is_packed && step_is_on_stack(step) && insn->stores) {
			*spilled = (uint16_t)MAX(*spilled, most);
		} else if (insn->is_packed && step_is_on_stack(step)) {
			most = MAX(most, *spilled);
			bits = MAX(bits, *spilled);
		}
		if (insn->is_packed)
			count_vector(tally, step, is_assembling(insn) ? bits : most);
		count_scalar(tally, induction, step);
		for_each_reg(reg, insn->writes & VECTOR_REGS)
			tally->bits[reg] = (uint16_t)bits;
	}
}

/* The first round finds what the registers hold at the end of an iteration. */
static void count_work(struct tally *tally, const struct induction *induction)
{
	struct tally first = {};
	uint16_t spilled = FIXED;

	for_each_reg(reg, induction->written & VECTOR_REGS)
		first.bits[reg] = CARRIED;
	follow_bits(&first, induction, &spilled);
	memcpy(tally->bits, first.bits, sizeof(first.bits));
	follow_bits(tally, induction, &spilled);
}

static bool is_vector(const struct tally *tally, const struct shape *shape)
{
	const struct mix *mix = &shape->mix;
	unsigned int accesses = tally->vector_loads + tally->vector_stores;
	unsigned int work = tally->computes + tally->moves;

	if (tally->vector_calls)
		return true;
	/* It passes whole vectors to a function, which may have no name. */
	if (tally->vector_loads && tally->vector_stores && !tally->shuffles &&
	    !tally->scalar_accesses && !tally->scalar_computes && shape->advance &&
	    work * LEAST_SHARE >= mix->instructions)
		return true;
	if (work * (mix->calls ? LEAST_SHARE_WITH_CALLS : LEAST_SHARE) < mix->instructions)
		return false;
	/* It builds vectors from single elements, or takes them apart. */
	if (accesses && tally->shuffles >= accesses && shape->advance && !mix->calls &&
	    work * LEAST_SHARE_OF_SHUFFLES >= mix->instructions)
		return true;
	return tally->computes ||
	       (accesses && !tally->scalar_computes && accesses >= tally->scalar_accesses);
}

/* The vector code that only begins and ends an inner loop must not count. */
static bool is_vector_outer(const struct tally *tally, const struct mix *mix, bool has_scalar_inner)
{
	if ((tally->computes + tally->moves) * LEAST_SHARE_OF_OUTER >= mix->instructions &&
	    tally->computes > LEAST_SHARE_OF_OUTER * tally->scalar_computes &&
	    tally->vector_loads + tally->vector_stores)
		return true;
	return !has_scalar_inner && tally->vector_stores && !tally->scalar_computes &&
	       tally->vector_stores > tally->scalar_accesses;
}

/* Floats win over the integers that index and mask them. */
static enum element elect(const unsigned int votes[NR_ELEMENTS])
{
	enum element best = ELEMENT_UNKNOWN;

	for (enum element element = ELEMENT_INT8; element < NR_ELEMENTS; element++) {
		if (votes[element] && (!best || votes[element] > votes[best] ||
				       element_is_float(element) > element_is_float(best)))
			best = element;
	}
	return best;
}

static enum element element_of(const struct tally *tally, bool is_vector_loop)
{
	enum element element = is_vector_loop ? elect(tally->votes[0]) : ELEMENT_UNKNOWN;

	/* The scalar instructions of a vector loop are not about its data. */
	for (size_t i = 1; i < ARRAY_SIZE(tally->votes) - is_vector_loop; i++)
		element = element ?: elect(tally->votes[i]);
	return element;
}

static void count_insn(struct shape *shape, const struct step *step)
{
	const struct insn *insn = step->insn;
	uint64_t stride = step->address.kind == VALUE_LINEAR && insn->memory_bits ?
			  magnitude_of(step->address.stride) : 0;
	struct mix *mix = &shape->mix;

	mix->instructions++;
	mix->loads += insn->loads;
	mix->stores += insn->stores;
	mix->arithmetic += insn_is_arithmetic(insn);
	mix->divisions += insn->operation == OP_DIVIDE || insn->operation == OP_ROOT;
	mix->gathers += insn->operation == OP_GATHER;
	mix->scatters += insn->operation == OP_SCATTER;
	mix->calls += insn->flow == FLOW_CALL;
	mix->branches += insn->flow == FLOW_BRANCH || insn->flow == FLOW_INDIRECT;
	if (insn->flow == FLOW_CALL && !shape->callee)
		shape->callee = insn->target;
	shape->isa = MAX(shape->isa, insn->isa);
	shape->loads_data |= insn->loads && step_moves(step);
	shape->stores_data |= insn->stores && step_moves(step);
	if (stride && (!shape->advance || stride < shape->advance))
		shape->advance = stride;
	if (insn->operation == OP_MULTIPLY_ADD)
		shape->operations |= 1U << OP_MULTIPLY | 1U << OP_ADD;
	else if (insn->operation > OP_LOGIC && element_is_float(insn->element))
		shape->operations |= 1U << insn->operation;
}

static void forget_floats(struct tally *tally)
{
	for (size_t i = 0; i < ARRAY_SIZE(tally->votes); i++) {
		for (enum element element = ELEMENT_FLOAT16; element < NR_ELEMENTS; element++)
			tally->votes[i][element] = 0;
	}
}

static void describe(struct shape *shape, const struct nest *nest, uint32_t loop,
		     bool has_scalar_inner)
{
	struct induction induction;
	struct tally tally = {};

	induction_find(&induction, nest, loop);
	array_for_each(step, &induction.steps)
		count_insn(shape, step);
	count_work(&tally, &induction);
	if (nest->loops.items[loop].has_inner ?
	    is_vector_outer(&tally, &shape->mix, has_scalar_inner) : is_vector(&tally, shape))
		shape->vector_bits = tally.widest;
	/* Shuffles of half vectors seem to fill the register. */
	if (shape->vector_bits == 128 && !tally.vector_loads && !tally.vector_stores &&
	    shape->stores_data && shape->advance == 8 && elect(tally.votes[0]) == ELEMENT_FLOAT32)
		shape->vector_bits = 64;
	shape->mix.vector = tally.computes + tally.moves;
	/* A few floats do not make a large loop one of floats. */
	if (tally.scalar_computes * LEAST_SHARE_OF_FLOATS < shape->mix.instructions &&
	    !shape->vector_bits && tally.scalar_computes)
		forget_floats(&tally);
	shape->element = element_of(&tally, shape->vector_bits);
	shape->counters = induction.counters;
	shape->causes = causes_find(nest, loop, &induction);
	free(induction.steps.items);
}

struct shape *shapes_find(const struct nest *nest)
{
	struct shape *shapes = xcalloc(nest->loops.count, sizeof(*shapes));
	bool __autofree *has_scalar_inner = xcalloc(nest->loops.count, sizeof(bool));

	for (uint32_t i = (uint32_t)nest->loops.count; i--;) {
		uint32_t parent = nest->loops.items[i].parent;

		describe(&shapes[i], nest, i, has_scalar_inner[i]);
		if (parent != NO_INDEX && !shapes[i].vector_bits)
			has_scalar_inner[parent] = true;
	}
	return shapes;
}
