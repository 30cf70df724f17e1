/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every CPU's formulas, as generate.py writes them from Linux's pmu-events. Expressions are trees
 * whose equal branches are stored once, and a formula that names another has that one's tree.
 */
#ifndef SEP_METRICS_FORMULA_TABLES_H
#define SEP_METRICS_FORMULA_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a formula may know of a machine before anything is counted */
enum constant {
	CONSTANT_SMT_ON,
	CONSTANT_CORE_WIDE,	/* both threads of each core are counted, whatever they run */
	CONSTANT_TARGET_CPU,	/* CPUs are counted, and not tasks */
	CONSTANT_HAS_PMEM,
	CONSTANT_NUM_CPUS_ONLINE,
	CONSTANT_NUM_CORES,
	CONSTANT_NUM_DIES,
	CONSTANT_NUM_PACKAGES,
	CONSTANT_SYSTEM_TSC_FREQ,	/* in hertz */
	CONSTANT_COUNTED_CPUS,	/* of this type of core */
	NR_CONSTANTS
};

enum operand_kind {
	OPERAND_CORE,		/* an event of the core's PMU */
	OPERAND_SOFTWARE,	/* a clock, in nanoseconds, or an event that the kernel counts */
	OPERAND_DURATION,	/* the elapsed time, in seconds */

	/* sep cannot count the rest. */
	OPERAND_UNCORE,
	OPERAND_MSR,
	OPERAND_POWER,
	OPERAND_CSTATE,
	OPERAND_LATENCY,	/* an event's retirement latency, from timed PEBS */
	OPERAND_ALIAS,		/* a name that only perf's driver gives a meaning, as for TSX */
};

/* What a formula takes a count of */
struct operand {
	uint32_t name;		/* as in -ec, but without modes: "UOPS_RETIRED.MS:cmask=1:e" */
	uint8_t kind;
	uint8_t modes;		/* SEP_EVENT_USER or SEP_EVENT_KERNEL; 0 for both */
};

enum node_kind {
	/* The first argument indexes numbers, constants or operands. */
	NODE_NUMBER,
	NODE_CONSTANT,
	NODE_OPERAND,
	NODE_HAS_EVENT,

	/* The arguments are nodes. */
	NODE_IF,		/* the condition, and the values if it holds and if not */
	NODE_OR,
	NODE_AND,
	NODE_XOR,
	NODE_LESS,
	NODE_GREATER,
	NODE_ADD,
	NODE_SUBTRACT,
	NODE_MULTIPLY,
	NODE_DIVIDE,
	NODE_MODULO,
	NODE_RATIO,		/* a division that gives 0 for a divisor of 0 */
	NODE_MIN,
	NODE_MAX,
};

struct formula_node {
	uint16_t kind;
	uint16_t arguments[3];
};

/* Texts are offsets for formula_text(). Node 0 is NAN. */
struct formula {
	uint32_t name, brief, details;
	uint32_t groups;	/* separated by semicolons */
	uint32_t unit;		/* of the scaled value: "%", "GHz" or "" */
	uint32_t parent;	/* the name of its parent in the top-down tree, or "" */
	uint16_t value;
	uint16_t threshold;	/* 0 if it has none */
	uint16_t scale;		/* in numbers */
	uint8_t level;		/* in the top-down tree, from 1; 0 if it is not in it */
};

/* Those of one type of core. @model and @core are as in struct event_table. */
struct formula_table {
	const char *model;	/* "" for the formulas that hold on any CPU */
	const char *core;
	uint32_t first, count;	/* in @order, sorted by name in lower case */
};

struct formula_data {
	const struct formula_table *tables;
	size_t nr_tables;	/* 0 if sep was built without them */
	const struct formula *formulas;
	const uint16_t *order;
	const struct formula_node *nodes;
	const double *numbers;
	const struct operand *operands;
	size_t nr_operands;
	const char *texts;
};

extern const struct formula_data formula_data;

static inline const char *formula_text(uint32_t offset)
{
	return formula_data.texts + offset;
}

static inline const struct formula *formula_at(const struct formula_table *table, size_t index)
{
	return &formula_data.formulas[formula_data.order[table->first + index]];
}

#endif
