// SPDX-License-Identifier: GPL-2.0
/*
 * Runs one iteration on symbols, twice. The first run finds the counters: the registers that end as
 * they began, plus something fixed. The second begins with their strides, and so finds those of the
 * addresses.
 */
#include "loops/induction.h"

#include <sys/param.h>

#include "base/idmap.h"

#define MAX_BLOCKS	8192	/* of a loop; in a larger one every address is unknown */
#define FLAGS		NR_GENERAL_REGS

struct state {
	struct value regs[NR_GENERAL_REGS + 1];
	bool is_reached;
};

struct runner {
	struct induction *induction;
	const struct nest *nest;
	uint32_t loop;
	uint64_t inner_written;
	struct idmap stored;	/* the places that the loop stores to, as they are spelt */
	struct state *states;	/* as each block finds them */
	struct state end;
};

/* The finalizer of SplitMix64. */
static uint64_t scramble(uint64_t number)
{
	number = (number + 1) * 0x9e3779b97f4a7c15;
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
	number = (number ^ number >> 27) * 0x94d049bb133111eb;
	return number ^ number >> 31;
}

static void add_scaled(struct value *sum, const struct value *value, int64_t factor)
{
	sum->varying += value->varying * (uint64_t)factor;
	sum->fixed += value->fixed * (uint64_t)factor;
	sum->constant += value->constant * (uint64_t)factor;
	sum->stride += value->stride * (uint64_t)factor;
	sum->kind = MAX(sum->kind, value->kind);
}

static struct value value_in(const struct state *state, uint64_t reg)
{
	if (reg < NR_GENERAL_REGS || reg == REG_FLAGS)
		return state->regs[MIN(reg, FLAGS)];
	return (struct value){ .kind = VALUE_LOADED };
}

static struct value evaluate(const struct state *state, const struct linear *linear)
{
	struct value sum = { .constant = (uint64_t)linear->constant };

	for (size_t i = 0; i < ARRAY_SIZE(linear->regs); i++) {
		struct value term = value_in(state, linear->regs[i]);

		if (linear->regs[i] != REG_NONE)
			add_scaled(&sum, &term, linear->factors[i]);
	}
	return sum;
}

static struct value load(const struct runner *runner, const struct insn *insn,
			 const struct value *address)
{
	if (!value_is_fixed(address))
		return (struct value){ .kind = VALUE_LOADED };
	if (idmap_has(&runner->stored, (uint64_t)insn->place.constant, linear_regs(&insn->place)))
		return (struct value){ .kind = VALUE_UNKNOWN };
	return (struct value){ .fixed = scramble(address->fixed + address->constant) };
}

/* The result of an instruction that is no sum. */
static struct value combine(const struct state *state, const struct insn *insn,
			    const struct value *loaded)
{
	enum value_kind kind = loaded->kind;
	unsigned int nr_varying = !value_is_fixed(loaded);

	for_each_reg(reg, insn->reads) {
		struct value value = value_in(state, reg);

		kind = MAX(kind, value.kind);
		nr_varying += !value_is_fixed(&value);
	}
	if (insn->flow == FLOW_CALL)
		return (struct value){ .kind = VALUE_LOADED };
	if (!nr_varying)
		return (struct value){ .fixed = scramble(insn->address) };
	if (kind <= VALUE_STRIDED && insn->operation == OP_MULTIPLY && nr_varying == 1)
		return (struct value){ .varying = scramble(insn->address), .kind = VALUE_STRIDED };
	if (insn->operation == OP_COMPARE || insn->operation == OP_MOVE || kind == VALUE_UNKNOWN)
		return (struct value){ .kind = MAX(kind, VALUE_UNKNOWN) };
	return (struct value){ .kind = MAX(kind, VALUE_COMPUTED) };
}

static void set_registers(struct state *state, uint64_t regs, struct value value)
{
	for_each_reg(reg, regs & (GENERAL_REGS | REG_BIT(REG_FLAGS)))
		state->regs[MIN(reg, FLAGS)] = value;
}

static void run_insn(struct runner *runner, struct state *state, const struct insn *insn)
{
	struct value address = evaluate(state, &insn->place), loaded = {}, result;

	*array_push(&runner->induction->steps) = (struct step){ insn, address };
	if (insn->loads)
		loaded = load(runner, insn, &address);
	if (insn->is_sum) {
		result = evaluate(state, &insn->sum);
		add_scaled(&result, &loaded, insn->loaded_factor);
	} else {
		result = combine(state, insn, &loaded);
	}
	set_registers(state, insn->writes, result);
}

static bool are_equal(const struct value *a, const struct value *b)
{
	return a->kind == b->kind && a->varying == b->varying && a->fixed == b->fixed &&
	       a->constant == b->constant;
}

static void join(struct state *into, const struct state *state)
{
	if (!into->is_reached)
		*into = *state;
	for (size_t i = 0; i < ARRAY_SIZE(state->regs); i++) {
		enum value_kind kind = MAX(into->regs[i].kind, state->regs[i].kind);

		if (!are_equal(&into->regs[i], &state->regs[i]))
			into->regs[i] = (struct value){ .kind = MAX(kind, VALUE_COMPUTED) };
	}
}

static void run_block(struct runner *runner, const struct block *block)
{
	const struct graph *graph = &runner->nest->graph;
	const struct loop *loop = &runner->nest->loops.items[runner->loop];
	struct state state = runner->states[block->rank - loop->first];

	if (block->loop != runner->loop) {
		set_registers(&state, runner->inner_written,
			      (struct value){ .kind = VALUE_UNKNOWN });
	} else {
		for_each_insn(insn, graph, block) {
			if (insn->operation != OP_NOP)
				run_insn(runner, &state, insn);
		}
	}
	for_each_successor(to, graph, block) {
		if (*to == loop->header)
			join(&runner->end, &state);
		else if (loop_has_block(runner->nest, runner->loop, *to))
			join(&runner->states[graph->blocks.items[*to].rank - loop->first], &state);
		else if (block->loop == runner->loop && block->flow == FLOW_BRANCH)
			runner->induction->has_data_exit |=
				state.regs[FLAGS].kind >= VALUE_COMPUTED;
	}
}

static void run_iteration(struct runner *runner, const struct state *start)
{
	for (size_t i = 0; i < runner->nest->loops.items[runner->loop].count; i++)
		runner->states[i].is_reached = false;
	runner->states[0] = *start;
	runner->end.is_reached = false;
	runner->induction->steps.count = 0;
	runner->induction->has_data_exit = false;
	for_each_block(block, runner->nest, runner->loop)
		run_block(runner, block);
}

static void find_writes(struct runner *runner)
{
	for_each_block(block, runner->nest, runner->loop) {
		for_each_insn(insn, &runner->nest->graph, block) {
			runner->induction->written |= insn->writes;
			if (block->loop != runner->loop)
				runner->inner_written |= insn->writes;
			if (insn->stores)
				idmap_get(&runner->stored, (uint64_t)insn->place.constant,
					  linear_regs(&insn->place));
		}
	}
}

static bool counts_as(const struct value *end, uint64_t reg)
{
	return end->kind == VALUE_LINEAR && end->varying == scramble(reg);
}

/* A register that ends as a copy of a counter has that counter's stride. */
static void find_counters(struct runner *runner, struct state *start)
{
	const struct value *ends = runner->end.regs;
	uint64_t written = runner->induction->written & GENERAL_REGS;

	for_each_reg(reg, written) {
		struct value *value = &start->regs[reg];

		value->kind = MAX(ends[reg].kind, VALUE_COMPUTED);
		if (ends[reg].kind == VALUE_UNKNOWN)
			value->kind = VALUE_UNKNOWN;
		for (size_t counter = 0; counter < NR_GENERAL_REGS; counter++) {
			if (!counts_as(&ends[reg], counter) || !counts_as(&ends[counter], counter))
				continue;
			value->kind = ends[counter].fixed ? VALUE_STRIDED : VALUE_LINEAR;
			value->stride = ends[counter].constant;
			runner->induction->counters |= REG_BIT(reg);
		}
		/* It is saved and restored. */
		if (value->kind == VALUE_LINEAR && !value->stride)
			*value = (struct value){ .fixed = scramble(reg) };
	}
}

static void give_up(struct induction *induction, const struct nest *nest, uint32_t loop)
{
	struct insn_list __autofree insns = {};

	loop_list_insns(nest, loop, &insns);
	array_for_each(insn, &insns)
		*array_push(&induction->steps) = (struct step){ *insn, { .kind = VALUE_UNKNOWN } };
}

void induction_find(struct induction *induction, const struct nest *nest, uint32_t loop)
{
	struct runner runner = { .induction = induction, .nest = nest, .loop = loop };
	struct state start = { .is_reached = true };

	*induction = (struct induction){};
	find_writes(&runner);
	for (size_t reg = 0; reg < NR_GENERAL_REGS; reg++) {
		if (induction->written & REG_BIT(reg))
			start.regs[reg].varying = scramble(reg);
		else
			start.regs[reg].fixed = scramble(reg);
	}
	start.regs[FLAGS].kind = VALUE_UNKNOWN;
	if (nest->loops.items[loop].count > MAX_BLOCKS) {
		give_up(induction, nest, loop);
	} else {
		runner.states = xcalloc(nest->loops.items[loop].count, sizeof(*runner.states));
		run_iteration(&runner, &start);
		find_counters(&runner, &start);
		run_iteration(&runner, &start);
	}
	free(runner.states);
	idmap_free(&runner.stored);
}
